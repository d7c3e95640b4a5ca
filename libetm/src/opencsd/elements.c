#include "opencsd/elements.h"

#include "support/a64.h"
#include "support/aarch32.h"

static void set_ticks(struct at_opencsd_engine *self, uint64_t ticks)
{
    self->query.ticks = ticks;
    if (ticks >= self->code.until_ticks)
        self->code.size = 0;
}

struct at_span at_opencsd_code(struct at_opencsd_engine *self, uint64_t address)
{
    struct at_code *code = &self->code;
    /* OpenCSD reads the code for an atom before it gives out the timestamp ahead of that atom. */
    if (self->tree.ticks && self->tree.ticks != self->query.ticks)
        set_ticks(self, self->tree.ticks);
    if (address - code->start >= code->size) {
        self->query.address = address;
        self->engine.code.find(self->engine.code.context, &self->query, code);
    }
    uint64_t offset = address - code->start;
    return code->bytes && offset < code->size
               ? (struct at_span){code->bytes + offset, code->size - offset}
               : (struct at_span){0};
}

static enum at_ending ending_of(const ocsd_generic_trace_elem *element)
{
    bool links = element->last_i_subtype == OCSD_S_INSTR_BR_LINK;
    if (element->last_i_type == OCSD_INSTR_BR)
        return links ? AT_ENDING_CALL : AT_ENDING_JUMP;
    if (element->last_i_type != OCSD_INSTR_BR_INDIRECT)
        return AT_ENDING_OTHER;
    switch (element->last_i_subtype) {
    case OCSD_S_INSTR_V8_RET:
    case OCSD_S_INSTR_V7_IMPLIED_RET:
        return AT_ENDING_RETURN;
    case OCSD_S_INSTR_V8_ERET:
        return AT_ENDING_EXCEPTION_RETURN;
    default:
        return links ? AT_ENDING_INDIRECT_CALL : AT_ENDING_INDIRECT_JUMP;
    }
}

/* OpenCSD knows only some of the ways in which A32 and T32 code returns. */
static enum at_ending refine_jump(struct at_span code, const struct at_range *range)
{
    if (code.size < 2 || code.size < (range->isa == AT_ISA_A32 ? 4 : at_t32_size(code.data)))
        return AT_ENDING_INDIRECT_JUMP;
    enum at_aarch32_class type = range->isa == AT_ISA_A32
                                     ? at_a32_classify(at_load32(code.data), 0).type
                                     : at_t32_classify(code.data, 0).type;
    if (type == AT_AARCH32_EXCEPTION_RETURN)
        return AT_ENDING_EXCEPTION_RETURN;
    return type == AT_AARCH32_RETURN ? AT_ENDING_RETURN : AT_ENDING_INDIRECT_JUMP;
}

/* Whether OpenCSD ran past a branch that it does not know. */
static bool passes_recent_branch(struct at_span code, const struct at_range *range)
{
    size_t size = range->size - (range->ending == AT_ENDING_OTHER ? 0U : range->last_size);
    for (size_t at = 0; at + 4 <= AT_MIN(size, code.size); at += 4) {
        if (at_a64_is_recent_branch(at_load32(code.data + at)))
            return true;
    }
    return false;
}

/* WLS, LE and their tail-predicated forms. */
static bool passes_loop_branch(struct at_span code, const struct at_range *range)
{
    size_t size = range->size - (range->ending == AT_ENDING_OTHER ? 0U : range->last_size);
    for (size_t at = 0; at + 4 <= AT_MIN(size, code.size); at += at_t32_size(code.data + at)) {
        if ((at_load32(code.data + at) & 0xf001ff80) == 0xc001f000)
            return true;
    }
    return false;
}

static void check_range(struct at_opencsd_engine *self, const struct at_range *range)
{
    struct at_etm_totals *totals = &self->engine.totals;
    if (range->isa == AT_ISA_A64 &&
        passes_recent_branch(at_opencsd_code(self, range->start), range))
        totals->doubts |= AT_DOUBT_NEW_BRANCHES;
    if (self->tree.config.architecture == AT_ARCH_V8_1_M &&
        passes_loop_branch(at_opencsd_code(self, range->start), range)) {
        totals->doubts |= AT_DOUBT_LOOP_BRANCHES;
        at_engine_push_gap(&self->engine, AT_GAP_LOSS);
        self->astray = true;
    }
}

