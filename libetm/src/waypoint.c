#include "waypoint.h"

#include "support/a64.h"

enum {
    ETMCR_RETURN_STACK = 29,
    FIRST_VERSION_WITH_WAITS = 0x43,
};

/* The numbers of an A- or R-profile core's exceptions. */
enum {
    DEBUG_HALT = 1,
    CALL = 2,
    TRAP = 3,
    SYSTEM_ERROR = 4,
    FIRST_IMPLEMENTATION_DEFINED = 16,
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
    /*
     * An M-profile core's SVCall is pended like an interrupt. A late arrival can take its place
     * after the SVC, and it can be tail-chained or pended by software, so it can follow anything.
     */
    bool has_calls = config->architecture < AT_ARCH_V8_1_M;
    return (waits ? AT_RULE_WAITS : 0U) | (return_stack ? AT_RULE_RETURN_STACK : 0U) |
           (has_calls ? AT_RULE_CALL_EXCEPTIONS : 0U);
}

bool at_decode_waypoint(uint32_t word, uint64_t rules, struct at_waypoint *ret)
{
    static const uint8_t endings[AT_A64_CLASSES] = {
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
    return type != AT_A64_OTHER && !at_a64_is_exception_call(type) &&
           (type != AT_A64_WAIT || rules & AT_RULE_WAITS);
}

/*
 * A call that is trapped gives a Trap, and Arm's own test traces show its preferred return after
 * the call. A reset, a halt or a system error can break in anywhere. Nothing is known of the types
 * that an implementation defines.
 */
static bool may_displace_a_call(uint32_t number)
{
    return number <= DEBUG_HALT || number == TRAP || number == SYSTEM_ERROR ||
           number >= FIRST_IMPLEMENTATION_DEFINED;
}

bool at_exception_may_follow_call(uint64_t rules, uint32_t number)
{
    return !(rules & AT_RULE_CALL_EXCEPTIONS) || number == CALL || may_displace_a_call(number);
}

bool at_exception_needs_no_call(uint64_t rules, uint32_t number)
{
    return !(rules & AT_RULE_CALL_EXCEPTIONS) || number != CALL;
}
