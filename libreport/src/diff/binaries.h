/* Which binaries of different runs are builds of the same one. */
#pragma once

#include "diff/matching.h"

/* Fills in the matching's `binaries`, and the `binary` of each of its `run_binaries`. */
AT_MUST_USE struct at_error *at_group_binaries(struct at_matching *matching);
