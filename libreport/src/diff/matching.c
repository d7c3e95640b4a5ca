/* Pairing branches across builds, as finely as the evidence allows and no finer. */
#include "diff/matching.h"

#include "report/escape.h"

enum {
    BOTH_SIDES = 1U << AT_OLD | 1U << AT_NEW,
    NAMES = 5, /* in the key of an item */
};

struct pair_key {
    uint64_t group, function, namesake, first, second;
};

/* What all runs say of one function, place or branch. */
struct accord {
    struct pair_key key;
    const struct at_item *label; /* whose names it takes */
    unsigned sides;
    bool other_shape, other_sources, other_peers, lacks_place;
    bool has_namesakes, other_namesakes, lacks_file;
};

struct matcher {
    struct at_matching *matching;
    struct at_map names, functions, places, pairs, lines;
};

static void matcher_deinit(struct matcher *matcher)
{
    at_map_deinit(&matcher->names);
    at_map_deinit(&matcher->functions);
    at_map_deinit(&matcher->places);
    at_map_deinit(&matcher->pairs);
    at_map_deinit(&matcher->lines);
}

static struct at_member *group_of(const struct at_matching *matching, const struct at_item *item)
{
    return &matching->members.items[matching->members.items[item->member].group];
}

static struct at_error *intern(struct at_matching *matching, const char **text)
{
    if (matching->any_saved)
        return at_intern_as_saved(&matching->strings, text) ? NULL : at_error_no_memory();
    if (!*text)
        return NULL;
    *text = at_strings_copy(&matching->strings, &matching->copies, *text);
    return *text ? NULL : at_error_no_memory();
}

/* Neighbouring cells mostly have the same names, so `last` spares looking them up again. */
static struct at_error *intern_next(struct at_matching *matching, struct at_copy *last,
                                    const char **text)
{
    if (*text != last->original) {
        *last = (struct at_copy){*text, *text};
        AT_TRY(intern(matching, &last->interned));
    }
    *text = last->interned;
    return NULL;
}

/* Runs share no clock, so each one's intervals count from its first. */
static uint64_t first_time(const struct at_stats *stats)
{
    uint64_t first = UINT64_MAX;
    at_stats_for_each (cell, stats)
        first = AT_MIN(first, cell->key.time);
    return first;
}

static struct at_error *add_run(struct at_matching *matching, struct at_stats *stats,
                                enum at_side side, size_t run)
{
    size_t first = matching->members.count;
    uint64_t start = stats->cell_keys & AT_DIM(TIME) ? first_time(stats) : 0;
    at_map_for_each (struct at_build, build, &stats->builds.list) {
        struct at_key key = {.dso = build->name.dso, .build_id = build->name.build_id};
        struct at_member member = {stats, at_builds_find(&stats->builds, &key), side,
                                   .runs = (unsigned __int128)1 << run};
        AT_TRY_ALLOC(at_vector_push(&matching->members, member));
    }
    AT_TRY_ALLOC(at_vector_reserve(&matching->items, matching->items.count + stats->cells.count));
    struct at_copy last[NAMES] = {0};
    at_stats_for_each (cell, stats) {
        uint64_t samples = stats->request.view->counters.samples(&cell->counters);
        if (!samples)
            continue;
        struct at_item *item = &matching->items.items[matching->items.count++];
        *item = (struct at_item){
            .cell = cell,
            .selected = true,
            .samples = samples,
            .member = first +
                      at_map_index(&stats->builds.list, at_builds_find(&stats->builds, &cell->key)),
            .run = run,
            .side = side,
            .branch = cell->key,
        };
        item->naming = matching->members.items[item->member].build->naming;
        const char **texts[NAMES] = {&item->branch.dso, &item->branch.build_id,
                                     &item->branch.symbol, &item->branch.file, &item->branch.comm};
        for (size_t i = 0; i < AT_COUNT(texts); i++)
            AT_TRY(intern_next(matching, &last[i], texts[i]));
        if (item->branch.time != AT_TIME_UNKNOWN)
            item->branch.time -= start;
    }
    return NULL;
}

