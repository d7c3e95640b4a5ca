/* Which binaries of different runs are builds of the same one. */
#include <ctype.h>

#include "diff/matching.h"
#include "support/text.h"

static size_t find(at_members *members, size_t index)
{
    while (members->items[index].group != index)
        index = members->items[index].group = members->items[members->items[index].group].group;
    return index;
}

static void unite(at_members *members, size_t a, size_t b)
{
    a = find(members, a);
    b = find(members, b);
    members->items[AT_MIN(a, b)].runs |= members->items[AT_MAX(a, b)].runs;
    members->items[AT_MAX(a, b)].group = AT_MIN(a, b);
}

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

enum clue {
    CLUE_CODE,
    CLUE_PATH,
    CLUE_NAME,
    CLUE_UNVERSIONED,
    CLUE_STEM,
    CLUES,
};

static uint64_t clue_of(const struct at_member *member, enum clue clue)
{
    const char *path = member->build->name.dso ?: "", *name = at_basename(path);
    if (clue == CLUE_CODE)
        return member->build->code;
    if (clue == CLUE_STEM)
        return hash_stem(name);
    return clue == CLUE_UNVERSIONED ? hash_unversioned(name)
           : clue == CLUE_NAME      ? at_stable_hash(0, name, strlen(name))
                                    : at_stable_hash(0, path, strlen(path));
}

struct holders {
    uint64_t clue;
    unsigned __int128 runs __attribute__((aligned(8)));
    size_t first;
    bool ambiguous; /* one run has two binaries with the clue */
};

static struct at_error *follow_clue(at_members *members, enum clue clue)
{
    AT_AUTO(at_map_deinit) struct at_map found = AT_MAP_INIT(uint64_t, struct holders);
    AT_AUTO(at_map_deinit) struct at_map seen = AT_MAP_INIT(uint64_t[2], uint64_t[2]);
    for (size_t i = 0; i < members->count; i++) {
        uint64_t key[2] = {clue_of(&members->items[i], clue), find(members, i)};
        if (at_map_find(&seen, &key))
            continue;
        struct holders *holders = at_map_get(&found, &key[0]);
        AT_TRY_ALLOC(holders && at_map_add(&seen, &key));
        holders->first = holders->runs ? holders->first : i;
        holders->ambiguous |= clue != CLUE_CODE && holders->runs & members->items[key[1]].runs;
        holders->runs |= members->items[key[1]].runs;
    }
    for (size_t i = 0; i < members->count; i++) {
        uint64_t key = clue_of(&members->items[i], clue);
        const struct holders *holders = at_map_find(&found, &key);
        if (key && !holders->ambiguous)
            unite(members, holders->first, i);
    }
    return NULL;
}

struct at_error *at_group_builds(at_members *members)
{
    for (size_t i = 0; i < members->count; i++)
        members->items[i].group = i;
    for (enum clue clue = 0; clue < CLUES; clue++)
        AT_TRY(follow_clue(members, clue));
    for (size_t i = 0; i < members->count; i++) {
        struct at_member *member = &members->items[i], *head = &members->items[find(members, i)];
        member->group = find(members, i);
        /* Addresses outside any binary have nothing but themselves to go by. */
        bool same = member->build->code == head->build->code &&
                    (member->build->code || !member->build->name.dso);
        head->one_build = member == head || (head->one_build && same);
        head->sides |= 1U << member->side;
        head->lacks_binary |= member->build->naming == AT_NAMES_NONE;
        if (member == head || members->items[head->newest].side == AT_OLD)
            head->newest = i;
    }
    return NULL;
}
