#include "diff/binaries.h"

#include <ctype.h>

#include "match/sets.h"
#include "support/text.h"

/* libz.so.1.3, libc-2.31.so and app-v2 lose their numbers; libx264 and python3 keep them. */
static uint64_t hash_unversioned(const char *name)
{
    uint64_t hash = 0;
    for (const char *at = name; *at;) {
        const char *digits = at + 1 + (at[1] == 'v');
        size_t length = strchr("-._", *at) ? strspn(digits, "0123456789") : 0;
        if (length && !isalpha((unsigned char)digits[length]))
            at = digits + length;
        else
            hash = at_stable_hash(hash, at++, 1);
    }
    return hash;
}

/* app-2.0rc1 and app-1.9-g3f2a are both app. */
static uint64_t hash_stem(const char *name)
{
    const char *at = name;
    while (*at && !(strchr("-._", *at) && isdigit((unsigned char)at[1 + (at[1] == 'v')])))
        at++;
    return at_stable_hash(0, name, (size_t)(at - name));
}

/* What two builds of a binary may have in common, from the surest sign to the weakest. */
enum criterion {
    BY_CODE,
    BY_PATH,
    BY_NAME,
    BY_UNVERSIONED_NAME,
    BY_STEM,
    CRITERIA,
};

/* 0 if it is unknown. */
static uint64_t key_of(const struct at_build *build, enum criterion criterion)
{
    const char *path = build->name.dso ?: "", *name = at_basename(path);
    switch (criterion) {
    case BY_CODE:
        return build->code;
    case BY_PATH:
        return at_stable_hash(0, path, strlen(path));
    case BY_NAME:
        return at_stable_hash(0, name, strlen(name));
    case BY_UNVERSIONED_NAME:
        return hash_unversioned(name);
    default:
        return hash_stem(name);
    }
}

typedef unsigned __int128 run_mask __attribute__((aligned(8)));

struct grouping {
    struct at_matching *matching;
    struct at_sets sets; /* of run binaries */
    run_mask *runs;      /* for each set, the runs that it has a binary in */
};

static void grouping_deinit(struct grouping *grouping)
{
    at_sets_deinit(&grouping->sets);
    free(grouping->runs);
}

/* The sets that have one key. */
struct holders {
    uint64_t key;
    run_mask runs;
    size_t first;
    bool ambiguous; /* one run has two binaries with the key */
};

static struct at_error *find_holders(const struct grouping *grouping, enum criterion criterion,
                                     struct at_map *ret)
{
    AT_AUTO(at_map_deinit) struct at_map seen = AT_MAP_INIT(uint64_t[2], uint64_t[2]);
    for (size_t i = 0; i < grouping->matching->run_binaries.count; i++) {
        uint64_t key = key_of(grouping->matching->run_binaries.items[i].build, criterion);
        uint64_t set = at_sets_find(&grouping->sets, i);
        uint64_t both[] = {key, set};
        if (at_map_find(&seen, &both))
            continue;
        struct holders *holders = at_map_get(ret, &key);
        AT_TRY_ALLOC(holders && at_map_add(&seen, &both));
        if (!holders->runs)
            holders->first = i;
        holders->ambiguous |= criterion != BY_CODE && holders->runs & grouping->runs[set];
        holders->runs |= grouping->runs[set];
    }
    return NULL;
}

static struct at_error *group_by(struct grouping *grouping, enum criterion criterion)
{
    AT_AUTO(at_map_deinit) struct at_map all = AT_MAP_INIT(uint64_t, struct holders);
    AT_TRY(find_holders(grouping, criterion, &all));
    struct at_sets *sets = &grouping->sets;
    for (size_t i = 0; i < grouping->matching->run_binaries.count; i++) {
        uint64_t key = key_of(grouping->matching->run_binaries.items[i].build, criterion);
        const struct holders *holders = at_map_find(&all, &key);
        if (!key || holders->ambiguous)
            continue;
        run_mask runs = grouping->runs[at_sets_find(sets, i)] |
                        grouping->runs[at_sets_find(sets, holders->first)];
        at_sets_unite(sets, holders->first, i);
        grouping->runs[at_sets_find(sets, i)] = runs;
    }
    return NULL;
}

/* `first` is the first run binary of the same set, and may be the same one. */
static struct at_error *add_to_binary(struct at_matching *matching, struct at_run_binary *own,
                                      const struct at_run_binary *first)
{
    const struct at_build *build = own->build;
    own->binary = own == first ? matching->binaries.count : first->binary;
    if (own == first)
        AT_TRY_ALLOC(
            at_vector_push(&matching->binaries, (struct at_compared_binary){.one_build = true}));
    struct at_compared_binary *binary = &matching->binaries.items[own->binary];
    /* Addresses outside any binary have nothing but themselves to go by. */
    bool is_same = build->code == first->build->code && (build->code || !build->name.dso);
    binary->one_build &= own == first || is_same;
    binary->lacks_file |= build->naming == AT_NAMES_NONE;
    if (!(binary->sides & 1U << own->side))
        binary->name = build->name;
    binary->sides |= 1U << own->side;
    return NULL;
}

struct at_error *at_group_binaries(struct at_matching *matching)
{
    size_t count = matching->run_binaries.count;
    struct at_run_binary *all = matching->run_binaries.items;
    AT_AUTO(grouping_deinit)
    struct grouping grouping = {matching, .runs = calloc(count + 1, sizeof(run_mask))};
    AT_TRY_ALLOC(grouping.runs);
    AT_TRY(at_sets_init(&grouping.sets, count));
    for (size_t i = 0; i < count; i++)
        grouping.runs[i] = (run_mask)1 << all[i].run;
    for (enum criterion criterion = 0; criterion < CRITERIA; criterion++)
        AT_TRY(group_by(&grouping, criterion));
    for (size_t i = 0; i < count; i++)
        AT_TRY(add_to_binary(matching, &all[i], &all[at_sets_find(&grouping.sets, i)]));
    return NULL;
}
