#include "etm/ring_verdict.h"

#include "support/ranges.h"

static struct at_ring_verdict ends_at(size_t offset)
{
    return (struct at_ring_verdict){{0, offset}, .is_exact = true};
}

static struct at_ring_verdict ends_within(struct at_arc arc)
{
    return (struct at_ring_verdict){arc, .doubt = AT_SEAM_UNPLACED};
}

/* The buffer is read as it lies, which is the likeliest order. */
static struct at_ring_verdict ends_unmarked(const struct at_ring *ring)
{
    return (struct at_ring_verdict){at_arc_whole(ring), .doubt = AT_SEAM_UNMARKED};
}

/* Of the flushes in an arc. Where a trace goes on, a stop means less than where it does not. */
struct flush_count {
    size_t stops, restarts;
    size_t first_stop, last_restart; /* offsets */
};

static void count_flushes_between(const struct at_ring *ring, size_t start, size_t end,
                                  struct flush_count *count)
{
    const struct at_ring_flush *flushes = ring->flushes.items;
    for (size_t i = at_count_up_to(flushes, ring->flushes.count, sizeof(*flushes), start);
         i < ring->flushes.count && flushes[i].offset <= end; i++) {
        if (flushes[i].is_restart) {
            count->restarts++;
            count->last_restart = flushes[i].offset;
        } else if (!count->stops++) {
            count->first_stop = flushes[i].offset;
        }
    }
}

static struct flush_count count_flushes(const struct at_ring *ring, struct at_arc arc)
{
    size_t size = ring->bytes.size;
    size_t start = arc.start % size;
    size_t end = start + AT_MIN(arc.end - arc.start, size);
    struct flush_count count = {0};
    count_flushes_between(ring, start, end, &count);
    if (end > size)
        count_flushes_between(ring, 0, end - size, &count);
    return count;
}

/* The flush that is the seam, given that an arc holds it; or 0. */
static size_t telling_flush(const struct at_ring *ring, struct at_arc arc)
{
    /* One is the newest trace's, and one may be an older trace's. More are a habit of the sink. */
    const size_t most_stops = 2;
    struct flush_count count = count_flushes(ring, arc);
    if (count.stops == 1 && ring->stop_count <= most_stops)
        return count.first_stop;
    return !ring->stop_count && count.restarts == 1 ? count.last_restart : 0;
}

/* The end of the exception at which tracing stopped, or 0. */
static size_t telling_exception(const struct at_ring_evidence *evidence,
                                const struct at_ring_break *found)
{
    /* Other sources may have gone on, unless the break is in the very next frame. */
    bool is_last = evidence->source_count == 1 || found->last_exception == found->arc.end;
    return is_last ? found->last_exception : 0;
}

/* Whether older trace or other old memory starts at a break in a buffer that has not wrapped. */
static bool ends_trace(const struct at_ring_evidence *evidence, const struct at_ring_break *found,
                       struct at_ring_verdict *ret)
{
    const struct at_ring *ring = evidence->ring;
    struct flush_count flushes = count_flushes(ring, found->arc);
    if (found->arc.end >= ring->bytes.size || flushes.restarts)
        return false;
    bool turns_back = evidence->is_dated && evidence->time_arc.end < ring->bytes.size &&
                      at_arc_holds(evidence->time_arc, found->arc.end, ring);
    size_t stop = telling_flush(ring, found->arc);
    bool is_telling = found->is_refuted && (found->is_final || !evidence->has_stray_breaks);
    if (!stop && (turns_back || is_telling))
        stop = telling_exception(evidence, found);
    *ret = stop ? ends_at(stop) : ends_within(found->arc);
    return stop || turns_back || found->is_garbage;
}

static struct at_ring_verdict judge_unwrapped(const struct at_ring_evidence *evidence)
{
    const struct at_ring *ring = evidence->ring;
    struct at_ring_verdict earliest = ends_at(ring->bytes.size);
    at_vector_for_each (found, &evidence->breaks) {
        struct at_ring_verdict verdict;
        if (!ends_trace(evidence, found, &verdict))
            continue;
        bool is_settled = earliest.is_exact && earliest.arc.end < ring->bytes.size;
        if (verdict.is_exact > is_settled ||
            (verdict.is_exact == is_settled && verdict.arc.end < earliest.arc.end))
            earliest = verdict;
    }
    if (earliest.arc.end < ring->bytes.size || !ring->stop_count)
        return earliest;
    /* Nothing broke after the first flush. If no sync follows it either, neither does trace. */
    size_t stop =
        telling_flush(ring, (struct at_arc){0, count_flushes(ring, at_arc_whole(ring)).first_stop});
    if (!stop || stop == ring->bytes.size)
        return earliest;
    if (stop > ring->last_sync)
        return ends_at(stop);
    return evidence->has_path && !evidence->is_dated ? ends_within(at_arc_whole(ring)) : earliest;
}

/* Time shows a seam, and the only thing wrong with the whole path is one jump after an exception.
 */
static size_t telling_jump(const struct at_ring_evidence *evidence)
{
    bool is_alone =
        evidence->jumps == 1 && evidence->source_count == 1 && !evidence->has_stray_breaks;
    return evidence->is_dated && is_alone ? evidence->jump_exception : 0;
}

