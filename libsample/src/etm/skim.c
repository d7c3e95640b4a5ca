#include "etm/skim.h"

enum {
    AHEAD_PER_THREAD = 2 /* chunks, over all the lanes that are being read */
};

/* The decoding of one chunk. */
struct job {
    enum {
        UNCLAIMED,
        CLAIMED,
        DONE
    } state;
    at_event_list events;
    struct at_skimmed *result;
    struct at_error *error;
};

/* Indices of chunks. */
struct lane {
    size_t first, next, unrequested, end;
};

/* What one pass needs. The lock guards all that changes, but for a claimed job's output. */
struct schedule {
    const struct at_plan *plan;
    struct at_error *(*pass)(void *context);
    void *context;
    struct job *jobs; /* one for each chunk */
    struct lane *lanes;
    size_t open_lanes;
    size_t *requests; /* chunks in the order in which they were asked for; there is room for all */
    size_t request_count, next_request;
    AT_VECTOR(at_event_list) spare;
    bool has_ended;
    pthread_mutex_t lock;
    pthread_cond_t requested, done;
};

struct at_skim {
    struct at_session *session;
    struct at_run_decoder **decoders; /* one for each thread; the first is the pass's own */
    struct at_chunks chunks;          /* empty until the first pass */
    struct schedule *schedule;        /* NULL unless chunks are being taken */
};

struct at_error *at_skim_create(struct at_session *session, struct at_run_limits limits,
                                struct at_skim **ret)
{
    AT_AUTO(at_skim_destroyp) struct at_skim *skim = calloc(1, sizeof(*skim));
    AT_TRY_ALLOC(skim);
    skim->session = session;
    skim->decoders = calloc(session->options.threads, sizeof(struct at_run_decoder *));
    AT_TRY_ALLOC(skim->decoders);
    for (unsigned i = 0; i < session->options.threads; i++)
        AT_TRY(at_run_decoder_create(session, limits, &skim->decoders[i]));
    *ret = AT_TAKE(skim);
    return NULL;
}

void at_skim_destroy(struct at_skim *skim)
{
    if (!skim)
        return;
    for (unsigned i = 0; skim->decoders && i < skim->session->options.threads; i++)
        at_run_decoder_destroy(skim->decoders[i]);
    free(skim->decoders);
    at_chunks_deinit(&skim->chunks);
    free(skim);
}

static struct at_error *decode(struct at_run_decoder *decoder, const struct at_extent *extent,
                               const struct at_chunk *chunk, struct job *job)
{
    AT_TRY_ALLOC(job->result = calloc(1, sizeof(*job->result)));
    AT_TRY(at_run_decoder_start(decoder, extent, chunk->is_first ? NULL : &chunk->state));
    uint64_t head = at_extent_head_bytes(extent);
    uint64_t head_left = head - AT_MIN(head, chunk->offset);
    for (struct at_deframer frames = chunk->frames; frames.at < frames.end;) {
        struct at_span bytes = at_run_decoder_read(decoder, &frames);
        size_t count = (size_t)AT_MIN(bytes.size, head_left);
        head_left -= count;
        if (count) {
            AT_TRY(at_run_decoder_feed(decoder, (struct at_span){bytes.data, count}, &job->events));
            job->result->head_events = job->events.count;
        }
        if (count == bytes.size)
            continue;
        at_engine_want(decoder->engine, AT_WANT_EVENTS);
        struct at_span tail = {bytes.data + count, bytes.size - count};
        AT_TRY(at_run_decoder_feed(decoder, tail, &job->events));
    }
    if (chunk->is_last)
        at_engine_finish(decoder->engine);
    else
        at_engine_pause(decoder->engine, &(struct at_checkpoint){0});
    AT_TRY(at_run_decoder_feed(decoder, (struct at_span){0}, &job->events));
    job->result->totals = *at_engine_totals(decoder->engine);
    job->result->is_last = chunk->is_last;
    at_progress_advance(&decoder->session->options.progress, chunk->bytes);
    return NULL;
}

/* The lock is held, and is let go meanwhile. */
static void do_job(struct at_skim *skim, size_t index, struct at_run_decoder *decoder)
{
    struct schedule *schedule = skim->schedule;
    struct job *job = &schedule->jobs[index];
    const struct at_chunk *chunk = &skim->chunks.list.items[index];
    job->state = CLAIMED;
    if (schedule->spare.count)
        job->events = schedule->spare.items[--schedule->spare.count];
    pthread_mutex_unlock(&schedule->lock);
    job->error = decode(decoder, &schedule->plan->extents.items[chunk->extent], chunk, job);
    pthread_mutex_lock(&schedule->lock);
    job->state = DONE;
    pthread_cond_signal(&schedule->done);
}

/* False if no chunk is waiting for a thread. */
static bool do_requested_job(struct at_skim *skim, struct at_run_decoder *decoder)
{
    struct schedule *schedule = skim->schedule;
    while (schedule->next_request < schedule->request_count) {
        size_t index = schedule->requests[schedule->next_request++];
        if (schedule->jobs[index].state != UNCLAIMED)
            continue;
        do_job(skim, index, decoder);
        return true;
    }
    return false;
}

/* Returns the lane's next chunk, and asks for those that follow it. */
static size_t advance(struct at_skim *skim, struct lane *lane)
{
    struct schedule *schedule = skim->schedule;
    schedule->open_lanes += lane->next == lane->first;
    size_t index = lane->next++;
    size_t threads = skim->session->options.threads;
    size_t ahead = AT_MAX(AHEAD_PER_THREAD * threads / schedule->open_lanes, 1);
    lane->unrequested = AT_MAX(lane->unrequested, lane->next);
    while (lane->unrequested < AT_MIN(lane->next + ahead, lane->end)) {
        schedule->requests[schedule->request_count++] = lane->unrequested++;
        pthread_cond_signal(&schedule->requested);
    }
    schedule->open_lanes -= lane->next == lane->end;
    return index;
}

