#include "etm/call_stack.h"

void at_call_stack_deinit(struct at_call_stack *stack)
{
    at_vector_deinit(&stack->frames);
    at_vector_deinit(&stack->saved);
}

void at_stack_owner_deinit(struct at_stack_owner *thread)
{
    at_vector_for_each (stack, &thread->suspended)
        at_call_stack_deinit(stack);
    at_vector_deinit(&thread->suspended);
    at_call_stack_deinit(&thread->stack);
}

AT_INLINE struct at_call_event event_of(struct at_stack_owner *thread, enum at_call_event_type type,
                                        size_t depth)
{
    struct at_call_frame *frame = &thread->stack.frames.items[depth];
    size_t shown_depth = depth - thread->stack.hidden;
    return (struct at_call_event){
        .type = type,
        .thread = &thread->public,
        .function = &frame->function->public,
        .depth = shown_depth,
        .is_cut = at_stack_is_cut(&thread->stack),
        .mark = &frame->mark,
        .caller_mark = shown_depth ? frame[-1].mark : 0,
    };
}

static struct at_error *tell_enter(struct at_stack_owner *thread, size_t depth, bool is_call)
{
    if (!thread->is_shown)
        return NULL;
    struct at_call_event event = event_of(thread, AT_CALL_ENTER, depth);
    event.is_call = is_call;
    event.address = thread->stack.frames.items[depth].arrival;
    const struct at_call_listener *listener = &thread->model->listener;
    return listener->listen(listener->context, &event);
}

static struct at_error *tell_leave(struct at_stack_owner *thread, size_t depth, bool ended)
{
    if (!thread->is_shown || depth < thread->stack.hidden)
        return NULL;
    struct at_call_frame *frame = &thread->stack.frames.items[depth];
    const struct at_cost *spent = &thread->stack.spent, *before = &frame->spent_before;
    struct at_call_event event = event_of(thread, AT_CALL_LEAVE, depth);
    event.has_ended = ended;
    event.self = frame->self;
    event.whole =
        (struct at_cost){spent->instructions - before->instructions, spent->time - before->time,
                         spent->cycles - before->cycles, spent->untimed - before->untimed};
    event.measures = ended ? frame->measures & thread->public.measures : 0;
    event.start = frame->start;
    frame->self = (struct at_cost){0};
    const struct at_call_listener *listener = &thread->model->listener;
    return listener->listen(listener->context, &event);
}

static void set_function(struct at_call_frame *frame, const struct at_point *to)
{
    frame->function = to->function;
    frame->address = to->address - (to->place.offset - to->function->start.offset);
    frame->size = to->function->size;
    frame->lacks_code = to->lacks_code;
}

/* Nothing can be measured of a call into code that is missing. */
static void begin_call(const struct at_stack_owner *thread, struct at_call_frame *frame,
                       bool is_call)
{
    bool is_measured = is_call && thread->is_shown && !frame->lacks_code;
    frame->measures = is_measured ? thread->public.measures : 0;
    frame->mark = 0;
    frame->spent_before = thread->stack.spent;
    frame->start = thread->public.timestamp;
}

/* Notes that the frame beneath the top has called setjmp. */
static struct at_error *save_point(struct at_call_stack *stack, uint64_t address)
{
    struct at_saved_point point = {address, stack->frames.count - 1};
    for (size_t i = stack->saved.count; i && stack->saved.items[i - 1].depth == point.depth; i--) {
        if (stack->saved.items[i - 1].address == address)
            return NULL;
    }
    AT_TRY_ALLOC(at_vector_push(&stack->saved, point));
    return NULL;
}

static struct at_error *enter_top(struct at_stack_owner *thread, bool is_call)
{
    const struct at_call_frame *top = at_top_frame(thread);
    if (AT_UNLIKELY(top->function->role == AT_FUNCTION_SAVES) && top->back.address)
        AT_TRY(save_point(&thread->stack, top->back.address));
    return tell_enter(thread, thread->stack.frames.count - 1, is_call);
}

struct at_error *at_stack_push(struct at_stack_owner *thread, const struct at_point *to,
                               struct at_way_back back, bool is_call)
{
    AT_TRY_ALLOC(at_vector_reserve(&thread->stack.frames, thread->stack.frames.count + 1));
    thread->stack.frames.count++;
    /* Each member is set once, since to clear a whole frame costs more than the rest of a call. */
    struct at_call_frame *frame = at_top_frame(thread);
    frame->arrival = to->address;
    frame->back = back;
    frame->is_local = frame->is_at_zero = false;
    frame->doubt = 0;
    frame->self = (struct at_cost){0};
    set_function(frame, to);
    begin_call(thread, frame, is_call);
    return enter_top(thread, is_call);
}

void at_stack_doubt_frame(struct at_call_stack *stack, size_t index)
{
    struct at_call_frame *frame = &stack->frames.items[index];
    frame->doubt = 1;
    /* It is unknown which call of the recursion this is, and so when it began. */
    frame->measures = 0;
    stack->have_doubts_moved = true;
}

static struct at_error *hide_doubtful_frames(struct at_stack_owner *thread)
{
    struct at_call_stack *stack = &thread->stack;
    size_t hidden = stack->frames.count ? stack->frames.count - 1 : 0;
    while (hidden && !stack->frames.items[hidden].doubt)
        hidden--;
    stack->have_doubts_moved = false;
    if (hidden == stack->hidden)
        return NULL;
    bool was_shown = thread->is_shown;
    AT_TRY(at_stack_show(thread, false));
    stack->hidden = hidden;
    return at_stack_show(thread, was_shown);
}

struct at_error *at_stack_pop_to(struct at_stack_owner *thread, size_t depth, bool ended)
{
    struct at_call_stack *stack = &thread->stack;
    while (stack->frames.count > depth) {
        AT_TRY(tell_leave(thread, stack->frames.count - 1, ended));
        bool is_doubted = stack->frames.items[--stack->frames.count].doubt;
        /* Only a return or a jump can settle a doubt. The survey drops any other, unproven. */
        if (AT_UNLIKELY(is_doubted) && !thread->model->is_survey) {
            stack->have_doubts_moved = true;
            if (stack->frames.count)
                at_stack_doubt_frame(stack, stack->frames.count - 1);
        }
    }
    while (stack->saved.count && at_vector_last(&stack->saved)->depth > depth)
        stack->saved.count--;
    return AT_UNLIKELY(stack->have_doubts_moved) ? hide_doubtful_frames(thread) : NULL;
}

struct at_error *at_stack_move(struct at_stack_owner *thread, const struct at_point *to)
{
    struct at_call_frame *top = at_top_frame(thread);
    if (to->function == top->function) {
        set_function(top, to);
        return NULL;
    }
    bool is_call = at_point_is_entry(to);
    AT_TRY(tell_leave(thread, thread->stack.frames.count - 1, is_call));
    set_function(top, to);
    top->arrival = to->address;
    if (is_call)
        begin_call(thread, top, true);
    return enter_top(thread, is_call);
}

struct at_error *at_stack_show(struct at_stack_owner *thread, bool is_shown)
{
    if (is_shown == thread->is_shown)
        return NULL;
    size_t count = thread->stack.frames.count, hidden = thread->stack.hidden;
    for (size_t depth = count; depth > hidden; depth--)
        AT_TRY(tell_leave(thread, depth - 1, false));
    thread->is_shown = is_shown;
    for (size_t depth = hidden; depth < count; depth++)
        AT_TRY(tell_enter(thread, depth, false));
    return NULL;
}
