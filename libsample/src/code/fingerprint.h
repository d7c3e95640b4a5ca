/* Fingerprints of the branches, loads and stores in A64 code. */
#pragma once

#include "sample/outline.h"

/* Lists the instructions of an outline that has its address and size, without their source. */
AT_MUST_USE struct at_error *at_fingerprint_function(struct at_image *image, bool with_accesses,
                                                     struct at_outline *outline);
