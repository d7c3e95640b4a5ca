/* What people are told after one CPU's last instructions: its last fault, and the open calls. */
#pragma once

#include "listing/instructions.h"

enum {
    AT_ENDING_CALLERS = 64 /* the most that are listed */
};

/* `last` is the sample of the last row. */
AT_MUST_USE struct at_error *at_ending_append(struct at_instruction_rows *rows,
                                              const struct at_sample *last);
