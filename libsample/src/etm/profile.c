/*
 * Counting ranges on all threads. A large extent is cut into slices. Each slice's engine starts a
 * little early, to pass a sync point, and saves its state where the slice begins. If the slice
 * before ends in that same state, the two together are exactly the serial result. If not, the slice
 * is done again from the right state.
 */
#include "etm/counter.h"
#include "etm/etm.h"
#include "etm/modelled.h"

enum {
    LEAST_SLICE = 1 << 20,
    SLICES_PER_THREAD = 4,
};

struct slice {
    const struct at_extent *extent;
    size_t first, end;  /* marks; 0 and the extent's count stand for its ends */
    size_t head;        /* the extent's first slice */
    size_t count, done; /* the extent's slices, and those finished; kept in its first */
    struct result *result;
};

/* What a slice counted. It is used only if the fast engine accepts the whole extent. */
struct result {
    struct at_tally tally;
    struct at_account account;
    struct at_checkpoint entry, exit;
    const char *refusal;
};

struct scan {
    struct at_session *session;
    struct at_pass *pass;
    struct at_tally *tallies;
    struct at_plan plan;
    AT_VECTOR(struct slice) slices;
    struct at_etm_reader **readers;
};

static struct at_error *get_reader(struct scan *scan, unsigned worker, struct at_etm_reader **ret)
{
    if (!scan->readers[worker])
        AT_TRY(at_etm_reader_create(scan->session, &scan->readers[worker]));
    *ret = scan->readers[worker];
    return NULL;
}

static struct at_error *count_whole(struct scan *scan, unsigned worker)
{
    struct at_etm_reader *reader = scan->readers[worker];
    struct at_account account = {0};
    AT_TRY(at_etm_count(reader, &scan->tallies[worker], &account));
    at_pass_add(scan->pass, reader->extent->stream, &account);
    return NULL;
}

static struct at_error *count_in_order(void *context, unsigned worker, size_t index)
{
    struct scan *scan = context;
    struct at_etm_reader *reader;
    AT_TRY(get_reader(scan, worker, &reader));
    at_etm_reader_open(reader, &scan->plan.extents.items[index], AT_WANT_EVERY_BRANCH);
    return count_whole(scan, worker);
}

static struct at_deframer frames_between(const struct at_extent *extent, size_t first, size_t end)
{
    struct at_deframer frames = first ? extent->marks[first] : extent->frames;
    frames.end = end < extent->mark_count ? extent->marks[end].at : extent->frames.end;
    return frames;
}

/*
 * How many marks early a slice's engine starts. Sources share the frames, so the smaller this one's
 * share is, the more frames it takes to read as many of its bytes as lie between two marks.
 */
static size_t lead_of(const struct at_extent *extent)
{
    return (extent->frames.end - extent->frames.at) / extent->bytes;
}

static struct at_error *warm_up(struct at_etm_reader *reader, const struct slice *slice)
{
    const struct at_extent *extent = slice->extent;
    AT_TRY(at_etm_reader_start(reader, extent, AT_ENGINE_FAST, AT_WANT_SUMS));
    size_t first = slice->first - AT_MIN(slice->first, lead_of(extent));
    at_etm_reader_narrow(reader, frames_between(extent, first, slice->first), NULL,
                         &slice->result->entry);
    return at_etm_reader_skip(reader);
}

static struct at_error *count_slice(struct at_etm_reader *reader, const struct slice *slice)
{
    const struct at_extent *extent = slice->extent;
    struct result *result = slice->result;
    at_tally_deinit(&result->tally);
    result->account = (struct at_account){0};
    const struct at_profile_request *request = result->tally.request;
    bool by_context = request->all_records || request->splits & ~(unsigned)AT_DIM(CPU) ||
                      !at_filter_is_empty(reader->session->options.filter);
    AT_TRY(at_etm_reader_start(reader, extent, AT_ENGINE_FAST,
                               by_context ? AT_WANT_COUNTS : AT_WANT_SUMS));
    at_etm_reader_narrow(reader, frames_between(extent, slice->first, slice->end),
                         slice->first ? &result->entry : NULL,
                         slice->end < extent->mark_count ? &result->exit : NULL);
    AT_TRY(at_etm_count(reader, &result->tally, &result->account));
    result->refusal = at_engine_refusal(reader->engine);
    return NULL;
}

static void drop_result(struct slice *slice)
{
    if (slice->result)
        at_tally_deinit(&slice->result->tally);
    free(AT_TAKE(slice->result));
}

/* Repairs the seams of an extent. Its slices are right unless one of them was refused. */
static struct at_error *mend(struct at_etm_reader *reader, const struct slice *slices,
                             const char **ret_refusal)
{
    *ret_refusal = slices->result->refusal;
    for (size_t i = 1; i < slices->count && !*ret_refusal; i++) {
        struct result *result = slices[i].result;
        const struct at_checkpoint *state = &slices[i - 1].result->exit;
        if (memcmp(state, &result->entry, sizeof(*state)) != 0) {
            result->entry = *state;
            AT_TRY(count_slice(reader, &slices[i]));
        }
        *ret_refusal = result->refusal;
    }
    return NULL;
}

/* Adds up the slices of an extent, which are all right. */
static struct at_error *join(struct scan *scan, unsigned worker, const struct slice *slices)
{
    struct at_account account = {0};
    for (size_t i = 0; i < slices->count; i++) {
        AT_TRY(at_tally_absorb(&scan->tallies[worker], &slices[i].result->tally));
        /* The first gap is that of the first slice with one, although their offsets tie. */
        struct at_account *part = &slices[i].result->account;
        part->first_gap_reason = account.gaps ? account.first_gap_reason : part->first_gap_reason;
        at_account_add(&account, part);
    }
    at_pass_add(scan->pass, slices->extent->stream, &account);
    return NULL;
}

