#include "etm/unwind.h"

#include "etm/doubt.h"
#include "etm/stack_switch.h"

/* The functions named depth_* give the number of frames that are left, or 0 if they cannot tell. */

static size_t depth_after_return(const struct at_call_stack *stack, uint64_t address,
                                 bool from_exception)
{
    for (size_t depth = stack->frames.count - 1; depth; depth--) {
        const struct at_call_frame *frame = &stack->frames.items[depth];
        if (at_frame_returns_to(frame, address) &&
            (!from_exception || at_frame_is_exception(frame)))
            return depth;
    }
    return 0;
}

static size_t depth_before_exception(const struct at_call_stack *stack)
{
    size_t depth = stack->frames.count - 1;
    while (depth && !at_frame_is_exception(&stack->frames.items[depth]))
        depth--;
    return depth;
}

/* An exception that interrupted another's handler returns to that, and never to a task. */
static size_t depth_of_first_exception(const struct at_call_stack *stack)
{
    for (size_t depth = 1; depth < stack->frames.count; depth++) {
        if (at_frame_is_exception(&stack->frames.items[depth]))
            return depth;
    }
    return 0;
}

/* Takes the depths that fit a jump, from the innermost outwards. */
static void add_depth(struct at_landing *landing, size_t depth)
{
    if (landing->depth)
        landing->rival = depth;
    else
        landing->depth = depth;
}

static struct at_landing landing_of_longjmp(const struct at_call_stack *stack, uint64_t address)
{
    struct at_landing landing = {0};
    for (size_t i = stack->saved.count; i && !landing.rival; i--) {
        const struct at_saved_point *point = &stack->saved.items[i - 1];
        if (point->address == address && point->depth != stack->frames.count)
            add_depth(&landing, point->depth);
    }
    return landing;
}

/* An exception lands in the innermost frame whose call has that landing pad. */
static struct at_error *find_catch(const struct at_stack_owner *thread, const struct at_point *to,
                                   size_t *ret_depth, bool *ret_has_handlers)
{
    const struct at_known_function *function = to->function;
    const struct at_unwind_table *table;
    AT_TRY(at_function_table_unwind_table(thread->model->functions, to->place.binary, &table));
    uint64_t pad = function->public.site.address + (to->place.offset - function->start.offset);
    const struct at_unwind_entry *entry = at_unwind_table_find(table, pad);
    *ret_has_handlers = entry && entry->handlers;
    *ret_depth = 0;
    const struct at_call_frame *frames = thread->stack.frames.items;
    for (size_t depth = thread->stack.frames.count - 1; depth && !*ret_depth; depth--) {
        struct at_place call = frames[depth].back.call;
        uint64_t address = pad + (call.offset - to->place.offset);
        if (frames[depth].back.address && call.binary == to->place.binary &&
            at_unwind_table_landing_pad(table, address) == pad)
            *ret_depth = depth;
    }
    return NULL;
}

static struct at_landing landing_in_function(const struct at_call_stack *stack,
                                             const struct at_point *to)
{
    struct at_landing landing = {0};
    for (size_t depth = stack->frames.count - 1; depth && !landing.rival; depth--) {
        if (stack->frames.items[depth - 1].function == to->function)
            add_depth(&landing, depth);
    }
    return landing;
}

/* Whether a return or an indirect jump from the top frame goes to another stack. */
static bool switches_stack(const struct at_stack_owner *thread, const struct at_point *to)
{
    const struct at_call_frame *top = at_top_frame(thread);
    if (top->function->role != AT_FUNCTION_SWITCHES_TASK)
        return top->function->role == AT_FUNCTION_SWITCHES;
    /* Where the trace names a kernel's threads, the next has come in already, with its own stack.
     */
    const struct at_who *who = &thread->public.who;
    bool is_named = thread->has_taken_over && who->tid != AT_NONE && who->el != 0;
    return !is_named || !at_frame_returns_to(top, to->address);
}

