/* The native engine's loop over bytes. Nearly all are atoms and addresses, which have a quick way.
 */
#include "fast/runs.h"

enum {
    MOST_BUFFERED_ATOMS = 64 - 24,
    LONGEST_QUICK_PACKET = 1 + sizeof(uint64_t),
    SHORT_ADDRESS = 0x95,
    LONG_ADDRESS = 0x9a,
    EXACT_MATCH = 0x90,
};

/* A node's two counts have 32 bits each. */
static const uint64_t most_counted_atoms = 1ULL << 30;
static const size_t most_quick_bytes = 1 << 20;

_Static_assert(sizeof(struct at_fast_state) <= offsetof(struct at_checkpoint, waiting_events),
               "a state can be saved");

static struct at_fast_engine *self_of(struct at_engine *engine)
{
    return (struct at_fast_engine *)engine;
}

static void consume(struct at_fast_engine *self, size_t count)
{
    self->input = (struct at_span){self->input.data + count, self->input.size - count};
}

static void account(struct at_fast_engine *self, enum at_fast_bytes kind, size_t count)
{
    struct at_etm_totals *totals = &self->engine.totals;
    *(kind == AT_BYTES_DECODED   ? &totals->decoded_bytes
      : kind == AT_BYTES_DAMAGED ? &totals->damaged_bytes
                                 : &totals->lead_in_bytes) += count;
}

/* Follows linked blocks for as many atoms as it can, and returns how many are left. */
AT_INLINE unsigned follow_links(struct at_fast_engine *self, uint64_t *atoms, unsigned count)
{
    struct at_node *nodes = self->graph.nodes.items;
    uint32_t *counted = self->graph.counted.items + self->graph.counted.count;
    uint32_t block = self->block;
    uint64_t bits = *atoms;
    for (; count; count--, bits >>= 1) {
        struct at_node *node = &nodes[block];
        uint32_t next = node->links[bits & 1];
        if (AT_UNLIKELY((int32_t)next <= 0))
            break;
        /* Without a branch, each later load would wait for the address of this store. */
        if (AT_UNLIKELY(!node->count))
            *counted++ = block;
        node->count += 1 + ((bits & 1) << 32);
        block = next;
    }
    self->graph.counted.count = (size_t)(counted - self->graph.counted.items);
    self->block = block;
    *atoms = bits;
    return count;
}

/* The same without a count. */
AT_INLINE unsigned pass_links(struct at_fast_engine *self, uint64_t *atoms, unsigned count)
{
    const struct at_node *nodes = self->graph.nodes.items;
    for (; count; count--, *atoms >>= 1) {
        uint32_t next = nodes[self->block].links[*atoms & 1];
        if (AT_UNLIKELY((int32_t)next <= 0))
            break;
        self->block = next;
    }
    return count;
}

/* Here and below, `output` is a constant, and `run` stays empty unless that is AT_WANT_RUNS. */
AT_INLINE void follow_atoms(struct at_fast_engine *self, enum at_engine_output output,
                            struct at_open_run *run, uint64_t atoms, unsigned count)
{
    self->engine.totals.atoms += count;
    for (;;) {
        if (output == AT_WANT_RUNS)
            count = at_run_follow_links(self, run, &atoms, count);
        else if (output == AT_WANT_TOTALS)
            count = pass_links(self, &atoms, count);
        else
            count = follow_links(self, &atoms, count);
        if (AT_LIKELY(!count))
            return;
        at_run_close(self, run);
        at_fast_step(self, atoms & 1);
        atoms >>= 1;
        /* Without code, the atoms up to the next address lead nowhere. */
        count =
            !self->block && self->state.needs_address && !self->state.awaits_target ? 0 : count - 1;
    }
}

/* The three usual forms, which come in no order, without a branch between them. */
AT_INLINE size_t read_quick_address(struct at_v4_history *history, const uint8_t *at, uint64_t *ret)
{
    uint64_t bytes = at_load64(at + 1), last = history->addresses[0];
    uint64_t second = bytes >> 7 & 1, is_short = -(uint64_t)(*at == SHORT_ADDRESS);
    uint64_t is_long = -(uint64_t)(*at == LONG_ADDRESS), is_match = ~(is_short | is_long);
    uint64_t short_mask = 0x1ff | -second >> 47;
    uint64_t near =
        (last & ~short_mask) | (((bytes & 0xff00) << 1 | (bytes & 0x7f) << 2) & short_mask);
    uint64_t far = (last & ~(uint64_t)UINT32_MAX) | at_v4_long_address((uint32_t)bytes);
    *ret = at_v4_push_address(history, (near & is_short) | (far & is_long) |
                                           (history->addresses[*at & 3] & is_match));
    return 1 + ((1 + second) & is_short) + (4 & is_long);
}

