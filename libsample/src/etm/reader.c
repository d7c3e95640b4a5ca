#include "etm/reader.h"

#include <inttypes.h>

enum {
    /* Hardware sends a timestamp soon after tracing starts, if it sends any. */
    DATING_REACH = 1024
};

static void find_code(void *context, const struct at_code_query *query, struct at_code *ret)
{
    struct at_cpu_state *state = context;
    at_cpu_state_set(state, &query->context, query->ticks);
    at_cpu_state_find_code(state, query->address, ret);
}

struct at_error *at_etm_reader_create(struct at_session *session, struct at_etm_reader **ret)
{
    *ret = calloc(1, sizeof(**ret));
    AT_TRY_ALLOC(*ret);
    (*ret)->session = session;
    return NULL;
}

void at_etm_reader_destroy(struct at_etm_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < AT_ENGINE_TYPES; i++)
        at_engine_destroy(reader->engines[i]);
    at_vector_deinit(&reader->queue);
    free(reader);
}

void at_etm_reader_open(struct at_etm_reader *reader, const struct at_extent *extent,
                        enum at_engine_output output)
{
    reader->extent = extent;
    reader->engine = NULL;
    reader->output = output;
    reader->frames = extent->frames;
    reader->pause = NULL;
    reader->quiet = reader->finishing = reader->ended = false;
    reader->queue.count = reader->next = reader->ready = reader->head = 0;
    reader->bytes_read = 0;
    reader->skim = NULL;
}

void at_etm_reader_skim(struct at_etm_reader *reader, const struct at_extent *extent,
                        struct at_skim *skim)
{
    at_etm_reader_open(reader, extent, AT_WANT_RUNS);
    reader->type = AT_ENGINE_FAST;
    reader->skim = skim;
    reader->skimmed_totals = (struct at_etm_totals){0};
}

struct at_error *at_etm_reader_start(struct at_etm_reader *reader, const struct at_extent *extent,
                                     enum at_engine_type type, enum at_engine_output output)
{
    at_etm_reader_open(reader, extent, output);
    if (!reader->engines[type])
        AT_TRY(at_engine_create(type, (struct at_code_source){find_code, .context = &reader->state},
                                output, &reader->engines[type]));
    reader->engine = reader->engines[type];
    reader->type = type;
    at_engine_want(reader->engine, output);
    at_cpu_state_start(&reader->state, reader->session, extent);
    struct at_error *error = at_engine_start(reader->engine, &extent->unit->config);
    return error ? at_error_with_place(error, "%s", reader->session->capture->name) : NULL;
}

void at_etm_reader_narrow(struct at_etm_reader *reader, struct at_deframer frames,
                          const struct at_checkpoint *from, struct at_checkpoint *ret_state)
{
    reader->frames = frames;
    reader->pause = ret_state;
    if (from)
        at_engine_resume(reader->engine, from);
}

struct at_error *at_etm_check_handover(const struct at_session *session,
                                       const struct at_extent *extent, const char *refusal)
{
    if (session->options.engine != AT_ENGINE_FAST)
        return NULL;
    return at_error_with_hint(at_error_create("%s: trace id 0x%x in the block at offset 0x%" PRIx64
                                              " of buffer %s: the fast engine does not decode %s",
                                              session->capture->name, extent->unit->trace_id,
                                              extent->block->stream_offset + extent->frames.at,
                                              session->capture->streams.items[extent->stream].name,
                                              refusal),
                              "use --engine auto, which hands such a block to OpenCSD");
}

struct at_account at_etm_reader_account(const struct at_etm_reader *reader)
{
    const struct at_etm_totals *totals =
        reader->skim ? &reader->skimmed_totals : at_engine_totals(reader->engine);
    struct at_account account = at_extent_account(reader->extent, totals);
    account.mismatches = totals->mismatches;
    account.summed = reader->output == AT_WANT_SUMS;
    account.fast_bytes = reader->type == AT_ENGINE_FAST ? account.decoded_bytes : 0;
    return account;
}

/*
 * A timestamp follows the code that it dates. Code is given the last one before it, but after a gap
 * that could be long ago, so the gap takes the first one that follows. False if that is yet to
 * come.
 */
