/*
 * CoreSight samples in time order. Extents are decoded ahead into queues, on all threads. One
 * worker at a time merges a batch of samples from the queues, then symbolises and formats it beside
 * the others.
 */
#include "core/heap.h"
#include "core/locator.h"
#include "etm/etm.h"
#include "etm/reader.h"
#include "etm/synthesis.h"

/* Events decoded ahead, over all extents. It starts small, so that the first lines come at once. */
enum {
    LEAST_AHEAD = 1 << 12,
    MOST_AHEAD = 1 << 21,
    LEAST_EACH = 256,
    SMALL_EXTENT = 2048, /* bytes that decode in less time than threads take to start */
};

struct source {
    struct at_lane rest;
    struct at_lane_cursor cursor;
    bool started; /* on the first of the rest */
    uint64_t key;
};

struct worker {
    struct at_locator locator;
    struct at_batch batch;
};

struct merge {
    struct at_session *session;
    struct at_pass *pass;
    const struct at_sample_sink *sink;
    struct at_plan plan;
    struct at_synthesis synthesis;
    bool timed;
    struct source *sources;
    at_heap heap;
    struct worker **workers;

    struct at_etm_reader **readers; /* one for each extent, while it is being decoded */
    AT_VECTOR(struct at_etm_reader *) spare;
    AT_VECTOR(struct at_etm_reader *) filling;
    size_t ahead, each;
};

static struct at_etm_reader **reader_of(const struct merge *merge, const struct at_extent *extent)
{
    return &merge->readers[extent - merge->plan.extents.items];
}

static struct at_error *add_filling(struct merge *merge, const struct at_extent *extent)
{
    struct at_etm_reader **reader = reader_of(merge, extent);
    if (!*reader) {
        if (merge->spare.count)
            *reader = merge->spare.items[--merge->spare.count];
        else
            AT_TRY(at_etm_reader_create(merge->session, reader));
        at_etm_reader_open(*reader, extent, AT_WANT_EVENTS);
    }
    AT_TRY_ALLOC((*reader)->ended || at_vector_push(&merge->filling, *reader));
    return NULL;
}

static struct at_error *fill(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct merge *merge = context;
    return at_etm_reader_fill(merge->filling.items[index], merge->each);
}

/* Decodes the extents that come soonest: the first source's, then others' on any free threads. */
static struct at_error *decode_ahead(struct merge *merge)
{
    const struct at_lane *first = &merge->sources[merge->heap.items[0].source].rest;
    unsigned threads = first->extents->bytes < SMALL_EXTENT ? 1 : merge->session->options.threads;
    merge->filling.count = 0;
    for (size_t i = 0; i < merge->heap.count && i < threads; i++)
        AT_TRY(add_filling(merge, merge->sources[merge->heap.items[i].source].rest.extents));
    for (size_t i = 1; i < first->count && i < threads && merge->filling.count < threads; i++)
        AT_TRY(add_filling(merge, &first->extents[i]));
    size_t open = AT_MAX(merge->heap.count, merge->filling.count) + 1;
    merge->each =
        AT_MAX((merge->filling.count > 1 ? merge->ahead : LEAST_AHEAD) / open, LEAST_EACH);
    merge->ahead = AT_MIN(2 * merge->ahead, MOST_AHEAD);
    return at_parallel_for(threads, merge->filling.count, fill, merge);
}

static uint64_t key_of(const struct merge *merge, const struct source *source)
{
    if (!merge->timed)
        return at_extent_order(source->rest.extents, merge->session->capture);
    return source->started ? AT_MAX(source->key, source->cursor.state.ticks) : source->key;
}

static struct at_error *end_extent(struct merge *merge, struct source *source)
{
    at_lane_cursor_finish(&source->cursor, &merge->synthesis);
    struct at_etm_reader **reader = reader_of(merge, source->rest.extents);
    struct at_account account = at_etm_reader_account(*reader);
    at_pass_add(merge->pass, source->rest.extents->stream, &account);
    AT_TRY_ALLOC(at_vector_push(&merge->spare, *reader));
    *reader = NULL;
    source->rest = (struct at_lane){source->rest.extents + 1, source->rest.count - 1};
    source->started = false;
    return NULL;
}

/* Takes events from the earliest source, until its time moves on. */
static struct at_error *advance(struct merge *merge)
{
    struct source *source = &merge->sources[merge->heap.items[0].source];
    struct at_etm_reader *reader = *reader_of(merge, source->rest.extents);
    if (!reader || (reader->next == reader->ready && !reader->ended))
        return decode_ahead(merge);
    if (!source->started)
        at_lane_cursor_start(&source->cursor, &merge->synthesis, source->rest.extents);
    source->started = true;
    uint64_t ticks = source->cursor.state.ticks;
    while (reader->next < reader->ready && !at_batch_is_full(merge->synthesis.batch) &&
           source->cursor.state.ticks == ticks)
        reader->next += at_lane_cursor_take(&source->cursor, &merge->synthesis,
                                            &reader->queue.items[reader->next]);
    if (reader->next == reader->ready && reader->ended && source->cursor.state.ticks == ticks)
        AT_TRY(end_extent(merge, source));
    if (source->rest.count)
        at_heap_advance(&merge->heap, source->key = key_of(merge, source));
    else
        at_heap_pop(&merge->heap);
    return NULL;
}

