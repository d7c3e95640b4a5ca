/*
 * A sink's dump read as a circle, and the marks in it that need no decoder: sync points, flushes
 * and memory that was never written. An offset at or past the size goes round again.
 */
#pragma once

#include "sample/session.h"

struct at_ring_sync {
    size_t offset;   /* of the frame, or in raw trace of the byte, in which it starts */
    uint8_t id;      /* the source that is current there */
    size_t position; /* among the source's own bytes */
};

struct at_ring_source {
    const struct at_unit *unit; /* NULL if its instructions cannot be followed */
    AT_VECTOR(struct at_ring_sync) syncs;
};

/* A sink pads its last frame when it is flushed, which it is when tracing stops. */
struct at_ring_flush {
    uint64_t offset; /* after the padding */
    bool is_restart; /* tracing starts afresh straight after it */
};

struct at_ring {
    struct at_span bytes; /* without any fill that follows them */
    size_t written;       /* of them. The rest are zeros that may end a packet, or be fill */
    bool is_full;         /* no fill follows, and the dump is of a size that a sink's memory has */
    bool is_excerpt;      /* the dump is smaller than any sink, so someone chose its bytes */
    bool has_fill;
    bool has_periods; /* some source has several syncs */
    size_t origin;    /* the byte at offset 0, so that frames start at multiples of their size */
    bool is_framed;
    struct at_ring_source sources[AT_TRACE_IDS];
    AT_VECTOR(struct at_ring_flush) flushes;
    size_t stop_count;     /* of the flushes that are no restart */
    size_t last_sync;      /* of any source */
    size_t longest_period; /* from one sync of a source to its next */
};

/* The capture is a sink's dump, of frames in memory or of raw trace. */
AT_MUST_USE struct at_error *at_ring_init(struct at_ring *ring, const struct at_capture *capture);
void at_ring_deinit(struct at_ring *ring);

enum {
    AT_LONGEST_SYNC_DELAY = 160 /* bytes, where exceptions follow one another */
};

/* The smallest amount that the sink writes: a frame or a byte. */
static inline size_t at_ring_step(const struct at_ring *ring)
{
    return ring->is_framed ? AT_FRAME_SIZE : 1;
}

/* Reads one step. `*id` is the source that is current, before and after. False at a barrier. */
bool at_ring_read(const struct at_ring *ring, size_t offset, uint8_t *id,
                  struct at_frame_data *ret);

/* Whether a flush that is no restart ends at an offset. */
bool at_ring_stops_at(const struct at_ring *ring, size_t offset);

/* Of a source that has syncs: whether the first is the first thing in the buffer. */
bool at_ring_opens_with_sync(const struct at_ring *ring, uint8_t id);

/* The source's bytes from a sync, which is not its last, to the next. */
static inline size_t at_ring_period_after(const struct at_ring_sync *sync)
{
    return sync[1].position - sync->position;
}

/*
 * A unit sends a sync every so many bytes. Gives the sync that starts the one period that stands
 * out from all the others, or NULL.
 */
const struct at_ring_sync *at_ring_odd_period(const struct at_ring_source *source);

/* The most bytes that the source sends between two syncs, or SIZE_MAX if that is not regular. */
size_t at_ring_period_limit(const struct at_ring_source *source);

/* Copies at most one turn. */
void at_ring_copy(const struct at_ring *ring, size_t offset, size_t size, uint8_t *ret);
