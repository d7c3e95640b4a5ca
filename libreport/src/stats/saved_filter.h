/* The filter that a baseline was saved with, and how another applies to its rows. */
#pragma once

#include "report/baseline.h"

AT_MUST_USE struct at_error *at_saved_filter_read(struct at_baseline *baseline);

/* Fills an empty filter with the tests of `wanted` that the baseline's rows have yet to pass. */
AT_MUST_USE struct at_error *at_saved_filter_remainder(const struct at_baseline *baseline,
                                                       const struct at_filter *wanted,
                                                       struct at_filter *ret);

enum at_saved_match {
    AT_SAVED_DIFFERS,
    AT_SAVED_MATCHES,
    AT_SAVED_CANNOT_TELL, /* it has the name, but not what tells namesakes apart */
};

/* Whether a row is of a function that a word of --symbol selects. */
enum at_saved_match at_saved_row_match(const struct json_t *row, const char *name);
