/* Makes an item of each cell, has the items paired, and gives all items of a pair the same names.
 */
#include "diff/matching.h"

#include "diff/binaries.h"
#include "diff/functions.h"
#include "diff/placements.h"
#include "report/escape.h"
#include "stats/labels.h"
#include "support/parallel.h"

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

/* One run, while its cells become items. */
struct run {
    struct at_stats *stats;
    enum at_side side;
    size_t index;
    size_t first_binary; /* among the matching's run binaries */
    uint64_t start;      /* runs share no clock, so each one's intervals count from its first */
    struct at_copy last_names[AT_DIMENSIONS];
};

static struct at_error *add_item(struct at_matching *matching, struct run *run,
                                 const struct at_stats_row *cell, bool selected)
{
    struct at_builds *builds = &run->stats->builds;
    struct at_item item = {.cell = cell,
                           .run = run->index,
                           .side = run->side,
                           .selected = selected,
                           .branch = cell->key};
    item.samples = run->stats->request.view->counters.samples(&cell->counters);
    if (!item.samples)
        return NULL;
    item.run_binary =
        run->first_binary + at_map_index(&builds->list, at_builds_find(builds, &cell->key));
    for (enum at_dimension i = 0; i < AT_DIMENSIONS; i++) {
        if (at_dimensions[i].type == AT_DIM_IS_NAME)
            AT_TRY(intern_next(matching, &run->last_names[i],
                               (void *)((char *)&item.branch + at_dimensions[i].offset)));
    }
    if (item.branch.time != AT_TIME_UNKNOWN)
        item.branch.time -= run->start;
    AT_TRY_ALLOC(at_vector_push(&matching->items, item));
    return NULL;
}

static uint64_t first_time(const struct at_stats *stats)
{
    uint64_t first = UINT64_MAX;
    at_stats_for_each (cell, stats)
        first = AT_MIN(first, cell->key.time);
    at_map_for_each_sized (const struct at_stats_row, cell, &stats->reference)
        first = AT_MIN(first, cell->key.time);
    return first;
}

static struct at_error *add_run(struct at_matching *matching, struct at_stats *stats,
                                enum at_side side, size_t index)
{
    struct run run = {stats, side, index, .first_binary = matching->run_binaries.count};
    run.start = stats->cell_keys & AT_DIM(TIME) ? first_time(stats) : 0;
    at_map_for_each (struct at_build, build, &stats->builds.list) {
        struct at_key key = {.dso = build->name.dso, .build_id = build->name.build_id};
        struct at_run_binary binary = {stats, at_builds_find(&stats->builds, &key), side,
                                       .run = index};
        AT_TRY_ALLOC(at_vector_push(&matching->run_binaries, binary));
    }
    at_stats_for_each (cell, stats)
        AT_TRY(add_item(matching, &run, cell, true));
    at_map_for_each_sized (const struct at_stats_row, cell, &stats->reference)
        AT_TRY(add_item(matching, &run, cell, false));
    return NULL;
}

/* What all items of a pair share. */
struct pair {
    const struct at_item *label; /* whose names it takes */
    struct at_code_placement placement;
    unsigned sides;
    bool selected;
    bool outer_lines_differ, own_lines_differ; /* among the copies on the label's side */
};

/* Where an old line, or with line 0 an old file, is on the new side. */
struct moved_line {
    struct line_key {
        const char *file;
        uint64_t line;
    } old, new;
};

struct distinct_name {
    struct name_key {
        const char *interned;
        uint64_t number;
    } key;
    const char *copy;
};

struct namer {
    struct at_matching *matching;
    struct at_code_placement *placements; /* one for each item */
    struct pair *pairs;
    struct at_map moved_lines, moved_outer_lines, moved_own_lines, distinct_names;
    struct at_copy last_function, last_file;
};

static void namer_deinit(struct namer *namer)
{
    free(namer->placements);
    free(namer->pairs);
    at_map_deinit(&namer->moved_lines);
    at_map_deinit(&namer->moved_outer_lines);
    at_map_deinit(&namer->moved_own_lines);
    at_map_deinit(&namer->distinct_names);
}

