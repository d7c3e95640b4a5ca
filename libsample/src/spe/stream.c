/*
 * SPE samples in time order. One worker at a time merges a batch of records from all streams;
 * attributing and formatting it, which cost far more, run beside the other workers'.
 */
#include "core/heap.h"
#include "core/locator.h"
#include "spe/attribute.h"
#include "spe/reader.h"
#include "spe/spe.h"

enum {
    READ_AHEAD = 32,
    BATCH = 1024,
    GROUP = 32,
};

struct source {
    struct at_spe_reader reader;
    struct at_record records[READ_AHEAD];
    size_t next, count;
    uint64_t unsampled; /* records since the last one that the period kept */
};

/* What one worker keeps for one stream. */
struct view {
    struct at_spe_attributor attributor;
    struct at_account account;
};

struct worker {
    struct at_locator locator;
    struct at_record records[BATCH];
    uint32_t streams[BATCH];
    size_t count;
    struct at_sample samples[GROUP];
    struct at_branch_entry stack[AT_SPE_STACK];
    struct view views[];
};

struct merge {
    struct at_session *session;
    struct at_pass *pass;
    const struct at_stream_request *request;
    const struct at_sample_sink *sink;

    struct source *sources;
    at_heap heap;
    struct worker **workers;
};

static bool refill(struct source *source)
{
    source->next = 0;
    source->count = at_spe_read(&source->reader, source->records, READ_AHEAD);
    return source->count;
}

/* Records without timestamps all have key 0, so their streams come out one after another. */
static uint64_t key_of(const struct source *source)
{
    return source->records[source->next].values[AT_REC_TICKS];
}

static struct at_error *add_worker(struct merge *merge, unsigned number)
{
    size_t streams = merge->session->capture->streams.count;
    struct worker *worker = calloc(1, sizeof(*worker) + streams * sizeof(struct view));
    AT_TRY_ALLOC(worker);
    merge->workers[number] = worker;
    at_locator_init(&worker->locator, merge->pass);
    for (size_t i = 0; i < streams; i++) {
        struct view *view = &worker->views[i];
        view->attributor = at_spe_attributor_of(&worker->locator, i, &view->account);
    }
    return NULL;
}

static struct at_error *take(void *context, unsigned number, bool *ret_done)
{
    struct merge *merge = context;
    if (!merge->workers[number])
        AT_TRY(add_worker(merge, number));
    struct worker *worker = merge->workers[number];
    size_t count = 0;
    while (count < BATCH && merge->heap.count) {
        size_t stream = merge->heap.items[0].source;
        struct source *source = &merge->sources[stream];
        if (++source->unsampled >= merge->request->itrace.period) {
            source->unsampled = 0;
            worker->records[count] = source->records[source->next];
            worker->streams[count++] = (uint32_t)stream;
        }
        if (++source->next < source->count || refill(source))
            at_heap_advance(&merge->heap, key_of(source));
        else
            at_heap_pop(&merge->heap);
    }
    worker->count = count;
    *ret_done = !count;
    return NULL;
}

/* 1 << enum at_event, for each row that a record gives. */
static unsigned wanted_events(const struct at_itrace *itrace, const struct at_record *record)
{
    if (!itrace->events)
        return 1U << AT_EVENT_NONE;
    unsigned events = itrace->events;
    if (events != 1U << AT_EVENT_INSTRUCTIONS)
        events &= at_spe_events(record);
    return events;
}

/* By kind, since perf's flags miss calls, and invent returns, on cores that report neither. */
static bool keeps_kind(const struct at_itrace *itrace, enum at_kind kind)
{
    static const uint32_t flags[AT_KIND_COUNT] = {
        [AT_KIND_CALL] = AT_FLAG_CALL,
        [AT_KIND_INDIRECT_CALL] = AT_FLAG_CALL,
        [AT_KIND_RETURN] = AT_FLAG_RETURN,
        [AT_KIND_EXCEPTION_RETURN] = AT_FLAG_RETURN,
    };
    return at_itrace_keeps_branch(itrace, flags[kind]);
}

/* Fills in all but the sites. False if the filters drop the record. */
static bool draft(const struct merge *merge, struct worker *worker, size_t index,
                  struct at_sample *sample)
{
    const struct at_record *record = &worker->records[index];
    struct at_spe_attributor *attributor = &worker->views[worker->streams[index]].attributor;
    struct at_spe_attribution found;
    if (!at_spe_attribute(attributor, record, &found))
        return false;
    struct at_window wanted = merge->request->wanted_offsets;
    if (wanted.end && !at_window_holds(wanted, found.place.offset))
        return false;
    sample->record = record;
    sample->stream = attributor->stream;
    sample->time = found.time;
    sample->ticks = record->values[AT_REC_TICKS];
    sample->has_ticks = at_rec_has(record, AT_REC_TICKS);
    sample->ip = at_rec_address(record, AT_REC_PC);
    sample->has_ip = true;
    sample->target = at_rec_address(record, AT_REC_TARGET);
    sample->has_target = at_rec_has(record, AT_REC_TARGET);
    sample->target_site = NULL;
    sample->who = at_spe_who(attributor, record);
    sample->kind = at_spe_kind(record);
    sample->place = found.place;
    if (merge->request->target_sites)
        sample->target_place =
            at_locator_place(&worker->locator, sample->who.pid, sample->target, found.time);
    return true;
}