static bool has_mismatch(const struct slice *slices)
{
    for (size_t i = 0; i < slices->count; i++) {
        if (slices[i].result->account.mismatches.count)
            return true;
    }
    return false;
}

static struct at_error *finish_extent(struct scan *scan, unsigned worker, struct slice *slices)
{
    struct at_etm_reader *reader = scan->readers[worker];
    const char *refusal;
    AT_TRY(mend(reader, slices, &refusal));
    /* Counts cannot leave out the stretch that led to a mismatch, as events can. */
    bool is_right = !refusal && !has_mismatch(slices);
    if (is_right)
        AT_TRY(join(scan, worker, slices));
    for (size_t i = 0; i < slices->count; i++)
        drop_result(&slices[i]);
    if (is_right)
        return NULL;
    if (refusal)
        AT_TRY(at_etm_check_handover(scan->session, slices->extent, refusal));
    AT_TRY(at_etm_reader_start(reader, slices->extent, refusal ? AT_ENGINE_OPENCSD : AT_ENGINE_FAST,
                               AT_WANT_EVERY_BRANCH));
    return count_whole(scan, worker);
}

static struct at_error *count_in_slices(void *context, unsigned worker, size_t index)
{
    struct scan *scan = context;
    struct slice *slice = &scan->slices.items[index], *head = &scan->slices.items[slice->head];
    struct at_etm_reader *reader;
    AT_TRY(get_reader(scan, worker, &reader));
    slice->result = aligned_alloc(_Alignof(struct result), sizeof(struct result));
    AT_TRY_ALLOC(slice->result);
    *slice->result = (struct result){0};
    at_tally_init(&slice->result->tally, scan->tallies->request);
    if (slice->first)
        AT_TRY(warm_up(reader, slice));
    AT_TRY(count_slice(reader, slice));
    pthread_mutex_lock(&scan->session->lock);
    bool last = ++head->done == head->count;
    pthread_mutex_unlock(&scan->session->lock);
    return last ? finish_extent(scan, worker, head) : NULL;
}

/* The mark at which a slice starts. Later slices are smaller, so that the threads end together. */
static size_t seam(const struct at_extent *extent, size_t index, size_t count)
{
    if (index == count)
        return extent->mark_count;
    /* Dividing only once keeps the seams in order, so that no slice is empty. */
    return index + (extent->mark_count - count) * index * (2 * count - index) / (count * count);
}

static struct at_error *cut_extents(struct scan *scan)
{
    uint64_t threads = scan->session->options.threads, total = 0;
    at_vector_for_each (extent, &scan->plan.extents)
        total += extent->bytes;
    uint64_t share = AT_MAX(total / (SLICES_PER_THREAD * threads), LEAST_SLICE);
    at_vector_for_each (extent, &scan->plan.extents) {
        size_t head = scan->slices.count;
        size_t count =
            threads > 1 ? AT_MAX(AT_MIN((extent->bytes + share / 2) / share, extent->mark_count), 1)
                        : 1;
        for (size_t i = 0; i < count; i++) {
            struct slice slice = {extent, seam(extent, i, count), seam(extent, i + 1, count), head,
                                  .count = count};
            AT_TRY_ALLOC(at_vector_push(&scan->slices, slice));
        }
    }
    return NULL;
}

/* Counts cross timestamps, so they serve only if no timestamp can change a range's row. */
static bool needs_order(const struct at_session *session, const struct at_profile_request *request)
{
    const struct at_filter *filter = session->options.filter;
    bool by_time = request->splits & (AT_DIM(TIME) | AT_DIM(COMM)) ||
                   at_filter_has(filter, AT_DIM_TIME) || at_filter_has(filter, AT_DIM_COMM);
    bool by_thread = request->splits & (AT_DIM(PID) | AT_DIM(TID)) ||
                     at_filter_has(filter, AT_DIM_PID) || at_filter_has(filter, AT_DIM_TID);
    bool needed = session->options.engine == AT_ENGINE_OPENCSD;
    at_vector_for_each (unit, &session->capture->units)
        needed |=
            unit->ticks_convert && at_unit_has_timestamps(&unit->config) &&
            (by_time || (by_thread && at_unit_thread_field(&unit->config) == AT_THREAD_NOWHERE));
    return needed;
}

static void scan_deinit(struct scan *scan)
{
    for (unsigned i = 0; scan->readers && i < scan->session->options.threads; i++)
        at_etm_reader_destroy(scan->readers[i]);
    free(scan->readers);
    at_vector_for_each (slice, &scan->slices)
        drop_result(slice);
    at_vector_deinit(&scan->slices);
    at_plan_deinit(&scan->plan);
}

struct at_error *at_etm_profile(struct at_pass *pass, struct at_tally *tallies)
{
    struct at_session *session = pass->session;

    unsigned threads = session->options.threads;
    AT_AUTO(scan_deinit)
    struct scan scan = {session, pass, tallies,
                        .readers = calloc(threads, sizeof(struct at_etm_reader *))};
    AT_TRY_ALLOC(scan.readers);
    AT_TRY(at_plan_init(&scan.plan, pass, false));
    if (tallies->request->predictor)
        return at_etm_count_modelled(pass, &scan.plan, tallies);
    if (needs_order(session, tallies->request))
        return at_parallel_for(threads, scan.plan.extents.count, count_in_order, &scan);
    AT_TRY(cut_extents(&scan));
    return at_parallel_for(threads, scan.slices.count, count_in_slices, &scan);
}
