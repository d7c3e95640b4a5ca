/*
 * Cutting extents into chunks, each of which can be decoded by itself from a saved state. Only
 * clean extents are cut: those that the fast engine accepts, and that agree with the code.
 */
#pragma once

#include "etm/run_decoder.h"

struct at_chunk {
    size_t extent; /* an index into the plan's */
    struct at_deframer frames;
    struct at_checkpoint state; /* unless it is the extent's first */
    uint64_t offset, bytes;     /* among the extent's bytes */
    bool is_first, is_last;
};

/* It holds for any plan of the same session. A zeroed one is empty. */
struct at_chunks {
    AT_VECTOR(struct at_chunk) list; /* in the order of the plan's extents */
    AT_VECTOR(size_t) firsts;        /* of each extent, and then the number of chunks */
};

/*
 * Tries the whole trace, on all threads. There is a decoder for each thread. Deinit the chunks even
 * on failure.
 */
AT_MUST_USE struct at_error *at_chunks_init(struct at_chunks *chunks, const struct at_plan *plan,
                                            struct at_run_decoder *const *decoders);
void at_chunks_deinit(struct at_chunks *chunks);