/* Of a jump or return to the middle of a function that no frame was to return to. */
static struct at_error *find_landing(struct at_stack_owner *thread, const struct at_point *to,
                                     size_t *ret_depth)
{
    const struct at_call_frame *top = at_top_frame(thread);
    /* Its coroutines all wait at a few places, so a frame that fits may be another stack's. */
    *ret_depth = 0;
    if (thread->jumps_between_stacks && top->function->role == AT_FUNCTION_JUMPS)
        return NULL;
    AT_TRY(at_doubt_take_jump(thread, landing_of_longjmp(&thread->stack, to->address), ret_depth));
    if (*ret_depth || !to->function->size || at_point_is_entry(to))
        return NULL;
    bool has_handlers;
    AT_TRY(find_catch(thread, to, ret_depth, &has_handlers));
    bool is_throw = top->function->role == AT_FUNCTION_THROWS && has_handlers;
    bool may_guess = !is_throw && !top->lacks_code && !switches_stack(thread, to);
    if (!*ret_depth && may_guess)
        AT_TRY(at_doubt_take_jump(thread, landing_in_function(&thread->stack, to), ret_depth));
    return NULL;
}

static struct at_error *land(struct at_stack_owner *thread, const struct at_point *to, size_t depth)
{
    AT_TRY(at_stack_pop_to(thread, depth, true));
    if (at_frame_is_exception(at_top_frame(thread)))
        return at_stack_push(thread, to, (struct at_way_back){0}, false);
    return at_stack_move(thread, to);
}

static struct at_error *return_from_top(struct at_stack_owner *thread, const struct at_point *to)
{
    size_t depth = thread->stack.frames.count - 1;
    if (AT_UNLIKELY(at_top_frame(thread)->doubt))
        at_doubt_take_return(thread, depth);
    return land(thread, to, depth);
}

static bool unwinds(const struct at_call_frame *frame)
{
    enum at_function_role role = frame->function->role;
    return role == AT_FUNCTION_JUMPS || role == AT_FUNCTION_THROWS;
}

/* Leaving longjmp or its like for a place where no frame of the stack can go on. */
static struct at_error *leave_stack(struct at_stack_owner *thread, const struct at_point *to)
{
    bool is_jump = at_top_frame(thread)->function->role == AT_FUNCTION_JUMPS;
    thread->jumps_between_stacks |= is_jump && thread->stack.is_whole;
    return at_stack_restart(thread, to);
}

static struct at_error *follow_call(struct at_stack_owner *thread, const struct at_point *to)
{
    const struct at_call_frame *caller = at_top_frame(thread);
    struct at_way_back back = thread->branch.next;
    bool is_entry = at_point_is_entry(to);
    /* A call of the next instruction only reads its address. */
    if (to->address == back.address && !is_entry)
        return NULL;
    if (thread->stack.frames.count >= AT_DEEPEST_STACK)
        return at_stack_restart(thread, to);
    bool is_local = to->function == caller->function && to->function->size && !is_entry;
    AT_TRY(at_stack_push(thread, to, back, !is_local));
    at_top_frame(thread)->is_local = is_local;
    return NULL;
}

/* Leaving swapcontext and its like. setcontext can also go back within its stack. */
static struct at_error *follow_switch(struct at_stack_owner *thread, const struct at_point *to)
{
    /* glibc's swapcontext calls setcontext, which jumps to the end of the other's swapcontext. */
    const struct at_call_frame *frames = thread->stack.frames.items;
    size_t count = thread->stack.frames.count;
    if (count > 1 && frames[count - 2].function->role == AT_FUNCTION_SWITCHES)
        AT_TRY(at_stack_pop_to(thread, count - 1, true));
    if (to->function->role == AT_FUNCTION_SWITCHES)
        return at_stack_move(thread, to);
    size_t depth;
    AT_TRY(at_doubt_take_jump(thread, landing_of_longjmp(&thread->stack, to->address), &depth));
    return depth ? land(thread, to, depth) : at_stack_switch(thread, to);
}

static struct at_error *follow_indirect_jump(struct at_stack_owner *thread,
                                             const struct at_point *to)
{
    const struct at_call_frame *top = at_top_frame(thread);
    if (switches_stack(thread, to))
        return follow_switch(thread, to);
    /* A jump through a table stays in its function, or goes between that and its cold part. */
    bool is_within = (to->function == top->function && top->size) ||
                     top->function->role == AT_FUNCTION_PART ||
                     (to->function->role == AT_FUNCTION_PART && !unwinds(top));
    /* What has set the stack pointer makes no tail call, but starts a function on a new stack. */
    if (top->function->role == AT_FUNCTION_JUMPS && at_point_is_entry(to))
        return leave_stack(thread, to);
    if (is_within || at_point_is_entry(to))
        return at_stack_move(thread, to);
    if (at_frame_returns_to(top, to->address))
        return return_from_top(thread, to);
    size_t depth;
    AT_TRY(find_landing(thread, to, &depth));
    if (depth)
        return land(thread, to, depth);
    return unwinds(top) ? leave_stack(thread, to) : at_stack_move(thread, to);
}

