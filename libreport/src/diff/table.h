/* One table of a comparison: its rows, and what is said of them. */
#pragma once

#include "report/diff.h"

AT_MUST_USE struct at_error *at_diff_table_init(struct at_diff_table *table,
                                                const struct at_diff *diff, struct at_keys keys);
void at_diff_table_deinit(struct at_diff_table *table);

/* Declares `row`, a pointer to each row of a table. */
#define at_diff_table_for_each(row, table)                                                         \
    at_map_for_each_sized (struct at_diff_row, row, &(table)->rows)

/* The misses and trials of one side, and their rate, which is NaN if there is none. */
struct at_trials at_change_counts(const struct at_change *change, enum at_side side);
double at_change_rate(const struct at_change *change, enum at_side side);

/* The new side's value of one of the view's columns, less the old side's. */
double at_change_growth(const struct at_change *change, const struct at_column *column);

/* About how many samples each side needs for a verdict; NaN unless they are too few. */
double at_change_samples_needed(const struct at_change *change, double min_change);

static inline enum at_basis at_diff_basis(const struct at_diff *diff)
{
    return diff->runs[AT_OLD].items[0]->totals->basis;
}
