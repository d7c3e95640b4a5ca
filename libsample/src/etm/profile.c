/*
 * Counting ranges on all threads. A large extent is cut into slices. Each slice's engine starts a
 * little early, to pass a sync point, and saves its state where the slice begins. If the slice
 * before ends in that same state, the two together are exactly the serial result. If not, the slice
 * is done again from the right state.
 */
#include "etm/counter.h"
#include "etm/etm.h"
#include "etm/modelled.h"
#include "etm/slices.h"

enum {
    MOST_QUEUED_COUNTS = 1 << 16
};

struct slice {
    struct at_slice part;
    size_t done; /* the extent's slices that are finished; kept in its first */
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

static struct at_error *warm_up(struct at_etm_reader *reader, const struct slice *slice)
{
    const struct at_extent *extent = slice->part.extent;
    AT_TRY(at_etm_reader_start(reader, extent, AT_ENGINE_FAST, AT_WANT_SUMS));
    at_etm_reader_narrow(reader, at_slice_run_up(&slice->part), NULL, &slice->result->entry);
    return at_etm_reader_skip(reader);
}

static struct at_error *open_slice(struct at_etm_reader *reader, const struct slice *slice)
{
    const struct at_extent *extent = slice->part.extent;
    struct result *result = slice->result;
    const struct at_profile_request *request = result->tally.request;
    bool by_context = request->all_records || request->splits & ~(unsigned)AT_DIM(CPU) ||
                      !at_filter_is_empty(reader->session->options.filter);
    AT_TRY(at_etm_reader_start(reader, extent, AT_ENGINE_FAST,
                               by_context ? AT_WANT_COUNTS : AT_WANT_SUMS));
    at_etm_reader_narrow(reader, at_slice_frames(&slice->part),
                         slice->part.first ? &result->entry : NULL,
                         slice->part.end < extent->mark_count ? &result->exit : NULL);
    return NULL;
}

/* The reader has been opened on the slice. */
static struct at_error *count_slice(struct at_etm_reader *reader, const struct slice *slice)
{
    struct result *result = slice->result;
    at_tally_deinit(&result->tally);
    result->account = (struct at_account){0};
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
    for (size_t i = 1; i < slices->part.count && !*ret_refusal; i++) {
        struct result *result = slices[i].result;
        const struct at_checkpoint *state = &slices[i - 1].result->exit;
        if (memcmp(state, &result->entry, sizeof(*state)) != 0) {
            result->entry = *state;
            AT_TRY(open_slice(reader, &slices[i]));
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
    for (size_t i = 0; i < slices->part.count; i++) {
        AT_TRY(at_tally_absorb(&scan->tallies[worker], &slices[i].result->tally));
        /* The first gap is that of the first slice with one, although their offsets tie. */
        struct at_account *part = &slices[i].result->account;
        part->first_gap_reason = account.gaps ? account.first_gap_reason : part->first_gap_reason;
        at_account_add(&account, part);
    }
    at_pass_add(scan->pass, slices->part.extent->stream, &account);
    return NULL;
}

static bool has_mismatch(const struct slice *slices)
{
    for (size_t i = 0; i < slices->part.count; i++) {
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
    for (size_t i = 0; i < slices->part.count; i++)
        drop_result(&slices[i]);
    if (is_right)
        return NULL;
    if (refusal)
        AT_TRY(at_etm_check_handover(scan->session, slices->part.extent, refusal));
    AT_TRY(at_etm_reader_start(reader, slices->part.extent,
                               refusal ? AT_ENGINE_OPENCSD : AT_ENGINE_FAST, AT_WANT_EVERY_BRANCH));
    return count_whole(scan, worker);
}

/* Whether the reader has queued all the counts of a whole extent, and they are right. */
static bool has_final_counts(const struct at_etm_reader *reader, const struct slice *slice)
{
    return slice->part.count == 1 && reader->ended && !at_engine_refusal(reader->engine) &&
           !at_engine_totals(reader->engine)->mismatches.count;
}

static struct at_error *count_in_slices(void *context, unsigned worker, size_t index)
{
    struct scan *scan = context;
    struct slice *slice = &scan->slices.items[index], *head = &scan->slices.items[slice->part.head];
    struct at_etm_reader *reader;
    AT_TRY(get_reader(scan, worker, &reader));
    slice->result = aligned_alloc(_Alignof(struct result), sizeof(struct result));
    AT_TRY_ALLOC(slice->result);
    *slice->result = (struct result){0};
    at_tally_init(&slice->result->tally, scan->tallies->request);
    if (slice->part.first)
        AT_TRY(warm_up(reader, slice));
    AT_TRY(open_slice(reader, slice));
    /* Counts that are known to be right need no tally of their own, which would have to be merged.
     */
    AT_TRY(at_etm_reader_fill(reader, MOST_QUEUED_COUNTS));
    if (has_final_counts(reader, slice)) {
        drop_result(slice);
        return count_whole(scan, worker);
    }
    AT_TRY(count_slice(reader, slice));
    pthread_mutex_lock(&scan->session->lock);
    bool last = ++head->done == head->part.count;
    pthread_mutex_unlock(&scan->session->lock);
    return last ? finish_extent(scan, worker, head) : NULL;
}

static struct at_error *cut_extents(struct scan *scan)
{
    AT_AUTO(at_vector_deinit) at_slice_list parts = {0};
    AT_TRY(at_plan_slice(&scan->plan, scan->session->options.threads, &parts));
    at_vector_for_each (part, &parts)
        AT_TRY_ALLOC(at_vector_push(&scan->slices, (struct slice){.part = *part}));
    return NULL;
}

/* Counts cross timestamps, so they serve only if no timestamp can change a range's row. */
static bool needs_order(const struct at_session *session, const struct at_profile_request *request)
{
    const struct at_filter *filter = session->options.filter;
    bool by_time =
        request->splits & (AT_DIM(TIME) | AT_DIM(COMM)) || at_filter_has(filter, AT_DIM_COMM);
    bool by_thread = request->splits & (AT_DIM(PID) | AT_DIM(TID)) ||
                     at_filter_has(filter, AT_DIM_PID) || at_filter_has(filter, AT_DIM_TID);
    bool needed =
        session->options.engine == AT_ENGINE_OPENCSD || at_filter_has(filter, AT_DIM_TIME);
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
