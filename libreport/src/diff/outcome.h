/* The one verdict on a whole comparison. */
#pragma once

#include "diff/change.h"

/* Fills in `diff->outcome`, and the verdict of each table's total. */
AT_MUST_USE struct at_error *at_diff_decide(struct at_diff *diff,
                                            const struct at_diff_table *finest);
