/*
 * The quick way through a trace, for passes that need its order but not every range. Clean extents
 * come as runs, chunk by chunk, and the other threads decode the chunks that are due next.
 */
#pragma once

#include "etm/chunks.h"

/* It serves any number of passes over a session, one at a time. */
struct at_skim;

AT_MUST_USE struct at_error *at_skim_create(struct at_session *session, struct at_run_limits limits,
                                            struct at_skim **ret);
void at_skim_destroy(struct at_skim *skim);
AT_DEFINE_AUTO(struct at_skim, at_skim_destroy)

/* Calls `pass`, which may use the functions below from one thread at a time. */
AT_MUST_USE struct at_error *at_skim_run(struct at_skim *skim, const struct at_plan *plan,
                                         struct at_error *(*pass)(void *context), void *context);

/* Whether an extent is clean. The others are for the caller to decode. */
bool at_skim_serves(const struct at_skim *skim, const struct at_extent *extent);

struct at_skimmed {
    size_t head_events; /* how many of the events come before the extent's tail */
    struct at_etm_totals totals;
    bool is_last; /* of its extent */
};

/*
 * Appends the events of the next chunk of an extent that it serves. Those of the extent's tail are
 * single ranges. A lane's extents must be taken in order, and whole.
 */
AT_MUST_USE struct at_error *at_skim_take(struct at_skim *skim, const struct at_extent *extent,
                                          at_event_list *events, struct at_skimmed *ret);