/* Of one build, the best copy's names win. Then the new side's, the first run's, the lowest. */
static bool is_better_label(const struct at_item *item, const struct at_item *label)
{
    const struct at_key *a = &item->cell->key, *b = &label->cell->key;
    if (item->naming != label->naming && item->pairing == AT_PAIRED_BY_ADDRESS &&
        label->pairing == AT_PAIRED_BY_ADDRESS)
        return item->naming > label->naming;
    if (item->side != label->side)
        return item->side == AT_NEW;
    if (item->run != label->run)
        return item->run < label->run;
    return a->address != b->address ? a->address < b->address : a->kind < b->kind;
}

static struct accord *enter(struct at_map *map, struct pair_key key, const struct at_item *item)
{
    struct accord *accord = at_map_get(map, &key);
    if (!accord)
        return NULL;
    const struct at_identity *mine = &item->identity;
    const struct at_identity *theirs = accord->label ? &accord->label->identity : mine;
    accord->other_shape |= mine->shape != theirs->shape || !mine->shape;
    accord->other_sources |= mine->sources != theirs->sources;
    accord->other_peers |= mine->peers != theirs->peers;
    accord->lacks_place |= !mine->place;
    accord->has_namesakes |= mine->namesakes != 0;
    accord->other_namesakes |= mine->namesakes != theirs->namesakes;
    accord->lacks_file |= !mine->file;
    accord->sides |= 1U << item->side;
    if (!accord->label || is_better_label(item, accord->label))
        accord->label = item;
    return accord;
}

static struct pair_key key_of(const struct matcher *matcher, const struct at_item *item,
                              uint64_t first, uint64_t second)
{
    return (struct pair_key){matcher->matching->members.items[item->member].group,
                             item->identity.function, item->namesake, first, second};
}

static struct pair_key name_key(const struct matcher *matcher, const struct at_item *item)
{
    struct pair_key key = key_of(matcher, item, 0, 0);
    key.namesake = 0;
    return key;
}

static struct at_error *identify(struct matcher *matcher, struct at_item *item)
{
    if (group_of(matcher->matching, item)->one_build)
        return NULL;
    item->pairing = AT_PAIRED_AS_FUNCTION; /* until more is known */
    AT_TRY(at_builds_identify(&matcher->matching->members.items[item->member].stats->builds,
                              &item->cell->key, &item->identity));
    AT_TRY_ALLOC(enter(&matcher->names, name_key(matcher, item), item));
    return NULL;
}

/* A function that the other side's binary, being stripped or missing, cannot name has no name. */
static struct at_error *forget_name(const struct at_matching *matching, struct at_item *item)
{
    size_t group = matching->members.items[item->member].group;
    at_vector_for_each (other, &matching->members) {
        if (other->group != group || other->side == item->side ||
            other->build->naming >= item->naming)
            continue;
        bool named;
        AT_TRY(at_outlines_name(&other->build->outlines, item->identity.function, &named));
        if (!named)
            item->identity = (struct at_identity){0};
    }
    return NULL;
}

static struct at_error *survey(struct matcher *matcher, struct at_item *item)
{
    if (group_of(matcher->matching, item)->one_build)
        return NULL;
    struct pair_key key = name_key(matcher, item);
    const struct accord *name = at_map_find(&matcher->names, &key);
    if (name->sides != BOTH_SIDES)
        AT_TRY(forget_name(matcher->matching, item));
    if (!item->identity.function)
        item->branch.symbol = NULL;
    else if (!name->has_namesakes)
        item->namesake = 1;
    else if (!name->other_namesakes && item->identity.copy)
        item->namesake = item->identity.copy;
    else if (!name->lacks_file)
        item->namesake = item->identity.file;
    AT_TRY_ALLOC(enter(&matcher->functions, key_of(matcher, item, 0, 0), item));
    AT_TRY_ALLOC(enter(&matcher->places, key_of(matcher, item, item->identity.place, 0), item));
    return NULL;
}