static void add_range(struct at_opencsd_engine *self, const ocsd_generic_trace_elem *element)
{
    struct at_range range = {
        .start = element->st_addr,
        .size = (uint32_t)(element->en_addr - element->st_addr),
        .instructions = element->num_instr_range,
        .ending = (uint8_t)ending_of(element),
        .isa = element->isa == ocsd_isa_aarch64 ? AT_ISA_A64
               : element->isa == ocsd_isa_arm   ? AT_ISA_A32
                                                : AT_ISA_T32,
        .is_part = self->tree.at_source_address && !element->last_instr_exec,
        .times = 1,
        .taken = element->last_instr_exec,
    };
    range.last_size =
        (uint8_t)AT_MIN(range.isa == AT_ISA_A64 ? 4U : element->last_instr_sz, range.size);
    range.conditional = element->last_instr_cond && range.ending != AT_ENDING_OTHER;
    if (!self->astray)
        check_range(self, &range);
    struct at_span last = at_opencsd_code(self, at_range_last(&range));
    bool may_return = range.ending == AT_ENDING_INDIRECT_JUMP || range.ending == AT_ENDING_RETURN;
    if (range.isa != AT_ISA_A64 && may_return)
        range.ending = (uint8_t)refine_jump(last, &range);
    range.image = self->code.image;
    range.bias = self->code.bias;
    if (!self->astray)
        at_engine_push(&self->engine, (struct at_etm_event){AT_ETM_RANGE, .range = range});
}

/* An id that a packet leaves out is unchanged. */
static void add_context(struct at_opencsd_engine *self, const ocsd_pe_context *given)
{
    struct at_etm_context *context = &self->query.context;
    context->el = (int8_t)(given->el_valid ? given->exception_level : -1);
    context->context_id = given->ctxt_id_valid ? given->context_id : context->context_id;
    context->vmid = given->vmid_valid ? given->vmid : context->vmid;
    context->has_context_id |= given->ctxt_id_valid;
    context->has_vmid |= given->vmid_valid;
    self->code.size = 0;
    at_engine_push(&self->engine, (struct at_etm_event){AT_ETM_CONTEXT, .context = *context});
}

static void add_gap(struct at_opencsd_engine *self, enum at_gap kind)
{
    self->astray = false;
    at_engine_push_gap(&self->engine, kind);
}

static bool is_loss(unsync_info_t reason)
{
    return reason != UNSYNC_UNKNOWN && reason != UNSYNC_INIT_DECODER &&
           reason != UNSYNC_RESET_DECODER && reason != UNSYNC_EOT;
}

static void add_end(struct at_opencsd_engine *self, unsync_info_t reason)
{
    if (reason == UNSYNC_EOT)
        at_engine_push_value(&self->engine, AT_ETM_END, 0);
    else
        add_gap(self, AT_GAP_LOSS);
}

static void add_timestamp(struct at_opencsd_engine *self, uint64_t ticks)
{
    set_ticks(self, ticks);
    at_engine_push_value(&self->engine, AT_ETM_TIMESTAMP, ticks);
}

void at_opencsd_translate(struct at_opencsd_engine *self, const ocsd_generic_trace_elem *element)
{
    struct at_engine *engine = &self->engine;
    switch (element->elem_type) {
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
        add_range(self, element);
        break;
    case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
        add_context(self, &element->context);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION:
        at_engine_push(engine, (struct at_etm_event){
                                   AT_ETM_EXCEPTION,
                                   .exception = {element->excep_ret_addr ? element->en_addr : 0,
                                                 element->exception_number,
                                                 element->excep_ret_addr && element->en_addr}});
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
        at_engine_push_value(engine, AT_ETM_EXCEPTION_RETURN, 0);
        break;
    case OCSD_GEN_TRC_ELEM_TIMESTAMP:
        /* Its cycle count is not one of those that add up. */
        add_timestamp(self, element->timestamp);
        return;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC:
        if (!self->astray)
            at_engine_push_value(engine, AT_ETM_NO_CODE, element->st_addr);
        break;
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
        at_engine_push_value(engine, AT_ETM_NO_PATH, element->num_instr_range);
        break;
    case OCSD_GEN_TRC_ELEM_NO_SYNC:
        add_gap(self, is_loss(element->unsync_eot_info) ? AT_GAP_LOSS : AT_GAP_NO_SYNC);
        break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON:
        add_gap(self,
                element->trace_on_reason == TRACE_ON_OVERFLOW ? AT_GAP_LOSS : AT_GAP_TRACE_ON);
        break;
    case OCSD_GEN_TRC_ELEM_EO_TRACE:
        add_end(self, element->unsync_eot_info);
        break;
    default:
        break;
    }
    /* A count that the unit calls unknown comes as 0. */
    if (element->has_cc && element->cycle_count)
        at_engine_push_value(engine, AT_ETM_CYCLES, element->cycle_count);
}