static struct at_error *deliver(const struct merge *merge, unsigned number,
                                struct at_sample *sample, unsigned events)
{
    size_t wanted = merge->request->itrace.branch_stack;
    struct at_branch_entry *stack = merge->workers[number]->stack;
    size_t depth = wanted ? at_spe_branch_stack(sample->record, stack) : 0;
    sample->branch_stack = stack;
    sample->branch_stack_size = AT_MIN(depth, wanted);
    for (; events; events &= events - 1) {
        sample->event = (enum at_event)__builtin_ctz(events);
        AT_TRY(merge->sink->add(merge->sink->context, number, sample));
    }
    return NULL;
}

/* Each stage takes a whole group, so that the cache misses of its look-ups overlap. */
static struct at_error *work(void *context, unsigned number)
{
    const struct merge *merge = context;
    const struct at_stream_request *request = merge->request;
    struct worker *worker = merge->workers[number];
    struct at_sample *samples = worker->samples;
    for (size_t next = 0, count = 0; next < worker->count; count = 0) {
        unsigned events[GROUP];
        for (; next < worker->count && count < GROUP; next++) {
            samples[count].flags = at_spe_flags(&worker->records[next]);
            events[count] = wanted_events(&request->itrace, &worker->records[next]);
            count += events[count] && draft(merge, worker, next, &samples[count]);
        }
        at_locator_fetch(&worker->locator, samples, request->detail ? count : 0, request->detail);
        for (size_t i = 0; i < count && request->detail; i++)
            AT_TRY(
                at_locator_symbolise(&worker->locator, request, merge->sink, number, &samples[i]));
        for (size_t i = 0; i < count; i++) {
            if (!keeps_kind(&request->itrace, samples[i].kind))
                events[i] &= ~(1U << AT_EVENT_BRANCH);
            if (!request->detail || samples[i].site)
                AT_TRY(deliver(merge, number, &samples[i], events[i]));
        }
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
    const struct at_capture *capture = merge->session->capture;
    const struct at_itrace *itrace = &merge->request->itrace;
    /* A period counts every record. */
    struct at_rec_options options = {.branches_only = itrace->events == 1U << AT_EVENT_BRANCH};
    for (uint32_t i = 0; i < capture->streams.count; i++) {
        struct source *source = &merge->sources[i];
        if (!capture->streams.items[i].blocks.count)
            continue;
        AT_TRY(at_spe_reader_init(&source->reader, merge->session, &options));
        at_spe_reader_seek(&source->reader, at_spe_whole_stream(capture, i));
        if (refill(source))
            AT_TRY_ALLOC(at_vector_push(&merge->heap, (struct at_heap_item){key_of(source), i}));
    }
    at_heap_build(&merge->heap);
    return NULL;
}

static void merge_deinit(struct merge *merge)
{
    struct at_session *session = merge->session;
    size_t streams = session->capture->streams.count;
    for (size_t i = 0; merge->sources && i < streams; i++) {
        at_pass_add(merge->pass, i, &merge->sources[i].reader.account);
        at_spe_reader_deinit(&merge->sources[i].reader);
    }
    for (unsigned number = 0; merge->workers && number < session->options.threads; number++) {
        struct worker *worker = merge->workers[number];
        if (!worker)
            continue;
        for (size_t i = 0; i < streams; i++) {
            struct at_account *account = &worker->views[i].account;
            /* A missing mapping does no harm to a report that looks nothing up. */
            if (!merge->request->detail)
                account->unmapped = 0;
            at_pass_add(merge->pass, i, account);
        }
        at_locator_deinit(&worker->locator);
        free(worker);
    }
    free(merge->sources);
    free(merge->workers);
    at_vector_deinit(&merge->heap);
}

struct at_error *at_spe_stream(struct at_pass *pass, const struct at_stream_request *request,
                               const struct at_sample_sink *sink)
{
    struct at_session *session = pass->session;

    struct at_stream_request needed = *request;
    if (request->itrace.calls || request->itrace.returns) /* the opcode may have to tell */
        needed.detail = AT_MAX(request->detail, AT_DETAIL_FUNCTION);
    AT_AUTO(merge_deinit)
    struct merge merge = {
        .session = session,
        .pass = pass,
        .request = &needed,
        .sink = sink,

        .sources = calloc(session->capture->streams.count + 1, sizeof(struct source)),
        .workers = calloc(session->options.threads, sizeof(struct worker *)),
    };
    AT_TRY_ALLOC(merge.sources && merge.workers);
    AT_TRY(open_sources(&merge));
    return at_pipeline_run(session->options.threads,
                           &(struct at_pipeline){take, work, emit, &merge});
}
