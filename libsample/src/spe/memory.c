/* Counting retired loads and stores with their latencies, into each thread's own tally. */
#include "spe/place.h"
#include "spe/spe.h"

static struct at_error *count_batch(struct at_spe_placer *placer, const struct at_record *records,
                                    size_t count)
{
    struct at_map *cells = &placer->tally->accesses;
    struct at_latency_log *latencies = &placer->tally->latencies;
    const struct at_cpu_model *model = placer->attributor.stream->model;
    AT_TRY_ALLOC(at_latency_log_reserve(latencies, count));
    struct at_spe_placed list[AT_SPE_BATCH], *end = list;
    for (const struct at_record *record = records; record < records + count; record++) {
        if (at_rec_saw(record, AT_EV_RETIRED))
            AT_TRY_ALLOC(at_spe_place(placer, record, 0, cells, &end));
    }
    for (const struct at_spe_placed *item = list; item < end; item++)
        at_map_fetch_entry(cells, item->hash);
    for (const struct at_spe_placed *item = list; item < end; item++) {
        const struct at_record *record = item->record;
        struct at_tally_accesses *entry = at_map_get_hashed(cells, &item->key, item->hash);
        AT_TRY_ALLOC(entry);
        at_access_counts_add_record(&entry->counts, record);

        bool is_load = !(at_rec_operation(record) & AT_OP_STORE);
        uint32_t cell = (uint32_t)(entry - (struct at_tally_accesses *)cells->entries);
        uint16_t cycles = (uint16_t)record->values[AT_REC_LATENCY];
        at_latency_log_add(latencies, is_load & at_rec_has(record, AT_REC_LATENCY), cell, cycles,
                           at_latency_is_saturated(model, cycles));
    }
    return NULL;
}

static struct at_error *count_chunk(void *tallies, unsigned number, struct at_spe_worker *worker)
{
    struct at_spe_placer placer = at_spe_placer_of(worker, (struct at_tally *)tallies + number);
    for (size_t count; (count = at_spe_read(&worker->reader, worker->records, AT_SPE_BATCH));)
        AT_TRY(count_batch(&placer, worker->records, count));
    return NULL;
}

struct at_error *at_spe_memory(struct at_pass *pass, struct at_tally *tallies)
{
    struct at_rec_options options = {.accesses_only = true, .brief = true, .with_latencies = true};
    return at_spe_scan(pass, &options, count_chunk, tallies);
}
