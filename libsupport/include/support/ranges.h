/* Address ranges that may nest or overlap. A zeroed table is empty. */
#pragma once

#include "support/vector.h"

struct at_address_range {
    uint64_t start, end;
    uint32_t value;
    uint32_t outer; /* index + 1 of the nearest earlier range that holds `start`, or 0 */
};

struct at_address_ranges {
    AT_VECTOR(struct at_address_range) list;
};

/* Ignores an empty range. False without memory. */
AT_MUST_USE bool at_address_ranges_add(struct at_address_ranges *ranges, uint64_t start,
                                       uint64_t end, size_t value);

/* Comes between the last addition and the first search. */
void at_address_ranges_sort(struct at_address_ranges *ranges);

/* Of the ranges that hold an address, the last to start, then that of the highest value. */
const struct at_address_range *at_address_ranges_find(const struct at_address_ranges *ranges,
                                                      uint64_t address);

/* How far below and above an address a search is sure to give the same answer. */
struct at_reach {
    uint64_t below, above;
};

struct at_reach at_address_ranges_reach(const struct at_address_ranges *ranges, uint64_t address);

void at_address_ranges_deinit(struct at_address_ranges *ranges);

/* How many items start at or below an address. Each begins with a uint64_t, in rising order. */
AT_INLINE size_t at_count_up_to(const void *items, size_t count, size_t size, uint64_t address)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (at_load64((const char *)items + middle * size) <= address)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}
