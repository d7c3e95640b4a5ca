/* Cutting CoreSight payloads at the AUX records, since the hardware starts afresh at each. */
#include "perf/reader.h"

enum {
    MOST_PADDING = 7,
    FRAME = 16,
};

/* One period of tracing, in stream offsets. */
struct run {
    uint64_t start, end, time;
    bool wrapped, cut;
};

struct cutter {
    struct at_capture *capture;
    struct at_stream *stream;
    bool framed;
    AT_VECTOR(struct run) runs; /* in order, and disjoint */
};

static void cutter_deinit(struct cutter *cutter)
{
    at_vector_deinit(&cutter->runs);
}

static struct run run_of(const struct at_perf_aux *aux)
{
    /* When the buffer is overwritten, the kernel reports where the trace ends. */
    bool overwrite = aux->flags & PERF_AUX_FLAG_OVERWRITE;
    uint64_t size = AT_MIN(aux->size, overwrite ? aux->offset : UINT64_MAX - aux->offset);
    uint64_t start = overwrite ? aux->offset - size : aux->offset;
    return (struct run){
        .start = start,
        .end = start + size,
        .time = aux->trailer.time ?: AT_TIME_UNKNOWN,
        .wrapped = overwrite || aux->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL |
                                              PERF_AUX_FLAG_COLLISION),
        .cut = aux->flags &
               (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION),
    };
}

static struct at_error *find_runs(struct cutter *cutter, const struct at_perf_aux *reports)
{
    for (size_t i = 0; i < cutter->stream->loss.reports; i++) {
        struct run run = run_of(&reports[i]);
        if (cutter->runs.count)
            run.start = AT_MAX(run.start, at_vector_last(&cutter->runs)->end);
        AT_TRY_ALLOC(run.start >= run.end || at_vector_push(&cutter->runs, run));
    }
    return NULL;
}

static size_t first_run_past(const struct cutter *cutter, uint64_t offset)
{
    size_t low = 0, high = cutter->runs.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (cutter->runs.items[middle].end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool is_blank(const uint8_t *data, size_t size)
{
    return !size || (!data[0] && memcmp(data, data + 1, size - 1) == 0);
}

/* Accounts for the bytes of a payload, from `from` to `to`, that no run covers. */
static void skip(struct at_capture *capture, struct at_span bytes, size_t from, size_t to)
{
    size_t size = to - from;
    /* simpleperf rounds a payload up with whatever follows it in the buffer. */
    if (is_blank(bytes.data + from, size) || (to == bytes.size && size <= MOST_PADDING))
        capture->padding_bytes += size;
    else if (capture->recording.snapshot_mode && !from)
        capture->repeated_bytes += size;
    else
        capture->unusable_bytes += size;
}

static struct at_error *keep_whole(struct cutter *cutter, struct at_block whole)
{
    if (whole.flags & AT_BLOCK_CONTINUES)
        whole.flags ^= AT_BLOCK_CONTINUES | AT_BLOCK_WRAPPED;
    AT_TRY_ALLOC(at_vector_push(&cutter->stream->blocks, whole));
    return NULL;
}

static struct at_error *cut(struct cutter *cutter, struct at_block whole)
{
    uint64_t base = whole.stream_offset, end = base + AT_MIN(whole.bytes.size, UINT64_MAX - base);
    size_t next = first_run_past(cutter, base), done = 0;
    bool reported = next < cutter->runs.count && cutter->runs.items[next].start < end;
    if (!cutter->stream->loss.reports || (!reported && cutter->capture->recording.snapshot_mode))
        return keep_whole(cutter, whole);
    for (; next < cutter->runs.count && cutter->runs.items[next].start < end; next++) {
        const struct run *run = &cutter->runs.items[next];
        /* A run whose start is elsewhere goes on at its next whole frame. */
        size_t from = run->start >= base ? run->start - base
                      : cutter->framed   ? (run->end - base) % FRAME
                                         : 0;
        size_t to = AT_MIN(run->end, end) - base;
        if (from >= to)
            continue;
        struct at_block block = {{whole.bytes.data + from, to - from}, base + from, run->time, 0};
        block.flags |= run->wrapped || run->start < base ? AT_BLOCK_WRAPPED : 0;
        block.flags |= run->cut || run->end > end ? AT_BLOCK_CUT : 0;
        AT_TRY_ALLOC(at_vector_push(&cutter->stream->blocks, block));
        skip(cutter->capture, whole.bytes, done, from);
        done = to;
    }
    skip(cutter->capture, whole.bytes, done, whole.bytes.size);
    return NULL;
}

/* Where the next payload starts a little before this one's end, the rest is rounding. */
static void drop_rounding(struct at_capture *capture, struct at_block *block,
                          const struct at_block *next)
{
    uint64_t length = next->stream_offset - block->stream_offset;
    if (length && length < block->bytes.size && block->bytes.size - length <= MOST_PADDING) {
        capture->padding_bytes += block->bytes.size - length;
        block->bytes.size = length;
    }
}

static struct at_error *cut_stream(struct at_perf_reader *reader, struct at_stream *stream,
                                   size_t first_report)
{
    AT_AUTO(cutter_deinit)
    struct cutter cutter = {reader->capture, stream, stream->framing != AT_FRAMING_RAW, {0}};
    AT_AUTO(at_vector_deinit) __auto_type wholes = stream->blocks;
    memset(&stream->blocks, 0, sizeof(stream->blocks));
    if (stream->loss.reports)
        AT_TRY(find_runs(&cutter, &reader->reports.items[first_report]));
    at_vector_for_each (whole, &wholes) {
        if (whole != at_vector_last(&wholes))
            drop_rounding(reader->capture, whole, whole + 1);
        AT_TRY(cut(&cutter, *whole));
    }
    return NULL;
}

/* Only snapshots repeat trace, so elsewhere each payload is new. */
static struct at_error *take_payloads(struct at_perf_reader *reader)
{
    struct at_capture *capture = reader->capture;
    for (size_t i = 0; i < capture->payloads.count; i++) {
        const struct at_payload *payload = &capture->payloads.items[i];
        struct at_stream *stream = &capture->streams.items[payload->stream];
        struct at_block block = {payload->bytes, payload->stream_offset, AT_TIME_UNKNOWN, 0};
        block.flags |= payload->stream_offset ? AT_BLOCK_WRAPPED : 0;
        block.flags |= reader->buffers.items[i].cut ? AT_BLOCK_CUT : 0;
        AT_TRY_ALLOC(!block.bytes.size || at_vector_push(&stream->blocks, block));
    }
    return NULL;
}

struct at_error *at_perf_cut_runs(struct at_perf_reader *reader)
{
    AT_TRY(reader->capture->recording.snapshot_mode ? at_perf_join_blocks(reader)
                                                    : take_payloads(reader));
    size_t first_report = 0;
    at_vector_for_each (stream, &reader->capture->streams) {
        AT_TRY(cut_stream(reader, stream, first_report));
        first_report += stream->loss.reports;
    }
    return NULL;
}
