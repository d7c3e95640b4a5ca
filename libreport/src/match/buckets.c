#include "match/buckets.h"

static int compare_keyed(const void *left, const void *right)
{
    const struct at_keyed *a = left, *b = right;
    return AT_COMPARE(a->key, b->key) ?: AT_COMPARE(a->side, b->side) ?: AT_COMPARE(a->index, b->index);
}

void at_keyed_sort(struct at_keyed *entries, size_t count)
{
    if (count)
        qsort(entries, count, sizeof(*entries), compare_keyed);
}

bool at_bucket_next(struct at_bucket *bucket, struct at_keyed *entries, size_t count)
{
    size_t first = bucket->entries ? (size_t)(bucket->entries - entries) + bucket->count : 0;
    if (first == count)
        return false;
    *bucket = (struct at_bucket){.entries = entries + first};
    for (size_t i = first; i < count && entries[i].key == entries[first].key; i++) {
        bucket->count++;
        bucket->counts[entries[i].side]++;
    }
    return true;
}
