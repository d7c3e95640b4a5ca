/* Growable arrays. A zeroed one is empty. Growth moves the items. */
#pragma once

#include "support/base.h"

#define AT_VECTOR(type)                                                                            \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count, capacity;                                                                    \
    }

bool at_vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);

/* Frees the items of any AT_VECTOR and empties it; suits AT_AUTO. */
void at_vector_deinit(void *vector);

/* Makes room for `total` items; false without memory. */
#define at_vector_reserve(vector, total)                                                           \
    ((total) <= (vector)->capacity ||                                                              \
     at_vector_grow(&(vector)->items, &(vector)->capacity, total, sizeof(*(vector)->items)))

/* Appends an item, which may be a compound literal; false without memory. */
#define at_vector_push(vector, ...)                                                                \
    (at_vector_reserve(vector, (vector)->count + 1)                                                \
         ? ((vector)->items[(vector)->count] = (__VA_ARGS__), (vector)->count++, true)             \
         : false)

void at_vector_shrink(void *items_pointer, size_t *capacity, size_t count, size_t item_size);

/* Gives back the room beyond the last item. It is worth it for the many that stop growing. */
#define at_vector_trim(vector)                                                                     \
    at_vector_shrink(&(vector)->items, &(vector)->capacity, (vector)->count,                       \
                     sizeof(*(vector)->items))

#define at_vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define at_vector_sort(vector, compare)                                                            \
    ((vector)->count ? qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), compare)  \
                     : (void)0)

/* Declares `item`, a pointer to each item in turn. */
#define at_vector_for_each(item, vector)                                                           \
    for (__auto_type item = (vector)->items; (item) && (item) < (vector)->items + (vector)->count; \
         (item)++)
