/*
 * CoreSight samples in time order. One worker at a time makes a batch of samples from the merged
 * events, then symbolises and formats it beside the others.
 */
#include "core/locator.h"
#include "etm/etm.h"
#include "etm/merge.h"
#include "etm/skip.h"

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
    bool skips;           /* the ranges before each lane's tail */
    struct at_skim *skim; /* NULL if it does not, or if the survey's serves */
};

static bool ends_in_wanted_branch(const struct at_stream_request *request,
                                  const struct at_range *range)
{
    return at_window_holds(request->wanted_offsets, at_range_last(range) - range->bias) &&
           at_ending_is_indirect(range->ending);
}

/* Leaves the reader at the last of the runs that come next, of which only the range is left. */
static struct at_error *skip_runs(struct stream *stream, struct worker *worker,
                                  struct at_lane_cursor *cursor, struct at_etm_reader *reader)
{
    const struct at_etm_event *runs = &reader->queue.items[reader->next];
    size_t most = AT_MIN(reader->head, reader->ready) - reader->next, count = 0;
    for (bool is_wanted = false; !is_wanted && count < most && runs[count].type == AT_ETM_RANGE;
         count++)
        is_wanted = ends_in_wanted_branch(stream->synthesis.request, &runs[count].range);
    if (!count)
        return NULL;
    reader->next += count - 1;
    return at_lane_cursor_skip(cursor, &stream->synthesis, &worker->locator, runs, count);
}

/* Takes events from the earliest lane, until its time moves on. */
static struct at_error *advance(struct stream *stream, struct worker *worker)
{
    struct at_turn turn;
    AT_TRY(at_merge_begin_turn(&stream->merge, &turn));
    struct at_lane_cursor *cursor = &stream->cursors[turn.lane];
    struct at_etm_reader *reader = turn.reader;
    if (turn.opens_extent)
        at_lane_cursor_start(cursor, &stream->synthesis, reader->extent);
    const struct at_stream_request *request = stream->synthesis.request;
    uint64_t ticks = cursor->state.ticks;
    bool counts_cycles = at_unit_counts_cycles(&reader->extent->unit->config);
    while (reader->next < reader->ready && !at_batch_is_full(stream->synthesis.batch) &&
           cursor->state.ticks == ticks) {
        if (stream->skips && reader->next < reader->head)
            AT_TRY(skip_runs(stream, worker, cursor, reader));
        /* A range that fills a batch with samples of instructions comes again. */
        if (counts_cycles && cursor->state.selected && !cursor->stepped)
            AT_TRY(at_row_cycles_foresee(&cursor->cycles, reader, request, cursor->unsampled));
        if (!at_lane_cursor_take(cursor, &stream->synthesis, &reader->queue.items[reader->next]))
            break;
        reader->next++;
        if (counts_cycles && cursor->selected)
            AT_TRY(at_row_cycles_follow(&cursor->cycles, reader, request, cursor->unsampled));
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
        AT_TRY(advance(stream, worker));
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
        if (detail && !sample->is_skip)
            AT_TRY(at_locator_symbolise(&worker->locator, stream->synthesis.request, stream->sink,
                                        number, sample));
        if (!detail || sample->site || sample->is_skip)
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
    at_skim_destroy(stream->skim);
}

/* Some samples depend on every range before them, and runs do not count each kind of branch. */
static bool may_skip(const struct at_stream_request *request)
{
    const struct at_itrace *itrace = &request->itrace;
    bool wants_less = request->tail_bytes || request->wanted_offsets.end;
    return wants_less && !(itrace->events & 1U << AT_EVENT_INSTRUCTIONS) && !itrace->branch_stack &&
           !itrace->calls && !itrace->returns;
}

/* The buffers of threads take turns on a CPU, so a skip could leave cycles to a much later row. */
static bool carries_cycles(const struct stream *stream)
{
    const struct at_capture *capture = stream->session->capture;
    at_vector_for_each (extent, &stream->merge.plan.extents) {
        if (at_unit_counts_cycles(&extent->unit->config) && extent->unit->cpu != AT_NONE &&
            capture->streams.items[extent->stream].cpu == AT_NONE && capture->streams.count > 1)
            return true;
    }
    return false;
}

/* NULL if every range is wanted. */
static struct at_error *prepare_skim(struct stream *stream, struct at_skim **ret)
{
    const struct at_stream_request *request = stream->synthesis.request;
    *ret = NULL;
    if (!may_skip(request) || (request->tail_bytes && carries_cycles(stream)))
        return NULL;
    at_plan_set_tails(&stream->merge.plan, request->tail_bytes);
    at_vector_for_each (extent, &stream->merge.plan.extents)
        stream->skips |= at_extent_head_bytes(extent) > 0;
    struct at_run_limits limits = {.joins_calls = true, .stops = request->wanted_offsets};
    if (stream->skips && !stream->synthesis.survey)
        AT_TRY(at_skim_create(stream->session, limits, &stream->skim));
    if (stream->skips)
        *ret = stream->skim ?: stream->synthesis.survey->skim;
    return NULL;
}

static struct at_error *run_pipeline(void *context)
{
    struct stream *stream = context;
    return at_pipeline_run(stream->session->options.threads,
                           &(struct at_pipeline){take, work, emit, stream});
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
    struct at_skim *skim;
    AT_TRY(prepare_skim(&stream, &skim));
    AT_TRY(at_merge_run(&stream.merge, skim, run_pipeline, &stream));
    for (size_t i = 0; i < pass->account.binaries.count; i++)
        pass->account.binaries.items[i].samples += stream.synthesis.skipped[i].samples;
    for (size_t i = 0; i < stream.merge.plan.lanes.count; i++)
        pass->account.lost_ends +=
            stream.cursors[i].is_lost ||
            at_lane_is_truncated(&stream.merge.plan.lanes.items[i], session->capture);
    return NULL;
}
