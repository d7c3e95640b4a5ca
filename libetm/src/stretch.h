/*
 * A stretch is the path since the trace last gave an address. It was worked out from the code
 * alone, and wrong code may show only at its end. So its events stay in the queue until then. Both
 * engines check a stretch against everything else that the trace says:
 *
 * - A branch that was not taken must have a condition, its own or an IT block's. For ETMv3, so must
 *   any instruction that did not execute.
 * - An address must follow an indirect branch, or be the very address that the path has come to.
 * - An indirect branch that no address follows must have its target on the return stack.
 * - The way to an exception, a source address or a PTM waypoint update must be straight, end on an
 *   instruction's boundary, and pass no branch that needed an atom.
 * - Without an exception, the path must pass no svc, hvc or smc, and in A64 no udf, which is how
 *   zeros read.
 * - In ETMv4 and ETE, a Call exception must come straight after an svc, hvc or smc, and no
 *   interrupt or fault may. In A64 it may follow anything but a waypoint, since Linux patches such
 *   calls over other instructions, which leaves the path as it is. M-profile is not checked.
 *
 * Wrong code passes the checks now and then, as any indirect branch fits any address. So after a
 * mismatch the path is on probation: it is held until several stretches in a row have passed, and
 * is left out if another mismatch comes first. Where the block ends, half as many will do.
 *
 * Some wrong code cannot be noticed: a change that gives the same trace, a change in a stretch that
 * no address ends, and, for a unit that speculates, an indirect branch where the trace has no
 * address.
 */
#pragma once

#include "backend.h"

enum {
    /* More events than a unit gives between two syncs. A longer stretch is trusted up to here. */
    AT_LONGEST_STRETCH = 1 << 18,
    AT_PROBATION_STRETCHES = 8,
};

AT_INLINE void at_stretch_add(struct at_engine *engine, const struct at_range *range)
{
    if (!engine->has_stretch)
        engine->stretch_start = engine->queue.count;
    engine->has_stretch = true;
    at_engine_push(engine, (struct at_etm_event){AT_ETM_RANGE, .range = *range});
}

/* Ends the stretch, so that its events may go to the caller. */
AT_INLINE void at_stretch_keep(struct at_engine *engine)
{
    engine->probation -= engine->probation && engine->has_stretch;
    engine->has_stretch = false;
}

/* Holds nothing back any longer. */
AT_INLINE void at_stretch_trust(struct at_engine *engine)
{
    engine->probation = 0;
    engine->has_stretch = false;
}

/* How many events of the queue may go to the caller. */
AT_INLINE size_t at_engine_ready(struct at_engine *engine)
{
    size_t ready = engine->has_stretch ? engine->stretch_start : engine->queue.count;
    if (engine->probation)
        ready = engine->probation_start;
    if (engine->queue.count - ready <= AT_LONGEST_STRETCH)
        return ready;
    at_stretch_trust(engine);
    return engine->queue.count;
}

/* Removes its last range, and returns where that starts; 0 if it has none. */
uint64_t at_stretch_take_back(struct at_engine *engine);

/* Puts a gap in place of the stretch. Its contexts, times and cycle counts stay. */
void at_stretch_drop(struct at_engine *engine);

/* At the end of a block, keeps or drops the path that is on probation. */
void at_stretch_end_probation(struct at_engine *engine);

/*
 * Drops the stretch and what is on probation, and counts a mismatch. Its place is the way from the
 * path's position to `goal`, an address of the trace that the code does not lead to; or, if that is
 * 0, the last range.
 */
void at_stretch_refute(struct at_engine *engine, const struct at_code_query *position,
                       uint64_t goal);
