/* Following the path through the code, one element at a time. engine.c has the loop for many atoms.
 */
#include "fast/state.h"

/* Larger code is taken in regions of this size, so that offsets have 32 bits. */
static const uint64_t largest_region = 1ULL << 31;

static void await_target(struct at_fast_state *state)
{
    state->position = 0;
    state->needs_address = state->awaits_target = true;
}

void at_fast_settle(struct at_fast_engine *self)
{
    if (self->block == AT_WAITING_BLOCK)
        await_target(&self->state);
    else if (self->block)
        self->state.position = self->window.start + self->graph.blocks.items[self->block].offset;
    self->block = AT_NO_BLOCK;
}

void at_fast_forget_windows(struct at_fast_engine *self)
{
    at_fast_settle(self);
    self->epoch++;
    self->until_ticks = UINT64_MAX;
    self->window.size = 0;
}

static void find_window(struct at_fast_engine *self, uint64_t address,
                        struct at_window_of_code *ret)
{
    struct at_code code;
    struct at_code_query query = {address, at_fast_context(&self->state), self->state.ticks};
    self->engine.code.find(self->engine.code.context, &query, &code);
    self->until_ticks = AT_MIN(self->until_ticks, code.until_ticks);
    *ret = (struct at_window_of_code){code.start, code.size, code.bias, self->epoch,
                                      .image = code.image};
    if (!code.bytes || address - code.start >= code.size)
        return;
    uint64_t skipped = (address - code.start) / largest_region * largest_region;
    ret->start += skipped;
    ret->size = AT_MIN(code.size - skipped, largest_region);
    struct at_code_region key = {code.bytes + skipped, ret->start - code.bias, (uint32_t)ret->size,
                                 code.image, self->rules};
    const struct at_code_region *region = at_map_get(&self->graph.regions, &key);
    self->engine.failed |= !region;
    ret->has_code = region;
    ret->region = region ? (uint32_t)at_map_index(&self->graph.regions, region) : 0;
}

/* Makes current the window of an address, if a whole instruction lies there. No block may be. */
static bool enter(struct at_fast_engine *self, uint64_t address)
{
    if (address - self->window.start >= self->window.size) {
        struct at_window_of_code *window =
            &self->windows[at_hash_mix(0, address >> 18) % AT_WINDOWS];
        if (window->epoch != self->epoch || address - window->start >= window->size)
            find_window(self, address, window);
        if (!window->has_code)
            return false;
        self->window = *window;
    }
    if (self->window.size - (address - self->window.start) < 4)
        return false;
    if (!self->state.is_64_bit)
        self->engine.refusal = "A32 or T32 code";
    return self->state.is_64_bit;
}

static void announce(struct at_fast_engine *self)
{
    if (!at_fast_counts(self) || self->announced)
        return;
    self->announced = true;
    at_engine_push(&self->engine,
                   (struct at_etm_event){AT_ETM_CONTEXT, .context = at_fast_context(&self->state)});
    at_engine_push_value(&self->engine, AT_ETM_TIMESTAMP, self->state.ticks);
}

static void push_range(struct at_fast_engine *self, struct at_range range, struct at_waypoint last)
{
    range.instructions = range.size / 4;
    range.ending = last.ending;
    range.isa = AT_ISA_A64;
    range.last_size = 4;
    range.conditional = last.conditional;
    if (!at_fast_counts(self) && !at_fast_joins(self)) {
        at_stretch_add(&self->engine, &range);
        return;
    }
    announce(self);
    at_engine_push(&self->engine, (struct at_etm_event){AT_ETM_RANGE, .range = range});
}

/* The current window is that of its last instruction. */
static void add_range(struct at_fast_engine *self, uint64_t start, uint64_t end,
                      struct at_waypoint last, bool taken)
{
    push_range(self,
               (struct at_range){start, self->window.bias, self->window.image,
                                 (uint32_t)(end - start), .times = 1, .taken = taken},
               last);
}

