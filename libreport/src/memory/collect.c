/* Counting accesses: each worker into its own rows, which are then joined by name. */
#include <inttypes.h>
#include <stdio.h>

#include "memory/rows.h"

#define NO_ROWS AT_MAP_INIT(struct at_memory_key, struct at_memory_row)

static void free_rows(struct at_map *rows)
{
    at_map_for_each (struct at_memory_row, row, rows)
        at_usage_deinit(&row->usage);
    at_map_deinit(rows);
}

void at_memory_init(struct at_memory *memory, const struct at_memory_request *request)
{
    *memory = (struct at_memory){.request = *request, .rows = NO_ROWS};
}

void at_memory_deinit(struct at_memory *memory)
{
    free_rows(&memory->rows);
    at_inputs_deinit(&memory->inputs);
}

struct collector {
    const struct at_memory_request *request;
    struct at_map *rows; /* one for each worker */
    unsigned workers;
};

static void collector_deinit(struct collector *collector)
{
    for (unsigned i = 0; collector->rows && i < collector->workers; i++)
        free_rows(&collector->rows[i]);
    free(collector->rows);
}

static struct at_memory_key key_of(const struct at_memory_request *request,
                                   const struct at_access *access)
{
    struct at_key code = at_key_of_access(access);
    if (request->interval && code.time != AT_TIME_UNKNOWN)
        code.time -= code.time % request->interval;
    struct at_memory_key key = {.code = at_keys_project(&code, &request->keys)};
    if (request->by_data)
        key.data = at_access_data(access);
    if (request->by_source && at_rec_has(access->record, AT_REC_SOURCE)) {
        uint64_t source = access->record->values[AT_REC_SOURCE];
        const struct at_data_source *named = at_cpu_model_source(access->stream->model, source);
        key.source = named ? named->name : NULL;
        key.unnamed_source = named ? 0 : source + 1;
    }
    return key;
}

static bool add_usage(struct at_usage *usage, const struct at_access *access)
{
    static const struct {
        uint64_t access, miss;
    } events[AT_CACHES] = {
        [AT_CACHE_L1] = {AT_EV_L1D_ACCESS, AT_EV_L1D_REFILL},
        [AT_CACHE_LLC] = {AT_EV_LLC_ACCESS, AT_EV_LLC_MISS},
        [AT_CACHE_TLB] = {AT_EV_TLB_ACCESS, AT_EV_TLB_WALK},
    };
    const struct at_record *record = access->record;
    usage->loads += !access->store;
    usage->stores += access->store;
    usage->biased |= at_event_is_biased(access->stream->spe);
    for (size_t i = 0; i < AT_CACHES; i++) {
        usage->accesses[i] += at_rec_saw(record, events[i].access | events[i].miss);
        usage->misses[i] += at_rec_saw(record, events[i].miss);
    }
    const struct at_cpu_model *model = access->stream->model;
    return access->store || !at_rec_has(record, AT_REC_LATENCY) ||
           at_latencies_add(&usage->latencies, (uint32_t)record->values[AT_REC_LATENCY],
                            model ? model->counter_bits : 0);
}

static struct at_error *add_access(void *context, unsigned worker, const struct at_access *access)
{
    const struct collector *collector = context;
    if (collector->request->by_source && access->store)
        return NULL;
    struct at_memory_key key = key_of(collector->request, access);
    struct at_memory_row *row = at_map_get(&collector->rows[worker], &key);
    AT_TRY_ALLOC(row && add_usage(&row->usage, access));
    return NULL;
}

static struct at_error *join_row(struct at_memory *memory, const struct at_memory_row *part)
{
    struct at_memory_key key = part->key;
    char code[sizeof("0xffffffffffffffff")];
    if (key.unnamed_source) {
        snprintf(code, sizeof(code), "0x%" PRIx64, key.unnamed_source - 1);
        key.source = code;
        key.unnamed_source = 0;
    }
    AT_TRY_ALLOC(at_inputs_keep_key(&memory->inputs, &key.code) &&
                 at_inputs_keep_data(&memory->inputs, &key.data) &&
                 at_inputs_keep(&memory->inputs, &key.source));
    struct at_memory_row *row = at_map_get(&memory->rows, &key);
    AT_TRY_ALLOC(row && at_usage_merge(&row->usage, &part->usage));
    return NULL;
}

struct at_error *at_memory_add(struct at_memory *memory, struct at_session *session, bool named)
{
    unsigned workers = session->options.threads;
    AT_AUTO(collector_deinit)
    struct collector collector = {&memory->request, calloc(workers, sizeof(struct at_map)),
                                  workers};
    AT_TRY_ALLOC(collector.rows);
    for (unsigned i = 0; i < workers; i++)
        collector.rows[i] = NO_ROWS;
    AT_AUTO(at_pass_account_deinit) struct at_pass_account account = {0};
    AT_TRY(at_session_accesses(session, at_keys_detail(&memory->request.keys), add_access,
                               &collector, &account));
    uint64_t accesses = 0;
    for (unsigned i = 0; i < workers; i++) {
        at_map_for_each (const struct at_memory_row, row, &collector.rows[i]) {
            AT_TRY(join_row(memory, row));
            accesses += row->usage.loads + row->usage.stores;
        }
        free_rows(&collector.rows[i]);
    }
    return at_inputs_add(&memory->inputs, session, &account, accesses, named);
}
