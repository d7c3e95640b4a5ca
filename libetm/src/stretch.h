/*
 * A stretch is the path since the trace last gave an address. It was worked out from the code
 * alone, and wrong code may show only at its end. So its events stay in the queue until then.
 */
#pragma once

#include "backend.h"

enum {
    /* More events than a unit gives between two syncs. A longer stretch is trusted up to here. */
    AT_LONGEST_STRETCH = 1 << 18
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
    engine->has_stretch = false;
}

/* How many events of the queue may go to the caller. */
AT_INLINE size_t at_engine_ready(struct at_engine *engine)
{
    if (engine->has_stretch && engine->queue.count - engine->stretch_start > AT_LONGEST_STRETCH)
        at_stretch_keep(engine);
    return engine->has_stretch ? engine->stretch_start : engine->queue.count;
}

/* Removes its last range, and returns where that starts; 0 if it has none. */
uint64_t at_stretch_take_back(struct at_engine *engine);

/* Puts a gap in place of the stretch. Its contexts, times and cycle counts stay. */
void at_stretch_drop(struct at_engine *engine);

/*
 * The same, and counts a mismatch. Its place is the way from the path's position to `goal`, an
 * address of the trace that the code does not lead to; or, if that is 0, the last range.
 */
void at_stretch_refute(struct at_engine *engine, const struct at_code_query *position,
                       uint64_t goal);
