/* The first branch at which one thread's paths through two CoreSight traces part. */
#pragma once

#include "report/diff.h"

struct at_divergence;

AT_MUST_USE struct at_error *at_divergence_create(struct at_divergence **ret);
void at_divergence_destroy(struct at_divergence *divergence);
AT_DEFINE_AUTO(struct at_divergence, at_divergence_destroy)

/* Takes the path of the session's busiest thread, at the lowest exception level that it ran in. */
AT_MUST_USE struct at_error *at_divergence_add(struct at_divergence *divergence, enum at_side side,
                                               struct at_session *session);

const struct at_health *at_divergence_health(const struct at_divergence *divergence,
                                             enum at_side side);

AT_MUST_USE struct at_error *at_divergence_write(const struct at_divergence *divergence,
                                                 struct at_writer *writer);
