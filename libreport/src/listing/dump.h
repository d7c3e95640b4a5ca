/* `dump`, for each kind of trace. */
#pragma once

#include "report/listing.h"

AT_MUST_USE struct at_error *at_dump_spe(struct at_session *session,
                                         const struct at_output *output);
AT_MUST_USE struct at_error *at_dump_etm(struct at_session *session, const struct at_output *output,
                                         struct at_pass_account *ret_account);
