/* zstd-compressed records and trace, unpacked into a spool so that memory stays small. */
#include <unistd.h>
#include <zstd.h>

#include "perf/reader.h"

/* Real records shrink by a factor of 5 to 50. */
enum {
    FREE_BYTES = 64 << 20,
    MOST_RATIO = 512,
};

struct at_perf_inflater {
    ZSTD_DStream *stream;
    int spool;
    uint64_t read, written;
    bool failed;   /* the stream is damaged, and nothing after that can be unpacked */
    bool finished; /* the spool is mapped, and must not grow */
    uint8_t piece[128 << 10];
};

void at_perf_inflater_destroy(struct at_perf_inflater *inflater)
{
    if (!inflater)
        return;
    ZSTD_freeDStream(inflater->stream);
    at_closep(&inflater->spool);
    free(inflater);
}

static struct at_error *start(struct at_perf_reader *reader)
{
    if (reader->inflater)
        return NULL;
    struct at_perf_inflater *inflater = reader->inflater = calloc(1, sizeof(*inflater));
    AT_TRY_ALLOC(inflater);
    inflater->spool = -1;
    inflater->stream = ZSTD_createDStream();
    AT_TRY_ALLOC(inflater->stream);
    reader->capture->recording.compressed = true;
    return at_spool_open(&inflater->spool);
}

struct at_error *at_perf_inflate(struct at_perf_reader *reader, struct at_span bytes)
{
    AT_TRY(start(reader));
    struct at_perf_inflater *inflater = reader->inflater;
    ZSTD_inBuffer in = {bytes.data, bytes.size, 0};
    for (bool more = bytes.size && !inflater->failed && !inflater->finished; more;) {
        ZSTD_outBuffer out = {inflater->piece, sizeof(inflater->piece), 0};
        size_t result = ZSTD_decompressStream(inflater->stream, &out, &in);
        inflater->written += out.pos;
        if (inflater->written > FREE_BYTES + MOST_RATIO * (inflater->read + in.pos))
            return at_error_create("the compressed data unpacks to more than %d times its size, "
                                   "which is the limit",
                                   MOST_RATIO);
        AT_TRY(at_spool_write(inflater->spool, inflater->piece, out.pos));
        inflater->failed = ZSTD_isError(result);
        if (inflater->failed)
            at_perf_warn_damage(reader,
                                "the compressed data is damaged (%s), and what follows is "
                                "lost",
                                ZSTD_getErrorName(result));
        more = !inflater->failed && (in.pos < in.size || out.pos == out.size);
    }
    inflater->read += bytes.size;
    return NULL;
}

static struct at_error *map_spool(struct at_perf_reader *reader, struct at_span *ret)
{
    struct at_file file;
    AT_TRY(at_file_init_fd(&file, reader->inflater->spool, "the unpacked data"));
    *ret = file.bytes;
    return at_capture_keep(reader->capture, &file);
}

struct at_error *at_perf_inflate_finish(struct at_perf_reader *reader, struct at_span *ret)
{
    reader->inflater->finished = true;
    return map_spool(reader, ret);
}

static bool is_packed(struct at_span bytes)
{
    return bytes.size >= sizeof(uint32_t) && at_load32(bytes.data) == ZSTD_MAGICNUMBER;
}

/* When simpleperf compresses, each payload of trace is a zstd frame of its own. */
struct at_error *at_perf_inflate_buffers(struct at_perf_reader *reader)
{
    at_vector_for_each (buffer, &reader->buffers) {
        if (!is_packed(buffer->bytes))
            continue;
        AT_TRY(start(reader));
        uint64_t before = reader->inflater->written;
        ZSTD_DCtx_reset(reader->inflater->stream, ZSTD_reset_session_only);
        reader->inflater->failed = false;
        /* Padding may follow the frame. */
        size_t frame = ZSTD_findFrameCompressedSize(buffer->bytes.data, buffer->bytes.size);
        buffer->bytes.size = ZSTD_isError(frame) ? buffer->bytes.size : frame;
        AT_TRY(at_perf_inflate(reader, buffer->bytes));
        buffer->bytes = (struct at_span){NULL, reader->inflater->written - before};
    }
    struct at_cursor unpacked = {0};
    if (reader->inflater)
        AT_TRY(map_spool(reader, &unpacked.bytes));
    size_t kept = 0;
    at_vector_for_each (buffer, &reader->buffers) {
        if (!buffer->bytes.data)
            buffer->bytes = at_cursor_slice(&unpacked, buffer->bytes.size).bytes;
        if (buffer->bytes.size)
            reader->buffers.items[kept++] = *buffer;
    }
    reader->buffers.count = kept;
    return NULL;
}
