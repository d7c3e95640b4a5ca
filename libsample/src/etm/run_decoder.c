#include "etm/run_decoder.h"

static void find_code(void *context, const struct at_code_query *query, struct at_code *ret)
{
    struct at_run_decoder *decoder = context;
    at_cpu_state_set(&decoder->state, &query->context, query->ticks);
    at_cpu_state_find_code(&decoder->state, query->address, ret);
}

static uint64_t function_at(void *context, uint32_t image, uint64_t offset)
{
    struct at_run_decoder *decoder = context;
    return at_function_table_identify(&decoder->functions, (struct at_place){offset, image});
}

struct at_error *at_run_decoder_create(struct at_session *session, struct at_run_decoder **ret)
{
    struct at_run_decoder *decoder = calloc(1, sizeof(*decoder));
    AT_TRY_ALLOC(decoder);
    decoder->session = session;
    at_function_table_init(&decoder->functions, session);
    struct at_code_source code = {find_code, decoder, function_at};
    struct at_error *error = at_engine_create(AT_ENGINE_FAST, code, AT_WANT_RUNS, &decoder->engine);
    if (error)
        at_run_decoder_destroy(decoder);
    else
        *ret = decoder;
    return error;
}

void at_run_decoder_destroy(struct at_run_decoder *decoder)
{
    if (!decoder)
        return;
    at_engine_destroy(decoder->engine);
    at_function_table_deinit(&decoder->functions);
    free(decoder);
}

struct at_error *at_run_decoder_start(struct at_run_decoder *decoder,
                                      const struct at_extent *extent,
                                      const struct at_checkpoint *from)
{
    at_cpu_state_start(&decoder->state, decoder->session, extent);
    at_engine_want(decoder->engine, AT_WANT_RUNS);
    AT_TRY(at_engine_start(decoder->engine, &extent->unit->config));
    if (from)
        at_engine_resume(decoder->engine, from);
    return NULL;
}

struct at_span at_run_decoder_read(struct at_run_decoder *decoder, struct at_deframer *frames)
{
    return at_deframer_read(frames, decoder->state.extent->id, decoder->room,
                            sizeof(decoder->room));
}

struct at_error *at_run_decoder_feed(struct at_run_decoder *decoder, struct at_span bytes,
                                     at_event_list *events)
{
    at_engine_feed(decoder->engine, bytes);
    if (events)
        return at_engine_append(decoder->engine, events);
    at_engine_want(decoder->engine, AT_WANT_TOTALS);
    const struct at_etm_event *dropped;
    for (size_t count = 1; count;)
        AT_TRY(at_engine_next(decoder->engine, &dropped, &count));
    return NULL;
}
