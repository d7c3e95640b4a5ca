/* Two sets of runs compared, row by row and in any view: what changed by more than noise. */
#pragma once

#include "report/stats.h"

enum at_side {
    AT_OLD,
    AT_NEW,
    AT_SIDES,
};

enum {
    AT_MOST_RUNS = 64 /* on a side */
};

enum at_verdict {
    AT_VERDICT_NONE, /* there is no rate */
    AT_VERDICT_REGRESSED,
    AT_VERDICT_IMPROVED,
    AT_VERDICT_ADDED,
    AT_VERDICT_REMOVED,
    AT_VERDICT_UNCHANGED,
    AT_VERDICT_TOO_FEW,
    AT_VERDICTS,
};

/* NULL for AT_VERDICT_NONE. */
const char *at_verdict_name(enum at_verdict verdict);

/* How the two sides' branches were paired, from the finest way to the coarsest. */
enum at_pairing {
    AT_PAIRED_BY_ADDRESS,
    AT_PAIRED_BY_SOURCE,
    AT_PAIRED_BY_CONTROL_FLOW,
    AT_PAIRED_AS_LINE,
    AT_PAIRED_AS_FUNCTION,
    AT_PAIRED_AS_BINARY,
    AT_PAIRINGS,
};

/* The counters of a comparison's row. */
struct at_change {
    double weight; /* what ranks it: its cost, or without a rate the change in its counts */
    const struct at_view *view;
    const struct at_metric *metric;
    struct at_trials *runs; /* the old ones, then the new; NULL for a sum of folded rows */
    enum at_pairing pairing;
    enum at_absence absence; /* from the binary of the side without samples */

    struct at_comparison comparison;
    double q_value;
    double cost;      /* misses in the new runs beyond those at the old rate */
    double mix, rate; /* its parts of the change in the total */
    enum at_verdict verdict;
};

/* The view's counters of each side follow it directly. */
struct at_diff_row {
    struct at_key key;
    struct at_change change;
};

/* The counters are unused where the side has no samples. */
static inline struct at_sampling *at_change_side(const struct at_change *change, enum at_side side)
{
    return (void *)((char *)(change + 1) + side * change->view->counters.size);
}

/* A zeroed one is empty. It must not move. */
struct at_diff_table {
    struct at_keys keys;
    struct at_columns key_columns;
    struct at_counters_type counters;
    struct at_map rows;           /* of struct at_diff_row */
    struct at_rollup ranked;      /* all of them, the costliest first */
    struct at_change *total;      /* of a row without a key */
    size_t verdicts[AT_VERDICTS]; /* how many rows have each */
    struct at_arena arena;
};

/* The caller sets the first four members, and zeroes the others. */
struct at_diff {
    struct at_stats_request request;
    const struct at_metric *metric; /* one of the view's */
    double min_change;              /* a fraction */
    bool needs_finest; /* with the usual keys, a second table judges the view's finest rows */
    AT_VECTOR(struct at_stats *) runs[AT_SIDES];
    struct at_health health[AT_SIDES];
    struct at_warnings warnings; /* about the comparison itself */
    const char *unknown_name;    /* of a filter, which neither side has; or NULL */
    struct at_matching *matching;
    struct at_diff_table tables[2]; /* people are shown each of them, and scripts the first */
    size_t table_count;
};

void at_diff_deinit(struct at_diff *diff);

/* Adds a run, to be filled with at_stats_add or at_stats_load. */
AT_MUST_USE struct at_error *at_diff_add_run(struct at_diff *diff, enum at_side side,
                                             struct at_stats **ret);

/* Pairs the code of all runs, and judges each row. Their binaries' set must still exist. */
AT_MUST_USE struct at_error *at_diff_compare(struct at_diff *diff);

/* Whether the total or any row has this verdict. */
bool at_diff_found(const struct at_diff *diff, enum at_verdict verdict);

/* Why a regression could have gone unseen, or NULL if it could not. */
const char *at_diff_blindness(const struct at_diff *diff);

AT_MUST_USE struct at_error *at_diff_write(const struct at_diff *diff, struct at_writer *writer);
