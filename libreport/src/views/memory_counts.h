/* The memory view's pass over a capture, which gives plain counts for each of a report's keys. */
#pragma once

#include "report/stats.h"
#include "sample/accesses.h"
#include "views/latency.h"

/* Samples of one SPE event, without weights. */
struct at_memory_counts {
    struct at_access_counts accesses;
    struct at_latencies latencies; /* of the loads */
};

/* The key is interned, and may come more than once. The function may change the counts. */
typedef struct at_error *at_memory_counts_fn(struct at_stats *stats, const struct at_key *key,
                                             const struct at_spe_event *event,
                                             struct at_memory_counts *counts, bool is_reference);

/* Also adds the binaries to the report's builds, if its keys have an address. */
AT_MUST_USE struct at_error *at_memory_count(struct at_stats *stats, struct at_session *session,
                                             at_memory_counts_fn *add,
                                             struct at_pass_account *ret_account);
