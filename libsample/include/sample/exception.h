/* What kind of exception a core took, whichever way its trace protocol numbers them. */
#pragma once

#include "etm/unit.h"

enum at_exception {
    AT_EXCEPTION_NONE,
    AT_EXCEPTION_OTHER, /* a number that is reserved, or left to the implementation */
    AT_EXCEPTION_RESET,
    AT_EXCEPTION_DEBUG_HALT,
    AT_EXCEPTION_SYSCALL,
    AT_EXCEPTION_HVC,
    AT_EXCEPTION_SMC,
    AT_EXCEPTION_CALL, /* one of those three, where the code does not show which */
    AT_EXCEPTION_IRQ,
    AT_EXCEPTION_FIQ,
    AT_EXCEPTION_SERROR,
    AT_EXCEPTION_DATA_FAULT,
    AT_EXCEPTION_INSTRUCTION_FAULT,
    AT_EXCEPTION_ALIGNMENT,
    AT_EXCEPTION_TRAP,
    AT_EXCEPTION_BREAKPOINT,
    AT_EXCEPTION_WATCHPOINT,

    /* Only ETMv3 and PTM tell these apart. */
    AT_EXCEPTION_UNDEFINED,
    AT_EXCEPTION_HYP,
    AT_EXCEPTION_JAZELLE,

    /* M-profile. */
    AT_EXCEPTION_NMI,
    AT_EXCEPTION_HARD_FAULT,
    AT_EXCEPTION_MEM_MANAGE,
    AT_EXCEPTION_BUS_FAULT,
    AT_EXCEPTION_USAGE_FAULT,
    AT_EXCEPTION_SECURE_FAULT,
    AT_EXCEPTION_DEBUG_MONITOR,
    AT_EXCEPTION_PENDSV,
    AT_EXCEPTION_SYSTICK,
    AT_EXCEPTION_LAZY_FP,
    AT_EXCEPTION_LOCKUP,
    AT_EXCEPTION_IRQ_0, /* external interrupt N is this plus N */
};

enum {
    AT_EXCEPTION_TEXT = 16
};

/* `number` is the trace's own. ETMv4 and ETE give AT_EXCEPTION_CALL for SVC, HVC and SMC alike. */
enum at_exception at_exception_of(const struct at_unit_config *config, uint32_t number);

/* Whether an instruction caused it by failing, as opposed to a call or an interrupt. */
bool at_exception_is_fault(enum at_exception exception);

/* Such as "data-fault" or "irq17"; NULL for AT_EXCEPTION_NONE. The result may point into `text`. */
const char *at_exception_name(enum at_exception exception, char text[AT_EXCEPTION_TEXT]);
