/* Puts what the builder collected in order, and indexes it. */
#include "history/state.h"

static int compare_events(const void *left, const void *right)
{
    const struct at_task_event *a = left, *b = right;
    if (a->moment.time != b->moment.time)
        return AT_COMPARE(a->moment.time, b->moment.time);
    return AT_COMPARE(a->moment.order, b->moment.order);
}

static struct at_error *order_events(struct at_history_builder *builder)
{
    at_map_for_each (struct at_runner, runner, &builder->history->runners) {
        struct at_task_event event = {
            .moment = runner->first_named, .type = AT_TASK_EVENT_MENTION, .task = runner->task};
        AT_TRY_ALLOC(at_vector_push(&builder->events, event));
    }
    at_vector_sort(&builder->events, compare_events);
    return NULL;
}

static int compare_switches(const void *left, const void *right)
{
    const struct at_switch *a = left, *b = right;
    return a->time != b->time ? AT_COMPARE(a->time, b->time) : AT_COMPARE(a->order, b->order);
}

/* A CPU writes its own records, so they nearly always arrive in order. */
static void order_switches(struct at_cpu_history *cpu)
{
    for (size_t i = 1; i < cpu->switches.count; i++) {
        if (cpu->switches.items[i].time < cpu->switches.items[i - 1].time) {
            at_vector_sort(&cpu->switches, compare_switches);
            return;
        }
    }
}

/* A CPU-wide switch comes as two records that say the same. */
static void drop_repeats(struct at_cpu_history *cpu)
{
    struct at_switch *switches = cpu->switches.items;
    size_t last = 0;
    for (size_t i = 1; i < cpu->switches.count; i++) {
        if (switches[i].runner != switches[last].runner)
            switches[++last] = switches[i];
    }
    cpu->switches.count = last + 1;
}

static uint32_t sole_runner(const struct at_cpu_history *cpu)
{
    uint32_t sole = 0;
    at_vector_for_each (item, &cpu->switches) {
        if (sole && item->runner && item->runner != sole)
            return 0;
        sole = sole ? sole : item->runner;
    }
    return sole;
}

static int compare_ids(const void *a, const void *b)
{
    return AT_COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static struct at_error *list_threads(struct at_history *history)
{
    at_map_for_each (struct at_thread_history, thread, &history->threads)
        AT_TRY_ALLOC(at_vector_push(&history->tids, (int32_t)thread->tid));
    at_vector_sort(&history->tids, compare_ids);
    return NULL;
}

struct at_error *at_history_freeze(struct at_history_builder *builder, struct at_history **ret)
{
    struct at_history *history = builder->history;
    AT_TRY(at_history_settle_modules(builder));
    AT_TRY(order_events(builder));
    AT_TRY(at_history_replay(builder));
    at_vector_deinit(&builder->events);
    AT_TRY(at_spaces_freeze(&history->spaces));
    AT_TRY(at_history_find_origins(history));
    AT_TRY(list_threads(history));
    at_map_for_each (struct at_cpu_history, cpu, &history->cpus) {
        order_switches(cpu);
        drop_repeats(cpu);
        cpu->sole_runner = sole_runner(cpu);
    }
    *ret = AT_TAKE(builder->history);
    return NULL;
}
