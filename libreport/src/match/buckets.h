/* Indexes sorted by a key, so that those with one key can be looked at together. */
#pragma once

#include "match/placement.h"

struct at_keyed {
    uint64_t key;
    enum at_side side;
    uint32_t index;
};

typedef AT_VECTOR(struct at_keyed) at_keyed_list;

/* The entries with one key: the old ones and then the new, each in rising order of index. */
struct at_bucket {
    struct at_keyed *entries;
    size_t count;
    size_t counts[AT_SIDES];
};

void at_keyed_sort(struct at_keyed *entries, size_t count);

/* Moves a bucket, which starts zeroed, to the next key of sorted entries. False at their end. */
bool at_bucket_next(struct at_bucket *bucket, struct at_keyed *entries, size_t count);

#define at_for_each_bucket(bucket, entries, count)                                                 \
    for (struct at_bucket bucket = {0}; at_bucket_next(&(bucket), entries, count);)

static inline bool at_bucket_has_both_sides(const struct at_bucket *bucket)
{
    return bucket->counts[AT_OLD] && bucket->counts[AT_NEW];
}

static inline bool at_bucket_is_one_to_one(const struct at_bucket *bucket)
{
    return bucket->counts[AT_OLD] == 1 && bucket->counts[AT_NEW] == 1;
}

/* A key of two values, in order. */
static inline uint64_t at_join_keys(uint64_t first, uint64_t second)
{
    uint64_t words[] = {first, second};
    return at_hash_words(words, sizeof(words));
}
