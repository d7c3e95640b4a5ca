/* The counts of each piece of code that the matching paired, and the work that they imply. */
#pragma once

#include "diff/matching.h"

struct at_pair {
    uint64_t samples[AT_SIDES];
    struct at_trials misses[AT_SIDES];
    enum at_pairing pairing;
    bool absent; /* the side without samples has no such code, or no such binary */
};

/* At the indices that the matching's items have. */
typedef AT_VECTOR(struct at_pair) at_pairs;

AT_MUST_USE struct at_error *at_pairs_count(const struct at_diff *diff, at_pairs *ret);

/* Fills in `diff->work`, by what the user said or else from the pairs. */
AT_MUST_USE struct at_error *at_work_find(struct at_diff *diff, const at_pairs *pairs);
