/*
 * What each branch does to a thread's stack. A trace has no stack pointer, so this goes by return
 * addresses, the bounds of functions and the tables of exception handlers.
 */
#pragma once

#include "etm/call_stack.h"

/* The thread's open branch has led to a point. */
AT_MUST_USE struct at_error *at_unwind_branch(struct at_stack_owner *thread,
                                              const struct at_point *to);

/* The thread is seen no more for now, and the target of its open branch is unknown. */
AT_MUST_USE struct at_error *at_unwind_pause(struct at_stack_owner *thread);

/* How a thread that was not seen for a while has come to a point. */
struct at_way_on {
    size_t depth; /* the frames that it still has; 0 if its stack is unknown */
    bool is_call; /* the point is a signal handler, or was called by code that is missing */
};

AT_MUST_USE struct at_error *at_unwind_find_way_on(struct at_stack_owner *thread,
                                                   const struct at_point *to,
                                                   struct at_way_on *ret);

/* For a way whose depth is not 0. */
AT_MUST_USE struct at_error *at_unwind_go_on(struct at_stack_owner *thread,
                                             const struct at_point *to, struct at_way_on way);