/* The seam is in the arc, and no flush shows where. */
static struct at_ring_verdict judge_by_breaks(const struct at_ring_evidence *evidence,
                                              struct at_arc arc)
{
    const struct at_ring *ring = evidence->ring;
    size_t stop = 0;
    at_vector_for_each (found, &evidence->breaks) {
        if (evidence->has_stray_breaks || !at_arc_holds(arc, found->arc.end, ring))
            continue;
        arc.end = at_arc_unwrap(arc, found->arc.end, ring);
        stop = telling_exception(evidence, found);
    }
    bool may_be_in_order = at_arc_holds(arc, ring->bytes.size, ring) && !evidence->carries_over;
    if (!stop)
        stop = telling_jump(evidence);
    if (stop && at_arc_holds(arc, stop, ring)) {
        /* If nothing runs from there to the end of the buffer, no rows depend on the choice. */
        struct at_arc idle = {at_arc_unwrap(arc, stop, ring), arc.end};
        bool reaches_end = idle.start < idle.end && at_arc_holds(idle, ring->bytes.size, ring);
        return ends_at(reaches_end ? ring->bytes.size : stop);
    }
    /* A ring whose seam is a few bytes from its base breaks in just the same place. */
    return may_be_in_order ? ends_unmarked(ring) : ends_within(arc);
}

static struct at_ring_verdict judge_arc(const struct at_ring_evidence *evidence, struct at_arc arc)
{
    size_t flush = telling_flush(evidence->ring, arc);
    return flush ? ends_at(flush) : judge_by_breaks(evidence, arc);
}

static struct at_ring_verdict judge_ring(const struct at_ring_evidence *evidence)
{
    const struct at_ring *ring = evidence->ring;
    /* A flush at the very end of a ring that goes on would be a rare chance. */
    struct flush_count flushes = count_flushes(ring, at_arc_whole(ring));
    if (flushes.stops == 1 && flushes.first_stop == ring->bytes.size)
        return ends_at(ring->bytes.size);
    /* Where time or the path breaks again and again, the flush is the better witness. */
    if (flushes.stops == 1 && evidence->has_stray_breaks)
        return ends_at(flushes.first_stop);
    if (evidence->is_dated) {
        bool is_disputed =
            flushes.stops == 1 && !at_arc_holds(evidence->time_arc, flushes.first_stop, ring);
        return is_disputed ? ends_within(at_arc_whole(ring))
                           : judge_arc(evidence, evidence->time_arc);
    }
    at_vector_for_each (found, &evidence->breaks) {
        if (flushes.stops == 1 && at_arc_holds(found->arc, flushes.first_stop, ring))
            return ends_at(flushes.first_stop);
    }
    if (evidence->breaks.count && !evidence->has_stray_breaks) {
        struct at_arc arc = evidence->breaks.items->arc;
        at_vector_for_each (found, &evidence->breaks)
            arc = at_arc_intersect(arc, found->arc, ring);
        return judge_arc(evidence, arc);
    }
    /* A flush that a sync follows may as well be a reset's. */
    size_t flush = flushes.stops ? telling_flush(ring, at_arc_whole(ring)) : 0;
    return flush ? ends_at(flush) : ends_within(at_arc_whole(ring));
}

static struct at_ring_verdict judge_by_marks(const struct at_ring_evidence *evidence)
{
    if (evidence->is_unwrapped)
        return judge_unwrapped(evidence);
    struct at_ring_verdict verdict = judge_ring(evidence);
    /* Not every unit says that tracing starts, but few rings have a sync at their very base. */
    bool turns_back = evidence->is_dated && evidence->time_arc.end < evidence->ring->bytes.size;
    bool may_be_in_order = verdict.doubt == AT_SEAM_UNMARKED || !evidence->ring->is_framed;
    if (!verdict.is_exact && evidence->opens_with_sync && !turns_back && may_be_in_order)
        return ends_at(evidence->ring->bytes.size);
    return verdict;
}

/* Whether tracing may have started afresh at the base, with older trace further on. */
static bool may_start_at_base(const struct at_ring_evidence *evidence, size_t seam)
{
    const struct at_ring *ring = evidence->ring;
    if (ring->is_excerpt)
        return false;
    if (evidence->is_unwrapped || ring->has_fill)
        return true;
    if (seam == ring->bytes.size)
        return evidence->opens_with_sync;
    /* Otherwise the end of the buffer leads on into its start, as far as the seam. */
    bool breaks_at_base = false;
    at_vector_for_each (found, &evidence->breaks)
        breaks_at_base |=
            found->arc.end >= ring->bytes.size && !at_arc_holds(found->arc, seam, ring);
    return breaks_at_base && !evidence->carries_over && !evidence->breaks_often;
}

/* Whether a flush, an exception or blank memory shows that tracing stopped at the buffer's end. */
static bool is_end_marked(const struct at_ring_evidence *evidence)
{
    const struct at_ring *ring = evidence->ring;
    bool is_flushed =
        ring->flushes.count && at_vector_last(&ring->flushes)->offset == ring->bytes.size;
    return is_flushed || evidence->stops_at_end || !ring->is_full;
}

struct at_ring_verdict at_ring_judge(const struct at_ring_evidence *evidence)
{
    const struct at_ring *ring = evidence->ring;
    struct at_ring_verdict verdict = judge_by_marks(evidence);
    if (!verdict.is_exact)
        return verdict;
    size_t seam = at_arc_unwrap(at_arc_whole(ring), verdict.arc.end, ring);
    /* A sink can also be flushed while tracing goes on. */
    at_vector_for_each (flush, &evidence->passed_flushes) {
        if (*flush == seam && seam < ring->bytes.size)
            return ends_within(at_arc_whole(ring));
    }
    /* An older trace can begin behind a sink that was not flushed, and have an end of its own. */
    if (evidence->first_oddity && evidence->first_oddity < seam &&
        may_start_at_base(evidence, seam)) {
        verdict.is_exact = false;
        verdict.doubt = AT_SEAM_SPLICED;
        verdict.oddity = evidence->first_oddity;
    } else if (seam == ring->bytes.size && !is_end_marked(evidence)) {
        verdict.doubt = AT_SEAM_FULL;
    }
    return verdict;
}
