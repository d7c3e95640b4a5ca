/* What a profile counts of the retired loads and stores that were sampled. */
#pragma once

#include "record/record.h"

enum at_cache {
    AT_CACHE_L1,
    AT_CACHE_LLC,
    AT_CACHE_TLB,
    AT_CACHES,
};

struct at_access_counts {
    uint64_t loads, stores;
    uint64_t accesses[AT_CACHES], misses[AT_CACHES]; /* a miss is always an access too */
};

AT_INLINE void at_access_counts_add_record(struct at_access_counts *counts,
                                           const struct at_record *record)
{
    static const struct {
        uint64_t access, miss;
    } events[AT_CACHES] = {
        [AT_CACHE_L1] = {AT_EV_L1D_ACCESS, AT_EV_L1D_REFILL},
        [AT_CACHE_LLC] = {AT_EV_LLC_ACCESS, AT_EV_LLC_MISS},
        [AT_CACHE_TLB] = {AT_EV_TLB_ACCESS, AT_EV_TLB_WALK},
    };
    uint64_t seen = record->values[AT_REC_EVENTS];
    bool is_store = at_rec_operation(record) & AT_OP_STORE;
    counts->loads += !is_store;
    counts->stores += is_store;
#pragma GCC unroll 4
    for (enum at_cache cache = 0; cache < AT_CACHES; cache++) {
        counts->accesses[cache] += (seen & (events[cache].access | events[cache].miss)) != 0;
        counts->misses[cache] += (seen & events[cache].miss) != 0;
    }
}

static inline void at_access_counts_add(struct at_access_counts *sum,
                                        const struct at_access_counts *part)
{
    sum->loads += part->loads;
    sum->stores += part->stores;
    for (enum at_cache cache = 0; cache < AT_CACHES; cache++) {
        sum->accesses[cache] += part->accesses[cache];
        sum->misses[cache] += part->misses[cache];
    }
}

enum {
    AT_LATENCY_RUN_BITS = 15
};

/* Some loads with the same total latency. More than the count can hold take several runs. */
struct at_latency_run {
    uint32_t cell; /* private */
    unsigned cycles : 16;
    unsigned count : AT_LATENCY_RUN_BITS;
    unsigned saturated : 1;
};
