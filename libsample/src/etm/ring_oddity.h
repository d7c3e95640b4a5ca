/*
 * Signs that one source's trace was spliced to an older one, where no flush shows it. Behind a sink
 * that was not flushed, an older trace of the same program can pass for more of the new one. So the
 * seam is unknown if a buffer starts where tracing started, has several syncs, and has any of
 * these:
 *
 * - Damage or a mismatch in only a few places, other than its last 48 bytes.
 * - One distance between syncs that stands out from the others.
 * - A single return that contradicts its call, in a function that neither throws nor switches
 *   stacks.
 * - A single visit to missing code, between the two syncs that are closest together or furthest
 *   apart.
 *
 * A splice makes one oddity or two. Many of a kind are a habit of the program or the unit, and say
 * nothing. An older trace that by chance fits both the path and the spacing of the syncs is not
 * noticed. That is likeliest in a short trace without timestamps, just where tracing came back on.
 */
#pragma once

#include "etm/ring_probe.h"

/* Of one kind. Offsets are those of the ring, and 0 is none. */
struct at_oddity_count {
    size_t count, first, last;
    const struct at_ring_sync *first_period;
};

struct at_oddities {
    const struct at_ring *ring;
    const struct at_ring_source *source;
    const struct at_ring_sync *period; /* that is of an odd length, or NULL */
    struct at_oddity_count periods, faults, returns, dead_ends;
    struct at_point returner; /* of the first odd return */
};

struct at_oddities at_oddities_start(const struct at_ring *ring,
                                     const struct at_ring_source *source);

/* Takes the probe of the period that a sync starts. */
void at_oddities_add(struct at_oddities *oddities, const struct at_ring_sync *sync,
                     const struct at_probe *probe);

/* Sets `*earliest` to the first oddity that may be a splice, unless it holds an earlier one. */
AT_MUST_USE struct at_error *at_oddities_find_first(const struct at_oddities *oddities,
                                                    struct at_session *session, size_t *earliest);
