/* One function's source and instructions, with what the trace says of each. */
#pragma once

#include "report/stats.h"

/*
 * Shows the functions or the ranges of addresses that the session's filter names, or else the worst
 * one. Unless `whole`, people see only the hot regions of a long function. The capture's health is
 * left in `health`.
 */
AT_MUST_USE struct at_error *at_annotate(struct at_session *session,
                                         enum at_predictor_type predictor, bool whole,
                                         struct at_writer *writer, struct at_health *health);

/*
 * Gives a page the code of a report's worst functions, for its rows to link to. `only` has the
 * at_hash_bytes of each name to choose from; NULL stands for those of the rows written so far.
 */
AT_MUST_USE struct at_error *at_annotate_for_page(struct at_stats *stats, const struct at_map *only,
                                                  struct at_writer *writer);
