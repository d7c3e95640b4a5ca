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

/* Gives a page the code that the rows written so far lead to. */
AT_MUST_USE struct at_error *at_annotate_for_page(struct at_stats *stats, struct at_writer *writer);
