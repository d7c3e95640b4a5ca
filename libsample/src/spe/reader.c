#include "spe/reader.h"

#include "support/file.h"

enum {
    CHUNK_BYTES = 2 << 20
};

struct at_spe_chunk at_spe_whole_stream(const struct at_capture *capture, uint32_t stream)
{
    __auto_type blocks = &capture->streams.items[stream].blocks;
    return (struct at_spe_chunk){
        stream, {0, 0}, {blocks->count - 1, at_vector_last(blocks)->bytes.size}};
}

static struct at_error *cut_stream(const struct at_capture *capture, uint32_t stream,
                                   at_spe_chunks *chunks)
{
    struct at_spe_chunk rest = at_spe_whole_stream(capture, stream);
    size_t ahead = CHUNK_BYTES; /* from the start of the block to the next attempt at a cut */
    for (size_t i = 0; i <= rest.end.block; i++) {
        const struct at_block *block = &capture->streams.items[stream].blocks.items[i];
        for (; ahead < block->bytes.size; ahead += CHUNK_BYTES) {
            struct at_span tail = {block->bytes.data + ahead, block->bytes.size - ahead};
            size_t split = at_rec_split(tail, block->stream_offset + ahead);
            if (!split || split == tail.size)
                continue;
            struct at_spe_chunk chunk = {stream, rest.start, {i, ahead + split}};
            AT_TRY_ALLOC(at_vector_push(chunks, chunk));
            rest.start = chunk.end;
        }
        ahead -= block->bytes.size;
    }
    AT_TRY_ALLOC(at_vector_push(chunks, rest));
    return NULL;
}

struct at_error *at_spe_cut(const struct at_capture *capture, at_spe_chunks *ret)
{
    for (uint32_t i = 0; i < capture->streams.count; i++) {
        if (capture->streams.items[i].blocks.count)
            AT_TRY(cut_stream(capture, i, ret));
    }
    return NULL;
}

struct at_error *at_spe_reader_init(struct at_spe_reader *reader, struct at_session *session,
                                    const struct at_rec_options *options)
{
    *reader = (struct at_spe_reader){.session = session};
    return at_rec_decoder_create(options, &reader->decoder);
}

void at_spe_reader_deinit(struct at_spe_reader *reader)
{
    at_rec_decoder_destroy(reader->decoder);
}

void at_spe_reader_seek(struct at_spe_reader *reader, struct at_spe_chunk chunk)
{
    reader->rest = chunk;
    reader->state = AT_SPE_BETWEEN_EXTENTS;
    reader->account = (struct at_account){0};
    reader->fed = (struct at_span){0};
}

static void settle(struct at_spe_reader *reader)
{
    const struct at_rec_totals *totals = at_rec_totals(reader->decoder);
    at_account_add(&reader->account, &(struct at_account){
                                         .decoded_bytes = totals->decoded_bytes,
                                         .padding_bytes = totals->padding_bytes,
                                         .lead_in_bytes = totals->edge_bytes,
                                         .damaged_bytes = totals->damaged_bytes,
                                         .gaps = totals->gaps,
                                         .first_gap_offset = totals->first_gap_offset,
                                         .first_gap_reason = totals->first_gap_reason,
                                         .records = totals->records,
                                         .other_operations = totals->other_operations,
                                     });
    reader->state = AT_SPE_BETWEEN_EXTENTS;
}

/* A record cut short is a gap of its own, unless the capture already reports the loss. */
static bool reports_loss(const struct at_spe_reader *reader)
{
    const struct at_capture *capture = reader->session->capture;
    const struct at_loss *loss = &capture->streams.items[reader->rest.stream].loss;
    return capture->recording.incomplete || loss->truncated || loss->partial || loss->missing_bytes;
}

static void feed(struct at_spe_reader *reader, const struct at_block *block)
{
    struct at_spe_position *at = &reader->rest.start;
    if (reader->state == AT_SPE_BETWEEN_EXTENTS)
        at_rec_start(reader->decoder, block->stream_offset + at->offset,
                     !at->offset && block->flags & AT_BLOCK_WRAPPED);
    size_t end = at->block == reader->rest.end.block ? reader->rest.end.offset : block->bytes.size;
    reader->fed = (struct at_span){block->bytes.data + at->offset, end - at->offset};
    at_rec_feed(reader->decoder, reader->fed);
    reader->cut = block->flags & AT_BLOCK_CUT && end == block->bytes.size && reports_loss(reader);
    reader->state = AT_SPE_IN_EXTENT;
    *at = (struct at_spe_position){at->block + 1, 0};
}

/* Gives the decoder more to do. False at the end. */
static bool go_on(struct at_spe_reader *reader)
{
    at_progress_advance(&reader->session->options.progress, reader->fed.size);
    /* Otherwise one thread would unmap the whole file at the end. */
    at_file_release(reader->fed);
    reader->fed = (struct at_span){0};
    if (reader->state == AT_SPE_DRAINING)
        settle(reader);
    const struct at_spe_chunk *rest = &reader->rest;
    const struct at_stream *stream = &reader->session->capture->streams.items[rest->stream];
    const struct at_block *block =
        rest->start.block <= rest->end.block ? &stream->blocks.items[rest->start.block] : NULL;
    if (reader->state == AT_SPE_IN_EXTENT && !(block && block->flags & AT_BLOCK_CONTINUES)) {
        at_rec_finish(reader->decoder, reader->cut);
        reader->state = AT_SPE_DRAINING;
    } else if (block) {
        feed(reader, block);
    }
    return reader->state != AT_SPE_BETWEEN_EXTENTS;
}

size_t at_spe_read(struct at_spe_reader *reader, struct at_record *records, size_t capacity)
{
    size_t count = 0;
    do {
        if (reader->state != AT_SPE_BETWEEN_EXTENTS)
            count = at_rec_next(reader->decoder, records, capacity);
    } while (!count && go_on(reader));
    return count;
}
