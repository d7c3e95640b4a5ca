/* Counting every retired SPE record with its latencies, into each thread's own tally. */
#include "spe/place.h"
#include "spe/spe.h"

enum {
    CLASSES = 4,
    PAYLOADS = 256,
    MEMORY_MISSES = AT_EV_L1D_REFILL | AT_EV_LLC_MISS | AT_EV_TLB_WALK,
};

struct survey {
    struct at_tally *tallies;
    uint8_t types[CLASSES][PAYLOADS]; /* of enum at_operation_type, for each operation packet */
};

struct counter {
    const struct survey *survey;
    struct at_spe_placer placer;
};

static enum at_operation_type type_of_access(enum at_subclass subclass, uint8_t payload)
{
    enum at_operation_type load = AT_OPERATION_LOAD;
    if (subclass == AT_SUBCLASS_EXTENDED && payload & (AT_OP_ATOMIC | AT_OP_EXCLUSIVE))
        load = AT_OPERATION_ATOMIC_LOAD;
    else if (subclass == AT_SUBCLASS_SIMD_REGISTER)
        load = AT_OPERATION_SIMD_LOAD;
    else if (subclass == AT_SUBCLASS_VECTOR_REGISTER)
        load = AT_OPERATION_SVE_LOAD;
    return payload & AT_OP_STORE ? load + 1 : load;
}

static enum at_operation_type type_of_packet(enum at_pkt_class class, uint8_t payload)
{
    enum at_subclass subclass = at_pkt_subclass(class, payload);
    if (class == AT_CLASS_BRANCH)
        return AT_OPERATION_BRANCH;
    if (class == AT_CLASS_MEMORY)
        return type_of_access(subclass, payload);
    if (subclass == AT_SUBCLASS_SVE)
        return AT_OPERATION_SVE;
    if (subclass == AT_SUBCLASS_SME)
        return AT_OPERATION_SME;
    if (subclass == AT_SUBCLASS_PLAIN && payload & AT_OP_ADVANCED_SIMD)
        return AT_OPERATION_SIMD;
    if (subclass == AT_SUBCLASS_PLAIN && payload & AT_OP_FLOAT)
        return AT_OPERATION_FLOAT;
    return AT_OPERATION_OTHER;
}

AT_INLINE enum at_operation_type type_of(const struct survey *survey,
                                         const struct at_record *record)
{
    if (!at_rec_has(record, AT_REC_OPERATION))
        return AT_OPERATION_UNKNOWN;
    return survey->types[at_rec_class(record)][at_rec_operation(record)];
}

AT_INLINE void add_latencies(uint64_t *restrict sums, const struct at_record *record,
                             const struct at_cpu_model *model)
{
    uint64_t total = record->values[AT_REC_LATENCY];
    sums[AT_LATENCY] += total;
    sums[AT_LATENCY_SAMPLES] += at_rec_has(record, AT_REC_LATENCY);
    sums[AT_ISSUE_LATENCY] += record->values[AT_REC_ISSUE_LATENCY];
    sums[AT_ISSUE_SAMPLES] += at_rec_has(record, AT_REC_ISSUE_LATENCY);
    sums[AT_TRANSLATION_LATENCY] += record->values[AT_REC_TRANSLATION_LATENCY];
    sums[AT_TRANSLATION_SAMPLES] += at_rec_has(record, AT_REC_TRANSLATION_LATENCY);
    if (AT_UNLIKELY(at_latency_is_saturated(model, total)))
        sums[AT_SATURATED]++;
}

static void add_memory_misses(uint64_t *restrict sums, const struct at_record *record)
{
    uint64_t total = record->values[AT_REC_LATENCY];
    uint64_t issue = record->values[AT_REC_ISSUE_LATENCY];
    sums[AT_L1_MISSES] += at_rec_saw(record, AT_EV_L1D_REFILL);
    sums[AT_LLC_MISSES] += at_rec_saw(record, AT_EV_LLC_MISS);
    sums[AT_TLB_MISSES] += at_rec_saw(record, AT_EV_TLB_WALK);
    sums[AT_MISSED_ACCESSES]++;
    sums[AT_MISS_LATENCY] += total - AT_MIN(issue, total);
}

AT_INLINE void add_record(const struct counter *counter, struct at_tally_operations *entry,
                          const struct at_record *record)
{
    uint64_t *sums = entry->measures.of;
    enum at_operation_type type = at_tally_key_operation(&entry->key);
    bool is_branch = type == AT_OPERATION_BRANCH;
    sums[AT_OPERATIONS]++;
    sums[AT_BRANCHES] += is_branch;
    sums[AT_BRANCH_MISSES] += is_branch & at_rec_saw(record, AT_EV_MISPREDICTED);
    add_latencies(sums, record, counter->placer.attributor.stream->model);
    if (at_rec_saw(record, MEMORY_MISSES))
        add_memory_misses(sums, record);
    if (type >= AT_OPERATION_SVE_LOAD && type <= AT_OPERATION_SME) {
        sums[AT_SCALABLE_OPERATIONS]++;
        sums[AT_PARTIAL_PREDICATES] += at_rec_saw(record, AT_EV_PARTIAL_PREDICATE);
        sums[AT_EMPTY_PREDICATES] += at_rec_saw(record, AT_EV_EMPTY_PREDICATE);
    }
}

static struct at_error *count_batch(struct counter *counter, const struct at_record *records,
                                    size_t count)
{
    struct at_map *cells = &counter->placer.tally->operations;
    struct at_spe_placed list[AT_SPE_BATCH], *end = list;
    for (const struct at_record *record = records; record < records + count; record++) {
        if (at_rec_saw(record, AT_EV_RETIRED))
            AT_TRY_ALLOC(at_spe_place(&counter->placer, record, type_of(counter->survey, record),
                                      cells, &end));
    }
    for (const struct at_spe_placed *item = list; item < end; item++)
        at_map_fetch_entry(cells, item->hash);
    for (const struct at_spe_placed *item = list; item < end; item++) {
        struct at_tally_operations *entry = at_map_get_hashed(cells, &item->key, item->hash);
        AT_TRY_ALLOC(entry);
        add_record(counter, entry, item->record);
    }
    return NULL;
}

static struct at_error *count_chunk(void *context, unsigned number, struct at_spe_worker *worker)
{
    const struct survey *survey = context;
    struct counter counter = {survey, at_spe_placer_of(worker, &survey->tallies[number])};
    for (size_t count; (count = at_spe_read(&worker->reader, worker->records, AT_SPE_BATCH));)
        AT_TRY(count_batch(&counter, worker->records, count));
    return NULL;
}

struct at_error *at_spe_operations(struct at_pass *pass, struct at_tally *tallies)
{
    struct survey survey = {.tallies = tallies};
    for (unsigned class = 0; class < CLASSES; class ++) {
        for (unsigned payload = 0; payload < PAYLOADS; payload++)
            survey.types[class][payload] = (uint8_t)type_of_packet(class, (uint8_t)payload);
    }
    struct at_rec_options options = {.brief = true, .with_latencies = true};
    return at_spe_scan(pass, &options, count_chunk, &survey);
}
