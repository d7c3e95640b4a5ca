#include "stretch.h"

/* NULL if there is none. */
static struct at_etm_event *last_range(struct at_engine *engine)
{
    for (size_t i = engine->queue.count; engine->has_stretch && i > engine->stretch_start; i--) {
        if (engine->queue.items[i - 1].type == AT_ETM_RANGE)
            return &engine->queue.items[i - 1];
    }
    return NULL;
}

uint64_t at_stretch_take_back(struct at_engine *engine)
{
    struct at_etm_event *event = last_range(engine);
    if (!event)
        return 0;
    uint64_t start = event->range.start;
    size_t later = (size_t)(at_vector_last(&engine->queue) - event);
    memmove(event, event + 1, later * sizeof(*event));
    engine->queue.count--;
    return start;
}

void at_stretch_drop(struct at_engine *engine)
{
    if (!engine->has_stretch) {
        at_engine_push_gap(engine, AT_GAP_LOSS);
        return;
    }
    struct at_etm_event *events = engine->queue.items;
    size_t kept = engine->stretch_start;
    events[kept++] = (struct at_etm_event){AT_ETM_GAP, .gap.kind = AT_GAP_LOSS};
    for (size_t i = kept; i < engine->queue.count; i++) {
        if (events[i].type != AT_ETM_RANGE && events[i].type != AT_ETM_EXCEPTION_RETURN)
            events[kept++] = events[i];
    }
    engine->queue.count = kept;
    engine->has_stretch = false;
}

/* Puts gaps in place of the path that is on probation. */
static void fail_probation(struct at_engine *engine)
{
    if (!engine->probation)
        return;
    struct at_etm_event *events = engine->queue.items;
    size_t kept = engine->probation_start;
    for (size_t i = kept; i < engine->queue.count; i++) {
        bool follows_gap = kept > engine->probation_start && events[kept - 1].type == AT_ETM_GAP &&
                           events[kept - 1].gap.kind == AT_GAP_LOSS;
        if (events[i].type != AT_ETM_RANGE && events[i].type != AT_ETM_EXCEPTION_RETURN)
            events[kept++] = events[i];
        else if (!follows_gap)
            events[kept++] = (struct at_etm_event){AT_ETM_GAP, .gap.kind = AT_GAP_LOSS};
    }
    engine->queue.count = kept;
    at_stretch_trust(engine);
}

void at_stretch_end_probation(struct at_engine *engine)
{
    if (engine->probation > AT_PROBATION_STRETCHES / 2)
        fail_probation(engine);
    else if (engine->probation)
        at_stretch_trust(engine);
}

static struct at_mismatch_place place_of(struct at_engine *engine,
                                         const struct at_code_query *position, uint64_t goal)
{
    const struct at_etm_event *event = last_range(engine);
    if (event && !goal) {
        const struct at_range *range = &event->range;
        return (struct at_mismatch_place){range->start, at_range_last(range), range->bias,
                                          range->image};
    }
    struct at_code code;
    engine->code.find(engine->code.context, position, &code);
    return (struct at_mismatch_place){position->address, goal ?: position->address, code.bias,
                                      code.image};
}

void at_stretch_refute(struct at_engine *engine, const struct at_code_query *position,
                       uint64_t goal)
{
    struct at_mismatches found = {1, {place_of(engine, position, goal)}, 1};
    at_mismatches_add(&engine->totals.mismatches, &found);
    at_stretch_drop(engine);
    fail_probation(engine);
    engine->probation = AT_PROBATION_STRETCHES;
    engine->probation_start = engine->queue.count;
}