static struct pair_key choose_pairing(const struct matcher *matcher, struct at_item *item)
{
    const struct at_identity *identity = &item->identity;
    struct pair_key whole = key_of(matcher, item, 0, 0),
                    line = key_of(matcher, item, identity->place, 0);
    const struct accord *function = at_map_find(&matcher->functions, &whole);
    item->pairing = AT_PAIRED_BY_ADDRESS;
    const struct at_member *group = group_of(matcher->matching, item);
    struct at_stats *stats = matcher->matching->members.items[item->member].stats;
    if (group->one_build && group->lacks_binary)
        return key_of(matcher, item, at_builds_offset(&stats->builds, &item->cell->key), 0);
    if (group->one_build)
        return key_of(matcher, item, item->branch.address, 0);
    item->pairing = identity->function ? AT_PAIRED_AS_FUNCTION : AT_PAIRED_AS_BINARY;
    if (!item->namesake)
        return whole;
    /* The same flow under other lines means that lines were added inside the function. */
    if (!function->other_shape && (function->lacks_place || function->other_sources)) {
        item->pairing = AT_PAIRED_BY_CONTROL_FLOW;
        return key_of(matcher, item, 0, identity->position);
    }
    if (function->lacks_place)
        return whole;
    bool ordered = !((const struct accord *)at_map_find(&matcher->places, &line))->other_peers;
    item->pairing = ordered ? AT_PAIRED_BY_SOURCE : AT_PAIRED_AS_LINE;
    return key_of(matcher, item, identity->place, ordered ? identity->order : 0);
}

/* Being sampled on one side alone is common. Only the other side's binaries can tell more. */
static struct at_error *find_absence(const struct at_matching *matching, struct at_item *item)
{
    const struct at_member *group = group_of(matching, item);
    bool first = true;
    for (size_t i = (size_t)(group - matching->members.items); i < matching->members.count; i++) {
        struct at_member *other = &matching->members.items[i];
        if (other->group != group->group || other->side == item->side)
            continue;
        enum at_absence absence;
        AT_TRY(at_outlines_absence(&other->build->outlines, &item->identity, &absence));
        item->absence = first ? absence : AT_MIN(absence, item->absence);
        first = false;
    }
    if (item->absence == AT_ABSENT_BRANCH && item->pairing != AT_PAIRED_BY_SOURCE)
        item->absence = AT_ABSENT_NOTHING;
    return NULL;
}

static void take_names(struct at_key *key, const struct at_key *from)
{
    key->dso = from->dso;
    key->build_id = from->build_id;
    key->symbol = from->symbol;
    key->address = from->address;
    key->file = from->file;
    key->line = from->line;
    key->kind = from->kind;
}

/* Where an old line, or with line 0 an old file, is on the new side. */
struct moved_line {
    struct line_key {
        const char *file;
        uint64_t line;
    } old, new;
};

static struct at_error *note_move(struct matcher *matcher, const struct at_key *old,
                                  const struct at_key *new)
{
    for (uint64_t with_line = 0; with_line < 2 && old->file && new->file; with_line++) {
        struct line_key key = {old->file, with_line * old->line};
        struct moved_line *move = at_map_get(&matcher->lines, &key);
        AT_TRY_ALLOC(move);
        if (!move->new.file || new->line < move->new.line)
            move->new = (struct line_key){new->file, new->line};
    }
    return NULL;
}

