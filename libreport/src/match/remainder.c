/*
 * Source lines leave some instructions unpaired: those without a line, those that two compilers
 * credit to different lines, and those that moved to another function. Each pair of compiled
 * functions aligns what it has left by the code alone. A function that only one side calls may have
 * been inlined in the other, so its instructions stand in the place of the call.
 *
 * Whatever then remains was added or removed if its line says so. Otherwise it could be any of the
 * other side's remaining instructions, and is grouped with them.
 */
#include "match/alignment.h"
#include "match/buckets.h"
#include "match/steps.h"

enum {
    DEEPEST_CALLS = 3,
    /* Callees can only have been inlined if the other side has room for them. */
    CALLEE_GROWTH = 4,
    CALLEE_ALLOWANCE = 32,
    INSTRUCTIONS_PER_CHANGE = 4, /* at least, in a function that has kept its layout */
};

typedef AT_VECTOR(uint32_t) node_list;

/* One side of a pair of compiled functions. */
struct body {
    node_list own;
    node_list open; /* what source lines left unpaired, of those and of the callees' */
};

struct remainder {
    struct at_model *model;
    struct body (*bodies)[AT_SIDES]; /* by the set of the compiled function */
    bool *has_source_pair;           /* for each node */
    struct at_map callees;           /* from a side and the action of a call */
    struct at_map calls;             /* the keys of who calls whom */
    struct at_map named_calls;       /* the same by the call's action, for unsampled callees too */
};

struct callee {
    uint64_t key;
    uint32_t set; /* AT_NO_INDEX if several functions have the name */
};

struct call {
    uint64_t side, caller, callee;
};

static void remainder_deinit(struct remainder *remainder)
{
    for (size_t i = 0; remainder->bodies && i < remainder->model->compiled.list.count; i++) {
        for (enum at_side side = 0; side < AT_SIDES; side++) {
            at_vector_deinit(&remainder->bodies[i][side].own);
            at_vector_deinit(&remainder->bodies[i][side].open);
        }
    }
    free(remainder->bodies);
    free(remainder->has_source_pair);
    at_map_deinit(&remainder->callees);
    at_map_deinit(&remainder->calls);
    at_map_deinit(&remainder->named_calls);
}

static struct at_error *index_callees(struct remainder *remainder)
{
    const struct at_model_functions *functions = &remainder->model->compiled;
    for (size_t i = 0; i < functions->list.count; i++) {
        const struct at_model_function *function = &functions->list.items[i];
        uint64_t key = at_join_keys(function->side, at_action_of_call(function->name));
        bool is_taken = at_map_find(&remainder->callees, &key);
        struct callee *callee = at_map_get(&remainder->callees, &key);
        AT_TRY_ALLOC(callee);
        callee->set = is_taken ? AT_NO_INDEX : at_sets_find(&functions->same, i);
    }
    return NULL;
}

static bool may_call(const struct at_model_node *node)
{
    enum at_opcode_class opcode = node->instruction->opcode;
    return opcode == AT_OPCODE_CALL || opcode == AT_OPCODE_JUMP;
}

/* The set of the sampled function that a node calls or jumps to, or AT_NO_INDEX. */
static uint32_t callee_of(const struct remainder *remainder, const struct at_model_node *node)
{
    if (!may_call(node))
        return AT_NO_INDEX;
    uint64_t key = at_join_keys(node->side, node->instruction->fingerprint.action);
    const struct callee *callee = at_map_find(&remainder->callees, &key);
    return callee ? callee->set : AT_NO_INDEX;
}

static struct at_error *index_nodes(struct remainder *remainder)
{
    const struct at_model *model = remainder->model;
    for (uint32_t i = 0; i < model->nodes.count; i++) {
        const struct at_model_node *node = &model->nodes.items[i];
        struct call call = {node->side, at_compiled_set_of(model, node),
                            callee_of(remainder, node)};
        remainder->has_source_pair[i] = node->is_paired;
        AT_TRY_ALLOC(at_vector_push(&remainder->bodies[call.caller][node->side].own, i));
        AT_TRY_ALLOC(call.callee == AT_NO_INDEX || at_map_get(&remainder->calls, &call));
        call.callee = node->instruction->fingerprint.action;
        AT_TRY_ALLOC(!may_call(node) || at_map_get(&remainder->named_calls, &call));
    }
    return NULL;
}

