/*
 * Finding the accesses to shared lines in bounded memory. A first pass marks, in a table of fixed
 * size, the hashes of lines that may be shared. A second collects the accesses to those, and spools
 * them whenever they grow too many. Every line is then judged on all its accesses at once.
 */
#include <stdatomic.h>

#include "report/numbers.h"
#include "support/a64_access.h"
#include "views/access_spool.h"

enum {
    HASHES = 1 << 22,
    MOST_ENTRIES = 1 << 18,    /* of all workers together */
    ENTRIES_AT_ONCE = 1 << 14, /* read back from the spool; few enough to be sorted in the cache */

    /* A mark: these flags, and above them the first thread seen. */
    SEEN = 1 << 0,
    WRITTEN = 1 << 1,
    SEVERAL = 1 << 2,
    FLAG_BITS = 3,
};

#define NO_ENTRIES AT_MAP_INIT(struct at_line_access_key, struct at_line_access)

struct worker {
    struct at_map entries;
    uint64_t accesses, unplaced;
    double weighted_latency; /* of all accesses */
    char apart[AT_CACHE_LINE];
};

struct search {
    _Atomic uint32_t *marks;
    struct at_access_spool spool;
    struct worker *workers;
    unsigned worker_count;
};

static void search_deinit(struct search *search)
{
    for (unsigned i = 0; search->workers && i < search->worker_count; i++)
        at_map_deinit(&search->workers[i].entries);
    at_access_spool_deinit(&search->spool);
    free(search->workers);
    free(search->marks);
}

static uint64_t virtual_line(const struct at_record *record)
{
    uint64_t address = at_rec_address(record, AT_REC_DATA_ADDRESS);
    return at_rec_has(record, AT_REC_DATA_ADDRESS) ? address - address % AT_LINE_BYTES
                                                   : AT_NO_ADDRESS;
}

/* False if the access cannot be compared with others. */
static bool locate(const struct at_access *access, struct at_line_id *ret, uint64_t *ret_offset)
{
    const struct at_record *record = access->record;
    bool physical = at_rec_has(record, AT_REC_PHYSICAL_ADDRESS);
    uint64_t address =
        physical ? at_rec_physical_address(record) : at_rec_address(record, AT_REC_DATA_ADDRESS);
    *ret_offset = address % AT_LINE_BYTES;
    ret->address = address - *ret_offset;
    ret->space = address >> 63 ? AT_SPACE_KERNEL : access->who.pid;
    if (physical)
        ret->space = AT_SPACE_PHYSICAL;
    return access->who.cpu != AT_NONE && ret->space != AT_NONE &&
           (physical || at_rec_has(record, AT_REC_DATA_ADDRESS));
}

static uint32_t hash_of(const struct at_line_id *line)
{
    return (uint32_t)(at_map_hash(line) % HASHES);
}

static bool writes(const struct at_access *access)
{
    return access->store || (at_rec_subclass(access->record) == AT_SUBCLASS_EXTENDED &&
                             at_rec_operation(access->record) & AT_OP_ATOMIC);
}

static void measure(const struct at_access *access, struct at_line_access_key *key)
{
    key->width = at_access_width(access);
    /* The core chooses the size of the block, which in practice is a line or more. */
    if (at_a64_zeroes_block(access->site->a64_word)) {
        key->offset = 0;
        key->width = AT_LINE_BYTES;
    }
}

static void add_traffic(struct at_traffic *traffic, const struct at_access *access)
{
    double weight = at_stream_weight(access->stream);
    uint32_t latency = (uint32_t)access->record->values[AT_REC_LATENCY];
    if (access->store) {
        traffic->stores++;
        traffic->store_weight += weight;
    } else {
        traffic->loads++;
        traffic->load_weight += weight;
    }
    traffic->timed += at_rec_has(access->record, AT_REC_LATENCY);
    traffic->latency += latency;
    traffic->weighted_latency += weight * latency;
}

static struct at_error *mark_access(void *context, unsigned number, const struct at_access *access)
{
    struct search *search = context;
    struct at_line_id line;
    uint64_t offset;
    struct worker *worker = &search->workers[number];
    uint32_t latency = (uint32_t)access->record->values[AT_REC_LATENCY];
    worker->accesses++;
    worker->weighted_latency += at_stream_weight(access->stream) * latency;
    if (!locate(access, &line, &offset)) {
        worker->unplaced++;
        return NULL;
    }
    _Atomic uint32_t *mark = &search->marks[hash_of(&line)];
    uint32_t thread = (uint32_t)at_thread_of(access->who.tid, access->who.cpu) << FLAG_BITS;
    uint32_t old = atomic_load_explicit(mark, memory_order_relaxed);
    if (!old && atomic_compare_exchange_strong(mark, &old, thread | SEEN))
        old = thread;
    uint32_t flags = (writes(access) ? WRITTEN : 0U) | ((old ^ thread) >> FLAG_BITS ? SEVERAL : 0U);
    if (flags & ~old)
        atomic_fetch_or(mark, flags);
    return NULL;
}

static bool may_be_shared(const struct search *search, uint32_t hash)
{
    uint32_t mark = atomic_load_explicit(&search->marks[hash], memory_order_relaxed);
    return mark & WRITTEN && mark & SEVERAL;
}

