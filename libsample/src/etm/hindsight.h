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

struct at_hindsight {
    struct at_map notes;  /* by the number of the point */
    struct at_map chains; /* of callers; those that start alike share their entries */
};

void at_hindsight_init(struct at_hindsight *hindsight);
void at_hindsight_deinit(struct at_hindsight *hindsight);

/* Adds the next caller outwards of the stack that began at a point. */
AT_MUST_USE struct at_error *at_hindsight_add_caller(struct at_hindsight *hindsight, uint64_t point,
                                                     struct at_revealed caller);

/* Replaces the list's contents with those callers, the outermost first. */
AT_MUST_USE struct at_error *at_hindsight_callers(const struct at_hindsight *hindsight,
                                                  uint64_t point, at_revealed_list *list);

/* Notes that a jump into a recursion left so many more frames than the fewest that it could have.
 */
AT_MUST_USE struct at_error *at_hindsight_add_excess(struct at_hindsight *hindsight, uint64_t point,
                                                     size_t frames);

size_t at_hindsight_excess(const struct at_hindsight *hindsight, uint64_t point);
