/*
 * A hash table of fixed-size entries, each of which starts with its key. Keys are compared as
 * bytes, so they hold no padding, and their size is a multiple of 8. Entries lie in one array in
 * the order of insertion, which gives each a dense index; insertion may move the array.
 */
#pragma once

#include "support/base.h"

struct at_map {
    void *entries;
    size_t count;
    size_t key_size, entry_size;
    uint32_t *slots; /* an entry's index + 1, or 0 */
    size_t mask;
};

#define AT_MAP_INIT(key_type, entry_type)                                                          \
    ((struct at_map){.key_size = sizeof(key_type), .entry_size = sizeof(entry_type)})

/* Leaves the map empty and usable. */
void at_map_deinit(struct at_map *map);

/* Leaves the map empty, with its storage. */
void at_map_clear(struct at_map *map);

/* Makes room for `total` entries at once, which spares the steps of growing. False without memory.
 */
bool at_map_reserve(struct at_map *map, size_t total);

/*
 * As at_map_reserve, for a map that one thread is about to fill. The page faults are a large part
 * of that work, so all threads take them in advance.
 */
bool at_map_prepare(struct at_map *map, size_t total, unsigned threads);

/* Adds an entry, zeroed after its key, for a key that is absent. NULL without memory. */
void *at_map_add(struct at_map *map, const void *key);
void *at_map_add_hashed(struct at_map *map, const void *key, uint64_t hash);

AT_INLINE uint64_t at_hash_mix(uint64_t hash, uint64_t word)
{
    unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

AT_INLINE uint64_t at_hash_words(const void *key, size_t size)
{
    uint64_t hash = 0x243f6a8885a308d3;
    for (size_t at = 0; at < size; at += 8)
        hash = at_hash_mix(hash, at_load64((const char *)key + at));
    return hash;
}

uint64_t at_hash_bytes(const void *data, size_t size);

/*
 * The hash of a map's keys. Each word has a multiplier of its own, so that the products of a long
 * key do not wait for one another as those of at_hash_words do.
 */
AT_INLINE uint64_t at_hash_key(const void *key, size_t size)
{
    uint64_t sum = 0, multiplier = 0x243f6a8885a308d3;
#pragma GCC unroll 32
    for (size_t at = 0; at < size; at += 8) {
        unsigned __int128 product =
            (unsigned __int128)at_load64((const char *)key + at) * multiplier;
        sum += (uint64_t)product ^ (uint64_t)(product >> 64);
        multiplier *= 0xd1342543de82ef95;
    }
    return at_hash_mix(0, sum);
}

AT_INLINE void *at_map_at(const struct at_map *map, size_t index)
{
    return (char *)map->entries + index * map->entry_size;
}

static inline size_t at_map_index(const struct at_map *map, const void *entry)
{
    return (size_t)((const char *)entry - (const char *)map->entries) / map->entry_size;
}

/* The size is passed again so that the hash and the comparison unroll in the caller. */
AT_INLINE void *at_map_probe(const struct at_map *map, const void *key, size_t size, uint64_t hash)
{
    if (AT_UNLIKELY(!map->slots))
        return NULL;
    for (size_t slot = hash;; slot++) {
        uint32_t index = map->slots[slot & map->mask];
        if (!index)
            return NULL;
        void *entry = at_map_at(map, index - 1);
        if (AT_LIKELY(memcmp(entry, key, size) == 0))
            return entry;
    }
}

AT_INLINE void *at_map_find_sized(const struct at_map *map, const void *key, size_t size)
{
    return at_map_probe(map, key, size, at_hash_key(key, size));
}

AT_INLINE void *at_map_probe_or_add(struct at_map *map, const void *key, size_t size, uint64_t hash)
{
    void *entry = at_map_probe(map, key, size, hash);
    return AT_LIKELY(entry) ? entry : at_map_add_hashed(map, key, hash);
}

AT_INLINE void *at_map_get_sized(struct at_map *map, const void *key, size_t size)
{
    return at_map_probe_or_add(map, key, size, at_hash_key(key, size));
}

/*
 * A look-up misses the cache twice. For many keys, fetch every slot, then every entry, and then
 * look them up, so that the misses overlap.
 */
AT_INLINE void at_map_fetch_slot(const struct at_map *map, uint64_t hash)
{
    if (map->slots)
        __builtin_prefetch(&map->slots[hash & map->mask]);
}

AT_INLINE void at_map_fetch_entry(const struct at_map *map, uint64_t hash)
{
    uint32_t index = map->slots ? map->slots[hash & map->mask] : 0;
    const char *entry = index ? at_map_at(map, index - 1) : (const void *)map;
    __builtin_prefetch(entry);
    __builtin_prefetch(entry + (index ? map->entry_size - 1 : 0));
}

#define at_map_hash(key) at_hash_key(key, sizeof(*(key)))

/* The entry with the key that `key` points to, or NULL. */
#define at_map_find(map, key) at_map_find_sized(map, key, sizeof(*(key)))

/* The same, adding it when absent. NULL without memory. */
#define at_map_get(map, key) at_map_get_sized(map, key, sizeof(*(key)))

/* The same, for a key whose at_map_hash is at hand. */
#define at_map_get_hashed(map, key, hash) at_map_probe_or_add(map, key, sizeof(*(key)), hash)

/* Declares `entry`, a pointer to each entry in the order of insertion. */
#define at_map_for_each(type, entry, map)                                                          \
    for (__typeof__(type) *entry = (map)->entries;                                                 \
         (entry) && (entry) < (__typeof__(type) *)(map)->entries + (map)->count; (entry)++)

/* The same for entries that only start with `type`, and are as long as the map says. */
#define at_map_for_each_sized(type, entry, map)                                                    \
    for (__typeof__(type) *entry = (map)->entries;                                                 \
         (entry) && (void *)(entry) < at_map_at(map, (map)->count);                                \
         (entry) = (void *)((char *)(entry) + (map)->entry_size))
