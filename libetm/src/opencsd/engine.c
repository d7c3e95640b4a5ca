/* The engine that OpenCSD drives. It gives every range by itself, even when counts would do. */
#include "opencsd/elements.h"

static struct at_opencsd_engine *self_of(const void *engine)
{
    return (struct at_opencsd_engine *)engine;
}

static ocsd_datapath_resp_t on_element(const void *context, ocsd_trc_index_t index, uint8_t id,
                                       const ocsd_generic_trace_elem *element)
{
    (void)id;
    struct at_opencsd_engine *self = self_of(context);
    at_opencsd_translate(self, (uint32_t)index, element);
    bool is_full = at_engine_ready(&self->engine) >= self->engine.queue_limit;
    return is_full ? OCSD_RESP_WAIT : OCSD_RESP_CONT;
}

static void before_packet(void *context, ocsd_trc_index_t index, const void *packet)
{
    struct at_opencsd_engine *self = context;
    at_audit_take_packet(&self->audit, (uint32_t)index, packet);
}

/* It asks for a page of its cache, which may reach past the mapping. */
static uint32_t read_code(const void *context, ocsd_vaddr_t address, ocsd_mem_space_acc_t space,
                          uint32_t wanted, uint8_t *out)
{
    (void)space;
    struct at_opencsd_engine *self = self_of(context);
    /* OpenCSD reads the code for an atom before it gives out the timestamp ahead of that atom. */
    if (self->tree.ticks && self->tree.ticks != self->code.query.ticks)
        at_code_reader_set_ticks(&self->code, self->tree.ticks);
    enum at_isa isa = self->tree.is_a64 ? AT_ISA_A64 : AT_ISA_A32;
    if (self->tree.config.architecture == AT_ARCH_V8_1_M)
        isa = AT_ISA_T32;
    return (uint32_t)at_code_reader_copy(&self->code, address, isa, out, wanted);
}

static struct at_error *start(struct at_engine *engine, const struct at_unit_config *config)
{
    struct at_opencsd_engine *self = self_of(engine);
    if (at_opencsd_refusal(config))
        return at_error_create("cannot decode %s: %s", at_protocol_title(config->protocol),
                               at_opencsd_refusal(config));
    self->code =
        (struct at_code_reader){engine->code, at_walk_rules(config), .query.context.el = -1};
    AT_TRY(at_tree_start(&self->tree, config));
    at_audit_start(&self->audit, engine, &self->code, &self->tree.config);
    return NULL;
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
    while (!at_engine_ready(engine) && status != AT_DRIVER_IDLE) {
        status = at_tree_step(&self_of(engine)->tree);
        if (status == AT_DRIVER_FAILED) {
            at_audit_take_failure(&self_of(engine)->audit);
            at_engine_push_gap(engine, AT_GAP_LOSS);
        }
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
    self->tree.client = (struct at_tree_client){on_element, read_code, before_packet,
                                                .context = self, .totals = &self->engine.totals};
    return &self->engine;
}
