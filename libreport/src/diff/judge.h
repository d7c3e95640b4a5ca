/* The tests of a table's rows, and the verdict on each. */
#pragma once

#include "diff/change.h"

/* Also tests the total, whose verdict is that of the whole comparison and is left to it. */
AT_MUST_USE struct at_error *at_diff_judge(struct at_diff_table *table, const struct at_diff *diff);

/* Whether there are rates to compare: no filter biased them, and the source has misses. */
bool at_diff_has_rates(const struct at_change *total);

/* About how many samples each side needs for a verdict; NaN unless they are too few. */
double at_change_samples_needed(const struct at_change *change, const struct at_diff *diff);
