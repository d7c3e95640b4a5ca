/* `decode --call-trace`: a row for each call and exception, in the order in which they began. */
#pragma once

#include "report/format.h"
#include "sample/session.h"

/* Finds a mistake in the list before any capture is opened. */
AT_MUST_USE struct at_error *at_call_trace_check_fields(const char *list);

/*
 * `fields` is a comma list, or NULL for the usual ones. `last`, unless it is 0, keeps only so many
 * rows from the end of each CPU.
 */
AT_MUST_USE struct at_error *at_call_trace_write(struct at_session *session, const char *fields,
                                                 uint64_t last, const struct at_output *output,
                                                 struct at_pass_account *ret_account);
