/* The questions that a frozen history answers. */
#include "history/state.h"
#include "history/timeline.h"

static const struct at_window always = {0, UINT64_MAX};

void at_history_destroy(struct at_history *history)
{
    if (!history)
        return;
    at_map_for_each (struct at_thread_history, thread, &history->threads)
        at_vector_deinit(&thread->states);
    at_map_for_each (struct at_process_history, process, &history->processes)
        at_vector_deinit(&process->epochs);
    at_map_for_each (struct at_cpu_history, cpu, &history->cpus)
        at_vector_deinit(&cpu->switches);
    at_map_deinit(&history->threads);
    at_map_deinit(&history->processes);
    at_map_deinit(&history->cpus);
    at_map_deinit(&history->runners);
    at_vector_deinit(&history->tids);
    at_vector_deinit(&history->modules);
    at_spaces_deinit(&history->spaces);
    at_strings_deinit(&history->strings);
    free(history);
}

size_t at_history_module_count(const struct at_history *history)
{
    return history->modules.count;
}

const struct at_module *at_history_module(const struct at_history *history, uint32_t module)
{
    return module < history->modules.count ? &history->modules.items[module] : NULL;
}

size_t at_history_thread_ids(const struct at_history *history, const int32_t **ret_tids)
{
    *ret_tids = history->tids.items;
    return history->tids.count;
}

bool at_history_has_switches(const struct at_history *history)
{
    return history->has_switches;
}

/* AT_TIME_UNKNOWN has answers of its own, so it shares no window with a real time. */
static struct at_window times_like(uint64_t time)
{
    return time < AT_TIME_UNKNOWN ? (struct at_window){0, AT_TIME_UNKNOWN}
                                  : (struct at_window){AT_TIME_UNKNOWN, UINT64_MAX};
}

struct at_thread at_history_thread(const struct at_history *history, int32_t tid, uint64_t time)
{
    if (tid == AT_IDLE_THREAD)
        return (struct at_thread){0, tid, history->idle_comm, always};
    struct at_thread answer = {AT_NONE, tid, NULL, always};
    int64_t key = tid;
    const struct at_thread_history *thread = at_map_find(&history->threads, &key);
    if (thread) {
        const struct at_thread_state *state =
            at_timeline_find(&thread->states, time, &answer.times);
        answer.pid = state->pid;
        answer.comm = state->comm;
    }
    return answer;
}

struct at_thread at_history_running(const struct at_history *history, int32_t cpu, uint64_t time)
{
    int64_t key = cpu;
    const struct at_cpu_history *entry = at_map_find(&history->cpus, &key);
    if (!entry)
        return (struct at_thread){AT_NONE, AT_NONE, NULL, always};
    struct at_window times = always;
    uint32_t index = time < AT_TIME_UNKNOWN
                         ? at_timeline_find(&entry->switches, time, &times)->runner
                         : entry->sole_runner;
    const struct at_runner *runner = at_map_at(&history->runners, index);
    struct at_thread thread = at_history_thread(history, runner->task.tid, time);
    if (runner->task.pid >= 0 && runner->task.pid != thread.pid && thread.tid != AT_IDLE_THREAD) {
        thread.pid = runner->task.pid;
        thread.comm = NULL;
    }
    thread.times = at_window_intersect(thread.times, at_window_intersect(times, times_like(time)));
    return thread;
}

/* Looks in one more space, unless the address was found. Every space asked narrows the windows. */
static void look_in(const struct at_history *history, uint32_t space, uint64_t address,
                    uint64_t time, struct at_mapping *mapping)
{
    if (mapping->module != AT_NO_MODULE)
        return;
    struct at_mapping found = at_spaces_find(&history->spaces, space, address, time);
    found.addresses = at_window_intersect(found.addresses, mapping->addresses);
    found.times = at_window_intersect(found.times, mapping->times);
    *mapping = found;
}

struct at_mapping at_history_mapping(const struct at_history *history, int32_t pid,
                                     uint64_t address, uint64_t time)
{
    struct at_mapping mapping = {.module = AT_NO_MODULE, .addresses = always, .times = always};
    int64_t key = pid;
    const struct at_process_history *process = at_map_find(&history->processes, &key);
    if (process && time < AT_TIME_UNKNOWN) {
        uint32_t space = at_timeline_find(&process->epochs, time, &mapping.times)->space;
        look_in(history, space, address, time, &mapping);
    } else if (process) {
        for (size_t i = 0; i < process->untimed_count; i++)
            look_in(history, process->untimed[i], address, time, &mapping);
    }
    look_in(history, AT_KERNEL_SPACE, address, time, &mapping);
    mapping.times = at_window_intersect(mapping.times, times_like(time));
    return mapping;
}

struct at_mapping at_history_origin(const struct at_history *history, struct at_mapping mapping)
{
    const struct at_version *file = &history->spaces.versions.items[mapping.origin];
    mapping.module = file->module;
    mapping.bias = file->bias;
    mapping.origin = 0;
    return mapping;
}