static struct at_error *take(void *context, unsigned number, bool *ret_done)
{
    struct merge *merge = context;
    struct worker *worker = merge->workers[number];
    if (!worker) {
        worker = merge->workers[number] = calloc(1, sizeof(*worker));
        AT_TRY_ALLOC(worker);
        at_locator_init(&worker->locator, merge->pass);
    }
    struct at_batch *batch = merge->synthesis.batch = &worker->batch;
    batch->samples.count = batch->callers.count = batch->branches.count = 0;
    while (merge->heap.count && !at_batch_is_full(batch))
        AT_TRY(advance(merge));
    AT_TRY_ALLOC(!batch->failed);
    *ret_done = !batch->samples.count;
    return NULL;
}

static struct at_error *work(void *context, unsigned number)
{
    const struct merge *merge = context;
    struct worker *worker = merge->workers[number];
    struct at_batch *batch = &worker->batch;
    enum at_detail detail = merge->synthesis.request->detail;
    for (size_t i = 0; detail && i < batch->callers.count; i++) {
        struct at_caller *caller = &batch->callers.items[i];
        AT_TRY(at_locator_site(&worker->locator, caller->place, detail, &caller->site));
    }
    size_t callers = 0, branches = 0;
    at_vector_for_each (sample, &batch->samples) {
        sample->callers = sample->caller_count ? batch->callers.items + callers : NULL;
        sample->branch_stack = sample->branch_stack_size ? batch->branches.items + branches : NULL;
        callers += sample->caller_count;
        branches += sample->branch_stack_size;
        if (detail)
            AT_TRY(at_locator_symbolise(&worker->locator, merge->synthesis.request, merge->sink,
                                        number, sample));
        if (!detail || sample->site)
            AT_TRY(merge->sink->add(merge->sink->context, number, sample));
    }
    return NULL;
}

static struct at_error *emit(void *context, unsigned number)
{
    const struct merge *merge = context;
    return merge->sink->flush(merge->sink->context, number);
}

static struct at_error *open_sources(struct merge *merge)
{
    const struct at_plan *plan = &merge->plan;
    merge->sources = calloc(plan->lanes.count + 1, sizeof(*merge->sources));
    merge->readers = calloc(plan->extents.count + 1, sizeof(struct at_etm_reader *));
    AT_TRY_ALLOC(merge->sources && merge->readers);
    at_vector_for_each (lane, &plan->lanes)
        merge->timed |= at_unit_has_timestamps(&lane->extents->unit->config);
    for (size_t i = 0; i < plan->lanes.count; i++) {
        merge->sources[i].rest = plan->lanes.items[i];
        AT_TRY_ALLOC(at_vector_push(&merge->heap,
                                    (struct at_heap_item){key_of(merge, &merge->sources[i]), i}));
    }
    at_heap_build(&merge->heap);
    return NULL;
}

static void merge_deinit(struct merge *merge)
{
    for (unsigned i = 0; merge->workers && i < merge->session->options.threads; i++) {
        if (!merge->workers[i])
            continue;
        at_locator_deinit(&merge->workers[i]->locator);
        at_batch_deinit(&merge->workers[i]->batch);
        free(merge->workers[i]);
    }
    for (size_t i = 0; merge->readers && i < merge->plan.extents.count; i++)
        at_etm_reader_destroy(merge->readers[i]);
    at_vector_for_each (reader, &merge->spare)
        at_etm_reader_destroy(*reader);
    at_vector_deinit(&merge->spare);
    at_vector_deinit(&merge->filling);
    at_vector_deinit(&merge->heap);
    free(merge->readers);
    free(merge->workers);
    free(merge->sources);
    at_synthesis_deinit(&merge->synthesis);
    at_plan_deinit(&merge->plan);
}

struct at_error *at_etm_stream(struct at_pass *pass, const struct at_stream_request *request,
                               const struct at_sample_sink *sink)
{
    struct at_session *session = pass->session;

    AT_AUTO(merge_deinit)
    struct merge merge = {
        .session = session,
        .pass = pass,
        .sink = sink,
        .workers = calloc(session->options.threads, sizeof(struct worker *)),
        .ahead = LEAST_AHEAD,
    };
    at_synthesis_init(&merge.synthesis, pass, request);
    AT_TRY_ALLOC(merge.workers);
    AT_TRY(at_plan_init(&merge.plan, pass, false));
    AT_TRY(open_sources(&merge));
    return at_pipeline_run(session->options.threads,
                           &(struct at_pipeline){take, work, emit, &merge});
}