void at_fast_flush_counts(struct at_fast_engine *self)
{
    struct at_graph *graph = &self->graph;
    at_vector_for_each (index, &graph->counted) {
        const struct at_basic_block *block = &graph->blocks.items[*index];
        const struct at_code_region *region = at_graph_region(graph, block->region);
        uint64_t count = graph->nodes.items[*index].count;
        graph->nodes.items[*index].count = 0;
        push_range(self,
                   (struct at_range){region->image_offset + block->offset, 0, region->image,
                                     block->size, .times = (uint32_t)count,
                                     .taken = (uint32_t)(count >> 32)},
                   block->last);
    }
    graph->counted.count = 0;
    self->flushed_atoms = self->engine.totals.atoms;
}

void at_fast_leave_path(struct at_fast_engine *self)
{
    struct at_fast_state *state = &self->state;
    at_stretch_keep(&self->engine);
    self->block = AT_NO_BLOCK;
    state->position = 0;
    state->needs_address = true;
    state->awaits_target = state->has_walked = false;
}

static void report_no_code(struct at_fast_engine *self, uint64_t address)
{
    if (self->engine.refusal)
        return;
    at_fast_leave_path(self);
    at_return_stack_forget(&self->state.returns);
    announce(self);
    at_engine_push_value(&self->engine, AT_ETM_NO_CODE, address);
}

/* `goal` is as for at_stretch_refute. */
static void report_mismatch(struct at_fast_engine *self, uint64_t goal)
{
    struct at_fast_state *state = &self->state;
    struct at_code_query position = {state->position, at_fast_context(state), state->ticks};
    if (at_fast_counts(self) || at_fast_joins(self))
        self->engine.totals.mismatches.count++;
    else
        at_stretch_refute(&self->engine, &position, goal);
    at_fast_leave_path(self);
    at_return_stack_forget(&state->returns);
}

void at_fast_arrive(struct at_fast_engine *self, uint64_t address)
{
    struct at_fast_state *state = &self->state;
    at_fast_settle(self);
    if (state->has_walked && !state->needs_address && address != state->position)
        report_mismatch(self, 0);
    at_fast_leave_path(self);
    state->position = address;
    state->needs_address = false;
}

void at_fast_pop(struct at_fast_engine *self)
{
    struct at_fast_state *state = &self->state;
    if (!state->awaits_target && self->block != AT_WAITING_BLOCK)
        return;
    self->block = AT_NO_BLOCK;
    if (state->returns.count) {
        state->position = at_return_stack_pop(&state->returns);
        state->needs_address = state->awaits_target = false;
    } else if (self->rules & AT_RULE_RETURN_STACK && state->returns.is_partial) {
        /* Its call was not seen. The path resumes at the next address. */
        at_fast_leave_path(self);
        if (!at_fast_counts(self))
            at_engine_push_gap(&self->engine, AT_GAP_LOSS);
    } else {
        report_mismatch(self, 0);
    }
}

/* What a waypoint that ends at `end` does, apart from the graph. */
static void pass(struct at_fast_engine *self, uint64_t end, struct at_waypoint last, bool taken)
{
    struct at_fast_state *state = &self->state;
    bool branches = taken && last.ending != AT_ENDING_OTHER;
    state->position = branches ? end - 4 + (uint64_t)(int64_t)last.displacement : end;
    state->needs_address = false;
    state->has_walked = true;
    if (branches && at_ending_is_indirect(last.ending))
        await_target(state);
    if (branches && at_ending_links(last.ending) && self->rules & AT_RULE_RETURN_STACK)
        at_return_stack_push(&state->returns, end);
}

static uint32_t block_at(struct at_fast_engine *self, uint64_t address)
{
    uint32_t index =
        at_graph_block(&self->graph, self->window.region, (uint32_t)(address - self->window.start));
    self->engine.failed |= !index;
    return index;
}

static uint64_t zone_of(struct at_fast_engine *self, uint32_t index)
{
    struct at_basic_block *block = &self->graph.blocks.items[index];
    if (block->is_placed)
        return block->zone;
    const struct at_code_source *code = &self->engine.code;
    const struct at_code_region *region = at_graph_region(&self->graph, block->region);
    uint64_t start = region->image_offset + block->offset;
    uint64_t first = code->zone_at(code->context, region->image, start);
    uint64_t last = code->zone_at(code->context, region->image, start + block->size - 4);
    block->zone = first == last ? first : 0;
    block->is_placed = true;
    return block->zone;
}

