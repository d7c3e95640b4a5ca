/*
 * Putting a sink's dump in order. A sink writes round and round its buffer, so the newest trace may
 * end anywhere. That place is the seam.
 *
 * There are four outcomes:
 *
 * - The buffer is in order, perhaps with zeros after the trace. All of it is read.
 * - It has wrapped. It is read from the seam round to the seam.
 * - It starts where tracing started, and has a pattern, random bytes or an older trace behind. It
 *   is read up to the seam.
 * - The seam cannot be placed. The buffer is read in its likeliest order, and the path is not
 *   exact.
 *
 * A write pointer from the user is refused if time and the path run on through it and break
 * elsewhere. It is also refused if the trace visibly ends at four times its value, because an ETB
 * counts words.
 */
#include "etm/etm.h"
#include "etm/ring_verdict.h"

/* Whether what lies behind the seam is the older part of the same trace. */
static bool has_wrapped(const struct at_ring_evidence *evidence, size_t seam)
{
    const struct at_ring *ring = evidence->ring;
    /* The last frame may itself go round the end of the buffer. */
    if (seam == ring->bytes.size)
        return ring->origin && ring->flushes.count &&
               at_vector_last(&ring->flushes)->offset == seam;
    if (evidence->is_unwrapped)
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

static struct at_error *apply(struct at_session *session, const struct at_ring_evidence *evidence,
                              struct at_ring_verdict verdict, enum at_seam_basis basis)
{
    const struct at_ring *ring = evidence->ring;
    const struct at_block *block = session->capture->streams.items->blocks.items;
    size_t size = ring->bytes.size;
    size_t offset = at_arc_unwrap(at_arc_whole(ring), verdict.arc.end, ring);
    bool is_anywhere = verdict.arc.end - verdict.arc.start >= size;
    session->seam = (struct at_seam){
        .basis = verdict.is_exact ? basis : AT_SEAM_UNKNOWN,
        .doubt = verdict.doubt,
        .oddity = block->stream_offset + verdict.oddity,
        .has_periods = ring->has_periods,
        .offset = block->stream_offset + offset,
        .earliest = block->stream_offset + (is_anywhere ? offset : verdict.arc.start % size),
        .block = *block,
    };
    /* A sink's sources start and stop together, so no thread ran unseen at a known start or end. */
    if (evidence->is_unwrapped)
        session->seam.block.flags &= ~(unsigned)AT_BLOCK_WRAPPED;
    if (verdict.is_exact)
        session->seam.block.flags &= ~(unsigned)AT_BLOCK_CUT;
    if (has_wrapped(evidence, offset))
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
    enum at_framing framing = capture->streams.items->framing;
    if (framing != AT_FRAMING_MEMORY)
        return framing == AT_FRAMING_RAW;
    /* Linux reads a ring out in order, and marks one that wrapped with a barrier at its start. */
    return dump->has_write_pointer || !at_frame_is_barrier(dump->bytes.data);
}

/* Whether time and the path run on through an offset, and break somewhere else. */
static bool runs_through(const struct at_ring_evidence *evidence, size_t offset,
                         struct at_ring_verdict found)
{
    const struct at_ring *ring = evidence->ring;
    if (evidence->has_reboot)
        return false;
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
static struct at_error *check_pointer(const struct at_capture *capture,
                                      const struct at_ring_evidence *evidence, size_t offset)
{
    const size_t word_size = 4;
    const struct at_ring *ring = evidence->ring;
    struct at_ring_verdict found = at_ring_judge(evidence);
    size_t origin = capture->streams.items->blocks.items->stream_offset;
    size_t given = capture->sink_dump.write_pointer;
    size_t seam = at_arc_unwrap(at_arc_whole(ring), found.arc.end, ring);
    /* A pointer may well end a trace early that shows no seam, or that has not wrapped. */
    if (seam == offset || seam == ring->bytes.size || offset > ring->bytes.size)
        return NULL;
    /* To call a buffer in order is the way past any doubt, so only a clear seam refutes that. */
    if (offset == ring->bytes.size && (!found.is_exact || ring->has_fill))
        return NULL;
    bool counts_words = found.is_exact ? origin + seam == word_size * given
                                       : word_size * given < ring->bytes.size &&
                                             at_arc_holds(found.arc, word_size * given, ring);
    bool is_refuted = !evidence->is_unwrapped && runs_through(evidence, offset, found);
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
    if (dump->has_write_pointer) {
        if (dump->write_pointer % dump->bytes.size == 0)
            return check_pointer(capture, &evidence, ring.bytes.size);
        size_t offset = dump->write_pointer - capture->streams.items->blocks.items->stream_offset;
        AT_TRY(check_pointer(capture, &evidence, offset));
        struct at_ring_verdict given = {{0, offset}, .is_exact = true};
        return apply(session, &evidence, given, AT_SEAM_GIVEN);
    }
    if (!evidence.source_count)
        return NULL;
    return apply(session, &evidence, at_ring_judge(&evidence), AT_SEAM_FOUND);
}
