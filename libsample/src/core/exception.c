#include "sample/exception.h"

#include <stdio.h>

static const char *const names[AT_EXCEPTION_IRQ_0] = {
    [AT_EXCEPTION_OTHER] = "other",
    [AT_EXCEPTION_RESET] = "reset",
    [AT_EXCEPTION_DEBUG_HALT] = "debug-halt",
    [AT_EXCEPTION_SYSCALL] = "syscall",
    [AT_EXCEPTION_HVC] = "hvc",
    [AT_EXCEPTION_SMC] = "smc",
    [AT_EXCEPTION_CALL] = "call",
    [AT_EXCEPTION_IRQ] = "irq",
    [AT_EXCEPTION_FIQ] = "fiq",
    [AT_EXCEPTION_SERROR] = "serror",
    [AT_EXCEPTION_DATA_FAULT] = "data-fault",
    [AT_EXCEPTION_INSTRUCTION_FAULT] = "instruction-fault",
    [AT_EXCEPTION_ALIGNMENT] = "alignment",
    [AT_EXCEPTION_TRAP] = "trap",
    [AT_EXCEPTION_BREAKPOINT] = "breakpoint",
    [AT_EXCEPTION_WATCHPOINT] = "watchpoint",
    [AT_EXCEPTION_UNDEFINED] = "undefined",
    [AT_EXCEPTION_HYP] = "hyp",
    [AT_EXCEPTION_JAZELLE] = "jazelle",
    [AT_EXCEPTION_NMI] = "nmi",
    [AT_EXCEPTION_HARD_FAULT] = "hard-fault",
    [AT_EXCEPTION_MEM_MANAGE] = "mem-manage",
    [AT_EXCEPTION_BUS_FAULT] = "bus-fault",
    [AT_EXCEPTION_USAGE_FAULT] = "usage-fault",
    [AT_EXCEPTION_SECURE_FAULT] = "secure-fault",
    [AT_EXCEPTION_DEBUG_MONITOR] = "debug-monitor",
    [AT_EXCEPTION_PENDSV] = "pendsv",
    [AT_EXCEPTION_SYSTICK] = "systick",
    [AT_EXCEPTION_LAZY_FP] = "lazy-fp",
    [AT_EXCEPTION_LOCKUP] = "lockup",
};

enum {
    LISTED_NUMBERS = 32,
    LISTED_INTERRUPTS = 8,
    EXTERNAL_INTERRUPTS = 496,
};

struct numbering {
    uint8_t listed[LISTED_NUMBERS];
    /* Unless 0, an M-profile core's later interrupts have their own numbers plus this. */
    uint32_t interrupt_base;
};

static const struct numbering v4_numbering = {
    .listed =
        {
            [0] = AT_EXCEPTION_RESET,
            [1] = AT_EXCEPTION_DEBUG_HALT,
            [2] = AT_EXCEPTION_CALL,
            [3] = AT_EXCEPTION_TRAP,
            [4] = AT_EXCEPTION_SERROR,
            [6] = AT_EXCEPTION_BREAKPOINT,
            [7] = AT_EXCEPTION_WATCHPOINT,
            [10] = AT_EXCEPTION_ALIGNMENT,
            [11] = AT_EXCEPTION_INSTRUCTION_FAULT,
            [12] = AT_EXCEPTION_DATA_FAULT,
            [14] = AT_EXCEPTION_IRQ,
            [15] = AT_EXCEPTION_FIQ,
        },
};

static const struct numbering v4_m_numbering = {
    .listed =
        {
            [1] = AT_EXCEPTION_RESET,          [2] = AT_EXCEPTION_NMI,
            [3] = AT_EXCEPTION_HARD_FAULT,     [4] = AT_EXCEPTION_MEM_MANAGE,
            [5] = AT_EXCEPTION_BUS_FAULT,      [6] = AT_EXCEPTION_USAGE_FAULT,
            [7] = AT_EXCEPTION_SECURE_FAULT,   [11] = AT_EXCEPTION_SYSCALL,
            [12] = AT_EXCEPTION_DEBUG_MONITOR, [14] = AT_EXCEPTION_PENDSV,
            [15] = AT_EXCEPTION_SYSTICK,       [16] = AT_EXCEPTION_IRQ_0,
            [17] = AT_EXCEPTION_IRQ_0 + 1,     [18] = AT_EXCEPTION_IRQ_0 + 2,
            [19] = AT_EXCEPTION_IRQ_0 + 3,     [20] = AT_EXCEPTION_IRQ_0 + 4,
            [21] = AT_EXCEPTION_IRQ_0 + 5,     [22] = AT_EXCEPTION_IRQ_0 + 6,
            [23] = AT_EXCEPTION_IRQ_0 + 7,     [24] = AT_EXCEPTION_DEBUG_HALT,
            [25] = AT_EXCEPTION_LAZY_FP,       [26] = AT_EXCEPTION_LOCKUP,
        },
    .interrupt_base = 0x200,
};

