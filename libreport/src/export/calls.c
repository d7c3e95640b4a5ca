#include "export/calls.h"

struct unwinder {
    struct at_exporter *exporter;
    at_call_fn *listen;
    void *context;
    struct at_map threads;
    struct at_call_thread *thread;
    const struct at_step *step;
};

static struct at_error *tell(struct unwinder *unwinder, enum at_call_event event)
{
    return unwinder->listen(unwinder->context, event, unwinder->thread, unwinder->step);
}

static struct at_error *unwind(struct unwinder *unwinder, size_t depth)
{
    for (; unwinder->thread->stack.count > depth; unwinder->thread->stack.count--)
        AT_TRY(tell(unwinder, AT_CALL_LEAVE));
    return NULL;
}

static bool leads_to(struct at_way_back back, uint64_t address)
{
    return back.known && address - back.address <= (back.exception ? 4U : 0U);
}

/* The depth that is left once a call has come back to an address; `otherwise` if none does. */
static size_t depth_at(const struct at_call_thread *thread, uint64_t address, size_t otherwise)
{
    for (size_t depth = thread->stack.count; depth; depth--) {
        if (leads_to(thread->stack.items[depth - 1].back, address))
            return depth - 1;
    }
    return otherwise;
}

/* Callers outlast a gap only if the path left for untraced code and has now returned from it. */
static struct at_error *cross_gap(struct unwinder *unwinder, uint64_t address)
{
    struct at_call_thread *thread = unwinder->thread;
    size_t depth = 0;
    if (thread->path != AT_PATH_LOST)
        depth =
            leads_to(thread->call, address) ? thread->stack.count : depth_at(thread, address, 0);
    thread->call.known = false;
    AT_TRY(unwind(unwinder, depth));
    return tell(unwinder, AT_CALL_GAP);
}

/* Reaching another function with no call, as a tail call does, replaces the one on top. */
static struct at_error *arrive(struct unwinder *unwinder)
{
    struct at_call_thread *thread = unwinder->thread;
    const struct at_step *step = unwinder->step;
    if (thread->path != AT_PATH_NEW &&
        (thread->path != AT_PATH_FOLLOWED || thread->next != step->ip))
        AT_TRY(cross_gap(unwinder, step->ip));
    thread->path = AT_PATH_FOLLOWED;
    AT_TRY(tell(unwinder, AT_CALL_STEP));
    struct at_call call = {.back = thread->call};
    thread->call.known = false;
    AT_TRY(at_exporter_label(unwinder->exporter, step->place, &call.label));
    size_t depth = thread->stack.count;
    if (depth && (!call.back.known || depth == AT_LARGEST_STACK)) {
        const struct at_call *top = at_vector_last(&thread->stack);
        if (top->label.function == call.label.function && top->label.binary == call.label.binary)
            return NULL;
        call.back = top->back;
        AT_TRY(unwind(unwinder, depth - 1));
    }
    AT_TRY_ALLOC(at_vector_push(&thread->stack, call));
    return tell(unwinder, AT_CALL_ENTER);
}

/* A return may unwind several calls, as longjmp does. */
static struct at_error *take_range(struct unwinder *unwinder)
{
    struct at_call_thread *thread = unwinder->thread;
    const struct at_step *step = unwinder->step;
    AT_TRY(arrive(unwinder));
    AT_TRY(tell(unwinder, AT_CALL_RANGE));
    uint64_t end = step->range.start + step->range.size;
    thread->next = step->has_target ? step->target : end;
    if (step->flags & AT_FLAG_CALL)
        thread->call = (struct at_way_back){end, true, false};
    if (!step->has_target)
        return NULL;
    if (step->kind == AT_KIND_RETURN)
        return unwind(unwinder, depth_at(thread, step->target, thread->stack.count - 1));
    if (step->kind == AT_KIND_EXCEPTION_RETURN)
        return unwind(unwinder, depth_at(thread, step->target, 0));
    return NULL;
}

static struct at_error *take_exception(struct unwinder *unwinder)
{
    struct at_call_thread *thread = unwinder->thread;
    const struct at_step *step = unwinder->step;
    /* The address of a system call is that of the instruction that has just run. */
    if (thread->next - step->ip <= 4)
        thread->next = step->ip;
    if (step->has_ip)
        AT_TRY(arrive(unwinder));
    thread->call = (struct at_way_back){step->ip, step->has_ip, true};
    thread->next = step->target;
    if (thread->path == AT_PATH_FOLLOWED && (!step->has_target || step->flags & AT_FLAG_TRACE_END))
        thread->path = AT_PATH_AWAY;
    return NULL;
}

static struct at_error *take(void *context, const struct at_step *step)
{
    struct unwinder *unwinder = context;
    struct at_thread_key key = at_step_thread(step);
    struct at_call_thread *thread = unwinder->thread = at_map_get(&unwinder->threads, &key);
    AT_TRY_ALLOC(thread);
    thread->index = at_map_index(&unwinder->threads, thread);
    unwinder->step = step;
    if (step->is_range)
        return take_range(unwinder);
    if (step->kind == AT_KIND_EXCEPTION)
        return take_exception(unwinder);
    if (thread->path == AT_PATH_FOLLOWED)
        thread->path = step->has_target || thread->call.known ? AT_PATH_AWAY : AT_PATH_LOST;
    return NULL;
}

struct at_error *at_calls_follow(struct at_exporter *exporter, at_call_fn *listen, void *context)
{
    struct unwinder unwinder = {exporter, listen, context,
                                .threads =
                                    AT_MAP_INIT(struct at_thread_key, struct at_call_thread)};
    struct at_error *error = at_exporter_walk(exporter, take, &unwinder);
    unwinder.step = NULL;
    at_map_for_each (struct at_call_thread, thread, &unwinder.threads) {
        unwinder.thread = thread;
        error = error ?: unwind(&unwinder, 0) ?: tell(&unwinder, AT_CALL_END);
        at_vector_deinit(&thread->stack);
    }
    at_map_deinit(&unwinder.threads);
    return error;
}
