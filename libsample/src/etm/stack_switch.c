#include "etm/stack_switch.h"

enum {
    MOST_SUSPENDED = 1024, /* stacks of a thread; beyond that, the longest waiting is dropped */
    SHORTEST_CALL = 2,     /* bytes; so far before its return address lies within any call */
};

static struct at_way_back way_back_to(const struct at_revealed *caller)
{
    struct at_way_back back = {caller->resume.address, caller->resume.place};
    if (!caller->by_exception)
        back.call.offset -= SHORTEST_CALL;
    return back;
}

/* Pushes a frame that was open when the stack began. `caller` is NULL for the outermost. */
static struct at_error *push_open(struct at_stack_owner *thread, const struct at_point *to,
                                  const struct at_revealed *caller, bool is_call)
{
    struct at_way_back back = caller ? way_back_to(caller) : (struct at_way_back){0};
    if (caller && caller->by_exception) {
        struct at_point exception = {0};
        AT_TRY(at_function_table_of_exception(thread->model->functions, AT_EXCEPTION_NONE,
                                              &exception.function));
        AT_TRY(at_stack_push(thread, &exception, back, false));
        back = (struct at_way_back){0};
    }
    return at_stack_push(thread, to, back, is_call);
}

/* The stack must be empty. `is_new` says that the point has no callers, as a coroutine's entry. */
static struct at_error *begin(struct at_stack_owner *thread, const struct at_point *to, bool is_new)
{
    struct at_call_model *model = thread->model;
    model->revealed.count = 0;
    if (!model->is_survey)
        AT_TRY(at_hindsight_callers(model->hindsight, model->point, &model->revealed));
    const struct at_point *outermost = model->revealed.count ? &model->revealed.items->resume : to;
    thread->stack.origin = model->point;
    thread->stack.has_jumped = false;
    thread->stack.is_whole =
        (is_new && !model->revealed.count) || outermost->function->role == AT_FUNCTION_STARTS;
    const struct at_revealed *caller = NULL;
    at_vector_for_each (next, &model->revealed) {
        AT_TRY(push_open(thread, &next->resume, caller, false));
        caller = next;
    }
    return push_open(thread, to, caller, at_point_is_entry(to) && !to->is_resumed);
}

struct at_error *at_stack_restart(struct at_stack_owner *thread, const struct at_point *to)
{
    AT_TRY(at_stack_pop_to(thread, 0, false));
    return begin(thread, to, false);
}

struct at_error *at_stack_reveal(struct at_stack_owner *thread, struct at_revealed caller)
{
    struct at_call_model *model = thread->model;
    AT_TRY(at_stack_pop_to(thread, 0, true));
    if (!model->is_survey || thread->stack.has_jumped)
        return begin(thread, &caller.resume, false);
    AT_TRY(at_hindsight_add_caller(model->hindsight, thread->stack.origin, caller));
    return push_open(thread, &caller.resume, NULL, false);
}

/* Whether a stack waits at an address, under the callers that the returns to come will show. */
static bool could_resume(const struct at_call_stack *stack, uint64_t address,
                         const at_revealed_list *callers)
{
    if (!at_frame_returns_to(at_vector_last(&stack->frames), address))
        return false;
    size_t left = callers->count;
    for (size_t depth = stack->frames.count - 1; depth && left; depth--) {
        const struct at_call_frame *frame = &stack->frames.items[depth - 1];
        if (frame->back.address &&
            !at_frame_returns_to(frame, callers->items[--left].resume.address))
            return false;
    }
    return true;
}

static bool have_same_callers(const struct at_call_stack *a, const struct at_call_stack *b)
{
    if (a->frames.count != b->frames.count || a->is_whole != b->is_whole)
        return false;
    for (size_t depth = 0; depth < a->frames.count; depth++) {
        const struct at_call_frame *left = &a->frames.items[depth],
                                   *right = &b->frames.items[depth];
        if (left->function != right->function || left->back.address != right->back.address)
            return false;
    }
    return true;
}

