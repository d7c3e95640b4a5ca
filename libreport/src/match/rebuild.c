/* Runs the steps of matching, and then says of each instruction what they found. */
#include "match/rebuild.h"

#include "match/steps.h"

/* What is known of a set of nodes. */
struct pair {
    uint32_t counts[AT_SIDES];
    uint32_t first[AT_SIDES]; /* node */
    bool is_spread[AT_SIDES]; /* over several compiled functions */
    enum at_pairing pairing;
    struct at_function_name function; /* that it counts towards */
};

/* What is known of a set of compiled functions. */
struct function_set {
    struct at_function_name name;     /* on the new side, if it has one */
    struct at_function_name moved_to; /* where the first of its paired instructions counts */
    bool lacks_code;                  /* on some side, as with a JIT's map */
};

struct at_rebuild {
    struct at_model model;
    struct pair *pairs;                       /* by the set of a node */
    struct function_set *functions;           /* by the set of a compiled function */
    struct at_function_name *scope_functions; /* likewise for each scope */
    uint32_t *new_lines, *new_sources;        /* a new member of each paired set of those */
    struct at_map sampled;                    /* the sides and names of the compiled functions */
};

static const struct pair *pair_of(const struct at_rebuild *rebuild, size_t node)
{
    return &rebuild->pairs[at_sets_find(&rebuild->model.same_nodes, node)];
}

static bool is_paired(const struct pair *pair)
{
    return pair->counts[AT_OLD] && pair->counts[AT_NEW];
}

static struct function_set *function_of(const struct at_rebuild *rebuild,
                                        const struct at_model_node *node)
{
    return &rebuild->functions[at_compiled_set_of(&rebuild->model, node)];
}

static struct at_error *survey_functions(struct at_rebuild *rebuild)
{
    const struct at_model *model = &rebuild->model;
    for (size_t i = 0; i < model->compiled.list.count; i++) {
        const struct at_model_function *function = &model->compiled.list.items[i];
        struct function_set *set = &rebuild->functions[at_sets_find(&model->compiled.same, i)];
        uint64_t key[] = {function->side, function->name};
        AT_TRY_ALLOC(at_map_get(&rebuild->sampled, &key));
        set->name.text = function->text;
        set->lacks_code |= !function->has_code;
    }
    return NULL;
}

static struct at_error *number_namesakes(struct at_rebuild *rebuild)
{
    struct name_count {
        uint64_t hash, count;
    };
    AT_AUTO(at_map_deinit) struct at_map counts = AT_MAP_INIT(uint64_t, struct name_count);
    for (size_t i = 0; i < rebuild->model.compiled.list.count; i++) {
        struct at_function_name *name = &rebuild->functions[i].name;
        if (!name->text)
            continue;
        uint64_t hash = at_hash_bytes(name->text, strlen(name->text));
        struct name_count *entry = at_map_get(&counts, &hash);
        AT_TRY_ALLOC(entry);
        name->namesake = entry->count++;
    }
    return NULL;
}

static void find_new_members(struct at_rebuild *rebuild)
{
    const struct at_model *model = &rebuild->model;
    for (uint32_t i = 0; i < model->sources.list.count; i++) {
        if (model->sources.list.items[i].side == AT_NEW)
            rebuild->new_sources[at_sets_find(&model->sources.same, i)] = i;
    }
    for (uint32_t i = 0; i < model->lines.count; i++) {
        if (model->sources.list.items[at_model_line(model, i)->key.source].side == AT_NEW)
            rebuild->new_lines[at_sets_find(&model->same_lines, i)] = i;
    }
}

static void survey_pairs(struct at_rebuild *rebuild)
{
    const struct at_model *model = &rebuild->model;
    for (uint32_t i = 0; i < model->nodes.count; i++) {
        const struct at_model_node *node = &model->nodes.items[i];
        struct pair *pair = &rebuild->pairs[at_sets_find(&model->same_nodes, i)];
        if (!pair->counts[node->side]++)
            pair->first[node->side] = i;
        const struct at_model_node *first = &model->nodes.items[pair->first[node->side]];
        pair->is_spread[node->side] |= function_of(rebuild, node) != function_of(rebuild, first);
        pair->pairing = AT_MAX(pair->pairing, node->pairing);
    }
}

/* Code that only moved must count towards one function on both sides. */
static struct at_function_name choose_function(const struct at_rebuild *rebuild,
                                               const struct pair *pair)
{
    const struct at_model *model = &rebuild->model;
    const struct at_model_node *old = &model->nodes.items[pair->first[AT_OLD]],
                               *new = &model->nodes.items[pair->first[AT_NEW]];
    if (!pair->is_spread[AT_NEW])
        return function_of(rebuild, new)->name;
    if (!pair->is_spread[AT_OLD])
        return function_of(rebuild, old)->name;
    if (new->scope == AT_NO_INDEX)
        return function_of(rebuild, new)->name;
    return (struct at_function_name){.text = model->scopes.items[new->scope].origin->function};
}

