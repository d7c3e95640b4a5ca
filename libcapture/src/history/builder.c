/* Takes records in as they come. freeze.c puts them in order. */
#include "history/paths.h"
#include "history/state.h"

#define IDLE_COMM "swapper"

enum {
    MOST_EVENTS = 1 << 24
};

static const struct at_task nobody = {AT_NONE, AT_NONE};

static struct at_error *create_history(struct at_history **ret)
{
    struct at_history *history = *ret = calloc(1, sizeof(*history));
    AT_TRY_ALLOC(history);
    history->threads = AT_MAP_INIT(int64_t, struct at_thread_history);
    history->processes = AT_MAP_INIT(int64_t, struct at_process_history);
    history->cpus = AT_MAP_INIT(int64_t, struct at_cpu_history);
    history->runners = AT_MAP_INIT(struct at_task, struct at_runner);
    AT_TRY_ALLOC(at_map_add(&history->runners, &nobody));
    history->idle_comm = at_strings_intern(&history->strings, IDLE_COMM, strlen(IDLE_COMM));
    AT_TRY_ALLOC(history->idle_comm);
    uint32_t kernel;
    return at_spaces_add(&history->spaces, AT_NO_SPACE, &kernel);
}

struct at_error *at_history_builder_create(struct at_history_builder **ret)
{
    AT_AUTO(at_history_builder_destroyp)
    struct at_history_builder *builder = calloc(1, sizeof(*builder));
    AT_TRY_ALLOC(builder);
    builder->modules = AT_MAP_INIT(struct at_module_key, struct at_recorded_module);
    builder->build_ids = AT_MAP_INIT(const char *, struct at_path_build_id);
    AT_TRY(create_history(&builder->history));
    *ret = AT_TAKE(builder);
    return NULL;
}

void at_history_builder_destroy(struct at_history_builder *builder)
{
    if (!builder)
        return;
    at_history_destroy(builder->history);
    at_vector_deinit(&builder->events);
    at_map_deinit(&builder->modules);
    at_map_deinit(&builder->build_ids);
    free(builder);
}

/* Every record comes before AT_TIME_UNKNOWN, whatever a damaged file says. */
static struct at_moment arrive(struct at_history_builder *builder, uint64_t time)
{
    return (struct at_moment){AT_MIN(time, AT_TIME_UNKNOWN - 1), ++builder->arrivals};
}

static struct at_error *add_event(struct at_history_builder *builder, uint64_t time,
                                  struct at_task_event event)
{
    if (builder->events.count == MOST_EVENTS)
        return at_error_with_hint(
            at_error_create("more than %d records of mappings and threads, which is the limit",
                            MOST_EVENTS),
            "record for less time, or split the recording with `perf record --switch-output`");
    event.moment = arrive(builder, time);
    AT_TRY_ALLOC(at_vector_push(&builder->events, event));
    return NULL;
}

struct at_error *at_history_add_comm(struct at_history_builder *builder, uint64_t time,
                                     struct at_task task, const char *comm, bool exec)
{
    struct at_task_event event = {.type = exec ? AT_TASK_EVENT_EXEC : AT_TASK_EVENT_COMM,
                                  .task = task};
    AT_TRY_ALLOC(event.comm = at_strings_intern(&builder->history->strings, comm, strlen(comm)));
    return add_event(builder, time, event);
}

struct at_error *at_history_add_fork(struct at_history_builder *builder, uint64_t time,
                                     struct at_task task, struct at_task parent, bool synthesized)
{
    enum at_task_event_type type =
        synthesized ? AT_TASK_EVENT_SYNTHESIZED_FORK : AT_TASK_EVENT_FORK;
    return add_event(builder, time,
                     (struct at_task_event){.type = type, .task = task, .parent = parent});
}

/* A task runs on for a while after its exit record, so it lasts until its id is used again. */
struct at_error *at_history_add_exit(struct at_history_builder *builder, uint64_t time,
                                     struct at_task task)
{
    return add_event(builder, time,
                     (struct at_task_event){.type = AT_TASK_EVENT_MENTION, .task = task});
}

static struct at_error *record_module(struct at_history_builder *builder, uint64_t time,
                                      const struct at_module *module, uint32_t *ret_index)
{
    struct at_module_key key = {.path = module->path,
                                .anchor = module->anchor,
                                .load_address = module->load_address,
                                .size = module->size,
                                .zip_offset = module->zip_offset,
                                .type = module->type,
                                .is_compat = module->is_compat,
                                .inode = module->inode,
                                .build_id = module->build_id};
    size_t known = builder->modules.count;
    struct at_recorded_module *recorded = at_map_get(&builder->modules, &key);
    AT_TRY_ALLOC(recorded);
    if (builder->modules.count > known || time < recorded->first_mapped)
        recorded->first_mapped = time;
    recorded->last_mapped = AT_MAX(recorded->last_mapped, time);
    *ret_index = (uint32_t)at_map_index(&builder->modules, recorded);
    return NULL;
}

