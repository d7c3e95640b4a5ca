#include "core/tally.h"

void at_tally_init(struct at_tally *tally, const struct at_profile_request *request)
{
    *tally = (struct at_tally){
        .request = request,
        .cells = AT_MAP_INIT(struct at_tally_key, struct at_tally_entry),
        .operations = AT_MAP_INIT(struct at_tally_key, struct at_tally_operations),
        .accesses = AT_MAP_INIT(struct at_tally_key, struct at_tally_accesses),
        .ranges = AT_MAP_INIT(struct at_tally_range_key, struct at_tally_range),
        .dead_ends = AT_MAP_INIT(uint64_t, struct at_tally_dead_ends),
        .groups = AT_MAP_INIT(struct at_group, struct at_group),
    };
}

void at_tally_deinit(struct at_tally *tally)
{
    at_map_deinit(&tally->cells);
    at_map_deinit(&tally->operations);
    at_map_deinit(&tally->accesses);
    at_latency_log_deinit(&tally->latencies);
    at_map_deinit(&tally->ranges);
    at_map_deinit(&tally->groups);
    at_map_deinit(&tally->dead_ends);
}

static uint64_t interval_start(struct at_tally *tally, uint64_t time)
{
    if (!(tally->request->splits & AT_DIM(TIME)) || time == AT_TIME_UNKNOWN)
        return AT_TIME_UNKNOWN;
    if (!at_window_holds(tally->interval, time)) {
        uint64_t length = tally->request->interval, start = time - time % length;
        tally->interval = (struct at_window){start, start + AT_MIN(length, UINT64_MAX - start)};
    }
    return tally->interval.start;
}

static bool enter_group(struct at_tally *tally, const struct at_group *group)
{
    const struct at_group *entry = at_map_get(&tally->groups, group);
    if (!entry)
        return false;
    tally->group = *group;
    tally->group_index = (uint32_t)(entry - (const struct at_group *)tally->groups.entries);
    return true;
}

bool at_tally_select(struct at_tally *tally, struct at_group group)
{
    unsigned splits = tally->request->splits;
    group.who.cpu = splits & AT_DIM(CPU) ? group.who.cpu : AT_NONE;
    group.who.pid = splits & AT_DIM(PID) ? group.who.pid : AT_NONE;
    group.who.tid = splits & AT_DIM(TID) ? group.who.tid : AT_NONE;
    group.who.el = splits & AT_DIM(EL) ? group.who.el : AT_NONE;
    group.who.comm = splits & AT_DIM(COMM) ? group.who.comm : NULL;
    group.time = interval_start(tally, group.time);
    return (tally->groups.count && memcmp(&group, &tally->group, sizeof(group)) == 0) ||
           enter_group(tally, &group);
}

bool at_tally_add_dead_ends(struct at_tally *tally, uint64_t binary, uint64_t count)
{
    struct at_tally_dead_ends *entry = at_map_get(&tally->dead_ends, &binary);
    if (entry)
        entry->count += count;
    return entry;
}

struct at_error *at_tally_absorb(struct at_tally *sum, struct at_tally *part)
{
    if (sum->groups.count || sum->unplaced_records)
        return at_tally_merge(sum, part);
    at_tally_deinit(sum);
    *sum = *part;
    at_tally_init(part, part->request);
    return NULL;
}

static void regroup(struct at_tally_key *key, const uint32_t *groups)
{
    key->packed = (uint64_t)groups[at_tally_key_group(key)] << 32 | (uint32_t)key->packed;
}

static struct at_error *merge_operations(struct at_map *sum, const struct at_map *part,
                                         const uint32_t *groups)
{
    at_map_for_each (const struct at_tally_operations, entry, part) {
        struct at_tally_key key = entry->key;
        regroup(&key, groups);
        struct at_tally_operations *total = at_map_get(sum, &key);
        AT_TRY_ALLOC(total);
        at_operation_measures_add(&total->measures, &entry->measures);
    }
    return NULL;
}

