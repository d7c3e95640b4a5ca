#include "etm/convert.h"

enum {
    V4_CALL = 2,
    V4_ASYNCHRONOUS = 1 << 0 | 1 << 1 | 1 << 4 | 1 << 6 | 1 << 7 | 1 << 14 | 1 << 15,
    V3_SYSTEM_CALL = 10,
    V3_ASYNCHRONOUS = 1 << 1 | 1 << 4 | 1 << 8 | 1 << 14 | 1 << 15,
};

uint32_t at_kind_flags(enum at_kind kind)
{
    static const uint32_t flags[AT_KIND_COUNT] = {
        [AT_KIND_CONDITIONAL] = AT_FLAG_CONDITIONAL,
        [AT_KIND_CALL] = AT_FLAG_CALL,
        [AT_KIND_INDIRECT_CALL] = AT_FLAG_CALL,
        [AT_KIND_INDIRECT_JUMP] = AT_FLAG_RETURN,
        [AT_KIND_RETURN] = AT_FLAG_RETURN,
        [AT_KIND_EXCEPTION_RETURN] = AT_FLAG_RETURN | AT_FLAG_INTERRUPT,
    };
    return AT_FLAG_BRANCH | flags[kind];
}

static bool is_system_call(const struct at_cpu_state *state, enum at_isa isa, uint64_t address)
{
    struct at_span code = at_cpu_state_code(state, address);
    if (isa == AT_ISA_T32)
        return code.size >= 2 && code.data[1] == 0xdf;
    uint32_t word = code.size >= 4 ? at_load32(code.data) : 0;
    return isa == AT_ISA_A64 ? at_a64_classify(word).type == AT_A64_SVC
                             : (word >> 24 & 15) == 15 && word >> 28 != 15;
}

bool at_follows_system_call(const struct at_cpu_state *state, enum at_isa isa, uint64_t address)
{
    return is_system_call(state, isa, address - (isa == AT_ISA_T32 ? 2 : 4));
}

uint32_t at_exception_flags(const struct at_cpu_state *state, uint32_t number, enum at_isa isa,
                            uint64_t last)
{
    const struct at_unit_config *config = &state->extent->unit->config;
    const uint32_t call = AT_FLAG_BRANCH | AT_FLAG_CALL;
    /* An M-profile core numbers its exceptions in a way of its own. */
    if (config->architecture >= AT_ARCH_V8_1_M)
        return call | AT_FLAG_INTERRUPT;
    bool v4 = at_protocol_is_v4(config->protocol);
    if (v4 ? number == V4_CALL && is_system_call(state, isa, last) : number == V3_SYSTEM_CALL)
        return call | AT_FLAG_SYSCALL;
    bool asynchronous = number < 16 && (v4 ? V4_ASYNCHRONOUS : V3_ASYNCHRONOUS) >> number & 1;
    return call | AT_FLAG_INTERRUPT | (asynchronous ? AT_FLAG_ASYNC : 0);
}
