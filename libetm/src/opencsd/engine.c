/* The engine that OpenCSD drives. It gives every range by itself, even when counts would do. */
#include "opencsd/elements.h"

static struct at_opencsd_engine *self_of(const void *engine)
{
    return (struct at_opencsd_engine *)engine;
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
                                       const ocsd_generic_trace_elem *element)
{
    (void)index, (void)id;
    struct at_opencsd_engine *self = self_of(context);
    at_opencsd_translate(self, element);
    return self->engine.queue.count >= self->engine.queue_limit ? OCSD_RESP_WAIT : OCSD_RESP_CONT;
}

/* It asks for a page of its cache, which may reach past the mapping. */
static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
                          uint32_t wanted, uint8_t *out)
{
    (void)space;
    struct at_span code = at_opencsd_code(self_of(context), address);
    uint32_t size = (uint32_t)AT_MIN(wanted, code.size);
    if (size)
        memcpy(out, code.data, size);
    return size;
}

static struct at_error *start(struct at_engine *engine, const struct at_unit_config *config)
{
    struct at_opencsd_engine *self = self_of(engine);
    if (at_opencsd_refusal(config))
        return at_error_create("cannot decode %s: %s", at_protocol_title(config->protocol),
                               at_opencsd_refusal(config));
    self->query = (struct at_code_query){.context.el = -1};
    self->code = (struct at_code){0};
    self->astray = false;
    self->tree.client.splits_at_untaken = engine->output != AT_WANT_EVENTS;
    return at_tree_start(&self->tree, config);
}

static void feed(struct at_engine *engine, struct at_span bytes)
{
    self_of(engine)->tree.driver.input = bytes;
}

static void finish(struct at_engine *engine)
{
    self_of(engine)->tree.driver.finishing = true;
}

static void decode(struct at_engine *engine)
{
    enum at_driver_status status = AT_DRIVER_STEPPED;
    while (!engine->queue.count && status != AT_DRIVER_IDLE) {
        status = at_tree_step(&self_of(engine)->tree);
        if (status == AT_DRIVER_FAILED)
            at_engine_push_gap(engine, AT_GAP_LOSS);
    }
}

static void destroy(struct at_engine *engine)
{
    at_tree_deinit(&self_of(engine)->tree);
    free(engine);
}

struct at_engine *at_opencsd_engine_create(void)
{
    static const struct at_backend backend = {start, feed, finish, decode, destroy, NULL, NULL};
    struct at_opencsd_engine *self = calloc(1, sizeof(*self));
    if (!self)
        return NULL;
    self->engine.backend = &backend;
    self->tree.client =
        (struct at_tree_client){on_element, read_code, NULL, self, .totals = &self->engine.totals};
    return &self->engine;
}
