/* SPE as a source. core/source.h describes the operations. */
#pragma once

#include "core/source.h"

extern const struct at_trace_source at_spe_source;

AT_MUST_USE struct at_error *at_spe_prepare(struct at_session *session);
AT_MUST_USE struct at_error *at_spe_check(struct at_pass *pass);
AT_MUST_USE struct at_error *at_spe_profile(struct at_pass *pass, struct at_tally *tallies);
AT_MUST_USE struct at_error *at_spe_operations(struct at_pass *pass, struct at_tally *tallies);
AT_MUST_USE struct at_error *at_spe_memory(struct at_pass *pass, struct at_tally *tallies);
AT_MUST_USE struct at_error *at_spe_stream(struct at_pass *pass,
                                           const struct at_stream_request *request,
                                           const struct at_sample_sink *sink);
AT_MUST_USE struct at_error *at_spe_accesses(struct at_pass *pass, enum at_detail detail,
                                             bool all_code, at_access_fn *add, void *context);