static struct at_error *merge_accesses(struct at_tally *sum, const struct at_tally *part,
                                       const uint32_t *groups)
{
    AT_AUTO_FREE uint32_t *cells = calloc(part->accesses.count + 1, sizeof(*cells));
    AT_TRY_ALLOC(cells);
    for (size_t i = 0; i < part->accesses.count; i++) {
        const struct at_tally_accesses *entry = at_map_at(&part->accesses, i);
        struct at_tally_key key = entry->key;
        regroup(&key, groups);
        struct at_tally_accesses *total = at_map_get(&sum->accesses, &key);
        AT_TRY_ALLOC(total);
        at_access_counts_add(&total->counts, &entry->counts);
        cells[i] = (uint32_t)at_map_index(&sum->accesses, total);
    }
    AT_TRY_ALLOC(at_latency_log_merge(&sum->latencies, &part->latencies, cells));
    return NULL;
}

struct at_error *at_tally_merge(struct at_tally *sum, const struct at_tally *part)
{
    AT_AUTO_FREE uint32_t *groups = calloc(part->groups.count + 1, sizeof(*groups));
    AT_TRY_ALLOC(groups);
    for (size_t i = 0; i < part->groups.count; i++) {
        AT_TRY_ALLOC(enter_group(sum, at_map_at(&part->groups, i)));
        groups[i] = sum->group_index;
    }
    at_map_for_each (const struct at_tally_entry, entry, &part->cells) {
        struct at_tally_key key = entry->key;
        regroup(&key, groups);
        struct at_tally_entry *total = at_map_get(&sum->cells, &key);
        AT_TRY_ALLOC(total);
        at_counts_add(&total->counts, &entry->counts);
    }
    AT_TRY(merge_operations(&sum->operations, &part->operations, groups));
    AT_TRY(merge_accesses(sum, part, groups));
    at_map_for_each (const struct at_tally_range, range, &part->ranges) {
        struct at_tally_range_key key = range->key;
        regroup(&key.last, groups);
        struct at_tally_range *total = at_map_get(&sum->ranges, &key);
        AT_TRY_ALLOC(total);
        total->times += range->times;
        total->taken += range->taken;
        total->misses += range->misses;
        total->parts += range->parts;
    }
    at_map_for_each (const struct at_tally_dead_ends, entry, &part->dead_ends)
        AT_TRY_ALLOC(at_tally_add_dead_ends(sum, entry->binary, entry->count));
    sum->unplaced_records += part->unplaced_records;
    return NULL;
}

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
};

struct ranked {
    uint64_t keys[2]; /* the offset, then the binary */
    size_t entry;
};

/* By one digit, keeping the order of equals. */
static void distribute(const struct ranked *from, struct ranked *to, size_t count, size_t key,
                       unsigned shift)
{
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].keys[key] >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].keys[key] >> shift) % DIGITS]++] = from[i];
}

/* A radix sort, since this runs on one thread. The caller frees the result; NULL without memory. */
static struct ranked *sort_by_place(const struct at_map *cells)
{
    AT_AUTO_FREE struct ranked *items = calloc(cells->count + 1, sizeof(*items));
    AT_AUTO_FREE struct ranked *spare = calloc(cells->count + 1, sizeof(*spare));
    if (!items || !spare)
        return NULL;
    uint64_t varying[2] = {0};
    for (size_t i = 0; i < cells->count; i++) {
        struct at_place place = at_tally_key_place(at_map_at(cells, i));
        items[i] = (struct ranked){{place.offset, place.binary}, i};
        varying[0] |= items[i].keys[0] ^ items[0].keys[0];
        varying[1] |= items[i].keys[1] ^ items[0].keys[1];
    }
    for (size_t key = 0; key < 2; key++) {
        for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
            if (!((varying[key] >> shift) % DIGITS))
                continue;
            distribute(items, spare, cells->count, key, shift);
            struct ranked *sorted = spare;
            spare = items;
            items = sorted;
        }
    }
    return AT_TAKE(items);
}

