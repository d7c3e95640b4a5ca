/* Aligns two sequences as a text diff does, and says where more than one alignment fits. */
#pragma once

#include "match/placement.h"
#include "match/sequence.h"

enum at_alignment_basis {
    AT_ALIGN_LINES,        /* a line that kept its place is the same, whatever its code is now */
    AT_ALIGN_INSTRUCTIONS, /* compilers reorder blocks, so a place is no evidence on its own */
};

struct at_aligned_pair {
    uint32_t index[AT_SIDES];
    bool certain; /* otherwise the elements that such links join are one ambiguous group */
};

typedef AT_VECTOR(struct at_aligned_pair) at_aligned_pairs;

/* Positions count from the start of the function. The time is near linear in the lengths. */
AT_MUST_USE struct at_error *at_align(const struct at_sequence sequences[AT_SIDES],
                                      enum at_alignment_basis basis, at_aligned_pairs *ret);
