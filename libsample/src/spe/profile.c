/* Counting SPE records: chunks of trace on all threads, each into its own tally. */
#include "core/tally.h"
#include "spe/attribute.h"
#include "spe/scan.h"
#include "spe/spe.h"

/* What stays the same from one record of a chunk to the next. */
struct counter {
    struct at_spe_attributor attributor;
    struct at_tally *tally;
    bool groups_each; /* the group can change while the thread stays the same */
};

AT_INLINE void add_record(struct at_counts *counts, const struct at_record *record)
{
    bool branch = at_rec_class(record) == AT_CLASS_BRANCH;
    bool counted = branch & at_rec_saw(record, AT_EV_RETIRED);
    counts->branches += counted;
    counts->misses += counted & at_rec_saw(record, AT_EV_MISPREDICTED);
    counts->taken += counted & !at_rec_saw(record, AT_EV_NOT_TAKEN);
    counts->wrong_path_branches += branch & !counted;
    counts->other_records += !branch;
}

static bool select_group(struct counter *counter, const struct at_record *record, uint64_t time)
{
    const struct at_spe_attributor *attributor = &counter->attributor;
    struct at_group group = {attributor->stream->spe, at_spe_who(attributor, record), time};
    return at_tally_select(counter->tally, group);
}

struct placed {
    struct at_tally_key key;
    uint64_t hash;
    const struct at_record *record;
};

/* Adds the record to a list, unless the filters drop it. False without memory. */
AT_INLINE bool place_record(struct counter *counter, const struct at_record *record,
                            struct placed **end)
{
    struct at_spe_attribution found;
    if (!at_spe_attribute(&counter->attributor, record, &found))
        return true;
    bool regroups = found.thread_changed || counter->groups_each;
    if (regroups && !select_group(counter, record, found.time))
        return false;

    struct at_tally_key key = at_tally_key(counter->tally, found.place, at_spe_kind(record));
    struct placed *item = (*end)++;
    *item = (struct placed){key, at_map_hash(&key), record};
    at_map_fetch_slot(&counter->tally->cells, item->hash);
    return true;
}

static struct at_error *count_batch(struct counter *counter, const struct at_record *records,
                                    size_t count)
{
    struct at_map *cells = &counter->tally->cells;
    struct placed list[AT_SPE_BATCH], *end = list;
    for (size_t i = 0; i < count; i++)
        AT_TRY_ALLOC(place_record(counter, &records[i], &end));
    for (const struct placed *item = list; item < end; item++)
        at_map_fetch_entry(cells, item->hash);
    for (const struct placed *item = list; item < end; item++) {
        struct at_tally_entry *entry = at_map_get(cells, &item->key);
        AT_TRY_ALLOC(entry);
        add_record(&entry->counts, item->record);
    }
    return NULL;
}

static struct at_error *count_chunk(void *tallies, unsigned number, struct at_spe_worker *worker)
{
    struct at_tally *tally = (struct at_tally *)tallies + number;
    struct counter counter = {at_spe_worker_attributor(worker), .tally = tally};
    /* A filter may drop the very record at which the thread changed. */
    counter.groups_each =
        counter.attributor.filters_each || tally->request->splits & (AT_DIM(EL) | AT_DIM(TIME));
    uint64_t seen = 0;
    for (size_t count; (count = at_spe_read(&worker->reader, worker->records, AT_SPE_BATCH));) {
        AT_TRY(count_batch(&counter, worker->records, count));
        seen += count;
    }
    tally->unplaced_records += worker->reader.account.records - seen;
    return NULL;
}

struct at_error *at_spe_profile(struct at_pass *pass, struct at_tally *tallies)
{
    struct at_rec_options options = {.branches_only = !tallies->request->all_records,
                                     .brief = true};
    return at_spe_scan(pass, &options, count_chunk, tallies);
}

struct at_error *at_spe_check(struct at_pass *pass)
{
    return at_spe_scan(pass, &(struct at_rec_options){.branches_only = true, .brief = true}, NULL,
                       NULL);
}
