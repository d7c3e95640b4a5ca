#include "types/blocks.h"

#define NOP 0xd503201fU

enum {
    WORD_BYTES = 4,
    MOST_INSTRUCTIONS = 1 << 17, /* which bounds the memory that one function takes */
};

static bool read_range(struct at_blocks *blocks, struct at_debug *debug, uint64_t start,
                       uint64_t end)
{
    uint64_t offset;
    if (!at_image_offset(debug->image, start, &offset))
        return false;
    struct at_span code = at_image_code(debug->image, offset);
    size_t count = (end - start) / WORD_BYTES;
    if (end - start > code.size || blocks->instructions.count + count > MOST_INSTRUCTIONS)
        return false;
    for (size_t at = 0; at < count * WORD_BYTES; at += WORD_BYTES) {
        struct at_code_word instruction = {start + at, at_load32(code.data + at), AT_NO_BLOCK};
        debug->starved |= !at_vector_push(&blocks->instructions, instruction);
    }
    return !debug->starved;
}

static int compare_addresses(const void *left, const void *right)
{
    const struct at_code_word *a = left, *b = right;
    return AT_COMPARE(a->address, b->address);
}

size_t at_blocks_count_below(const struct at_blocks *blocks, uint64_t address)
{
    if (!address)
        return 0;
    return at_count_up_to(blocks->instructions.items, blocks->instructions.count,
                          sizeof(struct at_code_word), address - 1);
}

/* NULL outside the function. */
static struct at_code_word *instruction_at(const struct at_blocks *blocks, uint64_t address)
{
    size_t index = at_blocks_count_below(blocks, address);
    if (index == blocks->instructions.count || blocks->instructions.items[index].address != address)
        return NULL;
    return &blocks->instructions.items[index];
}

static struct at_code_word *target_of(const struct at_blocks *blocks,
                                      const struct at_code_word *instruction)
{
    struct at_a64_instruction branch = at_a64_classify(instruction->word);
    if (branch.type != AT_A64_CONDITIONAL && branch.type != AT_A64_JUMP)
        return NULL;
    return instruction_at(blocks, instruction->address + (uint64_t)(int64_t)branch.displacement);
}

static bool is_call(enum at_a64_class type)
{
    return type == AT_A64_CALL || type == AT_A64_INDIRECT_CALL;
}

static bool falls_through(enum at_a64_class type)
{
    return !at_a64_is_branch(type) || type == AT_A64_CONDITIONAL || is_call(type);
}

/* Until the blocks are numbered, an instruction that starts one has any number but AT_NO_BLOCK. */
static void mark_starts(struct at_blocks *blocks, struct at_code_word *entry)
{
    entry->block = 0;
    const struct at_code_word *previous = NULL;
    at_vector_for_each (instruction, &blocks->instructions) {
        struct at_code_word *target = target_of(blocks, instruction);
        if (target)
            target->block = 0;
        if (!previous || previous->address + WORD_BYTES != instruction->address ||
            at_a64_is_branch(at_a64_classify(previous->word).type))
            instruction->block = 0;
        previous = instruction;
    }
}

static bool cut(struct at_blocks *blocks)
{
    for (uint32_t i = 0; i < blocks->instructions.count; i++) {
        struct at_code_word *instruction = &blocks->instructions.items[i];
        struct at_code_block block = {i, i, {AT_NO_BLOCK, AT_NO_BLOCK}, .rank = AT_NO_BLOCK};
        if (instruction->block != AT_NO_BLOCK && !at_vector_push(&blocks->list, block))
            return false;
        instruction->block = (uint32_t)blocks->list.count - 1;
        at_vector_last(&blocks->list)->end++;
    }
    return true;
}

static void link_block(struct at_blocks *blocks, struct at_code_block *block)
{
    const struct at_code_word *last = &blocks->instructions.items[block->end - 1];
    enum at_a64_class type = at_a64_classify(last->word).type;
    const struct at_code_word *target = target_of(blocks, last);
    const struct at_code_word *next = instruction_at(blocks, last->address + WORD_BYTES);
    if (target)
        block->successors[0] = target->block;
    if (next && falls_through(type)) {
        block->successors[1] = next->block;
        blocks->list.items[next->block].follows_call = is_call(type);
    }
    block->jumps_indirectly = type == AT_A64_INDIRECT_JUMP;
}

