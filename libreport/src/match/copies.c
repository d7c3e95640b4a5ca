/*
 * Inlining copies a line into many places. A copy is known by its inline stack, from the innermost
 * function outwards. Copies whose whole stacks are in both builds are paired first. The others lose
 * their outermost call and try again, until a copy that one build inlined meets the function that
 * the other still calls.
 *
 * What is paired in that way is all of a line's instructions of one class. They are then divided
 * as far as both builds divide in the same way.
 *
 * Clang gives no line to an instruction that it merged or moved, but still says which function it
 * is from. A second round pairs those in the same way, with their action in the place of a line.
 */
#include "match/buckets.h"
#include "match/steps.h"

struct scope_state {
    uint64_t instance; /* 0 unless both builds have that instance of the function */
    /* The other build has the same inlined call, so code that is not in it there is gone. */
    bool is_in_both;
};

struct copier {
    struct at_model *model;
    struct scope_state *scopes;
    at_keyed_list list;
    bool by_action; /* in the second round, for instructions without a line */
};

static void copier_deinit(struct copier *copier)
{
    free(copier->scopes);
    at_vector_deinit(&copier->list);
}

static const struct at_model_node *node_of(const struct at_model *model,
                                           const struct at_keyed *entry)
{
    return &model->nodes.items[entry->index];
}

typedef uint64_t node_key(const struct at_model *model, const struct at_model_node *node);

static uint64_t by_function(const struct at_model *model, const struct at_model_node *node)
{
    return at_compiled_set_of(model, node);
}

static uint64_t by_action(const struct at_model *model, const struct at_model_node *node)
{
    (void)model;
    return node->instruction->fingerprint.action;
}

static uint64_t by_operands(const struct at_model *model, const struct at_model_node *node)
{
    (void)model;
    return node->instruction->fingerprint.operands;
}

static uint64_t by_column(const struct at_model *model, const struct at_model_node *node)
{
    (void)model;
    return node->instruction->column;
}

static void sort_by(const struct at_model *model, const struct at_bucket *bucket, node_key *key_of)
{
    for (size_t i = 0; i < bucket->count; i++)
        bucket->entries[i].key = key_of(model, node_of(model, &bucket->entries[i]));
    at_keyed_sort(bucket->entries, bucket->count);
}

static bool is_ambiguous(const struct at_model *model, const struct at_bucket *bucket)
{
    uint32_t line = node_of(model, bucket->entries)->line;
    return line != AT_NO_INDEX && at_model_line(model, line)->is_ambiguous;
}

/* Whether the two sides are the same instructions in the same order, in one piece of code each. */
static bool is_unchanged(const struct at_model *model, const struct at_bucket *bucket)
{
    size_t half = bucket->counts[AT_OLD];
    if (bucket->counts[AT_NEW] != half)
        return false;
    const struct at_keyed *old = bucket->entries, *new = old + half;
    for (size_t i = 0; i < half; i++) {
        const struct at_model_node *a = node_of(model, &old[i]), *b = node_of(model, &new[i]);
        if (a->scope != node_of(model, old)->scope || b->scope != node_of(model, new)->scope ||
            memcmp(&a->instruction->fingerprint, &b->instruction->fingerprint,
                   sizeof(struct at_fingerprint)) != 0)
            return false;
    }
    return true;
}

/* Whether each side is copies of one instruction, and not different tests that share a line. */
static bool is_one_instruction(const struct at_model *model, const struct at_bucket *bucket)
{
    for (size_t i = 1; i < bucket->count; i++) {
        const struct at_model_node *a = node_of(model, &bucket->entries[i - 1]),
                                   *b = node_of(model, &bucket->entries[i]);
        if (a->side == b->side && (by_action(model, a) != by_action(model, b) ||
                                   by_column(model, a) != by_column(model, b)))
            return false;
    }
    return true;
}

static bool has_all_lines(const struct at_model *model, const struct at_bucket *bucket)
{
    for (size_t i = 0; i < bucket->count; i++) {
        if (node_of(model, &bucket->entries[i])->line == AT_NO_INDEX)
            return false;
    }
    return true;
}

static void join_bucket(struct at_model *model, const struct at_bucket *bucket)
{
    bool has_lines = has_all_lines(model, bucket);
    bool ambiguous = is_ambiguous(model, bucket);
    size_t half = bucket->counts[AT_OLD];
    if (!ambiguous && is_unchanged(model, bucket)) {
        for (size_t i = 0; i < half; i++)
            at_model_join(model, bucket->entries[i].index, bucket->entries[half + i].index,
                          has_lines ? AT_PAIRED_BY_SOURCE : AT_PAIRED_BY_CONTROL_FLOW);
        return;
    }
    enum at_pairing pairing =
        is_one_instruction(model, bucket) ? AT_PAIRED_BY_SOURCE : AT_PAIRED_AS_LINE;
    at_model_join_all(model, bucket, ambiguous || !has_lines ? AT_PAIRED_AS_GROUP : pairing);
}

