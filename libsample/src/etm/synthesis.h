/* One source's events to samples. A branch is a sample once the next event tells where it led. */
#pragma once

#include "etm/branch_stack.h"
#include "etm/call_tracker.h"
#include "etm/convert.h"
#include "etm/cycles.h"

/* Samples on their way to a sink. Their stacks lie one after another, in the samples' order. */
struct at_batch {
    AT_VECTOR(struct at_sample) samples;
    AT_VECTOR(struct at_caller) callers;
    AT_VECTOR(struct at_branch_entry) branches;
    bool failed;
};

bool at_batch_is_full(const struct at_batch *batch);
void at_batch_deinit(struct at_batch *batch);

/* What is known of a binary's ranges that gave no samples. */
struct at_skipped_code {
    uint64_t samples; /* that they would have given */
    bool is_judged;   /* more of its sites cannot change the warnings about it */
};

/* What all sources share. Threads move between CPUs, and take their stacks along. */
struct at_synthesis {
    struct at_pass *pass;
    const struct at_stream_request *request;
    struct at_map threads;
    struct at_batch *batch;
    struct at_call_survey *survey; /* NULL unless call chains are wanted */
    struct at_call_tracker calls;
    struct at_skipped_code *skipped; /* one for each binary */
};

/* It must not move afterwards. Deinit it even on failure. */
AT_MUST_USE struct at_error *at_synthesis_init(struct at_synthesis *synthesis, struct at_pass *pass,
                                               const struct at_stream_request *request);
void at_synthesis_deinit(struct at_synthesis *synthesis);

/* One source's state. It starts zeroed, and must not move. */
struct at_lane_cursor {
    struct at_cpu_state state;
    struct at_account account;
    struct at_sample last; /* the latest range's last instruction, or exception */
    uint64_t resume;
    bool pending, selected;          /* `last` awaits its target; it passed the filters */
    bool on_path;                    /* nothing is missing since `last` */
    bool is_lost;                    /* something ran since `last` that cannot be followed */
    uint64_t unsampled;              /* instructions since the last sample of one */
    uint32_t stepped, stepped_bytes; /* of the range in hand */
    struct at_row_cycles cycles;
    struct at_call_lane calls;
    struct at_call_chain chain, last_chain; /* of the event in hand, and of `last` */
};

void at_lane_cursor_deinit(struct at_lane_cursor *cursor);

void at_lane_cursor_start(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                          const struct at_extent *extent);

/* False if the batch filled up first: give it the same event again. */
bool at_lane_cursor_take(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                         const struct at_etm_event *event);

/* Completes the latest sample: the path goes on at an address in the same code as a range. */
void at_lane_cursor_arrive(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                           const struct at_range *range, uint64_t address);

/* Tells the sink that some instructions have given no samples. */
void at_lane_cursor_mark_skip(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                              uint64_t instructions);

/* After an extent's last event. */
void at_lane_cursor_finish(struct at_lane_cursor *cursor, struct at_synthesis *synthesis);
