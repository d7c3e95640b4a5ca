/* The options that say what a report's rows are, and which of them to show. */
#pragma once

#include "invocation.h"
#include "report/stats.h"

AT_MUST_USE struct at_error *rows_read_request(const struct invocation *invocation,
                                               struct at_stats_request *ret);

/* Warns if the column of --sort is one that the captures turned out to lack. */
void rows_check_order(struct invocation *invocation, const struct at_stats *stats);
