/* The columns of a comparison, which it makes from those of its view. */
#pragma once

#include "diff/change.h"

/* It must not move. */
struct at_diff_columns {
    struct at_columns side, all;
};

/* Adds the columns of a struct at_diff_row to `all`. `traits` need not include the basis, and
 * `folded` is the column of that name, or a zeroed one. */
void at_diff_add_columns(struct at_diff_columns *columns, const struct at_diff *diff,
                         struct at_writer *writer, unsigned traits, struct at_column folded);

/* What --sort means for rows of changes: the rise in that column. */
struct at_column at_diff_order(const struct at_diff *diff);
