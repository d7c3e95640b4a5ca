/*
 * Code as a graph of basic blocks. Each is decoded once, wherever its image is loaded, and linked
 * to its successors by index, so that following an atom is one load.
 */
#pragma once

#include "support/map.h"
#include "support/vector.h"
#include "waypoint.h"

/* A link is a block's index, or 0 while unknown. With this bit, taking it needs more than a step.
 */
#define AT_LINK_STOPS 0x80000000U

/* What a run needs of a block. It is known once the block has a link. */
struct at_block_shape {
    uint32_t end; /* an offset in the region */
    uint16_t instructions;
    unsigned ending : 7; /* enum at_ending */
    bool conditional : 1;
    unsigned ends_run : 2; /* a bit for each link */
    unsigned zone : 2;     /* in which a run may cross an indirect branch from or to here, or 0 */
};

_Static_assert(sizeof(struct at_block_shape) == sizeof(uint64_t), "a shape takes a count's place");

/* What the walk over atoms touches. The rest of a block lies apart, to keep this in the cache. */
struct at_node {
    uint32_t links[2]; /* when not taken, and when taken */
    union {
        uint64_t count;              /* times run; from bit 32, times taken */
        struct at_block_shape shape; /* with AT_RULE_RUNS */
    };
};

enum at_block_type {
    AT_BLOCK_CLOSED,  /* by a waypoint */
    AT_BLOCK_OPEN,    /* it runs off the end of its region */
    AT_BLOCK_CALLING, /* it ends in SVC, HVC or SMC, which an exception must follow */
    AT_BLOCK_BROKEN,  /* it ends before UDF */
};

/* Two blocks have no code, and no links, so that a walk stops at them. */
enum {
    AT_NO_BLOCK,
    AT_WAITING_BLOCK, /* where every indirect branch leads, until an address comes */
    AT_FIRST_BLOCK,
};

struct at_basic_block {
    uint32_t region, offset, size;
    struct at_waypoint last;
    uint8_t type;   /* enum at_block_type */
    bool is_placed; /* with AT_RULE_RUNS: its zone has been looked up */
    uint64_t zone;  /* 0 if it lies in more than one */
};

/* Contiguous code of one image, under 4 GiB. No link leaves it. */
struct at_code_region {
    const uint8_t *bytes;
    uint64_t image_offset;
    uint32_t size, image;
    uint64_t rules; /* units that disagree on waypoints or links share no blocks */
};

struct at_graph {
    struct at_map regions;
    AT_VECTOR(struct at_node) nodes;
    AT_VECTOR(struct at_basic_block) blocks;
    AT_VECTOR(uint32_t) counted; /* the nodes whose count is not 0; there is room for all */
    struct at_graph_slot {
        uint32_t region, offset, block;
    } * slots;
    size_t mask;
};

/* False without memory. Deinit it even then. */
AT_MUST_USE bool at_graph_init(struct at_graph *graph);
void at_graph_deinit(struct at_graph *graph);

static inline const struct at_code_region *at_graph_region(const struct at_graph *graph,
                                                           uint32_t region)
{
    return at_map_at(&graph->regions, region);
}

AT_INLINE size_t at_graph_hash(uint32_t region, uint32_t offset)
{
    return ((uint64_t)region << 32 | offset) * 0x9e3779b97f4a7c15 >> 32;
}

/* Brings the slot of an offset into the cache. */
AT_INLINE void at_graph_fetch(const struct at_graph *graph, uint32_t region, uint32_t offset)
{
    __builtin_prefetch(&graph->slots[at_graph_hash(region, offset) & graph->mask]);
}

AT_INLINE struct at_graph_slot *at_graph_slot(const struct at_graph *graph, uint32_t region,
                                              uint32_t offset)
{
    for (size_t at = at_graph_hash(region, offset);; at++) {
        struct at_graph_slot *slot = &graph->slots[at & graph->mask];
        if (AT_LIKELY((slot->offset == offset && slot->region == region) || !slot->block))
            return slot;
    }
}

/* The block that starts at an offset, which is decoded if it is new. 0 without memory. */
uint32_t at_graph_block(struct at_graph *graph, uint32_t region, uint32_t offset);
