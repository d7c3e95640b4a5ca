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
    AT_PAIRED_AS_GROUP,
    AT_PAIRED_AS_FUNCTION,
    AT_PAIRED_AS_BINARY,
    AT_PAIRINGS,
};

/* The counters of a comparison's row. */
struct at_change {
    double weight; /* what ranks it: its extra misses, or without misses the rise in its counts */
    const struct at_view *view;
    const struct at_metric *metric;
    const double *units;     /* the comparison's */
    struct at_weights *runs; /* the old ones, then the new; NULL for a sum of folded rows */
    enum at_pairing pairing;
    enum at_absence absence; /* from the binary of the side without samples */
    enum at_verdict verdict;
    bool is_single;  /* it is one instruction, and so is judged by its rate */
    bool is_notable; /* it certainly changed */

    struct at_comparison rates;
    struct at_growth growth;             /* in misses for the same work */
    double p_value, q_value, dispersion; /* of whichever of those two it is judged by */
    double cost;                         /* misses in the new runs beyond those at the old rate */
    double mix, rate;                    /* its parts of the change in the total's rate */
    double from_rates, from_new_code; /* parts of its extra misses; the rest is from running more */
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
    size_t quiet[AT_VERDICTS];    /* and of those, how many are not notable */
    struct at_arena arena;
};

enum at_work_basis {
    AT_WORK_UNKNOWN,
    AT_WORK_INFERRED,
    AT_WORK_GIVEN,
    AT_WORK_SAMPLES, /* their number stands for the work */
};

/* How much work the new side did for each unit of the old side's. */
struct at_work {
    enum at_work_basis basis;
    struct at_estimate ratio;
    double scale;  /* the same in samples, which differs from the ratio if the intervals do */
    double error;  /* the standard deviation of its logarithm */
    double jitter; /* the growth that jitter alone could feign, where the work is given */
    double exposures[AT_SIDES * AT_MOST_RUNS]; /* in proportion to each run's samples of the work */
    size_t voters, agreeing;                   /* the pairs that it was inferred from */
    double rival_scale;                        /* a lower one that many pairs agree on */
    size_t rival_agreeing;                     /* how many, or 0 if there is none */
};

/* What the text's first word, the JSON and the gate all follow. */
struct at_diff_outcome {
    enum at_verdict verdict;
    double least_misses;      /* by which the total must change to decide */
    double part_misses;       /* by which some code changed, if that decided; else 0 */
    const char *doubt, *cure; /* why a regression could have gone unseen; NULL if it could not */
};

struct at_diff {
    /* The caller sets these, and zeroes the others. */
    struct at_stats_request request;
    const struct at_metric *metric; /* one of the view's */
    double min_change, min_growth;  /* fractions */
    bool has_min_change;            /* the user gave it, so it holds for the total and any branch */
    double given_work[AT_SIDES];    /* 0 to infer it */
    bool shows_finest; /* with the usual keys, a second table has the view's finest rows */
    unsigned threads;

    AT_VECTOR(struct at_stats *) runs[AT_SIDES];
    struct at_health health[AT_SIDES];
    struct at_warnings warnings; /* about the comparison itself */
    const char *unknown_name;    /* of a filter, which neither side has; or NULL */
    /*
     * The weight that counts as one sample on each side: that of its sparsest. Denser samples count
     * as fractions, which scatter less than the tests assume.
     */
    double units[AT_SIDES];
    struct at_sampling sampling[AT_SIDES]; /* of all of a side's runs */
    struct at_matching *matching;
    struct at_work work;
    struct at_diff_outcome outcome;
    struct at_diff_table tables[2]; /* people are shown each of them, and scripts the first */
    size_t table_count;
};

void at_diff_deinit(struct at_diff *diff);

/* Runs are numbered from the first old one to the last new one. */
static inline size_t at_diff_run_count(const struct at_diff *diff)
{
    return diff->runs[AT_OLD].count + diff->runs[AT_NEW].count;
}

static inline enum at_side at_diff_side_of(const struct at_diff *diff, size_t run)
{
    return run < diff->runs[AT_OLD].count ? AT_OLD : AT_NEW;
}

static inline struct at_stats *at_diff_run(const struct at_diff *diff, size_t run)
{
    size_t old = diff->runs[AT_OLD].count;
    return run < old ? diff->runs[AT_OLD].items[run] : diff->runs[AT_NEW].items[run - old];
}

static inline enum at_basis at_diff_basis(const struct at_diff *diff)
{
    return at_diff_run(diff, 0)->totals->basis;
}

/* Adds a run, to be filled with at_stats_add or at_baseline_load. */
AT_MUST_USE struct at_error *at_diff_add_run(struct at_diff *diff, enum at_side side,
                                             struct at_stats **ret);

/* Pairs the code of all runs, and judges each row. Their binaries' set must still exist. */
AT_MUST_USE struct at_error *at_diff_compare(struct at_diff *diff);

AT_MUST_USE struct at_error *at_diff_write(const struct at_diff *diff, struct at_writer *writer);

/* Refuses a function that the filter names by its address, unless all runs are of one build. */
AT_MUST_USE struct at_error *at_diff_check_addresses(const struct at_diff *diff,
                                                     const struct at_filter *filter);
