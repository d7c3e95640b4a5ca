#include "fast/graph.h"

#include "support/a64.h"

enum {
    FIRST_SLOTS = 256
};

static uint32_t add_block(struct at_graph *graph, struct at_basic_block block)
{
    size_t index = graph->blocks.count;
    bool added = index < AT_LINK_STOPS && at_vector_reserve(&graph->counted, index + 2) &&
                 at_vector_reserve(&graph->nodes, index + 1) &&
                 at_vector_push(&graph->blocks, block);
    if (added)
        graph->nodes.items[graph->nodes.count++] = (struct at_node){0};
    return added ? (uint32_t)index : 0;
}

bool at_graph_init(struct at_graph *graph)
{
    *graph = (struct at_graph){
        .regions = AT_MAP_INIT(struct at_code_region, struct at_code_region),
        .slots = calloc(FIRST_SLOTS, sizeof(*graph->slots)),
        .mask = FIRST_SLOTS - 1,
    };
    for (size_t i = 0; i < AT_FIRST_BLOCK; i++)
        add_block(graph, (struct at_basic_block){0});
    return graph->slots && graph->nodes.count == AT_FIRST_BLOCK;
}

void at_graph_deinit(struct at_graph *graph)
{
    at_map_deinit(&graph->regions);
    at_vector_deinit(&graph->nodes);
    at_vector_deinit(&graph->blocks);
    at_vector_deinit(&graph->counted);
    free(graph->slots);
}

static struct at_basic_block decode_block(const struct at_graph *graph, uint32_t region,
                                          uint32_t offset)
{
    const struct at_code_region *code = at_graph_region(graph, region);
    struct at_basic_block block = {region, offset, .type = AT_BLOCK_OPEN};
    while (block.type == AT_BLOCK_OPEN && code->size - offset - block.size >= 4) {
        uint32_t word = at_load32(code->bytes + offset + block.size);
        if (at_a64_is_undefined(word)) {
            block.type = AT_BLOCK_BROKEN;
            break;
        }
        block.size += 4;
        if (!at_a64_may_branch(word))
            continue;
        if (at_decode_waypoint(word, code->rules, &block.last))
            block.type = AT_BLOCK_CLOSED;
        else if (at_a64_is_exception_call(at_a64_classify(word).type))
            block.type = AT_BLOCK_CALLING;
    }
    return block;
}

static bool grow(struct at_graph *graph)
{
    size_t count = 4 * (graph->mask + 1);
    struct at_graph_slot *slots = calloc(count, sizeof(*slots));
    if (!slots)
        return false;
    free(graph->slots);
    graph->slots = slots;
    graph->mask = count - 1;
    for (uint32_t i = AT_FIRST_BLOCK; i < graph->blocks.count; i++) {
        const struct at_basic_block *block = &graph->blocks.items[i];
        *at_graph_slot(graph, block->region, block->offset) =
            (struct at_graph_slot){block->region, block->offset, i};
    }
    return true;
}

uint32_t at_graph_block(struct at_graph *graph, uint32_t region, uint32_t offset)
{
    if (2 * graph->blocks.count > graph->mask && !grow(graph))
        return 0;
    struct at_graph_slot *slot = at_graph_slot(graph, region, offset);
    if (!slot->block)
        *slot = (struct at_graph_slot){region, offset,
                                       add_block(graph, decode_block(graph, region, offset))};
    return slot->block;
}
