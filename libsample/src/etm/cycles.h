/*
 * Shares out a trace's cycle counts among the rows of a listing. Each row has those since the row
 * before, and the last of an extent also has those after it, so the sum is the same for any rows.
 */
#pragma once

#include "etm/reader.h"
#include "sample/stream.h"

/* One source's. It starts zeroed. */
struct at_row_cycles {
    uint64_t unlisted; /* counted since the last row */
    bool has_unlisted;
    bool has_rest; /* of the extent, so the counts that are still to come have been taken */
    uint64_t held; /* that rest, until the last sample in the range in hand takes it */
    bool is_holding;
};

/* Takes a count that followed a range or an exception. The others are of code that was not seen. */
void at_row_cycles_add(struct at_row_cycles *cycles, uint64_t count);

void at_row_cycles_give(struct at_row_cycles *cycles, struct at_sample *row);

/* The same for the last sample of an instruction in a range. */
void at_row_cycles_give_last(struct at_row_cycles *cycles, struct at_sample *row);

/*
 * Before each event is taken, since samples of instructions are made at once. If the extent's last
 * row is one of those, this takes the later counts. `unsampled` is the instructions since the last.
 */
AT_MUST_USE struct at_error *at_row_cycles_foresee(struct at_row_cycles *cycles,
                                                   struct at_etm_reader *reader,
                                                   const struct at_stream_request *request,
                                                   uint64_t unsampled);

/* After each event that is taken: likewise, if it is the last row as a range or a branch. */
AT_MUST_USE struct at_error *at_row_cycles_follow(struct at_row_cycles *cycles,
                                                  struct at_etm_reader *reader,
                                                  const struct at_stream_request *request,
                                                  uint64_t unsampled);

/* The instructions from one sample of them to the next; 0 if none are wanted. */
static inline uint64_t at_request_period(const struct at_stream_request *request)
{
    const uint64_t usual = 100000; /* as perf's */
    return request->itrace.events & 1U << AT_EVENT_INSTRUCTIONS ? request->itrace.period ?: usual
                                                                : 0;
}

/* Whether a listing has a row for a taken branch or an exception with these flags. */
static inline bool at_request_wants_branch(const struct at_stream_request *request, uint32_t flags)
{
    const struct at_itrace *itrace = &request->itrace;
    return (itrace->events ? itrace->events & 1U << AT_EVENT_BRANCH : !request->ranges) &&
           at_itrace_keeps_branch(itrace, flags);
}