static bool lacks_lines(const struct remainder *remainder, uint32_t set)
{
    const struct at_model *model = remainder->model;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        const node_list *own = &remainder->bodies[set][side].own;
        if (own->count &&
            !at_compiled_function_of(model, &model->nodes.items[own->items[0]])->has_lines)
            return true;
    }
    return false;
}

struct expansion {
    uint32_t set;
    enum at_side side;
    size_t room;                  /* for the instructions of callees */
    uint32_t path[DEEPEST_CALLS]; /* the callees that are being listed */
};

static bool may_be_inlined(const struct remainder *remainder, const struct expansion *expansion,
                           uint32_t callee, size_t depth)
{
    struct call call = {at_other_side(expansion->side), expansion->set, callee};
    if (callee == AT_NO_INDEX || callee == expansion->set || at_map_find(&remainder->calls, &call))
        return false;
    call.callee = at_action_of_call(remainder->model->compiled.list.items[callee].name);
    if (at_map_find(&remainder->named_calls, &call))
        return false;
    for (size_t i = 0; i < depth; i++) {
        if (expansion->path[i] == callee)
            return false;
    }
    /* A library that was built without lines was not built together with code that has them. */
    if (lacks_lines(remainder, callee) && !lacks_lines(remainder, expansion->set))
        return false;
    return remainder->bodies[callee][expansion->side].own.count <= expansion->room;
}

/*
 * If both builds have the function in which a callee's instruction was written, its inlined copies
 * were already searched. To offer it to every caller again would chain their
 * unrelated instructions into one group.
 */
static bool was_sought_by_source(const struct at_model *model, const struct at_model_node *node)
{
    if (node->scope == AT_NO_INDEX)
        return false;
    return model->sources.list.items[model->scopes.items[node->scope].source].is_paired;
}

static struct at_error *list_open(struct remainder *remainder, struct expansion *expansion,
                                  uint32_t set, size_t depth)
{
    node_list *open = &remainder->bodies[expansion->set][expansion->side].open;
    at_vector_for_each (index, &remainder->bodies[set][expansion->side].own) {
        const struct at_model_node *node = &remainder->model->nodes.items[*index];
        if (remainder->has_source_pair[*index] ||
            (depth && node->instruction->opcode == AT_OPCODE_RETURN))
            continue;
        uint32_t callee = callee_of(remainder, node);
        if (depth < DEEPEST_CALLS && may_be_inlined(remainder, expansion, callee, depth)) {
            expansion->path[depth] = callee;
            expansion->room -= remainder->bodies[callee][expansion->side].own.count;
            AT_TRY(list_open(remainder, expansion, callee, depth + 1));
        } else if (!depth || !was_sought_by_source(remainder->model, node)) {
            AT_TRY_ALLOC(at_vector_push(open, *index));
        }
    }
    return NULL;
}

static void sequences_deinit(struct at_sequence (*sequences)[AT_SIDES])
{
    at_sequence_deinit(&(*sequences)[AT_OLD]);
    at_sequence_deinit(&(*sequences)[AT_NEW]);
}

/* In code that was only linked again, the place of an instruction says as much as a line would. */
static bool has_same_layout(const struct at_model *model, const struct body bodies[AT_SIDES])
{
    size_t count = bodies[AT_OLD].open.count, changed = 0;
    if (bodies[AT_NEW].open.count != count)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct at_outline_instruction *old =
            model->nodes.items[bodies[AT_OLD].open.items[i]].instruction;
        const struct at_outline_instruction *new =
            model->nodes.items[bodies[AT_NEW].open.items[i]].instruction;
        if (old->opcode != new->opcode)
            return false;
        changed += old->fingerprint.action != new->fingerprint.action;
    }
    return changed <= count / INSTRUCTIONS_PER_CHANGE;
}

