/* The samples behind the last rows of each CPU, for `decode --last`. */
#pragma once

#include "listing/held.h"

struct at_tail_source {
    struct at_row_origin origin;
    struct at_buffer samples; /* of struct at_held */
    uint64_t rows;            /* the first sample can give some more than are wanted */
    bool follows_skip;        /* the first of these rows comes straight after a skip */
};

struct at_tail {
    uint64_t length;
    struct at_map sources;
};

void at_tail_init(struct at_tail *tail, uint64_t length);

/* Leaves it empty and usable. */
void at_tail_deinit(struct at_tail *tail);

AT_MUST_USE struct at_error *at_tail_add(struct at_tail *tail, const struct at_held *held);

/* Takes a sample with `is_skip`. The rows before it are not the last ones any more. */
AT_MUST_USE struct at_error *at_tail_skip(struct at_tail *tail, const struct at_sample *skip);

/* Whether no row that is wanted was skipped. */
bool at_tail_is_whole(const struct at_tail *tail);

/* Drops what is not needed, and puts the sources in order. Nothing can be added afterwards. */
void at_tail_finish(struct at_tail *tail);
