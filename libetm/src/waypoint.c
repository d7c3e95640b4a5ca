#include "waypoint.h"

#include "support/a64.h"

enum {
    ETMCR_RETURN_STACK = 29,
    FIRST_VERSION_WITH_WAITS = 0x43,
};

uint64_t at_walk_rules(const struct at_unit_config *config)
{
    const uint32_t *registers = config->registers;
    if (config->protocol == AT_PROTOCOL_PTM)
        return registers[AT_ETMCR] >> ETMCR_RETURN_STACK & 1 ? AT_RULE_RETURN_STACK : 0;
    if (!at_protocol_is_v4(config->protocol))
        return 0;
    bool waits = at_unit_version(config) >= FIRST_VERSION_WITH_WAITS &&
                 registers[AT_TRCIDR2] & AT_TRCIDR2_WAITS_ARE_BRANCHES;
    bool return_stack = registers[AT_TRCCONFIGR] & AT_TRCCONFIGR_RETURN_STACK;
    return (waits ? AT_RULE_WAITS : 0U) | (return_stack ? AT_RULE_RETURN_STACK : 0U);
}

bool at_decode_waypoint(uint32_t word, uint64_t rules, struct at_waypoint *ret)
{
    static const uint8_t endings[AT_A64_SVC + 1] = {
        [AT_A64_CONDITIONAL] = AT_ENDING_JUMP,
        [AT_A64_JUMP] = AT_ENDING_JUMP,
        [AT_A64_CALL] = AT_ENDING_CALL,
        [AT_A64_INDIRECT_JUMP] = AT_ENDING_INDIRECT_JUMP,
        [AT_A64_INDIRECT_CALL] = AT_ENDING_INDIRECT_CALL,
        [AT_A64_RETURN] = AT_ENDING_RETURN,
        [AT_A64_EXCEPTION_RETURN] = AT_ENDING_EXCEPTION_RETURN,
    };
    struct at_a64_instruction instruction = at_a64_classify(word);
    enum at_a64_class type = instruction.type;
    *ret =
        (struct at_waypoint){instruction.displacement, endings[type], type == AT_A64_CONDITIONAL};
    return type != AT_A64_OTHER && type != AT_A64_SVC &&
           (type != AT_A64_WAIT || rules & AT_RULE_WAITS);
}
