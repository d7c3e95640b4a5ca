/* The branch view's counters and columns, which `annotate` shows too. */
#pragma once

#include "report/stats.h"
#include "sample/profile.h"

/* A zeroed one is empty. */
struct at_branch_counters {
    struct at_sampling sampling;
    struct at_counts counts;
    struct at_weights weights, squares; /* of the misses and the branches */
    double taken_weight;
    double other_weight;   /* of the retired operations that are not branches */
    bool lacks_operations; /* a recording filter dropped some, or the source has no samples */
};

struct at_branch_row {
    struct at_key key;
    struct at_branch_counters counters;
};

extern const struct at_view at_branch_view;
extern const struct at_column at_branch_columns[];

/* For counts of one interval. */
struct at_branch_counters at_branches_weigh(struct at_sampling sampling, struct at_counts counts);

bool at_branches_merge(void *sum, const void *part);
struct at_estimate at_branches_rate(const struct at_branch_counters *counters);

/* Both are NaN when unknown. */
double at_branches_taken_share(const struct at_branch_counters *counters);
double at_branches_miss_share(const struct at_branch_counters *part,
                              const struct at_branch_counters *whole);

/* A part's misses for each 1,000 of the whole report's operations. NaN when unknown. */
double at_branches_per_thousand(const struct at_branch_counters *part,
                                const struct at_branch_counters *totals);

/* The headline figures of a page. */
void at_branches_write_figures(struct at_writer *writer, const struct at_branch_counters *totals);

/* The view's summary and tables. */
AT_MUST_USE struct at_error *at_branches_summarise(struct at_stats *stats,
                                                   struct at_writer *writer);
AT_MUST_USE struct at_error *at_branches_write_tables(struct at_stats *stats,
                                                      struct at_writer *writer);

/* Says which key leads to the user's own code, if the worst branches lie in system headers. */
void at_branches_write_header_advice(const struct at_stats *stats, struct at_writer *writer);