AT_INLINE bool is_quick_address(uint8_t header)
{
    const uint32_t forms =
        7 | 1 << (SHORT_ADDRESS - EXACT_MATCH) | 1 << (LONG_ADDRESS - EXACT_MATCH);
    return (header & 0xf0) == EXACT_MATCH && forms >> (header & 15) & 1;
}

AT_INLINE void jump(struct at_fast_engine *self, uint64_t address)
{
    uint64_t offset = address - self->window.start;
    self->state.position = address;
    self->state.needs_address = self->state.awaits_target = self->state.has_walked = false;
    self->block = offset < self->window.size
                      ? at_graph_slot(&self->graph, self->window.region, (uint32_t)offset)->block
                      : 0;
}

/* Atoms gather until another packet comes, so that their loop ends once for several packets. */
AT_INLINE void follow_quickly(struct at_fast_engine *self, enum at_engine_output output)
{
    struct at_open_run run = {0};
    const uint8_t *start = self->input.data, *at = start;
    const uint8_t *end = start + AT_MIN(self->input.size - LONGEST_QUICK_PACKET, most_quick_bytes);
    while (at < end && self->engine.queue.count < self->engine.queue_limit &&
           !self->engine.refusal) {
        uint64_t atoms = 0, address = 0;
        unsigned count = 0;
        for (; *at >= AT_V4_FIRST_ATOM && count <= MOST_BUFFERED_ATOMS && at < end; at++) {
            uint32_t packet = at_v4_atoms[*at - AT_V4_FIRST_ATOM];
            atoms |= (uint64_t)(packet >> 8) << count;
            count += packet & 0xff;
        }
        bool has_address = is_quick_address(*at);
        at += has_address ? read_quick_address(&self->state.history, at, &address) : 0;
        at_graph_fetch(&self->graph, self->window.region, (uint32_t)(address - self->window.start));
        follow_atoms(self, output, &run, atoms, count);
        if (AT_LIKELY(has_address && self->block == AT_WAITING_BLOCK)) {
            jump(self, address);
            if (output == AT_WANT_RUNS)
                at_run_land(self, &run);
            continue;
        }
        self->state.has_walked |= count && self->block;
        if (has_address) {
            at_run_close(self, &run);
            at_fast_arrive(self, address);
            jump(self, address);
        } else if (*at < AT_V4_FIRST_ATOM) {
            break;
        }
    }
    at_run_close(self, &run);
    consume(self, (size_t)(at - start));
    account(self, AT_BYTES_DECODED, (size_t)(at - start));
}

static bool may_follow_quickly(const struct at_fast_engine *self)
{
    const struct at_fast_state *state = &self->state;
    return !self->held.count && state->sync == AT_FAST_DECODING && !state->exception &&
           !state->carry_size && !state->needs_context && state->is_64_bit &&
           state->history.is_64_bit && state->bytes_are == AT_BYTES_DECODED &&
           self->input.size > LONGEST_QUICK_PACKET;
}

static void try_quick_way(struct at_fast_engine *self)
{
    if (!may_follow_quickly(self))
        return;
    if (at_fast_counts(self))
        follow_quickly(self, AT_WANT_COUNTS);
    else if (self->engine.output == AT_WANT_RUNS)
        follow_quickly(self, AT_WANT_RUNS);
    else if (self->engine.output == AT_WANT_TOTALS)
        follow_quickly(self, AT_WANT_TOTALS);
}

/* Before a sync there are no packets: look for its zeros and its last byte. */
static void hunt(struct at_fast_engine *self)
{
    struct at_fast_state *state = &self->state;
    size_t at = 0, zeros = state->carry_size;
    bool found = false;
    while (at < self->input.size && !found) {
        uint8_t byte = self->input.data[at++];
        found = byte == 0x80 && zeros == AT_V4_SYNC_ZEROS;
        zeros = byte ? 0 : AT_MIN(zeros + 1, AT_V4_SYNC_ZEROS);
    }
    consume(self, at);
    size_t kept = found ? AT_V4_SYNC_ZEROS + 1 : zeros;
    account(self, state->bytes_are, state->carry_size + at - kept);
    state->carry_size = (uint8_t)zeros;
    if (found) {
        account(self, state->bytes_are = AT_BYTES_DECODED, kept);
        state->sync = AT_FAST_AWAITS_INFO;
    }
}