/* PTM has the same numbers. */
static const struct numbering v3_numbering = {
    .listed =
        {
            [1] = AT_EXCEPTION_DEBUG_HALT,
            [2] = AT_EXCEPTION_SMC,
            [3] = AT_EXCEPTION_HYP,
            [4] = AT_EXCEPTION_SERROR,
            [5] = AT_EXCEPTION_JAZELLE,
            [8] = AT_EXCEPTION_RESET,
            [9] = AT_EXCEPTION_UNDEFINED,
            [10] = AT_EXCEPTION_SYSCALL,
            [11] = AT_EXCEPTION_INSTRUCTION_FAULT,
            [12] = AT_EXCEPTION_DATA_FAULT,
            [14] = AT_EXCEPTION_IRQ,
            [15] = AT_EXCEPTION_FIQ,
        },
};

static const struct numbering v3_m_numbering = {
    .listed =
        {
            [1] = AT_EXCEPTION_IRQ_0 + 1,
            [2] = AT_EXCEPTION_IRQ_0 + 2,
            [3] = AT_EXCEPTION_IRQ_0 + 3,
            [4] = AT_EXCEPTION_IRQ_0 + 4,
            [5] = AT_EXCEPTION_IRQ_0 + 5,
            [6] = AT_EXCEPTION_IRQ_0 + 6,
            [7] = AT_EXCEPTION_IRQ_0 + 7,
            [8] = AT_EXCEPTION_IRQ_0,
            [9] = AT_EXCEPTION_USAGE_FAULT,
            [10] = AT_EXCEPTION_NMI,
            [11] = AT_EXCEPTION_SYSCALL,
            [12] = AT_EXCEPTION_DEBUG_MONITOR,
            [13] = AT_EXCEPTION_MEM_MANAGE,
            [14] = AT_EXCEPTION_PENDSV,
            [15] = AT_EXCEPTION_SYSTICK,
            [17] = AT_EXCEPTION_RESET,
            [19] = AT_EXCEPTION_HARD_FAULT,
            [21] = AT_EXCEPTION_BUS_FAULT,
        },
    .interrupt_base = 0x10,
};

static const struct numbering *numbering_of(const struct at_unit_config *config)
{
    bool is_m_profile = config->architecture >= AT_ARCH_V8_1_M;
    if (at_protocol_is_v4(config->protocol))
        return is_m_profile ? &v4_m_numbering : &v4_numbering;
    return is_m_profile ? &v3_m_numbering : &v3_numbering;
}

enum at_exception at_exception_of(const struct at_unit_config *config, uint32_t number)
{
    const struct numbering *numbering = numbering_of(config);
    if (number < LISTED_NUMBERS && numbering->listed[number])
        return numbering->listed[number];
    uint32_t interrupt = number - numbering->interrupt_base;
    if (numbering->interrupt_base && interrupt >= LISTED_INTERRUPTS &&
        interrupt < EXTERNAL_INTERRUPTS)
        return AT_EXCEPTION_IRQ_0 + interrupt;
    return AT_EXCEPTION_OTHER;
}

bool at_exception_is_fault(enum at_exception exception)
{
    switch (exception) {
    case AT_EXCEPTION_DATA_FAULT:
    case AT_EXCEPTION_INSTRUCTION_FAULT:
    case AT_EXCEPTION_ALIGNMENT:
    case AT_EXCEPTION_TRAP:
    case AT_EXCEPTION_BREAKPOINT:
    case AT_EXCEPTION_WATCHPOINT:
    case AT_EXCEPTION_UNDEFINED:
    case AT_EXCEPTION_HARD_FAULT:
    case AT_EXCEPTION_MEM_MANAGE:
    case AT_EXCEPTION_BUS_FAULT:
    case AT_EXCEPTION_USAGE_FAULT:
    case AT_EXCEPTION_SECURE_FAULT:
    case AT_EXCEPTION_LOCKUP:
        return true;
    default:
        return false;
    }
}

const char *at_exception_name(enum at_exception exception, char text[AT_EXCEPTION_TEXT])
{
    if (exception < AT_EXCEPTION_IRQ_0)
        return names[exception];
    snprintf(text, AT_EXCEPTION_TEXT, "irq%u", exception - AT_EXCEPTION_IRQ_0);
    return text;
}