static bool is_padding(const struct at_blocks *blocks, const struct at_code_block *block)
{
    for (uint32_t i = block->start; i < block->end; i++) {
        uint32_t word = blocks->instructions.items[i].word;
        if (word != NOP && !at_a64_is_undefined(word))
            return false;
    }
    return true;
}

/* Adds the blocks that a root leads to, each ahead of its successors. `stack` has room for all. */
static void add_to_order(struct at_blocks *blocks, uint32_t root, uint32_t *stack)
{
    struct at_code_block *list = blocks->list.items;
    uint32_t *order = blocks->order.items;
    size_t first = blocks->order.count, depth = 0;
    stack[depth++] = root;
    list[root].rank = 0;
    while (depth) {
        uint32_t unseen = AT_NO_BLOCK;
        for (size_t i = 0; i < AT_COUNT(list->successors); i++) {
            uint32_t successor = list[stack[depth - 1]].successors[i];
            if (successor != AT_NO_BLOCK && list[successor].rank == AT_NO_BLOCK)
                unseen = successor;
        }
        if (unseen == AT_NO_BLOCK) {
            uint32_t finished = stack[--depth];
            list[finished].root = root;
            order[blocks->order.count++] = finished;
        } else {
            list[unseen].rank = 0;
            stack[depth++] = unseen;
        }
    }
    for (size_t low = first, high = blocks->order.count - 1; low < high; low++, high--) {
        uint32_t swapped = order[low];
        order[low] = order[high];
        order[high] = swapped;
    }
}

static void mark_orphans(struct at_blocks *blocks)
{
    at_vector_for_each (block, &blocks->list)
        block->is_orphan = !is_padding(blocks, block);
    blocks->list.items[blocks->entry].is_orphan = false;
    at_vector_for_each (block, &blocks->list) {
        if (is_padding(blocks, block))
            continue;
        for (size_t i = 0; i < AT_COUNT(block->successors); i++) {
            if (block->successors[i] != AT_NO_BLOCK)
                blocks->list.items[block->successors[i]].is_orphan = false;
        }
    }
}

static bool put_in_order(struct at_blocks *blocks)
{
    AT_AUTO_FREE uint32_t *stack = calloc(blocks->list.count, sizeof(*stack));
    if (!stack || !at_vector_reserve(&blocks->order, blocks->list.count))
        return false;
    add_to_order(blocks, blocks->entry, stack);
    for (uint32_t i = 0; i < blocks->list.count; i++) {
        struct at_code_block *block = &blocks->list.items[i];
        block->is_orphan &= block->rank == AT_NO_BLOCK;
        if (block->is_orphan)
            add_to_order(blocks, i, stack);
    }
    /* What is left is a loop that is entered only through a register. */
    for (uint32_t i = 0; i < blocks->list.count; i++) {
        struct at_code_block *block = &blocks->list.items[i];
        if (block->rank == AT_NO_BLOCK && !is_padding(blocks, block)) {
            block->is_orphan = true;
            add_to_order(blocks, i, stack);
        }
    }
    for (uint32_t rank = 0; rank < blocks->order.count; rank++)
        blocks->list.items[blocks->order.items[rank]].rank = rank;
    return true;
}

static bool find_blocks(struct at_blocks *blocks, struct at_code_word *entry)
{
    mark_starts(blocks, entry);
    if (!cut(blocks))
        return false;
    blocks->entry = entry->block;
    at_vector_for_each (block, &blocks->list)
        link_block(blocks, block);
    mark_orphans(blocks);
    return put_in_order(blocks);
}

bool at_blocks_init(struct at_blocks *blocks, struct at_debug *debug, Dwarf_Die *function)
{
    *blocks = (struct at_blocks){0};
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
        if (!read_range(blocks, debug, start, end))
            return false;
    }
    if (!blocks->instructions.count)
        return false;
    /* Compilers list a function's cold part after the one with its entry. */
    uint64_t entry = blocks->instructions.items[0].address;
    at_vector_sort(&blocks->instructions, compare_addresses);
    debug->starved |= !find_blocks(blocks, instruction_at(blocks, entry));
    return !debug->starved;
}

void at_blocks_deinit(struct at_blocks *blocks)
{
    at_vector_deinit(&blocks->instructions);
    at_vector_deinit(&blocks->list);
    at_vector_deinit(&blocks->order);
}
