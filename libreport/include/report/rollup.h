/*
 * A rollup groups rows by their key columns, sorts them, keeps the first few, and folds the others
 * into one, so that what is shown still adds up to the total.
 */
#pragma once

#include "report/column.h"
#include "support/map.h"
#include "support/vector.h"

/* What a row counts. Zeroed counters are empty. */
struct at_counters_type {
    size_t size;
    bool (*merge)(void *sum, const void *part); /* false without memory */
    void (*deinit)(void *counters);             /* may be NULL */
    uint64_t (*samples)(const void *counters);
    int (*rank)(const void *a, const void *b); /* negative if `a` matters more */
};

/* A row is a key, and directly after it the counters. */
struct at_row_type {
    size_t key_size;
    const void *unknown_key;
    const struct at_counters_type *counters;
    void (*destroy)(void *row); /* unless NULL, the rollup owns the rows that it is offered */
};

/* Rows go by `order`, then by their counters' rank, then by the keys. */
struct at_selection {
    struct at_column order; /* or a zeroed one */
    uint64_t top;           /* 0 for all */
    uint64_t min_samples;
};

struct at_rollup {
    struct at_row_type type;
    const struct at_column *keys;
    struct at_selection selection;
    AT_VECTOR(const void *) rows;
    void *rest; /* a row with an unknown key */
    uint64_t folded;
    unsigned threads; /* that sort the rows; 1 unless the owner raises it */

    /* The rest is private. */
    struct at_map groups;
    void *key, *last_group;
    const void *bar; /* the last row that was kept when the rows were last cut */
};

/* The columns, which may be NULL, outlive the rollup. Deinit it even on failure. */
AT_MUST_USE struct at_error *at_rollup_init(struct at_rollup *rollup, struct at_row_type type,
                                            const struct at_column *keys,
                                            struct at_selection selection);
void at_rollup_deinit(struct at_rollup *rollup);

/* Adds a row's counters to the row of all that agree with it in the key columns. */
AT_MUST_USE struct at_error *at_rollup_group(struct at_rollup *rollup, const void *row);

/* Takes a row as it is. It must stay where it is for as long as the rollup. */
AT_MUST_USE struct at_error *at_rollup_offer(struct at_rollup *rollup, const void *row);

/* Counts a row only in the rest. */
AT_MUST_USE struct at_error *at_rollup_fold(struct at_rollup *rollup, const void *row);

/* Leaves the rows to show in `rows`, in order. Rows can still be offered, but no longer grouped. */
AT_MUST_USE struct at_error *at_rollup_finish(struct at_rollup *rollup);

/* The column `folded`, which the rest alone has: the number of rows in it. */
struct at_column at_rollup_folded_column(const struct at_rollup *rollup);
