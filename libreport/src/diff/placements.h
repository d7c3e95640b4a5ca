/* Chooses how each binary is matched, and gives each item its pair. */
#pragma once

#include "diff/matching.h"
#include "match/placement.h"

/*
 * Sets each item's `pair`, and the matching's `pair_count`. `ret` is zeroed, and has room for a
 * placement for each item; their strings are those of the runs.
 */
AT_MUST_USE struct at_error *at_place_items(struct at_matching *matching,
                                            struct at_code_placement *ret);
