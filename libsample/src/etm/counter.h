/* Adding a reader's events to a tally. */
#pragma once

#include "etm/reader.h"
#include "etm/replay.h"

/* Set the tally and any replay, and zero the rest. It must not move once it has started. */
struct at_etm_counter {
    struct at_tally *tally;
    struct at_replay *replay; /* or NULL */
    struct at_replay_lane lane;
    struct at_cpu_state state;
    struct at_account account;
};

void at_etm_counter_start(struct at_etm_counter *counter, const struct at_etm_reader *reader);

/*
 * Counts the events that are ready. With a replay, it stops when the time moves on, so that
 * counters of other CPUs can take their turn on the tally.
 */
AT_MUST_USE struct at_error *at_etm_counter_take(struct at_etm_counter *counter,
                                                 struct at_etm_reader *reader);

/* Adds the counter's account and the reader's, once the reader has ended. */
void at_etm_counter_finish(const struct at_etm_counter *counter, const struct at_etm_reader *reader,
                           struct at_account *account);

/* All three steps for a whole reader, without a replay. It touches nothing in the session. */
AT_MUST_USE struct at_error *at_etm_count(struct at_etm_reader *reader, struct at_tally *tally,
                                          struct at_account *account);