/* The measures are large, so they stay where they were counted. */
static struct at_error *export_operations(struct at_tally *tally, struct at_profile *profile)
{
    const struct at_map *entries = &profile->measures;
    profile->measures = tally->operations;
    tally->operations = AT_MAP_INIT(struct at_tally_key, struct at_tally_operations);
    AT_TRY_ALLOC(at_vector_reserve(&profile->operations, entries->count));
    AT_AUTO_FREE struct ranked *order = sort_by_place(entries);
    AT_TRY_ALLOC(order);
    for (size_t i = 0; i < entries->count; i++) {
        const struct at_tally_operations *entry = at_map_at(entries, order[i].entry);
        profile->operations.items[profile->operations.count++] = (struct at_operation_cell){
            .place = at_tally_key_place(&entry->key),
            .group = at_tally_key_group(&entry->key),
            .type = at_tally_key_operation(&entry->key),
            .measures = &entry->measures,
        };
    }
    return NULL;
}

/* The cells must be in place. Numbering the runs by their order makes each cell's runs adjacent. */
static struct at_error *export_latencies(struct at_latency_log *log, const struct ranked *order,
                                         struct at_profile *profile)
{
    AT_AUTO_FREE uint32_t *positions = calloc(profile->accesses.count + 1, sizeof(*positions));
    AT_TRY_ALLOC(positions);
    for (size_t i = 0; i < profile->accesses.count; i++)
        positions[order[i].entry] = (uint32_t)i;
    at_vector_for_each (run, &log->runs)
        run->cell = positions[run->cell];
    AT_TRY_ALLOC(at_latency_log_sort(log));

    at_vector_for_each (run, &log->runs)
        profile->accesses.items[run->cell].latency_count++;
    size_t start = 0;
    at_vector_for_each (cell, &profile->accesses) {
        cell->latencies = cell->latency_count ? &log->runs.items[start] : NULL;
        start += cell->latency_count;
    }
    profile->latencies = AT_TAKE(log->runs.items);
    at_latency_log_deinit(log);
    return NULL;
}

static struct at_error *export_accesses(struct at_tally *tally, struct at_profile *profile)
{
    const struct at_map *entries = &profile->access_counts;
    profile->access_counts = tally->accesses;
    tally->accesses = AT_MAP_INIT(struct at_tally_key, struct at_tally_accesses);
    AT_TRY_ALLOC(at_vector_reserve(&profile->accesses, entries->count));
    AT_AUTO_FREE struct ranked *order = sort_by_place(entries);
    AT_TRY_ALLOC(order);
    for (size_t i = 0; i < entries->count; i++) {
        const struct at_tally_accesses *entry = at_map_at(entries, order[i].entry);
        profile->accesses.items[profile->accesses.count++] = (struct at_access_cell){
            .place = at_tally_key_place(&entry->key),
            .group = at_tally_key_group(&entry->key),
            .counts = &entry->counts,
        };
    }
    return export_latencies(&tally->latencies, order, profile);
}

struct at_error *at_tally_export(struct at_tally *tally, struct at_profile *profile)
{
    at_map_for_each (const struct at_group, group, &tally->groups)
        AT_TRY_ALLOC(at_vector_push(&profile->groups, *group));
    AT_TRY_ALLOC(at_vector_reserve(&profile->cells, tally->cells.count));
    AT_AUTO_FREE struct ranked *order = sort_by_place(&tally->cells);
    AT_TRY_ALLOC(order);
    for (size_t i = 0; i < tally->cells.count; i++) {
        const struct at_tally_entry *entry = at_map_at(&tally->cells, order[i].entry);
        profile->cells.items[profile->cells.count++] = (struct at_cell){
            .place = at_tally_key_place(&entry->key),
            .group = at_tally_key_group(&entry->key),
            .kind = at_tally_key_kind(&entry->key),
            .counts = entry->counts,
        };
    }
    profile->unplaced_records = tally->unplaced_records;
    AT_TRY(export_accesses(tally, profile));
    return export_operations(tally, profile);
}
