/* What a capture holds and whether to trust it; whether a machine can make one. */
#pragma once

#include "capture/host.h"
#include "report/health.h"

/* Decodes a fresh session, adds it to `health`, and describes it. */
AT_MUST_USE struct at_error *at_info_write(struct at_writer *writer, struct at_session *session,
                                           struct at_health *health);

/* Appends the YAML that describes a fresh session's hardware and code to --config. */
AT_MUST_USE struct at_error *at_info_append_config(struct at_buffer *out,
                                                   struct at_session *session,
                                                   struct at_health *health);

void at_info_write_host(struct at_writer *writer, const struct at_host *host);
