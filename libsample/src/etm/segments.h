/*
 * Surveying the frames of a large block on all threads. Each segment is surveyed from a guess at
 * the source that is current at its start. The survey in order then takes those that guessed right.
 */
#pragma once

#include "etm/frames.h"
#include "support/error.h"

enum {
    AT_MARK_SPACING = 64 << 10, /* many times the usual distance between sync points */
    AT_SEGMENT_MARKS = 16,
};

struct at_frame_segment {
    struct at_deframer marks[AT_SEGMENT_MARKS], end;
    struct at_survey survey;
    bool has_break; /* so the rest is not filled in */
};

/* A zeroed one is empty. */
struct at_frame_segments {
    struct at_frame_segment *items;
    size_t count;
};

/* `frames` is a block from its start. One that is not worth cutting gets no segments. */
AT_MUST_USE struct at_error *at_frame_segments_init(struct at_frame_segments *segments,
                                                    struct at_deframer frames, unsigned threads);
void at_frame_segments_deinit(struct at_frame_segments *segments);

/*
 * If a segment without a break starts just where `frames` stands, this adds it to the survey, steps
 * over it and returns it. Otherwise it returns NULL.
 */
const struct at_frame_segment *at_frame_segments_take(const struct at_frame_segments *segments,
                                                      struct at_deframer *frames,
                                                      struct at_survey *survey);
