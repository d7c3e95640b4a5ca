/*
 * Following one source round a ring from a sync point, to see where its trace stops making sense.
 * That is at the seam or after it, since old trace can pass for the next few branches.
 */
#pragma once

#include "etm/functions.h"
#include "etm/reader.h"
#include "etm/ring.h"

enum {
    AT_CHANCE_BYTES = 48 /* old trace seldom agrees with the code for longer */
};

enum at_probe_goal {
    AT_PROBE_OPENING, /* only as far as the first timestamp and instruction after the sync */
    AT_PROBE_PERIOD,  /* to the next sync, and through what opens that */
};

/* Offsets are those of the ring, and are never less than the sync's. */
struct at_probe {
    bool has_ticks;
    uint64_t ticks;      /* of the first timestamp */
    bool starts_tracing; /* this is no periodic sync, since nothing was traced just before it */
    bool has_path;       /* some code was followed */

    size_t size; /* of the source's bytes that it read before the next sync */
    size_t end;  /* where it stopped. After a break, the seam can be no later than this */
    bool is_broken;
    size_t fault;       /* where a packet was first bad, or the path first wrong; or 0 */
    size_t setback;     /* where time first ran backwards, or 0 */
    size_t overdue;     /* where the source had sent more bytes than it does between syncs, or 0 */
    bool stops_at_end;  /* an exception is the last thing in the buffer */
    bool is_bad_packet; /* it met one, at the break or after */
    bool is_malformed;  /* that, or branches where an address was due */
    bool is_refuted;    /* either, or a path that the code does not have; before the ring's end */
    size_t last_exception; /* where that ends, if the break comes straight after it; or 0 */
    size_t jumps;          /* times that tracing came back on at a place that nothing explains */
    size_t last_jump;
    size_t jump_exception; /* where the exception before that ends, if all else is in order; or 0 */
    bool restarts; /* tracing came on afresh or overflowed, either of which may bring a sync forward
                    */
    size_t odd_return; /* where a return led to code that no open call was to return to; or 0 */
    struct at_point returner; /* the instruction that returned so */
    size_t dead_end;          /* where the path first led to missing code, or 0 */
    bool strays;              /* and came back from there to a place that nothing explains */
    size_t last_trace_on;     /* before the next sync, or 0 */
    size_t passed_flush;      /* where a flush ends that the path ran well beyond, or 0 */
    size_t checked_bytes;     /* of the source after the ring's end, that agreed with A64 code */
};

struct at_prober {
    const struct at_ring *ring;
    struct at_etm_reader *reader;
    size_t period_limits[AT_TRACE_IDS]; /* from at_ring_period_limit */
    bool needs_opencsd[AT_TRACE_IDS];
};

/* `sync` is an index among those of the source with that id. */
AT_MUST_USE struct at_error *at_probe_run(struct at_prober *prober, uint8_t id, size_t sync,
                                          enum at_probe_goal goal, struct at_probe *ret);
