/* The filter that a baseline was saved with, and how another applies to its rows. */
#pragma once

#include "report/baseline.h"

AT_MUST_USE struct at_error *at_saved_filter_read(struct at_baseline *baseline);

/* Fills an empty filter with the tests of `wanted` that the baseline's rows have yet to pass. */
AT_MUST_USE struct at_error *at_saved_filter_remainder(const struct at_baseline *baseline,
                                                       const struct at_filter *wanted,
                                                       struct at_filter *ret);

/* Whether a row is of the function that has this name, in either of its spellings. */
bool at_saved_row_is_named(const struct json_t *row, const char *name);
