/*
 * A profile with a predictor's misses. Each thread has a model of its own, which follows it from
 * CPU to CPU, so the misses do not depend on where it ran. Code of an unknown thread shares its
 * CPU's model. At most 512 models are kept; beyond that, the thread that has waited longest starts
 * afresh.
 */
#pragma once

#include "core/tally.h"
#include "etm/plan.h"

AT_MUST_USE struct at_error *at_etm_count_modelled(struct at_pass *pass, const struct at_plan *plan,
                                                   struct at_tally *tally);