static void note_function(struct at_rebuild *rebuild, const struct at_model_node *node,
                          struct at_function_name name)
{
    /* Only a function's own code says where it went, since its callees may be inlined anywhere. */
    bool is_own = node->scope == AT_NO_INDEX || !rebuild->model.scopes.items[node->scope].depth;
    struct function_set *function = function_of(rebuild, node);
    if (is_own && !function->moved_to.text)
        function->moved_to = name;
    if (node->scope != AT_NO_INDEX && !rebuild->scope_functions[node->scope].text)
        rebuild->scope_functions[node->scope] = name;
}

static void name_pairs(struct at_rebuild *rebuild)
{
    const struct at_model *model = &rebuild->model;
    for (size_t i = 0; i < model->nodes.count; i++) {
        struct pair *pair = &rebuild->pairs[i];
        if (is_paired(pair))
            pair->function = choose_function(rebuild, pair);
    }
    for (size_t i = 0; i < model->nodes.count; i++) {
        if (is_paired(pair_of(rebuild, i)))
            note_function(rebuild, &model->nodes.items[i], pair_of(rebuild, i)->function);
    }
}

static struct at_error *summarise(struct at_rebuild *rebuild)
{
    const struct at_model *model = &rebuild->model;
    rebuild->sampled = AT_MAP_INIT(uint64_t[2], uint64_t[2]);
    AT_TRY_ALLOC(rebuild->pairs = calloc(model->nodes.count + 1, sizeof(struct pair)));
    AT_TRY_ALLOC(rebuild->functions =
                     calloc(model->compiled.list.count + 1, sizeof(struct function_set)));
    AT_TRY_ALLOC(rebuild->scope_functions =
                     calloc(model->scopes.count + 1, sizeof(struct at_function_name)));
    AT_TRY_ALLOC(rebuild->new_lines = calloc(model->lines.count + 1, sizeof(uint32_t)));
    AT_TRY_ALLOC(rebuild->new_sources = calloc(model->sources.list.count + 1, sizeof(uint32_t)));
    AT_TRY(survey_functions(rebuild));
    AT_TRY(number_namesakes(rebuild));
    find_new_members(rebuild);
    survey_pairs(rebuild);
    name_pairs(rebuild);
    return NULL;
}

struct at_error *at_rebuild_create(const struct at_model_build *old,
                                   const struct at_model_build *new, struct at_rebuild **ret)
{
    struct at_rebuild *rebuild = *ret = calloc(1, sizeof(*rebuild));
    AT_TRY_ALLOC(rebuild);
    struct at_model *model = &rebuild->model;
    *model = (struct at_model){.builds = {old, new}};
    AT_TRY(at_model_init(model));
    AT_TRY(at_match_functions(model));
    AT_TRY(at_match_lines(model));
    AT_TRY(at_match_copies(model));
    AT_TRY(at_match_remainder(model));
    return summarise(rebuild);
}

void at_rebuild_destroy(struct at_rebuild *rebuild)
{
    if (!rebuild)
        return;
    at_model_deinit(&rebuild->model);
    free(rebuild->pairs);
    free(rebuild->functions);
    free(rebuild->scope_functions);
    free(rebuild->new_lines);
    free(rebuild->new_sources);
    at_map_deinit(&rebuild->sampled);
    free(rebuild);
}

/* An unpaired instruction goes with the paired ones around it. */
static struct at_function_name function_of_unpaired(const struct at_rebuild *rebuild,
                                                    const struct at_model_node *node)
{
    const struct at_model *model = &rebuild->model;
    for (uint32_t scope = node->scope; scope != AT_NO_INDEX && model->scopes.items[scope].depth;) {
        if (rebuild->scope_functions[scope].text)
            return rebuild->scope_functions[scope];
        scope = model->scopes.items[scope].caller;
    }
    const struct function_set *function = function_of(rebuild, node);
    bool has_moved = function->moved_to.text && !at_compiled_function_of(model, node)->is_paired;
    return has_moved ? function->moved_to : function->name;
}

/* The other build may call a function that this one inlined, and have no outline of it. */
static bool may_be_unsampled(const struct at_rebuild *rebuild, const struct at_model_node *node)
{
    const struct at_model *model = &rebuild->model;
    enum at_side other = at_other_side(node->side);
    for (uint32_t scope = node->scope; scope != AT_NO_INDEX && model->scopes.items[scope].depth;) {
        uint64_t key[] = {other, model->scopes.items[scope].origin->instance};
        if (at_model_has_symbol(model, other, key[1]) && !at_map_find(&rebuild->sampled, &key))
            return true;
        scope = model->scopes.items[scope].caller;
    }
    return false;
}

static enum at_absence absence_of_function(const struct at_model *model,
                                           const struct at_model_function *function)
{
    /* A stripped binary may have a function without naming it. */
    bool names_all = model->builds[at_other_side(function->side)]->naming == AT_NAMES_ALL;
    return names_all && !function->is_paired && !function->is_in_other_build ? AT_ABSENT_FUNCTION
                                                                             : AT_ABSENT_NOTHING;
}

