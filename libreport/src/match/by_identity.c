#include "match/by_identity.h"

struct agreement_key {
    uint64_t function, namesake, place;
};

/* What the sampled branches of one name, function or line have in common. */
struct agreement {
    struct agreement_key key;
    const struct at_identified *example; /* from the new side, if it has one */
    bool other_shape, other_sources, other_peers, lacks_place;
    bool has_namesakes, other_namesakes, lacks_file;
};

struct agreements {
    struct at_map names, functions, places;
};

static void agreements_deinit(struct agreements *all)
{
    at_map_deinit(&all->names);
    at_map_deinit(&all->functions);
    at_map_deinit(&all->places);
}

static struct at_error *add_branch(struct at_map *map, struct agreement_key key,
                                   const struct at_identified *branch)
{
    struct agreement *agreement = at_map_get(map, &key);
    AT_TRY_ALLOC(agreement);
    const struct at_identity *own = &branch->identity;
    const struct at_identity *other = agreement->example ? &agreement->example->identity : own;
    agreement->other_shape |= own->shape != other->shape || !own->shape;
    agreement->other_sources |= own->sources != other->sources;
    agreement->other_peers |= own->peers != other->peers;
    agreement->lacks_place |= !own->place;
    agreement->has_namesakes |= own->namesakes != 0;
    agreement->other_namesakes |= own->namesakes != other->namesakes;
    agreement->lacks_file |= !own->file;
    if (!agreement->example || agreement->example->side < branch->side)
        agreement->example = branch;
    return NULL;
}

/* Its `namesake` says which of the functions of one name it is, and is 0 if that is unknown. */
static struct agreement_key key_of_function(const struct agreements *all,
                                            const struct at_identity *identity)
{
    struct agreement_key key = {.function = identity->function};
    const struct agreement *name = at_map_find(&all->names, &key);
    if (!identity->function)
        return key;
    if (!name->has_namesakes)
        key.namesake = 1;
    else if (!name->other_namesakes && identity->copy)
        key.namesake = identity->copy;
    else if (!name->lacks_file)
        key.namesake = identity->file;
    return key;
}

static uint64_t hash_pair(struct agreement_key key, uint64_t number)
{
    return at_hash_mix(at_hash_words(&key, sizeof(key)), number);
}

static struct at_code_placement place(const struct agreements *all,
                                      const struct at_identity *identity)
{
    if (!identity->function)
        return (struct at_code_placement){.pairing = AT_PAIRED_AS_BINARY};
    struct agreement_key key = key_of_function(all, identity);
    const struct agreement *function = at_map_find(&all->functions, &key);
    struct at_code_placement placement = {.pairing = AT_PAIRED_AS_FUNCTION,
                                          .function = {.text = function->example->function}};
    if (!key.namesake)
        return placement;
    /* The same flow under other lines means that lines were added inside the function. */
    if (!function->other_shape && (function->lacks_place || function->other_sources)) {
        placement.pairing = AT_PAIRED_BY_CONTROL_FLOW;
        placement.pair = hash_pair(key, identity->position);
    } else if (!function->lacks_place) {
        key.place = identity->place;
        const struct agreement *line = at_map_find(&all->places, &key);
        placement.pairing = line->other_peers ? AT_PAIRED_AS_LINE : AT_PAIRED_BY_SOURCE;
        placement.pair = hash_pair(key, line->other_peers ? 0 : identity->order);
    }
    return placement;
}

struct at_error *at_match_identities(struct at_identified *branches, size_t count)
{
    const struct at_map empty = AT_MAP_INIT(struct agreement_key, struct agreement);
    AT_AUTO(agreements_deinit) struct agreements all = {empty, empty, empty};
    for (size_t i = 0; i < count; i++) {
        struct agreement_key key = {.function = branches[i].identity.function};
        AT_TRY(add_branch(&all.names, key, &branches[i]));
    }
    for (size_t i = 0; i < count; i++) {
        struct agreement_key key = key_of_function(&all, &branches[i].identity);
        AT_TRY(add_branch(&all.functions, key, &branches[i]));
        key.place = branches[i].identity.place;
        AT_TRY(add_branch(&all.places, key, &branches[i]));
    }
    for (size_t i = 0; i < count; i++) {
        branches[i].placement = place(&all, &branches[i].identity);
        branches[i].placement.several = branches[i].placement.pairing >= AT_PAIRED_AS_LINE;
    }
    return NULL;
}
