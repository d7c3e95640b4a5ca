/*
 * A forward data-flow analysis. Each block's state on entry covers every way that leads there, and
 * only ever comes to know less, so running the blocks again until none changes ends.
 */
#include "types/flow.h"

#include "types/arithmetic.h"
#include "types/objects.h"

enum {
    /* Code settles in a few sweeps. Nothing is said of a function that has not after these. */
    MOST_SWEEPS = 100
};

struct entry {
    struct at_state state;
    bool is_reached, has_changed;
};

struct flow {
    struct at_blocks blocks;
    struct at_variables variables;
    struct at_objects objects;
    struct entry *entries; /* one for each block */
    struct entry indirect; /* covers the states at all jumps through a register */
    bool has_orphans, jumps_indirectly;
    bool is_surveying;    /* what `objects` holds of the function is still being learnt */
    struct at_map *spots; /* NULL until the states have settled */
};

static void flow_deinit(struct flow *flow)
{
    at_blocks_deinit(&flow->blocks);
    at_variables_deinit(&flow->variables);
    at_vector_deinit(&flow->objects.arrays);
    free(flow->entries);
}

static struct at_term address_of(const struct at_state *state, const struct at_operands *operands)
{
    if (operands->base == AT_NO_REGISTER)
        return AT_ANY_TERM;
    struct at_term index = at_state_read(state, operands->index);
    index = at_term_scale(index, 1 << operands->index_shift);
    struct at_term sum = at_term_add(state->registers[operands->base], index);
    return at_term_add(sum, at_term_constant(operands->offset));
}

/* What the pointer that is stored at an address points to, or NULL. */
static const struct at_data_type *target_at(const struct flow *flow, const struct at_state *state,
                                            uint64_t pc, struct at_term address)
{
    if (address.is_choice) {
        const struct at_data_type *first = target_at(flow, state, pc, at_term_side(address, 0));
        const struct at_data_type *second = target_at(flow, state, pc, at_term_side(address, 1));
        return first && second && at_type_equals(first, second) ? first : NULL;
    }
    struct at_spot spot = at_objects_find(&flow->objects, state, pc, address);
    return spot.type ? at_type_target_at(flow->objects.debug, spot.type, spot.offset) : NULL;
}

/* What a register holds once it has been loaded from an address, or stored there. */
static struct at_term transfer(const struct flow *flow, const struct at_state *state, uint64_t pc,
                               struct at_term address, struct at_term known)
{
    const struct at_data_type *target = target_at(flow, state, pc, address);
    return target ? at_term_refine(known, at_term_pointer(target)) : known;
}

static struct at_term reload(const struct at_state *state, struct at_term address)
{
    bool may_be_spill = address.origin == AT_FROM_FRAME && !address.stride;
    return may_be_spill ? at_state_reload(state, address.offset) : AT_ANY_TERM;
}

/* The address of the first or the second register of a pair. */
static struct at_term part_of(struct at_term address, unsigned part)
{
    return at_term_add(address, at_term_constant(part * AT_POINTER_BYTES));
}

/* Fresh memory has no type until its address is stored in something that has. */
static void learn_from_store(const struct flow *flow, struct at_state *state, uint64_t pc,
                             const struct at_operands *operands, struct at_term address)
{
    for (unsigned i = 0; i < AT_COUNT(operands->data); i++) {
        struct at_term stored = at_state_read(state, operands->data[i]);
        if (at_term_is_unknown(stored))
            at_state_write(state, operands->data[i],
                           transfer(flow, state, pc, part_of(address, i), stored));
    }
}

/* Only room whose address was never given away is safe from other code. */
static void store_on_stack(const struct flow *flow, struct at_state *state,
                           const struct at_operands *operands, struct at_term address)
{
    bool is_bounded = operands->width && !address.stride;
    int64_t end = is_bounded ? address.offset + operands->width : AT_UNBOUNDED;
    at_state_forget_spills(state, address.offset, end);
    if (!is_bounded || operands->loads || end > flow->objects.lowest_exposed)
        return;
    for (unsigned i = 0; i < AT_COUNT(operands->data); i++) {
        if (operands->data[i] != AT_NO_REGISTER)
            at_state_spill(state, address.offset + i * AT_POINTER_BYTES,
                           state->registers[operands->data[i]]);
    }
}

static void keep_spot(const struct flow *flow, const struct at_state *state, uint64_t pc,
                      struct at_term address)
{
    struct at_known_spot found = {.address = pc};
    for (unsigned i = 0; i < AT_COUNT(found.sides); i++) {
        found.sides[i] = at_objects_find(&flow->objects, state, pc, at_term_side(address, i));
        if (!found.sides[i].type)
            return;
    }
    struct at_known_spot *known = at_map_get(flow->spots, &pc);
    if (known)
        *known = found;
    else
        flow->objects.debug->starved = true;
}

