#include "core/latency_log.h"

enum {
    LEAST_TO_SORT = 1 << 20, /* runs */
    MOST_IN_RUN = (1 << AT_LATENCY_RUN_BITS) - 1,
};

void at_latency_log_deinit(struct at_latency_log *log)
{
    at_vector_deinit(&log->runs);
    log->sorted_count = 0;
}

bool at_latency_log_reserve(struct at_latency_log *log, size_t count)
{
    /* Waiting until the log has doubled keeps the cost of sorting linear. */
    bool is_long = log->runs.count >= AT_MAX(2 * log->sorted_count, (size_t)LEAST_TO_SORT);
    if (is_long && !at_latency_log_sort(log))
        return false;
    return at_vector_reserve(&log->runs, log->runs.count + count);
}

bool at_latency_log_merge(struct at_latency_log *sum, const struct at_latency_log *part,
                          const uint32_t *cells)
{
    if (!at_latency_log_reserve(sum, part->runs.count))
        return false;
    at_vector_for_each (run, &part->runs) {
        struct at_latency_run *copy = &sum->runs.items[sum->runs.count++];
        *copy = *run;
        copy->cell = cells[run->cell];
    }
    return true;
}

AT_INLINE uint32_t latency_of(const struct at_latency_run *run)
{
    return (uint32_t)run->cycles << 1 | run->saturated;
}

/* Turns the counts of the keys into the positions at which they start. */
static void accumulate(size_t *counts, size_t keys)
{
    for (size_t key = 0, start = 0; key < keys; key++) {
        size_t count = counts[key];
        counts[key] = start;
        start += count;
    }
}

/* A counting sort by latency, and then one by cell that keeps the order of equals. */
static bool sort_runs(struct at_latency_run *runs, size_t count)
{
    uint32_t latency_bits = 0, cell_bits = 0;
    for (size_t i = 0; i < count; i++) {
        latency_bits |= latency_of(&runs[i]);
        cell_bits |= runs[i].cell;
    }
    size_t latencies = (size_t)latency_bits + 1, cells = (size_t)cell_bits + 1;
    AT_AUTO_FREE size_t *by_latency = calloc(latencies, sizeof(*by_latency));
    AT_AUTO_FREE size_t *by_cell = calloc(cells, sizeof(*by_cell));
    AT_AUTO_FREE struct at_latency_run *spare = reallocarray(NULL, count, sizeof(*spare));
    if (!by_latency || !by_cell || !spare)
        return false;
    for (size_t i = 0; i < count; i++) {
        by_latency[latency_of(&runs[i])]++;
        by_cell[runs[i].cell]++;
    }
    accumulate(by_latency, latencies);
    accumulate(by_cell, cells);
    for (size_t i = 0; i < count; i++)
        spare[by_latency[latency_of(&runs[i])]++] = runs[i];
    for (size_t i = 0; i < count; i++)
        runs[by_cell[spare[i].cell]++] = spare[i];
    return true;
}

/* Returns how many runs are left. Half of them join, in no order, so it has no branch for that. */
static size_t join_equals(struct at_latency_run *runs, size_t count)
{
    size_t last = 0;
    uint32_t total = runs[0].count;
    struct at_latency_run before = runs[0];
    for (size_t i = 1; i < count; i++) {
        struct at_latency_run run = runs[i];
        bool is_equal = (run.cell == before.cell) & (latency_of(&run) == latency_of(&before));
        bool joins = is_equal & (total + run.count <= MOST_IN_RUN);
        total = total * joins + run.count;
        last += !joins;
        before = run;
        run.count = total & MOST_IN_RUN;
        runs[last] = run;
    }
    return last + 1;
}

bool at_latency_log_sort(struct at_latency_log *log)
{
    size_t count = log->runs.count;
    if (!count)
        return true;
    if (!sort_runs(log->runs.items, count))
        return false;
    log->runs.count = join_equals(log->runs.items, count);
    log->sorted_count = log->runs.count;
    return true;
}
