/* Disjoint sets of the numbers below some count (union-find). A zeroed one is empty. */
#pragma once

#include "support/error.h"

struct at_sets {
    uint32_t *parents;
};

/* Puts each number into a set of its own. */
static inline AT_MUST_USE struct at_error *at_sets_init(struct at_sets *sets, size_t count)
{
    AT_TRY_ALLOC(count < UINT32_MAX);
    AT_TRY_ALLOC(sets->parents = calloc(count + 1, sizeof(*sets->parents)));
    for (uint32_t i = 0; i < count; i++)
        sets->parents[i] = i;
    return NULL;
}

static inline void at_sets_deinit(struct at_sets *sets)
{
    free(sets->parents);
}

/* The lowest member of the set. */
static inline uint32_t at_sets_find(const struct at_sets *sets, size_t member)
{
    uint32_t *parents = sets->parents;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it takes a failed init for a success */
    while (parents[member] != member) {
        parents[member] = parents[parents[member]];
        member = parents[member];
    }
    return (uint32_t)member;
}

static inline void at_sets_unite(struct at_sets *sets, size_t first, size_t second)
{
    uint32_t a = at_sets_find(sets, first), b = at_sets_find(sets, second);
    sets->parents[AT_MAX(a, b)] = AT_MIN(a, b);
}
