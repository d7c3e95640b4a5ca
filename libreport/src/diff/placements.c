#include "diff/placements.h"

#include "match/by_identity.h"
#include "match/rebuild.h"
#include "stats/identities.h"

/* The first item that one comparison of two builds put into a pair. */
struct first_item {
    struct pair_key {
        uint64_t comparison;
        uint64_t pairing; /* only if that is by function or by binary */
        uint64_t pair;
    } key;
    size_t item;
};

struct placer {
    struct at_matching *matching;
    struct at_code_placement *placements;
    struct at_sets pairs; /* of items */
    struct at_map first_items;
    uint64_t comparison; /* the number of the current one */
};

static void placer_deinit(struct placer *placer)
{
    at_sets_deinit(&placer->pairs);
    at_map_deinit(&placer->first_items);
}

/* An item is placed once for each build of the other side, and keeps the most cautious result. */
static void merge_placement(struct at_code_placement *kept, struct at_code_placement next)
{
    if (kept->pairing != AT_PAIRED_BY_ADDRESS) {
        next.absence = AT_MIN(next.absence, kept->absence);
        next.several |= kept->several;
        kept->absence = next.absence;
        kept->several = next.several;
    }
    if (next.pairing > kept->pairing)
        *kept = next;
}

static struct at_error *place(struct placer *placer, size_t item,
                              struct at_code_placement placement)
{
    struct pair_key key = {placer->comparison, 0, placement.pair};
    if (placement.pairing >= AT_PAIRED_AS_FUNCTION) {
        key.pairing = placement.pairing;
        const char *name = placement.function.text ?: "";
        key.pair = at_join_keys(at_hash_bytes(name, strlen(name)), placement.function.namesake);
    }
    struct first_item *first = at_map_find(&placer->first_items, &key);
    if (!first) {
        AT_TRY_ALLOC(first = at_map_add(&placer->first_items, &key));
        first->item = item;
    }
    at_sets_unite(&placer->pairs, first->item, item);
    merge_placement(&placer->placements[item], placement);
    return NULL;
}

/* Without its file, a binary's addresses are offsets in that file. */
static struct at_error *place_by_address(struct placer *placer, const struct at_bucket *items)
{
    const struct at_matching *matching = placer->matching;
    for (size_t i = 0; i < items->count; i++) {
        const struct at_item *item = &matching->items.items[items->entries[i].index];
        struct at_code_placement placement = {.pairing = AT_PAIRED_BY_ADDRESS,
                                              .pair = item->cell->key.address};
        if (at_binary_of(matching, item)->lacks_file)
            placement.pair = at_builds_offset(&at_run_binary_of(matching, item)->stats->builds,
                                              &item->cell->key);
        AT_TRY(place(placer, items->entries[i].index, placement));
    }
    return NULL;
}

/* The runs of one side that had the same build of a binary. */
struct side_build {
    enum at_side side;
    uint64_t code;
    struct at_model_build known;
};

typedef AT_VECTOR(struct side_build) build_list;

static void build_list_deinit(build_list *builds)
{
    at_vector_for_each (build, builds)
        at_vector_deinit(&build->known.outlines);
    at_vector_deinit(builds);
}

/* Nothing says that the code of a JIT is the same in two runs. */
static uint64_t code_of(const struct at_run_binary *binary)
{
    bool has_symbols = binary->build->naming != AT_NAMES_NONE;
    return binary->build->code ?: has_symbols ? binary->run : 0;
}

static bool had_build(const struct at_run_binary *binary, const struct side_build *build)
{
    return binary->side == build->side && code_of(binary) == build->code &&
           binary->build->naming == build->known.naming;
}

static struct at_error *add_build(build_list *builds, const struct at_run_binary *binary)
{
    size_t index = 0;
    while (index < builds->count && !had_build(binary, &builds->items[index]))
        index++;
    struct side_build build = {binary->side, code_of(binary), {.naming = binary->build->naming}};
    AT_TRY_ALLOC(index < builds->count || at_vector_push(builds, build));
    AT_TRY(at_stats_outline(binary->stats, binary->build));
    AT_TRY_ALLOC(at_vector_push(&builds->items[index].known.outlines, &binary->build->outlines));
    return NULL;
}

static struct at_error *compare_builds(struct placer *placer, const struct at_bucket *items,
                                       const struct side_build *old, const struct side_build *new)
{
    const struct at_matching *matching = placer->matching;
    AT_AUTO(at_rebuild_destroyp) struct at_rebuild *rebuild = NULL;
    AT_TRY(at_rebuild_create(&old->known, &new->known, &rebuild));
    placer->comparison++;
    for (size_t i = 0; i < items->count; i++) {
        const struct at_item *item = &matching->items.items[items->entries[i].index];
        if (had_build(at_run_binary_of(matching, item), item->side == AT_OLD ? old : new))
            AT_TRY(place(placer, items->entries[i].index,
                         at_rebuild_place(rebuild, item->side, item->cell->key.address)));
    }
    return NULL;
}

static struct at_error *place_by_outlines(struct placer *placer, const struct at_bucket *items)
{
    AT_AUTO(build_list_deinit) build_list builds = {0};
    at_vector_for_each (binary, &placer->matching->run_binaries) {
        if (binary->binary == items->entries->key)
            AT_TRY(add_build(&builds, binary));
    }
    at_vector_for_each (old, &builds) {
        at_vector_for_each (new, &builds) {
            if (old->side == AT_OLD && new->side == AT_NEW)
                AT_TRY(compare_builds(placer, items, old, new));
        }
    }
    return NULL;
}