static bool date_gap(struct at_etm_reader *reader, size_t at)
{
    struct at_etm_event *events = reader->queue.items;
    size_t distance = 1; /* in single events, however they are joined into runs */
    for (size_t i = at + 1; i < reader->queue.count && distance < DATING_REACH; i++) {
        if (events[i].type == AT_ETM_TIMESTAMP)
            events[at].gap.ticks = events[i].value;
        if (events[i].type == AT_ETM_TIMESTAMP || events[i].type == AT_ETM_GAP)
            return true;
        distance += 1U + events[i].lead.ranges;
    }
    return reader->ended || distance >= DATING_REACH;
}

static void release(struct at_etm_reader *reader)
{
    while (
        reader->ready < reader->queue.count &&
        (reader->queue.items[reader->ready].type != AT_ETM_GAP || date_gap(reader, reader->ready)))
        reader->ready++;
}

static void go_on(struct at_etm_reader *reader)
{
    if (at_engine_refusal(reader->engine) || reader->finishing) {
        reader->ended = true;
    } else if (reader->frames.at < reader->frames.end) {
        struct at_span bytes = at_deframer_read(&reader->frames, reader->extent->id, reader->room,
                                                sizeof(reader->room));
        at_engine_feed(reader->engine, bytes);
        reader->bytes_read += bytes.size;
        at_progress_advance(&reader->session->options.progress, reader->quiet ? 0 : bytes.size);
    } else {
        reader->finishing = true;
        if (reader->pause)
            at_engine_pause(reader->engine, reader->pause);
        else
            at_engine_finish(reader->engine);
    }
}

struct at_error *at_etm_reader_skip(struct at_etm_reader *reader)
{
    reader->quiet = true;
    while (!reader->ended) {
        const struct at_etm_event *events;
        size_t count;
        AT_TRY(at_engine_next(reader->engine, &events, &count));
        if (!count)
            go_on(reader);
    }
    return NULL;
}

static struct at_error *choose_engine(struct at_etm_reader *reader)
{
    enum at_engine_output output = reader->output;
    const char *refusal = "";
    if (reader->session->options.engine != AT_ENGINE_OPENCSD) {
        AT_TRY(at_etm_reader_start(reader, reader->extent, AT_ENGINE_FAST, AT_WANT_SUMS));
        AT_TRY(at_etm_reader_skip(reader));
        refusal = at_engine_refusal(reader->engine);
    }
    if (refusal)
        AT_TRY(at_etm_check_handover(reader->session, reader->extent, refusal));
    return at_etm_reader_start(reader, reader->extent, refusal ? AT_ENGINE_OPENCSD : AT_ENGINE_FAST,
                               output);
}

static struct at_error *queue_batch(struct at_etm_reader *reader)
{
    const struct at_etm_event *events;
    size_t count;
    AT_TRY(at_engine_next(reader->engine, &events, &count));
    AT_TRY_ALLOC(at_vector_reserve(&reader->queue, reader->queue.count + count));
    if (count)
        memcpy(reader->queue.items + reader->queue.count, events, count * sizeof(*events));
    reader->queue.count += count;
    if (reader->bytes_read <= at_extent_head_bytes(reader->extent))
        reader->head = reader->queue.count;
    if (!count)
        go_on(reader);
    return NULL;
}

static struct at_error *queue_chunk(struct at_etm_reader *reader)
{
    size_t before = reader->queue.count;
    struct at_skimmed chunk = {0};
    AT_TRY(at_skim_take(reader->skim, reader->extent, &reader->queue, &chunk));
    if (chunk.head_events)
        reader->head = before + chunk.head_events;
    at_etm_totals_add(&reader->skimmed_totals, &chunk.totals);
    reader->ended = chunk.is_last;
    return NULL;
}

struct at_error *at_etm_reader_fill(struct at_etm_reader *reader, size_t wanted)
{
    if (!reader->engine && !reader->skim)
        AT_TRY(choose_engine(reader));
    if (reader->next) {
        reader->queue.count -= reader->next;
        reader->ready -= reader->next;
        reader->head -= AT_MIN(reader->head, reader->next);
        memmove(reader->queue.items, reader->queue.items + reader->next,
                reader->queue.count * sizeof(struct at_etm_event));
        reader->next = 0;
    }
    while (reader->ready < wanted && !reader->ended) {
        AT_TRY(reader->skim ? queue_chunk(reader) : queue_batch(reader));
        release(reader);
    }
    return NULL;
}
