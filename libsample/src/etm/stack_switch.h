/* Giving a thread another stack: a new one, or one that it had suspended. */
#pragma once

#include "etm/call_stack.h"

/* Drops the frames, and starts at a point with the callers that later returns show. */
AT_MUST_USE struct at_error *at_stack_restart(struct at_stack_owner *thread,
                                              const struct at_point *to);

/* Suspends the stack, and goes on with the one that waits at a point, or else with a new one. */
AT_MUST_USE struct at_error *at_stack_switch(struct at_stack_owner *thread,
                                             const struct at_point *to);

/*
 * Returns from the exception on top of the stack, to where it was taken. Tasks mostly wait at one
 * address, so this may be another task all the same.
 */
AT_MUST_USE struct at_error *at_stack_resume_task(struct at_stack_owner *thread,
                                                  const struct at_point *to);

/* The outermost frame has returned, and so shown its caller. */
AT_MUST_USE struct at_error *at_stack_reveal(struct at_stack_owner *thread,
                                             struct at_revealed caller);