static enum at_absence absence_of(const struct at_rebuild *rebuild,
                                  const struct at_model_node *node)
{
    const struct at_model_function *function = at_compiled_function_of(&rebuild->model, node);
    if (!function->is_paired && !function_of(rebuild, node)->moved_to.text)
        return absence_of_function(&rebuild->model, function);
    return may_be_unsampled(rebuild, node) ? AT_ABSENT_NOTHING : AT_ABSENT_BRANCH;
}

static void find_new_line(const struct at_rebuild *rebuild, const struct at_model_node *node,
                          struct at_code_placement *placement)
{
    const struct at_model *model = &rebuild->model;
    if (node->line == AT_NO_INDEX)
        return;
    const struct at_model_line *line = at_model_line(model, node->line);
    if (node->side == AT_OLD && line->is_paired)
        line =
            at_model_line(model, rebuild->new_lines[at_sets_find(&model->same_lines, node->line)]);
    const struct at_model_function *source = &model->sources.list.items[line->key.source];
    if (source->side == AT_NEW)
        placement->new_line = line->key.number;
    else if (source->is_paired)
        source =
            &model->sources.list
                 .items[rebuild->new_sources[at_sets_find(&model->sources.same, line->key.source)]];
    placement->new_file = source->side == AT_NEW ? source->path : NULL;
}

static struct at_code_placement place_node(const struct at_rebuild *rebuild, size_t index)
{
    const struct at_model_node *node = &rebuild->model.nodes.items[index];
    const struct pair *pair = pair_of(rebuild, index);
    struct at_code_placement placement = {
        .pairing = pair->pairing,
        .pair = (uint64_t)(pair - rebuild->pairs),
        .several = pair->counts[AT_OLD] > 1 || pair->counts[AT_NEW] > 1 ||
                   pair->pairing >= AT_PAIRED_AS_LINE,
        .function = pair->function,
    };
    if (!is_paired(pair)) {
        placement.pairing =
            node->line == AT_NO_INDEX ? AT_PAIRED_BY_CONTROL_FLOW : AT_PAIRED_BY_SOURCE;
        placement.function = function_of_unpaired(rebuild, node);
        placement.absence = absence_of(rebuild, node);
    }
    find_new_line(rebuild, node, &placement);
    return placement;
}

static const struct at_model_symbol *find_symbol(const struct at_model *model, enum at_side side,
                                                 uint64_t address)
{
    size_t low = 0;
    for (size_t high = model->symbols.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct at_model_symbol *symbol = &model->symbols.items[middle];
        if (symbol->side != side ? symbol->side < side : symbol->outline->address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* A symbol may lie inside another, so the nearest start is not always the right one. */
    const size_t most_nested = 16;
    for (size_t i = low; i-- > 0 && low - i <= most_nested;) {
        const struct at_model_symbol *symbol = &model->symbols.items[i];
        if (symbol->side == side && address - symbol->outline->address < symbol->outline->size)
            return symbol;
    }
    return NULL;
}

static int compare_address(const void *address, const void *instruction)
{
    return AT_COMPARE(*(const uint64_t *)address,
                      ((const struct at_outline_instruction *)instruction)->address);
}

/* A function that the other build, being stripped or missing, cannot name has no name here either.
 */
static bool can_be_named(const struct at_model *model, const struct at_model_function *function)
{
    enum at_side other = at_other_side(function->side);
    return model->builds[other]->naming >= model->builds[function->side]->naming ||
           function->is_paired || at_model_has_symbol(model, other, function->name);
}

struct at_code_placement at_rebuild_place(const struct at_rebuild *rebuild, enum at_side side,
                                          uint64_t address)
{
    const struct at_model *model = &rebuild->model;
    const struct at_model_symbol *symbol = find_symbol(model, side, address);
    const struct at_model_function *function =
        symbol ? &model->compiled.list.items[symbol->compiled] : NULL;
    if (!function || !can_be_named(model, function))
        return (struct at_code_placement){.pairing = AT_PAIRED_AS_BINARY, .several = true};
    const struct function_set *set =
        &rebuild->functions[at_sets_find(&model->compiled.same, symbol->compiled)];
    const struct at_outline_instruction *first = symbol->outline->instructions.items, *found = NULL;
    if (first && !set->lacks_code)
        found = bsearch(&address, first, symbol->outline->instructions.count, sizeof(*first),
                        compare_address);
    size_t node = found ? symbol->first_node + (size_t)(found - first) : 0;
    if (found && (!function->is_ambiguous || is_paired(pair_of(rebuild, node))))
        return place_node(rebuild, node);
    return (struct at_code_placement){.pairing = AT_PAIRED_AS_FUNCTION,
                                      .several = true,
                                      .function = set->name,
                                      .absence = absence_of_function(model, function)};
}
