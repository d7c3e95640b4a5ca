/* A whole capture reduced to counts for each place, in any order and on all threads. */
#pragma once

#include "sample/accesses.h"
#include "sample/operations.h"
#include "sample/predictor.h"
#include "sample/session.h"

struct at_counts {
    uint64_t branches, misses, taken; /* retired; with CoreSight, misses are a model's */
    uint64_t wrong_path_branches;
    uint64_t other_records;
    uint64_t other_operations;     /* those of them that retired */
    uint64_t ranges, instructions; /* CoreSight */
};

static inline void at_counts_add(struct at_counts *sum, const struct at_counts *part)
{
    sum->branches += part->branches;
    sum->misses += part->misses;
    sum->taken += part->taken;
    sum->wrong_path_branches += part->wrong_path_branches;
    sum->other_records += part->other_records;
    sum->other_operations += part->other_operations;
    sum->ranges += part->ranges;
    sum->instructions += part->instructions;
}

static inline uint64_t at_counts_records(const struct at_counts *counts)
{
    return counts->branches + counts->wrong_path_branches + counts->other_records;
}

/* The records that retired. */
static inline uint64_t at_counts_operations(const struct at_counts *counts)
{
    return counts->branches + counts->other_operations;
}

struct at_profile_request {
    unsigned splits;   /* AT_DIM bits to count apart; only those of the context matter */
    uint64_t interval; /* nanoseconds, for AT_DIM(TIME) */
    bool all_records;  /* places and threads for every record, where branches alone are quicker */
    bool each_instruction; /* at its own place, and not just in the right function */
    bool placeless;        /* all places count as one */
    bool by_function;      /* a source may count a whole function, or a gap, at one of its places */
    bool accesses;         /* fills `accesses` in place of `cells`; needs AT_GIVES_MEMORY */
    bool operations;       /* fills `operations` in place of `cells`; needs AT_GIVES_OPERATIONS */
    enum at_predictor_type predictor;
};

/* One combination of the values that were split. The others are unknown. */
struct at_group {
    const struct at_spe_event *event; /* always split, since its filters qualify the counts */
    struct at_who who;
    uint64_t time; /* the interval's start, or AT_TIME_UNKNOWN */
};

/* Sets the dimensions of the context, and leaves the others alone. */
void at_group_fill_key(const struct at_group *group, struct at_key *key);

struct at_cell {
    struct at_place place;
    uint32_t group;
    enum at_kind kind; /* as far as the trace tells */
    struct at_counts counts;
};

/* The retired operations of one type at one place. */
struct at_operation_cell {
    struct at_place place;
    uint32_t group;
    enum at_operation_type type;
    const struct at_operation_measures *measures; /* lives as long as the profile */
};

/* The retired loads and stores at one place. What it points to lives as long as the profile. */
struct at_access_cell {
    struct at_place place;
    uint32_t group;
    const struct at_access_counts *counts;
    const struct at_latency_run *latencies; /* of the loads, in rising order */
    size_t latency_count;
};

/* A zeroed one is empty. Filters on dso and symbol are left to the reader, through the sites. */
struct at_profile {
    AT_VECTOR(struct at_cell) cells;                /* sorted by place */
    AT_VECTOR(struct at_operation_cell) operations; /* likewise */
    AT_VECTOR(struct at_access_cell) accesses;      /* likewise */
    AT_VECTOR(struct at_group) groups;
    uint64_t unplaced_records; /* kept by the filters, and in no cell */

    /* Private. */
    struct at_map measures, access_counts;
    struct at_latency_run *latencies;
};

/* This is a pass over the trace; `ret_account` is described in account.h. */
AT_MUST_USE struct at_error *at_profile_init(struct at_profile *profile, struct at_session *session,
                                             const struct at_profile_request *request,
                                             struct at_pass_account *ret_account);
void at_profile_deinit(struct at_profile *profile);

/* Reads, on all threads, what looking up the cells' places in this detail will need. */
AT_MUST_USE struct at_error *at_profile_preload(const struct at_profile *profile,
                                                struct at_session *session, enum at_detail detail);
