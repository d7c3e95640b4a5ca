/* A capture in the form that another tool reads: an optimiser's profile, a timeline, or stacks. */
#pragma once

#include "report/output.h"
#include "sample/session.h"

enum at_export_kind {
    AT_EXPORT_BOLT,
    AT_EXPORT_LLVM,
    AT_EXPORT_AUTOFDO,
    AT_EXPORT_PERFETTO,
    AT_EXPORT_FOLDED,
    AT_EXPORT_PPROF,
    AT_EXPORT_LCOV,
    AT_EXPORT_ARCHIVE, /* of the binaries that the capture needs */
};

struct at_export_request {
    enum at_export_kind kind;
    uint64_t interval; /* of SPE's counters, in nanoseconds; 0 to suit the capture */
    /*
     * The filters on dso and symbol, which the session must not have: a branch into the selected
     * code starts outside it, and so may its callers.
     */
    const struct at_filter *code;
};

/* Fails, with nothing written, if the export would be empty. `notes` get what it chose. It makes
 * one pass over the trace, whose account it returns. */
AT_MUST_USE struct at_error *at_export_write(struct at_session *session,
                                             const struct at_export_request *request,
                                             const struct at_output *output,
                                             struct at_warnings *notes,
                                             struct at_pass_account *ret_account);
