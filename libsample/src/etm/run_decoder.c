#include "etm/run_decoder.h"

#include "support/a64.h"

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

/* Where the code is not the file's own, any instruction may be one. */
static bool may_be_indirect_branch(const struct at_binary *binary, uint64_t offset)
{
    if (!binary->image || binary->yields_to_dumps)
        return true;
    struct at_span code = at_image_code(binary->image, offset);
    if (code.size < sizeof(uint32_t))
        return true;
    enum at_a64_class type = at_a64_classify(at_load32(code.data)).type;
    return type >= AT_A64_INDIRECT_JUMP && type <= AT_A64_EXCEPTION_RETURN;
}

static uint64_t naming_at(void *context, uint32_t binary, uint64_t offset)
{
    enum {
        NO_ZONE,
        NAMED,
        UNNAMED
    };
    const struct at_run_decoder *decoder = context;
    if (at_window_holds(decoder->limits.stops, offset) &&
        may_be_indirect_branch(&decoder->session->binaries.items[binary], offset))
        return NO_ZONE;
    struct at_image *image = at_session_image(decoder->session, binary);
    uint64_t address;
    bool is_named =
        image && at_image_address(image, offset, &address) && at_image_function(image, address);
    return is_named ? NAMED : UNNAMED;
}

struct at_error *at_run_decoder_create(struct at_session *session, struct at_run_limits limits,
                                       struct at_run_decoder **ret)
{
    struct at_run_decoder *decoder = calloc(1, sizeof(*decoder));
    AT_TRY_ALLOC(decoder);
    decoder->session = session;
    decoder->limits = limits;
    at_function_table_init(&decoder->functions, session);
    struct at_code_source code = {find_code, decoder, limits.joins_calls ? naming_at : function_at,
                                  limits.joins_calls};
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