struct at_error *at_history_add_mmap(struct at_history_builder *builder, uint64_t time,
                                     const struct at_mmap *mmap)
{
    struct at_placed_module placed;
    AT_TRY(at_mmap_classify(mmap, &builder->history->strings, &placed));
    if (placed.addresses.start >= placed.addresses.end || (!mmap->kernel && mmap->task.pid < 0))
        return NULL;
    struct at_task_event event = {.type =
                                      mmap->kernel ? AT_TASK_EVENT_KERNEL_MMAP : AT_TASK_EVENT_MMAP,
                                  .task = mmap->kernel ? nobody : mmap->task,
                                  .addresses = placed.addresses,
                                  .bias = placed.bias,
                                  .relocated = placed.relocated};
    AT_TRY(record_module(builder, time, &placed.module, &event.module));
    return add_event(builder, time, event);
}

struct at_error *at_history_add_kernel_symbol(struct at_history_builder *builder, uint64_t time,
                                              struct at_window addresses, const char *name)
{
    /* Under kptr_restrict the address reads as zero. */
    if (!addresses.start || addresses.start >= addresses.end)
        return NULL;
    struct at_task_event event = {.type = AT_TASK_EVENT_KERNEL_MMAP,
                                  .task = nobody,
                                  .module = AT_NO_MODULE,
                                  .addresses = addresses};
    if (name) {
        struct at_module module = {
            .type = AT_MODULE_KERNEL_SYMBOL,
            .path = at_strings_intern(&builder->history->strings, name, strlen(name)),
            .load_address = addresses.start,
            .size = addresses.end - addresses.start};
        AT_TRY_ALLOC(module.path);
        AT_TRY(record_module(builder, time, &module, &event.module));
        event.bias = addresses.start;
    }
    return add_event(builder, time, event);
}

struct at_error *at_history_add_build_id(struct at_history_builder *builder, const char *path,
                                         const struct at_build_id *build_id)
{
    if (!build_id->size)
        return NULL;
    const char *key = at_strings_intern(&builder->history->strings, path, strlen(path));
    AT_TRY_ALLOC(key);
    struct at_path_build_id *entry = at_map_get(&builder->build_ids, &key);
    AT_TRY_ALLOC(entry);
    if (entry->build_id.size && !at_build_id_equal(&entry->build_id, build_id))
        entry->several = true;
    entry->build_id = *build_id;
    return NULL;
}

static struct at_error *name_runner(struct at_history_builder *builder, uint64_t time,
                                    struct at_task task, uint32_t *ret_runner)
{
    *ret_runner = 0;
    if (task.tid < 0)
        return NULL;
    struct at_runner *runner = at_map_get(&builder->history->runners, &task);
    AT_TRY_ALLOC(runner);
    struct at_moment moment = arrive(builder, time);
    if (!runner->first_named.order || moment.time < runner->first_named.time)
        runner->first_named = moment;
    *ret_runner = (uint32_t)at_map_index(&builder->history->runners, runner);
    return NULL;
}

static struct at_error *add_handover(struct at_history_builder *builder, uint64_t time, int64_t cpu,
                                     struct at_task before, struct at_task after)
{
    struct at_switch from = {.time = arrive(builder, time).time}, to = from;
    AT_TRY(name_runner(builder, time, before, &from.runner));
    AT_TRY(name_runner(builder, time, after, &to.runner));
    if (cpu < 0)
        return NULL;
    struct at_cpu_history *entry = at_map_get(&builder->history->cpus, &cpu);
    AT_TRY_ALLOC(entry);
    if (entry->switches.count == 0)
        AT_TRY_ALLOC(at_vector_push(&entry->switches, from));
    else if (from.time < entry->switches.items[0].time)
        entry->switches.items[0] = from;
    if (entry->switches.count >= UINT32_MAX)
        return at_error_create("too many context switches on one CPU");
    to.order = (uint32_t)entry->switches.count;
    AT_TRY_ALLOC(at_vector_push(&entry->switches, to));
    return NULL;
}

struct at_error *at_history_add_switch(struct at_history_builder *builder, uint64_t time,
                                       int32_t cpu, struct at_task task, bool out,
                                       struct at_task other)
{
    builder->history->has_switches = true;
    return add_handover(builder, time, cpu, out ? task : other, out ? other : task);
}

struct at_error *at_history_add_trace_start(struct at_history_builder *builder, uint64_t time,
                                            int32_t cpu, struct at_task task)
{
    return add_handover(builder, time, cpu, task, task);
}
