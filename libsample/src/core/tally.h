/* One worker's share of a profile. */
#pragma once

#include "core/latency_log.h"
#include "sample/profile.h"

struct at_tally_key {
    uint64_t offset;
    uint64_t packed; /* group, binary and kind: a shorter key is quicker to hash and compare */
};

struct at_tally_entry {
    struct at_tally_key key;
    struct at_counts counts;
};

/* Its key has a type of operation in place of a kind. */
struct at_tally_operations {
    struct at_tally_key key;
    struct at_operation_measures measures;
};

/* Its key has no kind. */
struct at_tally_accesses {
    struct at_tally_key key;
    struct at_access_counts counts;
};

enum {
    AT_TALLY_KIND_BITS = 4
};

_Static_assert(AT_KIND_COUNT <= 1 << AT_TALLY_KIND_BITS, "a kind fits its bits");
_Static_assert(AT_OPERATION_TYPES <= 1 << AT_TALLY_KIND_BITS, "so does a type of operation");

static inline struct at_place at_tally_key_place(const struct at_tally_key *key)
{
    return (struct at_place){key->offset, ((uint32_t)key->packed >> AT_TALLY_KIND_BITS) - 1};
}

static inline enum at_kind at_tally_key_kind(const struct at_tally_key *key)
{
    return (enum at_kind)(key->packed & at_low_bits(AT_TALLY_KIND_BITS));
}

static inline enum at_operation_type at_tally_key_operation(const struct at_tally_key *key)
{
    return (enum at_operation_type)(key->packed & at_low_bits(AT_TALLY_KIND_BITS));
}

static inline uint32_t at_tally_key_group(const struct at_tally_key *key)
{
    return (uint32_t)(key->packed >> 32);
}

struct at_tally_range {
    struct at_tally_range_key {
        struct at_tally_key last;
        uint64_t lead; /* bytes before the last instruction */
        uint64_t instructions;
    } key;
    uint64_t times, taken, misses;
    uint64_t parts; /* the times that it was only part of a range */
};

struct at_tally {
    _Alignas(AT_CACHE_LINE) const struct at_profile_request *request;
    struct at_map cells, operations, accesses, ranges, groups, dead_ends;
    struct at_latency_log latencies; /* of `accesses` */
    uint64_t unplaced_records;

    /* Successive samples mostly share a group. */
    struct at_group group;
    uint32_t group_index;
    struct at_window interval;
};

void at_tally_init(struct at_tally *tally, const struct at_profile_request *request);
/* Leaves it empty and usable. */
void at_tally_deinit(struct at_tally *tally);

/* Makes current the group of a sample, given with all its values. False without memory. */
bool at_tally_select(struct at_tally *tally, struct at_group group);

AT_INLINE struct at_tally_key at_tally_key(const struct at_tally *tally, struct at_place place,
                                           unsigned kind)
{
    if (tally->request->placeless)
        place = (struct at_place){0, AT_NO_BINARY};
    /* The addition wraps AT_NO_BINARY to 0. */
    return (struct at_tally_key){place.offset,
                                 (uint64_t)tally->group_index << 32 |
                                     ((place.binary + 1) << AT_TALLY_KIND_BITS | kind)};
}

/* The counts of a place in the current group. NULL without memory. */
AT_INLINE struct at_counts *at_tally_counts(struct at_tally *tally, struct at_place place,
                                            enum at_kind kind)
{
    struct at_tally_key key = at_tally_key(tally, place, kind);
    struct at_tally_entry *entry = at_map_get(&tally->cells, &key);
    return entry ? &entry->counts : NULL;
}

/* Likewise for a range that ends at a place. */
AT_INLINE struct at_tally_range *at_tally_range(struct at_tally *tally, struct at_place last,
                                                enum at_kind kind, uint32_t lead,
                                                uint32_t instructions)
{
    struct at_tally_range_key key = {at_tally_key(tally, last, kind), lead, instructions};
    return at_map_get(&tally->ranges, &key);
}

struct at_tally_dead_ends {
    uint64_t binary, count;
};

/* Counts paths that led into a binary and found no code. False without memory. */
bool at_tally_add_dead_ends(struct at_tally *tally, uint64_t binary, uint64_t count);

/* As at_tally_merge, but it may take `part`'s storage and leave it empty. */
AT_MUST_USE struct at_error *at_tally_absorb(struct at_tally *sum, struct at_tally *part);

/* Adds `part` to `sum`. */
AT_MUST_USE struct at_error *at_tally_merge(struct at_tally *sum, const struct at_tally *part);

/* Fills an empty profile, which takes over the tally's operations and accesses. */
AT_MUST_USE struct at_error *at_tally_export(struct at_tally *tally, struct at_profile *profile);
