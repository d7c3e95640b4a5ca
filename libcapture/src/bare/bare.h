/* A CoreSight buffer with nothing around it. */
#pragma once

#include "capture/capture.h"

/*
 * Makes its one stream and its sink. The units come from the topology, or from the next step.
 * `base_address` is where the bytes were in memory, or NULL if the file does not say.
 */
AT_MUST_USE struct at_error *at_bare_read(struct at_capture *capture, struct at_span bytes,
                                          const uint64_t *base_address);

/* Gives the buffer units if it has none yet, and says what was assumed. */
AT_MUST_USE struct at_error *at_bare_assume(struct at_capture *capture);
