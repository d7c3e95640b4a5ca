/* Reading a row of a comparison. */
#pragma once

#include "report/diff.h"

/* Declares `row`, a pointer to each row of a table. */
#define at_diff_table_for_each(row, table)                                                         \
    at_map_for_each_sized (struct at_diff_row, row, &(table)->rows)

/* The misses and trials of one side. */
static inline struct at_trials at_change_counts(const struct at_change *change, enum at_side side)
{
    return change->metric->count(at_change_side(change, side));
}

/* The same in the side's unit, which is what is compared. With one interval they are the counts. */
static inline struct at_weights at_change_amounts(const struct at_change *change, enum at_side side)
{
    struct at_weights weights = change->metric->weigh(at_change_side(change, side));
    return (struct at_weights){weights.events / change->units[side],
                               weights.trials / change->units[side]};
}

/* NaN if there is no rate. */
static inline double at_change_rate(const struct at_change *change, enum at_side side)
{
    const struct at_sampling *counters = at_change_side(change, side);
    return at_sampling_rate(counters, change->metric->weigh(counters));
}

/* The new side's value of one of the view's columns, less the old side's. */
static inline double at_change_rise(const struct at_change *change, const struct at_column *column)
{
    return at_value_as_real(at_column_sort_value(column, at_change_side(change, AT_NEW))) -
           at_value_as_real(at_column_sort_value(column, at_change_side(change, AT_OLD)));
}

/* The misses that the old side would have had for the new side's work. */
static inline double at_change_expected(const struct at_change *change, const struct at_diff *diff)
{
    return diff->work.scale * at_change_amounts(change, AT_OLD).events;
}

/* How many misses of the change, whichever way it goes, may be due to jitter. */
static inline double at_change_by_jitter(const struct at_change *change, const struct at_diff *diff)
{
    double feigned = diff->work.jitter * at_change_expected(change, diff);
    return feigned * change->growth.extra.value > 0 ? __builtin_fabs(feigned) : 0;
}

static inline uint64_t at_change_fewer_trials(const struct at_change *change)
{
    return AT_MIN(at_change_counts(change, AT_OLD).trials, at_change_counts(change, AT_NEW).trials);
}