static bool continues_run(struct at_fast_engine *self, uint32_t from, uint32_t next)
{
    const struct at_basic_block *blocks = self->graph.blocks.items;
    enum at_ending ending = blocks[from].last.ending;
    bool may_join =
        ending == AT_ENDING_JUMP || (ending == AT_ENDING_CALL && self->engine.code.joins_calls);
    if (!may_join || blocks[next].type != AT_BLOCK_CLOSED)
        return false;
    uint64_t zone = zone_of(self, from);
    return zone && zone == zone_of(self, next);
}

/* Notes what runs need to know of a link. False if they must leave it to a single step. */
static bool shape_link(struct at_fast_engine *self, uint32_t from, bool taken, uint32_t next)
{
    const struct at_basic_block *block = &self->graph.blocks.items[from];
    struct at_block_shape *shape = &self->graph.nodes.items[from].shape;
    shape->end = block->offset + block->size;
    shape->instructions = (uint16_t)(block->size / 4);
    shape->ending = block->last.ending & 0x7fU;
    shape->conditional = block->last.conditional;
    /* The address that follows an indirect branch ends its run, which is easier to predict. */
    if (next >= AT_FIRST_BLOCK && !continues_run(self, from, next))
        shape->ends_run |= taken ? 2 : 1;
    if (self->engine.code.joins_calls)
        shape->zone = zone_of(self, from) & 3;
    return block->size / 4 <= UINT16_MAX && block->last.ending != AT_ENDING_EXCEPTION_RETURN;
}

/* Links a block to where the path has just gone, unless that is outside its region. */
static uint32_t link_onward(struct at_fast_engine *self, uint32_t from, bool taken)
{
    enum at_ending ending = self->graph.blocks.items[from].last.ending;
    uint64_t offset = self->state.position - self->window.start;
    uint32_t next = 0;
    if (self->state.needs_address)
        next = AT_WAITING_BLOCK;
    else if (offset < self->window.size && self->window.size - offset >= 4)
        next = block_at(self, self->state.position);
    bool stops = self->rules & AT_RULE_RETURN_STACK && taken &&
                 (at_ending_links(ending) || at_ending_is_indirect(ending));
    if (self->rules & AT_RULE_RUNS && !shape_link(self, from, taken, next))
        stops = true;
    self->graph.nodes.items[from].links[taken] = next && stops ? next | AT_LINK_STOPS : next;
    return next;
}

/* The block at an address of the range that began at `start`. Without code, the path is left. */
static uint32_t block_in_range(struct at_fast_engine *self, uint64_t start, uint64_t address)
{
    uint32_t index = enter(self, address) ? block_at(self, address) : AT_NO_BLOCK;
    /* Where a range ends is not known, so none of it is given. */
    if (!index)
        report_no_code(self, start);
    return index;
}

/* Finds the block with the first waypoint from `at` on, which may be in an adjacent mapping. */
static uint32_t find_waypoint(struct at_fast_engine *self, uint64_t start, uint64_t at)
{
    for (;;) {
        uint32_t index = block_in_range(self, start, at);
        const struct at_basic_block *block = &self->graph.blocks.items[index];
        if (!index || block->type == AT_BLOCK_CLOSED)
            return index;
        if (block->type != AT_BLOCK_OPEN) {
            report_mismatch(self, 0);
            return AT_NO_BLOCK;
        }
        at += block->size;
    }
}

