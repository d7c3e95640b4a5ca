/* What timestamps and the path say of where a ring's seam is. */
#pragma once

#include "etm/ring.h"

/* The offsets after `start`, up to and including `end`, which may be on the next turn. */
struct at_arc {
    size_t start, end;
};

/* A source's trace did not carry on from a sync to the next, so the seam may be in between. */
struct at_ring_break {
    struct at_arc arc;
    size_t last_exception; /* where that ends, if the break comes straight after it; or 0 */
    bool is_refuted;       /* the trace cannot have run so, as opposed to being odd */
    bool is_final;         /* no code could explain it, and the source has no later sync */
    bool is_reboot;        /* it comes where tracing starts afresh, so a reset explains it */
    bool is_garbage;       /* bad packets follow, and no sync where one is long overdue */
};

struct at_ring_evidence {
    const struct at_ring *ring;
    bool opens_with_sync;
    bool is_unwrapped; /* and that sync is where tracing started */
    bool is_dated;
    struct at_arc time_arc; /* if it is dated: where time runs backwards */
    AT_VECTOR(struct at_ring_break) breaks;
    AT_VECTOR(size_t) passed_flushes; /* where those end that the path runs well beyond */
    bool has_reboot;       /* whose breaks were left out, and which makes the times no guide */
    bool has_uneven_syncs; /* other than where tracing restarts */
    bool has_path;
    bool has_stray_breaks; /* more than one seam can explain, so the code or the trace is bad */
    bool breaks_often;     /* too often for splices to explain */
    bool stops_at_end;     /* an exception is the last thing in the buffer */
    bool carries_over;     /* the path goes on from the end of the buffer well into its start */
    size_t source_count;
    /* The earliest place before the buffer's end that looks like a splice, or 0. It proves none. */
    size_t first_oddity;
    /* Tracing came back on at a place that nothing explains, as where old trace begins so. */
    size_t jumps, last_jump;
    size_t
        jump_exception; /* where the exception before that ends, if the path is otherwise whole */
};

AT_MUST_USE struct at_error *at_ring_evidence_init(struct at_ring_evidence *evidence,
                                                   struct at_session *session,
                                                   const struct at_ring *ring);
void at_ring_evidence_deinit(struct at_ring_evidence *evidence);

static inline struct at_arc at_arc_whole(const struct at_ring *ring)
{
    return (struct at_arc){0, ring->bytes.size};
}

/* The first offset after the arc's start that is the same place in the ring. */
size_t at_arc_unwrap(struct at_arc arc, size_t offset, const struct at_ring *ring);

static inline bool at_arc_holds(struct at_arc arc, size_t offset, const struct at_ring *ring)
{
    return at_arc_unwrap(arc, offset, ring) <= arc.end;
}

/* Where two arcs that both hold the seam overlap; the shorter, unless that is one piece. */
struct at_arc at_arc_intersect(struct at_arc a, struct at_arc b, const struct at_ring *ring);
