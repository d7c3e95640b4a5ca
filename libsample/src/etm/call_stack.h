/* A thread's frames: pushing and popping them, and telling a listener. unwind.h says when. */
#pragma once

#include "etm/hindsight.h"

enum {
    AT_DEEPEST_STACK = 1 << 16 /* beyond that, the calls are taken for some that never return */
};

/* Where a frame returns to. */
struct at_way_back {
    uint64_t address;     /* 0 when unknown */
    struct at_place call; /* of the instruction that made the call, or that an exception stopped */
};

struct at_call_frame {
    const struct at_known_function *function;
    uint64_t address, size; /* of that function as it is mapped */
    uint64_t arrival;       /* the address at which the path came into it */
    struct at_way_back back;
    bool lacks_code; /* the path went on here in code that is missing */
    bool is_local;   /* its call stayed within one function */
    bool is_at_zero; /* an exception that stopped the path at address 0, so `back` is known */
    uint32_t doubt;  /* not 0 if a jump may have left this frame. In the survey, its group's id */

    /* For the listener. */
    uint64_t mark;
    struct at_cost self;
    struct at_cost spent_before; /* the stack's, when the call began */
    uint64_t start;              /* the last timestamp then */
    unsigned measures;           /* enum at_measure: what was known then; none if it was not seen */
};

/* Where a call of setjmp returned, and may do so again. */
struct at_saved_point {
    uint64_t address;
    size_t depth; /* the number of frames there */
};

/* A zeroed one is empty. */
struct at_call_stack {
    AT_VECTOR(struct at_call_frame) frames; /* the outermost first */
    AT_VECTOR(struct at_saved_point) saved; /* likewise */
    struct at_cost spent;                   /* while it was the thread's stack */
    uint64_t origin;                        /* the point at which it began */
    size_t hidden; /* outer frames that are not shown, as they lie beneath a doubt (doubt.h) */
    bool have_doubts_moved; /* since `hidden` was set */
    bool is_whole;          /* its outermost frame has no caller */
    bool has_jumped;        /* by longjmp, which may have left unknown frames of a recursion too */
};

void at_call_stack_deinit(struct at_call_stack *stack);

/* Whether the frames that are shown have callers that are not. */
static inline bool at_stack_is_cut(const struct at_call_stack *stack)
{
    return !stack->is_whole || stack->hidden;
}

/* From the next pop on, this hides the frames beneath one. It is not for the survey. */
void at_stack_doubt_frame(struct at_call_stack *stack, size_t index);

/* What all threads of a pass share. */
struct at_call_model {
    struct at_function_table *functions;
    struct at_hindsight *hindsight;
    bool is_survey; /* it writes the hindsight, which other passes read */
    struct at_call_listener listener;
    uint64_t point; /* the number of the one in hand, from 1 */
    at_revealed_list revealed;
};

/* The branch that ended a thread's last range, or the exception that it took since. */
struct at_open_branch {
    enum at_kind kind;       /* AT_KIND_NONE if none was taken */
    struct at_way_back next; /* the instruction after it */
};

struct at_stack_owner {
    struct at_call_thread public;
    struct at_call_model *model;
    struct at_call_stack stack;
    AT_VECTOR(struct at_call_stack) suspended; /* its other stacks, the longest waiting first */
    struct at_open_branch branch;
    bool has_tasks;            /* a return from an exception has led to another stack */
    bool has_unseen_stacks;    /* it may have suspended some before the trace, or in a gap */
    bool jumps_between_stacks; /* a longjmp has left a whole stack for another */
    bool has_taken_over; /* a CPU from another thread, so the trace names the kernel's threads */
    bool is_shown;       /* there is a listener, and the filters keep what the thread does now */
};

void at_stack_owner_deinit(struct at_stack_owner *thread);

static inline struct at_call_frame *at_top_frame(const struct at_stack_owner *thread)
{
    return at_vector_last(&thread->stack.frames);
}

static inline bool at_frame_is_exception(const struct at_call_frame *frame)
{
    return frame->function->public.is_exception;
}

/* An exception may also return to the instruction before, to restart it, or to the one after. */
static inline bool at_frame_returns_to(const struct at_call_frame *frame, uint64_t address)
{
    const uint64_t instruction = 4;
    if (!frame->back.address)
        return false;
    if (!at_frame_is_exception(frame))
        return address == frame->back.address;
    return address - frame->back.address + instruction <= 2 * instruction;
}

/* `is_call` is false for a frame that was open already. */
AT_MUST_USE struct at_error *at_stack_push(struct at_stack_owner *thread, const struct at_point *to,
                                           struct at_way_back back, bool is_call);

/* Pops frames down to a depth. Unless they have `ended`, it is unknown when they do. */
AT_MUST_USE struct at_error *at_stack_pop_to(struct at_stack_owner *thread, size_t depth,
                                             bool ended);

/* Goes on at a point without a call. To reach another function's entry so is a tail call. */
AT_MUST_USE struct at_error *at_stack_move(struct at_stack_owner *thread,
                                           const struct at_point *to);

/* Has the listener enter or leave all frames, if `is_shown` changes. */
AT_MUST_USE struct at_error *at_stack_show(struct at_stack_owner *thread, bool is_shown);
