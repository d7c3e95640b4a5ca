/*
 * A stretch is the path since the trace last gave an address. It was worked out from the code
 * alone, and wrong code may show only at its end. So its events stay in the queue until then.
 *
 * Wrong code passes the checks now and then, as any indirect branch fits any address. So after a
 * mismatch the path is on probation: it is held until several stretches in a row have passed, and
 * is left out if another mismatch or the end of the block comes first.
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

/* Puts gaps in place of the path that is on probation. */
void at_stretch_fail_probation(struct at_engine *engine);

/*
 * Drops the stretch and what is on probation, and counts a mismatch. Its place is the way from the
 * path's position to `goal`, an address of the trace that the code does not lead to; or, if that is
 * 0, the last range.
 */
void at_stretch_refute(struct at_engine *engine, const struct at_code_query *position,
                       uint64_t goal);