static bool is_counterpart(const struct at_run_binary *own, const struct at_run_binary *other)
{
    return other->binary == own->binary && other->side != own->side;
}

/* A function that the other side's binary, being stripped or missing, cannot name has no name. */
static struct at_error *forget_name(const struct at_matching *matching,
                                    const struct at_run_binary *own, struct at_identity *identity)
{
    at_vector_for_each (other, &matching->run_binaries) {
        if (!is_counterpart(own, other) || other->build->naming >= own->build->naming)
            continue;
        bool is_named;
        AT_TRY(
            at_identifier_has_function(&other->build->identifier, identity->function, &is_named));
        if (!is_named)
            *identity = (struct at_identity){0};
    }
    return NULL;
}

/* Being sampled on one side alone is common. Only the other side's binaries can tell more. */
static struct at_error *find_absence(const struct at_matching *matching,
                                     const struct at_run_binary *own, struct at_identified *branch)
{
    enum at_absence least = AT_ABSENT_FUNCTION;
    at_vector_for_each (other, &matching->run_binaries) {
        enum at_absence absence = least;
        if (is_counterpart(own, other))
            AT_TRY(at_identifier_absence(&other->build->identifier, &branch->identity, &absence));
        least = AT_MIN(least, absence);
    }
    if (least != AT_ABSENT_BRANCH || branch->placement.pairing == AT_PAIRED_BY_SOURCE)
        branch->placement.absence = least;
    return NULL;
}

struct sampled_name {
    uint64_t function;
    unsigned sides;
};

static struct at_error *identify(const struct at_matching *matching, const struct at_bucket *items,
                                 struct at_identified *branches)
{
    AT_AUTO(at_map_deinit) struct at_map names = AT_MAP_INIT(uint64_t, struct sampled_name);
    for (size_t i = 0; i < items->count; i++) {
        const struct at_item *item = &matching->items.items[items->entries[i].index];
        branches[i] =
            (struct at_identified){.side = item->side, .function = item->cell->key.symbol};
        AT_TRY(at_builds_identify(&at_run_binary_of(matching, item)->stats->builds,
                                  &item->cell->key, &branches[i].identity));
        struct sampled_name *name = at_map_get(&names, &branches[i].identity.function);
        AT_TRY_ALLOC(name);
        name->sides |= 1U << item->side;
    }
    for (size_t i = 0; i < items->count; i++) {
        const struct at_item *item = &matching->items.items[items->entries[i].index];
        const struct sampled_name *name = at_map_find(&names, &branches[i].identity.function);
        if (name->sides != AT_BOTH_SIDES)
            AT_TRY(forget_name(matching, at_run_binary_of(matching, item), &branches[i].identity));
    }
    return NULL;
}

static struct at_error *place_by_identities(struct placer *placer, const struct at_bucket *items)
{
    const struct at_matching *matching = placer->matching;
    AT_AUTO_FREE struct at_identified *branches = calloc(items->count, sizeof(*branches));
    AT_TRY_ALLOC(branches);
    AT_TRY(identify(matching, items, branches));
    AT_TRY(at_match_identities(branches, items->count));
    for (size_t i = 0; i < items->count; i++) {
        const struct at_item *item = &matching->items.items[items->entries[i].index];
        if (at_binary_of(matching, item)->sides == AT_BOTH_SIDES)
            AT_TRY(find_absence(matching, at_run_binary_of(matching, item), &branches[i]));
        AT_TRY(place(placer, items->entries[i].index, branches[i].placement));
    }
    return NULL;
}

/* Whether both sides ran the binary, and every run that has names for it can outline it. */
static bool can_be_outlined(const struct at_matching *matching, size_t index)
{
    at_vector_for_each (binary, &matching->run_binaries) {
        const struct at_build *build = binary->build;
        if (binary->binary == index && build->naming != AT_NAMES_NONE && !build->image &&
            !build->is_outlined)
            return false;
    }
    return matching->binaries.items[index].sides == AT_BOTH_SIDES;
}

static struct at_error *place_binary(struct placer *placer, const struct at_bucket *items)
{
    size_t index = items->entries->key;
    placer->comparison++;
    if (placer->matching->binaries.items[index].one_build)
        return place_by_address(placer, items);
    if (can_be_outlined(placer->matching, index))
        return place_by_outlines(placer, items);
    return place_by_identities(placer, items);
}

/* The lowest member of a set comes first, so it has its number before the others ask for it. */
static void number_pairs(struct placer *placer)
{
    struct at_matching *matching = placer->matching;
    for (size_t i = 0; i < matching->items.count; i++) {
        size_t first = at_sets_find(&placer->pairs, i);
        matching->items.items[i].pair =
            first == i ? matching->pair_count++ : matching->items.items[first].pair;
    }
}

struct at_error *at_place_items(struct at_matching *matching, struct at_code_placement *ret)
{
    AT_AUTO(placer_deinit)
    struct placer placer = {matching, ret,
                            .first_items = AT_MAP_INIT(struct pair_key, struct first_item)};
    AT_TRY(at_sets_init(&placer.pairs, matching->items.count));
    AT_AUTO(at_vector_deinit) at_keyed_list list = {0};
    at_vector_for_each (item, &matching->items) {
        struct at_keyed entry = {at_run_binary_of(matching, item)->binary, item->side,
                                 (uint32_t)list.count};
        AT_TRY_ALLOC(at_vector_push(&list, entry));
    }
    at_keyed_sort(list.items, list.count);
    at_for_each_bucket (items, list.items, list.count)
        AT_TRY(place_binary(&placer, &items));
    number_pairs(&placer);
    return NULL;
}
