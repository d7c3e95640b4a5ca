/* The counts of each piece of code that the matching paired, and the work that they imply. */
#pragma once

#include "diff/matching.h"

/* The samples of some counters in their side's unit, and the misses among the judged trials. */
double at_diff_samples(const struct at_diff *diff, enum at_side side, const void *counters);
struct at_weights at_diff_misses(const struct at_diff *diff, enum at_side side,
                                 const void *counters);

struct at_pair {
    double samples[AT_SIDES]; /* these two are in the sides' units */
    struct at_weights misses[AT_SIDES];
    enum at_pairing pairing;
    bool absent; /* the side without samples has no such code, or no such binary */
};

/* At the indices that the matching's items have. */
typedef AT_VECTOR(struct at_pair) at_pairs;

AT_MUST_USE struct at_error *at_pairs_count(const struct at_diff *diff, at_pairs *ret);

/* Fills in `diff->work`, by what the user said or else from the pairs. */
AT_MUST_USE struct at_error *at_work_find(struct at_diff *diff, const at_pairs *pairs);
