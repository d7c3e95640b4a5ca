/* Where the trace and the code disagree. */
#pragma once

#include "support/base.h"

enum {
    AT_MISMATCH_PLACES = 4
};

/* The instructions that were being followed when a disagreement showed. */
struct at_mismatch_place {
    uint64_t first, last; /* their addresses */
    uint64_t bias;        /* an address less this is the offset in the image */
    uint32_t image;
};

/* A zeroed one has none. */
struct at_mismatches {
    uint64_t count;
    /* The lowest, in order. Unlike the earliest, they do not depend on how work was shared out. */
    struct at_mismatch_place places[AT_MISMATCH_PLACES];
    size_t place_count;
};

void at_mismatches_add(struct at_mismatches *sum, const struct at_mismatches *part);
