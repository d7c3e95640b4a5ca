/* What each record does to threads and processes. */
#include "history/state.h"

static struct at_thread_state last_state(const struct at_history *history, int64_t tid)
{
    const struct at_thread_history *thread = at_map_find(&history->threads, &tid);
    return thread ? *at_vector_last(&thread->states) : (struct at_thread_state){.pid = AT_NONE};
}

static struct at_error *set_thread(struct at_history *history, uint64_t time, struct at_task task,
                                   const char *comm)
{
    if (task.tid < 0)
        return NULL;
    struct at_thread_state state = {time, comm, AT_MAX(task.pid, AT_NONE)};
    if (task.tid == AT_IDLE_THREAD)
        state = (struct at_thread_state){time, history->idle_comm, 0};
    int64_t tid = task.tid;
    struct at_thread_history *thread = at_map_get(&history->threads, &tid);
    AT_TRY_ALLOC(thread);
    const struct at_thread_state *last =
        thread->states.count ? at_vector_last(&thread->states) : NULL;
    if (!last || last->pid != state.pid || last->comm != state.comm)
        AT_TRY_ALLOC(at_vector_push(&thread->states, state));
    return NULL;
}

/* An id that turns up in another process was reused, so its old name no longer holds. */
static const char *comm_of(const struct at_history *history, struct at_task task)
{
    struct at_thread_state state = last_state(history, task.tid);
    return state.pid == task.pid ? state.comm : NULL;
}

/* A dying task may have lost its pid already, which says nothing new. */
static struct at_error *mention(struct at_history *history, uint64_t time, struct at_task task)
{
    if (task.pid < 0 && last_state(history, task.tid).pid != AT_NONE)
        return NULL;
    return set_thread(history, time, task, comm_of(history, task));
}

static uint32_t space_of(const struct at_history *history, int64_t pid)
{
    const struct at_process_history *process = at_map_find(&history->processes, &pid);
    return process ? at_vector_last(&process->epochs)->space : AT_NO_SPACE;
}

static struct at_error *begin_epoch(struct at_history *history, const struct at_task_event *event,
                                    uint32_t parent_space)
{
    int64_t pid = event->task.pid;
    if (pid < 0)
        return NULL;
    struct at_epoch epoch = {.time = event->moment.time};
    AT_TRY(at_spaces_add(&history->spaces, parent_space, &epoch.space));
    struct at_process_history *process = at_map_get(&history->processes, &pid);
    AT_TRY_ALLOC(process);
    if (event->type == AT_TASK_EVENT_FORK)
        process->born = process->epochs.count;
    AT_TRY_ALLOC(at_vector_push(&process->epochs, epoch));
    return NULL;
}

static struct at_error *replay_fork(struct at_history *history, const struct at_task_event *event)
{
    struct at_task task = event->task, parent = event->parent;
    bool real = event->type == AT_TASK_EVENT_FORK;
    AT_TRY(mention(history, event->moment.time, parent));
    const char *comm = real ? NULL : comm_of(history, task);
    AT_TRY(set_thread(history, event->moment.time, task, comm ? comm : comm_of(history, parent)));
    if (real && task.pid == task.tid && task.pid != parent.pid)
        return begin_epoch(history, event, space_of(history, parent.pid));
    return NULL;
}

static struct at_error *replay_mmap(const struct at_history_builder *builder,
                                    const struct at_task_event *event)
{
    struct at_history *history = builder->history;
    uint32_t space = AT_KERNEL_SPACE;
    if (event->type == AT_TASK_EVENT_MMAP) {
        AT_TRY(mention(history, event->moment.time, event->task));
        if (space_of(history, event->task.pid) == AT_NO_SPACE)
            AT_TRY(begin_epoch(history, event, AT_NO_SPACE));
        space = space_of(history, event->task.pid);
    }
    struct at_version mapping = {.time = event->moment.time,
                                 .addresses = event->addresses,
                                 .bias = event->bias,
                                 .module = AT_NO_MODULE,
                                 .relocated = event->relocated};
    if (event->module != AT_NO_MODULE) {
        const struct at_recorded_module *module = at_map_at(&builder->modules, event->module);
        mapping.module = module->final;
    }
    return at_spaces_map(&history->spaces, space, mapping);
}

static struct at_error *replay_event(const struct at_history_builder *builder,
                                     const struct at_task_event *event)
{
    struct at_history *history = builder->history;
    switch (event->type) {
    case AT_TASK_EVENT_MENTION:
        return mention(history, event->moment.time, event->task);
    case AT_TASK_EVENT_EXEC:
        AT_TRY(begin_epoch(history, event, AT_NO_SPACE));
        return set_thread(history, event->moment.time, event->task, event->comm);
    case AT_TASK_EVENT_COMM:
        return set_thread(history, event->moment.time, event->task, event->comm);
    case AT_TASK_EVENT_FORK:
    case AT_TASK_EVENT_SYNTHESIZED_FORK:
        return replay_fork(history, event);
    case AT_TASK_EVENT_MMAP:
    case AT_TASK_EVENT_KERNEL_MMAP:
        return replay_mmap(builder, event);
    }
    return NULL;
}

/* The last epoch, those between as one space, and the first, which alone can have inherited. */
static struct at_error *plan_untimed(struct at_spaces *spaces, struct at_process_history *process)
{
    const struct at_epoch *first = &process->epochs.items[process->born];
    const struct at_epoch *last = at_vector_last(&process->epochs);
    process->untimed[process->untimed_count++] = last->space;
    if (last - first > 1) {
        uint32_t between;
        AT_TRY(at_spaces_add(spaces, AT_NO_SPACE, &between));
        for (const struct at_epoch *epoch = first + 1; epoch < last; epoch++)
            AT_TRY(at_spaces_repeat(spaces, between, epoch->space));
        process->untimed[process->untimed_count++] = between;
    }
    if (last != first)
        process->untimed[process->untimed_count++] = first->space;
    return NULL;
}

struct at_error *at_history_replay(struct at_history_builder *builder)
{
    at_vector_for_each (event, &builder->events)
        AT_TRY(replay_event(builder, event));
    at_map_for_each (struct at_process_history, process, &builder->history->processes)
        AT_TRY(plan_untimed(&builder->history->spaces, process));
    return NULL;
}
