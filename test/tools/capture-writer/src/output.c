/* Frames records, and takes them to the file, through zstd where that is asked for. */
#include <errno.h>

#include "writer.h"

enum {
    COMPRESS_AFTER = 32 << 10,
    MAX_COMPRESSED_SIZE = 60 << 10,
};

void at_sim_fail(struct at_sim_perf *perf, struct at_error *error)
{
    if (!perf->error)
        perf->error = error;
    else if (error)
        at_error_destroy(error);
}

uint64_t at_sim_position(const struct at_sim_perf *perf)
{
    return perf->position;
}

static void write_span(struct at_sim_perf *perf, struct at_span bytes)
{
    if (perf->error || !bytes.size)
        return;
    if (fwrite(bytes.data, 1, bytes.size, perf->file) != bytes.size)
        at_sim_fail(perf, at_error_from_errno(errno, "%s: cannot write", perf->path));
    perf->position += bytes.size;
}

void at_sim_write_fields(struct at_sim_perf *perf, const struct fields *fields)
{
    at_sim_fail(perf, at_buffer_check(&fields->bytes));
    write_span(perf, fields_span(fields));
}

static void write_compressed(struct at_sim_perf *perf, const void *data, size_t size)
{
    AT_AUTO(fields_deinit) struct fields record = {.big_endian = perf->options.big_endian};
    bool aligned = perf->options.compression == AT_SIM_COMPRESSED2;
    size_t zeros = aligned ? padding(size, RECORD_ALIGNMENT) : 0;
    put_header(&record, perf->options.compression, 0,
               aligned ? sizeof(uint64_t) + size + zeros : size);
    if (aligned)
        put_u64(&record, size);
    at_buffer_append(&record.bytes, data, size);
    at_buffer_fill(&record.bytes, 0, zeros);
    at_sim_write_fields(perf, &record);
}

/* As in perf, the records of a file form one zstd stream that never ends. */
void at_sim_flush_compressed(struct at_sim_perf *perf)
{
    at_sim_fail(perf, at_buffer_check(&perf->pending));
    ZSTD_inBuffer in = {perf->pending.data, perf->pending.size, 0};
    size_t limit = perf->options.compressed_size;
    for (size_t left = in.size; left && !perf->error;) {
        uint8_t bytes[MAX_COMPRESSED_SIZE];
        ZSTD_outBuffer out = {bytes, limit && limit < sizeof(bytes) ? limit : sizeof(bytes), 0};
        left = ZSTD_compressStream2(perf->zstd, &out, &in, ZSTD_e_flush);
        if (ZSTD_isError(left))
            at_sim_fail(perf, at_error_create("%s: %s", perf->path, ZSTD_getErrorName(left)));
        else if (out.pos)
            write_compressed(perf, bytes, out.pos);
    }
    perf->pending.size = 0;
}

void at_sim_bytes(struct at_sim_perf *perf, struct at_span bytes)
{
    at_sim_flush_compressed(perf);
    write_span(perf, bytes);
}

struct fields *at_sim_begin_record(struct at_sim_perf *perf)
{
    perf->body.bytes.size = 0;
    put_u64(&perf->body, 0); /* room for the header */
    return &perf->body;
}

void at_sim_end_record(struct at_sim_perf *perf, uint32_t type, uint16_t misc)
{
    struct at_buffer *record = &perf->body.bytes;
    size_t size = record->size;
    at_sim_fail(perf, at_buffer_check(record));
    if (size > UINT16_MAX)
        at_sim_fail(perf, at_error_create("%s: %zu bytes do not fit in a record of type %u",
                                          perf->path, size, type));
    if (perf->error)
        return;
    record->size = 0;
    put_header(&perf->body, type, misc, size - RECORD_HEADER_SIZE);
    record->size = size;

    if (!perf->zstd || type >= RECORD_ATTR) {
        at_sim_bytes(perf, fields_span(&perf->body));
        return;
    }
    at_buffer_append(&perf->pending, record->data, size);
    if (perf->pending.size >= COMPRESS_AFTER)
        at_sim_flush_compressed(perf);
}
