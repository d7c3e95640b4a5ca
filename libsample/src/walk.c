#include "sample/walk.h"

#include "record/record.h"

struct batch {
    AT_VECTOR(struct at_step) steps;
    AT_VECTOR(struct at_caller) callers; /* of one step after another */
};

struct walk {
    at_step_fn *take;
    void *context;
    bool has_path;
    struct batch *batches; /* one for each worker */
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
        .caller_count = sample->caller_count,
        .has_more_callers = sample->has_more_callers,
        .flags = sample->flags,
        .kind = sample->kind,
        .exception = sample->exception,
        .is_range = walk->has_path && sample->event == AT_EVENT_NONE,
        .has_ip = sample->has_ip,
        .has_target = sample->has_target,
    };

    struct batch *batch = &walk->batches[worker];
    AT_TRY_ALLOC(at_vector_push(&batch->steps, step));
    for (size_t i = 0; i < sample->caller_count; i++)
        AT_TRY_ALLOC(at_vector_push(&batch->callers, sample->callers[i]));
    return NULL;
}

static struct at_error *flush(void *context, unsigned worker)
{
    struct walk *walk = context;
    struct batch *batch = &walk->batches[worker];
    size_t callers = 0;
    at_vector_for_each (step, &batch->steps) {
        step->callers = step->caller_count ? batch->callers.items + callers : NULL;
        callers += step->caller_count;
        AT_TRY(walk->take(walk->context, step));
    }
    batch->steps.count = batch->callers.count = 0;
    return NULL;
}

struct at_error *at_session_walk_calls(struct at_session *session, unsigned callers,
                                       at_step_fn *take, void *context,
                                       struct at_pass_account *ret_account)
{
    struct walk walk = {take, context, at_session_gives(session, AT_GIVES_PATH),
                        calloc(session->options.threads, sizeof(struct batch))};
    AT_TRY_ALLOC(walk.batches);
    struct at_stream_request request = {.detail = AT_DETAIL_FUNCTION, .target_sites = true};
    if (walk.has_path)
        request = (struct at_stream_request){
            .itrace = {.events = 1U << AT_EVENT_BRANCH, .call_chain = callers}, .ranges = true};
    struct at_error *error = at_session_stream(
        session, &request, &(struct at_sample_sink){add, flush, &walk, NULL}, ret_account);
    for (unsigned i = 0; i < session->options.threads; i++) {
        at_vector_deinit(&walk.batches[i].steps);
        at_vector_deinit(&walk.batches[i].callers);
    }
    free(walk.batches);
    return error;
}

struct at_error *at_session_walk(struct at_session *session, at_step_fn *take, void *context,
                                 struct at_pass_account *ret_account)
{
    return at_session_walk_calls(session, 0, take, context, ret_account);
}
