/*
 * How often each cell of a tally saw each latency. A table of the pairs would miss the cache for
 * every load, so they are appended to a log, which is sorted and shortened when it grows long.
 */
#pragma once

#include "sample/accesses.h"
#include "support/vector.h"

/* A zeroed one is empty. */
struct at_latency_log {
    AT_VECTOR(struct at_latency_run) runs;
    size_t sorted_count; /* how long it was after it was last sorted */
};

void at_latency_log_deinit(struct at_latency_log *log);

/* Makes room for `count` additions. Like the others, it gives false without memory. */
bool at_latency_log_reserve(struct at_latency_log *log, size_t count);

/* It adds nothing unless `counts`, which spares the caller a branch that is hard to predict. */
AT_INLINE void at_latency_log_add(struct at_latency_log *log, bool counts, uint32_t cell,
                                  uint16_t cycles, bool saturated)
{
    log->runs.items[log->runs.count] = (struct at_latency_run){cell, cycles, 1, saturated};
    log->runs.count += counts;
}

/* Adds `part` to `sum`, in which its cell i has the index `cells[i]`. */
bool at_latency_log_merge(struct at_latency_log *sum, const struct at_latency_log *part,
                          const uint32_t *cells);

/* Orders the runs by cell, then by cycles, then by saturation, and joins those that are equal. */
bool at_latency_log_sort(struct at_latency_log *log);