/* Of one build, the best copy's names win. Then the new side's, the first run's, the lowest. */
static bool is_better_label(const struct at_matching *matching, const struct at_item *item,
                            const struct at_item *label)
{
    const struct at_key *a = &item->cell->key, *b = &label->cell->key;
    enum at_naming own = at_run_binary_of(matching, item)->build->naming;
    enum at_naming other = at_run_binary_of(matching, label)->build->naming;
    if (own != other && at_binary_of(matching, item)->one_build)
        return own > other;
    if (item->side != label->side)
        return item->side == AT_NEW;
    if (item->run != label->run)
        return item->run < label->run;
    return a->address != b->address ? a->address < b->address : a->kind < b->kind;
}

static void add_to_pair(const struct at_matching *matching, struct pair *pair,
                        const struct at_item *item, const struct at_code_placement *placement)
{
    struct at_code_placement before = pair->label ? pair->placement : *placement;
    if (!pair->label || is_better_label(matching, item, pair->label)) {
        pair->label = item;
        pair->placement = *placement;
    }
    pair->sides |= 1U << item->side;
    pair->selected |= item->selected;
    pair->placement.pairing = AT_MAX(before.pairing, placement->pairing);
    pair->placement.several = before.several || placement->several;
    pair->placement.absence = pair->sides == AT_BOTH_SIDES
                                  ? AT_ABSENT_NOTHING
                                  : AT_MIN(before.absence, placement->absence);
}

static void compare_call_lines(struct pair *pair, const struct at_item *item)
{
    const struct at_item *named = pair->label ?: item;
    const struct at_key *own = &item->branch, *label = &named->branch;
    if (item->side != named->side || pair->placement.pairing >= AT_PAIRED_AS_FUNCTION ||
        pair->placement.pairing == AT_PAIRED_BY_ADDRESS)
        return;
    pair->outer_lines_differ |=
        own->outer_file != label->outer_file || own->outer_line != label->outer_line;
    pair->own_lines_differ |= own->own_file != label->own_file || own->own_line != label->own_line;
}

/* Copies that are compared as one have no one line that called them. */
static void forget_call_lines(const struct pair *pair, struct at_key *key)
{
    if (pair->outer_lines_differ)
        at_key_project(key, ~(unsigned)AT_BY_OUTER_LINE);
    if (pair->own_lines_differ)
        at_key_project(key, ~(unsigned)AT_BY_OWN_LINE);
}

static struct at_error *note_move(struct at_map *moves, struct line_key old, struct line_key new)
{
    const struct line_key keys[] = {old, {old.file, 0}};
    for (size_t i = 0; i < AT_COUNT(keys) && old.file && new.file; i++) {
        struct moved_line *move = at_map_get(moves, &keys[i]);
        AT_TRY_ALLOC(move);
        if (!move->new.file || new.line < move->new.line)
            move->new = new;
    }
    return NULL;
}

static struct at_error *note_moves(struct namer *namer)
{
    at_vector_for_each (item, &namer->matching->items) {
        const struct pair *pair = &namer->pairs[item->pair];
        enum at_pairing pairing = pair->placement.pairing;
        bool is_fine = pairing != AT_PAIRED_BY_ADDRESS && pairing < AT_PAIRED_AS_GROUP;
        if (!is_fine || item->side != AT_OLD || pair->sides != AT_BOTH_SIDES)
            continue;
        const struct at_key *old = &item->branch, *new = &pair->label->branch;
        AT_TRY(note_move(&namer->moved_lines, (struct line_key){old->file, old->line},
                         (struct line_key){new->file, new->line}));
        if (!pair->outer_lines_differ)
            AT_TRY(note_move(&namer->moved_outer_lines,
                             (struct line_key){old->outer_file, old->outer_line},
                             (struct line_key){new->outer_file, new->outer_line}));
        if (!pair->own_lines_differ)
            AT_TRY(note_move(&namer->moved_own_lines,
                             (struct line_key){old->own_file, old->own_line},
                             (struct line_key){new->own_file, new->own_line}));
    }
    return NULL;
}