/* The ways to divide a line's instructions, in the order in which they are tried. */
static const struct division {
    node_key *key_of;
    bool allows_changes; /* some of the keys may differ, if as many instructions have them on each
                            side */
} divisions[] = {{by_function, false}, {by_action, true}, {by_operands, false}, {by_column, false}};

static uint64_t by_nothing(const struct at_model *model, const struct at_model_node *node)
{
    (void)model, (void)node;
    return 0;
}

/*
 * Gives key 0 to all entries whose key is on one side alone, and says whether they can stand apart
 * from the others. If one side has more of them, they may be changed copies of any of the others.
 */
static bool gather_unmatched(const struct at_bucket *bucket, bool allows_changes)
{
    size_t unmatched[AT_SIDES] = {0};
    at_for_each_bucket (part, bucket->entries, bucket->count) {
        if (at_bucket_has_both_sides(&part))
            continue;
        unmatched[part.entries->side] += part.count;
        for (size_t i = 0; i < part.count; i++)
            part.entries[i].key = 0;
    }
    at_keyed_sort(bucket->entries, bucket->count);
    return unmatched[AT_OLD] == unmatched[AT_NEW] && (allows_changes || !unmatched[AT_OLD]);
}

static void divide(struct at_model *model, const struct at_bucket *bucket, size_t step)
{
    if (step == AT_COUNT(divisions) || at_bucket_is_one_to_one(bucket)) {
        join_bucket(model, bucket);
        return;
    }
    sort_by(model, bucket, divisions[step].key_of);
    if (!gather_unmatched(bucket, divisions[step].allows_changes))
        sort_by(model, bucket, by_nothing);
    at_for_each_bucket (part, bucket->entries, bucket->count)
        divide(model, &part, step + 1);
}

static uint64_t by_action_and_column(const struct at_model *model, const struct at_model_node *node)
{
    return at_join_keys(by_action(model, node), by_column(model, node));
}

static bool has_column(const struct at_model *model, const struct at_bucket *bucket,
                       enum at_side side, uint64_t column)
{
    for (size_t i = 0; i < bucket->count; i++) {
        if (bucket->entries[i].side == side &&
            by_column(model, node_of(model, &bucket->entries[i])) == column)
            return true;
    }
    return false;
}

/*
 * Whether one side is the other with further tests in other columns, as when `a` becomes `a && b`.
 * If so, the bucket is left sorted by action and column.
 */
static bool has_only_gained_tests(const struct at_model *model, const struct at_bucket *bucket)
{
    const size_t most = 16; /* a longer line comes of a macro, whose tests share a column */
    if (bucket->count > most || bucket->counts[AT_OLD] == bucket->counts[AT_NEW] ||
        is_ambiguous(model, bucket))
        return false;
    enum at_side fewer = bucket->counts[AT_OLD] < bucket->counts[AT_NEW] ? AT_OLD : AT_NEW;
    sort_by(model, bucket, by_action_and_column);
    at_for_each_bucket (part, bucket->entries, bucket->count) {
        uint64_t column = by_column(model, node_of(model, part.entries));
        if (!at_bucket_has_both_sides(&part) && has_column(model, bucket, fewer, column))
            return false;
    }
    return true;
}

static void pair_bucket(struct at_model *model, const struct at_bucket *bucket)
{
    if (!has_only_gained_tests(model, bucket)) {
        divide(model, bucket, 0);
        return;
    }
    at_for_each_bucket (part, bucket->entries, bucket->count) {
        if (at_bucket_has_both_sides(&part))
            divide(model, &part, 0);
    }
}

/* A hash of a scope and of its innermost `depth` calls. */
static uint64_t hash_stack(const struct copier *copier, uint32_t index, uint32_t depth,
                           bool with_columns)
{
    const struct at_model *model = copier->model;
    uint64_t hash =
        at_join_keys(at_sets_find(&model->sources.same, model->scopes.items[index].source),
                     copier->scopes[index].instance);
    for (; depth; depth--) {
        const struct at_model_scope *scope = &model->scopes.items[index];
        bool has_line = scope->call_line != AT_NO_INDEX;
        hash = at_join_keys(hash, has_line ? at_sets_find(&model->same_lines, scope->call_line)
                                           : AT_NO_INDEX);
        hash = at_join_keys(hash, with_columns ? scope->call_column : 0);
        index = scope->caller;
        hash = at_join_keys(hash, copier->scopes[index].instance);
    }
    return hash;
}

static struct at_error *list_scopes(struct copier *copier, bool by_stack)
{
    const struct at_model *model = copier->model;
    copier->list.count = 0;
    for (uint32_t i = 0; i < model->scopes.count; i++) {
        const struct at_model_scope *scope = &model->scopes.items[i];
        uint64_t key = at_join_keys(at_sets_find(&model->sources.same, scope->source),
                                    scope->origin->instance);
        if (by_stack)
            key = hash_stack(copier, i, scope->depth, false);
        AT_TRY_ALLOC(at_vector_push(&copier->list, (struct at_keyed){key, scope->side, i}));
    }
    at_keyed_sort(copier->list.items, copier->list.count);
    return NULL;
}

