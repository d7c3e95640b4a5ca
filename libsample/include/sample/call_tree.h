/* The distinct stacks of a trace, and what each cost. */
#pragma once

#include "sample/calls.h"

/* The longest of some calls. A zeroed one is none. */
struct at_longest_call {
    struct at_cost cost;
    unsigned measures;   /* enum at_measure */
    uint64_t start, end; /* the timestamps on either side of it */
};

/* Calls go by their time where that is known, and else by their instructions. */
static inline bool at_call_is_longer(const struct at_longest_call *a,
                                     const struct at_longest_call *b)
{
    const unsigned ranked = AT_HAS_TIME | AT_HAS_INSTRUCTIONS;
    if ((a->measures & ranked) != (b->measures & ranked))
        return (a->measures & ranked) > (b->measures & ranked);
    if (a->measures & AT_HAS_TIME && a->cost.time != b->cost.time)
        return a->cost.time > b->cost.time;
    return a->measures && a->cost.instructions > b->cost.instructions;
}

/* A stack is a function on top of a shorter stack. Its id is its index plus one. */
struct at_call_node {
    struct at_call_node_key {
        const struct at_callee *function;
        uint32_t caller; /* an id, which is less than its own; 0 for an outermost frame */
        uint32_t root;   /* an index into the tree's */
    } key;
    uint64_t calls;
    struct at_cost self;
    struct at_longest_call longest;
};

/* What the stacks under one root share. */
struct at_call_root {
    struct at_who who; /* with only the dimensions that were asked for */
    uint64_t is_cut;   /* their outermost callers are unknown */
};

struct at_call_tree {
    struct at_map nodes; /* of struct at_call_node */
    struct at_map roots; /* of struct at_call_root */
    struct at_call_totals totals;
    struct at_call_survey *survey; /* owns the functions */
    struct at_map entries;         /* code without a name, for each address that was called */
    struct at_arena arena;
    unsigned dimensions;
};

/*
 * `dimensions` says which of the process, the thread and the command get stacks of their own.
 * Deinit it even on failure. This is a pass over the trace; `ret_account` is described in
 * account.h.
 */
AT_MUST_USE struct at_error *at_call_tree_init(struct at_call_tree *tree,
                                               struct at_session *session, unsigned dimensions,
                                               struct at_pass_account *ret_account);
void at_call_tree_deinit(struct at_call_tree *tree);

static inline struct at_call_node *at_call_tree_node(const struct at_call_tree *tree, uint64_t id)
{
    return at_map_at(&tree->nodes, id - 1);
}

static inline const struct at_call_root *at_call_tree_root(const struct at_call_tree *tree,
                                                           const struct at_call_node *node)
{
    return at_map_at(&tree->roots, node->key.root);
}
