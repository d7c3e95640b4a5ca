/*
 * Putting a sink's dump in order. A sink writes round and round its buffer, so the newest trace may
 * end anywhere. That place is the seam.
 *
 * The seam lies between the two syncs where time runs backwards or the path stops agreeing with the
 * code. Its exact place is known only if tracing visibly stopped there: at the padding of a flush,
 * or at an exception that nothing follows. There are four outcomes:
 *
 * - The buffer is in order, perhaps with zeros after the trace. All of it is read.
 * - It has wrapped. It is read from the seam round to the seam.
 * - It starts where tracing started, and has a pattern, random bytes or an older trace behind. It
 *   is read up to the seam.
 * - The seam cannot be placed. The buffer is read from the latest place where the seam can be, and
 *   the path is not exact.
 *
 * A write pointer from the user is refused if time and the path run on through it and break
 * elsewhere. It is also refused if the trace visibly ends at four times its value, because an ETB
 * counts words.
 */
#include "etm/etm.h"
#include "etm/ring_evidence.h"
#include "support/ranges.h"

struct search {
    const struct at_ring *ring;
    const struct at_ring_evidence *evidence;
};

/* The newest trace ends within the arc, and at its end if that is exact. */
struct verdict {
    struct at_arc arc;
    bool is_exact;
};

static struct verdict ends_at(size_t offset)
{
    return (struct verdict){{0, offset}, true};
}

