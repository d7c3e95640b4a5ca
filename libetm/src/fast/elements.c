/* What each packet means for the path. Where the architecture leaves a choice, OpenCSD's is taken.
 */
#include "fast/state.h"

enum {
    MOST_HELD = 4096
};

static void release_held(struct at_fast_engine *self)
{
    at_vector_for_each (event, &self->held)
        at_engine_push(&self->engine, *event);
    self->held.count = 0;
}

/* A caller that wants counts needs none of these. */
static void hold(struct at_fast_engine *self, struct at_etm_event event)
{
    if (at_fast_counts(self))
        return;
    self->engine.failed |= !at_vector_push(&self->held, event);
    if (self->held.count >= MOST_HELD || self->engine.is_hurried)
        release_held(self);
}

/* Times and cycle counts are true even if no instruction follows them. */
static void release_times(struct at_fast_engine *self, bool up_to_a_gap)
{
    at_vector_for_each (event, &self->held) {
        if (up_to_a_gap && (event->type == AT_ETM_GAP || event->type == AT_ETM_EXCEPTION_RETURN))
            break;
        if (event->type == AT_ETM_TIMESTAMP || event->type == AT_ETM_CYCLES)
            at_engine_push(&self->engine, *event);
    }
    self->held.count = 0;
}

static void lose_sync(struct at_fast_engine *self, enum at_fast_sync sync)
{
    struct at_fast_state *state = &self->state;
    at_fast_forget_windows(self);
    self->held.count = 0;
    state->sync = (uint8_t)sync;
    at_fast_leave_path(self);
    state->needs_context = true;
    state->exception = 0;
    state->exception_is_target = false;
    at_return_stack_clear(&state->returns);
    if (!at_fast_counts(self))
        at_engine_push_gap(&self->engine, AT_GAP_LOSS);
}

static void count_damage(struct at_fast_engine *self, const char *reason)
{
    if (self->state.bytes_are == AT_BYTES_DECODED)
        at_etm_totals_add_gap(&self->engine.totals, reason);
    self->state.bytes_are = AT_BYTES_DAMAGED;
}

static void restart(struct at_fast_engine *self, enum at_fast_sync sync)
{
    lose_sync(self, sync);
    self->state.is_64_bit = self->state.overflowed = false;
    self->state.needs_marker = self->has_markers;
}

static void set_context(struct at_fast_engine *self, const struct at_v4_packet *packet)
{
    struct at_fast_state *state = &self->state;
    const struct at_etm_context *given = &packet->context;
    bool other_thread = (given->has_context_id &&
                         (!state->has_context_id || given->context_id != state->context_id)) ||
                        (given->has_vmid && (!state->has_vmid || given->vmid != state->vmid));
    bool changes = other_thread || given->el != state->el;
    if (changes && self->engine.output == AT_WANT_COUNTS)
        at_fast_flush_counts(self);
    self->announced &= !changes;
    if (other_thread || packet->is_64_bit != state->is_64_bit)
        at_fast_forget_windows(self);
    state->context_id = given->has_context_id ? given->context_id : state->context_id;
    state->vmid = given->has_vmid ? given->vmid : state->vmid;
    state->has_context_id |= given->has_context_id;
    state->has_vmid |= given->has_vmid;
    state->el = given->el;
    state->is_64_bit = packet->is_64_bit;
    state->needs_context = false;
    hold(self, (struct at_etm_event){AT_ETM_CONTEXT, .context = at_fast_context(state)});
}

static void set_time(struct at_fast_engine *self, uint64_t ticks)
{
    self->state.ticks = ticks;
    self->announced = false;
    if (ticks >= self->until_ticks)
        at_fast_forget_windows(self);
    if (!self->state.needs_marker)
        hold(self, (struct at_etm_event){AT_ETM_TIMESTAMP, .value = ticks});
}

static void add_exception(struct at_fast_engine *self, uint32_t number, uint64_t address)
{
    bool has_address = at_v4_exception_has_address(number, address);
    if (!at_fast_counts(self))
        at_engine_push(
            &self->engine,
            (struct at_etm_event){AT_ETM_EXCEPTION, .exception = {address, number, has_address}});
}

static void take_address(struct at_fast_engine *self, uint64_t address)
{
    struct at_fast_state *state = &self->state;
    if (!state->exception) {
        at_fast_arrive(self, address);
        return;
    }
    release_held(self);
    if (state->exception_is_target)
        at_fast_arrive(self, address);
    at_fast_pop(self);
    at_fast_settle(self);
    uint32_t number = state->exception - 1U;
    if (!state->needs_context && !state->needs_address)
        at_fast_walk_to_exception(self, number, address);
    at_fast_leave_path(self);
    add_exception(self, number, address);
    state->exception = 0;
    state->exception_is_target = false;
}

static void take_atoms(struct at_fast_engine *self, uint64_t atoms, unsigned count)
{
    release_held(self);
    for (; count; count--, atoms >>= 1)
        at_fast_step(self, atoms & 1);
}

