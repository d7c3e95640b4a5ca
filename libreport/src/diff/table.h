/* One table of a comparison: its rows, and what is said of them. */
#pragma once

#include "diff/pairs.h"

/* Gathers the rows, judges them and ranks them. */
AT_MUST_USE struct at_error *at_diff_table_init(struct at_diff_table *table,
                                                const struct at_diff *diff, const at_pairs *pairs,
                                                struct at_keys keys, unsigned threads);
void at_diff_table_deinit(struct at_diff_table *table);