/* A return past the top frame shows that the frames above had ended already. */
static struct at_error *return_past(struct at_stack_owner *thread, const struct at_point *to,
                                    size_t depth)
{
    at_doubt_take_return(thread, depth);
    AT_TRY(at_stack_pop_to(thread, depth, false));
    return land(thread, to, depth);
}

/* From a frame whose call was not seen: the outermost, a handler, or one that missing code called.
 */
static struct at_error *return_to_unknown(struct at_stack_owner *thread, const struct at_point *to)
{
    size_t depth = thread->stack.frames.count - 1;
    if (!depth && !at_point_is_entry(to))
        return at_stack_reveal(thread, (struct at_revealed){*to, false});
    if (depth && thread->stack.frames.items[depth - 1].lacks_code)
        return land(thread, to, depth);
    /* A signal handler returns to the code that calls sigreturn, and a coroutine to its like. */
    struct at_way_back none = {0};
    AT_TRY(at_stack_pop_to(thread, depth, true));
    return at_stack_push(thread, to, none, at_point_is_entry(to));
}

static struct at_error *follow_odd_return(struct at_stack_owner *thread, const struct at_point *to)
{
    const struct at_call_frame *top = at_top_frame(thread);
    size_t depth = unwinds(top) ? 0 : depth_after_return(&thread->stack, to->address, false);
    if (depth)
        return return_past(thread, to, depth);
    if (top->is_local)
        return land(thread, to, thread->stack.frames.count - 1);
    if (!top->back.address && !unwinds(top))
        return return_to_unknown(thread, to);
    AT_TRY(find_landing(thread, to, &depth));
    if (depth)
        return land(thread, to, depth);
    if (unwinds(top))
        return leave_stack(thread, to);
    /* No stack waits where there is no code. The return address was overwritten. */
    if (to->lacks_code)
        return at_stack_move(thread, to);
    return at_stack_switch(thread, to);
}

static struct at_error *follow_return(struct at_stack_owner *thread, const struct at_point *to)
{
    if (switches_stack(thread, to))
        return follow_switch(thread, to);
    const struct at_call_frame *top = at_top_frame(thread);
    /* A call that throws has no need to return, so a landing pad may lie straight after it. */
    if (AT_UNLIKELY(top->function->role == AT_FUNCTION_THROWS) && to->function->size) {
        size_t depth;
        bool has_handlers;
        AT_TRY(find_catch(thread, to, &depth, &has_handlers));
        if (depth)
            return land(thread, to, depth);
    }
    if (at_frame_returns_to(top, to->address))
        return return_from_top(thread, to);
    return follow_odd_return(thread, to);
}

/* A thread that goes on at a function's entry after an exception has been sent a signal. */
static bool is_signal_handler(const struct at_stack_owner *thread, const struct at_point *to)
{
    const struct at_who *who = &thread->public.who;
    return who->tid > 0 && who->el <= 0 && at_point_is_entry(to) &&
           to->function->role != AT_FUNCTION_STARTS;
}

static struct at_error *follow_exception_return(struct at_stack_owner *thread,
                                                const struct at_point *to)
{
    struct at_call_stack *stack = &thread->stack;
    size_t depth = depth_after_return(stack, to->address, true);
    if (depth && thread->has_tasks && depth == depth_of_first_exception(stack)) {
        AT_TRY(at_stack_pop_to(thread, depth + 1, true));
        return at_stack_resume_task(thread, to);
    }
    if (depth)
        return land(thread, to, depth);
    depth = depth_before_exception(stack);
    if (!depth && (stack->is_whole || at_point_is_entry(to)))
        return at_stack_restart(thread, to);
    if (!depth)
        return at_stack_reveal(thread, (struct at_revealed){*to, true});
    /* The trace may not have said where it was taken, and a fault may be sent to its fixup. */
    const struct at_call_frame *exception = &stack->frames.items[depth];
    bool is_fixup = exception[-1].function == to->function && thread->public.who.tid > 0;
    if (!exception->back.address || is_fixup)
        return land(thread, to, depth);
    AT_TRY(at_stack_pop_to(thread, depth + 1, true));
    if (is_signal_handler(thread, to))
        return at_stack_push(thread, to, (struct at_way_back){0}, true);
    /* An operating system has switched to another task. */
    thread->has_tasks = true;
    return at_stack_switch(thread, to);
}

