/* What the models share: the return stack, the table of indirect targets, and the verdict. */
#include "sample/predictor.h"

#include "direction.h"

enum {
    STACK_DEPTH = 32,
    TARGET_INDEX_BITS = 11,
    PATH_BITS = 24,
    PATH_BITS_PER_TARGET = 6,
};

const char *const at_predictor_names[AT_PREDICTOR_TYPES] = {
    [AT_PREDICTOR_GSHARE] = "gshare",
    [AT_PREDICTOR_TAGE] = "tage",
};

struct return_stack {
    uint64_t addresses[STACK_DEPTH]; /* a ring, so deep calls overwrite the oldest */
    uint64_t open_calls;
    unsigned held;
};

struct target_entry {
    uint64_t key, target;
};

struct target_table {
    uint64_t path; /* the latest directions and indirect targets */
    struct target_entry by_address[1 << TARGET_INDEX_BITS], by_path[1 << TARGET_INDEX_BITS];
};

struct at_predictor {
    enum at_predictor_type type;
    struct return_stack stack;
    struct target_table targets;
    union {
        struct at_gshare gshare;
        struct at_tage tage;
    };
};

struct at_error *at_predictor_create(enum at_predictor_type type, struct at_predictor **ret)
{
    if (type != AT_PREDICTOR_GSHARE && type != AT_PREDICTOR_TAGE)
        return at_error_create("predictor %d has no model", (int)type);
    struct at_predictor *predictor = calloc(1, sizeof(*predictor));
    AT_TRY_ALLOC(predictor);
    predictor->type = type;
    *ret = predictor;
    return NULL;
}

void at_predictor_destroy(struct at_predictor *predictor)
{
    free(predictor);
}

static void push_return(struct return_stack *stack, uint64_t address)
{
    stack->addresses[stack->open_calls++ % STACK_DEPTH] = address;
    stack->held += stack->held < STACK_DEPTH;
}

static bool misses_return(struct return_stack *stack, uint64_t target)
{
    if (!stack->open_calls)
        return false;
    stack->open_calls--;
    if (!stack->held)
        return true;
    stack->held--;
    return stack->addresses[stack->open_calls % STACK_DEPTH] != target;
}

/* A branch is expected to go where it last did, unless it has gone elsewhere after this path. */
static bool misses_target(struct target_table *table, uint64_t address, uint64_t target)
{
    uint64_t plain_key = at_history_hash(address, 0);
    uint64_t path_key = at_history_hash(address, table->path & at_low_bits(PATH_BITS));
    struct target_entry *plain = &table->by_address[plain_key >> (64 - TARGET_INDEX_BITS)];
    struct target_entry *by_path = &table->by_path[path_key >> (64 - TARGET_INDEX_BITS)];
    bool seen = plain->key == plain_key, missed = !seen || plain->target != target;
    if (by_path->key == path_key) {
        missed = by_path->target != target;
        by_path->target = target;
    } else if (seen && missed) {
        *by_path = (struct target_entry){path_key, target};
    }
    *plain = (struct target_entry){plain_key, target};
    table->path = table->path << PATH_BITS_PER_TARGET |
                  at_history_hash(target, 0) >> (64 - PATH_BITS_PER_TARGET);
    return missed;
}

static bool misses_direction(struct at_predictor *predictor, uint64_t address, bool taken)
{
    predictor->targets.path = predictor->targets.path << 1 | taken;
    if (predictor->type == AT_PREDICTOR_TAGE)
        return at_tage_step(&predictor->tage, address, taken) != taken;
    return at_gshare_step(&predictor->gshare, address, taken) != taken;
}

bool at_predictor_step(struct at_predictor *predictor, const struct at_outcome *outcome)
{
    enum at_kind kind = outcome->kind;
    bool missed = false;
    if (outcome->conditional || kind == AT_KIND_CONDITIONAL)
        missed = misses_direction(predictor, outcome->address, outcome->taken);
    if (!outcome->taken)
        return missed;

    bool indirect =
        kind == AT_KIND_INDIRECT_JUMP || kind == AT_KIND_INDIRECT_CALL || kind == AT_KIND_INDIRECT;
    if (indirect && outcome->target)
        missed |= misses_target(&predictor->targets, outcome->address, outcome->target);
    if (kind == AT_KIND_RETURN)
        missed |= misses_return(&predictor->stack, outcome->target) && outcome->target;
    if (kind == AT_KIND_CALL || kind == AT_KIND_INDIRECT_CALL)
        push_return(&predictor->stack, outcome->next);
    return missed;
}

uint64_t at_predictor_return_address(const struct at_predictor *predictor)
{
    const struct return_stack *stack = &predictor->stack;
    return stack->held ? stack->addresses[(stack->open_calls - 1) % STACK_DEPTH] : 0;
}

void at_predictor_gap(struct at_predictor *predictor)
{
    predictor->stack.open_calls = predictor->stack.held = 0;
}
