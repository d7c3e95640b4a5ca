/*
 * Pairs functions by one key after another, from the surest to the weakest. A key pairs two
 * functions only if no other unpaired one has it. Those that are left are compared by their code.
 */
#include "match/buckets.h"
#include "match/steps.h"
#include "support/text.h"

enum {
    MOST_SHARERS = 16 /* a feature that more functions have suggests no partner */
};

static const double least_overlap = 0.6; /* of the features of a function that changed its name */
static const double least_lead = 0.1;    /* over the next most similar function */

struct pairer {
    struct at_model *model;
    struct at_model_functions *functions;
    struct at_sequence code; /* an element for each function */
};

static void pairer_deinit(struct pairer *pairer)
{
    at_sequence_deinit(&pairer->code);
}

/* Returns 0 for a function that the key does not apply to. */
typedef uint64_t key_function(const struct pairer *pairer,
                              const struct at_model_function *function);

static uint64_t by_name(const struct pairer *pairer, const struct at_model_function *function)
{
    (void)pairer;
    return function->name;
}

static uint64_t by_unique_name(const struct pairer *pairer,
                               const struct at_model_function *function)
{
    return function->has_namesakes ? 0 : by_name(pairer, function);
}

static uint64_t by_file(const struct pairer *pairer, const struct at_model_function *function)
{
    (void)pairer;
    return function->file ? at_join_keys(function->name, function->file) : 0;
}

/* Overloads share a name and a file. */
static uint64_t by_file_and_instance(const struct pairer *pairer,
                                     const struct at_model_function *function)
{
    return function->instance ? at_join_keys(by_file(pairer, function), function->instance) : 0;
}

static uint64_t signature_of(const struct pairer *pairer, const struct at_model_function *function)
{
    return pairer->code.elements.items[function - pairer->functions->list.items].signature;
}

/* So do lambdas, whose linkage names say only in which order they were written. */
static uint64_t by_file_and_code(const struct pairer *pairer,
                                 const struct at_model_function *function)
{
    return function->file ? at_join_keys(by_file(pairer, function), signature_of(pairer, function))
                          : 0;
}

static uint64_t by_file_and_line(const struct pairer *pairer,
                                 const struct at_model_function *function)
{
    return function->file ? at_join_keys(by_file(pairer, function), function->line) : 0;
}

/* For a function that moved to another file. */
static uint64_t by_unique_instance(const struct pairer *pairer,
                                   const struct at_model_function *function)
{
    (void)pairer;
    return function->has_namesakes || !function->file ? 0 : function->instance;
}

/* For one whose folder and parameters both changed. */
static uint64_t by_file_name(const struct pairer *pairer, const struct at_model_function *function)
{
    (void)pairer;
    if (function->is_in_other_build || !function->instance || !function->path)
        return 0;
    const char *name = at_basename(function->path);
    return at_join_keys(function->name, at_hash_bytes(name, strlen(name)));
}

static uint64_t by_name_and_code(const struct pairer *pairer,
                                 const struct at_model_function *function)
{
    return at_join_keys(function->name, signature_of(pairer, function));
}

static uint64_t by_source(const struct pairer *pairer, const struct at_model_function *function)
{
    const struct at_model_functions *sources = &pairer->model->sources;
    if (function->source == AT_NO_INDEX || !sources->list.items[function->source].is_paired)
        return 0;
    return at_sets_find(&sources->same, function->source) + 1;
}

static uint64_t by_source_and_name(const struct pairer *pairer,
                                   const struct at_model_function *function)
{
    uint64_t source = by_source(pairer, function);
    return source ? at_join_keys(source, function->name) : 0;
}

/* An instance of a template that both builds have is no partner for another instance. */
static uint64_t by_source_if_renamed(const struct pairer *pairer,
                                     const struct at_model_function *function)
{
    return function->is_in_other_build && function->instance ? 0 : by_source(pairer, function);
}

/* A stripped binary may have a function without naming it. */
static uint64_t if_renamed(const struct pairer *pairer, const struct at_model_function *function)
{
    const struct at_model_build *other = pairer->model->builds[at_other_side(function->side)];
    return !function->is_in_other_build && other->naming == AT_NAMES_ALL;
}

static struct at_error *list_unpaired(const struct pairer *pairer, key_function *key_of,
                                      at_keyed_list *ret)
{
    for (uint32_t i = 0; i < pairer->functions->list.count; i++) {
        const struct at_model_function *function = &pairer->functions->list.items[i];
        uint64_t key = function->is_paired ? 0 : key_of(pairer, function);
        AT_TRY_ALLOC(!key || at_vector_push(ret, (struct at_keyed){key, function->side, i}));
    }
    at_keyed_sort(ret->items, ret->count);
    return NULL;
}

static void pair(struct at_model_functions *functions, uint32_t old, uint32_t new)
{
    at_sets_unite(&functions->same, old, new);
    functions->list.items[old].is_paired = true;
    functions->list.items[new].is_paired = true;
}

