#include "diff/functions.h"

#include "stats/labels.h"
#include "support/text.h"

/* The items that share a name. Between builds, each namesake has its own copy of the string. */
struct function {
    struct function_key {
        const char *dso, *build_id, *symbol;
    } key;
    const struct at_item *best; /* the one that says where it starts */
    bool lacks_starts;          /* some item is from a report of the first release */
};

static struct at_image *image_of(const struct at_matching *matching, const struct at_item *item)
{
    return at_run_binary_of(matching, item)->build->image;
}

static struct function_key key_of(const struct at_item *item)
{
    return (struct function_key){item->coarse.dso, item->coarse.build_id, item->coarse.symbol};
}

/* An item can count under another function than the one that holds it, as a clone's does. */
static bool is_at_home(const struct at_item *item)
{
    return at_compare_strings(item->cell->key.symbol, item->coarse.symbol) == 0;
}

static bool is_better(const struct at_matching *matching, const struct at_item *item,
                      const struct at_item *best)
{
    if (is_at_home(item) != is_at_home(best))
        return is_at_home(item);
    if (!image_of(matching, item) != !image_of(matching, best) && item->side == best->side)
        return image_of(matching, item);
    if (item->side != best->side)
        return item->side == AT_NEW;
    if (item->run != best->run)
        return item->run < best->run;
    return item->cell->key.function_address < best->cell->key.function_address;
}

static struct at_error *gather(const struct at_matching *matching, struct at_map *functions)
{
    at_vector_for_each (item, &matching->items) {
        struct function_key key = key_of(item);
        struct function *function = at_map_get(functions, &key);
        AT_TRY_ALLOC(function);
        if (!function->best || is_better(matching, item, function->best))
            function->best = item;
        function->lacks_starts |= item->coarse.function_address == AT_NO_ADDRESS;
    }
    return NULL;
}

/* Within one build, an address lies in the same function on both sides. */
static uint64_t start_in_one_build(struct at_image *image, const struct function *function,
                                   const struct at_key *key)
{
    if (!function->lacks_starts)
        return key->function_address;
    const struct at_symbol *symbol =
        image && key->symbol ? at_image_function(image, key->address) : NULL;
    return symbol ? symbol->address : AT_NO_ADDRESS;
}

static struct at_error *locate(struct at_matching *matching, const struct function *function,
                               struct at_item *item)
{
    struct at_key *key = &item->coarse;
    const struct at_item *best = function->best;
    struct at_image *image = image_of(matching, best);
    if (item->pairing == AT_PAIRED_BY_ADDRESS) {
        key->function_address = start_in_one_build(image, function, key);
        return at_labels_add(matching->labels, key, image, key->function_address);
    }
    uint64_t start = is_at_home(best) ? best->cell->key.function_address : AT_NO_ADDRESS;
    bool is_in_build =
        best->side == AT_NEW || !(at_binary_of(matching, item)->sides & 1U << AT_NEW);
    key->function_address = is_in_build ? start : AT_NO_ADDRESS;
    return at_labels_add(matching->labels, key, image, start);
}

struct at_error *at_locate_functions(struct at_matching *matching)
{
    AT_AUTO(at_map_deinit)
    struct at_map functions = AT_MAP_INIT(struct function_key, struct function);
    AT_TRY(at_labels_create(&matching->labels));
    AT_TRY(at_labels_create(&matching->branch_labels));
    AT_TRY(gather(matching, &functions));
    at_vector_for_each (item, &matching->items) {
        struct function_key key = key_of(item);
        AT_TRY(locate(matching, at_map_find(&functions, &key), item));
    }
    return NULL;
}

struct at_error *at_label_branches(struct at_matching *matching)
{
    at_vector_for_each (item, &matching->items) {
        const struct at_key *key = &item->branch, *own = &item->cell->key;
        bool is_own = key->function_address == own->function_address &&
                      at_compare_strings(key->build_id, own->build_id) == 0;
        if (is_own && key->function_address != AT_NO_ADDRESS)
            AT_TRY(at_labels_add(matching->branch_labels, key, image_of(matching, item),
                                 key->function_address));
    }
    return NULL;
}
