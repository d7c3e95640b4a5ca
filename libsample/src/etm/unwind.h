/*
 * What each branch does to a thread's stack. A trace has no stack pointer, so this goes by return
 * addresses, the bounds of functions (from symbols or .eh_frame) and the tables of C++ handlers.
 *
 * - After a tail call or a PLT stub, the callee replaces the caller, whose call ends there.
 * - An exception adds a frame such as [irq], with its handler on top if that is traced. A signal
 *   handler is on top of the exception that delivered it.
 * - A thread that is switched out, or moves to another CPU, keeps its stack if it goes on where it
 *   stopped and no CPU lost trace meanwhile.
 * - longjmp unwinds to the frame that called setjmp. If several frames of a recursion called it
 *   from one place, the stack is cut unless the returns that follow prove which (doubt.h).
 * - Once longjmp has gone to another stack, as in some thread libraries, each one cuts the stack.
 * - A C++ exception unwinds to the innermost frame whose call has that landing pad.
 * - swapcontext, or a switch of task in a trace that names no threads, suspends the stack until it
 *   is resumed. Stacks that wait at one address are told apart by the returns that follow. Where
 *   those do not tell, the stack is cut.
 * - A call into missing code stays open until that code returns, and its callbacks go on top.
 * - A return to an address that is no frame's and has no code, as after a stack was smashed,
 *   replaces the function that returned. The callers stay.
 * - At the start of the trace, and after lost trace, the stack starts afresh with the callers that
 *   later returns show.
 *
 * setjmp, longjmp and swapcontext are known by their names, and their like by their code
 * (stack_code.h). Any other switch is noticed only at a return to an unexpected address.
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
