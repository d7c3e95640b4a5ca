#include "etm/convert.h"

#include "support/a64.h"
#include "support/aarch32.h"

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

static enum at_exception a64_call(enum at_a64_class type)
{
    switch (type) {
    case AT_A64_SVC:
        return AT_EXCEPTION_SYSCALL;
    case AT_A64_HVC:
        return AT_EXCEPTION_HVC;
    case AT_A64_SMC:
        return AT_EXCEPTION_SMC;
    default:
        return AT_EXCEPTION_CALL;
    }
}

static enum at_exception aarch32_call(enum at_aarch32_class type)
{
    switch (type) {
    case AT_AARCH32_SVC:
    case AT_AARCH32_SEMIHOSTING:
        return AT_EXCEPTION_SYSCALL;
    case AT_AARCH32_HVC:
        return AT_EXCEPTION_HVC;
    case AT_AARCH32_SMC:
        return AT_EXCEPTION_SMC;
    default:
        return AT_EXCEPTION_CALL;
    }
}

/* Which of SVC, HVC and SMC is at an address; AT_EXCEPTION_CALL if none can be seen there. */
static enum at_exception call_at(const struct at_cpu_state *state, enum at_isa isa,
                                 uint64_t address)
{
    struct at_span code = at_cpu_state_code(state, address);
    size_t size = isa == AT_ISA_T32 && code.size >= 2 ? at_t32_size(code.data) : 4;
    if (code.size < size)
        return AT_EXCEPTION_CALL;
    if (isa == AT_ISA_A64)
        return a64_call(at_a64_classify(at_load32(code.data)).type);
    if (isa == AT_ISA_A32)
        return aarch32_call(at_a32_classify(at_load32(code.data), (uint32_t)address).type);
    return aarch32_call(at_t32_classify(code.data, (uint32_t)address).type);
}

static bool is_system_call(const struct at_cpu_state *state, enum at_isa isa, uint64_t address)
{
    return call_at(state, isa, address) == AT_EXCEPTION_SYSCALL;
}

enum at_exception at_exception_taken(const struct at_cpu_state *state, uint32_t number,
                                     enum at_isa isa, uint64_t last)
{
    enum at_exception exception = at_exception_of(&state->extent->unit->config, number);
    if (exception != AT_EXCEPTION_CALL)
        return exception;
    /* HVC and SMC are undefined at EL0, so a call from there is known without its code. */
    if (state->context.el == 0 && !at_cpu_state_code(state, last).size)
        return AT_EXCEPTION_SYSCALL;
    return call_at(state, isa, last);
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
