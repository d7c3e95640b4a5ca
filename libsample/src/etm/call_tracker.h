/*
 * Following the lanes' events with a stack for each thread: whose stack a lane is on, whether that
 * outlasts a gap, and what each frame costs.
 */
#pragma once

#include "etm/call_stack.h"
#include "etm/cpu_state.h"
#include "etm/gauge.h"
#include "sample/stream.h"

/* How often exceptions stopped a thread at a function's entry, and it was not seen to go on. */
struct at_entry_stops {
    struct at_entry_key {
        int32_t pid, tid;
        uint64_t address;
    } key;
    int64_t count;
};

struct at_call_survey {
    struct at_session *session;
    struct at_function_table functions;
    struct at_hindsight hindsight;
    struct at_map entry_stops; /* only where the order of a thread's pieces is unknown */
    struct at_skim *skim;
};

struct at_call_tracker {
    struct at_call_model model;
    struct at_map threads;
    struct at_map *entry_stops;  /* the survey's */
    struct at_map resumed_stops; /* those of them that this pass has found the sequel of */
    uint64_t losses;             /* of trace, on any lane */
    struct at_call_totals totals;
};

/* The listener may be zeroed. It must not move afterwards. */
void at_call_tracker_init(struct at_call_tracker *tracker, struct at_call_survey *survey,
                          struct at_call_listener listener);
void at_call_tracker_deinit(struct at_call_tracker *tracker);

/* Leaves all frames, once the trace has ended. */
AT_MUST_USE struct at_error *at_call_tracker_finish(struct at_call_tracker *tracker);

/* One lane's place in a tracker. Set the first two and zero the rest. It must not move. */
struct at_call_lane {
    struct at_call_tracker *tracker;
    const struct at_cpu_state *state;
    const struct at_block *block;
    struct at_tracked_thread *thread;            /* NULL after a gap */
    const struct at_tracked_thread *last_thread; /* even after a gap */
    bool is_steady; /* nothing but ranges has come since the thread's last */
    bool has_lost;  /* trace, since its last thread */
    uint8_t isa;
    uint64_t instructions;
    struct at_gauge time, cycles;
    struct at_cost charged; /* the readings up to which frames have had their costs */
};

/* Before an extent's first event. */
void at_call_lane_start(struct at_call_lane *lane, const struct at_extent *extent);

AT_MUST_USE struct at_error *at_call_lane_take_range(struct at_call_lane *lane,
                                                     const struct at_range *range);

/* Takes the lead of a run, which may be empty. The run's range must follow. */
AT_MUST_USE struct at_error *at_call_lane_take_lead(struct at_call_lane *lane,
                                                    const struct at_etm_event *run);

/* Takes runs or single ranges that follow one another. */
AT_MUST_USE struct at_error *at_call_lane_take_runs(struct at_call_lane *lane,
                                                    const struct at_etm_event *runs, size_t count);

/* Takes any other event, before the lane's state follows it. */
AT_MUST_USE struct at_error *at_call_lane_take_event(struct at_call_lane *lane,
                                                     const struct at_etm_event *event);

/* After an extent's last event. */
AT_MUST_USE struct at_error *at_call_lane_finish(struct at_call_lane *lane);

/* Gives the frames what the lane has run since it last did so. */
void at_call_lane_charge(struct at_call_lane *lane);

/* The callers of the code that last ran on a lane, the innermost first. */
struct at_call_chain {
    AT_VECTOR(struct at_caller) callers;
    bool is_cut; /* there are more than these */
};

AT_MUST_USE struct at_error *at_call_lane_chain(const struct at_call_lane *lane, size_t most,
                                                struct at_call_chain *chain);
