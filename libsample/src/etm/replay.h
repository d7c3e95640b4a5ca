/*
 * Feeding each thread's path to a predictor of its own. A core's predictor is shared by whatever
 * runs there, but modelling that would make a program's misses depend on the scheduler.
 */
#pragma once

#include "core/tally.h"
#include "etm/cpu_state.h"

/* What the trace says of the way from one range to the next, from the best to the worst. */
enum at_continuity {
    AT_PATH_WHOLE,
    AT_PATH_PAUSED, /* tracing stopped and started, and the thread may have run meanwhile */
    AT_PATH_LOST,
};

/* Set the tally and zero the rest. Misses are added to the tally's ranges. */
struct at_replay {
    struct at_tally *tally;
    AT_VECTOR(struct at_replayed_thread) threads;
    uint64_t clock; /* counts the changes of thread */
};

void at_replay_deinit(struct at_replay *replay);

/* One CPU's place in a replay. A zeroed one has seen nothing. */
struct at_replay_lane {
    size_t thread;  /* the index of the last that it ran */
    uint64_t stamp; /* that thread's when it came here */
    enum at_continuity continuity;
};

/* `cell` is the range's entry in the tally, or SIZE_MAX. */
AT_MUST_USE struct at_error *at_replay_range(struct at_replay *replay, struct at_replay_lane *lane,
                                             const struct at_cpu_state *state,
                                             const struct at_range *range, size_t cell);

/* Takes an event other than a range. */
AT_MUST_USE struct at_error *at_replay_event(struct at_replay *replay, struct at_replay_lane *lane,
                                             const struct at_cpu_state *state,
                                             const struct at_etm_event *event);

/* Judges the last branch of each thread, once all of the trace has been taken. */
void at_replay_finish(struct at_replay *replay);
