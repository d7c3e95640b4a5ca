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
};

/* Takes a count that followed a range or an exception. The others are of code that was not seen. */
void at_row_cycles_add(struct at_row_cycles *cycles, uint64_t count);

void at_row_cycles_give(struct at_row_cycles *cycles, struct at_sample *row);

/* After each event that is taken. If it is the extent's last row, this takes the later counts. */
AT_MUST_USE struct at_error *at_row_cycles_follow(struct at_row_cycles *cycles,
                                                  struct at_etm_reader *reader,
                                                  const struct at_stream_request *request);

/* Whether a listing has a row for a taken branch or an exception with these flags. */
static inline bool at_request_wants_branch(const struct at_stream_request *request, uint32_t flags)
{
    const struct at_itrace *itrace = &request->itrace;
    return (itrace->events ? itrace->events & 1U << AT_EVENT_BRANCH : !request->ranges) &&
           at_itrace_keeps_branch(itrace, flags);
}