static void forget_starts(struct at_call_stack *stack)
{
    at_vector_for_each (frame, &stack->frames)
        frame->measures = 0;
}

/*
 * The suspended stack that goes on at an address, or NULL if none does or the trace does not tell
 * which. Of stacks that are alike any will do, but it is then unknown when their calls began. If
 * a stack that was never seen may wait there too, the returns to come must show every frame.
 */
static struct at_call_stack *find_suspended(const struct at_stack_owner *thread, uint64_t address)
{
    struct at_call_stack *found = NULL;
    bool is_certain = true;
    at_vector_for_each (stack, &thread->suspended) {
        if (!could_resume(stack, address, &thread->model->revealed))
            continue;
        if (!found) {
            found = stack;
            continue;
        }
        is_certain &= have_same_callers(found, stack);
        forget_starts(found);
        forget_starts(stack);
    }
    if (found && thread->has_unseen_stacks)
        is_certain &= found->frames.count - 1 <= thread->model->revealed.count + 1;
    return is_certain ? found : NULL;
}

static struct at_call_stack take_suspended(struct at_stack_owner *thread,
                                           struct at_call_stack *stack)
{
    struct at_call_stack taken = *stack;
    size_t later = (size_t)(at_vector_last(&thread->suspended) - stack);
    memmove(stack, stack + 1, later * sizeof(*stack));
    thread->suspended.count--;
    return taken;
}

/* Puts another stack, which may be empty, in the place of the thread's. There is room to do so. */
static void exchange(struct at_stack_owner *thread, struct at_call_stack next)
{
    if (thread->suspended.count == MOST_SUSPENDED) {
        struct at_call_stack dropped = take_suspended(thread, thread->suspended.items);
        at_call_stack_deinit(&dropped);
    }
    thread->suspended.items[thread->suspended.count++] = thread->stack;
    thread->stack = next;
}

/* The call or the exception that suspended the stack has returned. */
static struct at_error *end_wait(struct at_stack_owner *thread, const struct at_point *to)
{
    AT_TRY(at_stack_pop_to(thread, thread->stack.frames.count - 1, true));
    return at_stack_move(thread, to);
}

struct at_error *at_stack_switch(struct at_stack_owner *thread, const struct at_point *to)
{
    struct at_call_model *model = thread->model;
    /* The survey starts afresh at each switch, so that it notes the callers that follow each. */
    if (model->is_survey)
        return at_stack_restart(thread, to);
    AT_TRY(at_hindsight_callers(model->hindsight, model->point, &model->revealed));
    AT_TRY_ALLOC(at_vector_reserve(&thread->suspended, thread->suspended.count + 1));
    struct at_call_stack *found = find_suspended(thread, to->address);
    bool was_shown = thread->is_shown;
    AT_TRY(at_stack_show(thread, false));
    exchange(thread, found ? take_suspended(thread, found) : (struct at_call_stack){0});
    AT_TRY(at_stack_show(thread, was_shown));
    if (!found)
        return begin(thread, to, at_point_is_entry(to));
    return end_wait(thread, to);
}

struct at_error *at_stack_resume_task(struct at_stack_owner *thread, const struct at_point *to)
{
    struct at_call_model *model = thread->model;
    if (model->is_survey)
        return at_stack_restart(thread, to);
    AT_TRY(at_hindsight_callers(model->hindsight, model->point, &model->revealed));
    if (!could_resume(&thread->stack, to->address, &model->revealed))
        return at_stack_switch(thread, to);
    at_vector_for_each (other, &thread->suspended) {
        if (!could_resume(other, to->address, &model->revealed))
            continue;
        if (!have_same_callers(other, &thread->stack))
            return at_stack_restart(thread, to);
        forget_starts(other);
        forget_starts(&thread->stack);
    }
    return end_wait(thread, to);
}
