#include "etm/slices.h"

enum {
    LEAST_SLICE = 1 << 20,
    SLICES_PER_THREAD = 4,
};

/* The mark at which a slice starts. Later slices are smaller, so that the threads end together. */
static size_t seam(const struct at_extent *extent, size_t index, size_t count)
{
    if (index == count)
        return extent->mark_count;
    /* Dividing only once keeps the seams in order, so that no slice is empty. */
    return index + (extent->mark_count - count) * index * (2 * count - index) / (count * count);
}

struct at_error *at_plan_slice(const struct at_plan *plan, unsigned threads, at_slice_list *slices)
{
    uint64_t total = 0;
    at_vector_for_each (extent, &plan->extents)
        total += extent->bytes;
    uint64_t share = AT_MAX(total / (SLICES_PER_THREAD * (uint64_t)threads), LEAST_SLICE);
    at_vector_for_each (extent, &plan->extents) {
        size_t head = slices->count;
        size_t count =
            threads > 1 ? AT_MAX(AT_MIN((extent->bytes + share / 2) / share, extent->mark_count), 1)
                        : 1;
        for (size_t i = 0; i < count; i++) {
            struct at_slice slice = {extent, seam(extent, i, count), seam(extent, i + 1, count),
                                     head, count};
            AT_TRY_ALLOC(at_vector_push(slices, slice));
        }
    }
    return NULL;
}

static struct at_deframer frames_between(const struct at_extent *extent, size_t first, size_t end)
{
    struct at_deframer frames = first ? extent->marks[first] : extent->frames;
    frames.end = end < extent->mark_count ? extent->marks[end].at : extent->frames.end;
    return frames;
}

struct at_deframer at_slice_frames(const struct at_slice *slice)
{
    return frames_between(slice->extent, slice->first, slice->end);
}

/*
 * Sources share the frames, so the smaller this one's share is, the more frames it takes to read as
 * many of its bytes as lie between two marks.
 */
struct at_deframer at_slice_run_up(const struct at_slice *slice)
{
    const struct at_extent *extent = slice->extent;
    size_t marks = (extent->frames.end - extent->frames.at) / extent->bytes;
    return frames_between(extent, slice->first - AT_MIN(slice->first, marks), slice->first);
}
