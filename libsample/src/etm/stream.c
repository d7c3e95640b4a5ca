/*
 * CoreSight samples in time order. One worker at a time makes a batch of samples from the merged
 * events, then symbolises and formats it beside the others.
 */
#include "core/locator.h"
#include "etm/etm.h"
#include "etm/merge.h"
#include "etm/synthesis.h"

struct worker {
    struct at_locator locator;
    struct at_batch batch;
};

struct stream {
    struct at_session *session;
    struct at_pass *pass;
    const struct at_sample_sink *sink;
    struct at_merge merge;
    struct at_lane_cursor *cursors; /* one for each lane */
    struct at_synthesis synthesis;
    struct worker **workers;
};

/* Takes events from the earliest lane, until its time moves on. */
static struct at_error *advance(struct stream *stream)
{
    struct at_turn turn;
    AT_TRY(at_merge_begin_turn(&stream->merge, &turn));
    struct at_lane_cursor *cursor = &stream->cursors[turn.lane];
    struct at_etm_reader *reader = turn.reader;
    if (turn.opens_extent)
        at_lane_cursor_start(cursor, &stream->synthesis, reader->extent);
    uint64_t ticks = cursor->state.ticks;
    bool counts_cycles = at_unit_counts_cycles(&reader->extent->unit->config);
    while (reader->next < reader->ready && !at_batch_is_full(stream->synthesis.batch) &&
           cursor->state.ticks == ticks) {
        if (!at_lane_cursor_take(cursor, &stream->synthesis, &reader->queue.items[reader->next]))
            break;
        reader->next++;
        if (counts_cycles && cursor->selected)
            AT_TRY(at_row_cycles_follow(&cursor->cycles, reader, stream->synthesis.request));
    }
    bool closes = reader->next == reader->ready && reader->ended && cursor->state.ticks == ticks;
    if (closes)
        at_lane_cursor_finish(cursor, &stream->synthesis);
    return at_merge_end_turn(&stream->merge, cursor->state.ticks, closes);
}

static struct at_error *take(void *context, unsigned number, bool *ret_done)
{
    struct stream *stream = context;
    struct worker *worker = stream->workers[number];
    if (!worker) {
        worker = stream->workers[number] = calloc(1, sizeof(*worker));
        AT_TRY_ALLOC(worker);
        at_locator_init(&worker->locator, stream->pass);
    }
    struct at_batch *batch = stream->synthesis.batch = &worker->batch;
    batch->samples.count = batch->callers.count = batch->branches.count = 0;
    while (!at_merge_has_ended(&stream->merge) && !at_batch_is_full(batch))
        AT_TRY(advance(stream));
    AT_TRY_ALLOC(!batch->failed);
    *ret_done = !batch->samples.count;
    return NULL;
}

static struct at_error *work(void *context, unsigned number)
{
    const struct stream *stream = context;
    struct worker *worker = stream->workers[number];
    struct at_batch *batch = &worker->batch;
    enum at_detail detail = stream->synthesis.request->detail;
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
            AT_TRY(at_locator_symbolise(&worker->locator, stream->synthesis.request, stream->sink,
                                        number, sample));
        if (!detail || sample->site)
            AT_TRY(stream->sink->add(stream->sink->context, number, sample));
    }
    return NULL;
}

static struct at_error *emit(void *context, unsigned number)
{
    const struct stream *stream = context;
    return stream->sink->flush(stream->sink->context, number);
}

static void stream_deinit(struct stream *stream)
{
    for (unsigned i = 0; stream->workers && i < stream->session->options.threads; i++) {
        if (!stream->workers[i])
            continue;
        at_locator_deinit(&stream->workers[i]->locator);
        at_batch_deinit(&stream->workers[i]->batch);
        free(stream->workers[i]);
    }
    free(stream->workers);
    for (size_t i = 0; stream->cursors && i < stream->merge.plan.lanes.count; i++)
        at_lane_cursor_deinit(&stream->cursors[i]);
    free(stream->cursors);
    at_synthesis_deinit(&stream->synthesis);
    at_merge_deinit(&stream->merge);
}

struct at_error *at_etm_stream(struct at_pass *pass, const struct at_stream_request *request,
                               const struct at_sample_sink *sink)
{
    struct at_session *session = pass->session;

    AT_AUTO(stream_deinit)
    struct stream stream = {
        .session = session,
        .pass = pass,
        .sink = sink,
        .workers = calloc(session->options.threads, sizeof(struct worker *)),
    };
    AT_TRY_ALLOC(stream.workers);
    AT_TRY(at_synthesis_init(&stream.synthesis, pass, request));
    AT_TRY(at_merge_init(&stream.merge, pass));
    AT_TRY_ALLOC(stream.cursors =
                     calloc(stream.merge.plan.lanes.count + 1, sizeof(*stream.cursors)));
    AT_TRY(at_pipeline_run(session->options.threads,
                           &(struct at_pipeline){take, work, emit, &stream}));
    for (size_t i = 0; i < stream.merge.plan.lanes.count; i++)
        pass->account.lost_ends += stream.cursors[i].is_lost;
    return NULL;
}
