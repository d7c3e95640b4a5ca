/*
 * Signs that one source's trace was spliced to an older one, where no flush shows it. A splice
 * makes one oddity or two. Many of a kind are a habit of the program or the unit, and say nothing.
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