static void follow_move(const struct at_map *moves, const char **file, uint32_t *line)
{
    struct line_key old_line = {*file, *line}, old_file = {*file, 0};
    const struct moved_line *moved = at_map_find(moves, &old_line);
    const struct moved_line *renamed = moved ?: at_map_find(moves, &old_file);
    *file = renamed ? renamed->new.file : *file;
    *line = moved ? (uint32_t)moved->new.line : 0;
}

/* Code that the new side did not sample still belongs to a file and a line there. */
static struct at_error *move_to_new_line(struct namer *namer,
                                         const struct at_code_placement *placement,
                                         struct at_key *key)
{
    follow_move(&namer->moved_outer_lines, &key->outer_file, &key->outer_line);
    follow_move(&namer->moved_own_lines, &key->own_file, &key->own_line);
    if (placement->new_file) {
        key->file = placement->new_file;
        key->line = placement->new_line;
        return intern_next(namer->matching, &namer->last_file, &key->file);
    }
    follow_move(&namer->moved_lines, &key->file, &key->line);
    return NULL;
}

/*
 * Keys are compared by the addresses of their strings. So a copy of an interned name, one for each
 * number above 0, keeps the rows of different things with that name apart.
 */
static struct at_error *keep_distinct(struct namer *namer, uint64_t number, const char **name)
{
    if (!number || !*name)
        return NULL;
    struct name_key key = {*name, number};
    struct distinct_name *entry = at_map_get(&namer->distinct_names, &key);
    AT_TRY_ALLOC(entry);
    if (!entry->copy)
        AT_TRY_ALLOC(entry->copy =
                         at_arena_string(&namer->matching->strings.arena, *name, strlen(*name)));
    *name = entry->copy;
    return NULL;
}

static void take_names(struct at_key *key, const struct at_key *from)
{
    key->dso = from->dso;
    key->build_id = from->build_id;
    key->symbol = from->symbol;
    key->function_address = from->function_address;
    key->address = from->address;
    key->file = from->file;
    key->line = from->line;
    key->outer_file = from->outer_file;
    key->outer_line = from->outer_line;
    key->own_file = from->own_file;
    key->own_line = from->own_line;
    key->kind = from->kind;
}

static struct at_error *name_coarsely(struct namer *namer, struct at_item *item)
{
    struct at_matching *matching = namer->matching;
    const struct pair *pair = &namer->pairs[item->pair];
    /* A pair that is a whole function has no one line, so each of its items keeps its own. */
    const struct at_item *label =
        pair->label && pair->placement.pairing < AT_PAIRED_AS_FUNCTION ? pair->label : item;
    struct at_key *key = &item->coarse;
    *key = item->branch;
    take_names(key, &label->branch);
    forget_call_lines(pair, key);
    key->dso = at_binary_of(matching, item)->name.dso;
    key->build_id = at_binary_of(matching, item)->name.build_id;
    if (pair->placement.pairing == AT_PAIRED_BY_ADDRESS)
        return NULL;
    key->symbol = pair->placement.function.text;
    AT_TRY(intern_next(matching, &namer->last_function, &key->symbol));
    AT_TRY(keep_distinct(namer, pair->placement.function.namesake, &key->symbol));
    if (label->side == AT_NEW)
        return NULL;
    return move_to_new_line(namer, &namer->placements[label - matching->items.items], key);
}

/* The other items copy their names from a pair's label, so it is named first. */
static struct at_error *name_branches(struct namer *namer)
{
    struct at_matching *matching = namer->matching;
    at_vector_for_each (item, &matching->items) {
        if (namer->pairs[item->pair].label != item || item->pairing == AT_PAIRED_BY_ADDRESS)
            continue;
        /* Without build ids, an old branch can have all the names of a different new one. */
        if (item->side == AT_OLD && !item->branch.build_id)
            AT_TRY(keep_distinct(namer, 1, &item->branch.dso));
        if (item->pairing >= AT_PAIRED_AS_FUNCTION)
            take_names(&item->branch,
                       &(struct at_key){.dso = item->coarse.dso,
                                        .build_id = item->coarse.build_id,
                                        .symbol = item->coarse.symbol,
                                        .function_address = item->coarse.function_address,
                                        .address = AT_NO_ADDRESS});
    }
    at_vector_for_each (item, &matching->items) {
        const struct at_item *label = namer->pairs[item->pair].label ?: item;
        take_names(&item->branch, &label->branch);
        forget_call_lines(&namer->pairs[item->pair], &item->branch);
    }
    return NULL;
}

