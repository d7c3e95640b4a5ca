/* Merging sorted sources: a binary heap that gives the earliest, and among equals the first. */
#pragma once

#include "support/vector.h"

struct at_heap_item {
    uint64_t key;
    size_t source;
};

/* Call at_heap_build once the items are in. */
typedef AT_VECTOR(struct at_heap_item) at_heap;

AT_INLINE bool at_heap_before(struct at_heap_item a, struct at_heap_item b)
{
    return ((unsigned __int128)a.key << 64 | a.source) <
           ((unsigned __int128)b.key << 64 | b.source);
}

/* Puts `item` at `at` or below it. */
AT_INLINE void at_heap_sink(at_heap *heap, size_t at, struct at_heap_item item)
{
    struct at_heap_item *items = heap->items;
    for (size_t child; (child = 2 * at + 1) < heap->count; at = child) {
        child += child + 1 < heap->count && at_heap_before(items[child + 1], items[child]);
        if (!at_heap_before(items[child], item))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

static inline void at_heap_build(at_heap *heap)
{
    for (size_t at = heap->count / 2; at--;)
        at_heap_sink(heap, at, heap->items[at]);
}

/* Gives the first item's source its next key. */
AT_INLINE void at_heap_advance(at_heap *heap, uint64_t key)
{
    at_heap_sink(heap, 0, (struct at_heap_item){key, heap->items[0].source});
}

static inline void at_heap_pop(at_heap *heap)
{
    heap->count--;
    at_heap_sink(heap, 0, heap->items[heap->count]);
}
