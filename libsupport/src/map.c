#include "support/map.h"

#include "support/parallel.h"

enum {
    FIRST_SLOTS = 16,
    SLOTS_PER_ENTRY = 4,
};

void at_map_deinit(struct at_map *map)
{
    free(map->entries);
    free(map->slots);
    *map = (struct at_map){.key_size = map->key_size, .entry_size = map->entry_size};
}

void at_map_clear(struct at_map *map)
{
    if (map->slots)
        memset(map->slots, 0, (map->mask + 1) * sizeof(*map->slots));
    map->count = 0;
}

static void link_entry(struct at_map *map, size_t index, uint64_t hash)
{
    size_t slot = hash;
    while (map->slots[slot & map->mask])
        slot++;
    map->slots[slot & map->mask] = (uint32_t)index + 1;
}

bool at_map_reserve(struct at_map *map, size_t total)
{
    if (map->slots && total <= (map->mask + 1) / SLOTS_PER_ENTRY)
        return true;
    size_t slot_count = FIRST_SLOTS;
    while (slot_count / SLOTS_PER_ENTRY < total && slot_count <= UINT32_MAX)
        slot_count *= 2;
    if (slot_count > UINT32_MAX)
        return false;
    void *entries = reallocarray(map->entries, slot_count / SLOTS_PER_ENTRY, map->entry_size);
    if (!entries)
        return false;
    map->entries = entries;
    uint32_t *slots = calloc(slot_count, sizeof(*slots));
    if (!slots)
        return false;
    free(map->slots);
    map->slots = slots;
    map->mask = slot_count - 1;
    for (size_t index = 0; index < map->count; index++)
        link_entry(map, index, at_hash_key(at_map_at(map, index), map->key_size));
    return true;
}

bool at_map_prepare(struct at_map *map, size_t total, unsigned threads)
{
    if (!at_map_reserve(map, total))
        return false;
    size_t unused = (total - AT_MIN(total, map->count)) * map->entry_size;
    at_fault_in(at_map_at(map, map->count), unused, threads);
    return true;
}

void *at_map_add_hashed(struct at_map *map, const void *key, uint64_t hash)
{
    if (!at_map_reserve(map, map->count + 1))
        return NULL;
    char *entry = at_map_at(map, map->count);
    memcpy(entry, key, map->key_size);
    memset(entry + map->key_size, 0, map->entry_size - map->key_size);
    link_entry(map, map->count++, hash);
    return entry;
}

void *at_map_add(struct at_map *map, const void *key)
{
    return at_map_add_hashed(map, key, at_hash_key(key, map->key_size));
}

uint64_t at_hash_bytes(const void *data, size_t size)
{
    size_t whole = size & ~(size_t)7;
    uint64_t tail = 0;
    if (size > whole)
        memcpy(&tail, (const char *)data + whole, size - whole);
    return at_hash_mix(at_hash_words(data, whole) + size, tail);
}
