/* Adding a reader's events to a tally. */
#pragma once

#include "core/tally.h"
#include "etm/reader.h"

/* `predictor` may be NULL. Adds the reader's account too, and touches nothing in the session. */
AT_MUST_USE struct at_error *at_etm_count(struct at_etm_reader *reader, struct at_tally *tally,
                                          struct at_predictor *predictor,
                                          struct at_account *account);
