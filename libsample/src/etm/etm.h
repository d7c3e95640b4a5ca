/* CoreSight as a source. core/source.h describes the operations. */
#pragma once

#include "core/source.h"

extern const struct at_trace_source at_etm_source;

AT_MUST_USE struct at_error *at_etm_choose_units(struct at_session *session,
                                                 struct at_capture *capture);
AT_MUST_USE struct at_error *at_etm_find_seam(struct at_session *session);

/* Sets the session's duration in ticks, if a filter on time needs that. */
AT_MUST_USE struct at_error *at_etm_measure_duration(struct at_session *session);

AT_MUST_USE struct at_error *at_etm_profile(struct at_pass *pass, struct at_tally *tallies);
AT_MUST_USE struct at_error *at_etm_stream(struct at_pass *pass,
                                           const struct at_stream_request *request,
                                           const struct at_sample_sink *sink);
AT_MUST_USE struct at_error *at_etm_list_packets(struct at_pass *pass,
                                                 const struct at_packet_sink *sink);
AT_MUST_USE struct at_error *at_etm_verify(struct at_pass *pass, struct at_verification *ret);
