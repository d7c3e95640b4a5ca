/* Where the functions of a comparison's rows start, and how people tell namesakes apart. */
#pragma once

#include "diff/matching.h"

/*
 * Gives the coarse keys of all items of one function the same function_address: that of the new
 * build, or none if the function has no sample there. Makes the matching's labels.
 */
AT_MUST_USE struct at_error *at_locate_functions(struct at_matching *matching);

/* Adds the labels of the keys by branch, which keep the names of the build that has the branch. */
AT_MUST_USE struct at_error *at_label_branches(struct at_matching *matching);
