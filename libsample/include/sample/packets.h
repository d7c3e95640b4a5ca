/* A CoreSight capture's packets, source by source and block by block. */
#pragma once

#include "etm/lister.h"
#include "sample/session.h"

struct at_packet_source {
    const struct at_stream *stream;
    const struct at_unit *unit;
    uint64_t block_offset; /* in the stream */
    uint64_t bytes;        /* the source's own, in that block */
};

struct at_packet_sink {
    struct at_error *(*begin)(void *context, const struct at_packet_source *source);
    struct at_error *(*add)(void *context, const struct at_packet_source *source,
                            const struct at_etm_packet *packets, size_t count);
    void *context;
};

/* A pass over a trace that has AT_GIVES_PATH. Of the session's filters, it applies those on CPUs
 * and trace ids. */
AT_MUST_USE struct at_error *at_session_list_packets(struct at_session *session,
                                                     const struct at_packet_sink *sink,
                                                     struct at_pass_account *ret_account);
