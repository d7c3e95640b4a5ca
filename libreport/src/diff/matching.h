/* The cells of all runs, each paired with those of the same code, and under the new side's names.
 */
#pragma once

#include "report/diff.h"

/* One binary as one run had it. */
struct at_run_binary {
    struct at_stats *stats;
    struct at_build *build;
    enum at_side side;
    size_t run;
    size_t binary; /* an index into the matching's binaries */
};

/* A program or library, in all of its builds. */
struct at_compared_binary {
    unsigned sides; /* a bit for each side that ran it */
    bool one_build;
    bool lacks_file;           /* in some run */
    struct at_build_name name; /* on the new side, if that ran it */
};

/* A cell that has samples. */
struct at_item {
    const struct at_stats_row *cell;
    uint64_t samples;
    size_t run_binary, run;
    enum at_side side;
    enum at_pairing pairing;
    enum at_absence absence;
    size_t pair;          /* below `pair_count`, and equal for the same code */
    bool several;         /* its pair stands for more than one instruction in some build */
    bool selected;        /* some cell of its pair passes the filter on symbols */
    struct at_key branch; /* for rows by branch */
    struct at_key coarse; /* for any other rows */
};

struct at_matching {
    bool any_saved; /* so names are compared as a saved report holds them */
    AT_VECTOR(struct at_run_binary) run_binaries; /* those of the old side first */
    AT_VECTOR(struct at_compared_binary) binaries;
    AT_VECTOR(struct at_item) items;
    size_t pair_count;
    bool cannot_filter; /* a wanted function is in a binary that the other side has no names for */
    struct at_labels *labels, *branch_labels; /* of the coarse keys, and of the others */
    struct at_strings strings;
    struct at_map copies; /* from the runs' strings, by address, to the interned ones */
};

AT_MUST_USE struct at_error *at_matching_create(const struct at_diff *diff,
                                                struct at_matching **ret);
void at_matching_destroy(struct at_matching *matching);

/* Adds to the comparison's warnings. */
void at_matching_check(struct at_diff *diff);

static inline struct at_run_binary *at_run_binary_of(const struct at_matching *matching,
                                                     const struct at_item *item)
{
    return &matching->run_binaries.items[item->run_binary];
}

static inline struct at_compared_binary *at_binary_of(const struct at_matching *matching,
                                                      const struct at_item *item)
{
    return &matching->binaries.items[at_run_binary_of(matching, item)->binary];
}
