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

/* NaN if there is no rate. */
static inline double at_change_rate(const struct at_change *change, enum at_side side)
{
    return at_sampling_rate(at_change_side(change, side), at_change_counts(change, side)).value;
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
    return diff->work.scale * (double)at_change_counts(change, AT_OLD).events;
}

static inline uint64_t at_change_fewer_trials(const struct at_change *change)
{
    return AT_MIN(at_change_counts(change, AT_OLD).trials, at_change_counts(change, AT_NEW).trials);
}