static void take_one_packet(struct at_fast_engine *self)
{
    struct at_fast_state *state = &self->state;
    size_t carried = state->carry_size, fresh = AT_MIN(self->input.size, AT_V4_LONGEST - carried);
    struct at_span bytes = {self->input.data, fresh};
    if (carried) {
        memcpy(state->carry + carried, bytes.data, fresh);
        bytes = (struct at_span){state->carry, carried + fresh};
    }
    struct at_v4_packet packet;
    size_t length = at_v4_parse(&self->format, &state->history, bytes, &packet);
    if (!length) {
        memmove(state->carry, bytes.data, bytes.size);
        state->carry_size = (uint8_t)bytes.size;
        self->engine.refusal = bytes.size == AT_V4_LONGEST ? "an unterminated packet" : NULL;
        consume(self, fresh);
        return;
    }
    if (carried)
        memset(state->carry, 0, sizeof(state->carry));
    state->carry_size = 0;
    consume(self, length - carried);
    at_fast_take_packet(self, &packet);
    account(self, state->bytes_are, length);
}

static bool can_go_on(struct at_fast_engine *self)
{
    struct at_engine *engine = &self->engine;
    return self->input.size && at_engine_ready(engine) < engine->queue_limit && !engine->refusal &&
           !engine->failed;
}

static void decode(struct at_engine *engine)
{
    struct at_fast_engine *self = self_of(engine);
    if (!self->opened && !at_fast_counts(self))
        at_engine_push_gap(engine, AT_GAP_NO_SYNC);
    self->opened = true;
    while (can_go_on(self)) {
        try_quick_way(self);
        if (engine->totals.atoms - self->flushed_atoms > most_counted_atoms)
            at_fast_flush_counts(self);
        if (self->state.sync == AT_FAST_HUNTING)
            hunt(self);
        else if (can_go_on(self))
            take_one_packet(self);
    }
    if (self->finishing && !self->input.size && !self->ended && !engine->refusal) {
        self->ended = true;
        bool damaged = self->state.bytes_are == AT_BYTES_DAMAGED;
        account(self, damaged ? AT_BYTES_DAMAGED : AT_BYTES_LEAD_IN, self->state.carry_size);
        at_fast_end_block(self);
    }
}

static const char *refusal_of(const struct at_unit_config *config)
{
    if (!at_protocol_is_v4(config->protocol))
        return at_protocol_title(config->protocol);
    if (config->architecture >= AT_ARCH_V7_A)
        return "a core that is not A-profile Armv8 or later";
    return config->registers[AT_TRCIDR8] ? "speculative trace" : at_opencsd_refusal(config);
}

static void resume(struct at_engine *engine, const struct at_checkpoint *checkpoint)
{
    struct at_fast_engine *self = self_of(engine);
    at_fast_forget_windows(self);
    at_fast_flush_counts(self);
    engine->queue.count = engine->lent = self->held.count = 0;
    engine->totals = (struct at_etm_totals){0};
    self->flushed_atoms = 0;
    self->announced = false;
    self->opened = true;
    memcpy(&self->state, checkpoint, sizeof(self->state));
}

static void pause_at(struct at_engine *engine, struct at_checkpoint *ret)
{
    struct at_fast_engine *self = self_of(engine);
    at_fast_settle(self);
    at_fast_flush_counts(self);
    *ret = (struct at_checkpoint){.waiting_events = self->held.count};
    memcpy(ret, &self->state, sizeof(self->state));
}

static struct at_error *start(struct at_engine *engine, const struct at_unit_config *config)
{
    struct at_fast_engine *self = self_of(engine);
    self->format = at_v4_format_of(config);
    const uint32_t *registers = config->registers;
    self->rules = at_walk_rules(config) | (at_fast_joins(self) ? AT_RULE_RUNS : 0U);
    self->has_markers = self->format.version > 0x50 && registers[AT_TRCIDR0] >> 23 & 1;
    self->input = (struct at_span){0};
    resume(engine, &(struct at_checkpoint){0});
    self->opened = self->finishing = self->ended = false;
    self->state.el = -1;
    self->state.needs_address = self->state.needs_context = true;
    self->state.needs_marker = self->has_markers;
    engine->refusal = refusal_of(config);
    return NULL;
}

static void feed(struct at_engine *engine, struct at_span bytes)
{
    self_of(engine)->input = bytes;
}

static void finish(struct at_engine *engine)
{
    self_of(engine)->finishing = true;
}

static void destroy(struct at_engine *engine)
{
    at_graph_deinit(&self_of(engine)->graph);
    at_vector_deinit(&self_of(engine)->held);
    free(engine);
}

struct at_engine *at_fast_engine_create(void)
{
    static const struct at_backend backend = {start,   feed,     finish, decode,
                                              destroy, pause_at, resume};
    struct at_fast_engine *self = calloc(1, sizeof(*self));
    if (!self)
        return NULL;
    self->engine.backend = &backend;
    if (at_graph_init(&self->graph))
        return &self->engine;
    destroy(&self->engine);
    return NULL;
}
