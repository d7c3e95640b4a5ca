/* How often each latency was seen: exactly below 4,096 cycles, and rounded down by under 1% above.
 */
#pragma once

#include "capture/model.h"
#include "record/record.h"
#include "report/column.h"
#include "sample/accesses.h"
#include "support/vector.h"

struct at_latency_bin {
    uint32_t cycles;
    bool saturated; /* the counter stopped here, so the latency was at least this */
    double weight;
};

/* A zeroed one is empty. */
struct at_latencies {
    AT_VECTOR(struct at_latency_bin) bins; /* in rising order */
    uint64_t count, saturated;
    uint64_t total;                /* not rounded */
    double weight, weighted_total; /* of the same */
    bool is_doubtful; /* the weights mean nothing, so there is no mean and no percentile */
    bool sums_only;   /* some came from a saved report, which has no distribution */
};

void at_latencies_deinit(struct at_latencies *latencies);

/* Both give false without memory. The record has a latency, and its CPU's model may be NULL. */
bool at_latencies_add(struct at_latencies *latencies, const struct at_record *record,
                      const struct at_cpu_model *model);
bool at_latencies_merge(struct at_latencies *sum, const struct at_latencies *part);

/* Replaces the contents by runs in rising order, and keeps the storage. False without memory. */
bool at_latencies_set(struct at_latencies *latencies, const struct at_latency_run *runs,
                      size_t count);

/* Gives all the records that were added one weight. It comes once, before they are merged or read.
 */
void at_latencies_weigh(struct at_latencies *latencies, double weight);

struct at_percentile {
    uint32_t cycles;
    bool known, at_least;
};

/* The least latency that this share of the weight does not exceed. */
struct at_percentile at_latencies_percentile(const struct at_latencies *latencies,
                                             unsigned percent);

/* For columns whose item is a struct at_latencies, and whose argument is the percentile. */
at_getter at_get_percentile, at_get_percentile_is_bound, at_get_total_latency,
    at_get_latency_weight, at_get_mean_latency;
