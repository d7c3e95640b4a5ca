/* From counts of ranges to counts of places. */
#pragma once

#include "core/tally.h"

/* Adds the tally's ranges to its cells: branches at their ends, and instructions where they ran. */
AT_MUST_USE struct at_error *at_tally_fold_ranges(struct at_tally *tally,
                                                  const struct at_session *session);
