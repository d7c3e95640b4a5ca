/* Reports that are as long as the trace. They are formatted on all threads and written in order. */
#pragma once

#include "report/format.h"
#include "sample/stream.h"

/* Lists the packets. Of the session's filters, it applies those on CPUs and trace ids. */
AT_MUST_USE struct at_error *at_dump_write(struct at_session *session,
                                           const struct at_output *output,
                                           struct at_pass_account *ret_account);

struct at_decode_request {
    const char *fields; /* a comma list, which +name and -name make relative; NULL for the usual */
    struct at_itrace itrace;
    bool ranges;
    bool instructions; /* a row for each one, and for each exception */
    uint64_t last;     /* unless 0, only so many rows from the end of each CPU */
    struct at_warnings
        *warnings; /* unless NULL, is told of disassembly or source that is missing */
};

/* Finds a mistake in the list before any capture is opened. */
AT_MUST_USE struct at_error *at_decode_check_fields(const char *fields);

/* Lists the samples. */
AT_MUST_USE struct at_error *at_decode_write(struct at_session *session,
                                             const struct at_decode_request *request,
                                             const struct at_output *output,
                                             struct at_pass_account *ret_account);

/* Warns if the last rows of a pass could be taken for the last that ran, and may not be. */
void at_decode_check_end(const struct at_session *session, const struct at_pass_account *account,
                         struct at_warnings *warnings);