/* A branch that the new side did not sample still belongs to a binary, function and line there. */
static struct at_error *name_coarsely(struct matcher *matcher, struct at_item *item)
{
    struct at_matching *matching = matcher->matching;
    const struct at_member *group = group_of(matching, item);
    struct at_build_name name = matching->members.items[group->newest].build->name;
    struct at_key *key = &item->coarse;
    key->dso = name.dso;
    key->build_id = name.build_id;
    AT_TRY(intern(matching, &key->dso));
    AT_TRY(intern(matching, &key->build_id));
    if (group->one_build)
        return NULL;
    struct pair_key whole = key_of(matcher, item, 0, 0);
    key->symbol = ((struct accord *)at_map_find(&matcher->functions, &whole))->label->branch.symbol;
    struct line_key line = {item->branch.file, item->branch.line}, file = {item->branch.file, 0};
    const struct moved_line *moved = at_map_find(&matcher->lines, &line);
    const struct moved_line *renamed = moved ?: at_map_find(&matcher->lines, &file);
    if (item->side == AT_OLD) {
        key->file = renamed ? renamed->new.file : item->branch.file;
        key->line = moved ? (uint32_t)moved->new.line : 0;
    }
    return NULL;
}

/* Labels are read from `branch`, so it is overwritten last. */
static struct at_error *name_items(struct matcher *matcher)
{
    at_vector_for_each (item, &matcher->matching->items) {
        const struct accord *pair = at_map_at(&matcher->pairs, item->pair);
        item->coarse = item->branch;
        if (item->pairing < AT_PAIRED_AS_FUNCTION)
            take_names(&item->coarse, &pair->label->branch);
        if (item->pairing == AT_PAIRED_BY_ADDRESS)
            continue;
        if (pair->sides != BOTH_SIDES)
            AT_TRY(find_absence(matcher->matching, item));
        else if (item->side == AT_OLD && item->pairing < AT_PAIRED_AS_FUNCTION)
            AT_TRY(note_move(matcher, &item->branch, &pair->label->branch));
    }
    at_vector_for_each (item, &matcher->matching->items)
        AT_TRY(name_coarsely(matcher, item));
    at_vector_for_each (item, &matcher->matching->items) {
        struct at_key names =
            ((struct accord *)at_map_at(&matcher->pairs, item->pair))->label->branch;
        if (item->pairing >= AT_PAIRED_AS_FUNCTION)
            names = (struct at_key){.dso = names.dso,
                                    .build_id = names.build_id,
                                    .symbol = names.symbol,
                                    .address = AT_NO_ADDRESS};
        take_names(&item->branch, &names);
    }
    return NULL;
}

static struct at_error *match(struct at_matching *matching)
{
    const struct at_map accords = AT_MAP_INIT(struct pair_key, struct accord);
    AT_AUTO(matcher_deinit)
    struct matcher matcher = {matching, accords, accords,
                              accords,  accords, AT_MAP_INIT(struct line_key, struct moved_line)};
    at_vector_for_each (item, &matching->items)
        AT_TRY(identify(&matcher, item));
    at_vector_for_each (item, &matching->items)
        AT_TRY(survey(&matcher, item));
    at_vector_for_each (item, &matching->items) {
        const struct accord *pair = enter(&matcher.pairs, choose_pairing(&matcher, item), item);
        AT_TRY_ALLOC(pair);
        item->pair = at_map_index(&matcher.pairs, pair);
        item->several = item->pairing >= AT_PAIRED_AS_LINE;
    }
    matching->pair_count = matcher.pairs.count;
    return name_items(&matcher);
}

struct at_error *at_matching_create(const struct at_diff *diff, struct at_matching **ret)
{
    struct at_matching *matching = *ret = calloc(1, sizeof(*matching));
    AT_TRY_ALLOC(matching);
    matching->copies = AT_COPIES_INIT;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (stats, &diff->runs[side])
            matching->any_saved |= (*stats)->saved;
    }
    size_t run = 0;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (stats, &diff->runs[side])
            AT_TRY(add_run(matching, *stats, side, run++));
    }
    AT_TRY(at_group_builds(&matching->members));
    return match(matching);
}

void at_matching_destroy(struct at_matching *matching)
{
    if (!matching)
        return;
    at_vector_deinit(&matching->members);
    at_vector_deinit(&matching->items);
    at_strings_deinit(&matching->strings);
    at_map_deinit(&matching->copies);
    free(matching);
}
