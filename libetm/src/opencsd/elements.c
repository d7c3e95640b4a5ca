#include "opencsd/elements.h"

static enum at_isa isa_of(const ocsd_generic_trace_elem *element)
{
    if (element->isa == ocsd_isa_aarch64)
        return AT_ISA_A64;
    return element->isa == ocsd_isa_arm ? AT_ISA_A32 : AT_ISA_T32;
}

static void add_range(struct at_opencsd_engine *self, uint32_t index,
                      const ocsd_generic_trace_elem *element)
{
    struct at_opencsd_range range = {
        .start = element->st_addr,
        .last = element->en_addr - (isa_of(element) == AT_ISA_T32 ? element->last_instr_sz : 4),
        .end = element->en_addr,
        .isa = isa_of(element),
        .taken = element->last_instr_exec,
        .ends_at_waypoint = element->last_i_type != OCSD_INSTR_OTHER,
    };
    at_audit_take_range(&self->audit, index, &range);
}

/* An id that a packet leaves out is unchanged. */
static void add_context(struct at_opencsd_engine *self, const ocsd_pe_context *given)
{
    struct at_etm_context *context = &self->code.query.context;
    context->el = (int8_t)(given->el_valid ? given->exception_level : -1);
    context->context_id = given->ctxt_id_valid ? given->context_id : context->context_id;
    context->vmid = given->vmid_valid ? given->vmid : context->vmid;
    context->has_context_id |= given->ctxt_id_valid;
    context->has_vmid |= given->vmid_valid;
    self->code.code.size = 0;
    at_engine_push(&self->engine, (struct at_etm_event){AT_ETM_CONTEXT, .context = *context});
}

static bool is_loss(unsync_info_t reason)
{
    return reason != UNSYNC_UNKNOWN && reason != UNSYNC_INIT_DECODER &&
           reason != UNSYNC_RESET_DECODER && reason != UNSYNC_EOT;
}

static void add_end(struct at_opencsd_engine *self, unsync_info_t reason)
{
    at_audit_finish(&self->audit);
    if (reason == UNSYNC_EOT)
        at_engine_push_value(&self->engine, AT_ETM_END, 0);
    else
        at_engine_push_gap(&self->engine, AT_GAP_LOSS);
}

static uint64_t from_gray_code(uint64_t code)
{
    uint64_t value = 0;
    for (; code; code >>= 1)
        value ^= code;
    return value;
}

/* OpenCSD gives a timestamp's bits as they were sent. */
static void add_timestamp(struct at_opencsd_engine *self, uint64_t bits)
{
    uint64_t ticks = at_unit_has_gray_timestamps(&self->tree.config) ? from_gray_code(bits) : bits;
    at_code_reader_set_ticks(&self->code, ticks);
    at_engine_push_value(&self->engine, AT_ETM_TIMESTAMP, ticks);
}

static void add_exception(struct at_opencsd_engine *self, const ocsd_generic_trace_elem *element)
{
    uint64_t address = element->excep_ret_addr ? element->en_addr : 0;
    bool has_address = element->excep_ret_addr;
    if (at_protocol_is_v4(self->tree.config.protocol) && has_address) {
        at_audit_run_to_exception(&self->audit, element->exception_number, address);
        has_address = at_v4_exception_has_address(element->exception_number, address);
    } else if (self->tree.config.protocol == AT_PROTOCOL_ETMV3) {
        has_address = at_audit_find_stopped(&self->audit, &address);
    } else if (self->audit.state != AT_AUDIT_KNOWN) {
        /* PTM's is only as good as the path that led there. */
        address = 0;
        has_address = false;
    }
    if (!element->excep_data_marker)
        at_audit_leave(&self->audit);
    at_engine_push(
        &self->engine,
        (struct at_etm_event){AT_ETM_EXCEPTION,
                              .exception = {address, element->exception_number, has_address}});
}

void at_opencsd_translate(struct at_opencsd_engine *self, uint32_t index,
                          const ocsd_generic_trace_elem *element)
{
    struct at_engine *engine = &self->engine;
    switch (element->elem_type) {
    case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
        add_range(self, index, element);
        break;
    case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
        add_context(self, &element->context);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION:
        add_exception(self, element);
        break;
    case OCSD_GEN_TRC_ELEM_EXCEPTION_RET:
        at_engine_push_value(engine, AT_ETM_EXCEPTION_RETURN, 0);
        break;
    case OCSD_GEN_TRC_ELEM_TIMESTAMP:
        /* Its cycle count is not one of those that add up. */
        add_timestamp(self, element->timestamp);
        return;
    case OCSD_GEN_TRC_ELEM_ADDR_NACC:
        at_audit_take_no_code(&self->audit, index, element->st_addr);
        break;
    case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
        at_audit_leave(&self->audit);
        at_engine_push_value(engine, AT_ETM_NO_PATH, element->num_instr_range);
        break;
    case OCSD_GEN_TRC_ELEM_MEMTRANS:
        if (element->mem_trans == OCSD_MEM_TRANS_FAIL)
            at_audit_leave(&self->audit);
        break;
    case OCSD_GEN_TRC_ELEM_NO_SYNC:
        at_audit_leave(&self->audit);
        at_engine_push_gap(engine,
                           is_loss(element->unsync_eot_info) ? AT_GAP_LOSS : AT_GAP_NO_SYNC);
        break;
    case OCSD_GEN_TRC_ELEM_TRACE_ON:
        at_audit_take_trace_on(&self->audit);
        at_engine_push_gap(engine, element->trace_on_reason == TRACE_ON_OVERFLOW ? AT_GAP_LOSS
                                                                                 : AT_GAP_TRACE_ON);
        break;
    case OCSD_GEN_TRC_ELEM_EO_TRACE:
        add_end(self, element->unsync_eot_info);
        break;
    default:
        break;
    }
    /* A count that the unit calls unknown comes as 0. One at a start is of the pause before it. */
    bool is_start = element->elem_type == OCSD_GEN_TRC_ELEM_TRACE_ON ||
                    element->elem_type == OCSD_GEN_TRC_ELEM_PE_CONTEXT;
    if (element->has_cc && element->cycle_count && !is_start)
        at_engine_push_value(engine, AT_ETM_CYCLES, element->cycle_count);
}
