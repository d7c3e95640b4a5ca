/*
 * Finding the cell of a tally that each record belongs in. A batch of records is listed first and
 * counted afterwards, so that the cache misses of its look-ups overlap.
 */
#pragma once

#include "core/tally.h"
#include "spe/scan.h"

/* What stays the same from one record of a chunk to the next. */
struct at_spe_placer {
    struct at_spe_attributor attributor;
    struct at_tally *tally;
    struct at_function_cache *functions; /* NULL unless whole functions are counted */
    bool groups_each;                    /* the group can change while the thread stays the same */
};

static inline struct at_spe_placer at_spe_placer_of(struct at_spe_worker *worker,
                                                    struct at_tally *tally)
{
    struct at_spe_placer placer = {at_spe_worker_attributor(worker), .tally = tally};
    if (tally->request->by_function)
        placer.functions = &worker->functions;
    /* A filter may drop the very record at which the thread changed. */
    placer.groups_each =
        placer.attributor.filters_each || tally->request->splits & (AT_DIM(EL) | AT_DIM(TIME));
    return placer;
}

struct at_spe_placed {
    struct at_tally_key key;
    uint64_t hash;
    const struct at_record *record;
};

static inline bool at_spe_select_group(struct at_spe_placer *placer, const struct at_record *record,
                                       uint64_t time)
{
    const struct at_spe_attributor *attributor = &placer->attributor;
    struct at_group group = {attributor->stream->spe, at_spe_who(attributor, record), time};
    return at_tally_select(placer->tally, group);
}

/*
 * Adds the record to a list, unless the filters drop it. `kind` is what the keys of `cells` have
 * beside the place. False without memory.
 */
AT_INLINE bool at_spe_place(struct at_spe_placer *placer, const struct at_record *record,
                            unsigned kind, const struct at_map *cells, struct at_spe_placed **end)
{
    struct at_spe_attribution found;
    if (!at_spe_attribute(&placer->attributor, record, &found))
        return true;
    bool regroups = found.thread_changed || placer->groups_each;
    if (regroups && !at_spe_select_group(placer, record, found.time))
        return false;

    if (placer->functions)
        found.place =
            at_function_cache_start(placer->functions, placer->attributor.session, found.place);
    struct at_tally_key key = at_tally_key(placer->tally, found.place, kind);
    struct at_spe_placed *item = (*end)++;
    *item = (struct at_spe_placed){key, at_map_hash(&key), record};
    at_map_fetch_slot(cells, item->hash);
    return true;
}
