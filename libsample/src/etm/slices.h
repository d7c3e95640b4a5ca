/* Sharing out a plan among threads. A large extent is cut into slices, at its marks. */
#pragma once

#include "etm/plan.h"

struct at_slice {
    const struct at_extent *extent;
    size_t first, end; /* marks; 0 and the extent's count stand for its ends */
    size_t head;       /* the index of the extent's first slice */
    size_t count;      /* of the extent's slices */
};

typedef AT_VECTOR(struct at_slice) at_slice_list;

/* Appends at least one slice for each extent, in order. */
AT_MUST_USE struct at_error *at_plan_slice(const struct at_plan *plan, unsigned threads,
                                           at_slice_list *slices);

struct at_deframer at_slice_frames(const struct at_slice *slice);

/* The frames just before a slice, in which an engine is likely to meet a sync point. */
struct at_deframer at_slice_run_up(const struct at_slice *slice);
