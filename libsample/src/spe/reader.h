/* The records of one stretch of a stream, across the blocks that it spans. */
#pragma once

#include "record/decoder.h"
#include "sample/session.h"

struct at_spe_position {
    size_t block, offset;
};

/* It starts and ends where a block does, or between two records. */
struct at_spe_chunk {
    uint32_t stream;
    struct at_spe_position start, end; /* the end is never offset 0 of a block */
};

typedef AT_VECTOR(struct at_spe_chunk) at_spe_chunks;

/* The stream must have a block. */
struct at_spe_chunk at_spe_whole_stream(const struct at_capture *capture, uint32_t stream);

/* Cuts the capture into work for many threads, in the same way for any number of them. */
AT_MUST_USE struct at_error *at_spe_cut(const struct at_capture *capture, at_spe_chunks *ret);

struct at_spe_reader {
    struct at_session *session;
    struct at_rec_decoder *decoder;
    struct at_spe_chunk rest;
    enum {
        AT_SPE_BETWEEN_EXTENTS,
        AT_SPE_IN_EXTENT,
        AT_SPE_DRAINING
    } state;
    bool cut;           /* the extent may end inside a record */
    struct at_span fed; /* and not yet reported as progress */
    struct at_account account;
};

AT_MUST_USE struct at_error *at_spe_reader_init(struct at_spe_reader *reader,
                                                struct at_session *session,
                                                const struct at_rec_options *options);
void at_spe_reader_deinit(struct at_spe_reader *reader);

/* Also empties the account. */
void at_spe_reader_seek(struct at_spe_reader *reader, struct at_spe_chunk chunk);

/* Returns 0 at the end of the chunk, when the account is complete. */
size_t at_spe_read(struct at_spe_reader *reader, struct at_record *records, size_t capacity);
