/* Cutting CoreSight payloads at the AUX records, since the hardware starts afresh at each. */
#include "perf/reader.h"

enum {
    MOST_PADDING = 7,
    FRAME = 16,
    LOSS_FLAGS = PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_COLLISION,
};

/* The trace that one AUX record reports, in stream offsets. */
struct aux_span {
    uint64_t start, end, time;
    bool wrapped; /* it may start inside a packet */
    bool cut;     /* trace was lost after it */
};

struct cutter {
    struct at_capture *capture;
    struct at_stream *stream;
    bool framed;
    AT_VECTOR(struct aux_span) spans; /* in order, and disjoint */
};

static void cutter_deinit(struct cutter *cutter)
{
    at_vector_deinit(&cutter->spans);
}

static struct aux_span span_of(const struct at_perf_aux *aux)
{
    /* When the buffer is overwritten, the kernel reports where the trace ends. */
    bool overwrite = aux->flags & PERF_AUX_FLAG_OVERWRITE;
    bool lost = aux->flags & LOSS_FLAGS;
    uint64_t room = overwrite ? aux->offset : UINT64_MAX - aux->offset;
    uint64_t size = AT_MIN(aux->size, room);
    uint64_t start = overwrite ? aux->offset - size : aux->offset;
    return (struct aux_span){
        .start = start,
        .end = start + size,
        .time = aux->trailer.time ?: AT_TIME_UNKNOWN,
        .wrapped = overwrite || lost,
        .cut = lost,
    };
}

static struct at_error *find_spans(struct cutter *cutter, const struct at_perf_aux *reports)
{
    for (size_t i = 0; i < cutter->stream->loss.reports; i++) {
        struct aux_span span = span_of(&reports[i]);
        if (cutter->spans.count)
            span.start = AT_MAX(span.start, at_vector_last(&cutter->spans)->end);
        if (span.start < span.end)
            AT_TRY_ALLOC(at_vector_push(&cutter->spans, span));
    }
    return NULL;
}

static size_t first_span_past(const struct cutter *cutter, uint64_t offset)
{
    size_t low = 0, high = cutter->spans.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (cutter->spans.items[middle].end > offset)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool is_blank(const uint8_t *data, size_t size)
{
    if (!size)
        return true;
    /* All bytes are zero if the first is, and each of the others equals the one before it. */
    return data[0] == 0 && memcmp(data, data + 1, size - 1) == 0;
}

/* Accounts for the bytes of a payload, from `from` to `to`, that no span covers. */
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
    /* Each block is decoded afresh, so one that continues another may start inside a packet. */
    if (whole.flags & AT_BLOCK_CONTINUES) {
        whole.flags &= ~(unsigned)AT_BLOCK_CONTINUES;
        whole.flags |= AT_BLOCK_WRAPPED;
    }
    AT_TRY_ALLOC(at_vector_push(&cutter->stream->blocks, whole));
    return NULL;
}

/* Where to start decoding a span, within the payload that starts at the stream offset `base`. */
static size_t start_in_payload(const struct cutter *cutter, const struct aux_span *span,
                               uint64_t base)
{
    if (span->start >= base)
        return span->start - base;
    /* The span began before this payload. It ends with a whole frame, which locates the others. */
    return cutter->framed ? (span->end - base) % FRAME : 0;
}

static struct at_error *cut(struct cutter *cutter, struct at_block whole)
{
    uint64_t base = whole.stream_offset;
    uint64_t end = base + AT_MIN(whole.bytes.size, UINT64_MAX - base);
    size_t next = first_span_past(cutter, base);
    size_t done = 0;
    bool reported = next < cutter->spans.count && cutter->spans.items[next].start < end;
    if (!cutter->stream->loss.reports || (!reported && cutter->capture->recording.snapshot_mode))
        return keep_whole(cutter, whole);
    for (; next < cutter->spans.count && cutter->spans.items[next].start < end; next++) {
        const struct aux_span *span = &cutter->spans.items[next];
        size_t from = start_in_payload(cutter, span, base);
        size_t to = AT_MIN(span->end, end) - base;
        if (from >= to)
            continue;
        struct at_block block = {{whole.bytes.data + from, to - from}, base + from, span->time, 0};
        if (span->wrapped || span->start < base)
            block.flags |= AT_BLOCK_WRAPPED;
        if (span->cut || span->end > end)
            block.flags |= AT_BLOCK_CUT;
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
        AT_TRY(find_spans(&cutter, &reader->reports.items[first_report]));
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
        if (payload->stream_offset)
            block.flags |= AT_BLOCK_WRAPPED;
        if (reader->buffers.items[i].cut)
            block.flags |= AT_BLOCK_CUT;
        if (block.bytes.size)
            AT_TRY_ALLOC(at_vector_push(&stream->blocks, block));
    }
    return NULL;
}

struct at_error *at_perf_cut_at_aux_records(struct at_perf_reader *reader)
{
    if (reader->capture->recording.snapshot_mode)
        AT_TRY(at_perf_join_blocks(reader));
    else
        AT_TRY(take_payloads(reader));
    size_t first_report = 0;
    at_vector_for_each (stream, &reader->capture->streams) {
        AT_TRY(cut_stream(reader, stream, first_report));
        first_report += stream->loss.reports;
    }
    return NULL;
}
