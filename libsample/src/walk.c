#include "sample/walk.h"

#include "record/record.h"

typedef AT_VECTOR(struct at_step) step_list;

struct walk {
    at_step_fn *take;
    void *context;
    bool has_path;
    step_list *batches; /* one for each worker */
};

/* A range carries its own branch, so most of the samples of branches would repeat it. */
static bool is_step(const struct walk *walk, const struct at_sample *sample)
{
    if (!walk->has_path)
        return at_rec_saw(sample->record, AT_EV_RETIRED);
    return sample->event == AT_EVENT_NONE || sample->kind == AT_KIND_EXCEPTION ||
           sample->kind == AT_KIND_EXCEPTION_RETURN ||
           sample->flags & (AT_FLAG_TRACE_BEGIN | AT_FLAG_TRACE_END);
}

static struct at_error *add(void *context, unsigned worker, const struct at_sample *sample)
{
    struct walk *walk = context;
    if (!is_step(walk, sample))
        return NULL;
    struct at_step step = {
        .time = sample->time,
        .ip = sample->ip,
        .target = sample->target,
        .place = sample->place,
        .target_place = sample->target_place,
        .range = sample->range,
        .who = sample->who,
        .stream = sample->stream,
        .unit = sample->unit,
        .flags = sample->flags,
        .kind = sample->kind,
        .exception = sample->exception,
        .is_range = walk->has_path && sample->event == AT_EVENT_NONE,
        .has_ip = sample->has_ip,
        .has_target = sample->has_target,
    };

    AT_TRY_ALLOC(at_vector_push(&walk->batches[worker], step));
    return NULL;
}

static struct at_error *flush(void *context, unsigned worker)
{
    struct walk *walk = context;
    step_list *batch = &walk->batches[worker];
    at_vector_for_each (step, batch)
        AT_TRY(walk->take(walk->context, step));
    batch->count = 0;
    return NULL;
}

struct at_error *at_session_walk(struct at_session *session, at_step_fn *take, void *context,
                                 struct at_pass_account *ret_account)
{
    struct walk walk = {take, context, at_session_gives(session, AT_GIVES_PATH),
                        calloc(session->options.threads, sizeof(step_list))};
    AT_TRY_ALLOC(walk.batches);
    struct at_stream_request request = {.detail = AT_DETAIL_FUNCTION, .target_sites = true};
    if (walk.has_path)
        request =
            (struct at_stream_request){.itrace.events = 1U << AT_EVENT_BRANCH, .ranges = true};
    struct at_error *error = at_session_stream(
        session, &request, &(struct at_sample_sink){add, flush, &walk, NULL}, ret_account);
    for (unsigned i = 0; i < session->options.threads; i++)
        at_vector_deinit(&walk.batches[i]);
    free(walk.batches);
    return error;
}