static struct at_error *match(struct at_matching *matching)
{
    AT_AUTO(namer_deinit)
    struct namer namer = {matching, .moved_lines = AT_MAP_INIT(struct line_key, struct moved_line),
                          .distinct_names = AT_MAP_INIT(struct name_key, struct distinct_name)};
    namer.moved_outer_lines = namer.moved_own_lines = namer.moved_lines;
    AT_TRY_ALLOC(namer.placements = calloc(matching->items.count + 1, sizeof(*namer.placements)));
    AT_TRY(at_place_items(matching, namer.placements));
    AT_TRY_ALLOC(namer.pairs = calloc(matching->pair_count + 1, sizeof(*namer.pairs)));
    at_vector_for_each (item, &matching->items)
        add_to_pair(matching, &namer.pairs[item->pair], item,
                    &namer.placements[item - matching->items.items]);
    at_vector_for_each (item, &matching->items)
        compare_call_lines(&namer.pairs[item->pair], item);
    AT_TRY(note_moves(&namer));
    at_vector_for_each (item, &matching->items) {
        const struct pair *pair = &namer.pairs[item->pair];
        item->pairing = pair->placement.pairing;
        item->absence = pair->placement.absence;
        item->several = pair->placement.several;
        /* To select all of a binary for the sake of one function would drop the filter. */
        if (item->pairing == AT_PAIRED_AS_BINARY)
            matching->cannot_filter |= pair->selected && !item->selected;
        else
            item->selected = pair->selected;
        AT_TRY(name_coarsely(&namer, item));
    }
    AT_TRY(at_locate_functions(matching));
    AT_TRY(name_branches(&namer));
    return at_label_branches(matching);
}

static size_t count_sampled(const struct at_stats *stats, const struct at_map *cells)
{
    size_t count = 0;
    at_map_for_each_sized (const struct at_stats_row, cell, cells)
        count += stats->request.view->counters.samples(&cell->counters) > 0;
    return count;
}

/* Items are large, and one thread would spend much of its time on their page faults. */
static struct at_error *prepare_items(struct at_matching *matching, const struct at_diff *diff)
{
    size_t count = 0;
    for (size_t run = 0; run < at_diff_run_count(diff); run++) {
        const struct at_stats *stats = at_diff_run(diff, run);
        count += count_sampled(stats, &stats->cells) + count_sampled(stats, &stats->reference);
    }
    AT_TRY_ALLOC(at_vector_reserve(&matching->items, count));
    at_fault_in(matching->items.items, count * sizeof(struct at_item), diff->threads);
    return NULL;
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
    AT_TRY(prepare_items(matching, diff));
    size_t run = 0;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (stats, &diff->runs[side])
            AT_TRY(add_run(matching, *stats, side, run++));
    }
    AT_TRY(at_group_binaries(matching));
    at_vector_for_each (binary, &matching->binaries) {
        AT_TRY(intern(matching, &binary->name.dso));
        AT_TRY(intern(matching, &binary->name.build_id));
    }
    return match(matching);
}

void at_matching_destroy(struct at_matching *matching)
{
    if (!matching)
        return;
    at_vector_deinit(&matching->run_binaries);
    at_vector_deinit(&matching->binaries);
    at_vector_deinit(&matching->items);
    at_strings_deinit(&matching->strings);
    at_map_deinit(&matching->copies);
    at_labels_destroy(matching->labels);
    at_labels_destroy(matching->branch_labels);
    free(matching);
}
