/* A thread's last taken branches. */
#pragma once

#include "sample/stream.h"

/* The oldest comes first. */
typedef AT_VECTOR(struct at_branch_entry) at_branch_stack;

/* False without memory. */
bool at_branch_stack_add(at_branch_stack *stack, const struct at_sample *branch);
