/* Following the path through the code, one element at a time. engine.c has the loop for many atoms.
 */
#include "fast/state.h"

/* Larger code is taken in regions of this size, so that offsets have 32 bits. */
static const uint64_t largest_region = 1ULL << 31;

void at_fast_settle(struct at_fast_engine *self)
{
    if (!self->block)
        return;
    const struct at_basic_block *block = &self->graph.blocks.items[self->block];
    self->state.position = self->window.start + block->offset;
    self->state.needs_address = block->type == AT_BLOCK_WAITING;
    self->block = 0;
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
    *ret = (struct at_window_of_code){code.start, code.size, code.bias, self->epoch, 0, false};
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
    announce(self);
    at_engine_push(&self->engine, (struct at_etm_event){AT_ETM_RANGE, .range = range});
}

/* The current window is that of its last instruction. */
static void add_range(struct at_fast_engine *self, uint64_t start, uint64_t end,
                      struct at_waypoint last, bool taken)
{
    uint32_t image = at_graph_region(&self->graph, self->window.region)->image;
    push_range(self,
               (struct at_range){start, self->window.bias, image, (uint32_t)(end - start),
                                 .times = 1, .taken = taken},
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
        if (block->type == AT_BLOCK_CLOSED)
            push_range(self,
                       (struct at_range){region->image_offset + block->offset, 0, region->image,
                                         block->size, .times = (uint32_t)count,
                                         .taken = (uint32_t)(count >> 32)},
                       block->last);
    }
    graph->counted.count = 0;
    self->flushed_atoms = self->engine.totals.atoms;
}

void at_fast_empty_return_stack(struct at_fast_state *state)
{
    memset(state->returns, 0, sizeof(state->returns));
    state->return_count = 0;
    state->may_pop = false;
}

/* Code that is not seen calls and returns too, so the return stack is no longer the unit's. */
static void report_no_code(struct at_fast_engine *self, uint64_t address)
{
    if (self->engine.refusal)
        return;
    announce(self);
    at_engine_push_value(&self->engine, AT_ETM_NO_CODE, address);
    at_fast_empty_return_stack(&self->state);
}

/* The path has come from `start` to an address without code. */
static void dead_end(struct at_fast_engine *self, uint64_t start, uint64_t end)
{
    if (self->engine.refusal)
        return;
    struct at_waypoint last = {0};
    if (end != start && enter(self, end - 4)) {
        const struct at_code_region *region = at_graph_region(&self->graph, self->window.region);
        at_decode_waypoint(at_load32(region->bytes + (end - 4 - self->window.start)), self->rules,
                           &last);
        add_range(self, start, end, last, true);
    }
    report_no_code(self, end);
    self->state.position = end;
    self->state.needs_address = true;
}

static void push_return(struct at_fast_state *state, uint64_t address)
{
    if (state->return_count == AT_RETURN_STACK)
        memmove(state->returns, state->returns + 1, --state->return_count * sizeof(uint64_t));
    state->returns[state->return_count++] = address;
}

void at_fast_pop(struct at_fast_engine *self)
{
    struct at_fast_state *state = &self->state;
    if (!state->may_pop)
        return;
    at_fast_settle(self);
    state->may_pop = false;
    if (!state->return_count) {
        /* Its call was not seen. The path resumes at the next address. */
        state->position = 0;
        if (!at_fast_counts(self))
            at_engine_push_gap(&self->engine, AT_GAP_LOSS);
        return;
    }
    state->position = state->returns[--state->return_count];
    state->returns[state->return_count] = 0;
    state->needs_address = false;
}

/* What a waypoint that ends at `end` does, apart from the graph. */
static void pass(struct at_fast_engine *self, uint64_t end, struct at_waypoint last, bool taken)
{
    struct at_fast_state *state = &self->state;
    bool branches = taken && last.ending != AT_ENDING_OTHER,
         indirect = at_ending_is_indirect(last.ending);
    state->position = branches && !indirect ? end - 4 + (uint64_t)(int64_t)last.displacement : end;
    state->needs_address = branches && indirect;
    if (!branches || !(self->rules & AT_RULE_RETURN_STACK))
        return;
    if (at_ending_links(last.ending))
        push_return(state, end);
    state->may_pop = indirect;
}

