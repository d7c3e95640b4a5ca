#include "support/ranges.h"

bool at_address_ranges_add(struct at_address_ranges *ranges, uint64_t start, uint64_t end,
                           size_t value)
{
    if (start >= end)
        return true;
    if (value >= UINT32_MAX || ranges->list.count >= UINT32_MAX)
        return false;
    return at_vector_push(&ranges->list, (struct at_address_range){start, end, (uint32_t)value, 0});
}

static int compare_ranges(const void *left, const void *right)
{
    const struct at_address_range *a = left, *b = right;
    return a->start != b->start ? AT_COMPARE(a->start, b->start) : AT_COMPARE(a->value, b->value);
}

/* Positions are indexes + 1. Moves outwards from one until a range reaches past the address. */
static size_t holder(const struct at_address_ranges *ranges, size_t position, uint64_t address)
{
    while (position && ranges->list.items[position - 1].end <= address)
        position = ranges->list.items[position - 1].outer;
    return position;
}

void at_address_ranges_sort(struct at_address_ranges *ranges)
{
    at_vector_sort(&ranges->list, compare_ranges);
    for (size_t i = 0; i < ranges->list.count; i++)
        ranges->list.items[i].outer = (uint32_t)holder(ranges, i, ranges->list.items[i].start);
}

const struct at_address_range *at_address_ranges_find(const struct at_address_ranges *ranges,
                                                      uint64_t address)
{
    size_t position = at_count_up_to(ranges->list.items, ranges->list.count,
                                     sizeof(struct at_address_range), address);
    position = holder(ranges, position, address);
    return position ? &ranges->list.items[position - 1] : NULL;
}

struct at_reach at_address_ranges_reach(const struct at_address_ranges *ranges, uint64_t address)
{
    const struct at_address_range *items = ranges->list.items;
    size_t position = at_count_up_to(items, ranges->list.count, sizeof(*items), address);
    uint64_t first = position ? items[position - 1].start : 0;
    uint64_t last = position < ranges->list.count ? items[position].start - 1 : UINT64_MAX;
    for (; position && items[position - 1].end <= address; position = items[position - 1].outer)
        first = AT_MAX(first, items[position - 1].end);
    if (position)
        last = AT_MIN(last, items[position - 1].end - 1);
    return (struct at_reach){address - first, last - address};
}

void at_address_ranges_deinit(struct at_address_ranges *ranges)
{
    at_vector_deinit(&ranges->list);
}