static struct job *await_job(struct at_skim *skim, struct lane *lane)
{
    struct schedule *schedule = skim->schedule;
    pthread_mutex_lock(&schedule->lock);
    size_t index = advance(skim, lane);
    struct job *job = &schedule->jobs[index];
    if (job->state == UNCLAIMED)
        do_job(skim, index, skim->decoders[0]);
    while (job->state != DONE) {
        if (!do_requested_job(skim, skim->decoders[0]))
            pthread_cond_wait(&schedule->done, &schedule->lock);
    }
    pthread_mutex_unlock(&schedule->lock);
    return job;
}

/* Keeps a list's memory for another job. */
static void recycle(struct schedule *schedule, at_event_list *events)
{
    events->count = 0;
    pthread_mutex_lock(&schedule->lock);
    if (at_vector_push(&schedule->spare, *events))
        *events = (at_event_list){0};
    pthread_mutex_unlock(&schedule->lock);
    at_vector_deinit(events);
}

struct at_error *at_skim_take(struct at_skim *skim, const struct at_extent *extent,
                              at_event_list *events, struct at_skimmed *ret)
{
    struct job *job = await_job(skim, &skim->schedule->lanes[extent->lane]);
    if (job->error)
        return AT_TAKE(job->error);
    *ret = *job->result;
    free(AT_TAKE(job->result));
    if (!events->count) {
        at_event_list empty = *events;
        *events = job->events;
        job->events = empty;
    } else if (job->events.count) {
        AT_TRY_ALLOC(at_vector_reserve(events, events->count + job->events.count));
        memcpy(events->items + events->count, job->events.items,
               job->events.count * sizeof(*events->items));
        events->count += job->events.count;
    }
    recycle(skim->schedule, &job->events);
    return NULL;
}

bool at_skim_serves(const struct at_skim *skim, const struct at_extent *extent)
{
    if (!skim->schedule)
        return false;
    const size_t *first = &skim->chunks.firsts.items[extent - skim->schedule->plan->extents.items];
    return first[0] < first[1];
}

/* The first task is the pass, which needs no other to start. The rest help it until it ends. */
static struct at_error *work(void *context, unsigned worker, size_t task)
{
    (void)worker;
    struct at_skim *skim = context;
    struct schedule *schedule = skim->schedule;
    struct at_error *error = task ? NULL : schedule->pass(schedule->context);
    pthread_mutex_lock(&schedule->lock);
    if (!task) {
        schedule->has_ended = true;
        pthread_cond_broadcast(&schedule->requested);
    }
    while (!schedule->has_ended) {
        if (!do_requested_job(skim, skim->decoders[task]))
            pthread_cond_wait(&schedule->requested, &schedule->lock);
    }
    pthread_mutex_unlock(&schedule->lock);
    return error;
}

static struct at_error *schedule_init(struct schedule *schedule, const struct at_chunks *chunks)
{
    const struct at_plan *plan = schedule->plan;
    pthread_mutex_init(&schedule->lock, NULL);
    pthread_cond_init(&schedule->requested, NULL);
    pthread_cond_init(&schedule->done, NULL);
    schedule->jobs = calloc(chunks->list.count, sizeof(*schedule->jobs));
    schedule->requests = calloc(chunks->list.count, sizeof(*schedule->requests));
    schedule->lanes = calloc(plan->lanes.count, sizeof(*schedule->lanes));
    AT_TRY_ALLOC(schedule->jobs && schedule->requests && schedule->lanes);
    for (size_t i = 0; i < plan->lanes.count; i++) {
        const struct at_lane *lane = &plan->lanes.items[i];
        const size_t *firsts = &chunks->firsts.items[lane->extents - plan->extents.items];
        schedule->lanes[i] = (struct lane){*firsts, *firsts, *firsts, firsts[lane->count]};
    }
    return NULL;
}

static void schedule_deinit(struct schedule *schedule, const struct at_chunks *chunks)
{
    for (size_t i = 0; schedule->jobs && i < chunks->list.count; i++) {
        at_vector_deinit(&schedule->jobs[i].events);
        free(schedule->jobs[i].result);
        at_error_destroy(schedule->jobs[i].error);
    }
    at_vector_for_each (events, &schedule->spare)
        at_vector_deinit(events);
    at_vector_deinit(&schedule->spare);
    free(schedule->jobs);
    free(schedule->requests);
    free(schedule->lanes);
    pthread_cond_destroy(&schedule->done);
    pthread_cond_destroy(&schedule->requested);
    pthread_mutex_destroy(&schedule->lock);
}

struct at_error *at_skim_run(struct at_skim *skim, const struct at_plan *plan,
                             struct at_error *(*pass)(void *context), void *context)
{
    if (!skim->chunks.firsts.count && skim->session->options.engine != AT_ENGINE_OPENCSD)
        AT_TRY(at_chunks_init(&skim->chunks, plan, skim->decoders));
    if (!skim->chunks.list.count)
        return pass(context);
    struct schedule schedule = {.plan = plan, .pass = pass, .context = context};
    unsigned threads = skim->session->options.threads;
    skim->schedule = &schedule;
    struct at_error *error =
        schedule_init(&schedule, &skim->chunks) ?: at_parallel_for(threads, threads, work, skim);
    skim->schedule = NULL;
    schedule_deinit(&schedule, &skim->chunks);
    return error;
}
