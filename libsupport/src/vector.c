#include "support/vector.h"

bool at_vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size)
{
    size_t wanted = AT_MAX(needed, *capacity + *capacity / 2 + 4);
    void *items;
    memcpy(&items, items_pointer, sizeof(items));
    items = reallocarray(items, wanted, item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof(items));
    *capacity = wanted;
    return true;
}

void at_vector_shrink(void *items_pointer, size_t *capacity, size_t count, size_t item_size)
{
    if (!count || count == *capacity)
        return;
    void *items;
    memcpy(&items, items_pointer, sizeof(items));
    items = reallocarray(items, count, item_size);
    if (!items)
        return;
    memcpy(items_pointer, &items, sizeof(items));
    *capacity = count;
}

void at_vector_deinit(void *vector)
{
    at_free_pointee(vector);
    memset(vector, 0, sizeof(AT_VECTOR(char)));
}
