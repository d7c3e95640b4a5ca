/* A profile with a predictor's misses. */
#pragma once

#include "core/tally.h"
#include "etm/plan.h"

AT_MUST_USE struct at_error *at_etm_count_modelled(struct at_pass *pass, const struct at_plan *plan,
                                                   struct at_tally *tally);
