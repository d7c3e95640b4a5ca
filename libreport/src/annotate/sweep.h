/* Cutting an annotation's bytes into instructions and data. */
#pragma once

#include "annotate/annotation.h"

/* An address at which the trace shows that an instruction starts. */
struct at_landmark {
    uint64_t address;
    enum at_isa isa;
    bool has_isa;
};

typedef AT_VECTOR(struct at_landmark) at_landmarks;

/* Whether only the trace can tell which instruction set the bytes are of. */
bool at_annotation_lacks_isa(const struct at_annotation *annotation);

/* Fills in the rows, each with its address, size and content. It sorts the landmarks. */
AT_MUST_USE struct at_error *at_annotation_sweep(struct at_annotation *annotation,
                                                 at_landmarks *landmarks);
