/*
 * Following atoms for AT_WANT_RUNS. Each link says whether it ends a run, so that joining a range
 * to the one before costs an addition.
 */
#pragma once

#include "fast/state.h"

/* The ranges that have been followed and not yet queued. A zeroed one has none. */
struct at_open_run {
    uint64_t sums;        /* instructions; from bit 32, ranges; from bit 48, taken branches */
    uint32_t first, last; /* blocks */
    uint32_t last_taken;
};

enum {
    AT_RUN_RANGES_SHIFT = 32,
    AT_RUN_TAKEN_SHIFT = 48,
    /* With as many more as one word of atoms can add, this still fits in 16 bits. */
    AT_MOST_RANGES_IN_RUN = 60000,
};

AT_INLINE uint32_t at_shape_offset(const struct at_block_shape *shape)
{
    return shape->end - 4U * shape->instructions;
}

/* Queues the run, if there is one. All its blocks are in the current window. */
AT_INLINE void at_run_close(struct at_fast_engine *self, struct at_open_run *run)
{
    if (!run->sums)
        return;
    const struct at_block_shape *first = &self->graph.nodes.items[run->first].shape;
    const struct at_block_shape *last = &self->graph.nodes.items[run->last].shape;
    struct at_lead lead = {
        .distance = (int32_t)(at_shape_offset(first) - at_shape_offset(last)),
        .instructions = (uint32_t)run->sums - last->instructions,
        .ranges = (uint16_t)((run->sums >> AT_RUN_RANGES_SHIFT) - 1),
        .taken = (uint16_t)((run->sums >> AT_RUN_TAKEN_SHIFT) - run->last_taken),
    };
    run->sums = 0;
    struct at_engine *engine = &self->engine;
    if (AT_UNLIKELY(!at_vector_reserve(&engine->queue, engine->queue.count + 1))) {
        engine->failed = true;
        return;
    }
    struct at_etm_event *event = &engine->queue.items[engine->queue.count++];
    event->type = AT_ETM_RANGE;
    event->lead = lead;
    event->range = (struct at_range){
        .start = self->window.start + at_shape_offset(last),
        .bias = self->window.bias,
        .image = self->window.image,
        .size = 4U * last->instructions,
        .instructions = last->instructions,
        .ending = last->ending,
        .isa = AT_ISA_A64,
        .last_size = 4,
        .conditional = last->conditional,
        .times = 1,
        .taken = run->last_taken,
    };
}

/* An indirect branch has led to the current block, if there is one, in the same window. */
AT_INLINE void at_run_land(struct at_fast_engine *self, struct at_open_run *run)
{
    const struct at_node *nodes = self->graph.nodes.items;
    unsigned zone = nodes[run->last].shape.zone;
    if (!zone || zone != nodes[self->block].shape.zone)
        at_run_close(self, run);
}

/* Follows linked blocks for as many atoms as it can, and returns how many are left. */
AT_INLINE unsigned at_run_follow_links(struct at_fast_engine *self, struct at_open_run *run,
                                       uint64_t *atoms, unsigned count)
{
    const struct at_node *nodes = self->graph.nodes.items;
    uint32_t block = self->block;
    uint64_t bits = *atoms;
    if (AT_UNLIKELY((uint16_t)(run->sums >> AT_RUN_RANGES_SHIFT) > AT_MOST_RANGES_IN_RUN))
        at_run_close(self, run);
    run->first = run->sums ? run->first : block;
    for (; count; count--, bits >>= 1) {
        const struct at_node *node = &nodes[block];
        uint64_t taken = bits & 1;
        uint32_t next = node->links[taken];
        if (AT_UNLIKELY((int32_t)next <= 0))
            break;
        run->sums += node->shape.instructions + (1ULL << AT_RUN_RANGES_SHIFT) +
                     (taken << AT_RUN_TAKEN_SHIFT);
        run->last = block;
        run->last_taken = (uint32_t)taken;
        if (node->shape.ends_run >> taken & 1) {
            at_run_close(self, run);
            run->first = next;
        }
        block = next;
    }
    self->block = block;
    *atoms = bits;
    return count;
}