static struct at_error *align_bodies(struct remainder *remainder, uint32_t set)
{
    struct at_model *model = remainder->model;
    const struct body *bodies = remainder->bodies[set];
    AT_AUTO(sequences_deinit) struct at_sequence sequences[AT_SIDES] = {0};
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        size_t room = CALLEE_GROWTH * bodies[at_other_side(side)].own.count + CALLEE_ALLOWANCE;
        AT_TRY(list_open(remainder, &(struct expansion){.set = set, .side = side, .room = room},
                         set, 0));
        at_vector_for_each (index, &bodies[side].open) {
            const struct at_outline_instruction *instruction =
                model->nodes.items[*index].instruction;
            at_sequence_add(&sequences[side], instruction->opcode, &instruction->fingerprint);
            at_sequence_end_element(&sequences[side], index - bodies[side].open.items);
        }
    }
    AT_AUTO(at_vector_deinit) at_aligned_pairs links = {0};
    bool by_place = lacks_lines(remainder, set) && has_same_layout(model, bodies);
    AT_TRY(at_align(sequences, by_place ? AT_ALIGN_LINES : AT_ALIGN_INSTRUCTIONS, &links));
    at_vector_for_each (link, &links) {
        at_model_join(model, bodies[AT_OLD].open.items[link->index[AT_OLD]],
                      bodies[AT_NEW].open.items[link->index[AT_NEW]],
                      link->certain ? AT_PAIRED_BY_CONTROL_FLOW : AT_PAIRED_AS_GROUP);
    }
    return NULL;
}

/* Whether the other build's lines would have shown a partner, if the node had one. */
static bool line_decides(const struct at_model *model, const struct at_model_node *node)
{
    if (node->line == AT_NO_INDEX)
        return false;
    const struct at_model_function *source =
        &model->sources.list.items[model->scopes.items[node->scope].source];
    return !source->is_ambiguous;
}

/* Unrolling and cloning leave copies of an instruction, of which alignment pairs only one. */
static struct at_error *join_copies(struct remainder *remainder, const node_list *own,
                                    bool by_lines)
{
    struct at_model *model = remainder->model;
    AT_AUTO(at_vector_deinit) at_keyed_list list = {0};
    at_vector_for_each (index, own) {
        const struct at_model_node *node = &model->nodes.items[*index];
        const struct at_fingerprint *fingerprint = &node->instruction->fingerprint;
        bool is_distinctive = at_action_is_distinctive(fingerprint->action);
        uint64_t key = at_join_keys(at_join_keys(node->instruction->opcode, fingerprint->action),
                                    is_distinctive ? 0 : fingerprint->operands);
        if (fingerprint->action && !(by_lines && line_decides(model, node)))
            AT_TRY_ALLOC(at_vector_push(&list, (struct at_keyed){key, node->side, *index}));
    }
    at_keyed_sort(list.items, list.count);
    at_for_each_bucket (bucket, list.items, list.count) {
        size_t paired = 0;
        for (size_t i = 0; i < bucket.count; i++)
            paired += model->nodes.items[bucket.entries[i].index].is_paired;
        if (paired && paired < bucket.count)
            at_model_join_all(model, &bucket, AT_PAIRED_AS_GROUP);
    }
    return NULL;
}

/*
 * Compilers merge and copy the jump that ends each of an interpreter's instructions as they please.
 * If some of those are left over, the ones that look paired need not do the same work either.
 */
static struct at_error *join_dispatch_jumps(struct remainder *remainder, uint32_t set)
{
    struct at_model *model = remainder->model;
    AT_AUTO(at_vector_deinit) at_keyed_list jumps = {0};
    size_t unpaired = 0;
    bool lacks_line = false;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (index, &remainder->bodies[set][side].own) {
            const struct at_model_node *node = &model->nodes.items[*index];
            if (node->instruction->opcode != AT_OPCODE_INDIRECT_JUMP)
                continue;
            AT_TRY_ALLOC(at_vector_push(&jumps, (struct at_keyed){0, side, *index}));
            unpaired += !node->is_paired;
            lacks_line |= node->line == AT_NO_INDEX;
        }
    }
    at_for_each_bucket (bucket, jumps.items, jumps.count) {
        if (at_bucket_has_both_sides(&bucket) && unpaired > (lacks_line ? 0 : 1))
            at_model_join_all(model, &bucket, AT_PAIRED_AS_GROUP);
    }
    return NULL;
}

/* A node whose line found no partner can still be the partner of one that has no line. */
static void join_group(struct at_model *model, struct at_bucket bucket, bool by_lines)
{
    bool has_undecided[AT_SIDES] = {!by_lines, !by_lines};
    for (size_t i = 0; i < bucket.count; i++)
        has_undecided[bucket.entries[i].side] |=
            !line_decides(model, &model->nodes.items[bucket.entries[i].index]);
    struct at_bucket group = {.entries = bucket.entries};
    for (size_t i = 0; i < bucket.count; i++) {
        struct at_keyed entry = bucket.entries[i];
        if (has_undecided[at_other_side(entry.side)] ||
            !line_decides(model, &model->nodes.items[entry.index]))
            group.entries[group.count++] = entry;
    }
    bool has_place = by_lines || at_bucket_is_one_to_one(&bucket);
    at_model_join_all(model, &group, has_place ? AT_PAIRED_AS_GROUP : AT_PAIRED_AS_FUNCTION);
}

