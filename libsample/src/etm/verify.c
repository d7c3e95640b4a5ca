/* Both engines side by side on every extent that the fast one takes. */
#include <inttypes.h>

#include "etm/etm.h"
#include "etm/reader.h"

enum {
    BATCH = 1024
};

struct verifier {
    struct at_session *session;
    struct at_plan plan;
    struct at_verification *verdicts; /* one for each extent */
};

/* The next range or exception; NULL at the end. */
static struct at_error *next_step(struct at_etm_reader *reader, const struct at_etm_event **ret)
{
    for (*ret = NULL; !*ret && (reader->next < reader->ready || !reader->ended);) {
        if (reader->next == reader->ready) {
            AT_TRY(at_etm_reader_fill(reader, BATCH));
            continue;
        }
        const struct at_etm_event *event = &reader->queue.items[reader->next++];
        *ret = event->type == AT_ETM_RANGE || event->type == AT_ETM_EXCEPTION ? event : NULL;
    }
    return NULL;
}

static bool agree(const struct at_etm_event *a, const struct at_etm_event *b)
{
    if (!a || !b || a->type != b->type)
        return a == b;
    if (a->type == AT_ETM_EXCEPTION)
        return a->exception.number == b->exception.number &&
               a->exception.address == b->exception.address;
    return a->range.start == b->range.start && a->range.size == b->range.size &&
           a->range.taken == b->range.taken;
}

static void describe(struct at_buffer *out, const char *engine, const struct at_etm_event *event)
{
    at_buffer_printf(out, "%s gives ", engine);
    if (!event)
        at_buffer_text(out, "no more");
    else if (event->type == AT_ETM_EXCEPTION)
        at_buffer_printf(out, "exception %" PRIu32 " at 0x%" PRIx64, event->exception.number,
                         event->exception.address);
    else
        at_buffer_printf(out, "0x%" PRIx64 "-0x%" PRIx64 " (%s)", event->range.start,
                         event->range.start + event->range.size,
                         event->range.taken ? "taken" : "not taken");
}

static struct at_error *compare(struct at_etm_reader *fast, struct at_etm_reader *slow,
                                struct at_verification *verdict)
{
    const struct at_etm_event *a, *b;
    do {
        AT_TRY(next_step(fast, &a));
        AT_TRY(next_step(slow, &b));
        if (!agree(a, b))
            break;
        verdict->agreed += a && a->type == AT_ETM_RANGE;
    } while (a);
    if (agree(a, b))
        return NULL;
    const struct at_extent *extent = fast->extent;
    at_buffer_printf(&verdict->difference,
                     "trace id 0x%x in the block at offset 0x%" PRIx64
                     " of buffer %s, after %" PRIu64 " ranges: ",
                     extent->unit->trace_id, extent->block->stream_offset + extent->frames.at,
                     fast->session->capture->streams.items[extent->stream].name, verdict->agreed);
    describe(&verdict->difference, "fast", a);
    describe(&verdict->difference, ", and OpenCSD", b);
    return at_buffer_check(&verdict->difference);
}

AT_DEFINE_AUTO(struct at_etm_reader, at_etm_reader_destroy)

static struct at_error *verify_extent(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct verifier *verifier = context;
    const struct at_extent *extent = &verifier->plan.extents.items[index];
    AT_AUTO(at_etm_reader_destroyp) struct at_etm_reader *fast = NULL;
    AT_AUTO(at_etm_reader_destroyp) struct at_etm_reader *slow = NULL;
    AT_TRY(at_etm_reader_create(verifier->session, &fast));
    AT_TRY(at_etm_reader_create(verifier->session, &slow));
    AT_TRY(at_etm_reader_start(fast, extent, AT_ENGINE_FAST, AT_WANT_COUNTS));
    AT_TRY(at_etm_reader_skip(fast));
    verifier->verdicts[index].handed_over = at_engine_refusal(fast->engine) != NULL;
    if (verifier->verdicts[index].handed_over)
        return NULL;
    AT_TRY(at_etm_reader_start(fast, extent, AT_ENGINE_FAST, AT_WANT_EVENTS));
    AT_TRY(at_etm_reader_start(slow, extent, AT_ENGINE_OPENCSD, AT_WANT_EVENTS));
    fast->quiet = true;
    slow->quiet = true;
    return compare(fast, slow, &verifier->verdicts[index]);
}

static void verifier_deinit(struct verifier *verifier)
{
    for (size_t i = 0; verifier->verdicts && i < verifier->plan.extents.count; i++)
        at_buffer_deinit(&verifier->verdicts[i].difference);
    free(verifier->verdicts);
    at_plan_deinit(&verifier->plan);
}

struct at_error *at_etm_verify(struct at_pass *pass, struct at_verification *ret)
{
    struct at_session *session = pass->session;

    AT_AUTO(verifier_deinit) struct verifier verifier = {.session = session};
    AT_TRY(at_plan_init(&verifier.plan, pass, false));
    verifier.verdicts = calloc(verifier.plan.extents.count + 1, sizeof(*verifier.verdicts));
    AT_TRY_ALLOC(verifier.verdicts);
    AT_TRY(at_parallel_for(session->options.threads, verifier.plan.extents.count, verify_extent,
                           &verifier));
    for (size_t i = 0; i < verifier.plan.extents.count; i++) {
        const struct at_verification *verdict = &verifier.verdicts[i];
        ret->agreed += verdict->agreed;
        ret->handed_over += verdict->handed_over;
        if (!ret->difference.size)
            at_buffer_append(&ret->difference, verdict->difference.data, verdict->difference.size);
    }
    return at_buffer_check(&ret->difference);
}