static void take_element(struct at_fast_engine *self, const struct at_v4_packet *packet)
{
    struct at_fast_state *state = &self->state;
    switch (packet->type) {
    case AT_V4_ATOMS:
        take_atoms(self, packet->value, packet->atom_count);
        break;
    case AT_V4_CONTEXT:
    case AT_V4_ADDRESS_CONTEXT:
    case AT_V4_ADDRESS:
        if (packet->type != AT_V4_ADDRESS)
            set_context(self, packet);
        if (packet->type != AT_V4_CONTEXT)
            take_address(self, packet->value);
        break;
    case AT_V4_SOURCE_ADDRESS:
        release_held(self);
        at_fast_pop(self);
        at_fast_settle(self);
        if (!state->needs_context)
            at_fast_walk_through(self, packet->value);
        break;
    case AT_V4_EXCEPTION:
        state->exception = (uint16_t)(packet->value + 1);
        state->exception_is_target = packet->is_target;
        break;
    case AT_V4_RESET:
        release_held(self);
        at_fast_leave_path(self);
        add_exception(self, 0, 0);
        break;
    case AT_V4_EXCEPTION_RETURN:
        hold(self, (struct at_etm_event){.type = AT_ETM_EXCEPTION_RETURN});
        break;
    case AT_V4_TRACE_ON:
        hold(self, (struct at_etm_event){
                       AT_ETM_GAP, .gap.kind = state->overflowed ? AT_GAP_LOSS : AT_GAP_TRACE_ON});
        state->overflowed = false;
        at_fast_leave_path(self);
        at_return_stack_clear(&state->returns);
        break;
    case AT_V4_INFO:
        at_fast_settle(self);
        if (state->awaits_target)
            at_fast_leave_path(self);
        at_return_stack_clear(&state->returns);
        break;
    case AT_V4_TIMESTAMP:
        set_time(self, packet->value);
        break;
    case AT_V4_TIMESTAMP_MARKER:
        state->needs_marker = false;
        break;
    case AT_V4_CYCLES:
        if (packet->value)
            hold(self, (struct at_etm_event){AT_ETM_CYCLES, .value = packet->value});
        break;
    case AT_V4_OVERFLOW:
    case AT_V4_DISCARD:
        release_times(self, false);
        lose_sync(self, AT_FAST_AWAITS_SYNC);
        state->overflowed |= packet->type == AT_V4_OVERFLOW;
        break;
    default:
        break;
    }
}

static bool is_address(enum at_v4_type type)
{
    return type == AT_V4_ADDRESS || type == AT_V4_ADDRESS_CONTEXT;
}

void at_fast_take_packet(struct at_fast_engine *self, const struct at_v4_packet *packet)
{
    struct at_fast_state *state = &self->state;
    enum at_v4_type type = packet->type;
    /* An exception's address follows it at once. */
    if (state->exception && !is_address(type) && type != AT_V4_CONTEXT && type != AT_V4_IGNORED &&
        type != AT_V4_OVERFLOW && type != AT_V4_DISCARD)
        type = AT_V4_BAD;
    /* The unit does not speculate, so there are no elements from before a sync to resolve. */
    if (packet->is_speculating && state->sync == AT_FAST_AWAITS_INFO) {
        type = AT_V4_BAD;
        state->sync = AT_FAST_DECODING;
    }
    if (type == AT_V4_BAD)
        count_damage(self, "a bad packet");
    if (type == AT_V4_SYNC)
        state->bytes_are = AT_BYTES_DECODED;
    if (state->bytes_are == AT_BYTES_DECODED) {
        self->engine.totals.atoms += packet->atom_count;
        self->engine.totals.overflows += type == AT_V4_OVERFLOW;
    }

    if (state->sync == AT_FAST_AWAITS_SYNC && type == AT_V4_SYNC)
        state->sync = AT_FAST_AWAITS_INFO;
    else if (state->sync == AT_FAST_AWAITS_INFO && type == AT_V4_INFO)
        state->sync = AT_FAST_DECODING;
    if (state->sync != AT_FAST_DECODING)
        return;
    if (type == AT_V4_BAD)
        restart(self, AT_FAST_AWAITS_SYNC);
    else if (type == AT_V4_Q)
        self->engine.refusal = "Q elements";
    else if (type == AT_V4_TRANSACTION || packet->in_transaction)
        self->engine.refusal = "transactions";
    else
        take_element(self, packet);
}

void at_fast_end_block(struct at_fast_engine *self)
{
    bool lost = self->state.overflowed;
    at_vector_for_each (event, &self->held)
        lost |= event->type == AT_ETM_GAP && event->gap.kind == AT_GAP_LOSS;
    at_stretch_keep(&self->engine);
    release_times(self, true);
    at_fast_flush_counts(self);
    if (lost)
        at_engine_push_gap(&self->engine, AT_GAP_LOSS);
    else
        at_engine_push_value(&self->engine, AT_ETM_END, 0);
}