static struct at_error *group_unpaired(struct remainder *remainder, uint32_t set,
                                       const bool *was_paired)
{
    struct at_model *model = remainder->model;
    AT_AUTO(at_vector_deinit) at_keyed_list list = {0};
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (index, &remainder->bodies[set][side].open) {
            struct at_keyed entry = {model->nodes.items[*index].instruction->opcode, side, *index};
            AT_TRY_ALLOC(was_paired[*index] || at_vector_push(&list, entry));
        }
    }
    at_keyed_sort(list.items, list.count);
    at_for_each_bucket (bucket, list.items, list.count) {
        if (at_bucket_has_both_sides(&bucket))
            join_group(model, bucket, !lacks_lines(remainder, set));
    }
    return NULL;
}

/* The unrolled copies of a new branch are one row, like those of any other. */
static struct at_error *join_unpaired_copies(struct at_model *model)
{
    AT_AUTO(at_vector_deinit) at_keyed_list list = {0};
    for (uint32_t i = 0; i < model->nodes.count; i++) {
        const struct at_model_node *node = &model->nodes.items[i];
        const struct at_outline_instruction *instruction = node->instruction;
        if (node->is_paired || node->line == AT_NO_INDEX)
            continue;
        uint64_t place = at_join_keys(at_join_keys(node->scope, node->line), instruction->column);
        uint64_t key =
            at_join_keys(place, at_join_keys(instruction->opcode, instruction->fingerprint.action));
        AT_TRY_ALLOC(at_vector_push(&list, (struct at_keyed){key, node->side, i}));
    }
    at_keyed_sort(list.items, list.count);
    at_for_each_bucket (bucket, list.items, list.count)
        at_model_join_all(model, &bucket, AT_PAIRED_BY_SOURCE);
    return NULL;
}

static bool can_be_aligned(const struct remainder *remainder, uint32_t set)
{
    const struct body *bodies = remainder->bodies[set];
    return bodies[AT_OLD].own.count && bodies[AT_NEW].own.count &&
           !remainder->model->compiled.list.items[set].is_ambiguous;
}

/* A callee may be grouped with several callers, so each group starts from the same state. */
static struct at_error *group_all(struct remainder *remainder)
{
    const struct at_model *model = remainder->model;
    AT_AUTO_FREE bool *was_paired = calloc(model->nodes.count + 1, sizeof(*was_paired));
    AT_TRY_ALLOC(was_paired);
    for (size_t i = 0; i < model->nodes.count; i++)
        was_paired[i] = model->nodes.items[i].is_paired;
    for (uint32_t set = 0; set < model->compiled.list.count; set++)
        AT_TRY(group_unpaired(remainder, set, was_paired));
    return NULL;
}

struct at_error *at_match_remainder(struct at_model *model)
{
    size_t count = model->compiled.list.count;
    AT_AUTO(remainder_deinit)
    struct remainder remainder = {
        .model = model,
        .bodies = calloc(count + 1, sizeof(*remainder.bodies)),
        .has_source_pair = calloc(model->nodes.count + 1, sizeof(bool)),
        .callees = AT_MAP_INIT(uint64_t, struct callee),
        .calls = AT_MAP_INIT(struct call, struct call),
        .named_calls = AT_MAP_INIT(struct call, struct call),
    };
    AT_TRY_ALLOC(remainder.bodies && remainder.has_source_pair);
    AT_TRY(index_callees(&remainder));
    AT_TRY(index_nodes(&remainder));
    for (uint32_t set = 0; set < count; set++) {
        if (can_be_aligned(&remainder, set))
            AT_TRY(align_bodies(&remainder, set));
    }
    for (uint32_t set = 0; set < count; set++) {
        AT_TRY(join_dispatch_jumps(&remainder, set));
        for (enum at_side side = 0; side < AT_SIDES; side++)
            AT_TRY(join_copies(&remainder, &remainder.bodies[set][side].own,
                               !lacks_lines(&remainder, set)));
    }
    AT_TRY(group_all(&remainder));
    return join_unpaired_copies(model);
}