void at_fast_step(struct at_fast_engine *self, bool taken)
{
    at_fast_pop(self);
    struct at_graph *graph = &self->graph;
    uint32_t index = self->block;
    at_fast_settle(self);
    uint64_t start = self->state.position;
    if (self->state.needs_address || self->state.needs_context)
        return;
    if ((!index || graph->blocks.items[index].type != AT_BLOCK_CLOSED) &&
        !(index = find_waypoint(self, start, start)))
        return;

    struct at_basic_block block = graph->blocks.items[index];
    struct at_node *node = &graph->nodes.items[index];
    uint64_t end = self->window.start + block.offset + block.size;
    if (at_fast_counts(self) && end - start == block.size) {
        graph->counted.items[graph->counted.count] = index;
        graph->counted.count += !node->count;
        node->count += 1 + ((uint64_t)taken << 32);
    } else {
        add_range(self, start, end, block.last, taken);
    }
    /* It gets no link either, so that the loop over many atoms comes here each time. */
    if (!taken && !at_waypoint_may_fall_through(block.last)) {
        report_mismatch(self, 0);
        return;
    }
    pass(self, end, block.last, taken);
    self->block = node->links[taken] & ~AT_LINK_STOPS ?: link_onward(self, index, taken);
    /* ETE has no packet for it. */
    if (taken && block.last.ending == AT_ENDING_EXCEPTION_RETURN &&
        self->format.version >= AT_V4_ETE && !at_fast_counts(self))
        at_engine_push_value(&self->engine, AT_ETM_EXCEPTION_RETURN, 0);
}

/* No waypoint can lie on the way, since it would have had an atom. */
void at_fast_walk_to_exception(struct at_fast_engine *self, uint32_t number, uint64_t address)
{
    uint64_t start = self->state.position;
    if (address < start || (address - start) % 4) {
        report_mismatch(self, address);
        return;
    }
    /* The last instruction is then a waypoint, unless the trace itself gave the position. */
    if (address == start && self->state.has_walked &&
        !at_exception_needs_no_call(self->rules, number)) {
        report_mismatch(self, 0);
        return;
    }
    for (uint64_t at = start; at < address;) {
        uint32_t index = block_in_range(self, start, at);
        if (!index)
            return;
        const struct at_basic_block *block = &self->graph.blocks.items[index];
        uint32_t plain_size = block->size - (block->type == AT_BLOCK_CLOSED ? 4 : 0);
        if (address - at <= plain_size) {
            bool calls = block->type == AT_BLOCK_CALLING && address - at == block->size;
            if (!calls || at_exception_may_follow_call(self->rules, number))
                add_range(self, start, address, (struct at_waypoint){0}, true);
            else
                report_mismatch(self, address);
            return;
        }
        if (block->type != AT_BLOCK_OPEN) {
            report_mismatch(self, address);
            return;
        }
        at += block->size;
    }
}

static void add_untaken_part(struct at_fast_engine *self, uint64_t start, uint64_t end,
                             struct at_waypoint last)
{
    add_range(self, start, end, last, false);
    if (!self->engine.failed)
        at_vector_last(&self->engine.queue)->range.is_part = true;
}

/* Runs from `start` through a taken waypoint, past any that had the choice not to be taken. */
static bool run_through(struct at_fast_engine *self, uint64_t start, uint64_t source)
{
    self->state.position = start;
    for (uint64_t at = start;;) {
        uint32_t index = find_waypoint(self, start, at);
        if (!index)
            return false;
        struct at_basic_block block = self->graph.blocks.items[index];
        at = self->window.start + block.offset + block.size;
        if (at == source + 4) {
            add_range(self, start, at, block.last, true);
            at_stretch_keep(&self->engine);
            pass(self, at, block.last, true);
            return true;
        }
        if (at > source || !at_waypoint_may_fall_through(block.last)) {
            report_mismatch(self, source);
            return false;
        }
        if (self->engine.output != AT_WANT_EVENTS && !at_fast_joins(self)) {
            add_untaken_part(self, start, at, block.last);
            start = at;
        }
    }
}

/* If the way there is not known, the waypoint itself still is. */
void at_fast_walk_through(struct at_fast_engine *self, uint64_t source)
{
    struct at_fast_state *state = &self->state;
    uint64_t start = state->position;
    if (!state->needs_address && start > source)
        report_mismatch(self, source);
    if (state->needs_address || (!run_through(self, start, source) && start != source))
        run_through(self, source, source);
}
