/*
 * A view is what `stats` counts of a trace: its counters, its columns and its summary. Grouping,
 * sorting, writing and comparing are the same for every view.
 */
#pragma once

#include "report/health.h"
#include "report/keys.h"
#include "report/sampling.h"

/* What a view's columns can need. */
enum at_trait {
    AT_IS_EXACT = 1 << 0,
    AT_IS_TRACED = 1 << 1,
    AT_IS_MODELLED = 1 << 2,
    AT_HAS_MISSES = 1 << 3,
    AT_HAS_ALL_CODE = 1 << 4, /* the rows are not of branches alone */
    AT_IS_TOTAL = 1 << 5,
    AT_IS_MATCHED = 1 << 6,   /* each row is code that a comparison paired */
    AT_IS_PART = 1 << 7,      /* of the totals of the report that is the columns' context */
    AT_IS_WEIGHTED = 1 << 12, /* the samples have unequal intervals */
    AT_IS_UNWEIGHTED = 1 << 13,
};

unsigned at_basis_traits(enum at_basis basis);

/* The same, but with AT_IS_WEIGHTED in place of AT_IS_UNWEIGHTED where that holds. */
unsigned at_sampling_traits(const struct at_sampling *sampling);

/* For the column of a count, whose rows are sorted by a weight that comes later in the counters. */
#define AT_SORT_BY_WEIGHT(counters_type, count, weight)                                            \
    .sort_by = at_get_weight,                                                                      \
    .argument = offsetof(counters_type, weight) - offsetof(counters_type, count)

at_getter at_get_weight;

/* Misses among trials, which a comparison can judge. */
struct at_metric {
    const char *word;            /* as --metric takes it */
    const char *title;           /* "misses", "L1 misses" */
    const char *misses, *trials; /* the names of their columns */
    struct at_trials (*count)(const void *counters);
    struct at_weights (*weigh)(const void *counters);
};

struct at_stats;
struct json_t;

struct at_view {
    const char *name;    /* as --view takes it */
    unsigned scopes;     /* 1 << enum at_scope, of the keys that --by can name; 0 for no --by */
    const char *samples; /* what it counts, in the plural: "branches" */
    enum at_concern concern;
    struct at_counters_type counters;
    const struct at_column *columns; /* of the counters; their context is the struct at_stats */

    /* Decodes a capture and adds its counts. */
    struct at_error *(*collect)(struct at_stats *stats, struct at_session *session,
                                struct at_pass_account *ret);
    /* Writes the verdict and the totals. */
    struct at_error *(*summarise)(struct at_stats *stats, struct at_writer *writer);
    /* Unless NULL, writes the view's tables in place of the one that was asked for. */
    struct at_error *(*write_tables)(struct at_stats *stats, struct at_writer *writer);
    /* Frees what the view keeps in the report's `own`; may be NULL. */
    void (*destroy)(void *own);

    /* A view with metrics can be compared, and read back from its JSON. */
    const struct at_metric *metrics; /* the first is the default, and a zeroed one ends them */
    unsigned finest_keys;            /* what is matched between builds */
    const char *const *exact_counts; /* the columns that are compared where there are no misses */
    const char *companion; /* a column that people are shown beside the judged misses, or NULL */
    const char *const *saved_counts; /* the columns that `load` reads, apart from the sampling */
    const struct at_column
        *saved_weights; /* the reals that are saved where intervals are unequal */
    double (*weigh)(const void *counters); /* the weight of all the samples */
    struct at_error *(*load)(const struct json_t *row, bool is_total, void *ret_counters);
};

/* The first is the default. NULL ends them. */
extern const struct at_view *const at_views[];