static void run_access(struct flow *flow, struct at_state *state, uint64_t pc,
                       const struct at_operands *operands)
{
    struct at_term address = address_of(state, operands);
    if (flow->is_surveying)
        at_objects_note_access(&flow->objects, address);
    if (flow->spots)
        keep_spot(flow, state, pc, address);
    struct at_term loaded[AT_COUNT(operands->data)] = {AT_ANY_TERM, AT_ANY_TERM};
    for (unsigned i = 0; operands->loads && i < AT_COUNT(loaded); i++) {
        struct at_term part = part_of(address, i);
        if (operands->data[i] != AT_NO_REGISTER)
            loaded[i] = transfer(flow, state, pc, part, reload(state, part));
    }
    if (!operands->loads)
        learn_from_store(flow, state, pc, operands, address);
    if (operands->stores && address.origin == AT_FROM_FRAME)
        store_on_stack(flow, state, operands, address);
    if (operands->step) {
        struct at_term base = state->registers[operands->base];
        at_state_write(state, operands->base, at_term_add(base, at_term_constant(operands->step)));
    }
    at_state_forget(state, operands->overwrites);
    for (unsigned i = 0; operands->loads && i < AT_COUNT(loaded); i++)
        at_state_write(state, operands->data[i], loaded[i]);
}

static struct at_state run_block(struct flow *flow, uint32_t number)
{
    const struct at_code_block *block = &flow->blocks.list.items[number];
    struct at_state state = flow->entries[number].state;
    at_state_start_block(&state);
    for (uint32_t i = block->start; i < block->end; i++) {
        const struct at_code_word *instruction = &flow->blocks.instructions.items[i];
        at_variables_refine(&flow->variables, i, state.registers);
        struct at_operands operands;
        if (at_operands_decode(instruction->word, &operands))
            run_access(flow, &state, instruction->address, &operands);
        else
            at_state_compute(&state, instruction);
        if (flow->variables.results[i])
            at_state_write(&state, 0, at_term_pointer(flow->variables.results[i]));
        if (flow->is_surveying)
            at_objects_note_state(&flow->objects, &state);
    }
    return state;
}

static void reach(struct entry *entry, const struct at_state *state, bool closes_loop)
{
    if (entry->is_reached)
        entry->has_changed |= at_state_join(&entry->state, state, closes_loop);
    else
        *entry = (struct entry){*state, .is_reached = true, .has_changed = true};
}

static void pass_on(struct flow *flow, const struct at_code_block *block,
                    const struct at_state *state)
{
    for (size_t i = 0; i < AT_COUNT(block->successors); i++) {
        uint32_t number = block->successors[i];
        if (number == AT_NO_BLOCK)
            continue;
        const struct at_code_block *next = &flow->blocks.list.items[number];
        reach(&flow->entries[number], state,
              next->root == block->root && next->rank <= block->rank);
    }
    if (block->jumps_indirectly && flow->has_orphans)
        reach(&flow->indirect, state, false);
}

/* A switch's table is not read, so its jump may lead to any block that nothing else has to. */
static void pass_on_indirectly(struct flow *flow)
{
    for (size_t i = 0; i < flow->blocks.list.count; i++) {
        const struct at_code_block *block = &flow->blocks.list.items[i];
        if (block->is_orphan || block->follows_call)
            reach(&flow->entries[i], &flow->indirect.state, false);
    }
    flow->indirect.has_changed = false;
}

/* False if no block had changed. */
static bool sweep(struct flow *flow)
{
    bool has_run = false;
    at_vector_for_each (number, &flow->blocks.order) {
        if (!flow->entries[*number].has_changed)
            continue;
        flow->entries[*number].has_changed = false;
        struct at_state state = run_block(flow, *number);
        pass_on(flow, &flow->blocks.list.items[*number], &state);
        has_run = true;
    }
    if (flow->indirect.has_changed)
        pass_on_indirectly(flow);
    return has_run;
}

static bool settle(struct flow *flow)
{
    memset(flow->entries, 0, flow->blocks.list.count * sizeof(*flow->entries));
    flow->indirect = (struct entry){0};
    struct at_state state;
    at_state_init(&state);
    /* Without a jump through a register, an orphan is where an exception lands. */
    for (size_t i = 0; !flow->jumps_indirectly && i < flow->blocks.list.count; i++) {
        if (flow->blocks.list.items[i].is_orphan)
            reach(&flow->entries[i], &state, false);
    }
    state.registers[AT_STACK_POINTER] = (struct at_term){.origin = AT_FROM_FRAME};
    at_variables_refine(&flow->variables, flow->blocks.instructions.count, state.registers);
    reach(&flow->entries[flow->blocks.entry], &state, false);
    for (unsigned i = 0; i < MOST_SWEEPS; i++) {
        if (!sweep(flow))
            return true;
    }
    return false;
}

static bool flow_init(struct flow *flow, struct at_debug *debug, Dwarf_Die *function)
{
    if (!at_blocks_init(&flow->blocks, debug, function) ||
        !at_variables_init(&flow->variables, debug, function, &flow->blocks))
        return false;
    flow->objects = (struct at_objects){debug, .variables = &flow->variables};
    at_vector_for_each (block, &flow->blocks.list) {
        flow->has_orphans |= block->is_orphan;
        flow->jumps_indirectly |= block->jumps_indirectly;
    }
    flow->entries = calloc(flow->blocks.list.count, sizeof(*flow->entries));
    debug->starved |= !flow->entries;
    return flow->entries;
}

void at_flow_find_spots(struct at_debug *debug, Dwarf_Die *function, struct at_map *spots)
{
    AT_AUTO(flow_deinit) struct flow flow = {.is_surveying = true};
    if (!flow_init(&flow, debug, function) || !settle(&flow))
        return;
    flow.is_surveying = false;
    if (!settle(&flow))
        return;
    flow.spots = spots;
    at_vector_for_each (number, &flow.blocks.order) {
        if (flow.entries[*number].is_reached)
            run_block(&flow, *number);
    }
}
