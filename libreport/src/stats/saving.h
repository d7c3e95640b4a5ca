/* What a baseline holds beyond any other report: its filter, its runs and its reference. */
#pragma once

#include "report/stats.h"

/* Writes the rows, with all that is needed to compare them. */
AT_MUST_USE struct at_error *at_saving_write(struct at_stats *stats, struct at_stats_table *rows,
                                             struct at_writer *writer);
