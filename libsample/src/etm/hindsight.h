/*
 * What a first pass learns about a point of the trace only later, kept for the passes that follow.
 * Points are numbered in the order of the merged trace, which is the same in every pass.
 */
#pragma once

#include "etm/functions.h"

/* A caller that a return showed. */
struct at_revealed {
    struct at_point resume; /* where the return led */
    bool by_exception;      /* it was the return from one */
};

typedef AT_VECTOR(struct at_revealed) at_revealed_list;

/* Jumps into a recursion that stand or fall together. doubt.h says how they are settled. */
struct at_jump_group {
    uint64_t last; /* the point of the latest */
    size_t rival;  /* the greatest depth, but the innermost, at which one could have landed */
    size_t excess; /* the frames that returns have shown them to leave besides */
    uint32_t merged_into; /* the id of the group that stands for this one, or 0 */
    bool is_shared;       /* an excess need not be the latest jump's */
    bool is_proven;
};

struct at_hindsight {
    struct at_map notes;  /* by the number of the point */
    struct at_map chains; /* of callers; those that start alike share their entries */
    AT_VECTOR(struct at_jump_group) groups; /* an id is an index plus one */
};

void at_hindsight_init(struct at_hindsight *hindsight);
void at_hindsight_deinit(struct at_hindsight *hindsight);

/* Adds the next caller outwards of the stack that began at a point. */
AT_MUST_USE struct at_error *at_hindsight_add_caller(struct at_hindsight *hindsight, uint64_t point,
                                                     struct at_revealed caller);

/* Replaces the list's contents with those callers, the outermost first. */
AT_MUST_USE struct at_error *at_hindsight_callers(const struct at_hindsight *hindsight,
                                                  uint64_t point, at_revealed_list *list);

/* Makes a jump the latest of a group. If `*group` is 0, it gets the id of a new one. */
AT_MUST_USE struct at_error *at_hindsight_add_jump(struct at_hindsight *hindsight, uint64_t point,
                                                   uint32_t *group);

static inline struct at_jump_group *at_hindsight_group(const struct at_hindsight *hindsight,
                                                       uint32_t id)
{
    return &hindsight->groups.items[id - 1];
}

/* Whether it is proven where a jump landed. If so, that is `*ret` frames out from the innermost. */
bool at_hindsight_excess(const struct at_hindsight *hindsight, uint64_t point, size_t *ret);
