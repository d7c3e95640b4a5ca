/* The weights in a saved report, which it has only where its samples had unequal intervals. */
#pragma once

#include "report/stats.h"

/* For the counters at `offset` in a row. */
void at_saved_weights_add_columns(struct at_columns *list, const struct at_stats *stats,
                                  size_t offset);

/* What the report says of its totals. */
void at_saved_weights_write(const struct at_stats *stats, struct at_writer *writer);

/* Marks the intervals as unequal if the object, which is a row or a report, says that they were. */
void at_saved_intervals_read(const struct json_t *object, struct at_sampling *sampling);

/* Corrects the counters that the view loaded from a row. */
AT_MUST_USE struct at_error *at_saved_weights_read(const struct at_view *view,
                                                   const struct json_t *row, void *counters);
