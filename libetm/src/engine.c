#include "stretch.h"

enum {
    QUEUE_LIMIT = 512
};

struct at_error *at_engine_create(enum at_engine_type type, struct at_code_source code,
                                  enum at_engine_output output, struct at_engine **ret)
{
    struct at_engine *engine =
        type == AT_ENGINE_FAST ? at_fast_engine_create() : at_opencsd_engine_create();
    AT_TRY_ALLOC(engine);
    engine->code = code;
    engine->output = output;
    engine->queue_limit = QUEUE_LIMIT;
    *ret = engine;
    return NULL;
}

void at_engine_destroy(struct at_engine *engine)
{
    if (!engine)
        return;
    at_vector_deinit(&engine->queue);
    engine->backend->destroy(engine);
}

void at_engine_want(struct at_engine *engine, enum at_engine_output output)
{
    engine->output = output;
}

void at_engine_hurry(struct at_engine *engine)
{
    engine->is_hurried = true;
}

struct at_error *at_engine_start(struct at_engine *engine, const struct at_unit_config *config)
{
    engine->totals = (struct at_etm_totals){0};
    engine->queue.count = engine->lent = 0;
    engine->is_finishing = false;
    at_stretch_trust(engine);
    return engine->backend->start(engine, config);
}

void at_engine_feed(struct at_engine *engine, struct at_span bytes)
{
    engine->backend->feed(engine, bytes);
}

void at_engine_finish(struct at_engine *engine)
{
    engine->is_finishing = true;
    engine->backend->finish(engine);
}

static void remove_lent(struct at_engine *engine)
{
    if (!engine->lent)
        return;
    engine->queue.count -= engine->lent;
    engine->stretch_start -= engine->has_stretch ? engine->lent : 0;
    engine->probation_start -= engine->probation ? engine->lent : 0;
    memmove(engine->queue.items, engine->queue.items + engine->lent,
            engine->queue.count * sizeof(*engine->queue.items));
    engine->lent = 0;
}

struct at_error *at_engine_next(struct at_engine *engine, const struct at_etm_event **ret,
                                size_t *ret_count)
{
    remove_lent(engine);
    engine->backend->decode(engine);
    if (engine->is_hurried)
        at_stretch_trust(engine);
    if (engine->is_finishing && !at_engine_ready(engine))
        at_stretch_end_probation(engine);
    engine->lent = at_engine_ready(engine);
    *ret = engine->queue.items;
    *ret_count = engine->lent;
    return engine->failed ? at_error_no_memory() : NULL;
}

struct at_error *at_engine_append(struct at_engine *engine, at_event_list *events)
{
    at_event_list own = engine->queue;
    engine->queue = *events;
    engine->queue_limit = SIZE_MAX;
    engine->backend->decode(engine);
    at_stretch_trust(engine);
    *events = engine->queue;
    engine->queue = own;
    engine->queue_limit = QUEUE_LIMIT;
    return engine->failed ? at_error_no_memory() : NULL;
}

const struct at_etm_totals *at_engine_totals(const struct at_engine *engine)
{
    return &engine->totals;
}

void at_etm_totals_add(struct at_etm_totals *sum, const struct at_etm_totals *part)
{
    sum->decoded_bytes += part->decoded_bytes;
    sum->lead_in_bytes += part->lead_in_bytes;
    sum->damaged_bytes += part->damaged_bytes;
    if (!sum->gaps)
        sum->first_gap_reason = part->first_gap_reason;
    sum->gaps += part->gaps;
    sum->overflows += part->overflows;
    sum->atoms += part->atoms;
    at_mismatches_add(&sum->mismatches, &part->mismatches);
    sum->doubts |= part->doubts;
}

const char *at_engine_refusal(const struct at_engine *engine)
{
    return engine->refusal;
}

void at_engine_pause(struct at_engine *engine, struct at_checkpoint *ret)
{
    remove_lent(engine);
    at_stretch_trust(engine);
    engine->backend->pause(engine, ret);
}

void at_engine_resume(struct at_engine *engine, const struct at_checkpoint *checkpoint)
{
    engine->backend->resume(engine, checkpoint);
}

const char *at_doubt_text(enum at_doubt doubt)
{
    static const char *const texts[AT_DOUBT_KINDS] = {
        "misreads the return stack in this trace",
        "can misread speculative trace",
        "can misread Q elements",
        "mistakes instrumentation packets for damaged trace",
    };
    return texts[__builtin_ctz(doubt)];
}