static struct at_error *pair_by(struct pairer *pairer, key_function *key_of)
{
    AT_AUTO(at_vector_deinit) at_keyed_list list = {0};
    AT_TRY(list_unpaired(pairer, key_of, &list));
    at_for_each_bucket (bucket, list.items, list.count) {
        if (at_bucket_is_one_to_one(&bucket))
            pair(pairer->functions, bucket.entries[0].index, bucket.entries[1].index);
    }
    return NULL;
}

struct resemblance {
    double best, second;
    uint32_t partner;
};

struct search {
    struct resemblance *resemblances; /* one for each function */
    struct at_map compared;           /* the pairs of indexes that have been */
};

static void search_deinit(struct search *search)
{
    free(search->resemblances);
    at_map_deinit(&search->compared);
}

static void note_overlap(struct resemblance *resemblance, uint32_t partner, double overlap)
{
    resemblance->second = AT_MAX(resemblance->second, AT_MIN(resemblance->best, overlap));
    if (overlap > resemblance->best) {
        resemblance->best = overlap;
        resemblance->partner = partner;
    }
}

static struct at_error *compare_code(const struct pairer *pairer, struct search *search,
                                     uint32_t old, uint32_t new)
{
    uint32_t key[] = {old, new};
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every function has an element */
    size_t old_size = pairer->code.elements.items[old].count;
    size_t new_size = pairer->code.elements.items[new].count;
    /* Functions of very different sizes cannot overlap enough, and are slow to compare. */
    if (old_size > 3 * new_size || new_size > 3 * old_size || at_map_find(&search->compared, &key))
        return NULL;
    AT_TRY_ALLOC(at_map_add(&search->compared, &key));
    double overlap = at_compare_elements(&pairer->code, old, &pairer->code, new).overlap;
    note_overlap(&search->resemblances[old], new, overlap);
    note_overlap(&search->resemblances[new], old, overlap);
    return NULL;
}

static struct at_error *list_features(const struct pairer *pairer, key_function *key_of,
                                      at_keyed_list *ret)
{
    AT_AUTO(at_vector_deinit) at_keyed_list functions = {0};
    AT_TRY(list_unpaired(pairer, key_of, &functions));
    at_vector_for_each (function, &functions) {
        const struct at_element *element = &pairer->code.elements.items[function->index];
        for (size_t i = element->first; i < element->first + element->count; i++) {
            uint64_t key = at_join_keys(function->key, pairer->code.features.items[i]);
            AT_TRY_ALLOC(
                at_vector_push(ret, (struct at_keyed){key, function->side, function->index}));
        }
    }
    at_keyed_sort(ret->items, ret->count);
    return NULL;
}

static bool is_clear(const struct resemblance *resemblance)
{
    return resemblance->best >= least_overlap &&
           resemblance->best - resemblance->second >= least_lead;
}

/* Among the functions with one key, pairs those that are clearly most like each other. */
static struct at_error *pair_similar(struct pairer *pairer, key_function *key_of)
{
    size_t count = pairer->functions->list.count;
    AT_AUTO(search_deinit)
    struct search search = {calloc(count + 1, sizeof(struct resemblance)),
                            AT_MAP_INIT(uint32_t[2], uint32_t[2])};
    AT_AUTO(at_vector_deinit) at_keyed_list features = {0};
    AT_TRY_ALLOC(search.resemblances);
    AT_TRY(list_features(pairer, key_of, &features));
    at_for_each_bucket (sharers, features.items, features.count) {
        for (size_t i = 0; i < sharers.counts[AT_OLD] && sharers.count <= MOST_SHARERS; i++) {
            for (size_t j = sharers.counts[AT_OLD]; j < sharers.count; j++)
                AT_TRY(compare_code(pairer, &search, sharers.entries[i].index,
                                    sharers.entries[j].index));
        }
    }
    for (uint32_t i = 0; i < count; i++) {
        const struct resemblance *own = &search.resemblances[i],
                                 *partner = &search.resemblances[own->partner];
        if (is_clear(own) && is_clear(partner) && partner->partner == i)
            pair(pairer->functions, i, own->partner);
    }
    return NULL;
}

/* With `unite`, the functions of one key become one pair. */
static struct at_error *mark_ambiguous(struct pairer *pairer, key_function *key_of, bool unite)
{
    AT_AUTO(at_vector_deinit) at_keyed_list list = {0};
    AT_TRY(list_unpaired(pairer, key_of, &list));
    at_for_each_bucket (bucket, list.items, list.count) {
        for (size_t i = 0; i < bucket.count && at_bucket_has_both_sides(&bucket); i++) {
            pairer->functions->list.items[bucket.entries[i].index].is_ambiguous = true;
            if (unite)
                pair(pairer->functions, bucket.entries[0].index, bucket.entries[i].index);
        }
    }
    return NULL;
}

