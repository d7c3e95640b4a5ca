/*
 * Where a jump into a recursion landed. Several frames may have called setjmp from one place, and
 * the trace does not say whose buffer longjmp took.
 *
 * The stack keeps the innermost of them, so it holds every frame that may be open, and the frame
 * that was landed in carries a doubt. Each return hands the doubt to the caller, until it leads to
 * an address that only one frame has. That proves where the stack stands, and so how many more
 * frames the jump left. It does not prove which of several jumps left them, and nothing is proven
 * if the trace ends first, or another jump leaves those frames. In a stack that is cut, every jump
 * is in doubt until the returns reach the outermost frame.
 *
 * The survey notes what is proven. In later passes, a jump that is not proven hides the frames
 * beneath its doubt, so the stack is cut for as long as the doubt lasts.
 */
#pragma once

#include "etm/call_stack.h"

/* Where a jump may have landed, as the number of frames that would be left. */
struct at_landing {
    size_t depth; /* the greatest; 0 if no frame fits */
    size_t rival; /* the next greatest, or 0 */
};

/* Gives the depth to go on at. The caller must then pop the stack to that. */
AT_MUST_USE struct at_error *at_doubt_take_jump(struct at_stack_owner *thread,
                                                struct at_landing landing, size_t *ret_depth);

/* The frame above that depth returns, and any above it had ended. The caller must then pop them. */
void at_doubt_take_return(struct at_stack_owner *thread, size_t depth);
