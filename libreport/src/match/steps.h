/* The steps of matching two builds, in the order in which they run. */
#pragma once

#include "match/model.h"

/* functions.c: pairs the source functions, and then the compiled ones. */
AT_MUST_USE struct at_error *at_match_functions(struct at_model *model);

/* lines.c: aligns the lines of each pair of source functions. */
AT_MUST_USE struct at_error *at_match_lines(struct at_model *model);

/* copies.c: pairs the instructions of paired lines, keeping apart the copies that both builds have.
 */
AT_MUST_USE struct at_error *at_match_copies(struct at_model *model);

/* remainder.c: pairs what is left of each compiled function by its code, or else groups it. */
AT_MUST_USE struct at_error *at_match_remainder(struct at_model *model);
