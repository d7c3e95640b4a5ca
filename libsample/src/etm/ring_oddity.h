/*
 * Signs that one source's trace was spliced to an older one, where no flush shows it. Behind a sink
 * that was not flushed, an older trace of the same program can pass for more of the new one, and
 * has an end of its own. These are the signs:
 *
 * - Damage or a mismatch in only a few places, other than the buffer's last packets.
 * - Time that runs backwards in only a few places.
 * - One distance between syncs that stands out from the others, or a sync that never comes.
 * - A single return that contradicts its call, in a function that neither throws nor switches
 *   stacks.
 * - A visit to missing code that does not return, if the path meets none anywhere else.
 *
 * A splice makes one oddity or two. Many of a kind are a habit of the program or the unit, and say
 * nothing. A splice that makes none is not noticed. Most of those give the very bytes that one
 * unbroken trace could have; the rest contradict only calls that were made before the last sync,
 * exception or indirect jump, which a probe has forgotten.
 */
#pragma once

#include "etm/ring_probe.h"

/* Of one kind. Offsets are those of the ring, and 0 is none. */
struct at_oddity_count {
    size_t count, first, last;
};

struct at_oddities {
    const struct at_ring *ring;
    const struct at_ring_source *source;
    const struct at_ring_sync *period; /* that is of an odd length, or NULL */
    struct at_oddity_count periods, faults, setbacks, returns, dead_ends;
    size_t shortest, longest; /* of the periods that no restart ends; 0 if there are none */
    struct at_point returner; /* of the first odd return */
    bool strays;              /* from the first dead end */
};

/* Whether more periods have some oddity than a splice or two explain. Wrong code breaks most. */
static inline bool at_is_habit(size_t odd_periods, size_t periods)
{
    return odd_periods > AT_MAX(periods / 4, 2U);
}

struct at_oddities at_oddities_start(const struct at_ring *ring,
                                     const struct at_ring_source *source);

/* Takes the probe of the period that a sync starts. */
void at_oddities_add(struct at_oddities *oddities, const struct at_ring_sync *sync,
                     const struct at_probe *probe);

/* Sets `*earliest` to the first oddity that may be a splice, unless it holds an earlier one. */
AT_MUST_USE struct at_error *at_oddities_find_first(const struct at_oddities *oddities,
                                                    struct at_session *session, size_t *earliest);