/* Instances that one build alone has count as one, since their names depend on the compiler. */
static struct at_error *find_common_instances(struct copier *copier)
{
    AT_TRY(list_scopes(copier, false));
    at_for_each_bucket (bucket, copier->list.items, copier->list.count) {
        for (size_t i = 0; i < bucket.count && at_bucket_has_both_sides(&bucket); i++) {
            uint32_t index = bucket.entries[i].index;
            copier->scopes[index].instance = copier->model->scopes.items[index].origin->instance;
        }
    }
    return NULL;
}

/* The rest of a split function is called from its inlined start, wherever that is. */
static bool has_split_function(const struct at_model *model, const struct at_bucket *bucket)
{
    for (size_t i = 0; i < bucket->count; i++) {
        const struct at_model_scope *scope = &model->scopes.items[bucket->entries[i].index];
        for (; scope->depth; scope = &model->scopes.items[scope->caller]) {
            if (model->sources.list.items[scope->source].is_split)
                return true;
        }
    }
    return false;
}

static struct at_error *find_common_calls(struct copier *copier)
{
    AT_TRY(list_scopes(copier, true));
    at_for_each_bucket (bucket, copier->list.items, copier->list.count) {
        bool is_in_both =
            at_bucket_has_both_sides(&bucket) && !has_split_function(copier->model, &bucket);
        for (size_t i = 0; i < bucket.count; i++)
            copier->scopes[bucket.entries[i].index].is_in_both = is_in_both;
    }
    return NULL;
}

/* What the copies of an instruction have in common, besides their function; 0 if it is left out. */
static uint64_t place_of(const struct copier *copier, const struct at_model_node *node)
{
    const struct at_model *model = copier->model;
    const struct at_outline_instruction *instruction = node->instruction;
    if (copier->by_action) {
        /* All of an interpreter's dispatch jumps are alike, and are dealt with together later. */
        bool says_enough =
            instruction->fingerprint.action && instruction->opcode != AT_OPCODE_INDIRECT_JUMP;
        return says_enough && node->scope != AT_NO_INDEX
                   ? at_join_keys(instruction->fingerprint.action, instruction->opcode)
                   : 0;
    }
    if (node->line == AT_NO_INDEX || !at_model_line(model, node->line)->is_paired)
        return 0;
    return at_join_keys(at_sets_find(&model->same_lines, node->line), instruction->opcode);
}

static bool takes_part(const struct copier *copier, const struct at_model_node *node,
                       uint32_t depth)
{
    const struct at_model *model = copier->model;
    if (node->is_paired || !place_of(copier, node))
        return false;
    uint32_t own = model->scopes.items[node->scope].depth;
    return own == depth || (own > depth && !copier->scopes[node->scope].is_in_both);
}

static struct at_error *pair_at_depth(struct copier *copier, uint32_t depth, bool with_columns)
{
    struct at_model *model = copier->model;
    copier->list.count = 0;
    for (uint32_t i = 0; i < model->nodes.count; i++) {
        const struct at_model_node *node = &model->nodes.items[i];
        if (!takes_part(copier, node, depth))
            continue;
        uint64_t key = at_join_keys(place_of(copier, node),
                                    hash_stack(copier, node->scope, depth, with_columns));
        AT_TRY_ALLOC(at_vector_push(&copier->list, (struct at_keyed){key, node->side, i}));
    }
    at_keyed_sort(copier->list.items, copier->list.count);
    at_for_each_bucket (bucket, copier->list.items, copier->list.count) {
        if (!at_bucket_has_both_sides(&bucket))
            continue;
        if (!copier->by_action)
            pair_bucket(model, &bucket);
        else if (!has_all_lines(model, &bucket))
            divide(model, &bucket, 0);
    }
    return NULL;
}

static struct at_error *pair_at_all_depths(struct copier *copier)
{
    uint32_t deepest = 0;
    at_vector_for_each (scope, &copier->model->scopes)
        deepest = AT_MAX(deepest, scope->depth);
    /* Columns tell apart two calls on one line, but compilers count them differently. */
    for (uint32_t depth = deepest; depth; depth--) {
        AT_TRY(pair_at_depth(copier, depth, true));
        AT_TRY(pair_at_depth(copier, depth, false));
    }
    return pair_at_depth(copier, 0, false);
}

struct at_error *at_match_copies(struct at_model *model)
{
    AT_AUTO(copier_deinit)
    struct copier copier = {.model = model,
                            .scopes = calloc(model->scopes.count + 1, sizeof(struct scope_state))};
    AT_TRY_ALLOC(copier.scopes);
    AT_TRY(find_common_instances(&copier));
    AT_TRY(find_common_calls(&copier));
    AT_TRY(pair_at_all_depths(&copier));
    copier.by_action = true;
    return pair_at_all_depths(&copier);
}
