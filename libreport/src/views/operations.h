/* The operations view's counters and columns. */
#pragma once

#include "report/stats.h"
#include "sample/operations.h"

/* A zeroed one is empty. */
struct at_operation_counters {
    struct at_sampling sampling;
    struct at_operation_measures counts;
    double weights[AT_OPERATION_MEASURES]; /* the same, with each sample counted by its interval */
};

extern const struct at_column at_operation_columns[];

/* How often something happened in 1,000 operations. NaN if that is unknown. */
double at_operations_per_thousand(const struct at_operation_counters *counters,
                                  enum at_operation_measure measure);

AT_MUST_USE struct at_error *at_operations_summarise(struct at_stats *stats,
                                                     struct at_writer *writer);
