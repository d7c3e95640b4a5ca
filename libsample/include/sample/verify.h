/* Checking the two CoreSight engines against each other. */
#pragma once

#include "sample/session.h"
#include "support/buffer.h"

struct at_verification {
    uint64_t agreed;             /* ranges */
    uint64_t handed_over;        /* blocks that only OpenCSD decodes */
    struct at_buffer difference; /* the first, in words; empty if there is none */
};

/* The source must have AT_GIVES_TWO_ENGINES. The caller frees the buffer, even on failure. */
AT_MUST_USE struct at_error *at_session_verify(struct at_session *session,
                                               struct at_verification *ret);
