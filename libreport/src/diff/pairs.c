#include "diff/pairs.h"

#include <math.h>

/* Rounded, fractions add up to the same in any order, which the threads decide. */
static double in_units(const struct at_diff *diff, enum at_side side, double weight)
{
    const double steps = 0x1p24;
    return round(weight / diff->units[side] * steps) / steps;
}

double at_diff_samples(const struct at_diff *diff, enum at_side side, const void *counters)
{
    return in_units(diff, side, diff->request.view->weigh(counters));
}

struct at_weights at_diff_misses(const struct at_diff *diff, enum at_side side,
                                 const void *counters)
{
    struct at_weights weights = diff->metric->weigh(counters);
    return (struct at_weights){in_units(diff, side, weights.events),
                               in_units(diff, side, weights.trials)};
}

struct binary {
    const char *dso;
    uint64_t samples[AT_SIDES];
};

struct at_error *at_pairs_count(const struct at_diff *diff, at_pairs *ret)
{
    const struct at_matching *matching = diff->matching;
    AT_TRY_ALLOC(ret->items = calloc(matching->pair_count ?: 1, sizeof(*ret->items)));
    ret->count = ret->capacity = matching->pair_count;
    AT_AUTO(at_map_deinit) struct at_map binaries = AT_MAP_INIT(const char *, struct binary);
    at_vector_for_each (item, &matching->items) {
        struct at_pair *pair = &ret->items[item->pair];
        const void *counters = &item->cell->counters;
        pair->samples[item->side] += at_diff_samples(diff, item->side, counters);
        at_weights_add(&pair->misses[item->side], at_diff_misses(diff, item->side, counters));
        pair->pairing = item->pairing;
        pair->absent = item->absence != AT_ABSENT_NOTHING;
        struct binary *binary = at_map_get(&binaries, &item->coarse.dso);
        AT_TRY_ALLOC(binary);
        binary->samples[item->side] += item->samples;
    }
    bool any_alone = false;
    at_map_for_each (const struct binary, binary, &binaries)
        any_alone |= !binary->samples[AT_OLD] || !binary->samples[AT_NEW];
    for (size_t i = 0; any_alone && i < matching->items.count; i++) {
        const struct at_item *item = &matching->items.items[i];
        const struct binary *binary = at_map_find(&binaries, &item->coarse.dso);
        ret->items[item->pair].absent |= !binary->samples[AT_OLD] || !binary->samples[AT_NEW];
    }
    return NULL;
}
