/*
 * Matches branches by their identities alone, for reports that were saved without outlines of this
 * version: by function, and by line from the function's start. That does not follow inlining,
 * renaming or lines inserted among changed branches, and cannot tell that a binary lacked some
 * code.
 */
#pragma once

#include "match/placement.h"

struct at_identified {
    enum at_side side;
    struct at_identity identity;
    const char *function; /* its symbol */
    struct at_code_placement placement;
};

/* Fills in the placements of all sampled branches of one binary, but for their absence. */
AT_MUST_USE struct at_error *at_match_identities(struct at_identified *branches, size_t count);
