/* What each kind of trace provides. The functions of the same names in sample/ describe them. */
#pragma once

#include "core/pass.h"
#include "core/tally.h"
#include "sample/memory.h"
#include "sample/packets.h"
#include "sample/stream.h"
#include "sample/verify.h"

struct at_source_ops {
    /* There is one tally for each of the session's threads. */
    struct at_error *(*profile)(struct at_pass *pass, struct at_tally *tallies);
    struct at_error *(*stream)(struct at_pass *pass, const struct at_stream_request *request,
                               const struct at_sample_sink *sink);

    /* Corrects the session's capture by trial decoding. Only for a capture with guessed units. */
    struct at_error *(*choose_units)(struct at_session *session, struct at_capture *capture);
    /* Unless NULL, looks at a little of the trace when the session is created. */
    struct at_error *(*prepare)(struct at_session *session);
    /* NULL if there is no quicker way to an account than a profile. */
    struct at_error *(*check)(struct at_pass *pass);

    /* NULL without AT_GIVES_MEMORY. */
    struct at_error *(*accesses)(struct at_pass *pass, enum at_detail detail, bool all_code,
                                 at_access_fn *add, void *context);
    /* NULL without AT_GIVES_PATH. */
    struct at_error *(*list_packets)(struct at_pass *pass, const struct at_packet_sink *sink);
    /* NULL without AT_GIVES_TWO_ENGINES. */
    struct at_error *(*verify)(struct at_pass *pass, struct at_verification *ret);
};