/* The entries have a function as their key. Their index counts the nodes and then the scopes. */
static struct at_error *describe_code(struct pairer *pairer, at_keyed_list *entries)
{
    const struct at_model *model = pairer->model;
    at_keyed_sort(entries->items, entries->count);
    for (size_t function = 0, next = 0; function < pairer->functions->list.count; function++) {
        for (; next < entries->count && entries->items[next].key == function; next++) {
            size_t index = entries->items[next].index;
            if (index < model->nodes.count) {
                const struct at_outline_instruction *instruction =
                    model->nodes.items[index].instruction;
                at_sequence_add(&pairer->code, instruction->opcode, &instruction->fingerprint);
            } else {
                const struct at_origin *callee =
                    model->scopes.items[index - model->nodes.count].origin;
                at_sequence_add(
                    &pairer->code, AT_OPCODE_CALL,
                    &(struct at_fingerprint){.action = at_action_of_call(callee->instance)});
            }
        }
        at_sequence_end_element(&pairer->code, 0);
    }
    AT_TRY_ALLOC(!pairer->code.failed);
    return NULL;
}

static struct at_error *describe_sources(struct pairer *pairer)
{
    const struct at_model *model = pairer->model;
    AT_AUTO(at_vector_deinit) at_keyed_list entries = {0};
    uint32_t index = 0;
    at_vector_for_each (node, &model->nodes) {
        if (node->scope != AT_NO_INDEX)
            AT_TRY_ALLOC(
                at_vector_push(&entries, (struct at_keyed){model->scopes.items[node->scope].source,
                                                           node->side, index}));
        index++;
    }
    at_vector_for_each (scope, &model->scopes) {
        if (scope->caller != AT_NO_INDEX)
            AT_TRY_ALLOC(at_vector_push(
                &entries,
                (struct at_keyed){model->scopes.items[scope->caller].source, scope->side, index}));
        index++;
    }
    return describe_code(pairer, &entries);
}

static struct at_error *describe_compiled(struct pairer *pairer)
{
    const struct at_model *model = pairer->model;
    AT_AUTO(at_vector_deinit) at_keyed_list entries = {0};
    at_vector_for_each (node, &model->nodes) {
        struct at_keyed entry = {model->symbols.items[node->symbol].compiled, node->side,
                                 (uint32_t)entries.count};
        AT_TRY_ALLOC(at_vector_push(&entries, entry));
    }
    return describe_code(pairer, &entries);
}

static struct at_error *pair_sources(struct at_model *model)
{
    AT_AUTO(pairer_deinit) struct pairer pairer = {.model = model, .functions = &model->sources};
    AT_TRY(describe_sources(&pairer));
    AT_TRY(pair_by(&pairer, by_file_and_instance));
    AT_TRY(pair_by(&pairer, by_file_and_code));
    AT_TRY(pair_similar(&pairer, by_file));
    AT_TRY(pair_by(&pairer, by_file_and_line));
    AT_TRY(pair_by(&pairer, by_file));
    AT_TRY(pair_by(&pairer, by_unique_instance));
    AT_TRY(pair_by(&pairer, by_file_name));
    AT_TRY(pair_similar(&pairer, if_renamed));
    return mark_ambiguous(&pairer, by_file, false);
}

/* A linker may fold identical functions into one, which then has all of their names. */
static struct at_error *pair_aliases(struct at_model *model)
{
    AT_AUTO(at_vector_deinit) at_keyed_list names = {0};
    at_vector_for_each (symbol, &model->symbols) {
        struct at_keyed entry = {symbol->outline->name, symbol->side, symbol->compiled};
        AT_TRY_ALLOC(symbol->outline->has_namesakes || at_vector_push(&names, entry));
        at_vector_for_each (alias, &symbol->outline->aliases) {
            entry.key = *alias;
            AT_TRY_ALLOC(at_vector_push(&names, entry));
        }
    }
    at_keyed_sort(names.items, names.count);
    const struct at_model_function *functions = model->compiled.list.items;
    at_for_each_bucket (name, names.items, names.count) {
        uint32_t old = name.entries[0].index, new = name.entries[name.count - 1].index;
        if (at_bucket_is_one_to_one(&name) &&
            !(functions[old].is_paired && functions[new].is_paired))
            pair(&model->compiled, old, new);
    }
    return NULL;
}

static struct at_error *pair_compiled(struct at_model *model)
{
    AT_AUTO(pairer_deinit) struct pairer pairer = {.model = model, .functions = &model->compiled};
    AT_TRY(describe_compiled(&pairer));
    AT_TRY(pair_by(&pairer, by_source_and_name));
    AT_TRY(pair_by(&pairer, by_source_if_renamed));
    AT_TRY(pair_by(&pairer, by_file));
    AT_TRY(pair_by(&pairer, by_unique_name));
    AT_TRY(pair_aliases(model));
    AT_TRY(pair_by(&pairer, by_name_and_code));
    AT_TRY(pair_similar(&pairer, by_name));
    AT_TRY(mark_ambiguous(&pairer, by_name, true));
    return pair_similar(&pairer, if_renamed);
}

struct at_error *at_match_functions(struct at_model *model)
{
    AT_TRY(pair_sources(model));
    return pair_compiled(model);
}