struct at_error *at_unwind_branch(struct at_stack_owner *thread, const struct at_point *to)
{
    switch (thread->branch.kind) {
    case AT_KIND_CALL:
    case AT_KIND_INDIRECT_CALL:
        return follow_call(thread, to);
    case AT_KIND_RETURN:
        return follow_return(thread, to);
    case AT_KIND_INDIRECT_JUMP:
        return follow_indirect_jump(thread, to);
    case AT_KIND_EXCEPTION:
        return at_stack_push(thread, to, (struct at_way_back){0}, true);
    case AT_KIND_EXCEPTION_RETURN:
        return follow_exception_return(thread, to);
    default:
        return at_stack_move(thread, to);
    }
}

struct at_error *at_unwind_pause(struct at_stack_owner *thread)
{
    struct at_call_stack *stack = &thread->stack;
    if (!stack->frames.count)
        return NULL;
    const struct at_call_frame *top = at_top_frame(thread);
    size_t depth;
    if (thread->branch.kind == AT_KIND_EXCEPTION_RETURN)
        depth = depth_before_exception(stack);
    else if (thread->branch.kind == AT_KIND_RETURN && top->function->role != AT_FUNCTION_SWITCHES)
        depth = stack->frames.count - 1;
    else
        return NULL;
    /* Those frames have ended, wherever the return led. */
    thread->branch = (struct at_open_branch){AT_KIND_NONE, stack->frames.items[depth].back};
    return at_stack_pop_to(thread, depth, true);
}

/* Whether the thread goes on where it stopped, or just after a call of code that is not traced. */
static bool goes_straight_on(const struct at_stack_owner *thread, const struct at_point *to)
{
    enum at_kind kind = thread->branch.kind;
    bool comes_back = kind == AT_KIND_NONE || kind == AT_KIND_CALL || kind == AT_KIND_INDIRECT_CALL;
    return comes_back && to->address == thread->branch.next.address;
}

struct at_error *at_unwind_find_way_on(struct at_stack_owner *thread, const struct at_point *to,
                                       struct at_way_on *ret)
{
    const struct at_call_stack *stack = &thread->stack;
    *ret = (struct at_way_on){0};
    if (!stack->frames.count)
        return NULL;
    const struct at_call_frame *top = at_top_frame(thread);
    bool in_exception = at_frame_is_exception(top);
    if (!top->lacks_code && goes_straight_on(thread, to)) {
        ret->depth = stack->frames.count;
        return NULL;
    }
    ret->depth = depth_after_return(stack, to->address, in_exception);
    if (!ret->depth && top->lacks_code && !to->lacks_code)
        AT_TRY(find_landing(thread, to, &ret->depth));
    if (ret->depth)
        return NULL;
    bool is_callback = top->lacks_code && !to->lacks_code && at_point_is_entry(to) &&
                       to->function->role != AT_FUNCTION_STARTS;
    ret->is_call = is_callback || (in_exception && is_signal_handler(thread, to));
    bool stays =
        top->lacks_code && (to->lacks_code || (to->function == top->function && top->size));
    if ((ret->is_call && stack->frames.count < AT_DEEPEST_STACK) || stays)
        ret->depth = stack->frames.count;
    return NULL;
}

struct at_error *at_unwind_go_on(struct at_stack_owner *thread, const struct at_point *to,
                                 struct at_way_on way)
{
    if (way.is_call)
        return at_stack_push(thread, to, (struct at_way_back){0}, true);
    /* The trace gives some addresses in missing code, but not how the path came to them. */
    if (to->lacks_code && at_top_frame(thread)->lacks_code &&
        way.depth == thread->stack.frames.count)
        return NULL;
    return land(thread, to, way.depth);
}
