#include "export/flow.h"

/* A thread at one exception level, so that its fall-through goes on after an interrupt. */
struct flow {
    struct flow_key {
        struct at_thread_key thread;
        int64_t el;
    } key;
    struct at_place first, last;
    uint64_t next; /* the address at which its path goes on */
    bool open, returned;
};

struct collector {
    struct at_map *links;
    struct at_map flows;
    uint64_t weight; /* of the record that is being counted, or 1 for a path */
};

static struct at_error *count(struct collector *collector, enum at_link_type type,
                              struct at_place from, struct at_place to, bool missed)
{
    struct at_link_key key = {from.offset, to.offset, from.binary, to.binary, type};
    struct at_link *link = at_map_get(collector->links, &key);
    AT_TRY_ALLOC(link);
    link->count += collector->weight;
    link->misses += missed ? collector->weight : 0;
    return NULL;
}

static struct at_error *take_record(void *context, const struct at_step *step)
{
    struct collector *collector = context;
    collector->weight = at_stream_multiple(step->stream);
    struct at_place place = step->place;
    bool missed = step->flags & AT_FLAG_MISS;
    AT_TRY(count(collector, AT_LINK_RECORD, place, place, false));
    if (step->flags & AT_FLAG_NOT_TAKEN)
        return count(collector, AT_LINK_NOT_TAKEN, place,
                     (struct at_place){place.offset + 4, place.binary}, missed);
    if (!step->kind || !step->has_target || step->kind == AT_KIND_EXCEPTION ||
        step->kind == AT_KIND_EXCEPTION_RETURN)
        return NULL;
    return count(collector, AT_LINK_TAKEN, place, step->target_place, missed);
}

static struct at_error *end_fallthrough(struct collector *collector, struct flow *flow)
{
    if (!flow->open)
        return NULL;
    flow->open = false;
    return count(collector, flow->returned ? AT_LINK_RESUMED_FALLTHROUGH : AT_LINK_FALLTHROUGH,
                 flow->first, flow->last, false);
}

static struct at_error *take_range(void *context, const struct at_step *step)
{
    struct collector *collector = context;
    if (!step->is_range)
        return NULL;
    struct flow_key key = {at_step_thread(step), step->who.el};
    struct flow *flow = at_map_get(&collector->flows, &key);
    AT_TRY_ALLOC(flow);
    const struct at_range *range = &step->range;
    if (range->start != flow->next || (flow->open && range->image != flow->last.binary)) {
        AT_TRY(end_fallthrough(collector, flow));
        flow->returned = false;
    }
    if (!flow->open)
        flow->first = step->place;
    flow->open = true;
    flow->last = (struct at_place){at_range_last(range) - range->bias, range->image};
    flow->next = step->has_target ? step->target : range->start + range->size;
    if (!step->flags)
        return NULL;
    AT_TRY(end_fallthrough(collector, flow));
    flow->returned = step->kind == AT_KIND_RETURN;
    if (!step->has_target || step->kind == AT_KIND_EXCEPTION_RETURN)
        return NULL;
    return count(collector, AT_LINK_TAKEN, flow->last, step->target_place, false);
}

struct at_error *at_flow_collect(struct at_exporter *exporter, struct at_map *links)
{
    struct collector collector = {links, AT_MAP_INIT(struct flow_key, struct flow), .weight = 1};
    bool has_path = at_session_gives(exporter->session, AT_GIVES_PATH);
    struct at_error *error =
        at_exporter_walk(exporter, has_path ? take_range : take_record, &collector);
    at_map_for_each (struct flow, flow, &collector.flows)
        error = error ?: end_fallthrough(&collector, flow);
    at_map_deinit(&collector.flows);
    return error;
}