static uint32_t block_at(struct at_fast_engine *self, uint64_t address)
{
    uint32_t index =
        at_graph_block(&self->graph, self->window.region, (uint32_t)(address - self->window.start));
    self->engine.failed |= !index;
    return index;
}

/* Links a block to where the path has just gone, unless that is outside its region. */
static uint32_t link_onward(struct at_fast_engine *self, uint32_t from, bool taken)
{
    enum at_ending ending = self->graph.blocks.items[from].last.ending;
    uint64_t offset = self->state.position - self->window.start;
    uint32_t next = 0;
    if (self->state.needs_address)
        next = at_graph_add_waiting(&self->graph, from);
    else if (offset < self->window.size && self->window.size - offset >= 4)
        next = block_at(self, self->state.position);
    bool stops = self->rules & AT_RULE_RETURN_STACK && taken &&
                 (at_ending_links(ending) || at_ending_is_indirect(ending));
    self->graph.nodes.items[from].links[taken] = next && stops ? next | AT_LINK_STOPS : next;
    return next;
}

/* Finds the block with the next waypoint. The range may start earlier, in an adjacent mapping. */
static uint32_t find_waypoint(struct at_fast_engine *self, uint64_t start)
{
    for (uint64_t at = start;;) {
        uint32_t index = enter(self, at) ? block_at(self, at) : 0;
        if (!index) {
            dead_end(self, start, at);
            return 0;
        }
        if (self->graph.blocks.items[index].type == AT_BLOCK_CLOSED)
            return index;
        at += self->graph.blocks.items[index].size;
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
        !(index = find_waypoint(self, start)))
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
    pass(self, end, block.last, taken);
    self->block = node->links[taken] & ~AT_LINK_STOPS ?: link_onward(self, index, taken);
    /* ETE has no packet for it. */
    if (taken && block.last.ending == AT_ENDING_EXCEPTION_RETURN &&
        self->format.version >= AT_V4_ETE && !at_fast_counts(self))
        at_engine_push_value(&self->engine, AT_ETM_EXCEPTION_RETURN, 0);
}

static struct at_waypoint instruction_at(const struct at_fast_engine *self, uint64_t address)
{
    struct at_waypoint waypoint;
    const struct at_code_region *region = at_graph_region(&self->graph, self->window.region);
    at_decode_waypoint(at_load32(region->bytes + (address - self->window.start)), self->rules,
                       &waypoint);
    return waypoint;
}

/* No waypoint can lie on the way, so only the mappings need a look. */
void at_fast_walk_to_exception(struct at_fast_engine *self, uint64_t address)
{
    uint64_t start = self->state.position;
    for (uint64_t at = start; start != address;) {
        if (!enter(self, at)) {
            dead_end(self, start, at);
            return;
        }
        uint64_t room = (self->window.size - (at - self->window.start)) & ~3ULL;
        if ((address - at) % 4 == 0 && address - at <= room) {
            add_range(self, start, address, instruction_at(self, address - 4), true);
            self->state.position = address;
            return;
        }
        at += room;
    }
}

/* Ends a range at each waypoint before `source`, and returns where the last range starts. */
static uint64_t pass_untaken(struct at_fast_engine *self, uint64_t start, uint64_t source)
{
    for (uint64_t at = start; at < source;) {
        if (!enter(self, at)) {
            report_no_code(self, source);
            return source;
        }
        uint32_t index = block_at(self, at);
        const struct at_basic_block *block = &self->graph.blocks.items[index];
        if (!index || block->size > source - at)
            break;
        at += block->size;
        if (block->type == AT_BLOCK_CLOSED) {
            add_range(self, start, at, block->last, false);
            if (!self->engine.failed)
                at_vector_last(&self->engine.queue)->range.is_part = true;
            start = at;
        }
    }
    return start;
}

void at_fast_walk_through(struct at_fast_engine *self, uint64_t source)
{
    struct at_fast_state *state = &self->state;
    if (!enter(self, source)) {
        report_no_code(self, source);
        return;
    }
    bool reaches = state->position <= source && source - state->position < largest_region;
    uint64_t start = reaches && !state->needs_address ? state->position : source;
    if (self->engine.output != AT_WANT_EVENTS)
        start = pass_untaken(self, start, source);
    if (!enter(self, source))
        return;
    struct at_waypoint last = instruction_at(self, source);
    add_range(self, start, source + 4, last, true);
    pass(self, source + 4, last, true);
}
