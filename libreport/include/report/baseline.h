/* A baseline: what `stats --format json` wrote by a view's finest keys, read back. */
#pragma once

#include "report/names.h"
#include "report/stats.h"

struct at_baseline {
    const char *name;
    size_t runs;             /* the captures that it keeps apart; at least 1 */
    struct at_filter filter; /* that it was saved with */
    bool tells_filter;       /* the first release did not save it */
    struct json_t *report;   /* private */
};

/* Whether a file looks like a JSON report. */
bool at_stats_is_saved(struct at_span bytes);

/* The name outlives it. Start with a zeroed one, and deinit it even on failure. */
AT_MUST_USE struct at_error *at_baseline_init(struct at_baseline *baseline, const char *name,
                                              struct at_span bytes);
void at_baseline_deinit(struct at_baseline *baseline);

/*
 * Makes a comparison like for like: adds to the user's filter what the baselines were saved with.
 * `inputs` counts the captures as well. Fails if no filter would select the same on every side.
 */
AT_MUST_USE struct at_error *at_baselines_share_filter(const struct at_baseline *const *baselines,
                                                       size_t count, size_t inputs,
                                                       struct at_filter *filter);

/* Whether it does not tell its filter, and has so few functions that --symbol may have been one. */
bool at_baseline_may_be_filtered(const struct at_baseline *baseline);

/*
 * For a baseline that does not tell its filter: if it counts too few records for the size of its
 * trace, warns, and narrows an empty filter to the code that it has. `record_size` is the mean
 * of a like capture, in bytes, or 0 if there is none.
 */
AT_MUST_USE struct at_error *at_baseline_infer_filter(const struct at_baseline *baseline,
                                                      double record_size, struct at_filter *filter,
                                                      struct at_warnings *warnings);

/* Offers the names that it holds. */
void at_baseline_search(const struct at_baseline *baseline, struct at_names *names);

#define AT_ALL_RUNS SIZE_MAX

/* Fills an empty report, whose keys include the view's finest, with one run or the sum of all. */
AT_MUST_USE struct at_error *at_baseline_load(const struct at_baseline *baseline, size_t run,
                                              const struct at_filter *filter,
                                              struct at_stats *stats);

/* Reads a baseline, and loads the sum of its runs. */
AT_MUST_USE struct at_error *at_stats_load(struct at_stats *stats, const char *name,
                                           struct at_span bytes, const struct at_filter *filter);
