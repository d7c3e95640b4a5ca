/*
 * The events of all lanes in time order. Extents are decoded ahead into queues, on all threads, and
 * the lanes take turns: the earliest goes on until its time moves, or for as long as its user
 * likes.
 */
#pragma once

#include "core/heap.h"
#include "etm/reader.h"

struct at_merge {
    struct at_pass *pass;
    struct at_plan plan;

    /* The rest is private. */
    struct at_skim *skim; /* or NULL */
    bool timed;
    struct at_merge_source *sources; /* one for each lane */
    at_heap heap;
    struct at_etm_reader **readers; /* one for each extent, while it is being decoded */
    AT_VECTOR(struct at_etm_reader *) spare;
    AT_VECTOR(struct at_etm_reader *) filling;
    size_t ahead, each;
};

/* Deinit it even on failure. */
AT_MUST_USE struct at_error *at_merge_init(struct at_merge *merge, struct at_pass *pass);
void at_merge_deinit(struct at_merge *merge);

/*
 * Calls `pass`, which takes the turns. With a skim, ranges before the plan's tails may come as
 * runs.
 */
AT_MUST_USE struct at_error *at_merge_run(struct at_merge *merge, struct at_skim *skim,
                                          struct at_error *(*pass)(void *context), void *context);

static inline bool at_merge_has_ended(const struct at_merge *merge)
{
    return !merge->heap.count;
}

struct at_turn {
    size_t lane;                  /* an index into the plan's */
    struct at_etm_reader *reader; /* it has events ready, or has ended */
    bool opens_extent;
};

AT_MUST_USE struct at_error *at_merge_begin_turn(struct at_merge *merge, struct at_turn *ret);

/* `ticks` is the lane's time. Closing the extent adds the reader's account to the pass. */
AT_MUST_USE struct at_error *at_merge_end_turn(struct at_merge *merge, uint64_t ticks,
                                               bool closes_extent);
