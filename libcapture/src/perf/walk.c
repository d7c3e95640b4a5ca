/* Stepping from record to record, over the payloads that lie between them. */
#include "perf/reader.h"

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),

    /* The records that perf and simpleperf add, which the kernel's header does not have. */
    RECORD_TRACING_DATA = 66,
    RECORD_AUXTRACE = 71,
    RECORD_COMPRESSED = 81,
    RECORD_COMPRESSED2 = 83,
    LAST_PERF_TYPE = 255,
    FIRST_SIMPLEPERF_TYPE = 32768,
    LAST_SIMPLEPERF_TYPE = FIRST_SIMPLEPERF_TYPE + 255,
};

static struct at_error *read_buffer(struct at_perf_reader *reader, struct at_cursor *body,
                                    struct at_cursor *records)
{
    uint64_t size = at_cursor_u64(body);
    struct at_perf_buffer buffer = {.offset = at_cursor_u64(body)};
    at_cursor_take(body, sizeof(uint64_t) + sizeof(uint32_t));
    buffer.tid = (int32_t)at_cursor_u32(body);
    uint32_t cpu = at_cursor_u32(body);
    buffer.cpu = cpu < AT_MOST_CPUS ? (int32_t)cpu : AT_NONE;
    buffer.tid = AT_MAX(buffer.tid, AT_NONE);
    buffer.cut = size > at_cursor_left(records);
    buffer.bytes = at_cursor_slice(records, AT_MIN(size, at_cursor_left(records))).bytes;
    records->overrun = buffer.cut;
    AT_TRY_ALLOC(body->overrun || !buffer.bytes.size || at_vector_push(&reader->buffers, buffer));
    return NULL;
}

static struct at_error *dispatch(struct at_perf_reader *reader, struct at_perf_record *record,
                                 struct at_cursor *records)
{
    struct at_cursor *body = &record->body;
    switch (record->type) {
    case RECORD_AUXTRACE:
        return read_buffer(reader, body, records);
    case RECORD_TRACING_DATA:
        at_cursor_take(records, ((uint64_t)at_cursor_u32(body) + 7) & ~7ULL);
        return NULL;
    case RECORD_COMPRESSED:
        return at_perf_inflate(reader, body->bytes);
    case RECORD_COMPRESSED2:
        return at_perf_inflate(reader, at_cursor_slice(body, at_cursor_u64(body)).bytes);
    default:
        return at_perf_read_record(reader, record);
    }
}

/* False if the header is no record's. The cursor is overrun if the record is cut. */
static bool read_header(struct at_cursor *records, struct at_perf_record *ret)
{
    ret->type = at_cursor_u32(records);
    ret->misc = at_cursor_u16(records);
    uint64_t size = at_cursor_u16(records);
    bool private = ret->type >= FIRST_SIMPLEPERF_TYPE && ret->type <= LAST_SIMPLEPERF_TYPE;
    size |= private ? (uint64_t)ret->misc << 16 : 0;
    if (size < HEADER_SIZE || !ret->type || (ret->type > LAST_PERF_TYPE && !private))
        return false;
    ret->body = at_cursor_slice(records, size - HEADER_SIZE);
    return !records->overrun;
}

/* Records have no marker, but the file's index says where those with trace are. */
static uint64_t next_indexed(const struct at_perf_reader *reader, uint64_t position)
{
    size_t low = 0, high = reader->index.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (reader->index.items[middle] <= position)
            low = middle + 1;
        else
            high = middle;
    }
    return low < reader->index.count ? reader->index.items[low] : UINT64_MAX;
}

struct at_error *at_perf_walk(struct at_perf_reader *reader, struct at_cursor records,
                              const char *part)
{
    size_t start = records.position;
    while (at_cursor_left(&records)) {
        size_t previous = start;
        start = records.position;
        struct at_perf_record record;
        bool whole = read_header(&records, &record);
        struct at_error *error = whole ? dispatch(reader, &record, &records) : NULL;
        if (error)
            return at_error_with_place(error, "offset 0x%zx of %s", start, part);
        if ((records.overrun || !whole || !at_cursor_left(&records)) &&
            records.bytes.data == reader->file)
            reader->doubtful = AT_MIN(reader->doubtful, previous);
        if (records.overrun)
            at_perf_warn_damage(reader, "%s ends inside the record at offset 0x%zx", part, start);
        else if (!whole)
            at_perf_warn_damage(reader,
                                "%s has a damaged record at offset 0x%zx, and some that "
                                "follow it are lost",
                                part, start);
        if (!whole) {
            at_cursor_seek(&records, next_indexed(reader, start));
            records.overrun = false;
        }
    }
    return NULL;
}

struct at_error *at_perf_walk_unpacked(struct at_perf_reader *reader)
{
    if (!reader->inflater)
        return NULL;
    struct at_cursor records = {.swapped = reader->swapped};
    AT_TRY(at_perf_inflate_finish(reader, &records.bytes));
    AT_TRY(at_perf_walk(reader, records, "the unpacked data"));
    at_perf_inflater_destroy(AT_TAKE(reader->inflater));
    return NULL;
}