static struct verdict ends_within(struct at_arc arc)
{
    return (struct verdict){arc, false};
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

static struct at_arc whole_ring(const struct at_ring *ring)
{
    return (struct at_arc){0, ring->bytes.size};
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
static size_t telling_exception(const struct search *search, const struct at_ring_break *found)
{
    /* Other sources may have gone on, unless the break is in the very next frame. */
    bool is_last = search->evidence->source_count == 1 || found->last_exception == found->arc.end;
    return is_last ? found->last_exception : 0;
}

/* Whether older trace or other old memory starts at a break in a buffer that has not wrapped. */
static bool ends_trace(const struct search *search, const struct at_ring_break *found,
                       struct verdict *ret)
{
    const struct at_ring *ring = search->ring;
    const struct at_ring_evidence *evidence = search->evidence;
    struct flush_count flushes = count_flushes(ring, found->arc);
    if (found->arc.end >= ring->bytes.size || flushes.restarts)
        return false;
    bool turns_back = evidence->is_dated && evidence->time_arc.end < ring->bytes.size &&
                      at_arc_holds(evidence->time_arc, found->arc.end, ring);
    size_t stop = telling_flush(ring, found->arc);
    bool is_telling = found->is_refuted && (found->is_final || !evidence->has_stray_breaks);
    if (!stop && (turns_back || is_telling))
        stop = telling_exception(search, found);
    *ret = stop ? ends_at(stop) : ends_within(found->arc);
    return stop || turns_back || found->is_garbage;
}

static struct verdict judge_unwrapped(const struct search *search)
{
    const struct at_ring *ring = search->ring;
    const struct at_ring_evidence *evidence = search->evidence;
    struct verdict earliest = ends_at(ring->bytes.size);
    at_vector_for_each (found, &evidence->breaks) {
        struct verdict verdict;
        if (!ends_trace(search, found, &verdict))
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
        telling_flush(ring, (struct at_arc){0, count_flushes(ring, whole_ring(ring)).first_stop});
    if (!stop || stop == ring->bytes.size)
        return earliest;
    if (stop > ring->last_sync)
        return ends_at(stop);
    return evidence->has_path && !evidence->is_dated ? ends_within(whole_ring(ring)) : earliest;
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
static struct verdict judge_by_breaks(const struct search *search, struct at_arc arc)
{
    const struct at_ring *ring = search->ring;
    const struct at_ring_evidence *evidence = search->evidence;
    size_t stop = 0;
    at_vector_for_each (found, &evidence->breaks) {
        if (evidence->has_stray_breaks || !at_arc_holds(arc, found->arc.end, ring))
            continue;
        arc.end = at_arc_unwrap(arc, found->arc.end, ring);
        stop = telling_exception(search, found);
    }
    bool may_be_in_order = at_arc_holds(arc, ring->bytes.size, ring) && !evidence->carries_over;
    if (!stop && !may_be_in_order)
        stop = telling_jump(evidence);
    if (stop && at_arc_holds(arc, stop, ring)) {
        /* If nothing runs from there to the end of the buffer, no rows depend on the choice. */
        struct at_arc idle = {at_arc_unwrap(arc, stop, ring), arc.end};
        bool reaches_end = idle.start < idle.end && at_arc_holds(idle, ring->bytes.size, ring);
        return ends_at(reaches_end ? ring->bytes.size : stop);
    }
    /* Most buffers that break where they end are simply in order. */
    return may_be_in_order ? ends_at(ring->bytes.size) : ends_within(arc);
}

static struct verdict judge_arc(const struct search *search, struct at_arc arc)
{
    size_t flush = telling_flush(search->ring, arc);
    return flush ? ends_at(flush) : judge_by_breaks(search, arc);
}

static struct verdict judge_ring(const struct search *search)
{
    const struct at_ring *ring = search->ring;
    const struct at_ring_evidence *evidence = search->evidence;
    /* A flush at the very end of a ring that goes on would be a rare chance. */
    struct flush_count flushes = count_flushes(ring, whole_ring(ring));
    if (flushes.stops == 1 && flushes.first_stop == ring->bytes.size)
        return ends_at(ring->bytes.size);
    /* Where time or the path breaks again and again, the flush is the better witness. */
    if (flushes.stops == 1 && evidence->has_stray_breaks)
        return ends_at(flushes.first_stop);
    if (evidence->is_dated) {
        bool is_disputed =
            flushes.stops == 1 && !at_arc_holds(evidence->time_arc, flushes.first_stop, ring);
        return is_disputed ? ends_within(whole_ring(ring)) : judge_arc(search, evidence->time_arc);
    }
    at_vector_for_each (found, &evidence->breaks) {
        if (flushes.stops == 1 && at_arc_holds(found->arc, flushes.first_stop, ring))
            return ends_at(flushes.first_stop);
    }
    if (evidence->breaks.count && !evidence->has_stray_breaks) {
        struct at_arc arc = evidence->breaks.items->arc;
        at_vector_for_each (found, &evidence->breaks)
            arc = at_arc_intersect(arc, found->arc, ring);
        return judge_arc(search, arc);
    }
    size_t flush = telling_flush(ring, whole_ring(ring));
    return flush ? ends_at(flush) : ends_within(whole_ring(ring));
}

static struct verdict judge_by_marks(const struct search *search)
{
    const struct at_ring_evidence *evidence = search->evidence;
    if (evidence->is_unwrapped)
        return judge_unwrapped(search);
    struct verdict verdict = judge_ring(search);
    /* Not every unit says that tracing starts, but few rings have a sync at their very base. */
    bool turns_back = evidence->is_dated && evidence->time_arc.end < search->ring->bytes.size;
    if (!verdict.is_exact && evidence->opens_with_sync && !turns_back && !search->ring->is_framed)
        return ends_at(search->ring->bytes.size);
    return verdict;
}

/* An older trace can begin behind a sink that was not flushed, and have an end of its own. */
static struct verdict judge(const struct search *search)
{
    const struct at_ring_evidence *evidence = search->evidence;
    struct verdict verdict = judge_by_marks(search);
    bool is_doubtful = verdict.is_exact && evidence->opens_with_sync && evidence->first_oddity &&
                       evidence->first_oddity < verdict.arc.end &&
                       (evidence->is_unwrapped || verdict.arc.end == search->ring->bytes.size);
    return is_doubtful ? ends_within(whole_ring(search->ring)) : verdict;
}

/* Whether what lies behind the seam is the older part of the same trace. */
static bool has_wrapped(const struct search *search, size_t seam)
{
    const struct at_ring *ring = search->ring;
    /* The last frame may itself go round the end of the buffer. */
    if (seam == ring->bytes.size)
        return ring->origin && ring->flushes.count &&
               at_vector_last(&ring->flushes)->offset == seam;
    if (search->evidence->is_unwrapped)
        return false;
    return ring->last_sync >= seam || ring->bytes.size - seam <= 2 * ring->longest_period;
}

static bool is_zeros(struct at_span bytes)
{
    return !bytes.size || (!bytes.data[0] && !memcmp(bytes.data, bytes.data + 1, bytes.size - 1));
}

static struct at_error *unroll(struct at_session *session, const struct at_ring *ring, size_t seam)
{
    /* The capture has already counted the bytes ahead of the first whole frame as padding. */
    size_t dropped = ring->origin ? AT_FRAME_SIZE : 0;
    size_t size = ring->bytes.size - dropped;
    uint8_t *bytes = at_arena_alloc(&session->arena, size + 1);
    AT_TRY_ALLOC(bytes);
    at_ring_copy(ring, seam + dropped, size, bytes);
    session->seam.block.bytes = (struct at_span){bytes, size};
    return NULL;
}

static void cut_off(struct at_seam *seam, size_t offset)
{
    struct at_span *bytes = &seam->block.bytes;
    offset = AT_MIN(offset, bytes->size);
    struct at_span rest = {bytes->data + offset, bytes->size - offset};
    seam->old_bytes = is_zeros(rest) ? 0 : rest.size;
    bytes->size = offset;
    if (seam->basis == AT_SEAM_FOUND && !seam->old_bytes)
        seam->basis = AT_SEAM_BLANK;
}

static struct at_error *apply(struct at_session *session, const struct search *search,
                              struct verdict verdict, enum at_seam_basis basis)
{
    const struct at_ring *ring = search->ring;
    const struct at_block *block = session->capture->streams.items->blocks.items;
    size_t size = ring->bytes.size;
    size_t offset = at_arc_unwrap(whole_ring(ring), verdict.arc.end, ring);
    bool is_anywhere = verdict.arc.end - verdict.arc.start >= size;
    session->seam = (struct at_seam){
        .basis = verdict.is_exact ? basis : AT_SEAM_UNKNOWN,
        .offset = block->stream_offset + offset,
        .earliest = block->stream_offset + (is_anywhere ? offset : verdict.arc.start % size),
        .block = *block,
    };
    /* A sink's sources start and stop together, so no thread ran unseen at a known start or end. */
    if (search->evidence->is_unwrapped)
        session->seam.block.flags &= ~(unsigned)AT_BLOCK_WRAPPED;
    if (verdict.is_exact)
        session->seam.block.flags &= ~(unsigned)AT_BLOCK_CUT;
    if (has_wrapped(search, offset))
        return unroll(session, ring, offset);
    /* A frame that the end of the file cuts is damage, and not old memory. */
    if (offset < size || block->bytes.size - AT_MIN(size, block->bytes.size) >= AT_FRAME_SIZE)
        cut_off(&session->seam, offset);
    else if (session->seam.basis == AT_SEAM_FOUND)
        session->seam.basis = AT_SEAM_NONE;
    return NULL;
}

static bool may_be_ring(const struct at_capture *capture)
{
    const struct at_sink_dump *dump = &capture->sink_dump;
    if (dump->bytes.size < 2 * AT_FRAME_SIZE)
        return false;
    if (dump->has_write_pointer && dump->write_pointer % dump->bytes.size == 0)
        return false;
    enum at_framing framing = capture->streams.items->framing;
    if (framing != AT_FRAMING_MEMORY)
        return framing == AT_FRAMING_RAW;
    /* Linux reads a ring out in order, and marks one that wrapped with a barrier at its start. */
    return dump->has_write_pointer || !at_frame_is_barrier(dump->bytes.data);
}

/* Whether time and the path run on through an offset, and break somewhere else. */
static bool runs_through(const struct search *search, size_t offset, struct verdict found)
{
    const struct at_ring_evidence *evidence = search->evidence;
    const struct at_ring *ring = search->ring;
    bool breaks_at_found = false;
    at_vector_for_each (each, &evidence->breaks) {
        if (at_arc_holds(each->arc, offset, ring))
            return false;
        breaks_at_found |= at_arc_holds(each->arc, found.arc.end, ring);
    }
    if (evidence->is_dated)
        return !at_arc_holds(evidence->time_arc, offset, ring) &&
               at_arc_holds(evidence->time_arc, found.arc.end, ring);
    return found.is_exact && breaks_at_found && evidence->has_path && !evidence->has_stray_breaks;
}

/* `offset` is the given write pointer, as an offset of the ring. */
static struct at_error *check_pointer(const struct at_capture *capture, const struct search *search,
                                      size_t offset)
{
    const size_t word_size = 4;
    const struct at_ring *ring = search->ring;
    struct verdict found = judge(search);
    size_t origin = capture->streams.items->blocks.items->stream_offset;
    size_t given = capture->sink_dump.write_pointer;
    size_t seam = at_arc_unwrap(whole_ring(ring), found.arc.end, ring);
    /* A pointer may well end a trace early that shows no seam, or that has not wrapped. */
    if (seam == offset || seam == ring->bytes.size || offset >= ring->bytes.size)
        return NULL;
    bool counts_words = found.is_exact ? origin + seam == word_size * given
                                       : word_size * given < ring->bytes.size &&
                                             at_arc_holds(found.arc, word_size * given, ring);
    bool is_refuted = !search->evidence->is_unwrapped && runs_through(search, offset, found);
    if (!is_refuted && !(counts_words && found.is_exact))
        return NULL;
    struct at_error *error = at_error_create(
        "%s: the write pointer is at offset %#zx, but the trace continues past that offset, and "
        "ends at %s%#zx",
        capture->name, given, found.is_exact ? "" : "or a little before ", origin + seam);
    if (counts_words)
        return at_error_with_hint(error,
                                  "an ETB's pointer counts 4-byte words, and four times this one "
                                  "matches the end of the trace: give %#zx",
                                  word_size * given);
    return at_error_with_hint(error, "check that the pointer belongs to this sink and was read "
                                     "after the sink stopped, or leave it out");
}

struct at_error *at_etm_find_seam(struct at_session *session)
{
    const struct at_capture *capture = session->capture;
    const struct at_sink_dump *dump = &capture->sink_dump;
    if (!may_be_ring(capture))
        return NULL;
    AT_AUTO(at_ring_deinit) struct at_ring ring;
    AT_TRY(at_ring_init(&ring, capture));
    if (!ring.bytes.size)
        return NULL;
    AT_AUTO(at_ring_evidence_deinit) struct at_ring_evidence evidence;
    AT_TRY(at_ring_evidence_init(&evidence, session, &ring));
    struct search search = {&ring, &evidence};
    if (dump->has_write_pointer) {
        size_t offset = dump->write_pointer - capture->streams.items->blocks.items->stream_offset;
        AT_TRY(check_pointer(capture, &search, offset));
        return apply(session, &search, ends_at(offset), AT_SEAM_GIVEN);
    }
    if (!evidence.source_count)
        return NULL;
    return apply(session, &search, judge(&search), AT_SEAM_FOUND);
}
