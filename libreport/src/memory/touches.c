/*
 * Finding the touches of shared lines in bounded memory. A first pass marks, in a table of fixed
 * size, the hashes of lines that may be shared. Each further pass collects the touches of those in
 * one range of hashes, and narrows the range whenever they grow too many. Every line is judged on
 * all its touches, so the result does not depend on where the ranges end.
 */
#include <stdatomic.h>

#include "memory/lines.h"

enum {
    HASHES = 1 << 22,
    MOST_TOUCHES = 1 << 18, /* of all workers together */

    /* A mark: these flags, and above them the first thread seen. */
    SEEN = 1 << 0,
    WRITTEN = 1 << 1,
    SEVERAL = 1 << 2,
    FLAG_BITS = 3,
};

#define NO_TOUCHES AT_MAP_INIT(struct at_touch_key, struct at_touch)

struct worker {
    struct at_map touches;
    uint32_t end; /* none of its touches has a hash from here on */
    struct at_traffic all;
    uint64_t unplaced;
    char apart[AT_CACHE_LINE];
};

struct search {
    _Atomic uint32_t *marks;
    uint32_t start;
    _Atomic uint32_t end;
    struct worker *workers;
    unsigned worker_count;
};

static void search_deinit(struct search *search)
{
    for (unsigned i = 0; search->workers && i < search->worker_count; i++)
        at_map_deinit(&search->workers[i].touches);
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
    ret->space = physical ? AT_SPACE_PHYSICAL : address >> 63 ? AT_SPACE_KERNEL : access->who.pid;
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

static void add_traffic(struct at_traffic *traffic, const struct at_access *access)
{
    traffic->loads += !access->store;
    traffic->stores += access->store;
    traffic->timed += at_rec_has(access->record, AT_REC_LATENCY);
    traffic->latency += access->record->values[AT_REC_LATENCY];
}

static struct at_error *mark_access(void *context, unsigned number, const struct at_access *access)
{
    struct search *search = context;
    struct at_line_id line;
    uint64_t offset;
    add_traffic(&search->workers[number].all, access);
    if (!locate(access, &line, &offset)) {
        search->workers[number].unplaced++;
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

/* Halves the range, unless another worker has, and drops the touches that fall outside it. */
static struct at_error *narrow(struct search *search, struct worker *worker)
{
    uint32_t end = worker->end;
    atomic_compare_exchange_strong(&search->end, &end, search->start + (end - search->start) / 2);
    worker->end = atomic_load(&search->end);
    AT_AUTO(at_map_deinit) struct at_map old = worker->touches;
    worker->touches = NO_TOUCHES;
    at_map_for_each (const struct at_touch, touch, &old) {
        if (hash_of(&touch->key.line) >= worker->end)
            continue;
        struct at_touch *kept = at_map_add(&worker->touches, &touch->key);
        AT_TRY_ALLOC(kept);
        *kept = *touch;
    }
    return NULL;
}

static struct at_error *add_access(void *context, unsigned number, const struct at_access *access)
{
    struct search *search = context;
    struct worker *worker = &search->workers[number];
    struct at_touch_key key;
    if (!locate(access, &key.line, &key.offset))
        return NULL;
    uint32_t hash = hash_of(&key.line);
    if (hash < search->start || hash >= worker->end || !may_be_shared(search, hash))
        return NULL;
    key.virtual_line = virtual_line(access->record);
    key.code = at_key_of_access(access);
    key.code.time = AT_TIME_UNKNOWN;
    key.data = at_access_data(access);
    struct at_touch *touch = at_map_get(&worker->touches, &key);
    AT_TRY_ALLOC(touch);
    add_traffic(&touch->traffic, access);
    touch->writes |= writes(access);
    bool full = worker->touches.count > MOST_TOUCHES / search->worker_count;
    return full && worker->end - search->start > 1 ? narrow(search, worker) : NULL;
}

static struct at_error *search_range(struct search *search, struct at_sharing *sharing,
                                     struct at_session *session)
{
    for (unsigned i = 0; i < search->worker_count; i++)
        search->workers[i].end = search->end;
    AT_TRY(at_session_accesses(session, AT_DETAIL_LINE, add_access, search, NULL));

    AT_AUTO(at_vector_deinit) AT_VECTOR(struct at_touch) touches = {0};
    for (unsigned i = 0; i < search->worker_count; i++) {
        at_map_for_each (struct at_touch, touch, &search->workers[i].touches) {
            if (hash_of(&touch->key.line) < search->end)
                AT_TRY_ALLOC(at_inputs_keep_key(&sharing->inputs, &touch->key.code) &&
                             at_vector_push(&touches, *touch));
        }
        at_map_deinit(&search->workers[i].touches);
    }
    const char *capture = session->capture->name;
    AT_TRY_ALLOC(at_inputs_keep(&sharing->inputs, &capture));
    return at_sharing_add_touches(sharing, capture, touches.items, touches.count);
}

static struct at_error *search_ranges(struct search *search, struct at_sharing *sharing,
                                      struct at_session *session)
{
    for (uint32_t width = HASHES;; search->start = search->end) {
        while (search->start < HASHES && !may_be_shared(search, search->start))
            search->start++;
        if (search->start == HASHES)
            return NULL;
        uint32_t end = AT_MIN(search->start + width, (uint32_t)HASHES);
        search->end = end;
        AT_TRY(search_range(search, sharing, session));
        width =
            AT_MIN((search->end - search->start) * (search->end == end ? 2 : 1), (uint32_t)HASHES);
    }
}

struct at_error *at_sharing_add(struct at_sharing *sharing, struct at_session *session, bool named)
{
    AT_AUTO(search_deinit)
    struct search search = {
        .marks = calloc(HASHES, sizeof(*search.marks)),
        .workers = calloc(session->options.threads, sizeof(*search.workers)),
        .worker_count = session->options.threads,
    };
    AT_TRY_ALLOC(search.marks && search.workers);
    AT_AUTO(at_pass_account_deinit) struct at_pass_account account = {0};
    AT_TRY(at_session_accesses(session, AT_DETAIL_FUNCTION, mark_access, &search, &account));
    uint64_t accesses = 0, unplaced = 0;
    for (struct worker *worker = search.workers; worker < search.workers + search.worker_count;
         worker++) {
        worker->touches = NO_TOUCHES;
        at_traffic_add(&sharing->all, &worker->all);
        accesses += worker->all.loads + worker->all.stores;
        unplaced += worker->unplaced;
    }
    AT_TRY(search_ranges(&search, sharing, session));

    sharing->unplaced += unplaced;
    if (unplaced)
        at_warn(&sharing->inputs.health.warnings, "unplaced-accesses",
                "record for each CPU, not with --per-thread, and with `arm_spe/pa_enable=1/`",
                "%s: %s of %s loads and stores lack a CPU, a process or a data address, so what "
                "they share cannot be seen",
                session->capture->name, at_format_count(unplaced).text,
                at_format_count(accesses).text);
    return at_inputs_add(&sharing->inputs, session, &account, accesses, named);
}