static struct at_error *add_access(void *context, unsigned number, const struct at_access *access)
{
    struct search *search = context;
    struct worker *worker = &search->workers[number];
    struct at_line_access entry = {0};
    struct at_line_access_key *key = &entry.key;
    if (!locate(access, &key->line, &key->offset) || !may_be_shared(search, hash_of(&key->line)))
        return NULL;
    measure(access, key);
    key->virtual_line = virtual_line(access->record);
    unsigned thread = AT_DIM(CPU) | AT_DIM(PID) | AT_DIM(TID) | AT_DIM(COMM) | AT_DIM(EL);
    AT_TRY(at_access_key(
        access, AT_BY_INSTRUCTION | thread | AT_DIM(DATA) | at_dimensions[AT_DIM_DATA].with,
        &key->origin));
    entry.field = at_access_field_query(access);
    add_traffic(&entry.traffic, access);
    entry.writes = writes(access);
    AT_TRY(at_line_accesses_add(&worker->entries, &entry));
    bool full = worker->entries.count >= MOST_ENTRIES / search->worker_count;
    return full ? at_access_spool_write(&search->spool, &worker->entries) : NULL;
}

/* The map holds every access to its lines. It is emptied. */
static struct at_error *add_lines(struct at_stats *stats, const struct at_session *session,
                                  struct at_map *entries)
{
    AT_AUTO(at_map_deinit) struct at_map copies = AT_COPIES_INIT;
    at_map_for_each (struct at_line_access, entry, entries)
        AT_TRY_ALLOC(at_key_intern(&entry->key.origin, &stats->strings, &copies));
    const char *name = session->capture->name;
    const char *capture = at_strings_intern(&stats->strings, name, strlen(name));
    AT_TRY_ALLOC(capture);
    struct at_error *error = at_sharing_add_lines(stats, capture, entries->entries, entries->count);
    at_map_clear(entries);
    return error;
}

static struct at_error *add_spooled_lines(struct search *search, struct at_stats *stats,
                                          const struct at_session *session)
{
    for (unsigned i = 0; i < search->worker_count; i++) {
        AT_TRY(at_access_spool_write(&search->spool, &search->workers[i].entries));
        at_map_deinit(&search->workers[i].entries);
    }
    AT_AUTO(at_map_deinit) struct at_map entries = NO_ENTRIES;
    for (size_t next = 0; next < AT_SPOOL_PARTITIONS;) {
        AT_TRY(at_access_spool_read(&search->spool, &next, ENTRIES_AT_ONCE, &entries));
        AT_TRY(add_lines(stats, session, &entries));
    }
    return NULL;
}

static bool has_candidates(const struct search *search)
{
    for (uint32_t hash = 0; hash < HASHES; hash++) {
        if (may_be_shared(search, hash))
            return true;
    }
    return false;
}

static struct at_error *collect_lines(struct search *search, struct at_stats *stats,
                                      struct at_session *session)
{
    if (!has_candidates(search))
        return NULL;
    AT_TRY(at_session_accesses(session, AT_DETAIL_LINE, add_access, search, NULL));
    if (search->spool.batches.count)
        return add_spooled_lines(search, stats, session);
    struct at_map *entries = &search->workers[0].entries;
    for (unsigned i = 1; i < search->worker_count; i++) {
        at_map_for_each (const struct at_line_access, entry, &search->workers[i].entries)
            AT_TRY(at_line_accesses_add(entries, entry));
    }
    return add_lines(stats, session, entries);
}

/* Reading types is slow, so it waits until the lines to show are known. */
static struct at_error *name_fields(struct at_stats *stats, struct at_session *session)
{
    struct at_sharing *sharing = stats->own;
    AT_TRY(at_rollup_finish(&sharing->lines));
    AT_AUTO(at_map_deinit) struct at_map copies = AT_COPIES_INIT;
    at_vector_for_each (row, &sharing->lines.rows) {
        const struct at_shared_line *line = *row;
        if (line->counters.capture_number != stats->captures.count)
            continue;
        at_vector_for_each (side, &line->counters.sides) {
            struct at_key *origin = &side->access.key.origin;
            AT_TRY(at_session_field(session, &side->access.field, origin));
            AT_TRY_ALLOC(at_key_intern(origin, &stats->strings, &copies));
        }
    }
    return NULL;
}

struct at_error *at_sharing_search(struct at_stats *stats, struct at_session *session,
                                   struct at_pass_account *ret)
{
    struct at_sharing *sharing = stats->own;
    AT_AUTO(search_deinit)
    struct search search = {
        .marks = calloc(HASHES, sizeof(*search.marks)),
        .workers = calloc(session->options.threads, sizeof(*search.workers)),
        .worker_count = session->options.threads,
    };
    AT_TRY_ALLOC(search.marks && search.workers);
    AT_TRY(at_session_accesses(session, AT_DETAIL_FUNCTION, mark_access, &search, ret));
    uint64_t accesses = 0, unplaced = 0;
    for (struct worker *worker = search.workers; worker < search.workers + search.worker_count;
         worker++) {
        worker->entries = NO_ENTRIES;
        sharing->weighted_latency += worker->weighted_latency;
        accesses += worker->accesses;
        unplaced += worker->unplaced;
    }
    AT_TRY(collect_lines(&search, stats, session));
    AT_TRY(name_fields(stats, session));

    sharing->accesses += accesses;
    sharing->unplaced += unplaced;
    if (unplaced)
        at_warn(
            &stats->health.warnings, "unplaced-accesses",
            "record for each CPU, not with --per-thread; "
            "`sudo perf record -e arm_spe/pa_enable=1,jitter=1/ -c 4096` adds physical addresses",
            "%s: %s of %s loads and stores lack a CPU, a process or a data address, so they are "
            "left out of the search for shared cache lines",
            session->capture->name, at_format_count(unplaced).text, at_format_count(accesses).text);
    at_check_accesses(stats, session, 0, accesses);
    return NULL;
}
