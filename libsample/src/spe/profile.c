/* Counting SPE records: chunks of trace on all threads, each into its own tally. */
#include "spe/place.h"
#include "spe/spe.h"

AT_INLINE void add_record(struct at_counts *counts, const struct at_record *record)
{
    bool branch = at_rec_class(record) == AT_CLASS_BRANCH;
    bool counted = branch & at_rec_saw(record, AT_EV_RETIRED);
    counts->branches += counted;
    counts->misses += counted & at_rec_saw(record, AT_EV_MISPREDICTED);
    counts->taken += counted & !at_rec_saw(record, AT_EV_NOT_TAKEN);
    counts->wrong_path_branches += branch & !counted;
    counts->other_records += !branch;
    counts->other_operations += at_rec_saw(record, AT_EV_RETIRED) & !branch;
}

static struct at_error *count_batch(struct at_spe_placer *placer, const struct at_record *records,
                                    size_t count)
{
    struct at_map *cells = &placer->tally->cells;
    struct at_spe_placed list[AT_SPE_BATCH], *end = list;
    for (size_t i = 0; i < count; i++)
        AT_TRY_ALLOC(at_spe_place(placer, &records[i], at_spe_kind(&records[i]), cells, &end));
    for (const struct at_spe_placed *item = list; item < end; item++)
        at_map_fetch_entry(cells, item->hash);
    for (const struct at_spe_placed *item = list; item < end; item++) {
        struct at_tally_entry *entry = at_map_get_hashed(cells, &item->key, item->hash);
        AT_TRY_ALLOC(entry);
        add_record(&entry->counts, item->record);
    }
    return NULL;
}

static struct at_error *count_chunk(void *tallies, unsigned number, struct at_spe_worker *worker)
{
    struct at_tally *tally = (struct at_tally *)tallies + number;
    struct at_spe_placer placer = at_spe_placer_of(worker, tally);
    uint64_t seen = 0;
    for (size_t count; (count = at_spe_read(&worker->reader, worker->records, AT_SPE_BATCH));) {
        AT_TRY(count_batch(&placer, worker->records, count));
        seen += count;
    }
    tally->unplaced_records += worker->reader.account.records - seen;
    return NULL;
}

struct at_error *at_spe_profile(struct at_pass *pass, struct at_tally *tallies)
{
    if (tallies->request->operations)
        return at_spe_operations(pass, tallies);
    if (tallies->request->accesses)
        return at_spe_memory(pass, tallies);
    struct at_rec_options options = {.branches_only = !tallies->request->all_records,
                                     .brief = true};
    return at_spe_scan(pass, &options, count_chunk, tallies);
}

struct at_error *at_spe_check(struct at_pass *pass)
{
    return at_spe_scan(pass, &(struct at_rec_options){.branches_only = true, .brief = true}, NULL,
                       NULL);
}
