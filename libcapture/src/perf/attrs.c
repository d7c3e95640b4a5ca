/* Events' attributes, and the trailers that they put on records. */
#include "perf/reader.h"

enum {
    TRAILER_ITEMS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU |
                    PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_IDENTIFIER,
    /* The bit fields have no offset of their own. They follow read_format. */
    FLAGS_OFFSET = offsetof(struct perf_event_attr, read_format) + sizeof(uint64_t),
    /* Older headers lack these two, which are at the end. */
    CONFIG3_OFFSET = PERF_ATTR_SIZE_VER7,
    CONFIG4_OFFSET = CONFIG3_OFFSET + sizeof(uint64_t),
    /* As of Linux 7.2. */
    KNOWN_SIZE = CONFIG4_OFFSET + sizeof(uint64_t),
    KNOWN_FLAGS = 40,
};

/* A field that an older, shorter attr lacks is 0. */
static uint64_t word_at(struct at_cursor attr, size_t offset)
{
    at_cursor_seek(&attr, offset);
    return at_cursor_u64(&attr);
}

/* The flags are C bit fields, which a big-endian compiler lays out from the top bit down. */
static uint64_t read_flags(struct at_cursor attr)
{
    uint64_t word = word_at(attr, FLAGS_OFFSET), flags = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        flags |= (word >> (attr.swapped ? 63 - bit : bit) & 1) << bit;
    return flags;
}

static bool has_unknown_fields(struct at_cursor attr)
{
    for (size_t offset = KNOWN_SIZE; offset < attr.bytes.size; offset++) {
        if (attr.bytes.data[offset])
            return true;
    }
    return read_flags(attr) >> KNOWN_FLAGS;
}

struct at_error *at_perf_add_id(struct at_perf_reader *reader, uint64_t id, uint64_t attr)
{
    if (reader->ids.count >= AT_MOST_EVENT_IDS)
        return at_error_create("more than %d event ids, which is the limit", AT_MOST_EVENT_IDS);
    struct at_perf_id *entry = at_map_get(&reader->ids, &id);
    AT_TRY_ALLOC(entry);
    entry->attr = attr;
    return NULL;
}

struct at_error *at_perf_add_attr(struct at_perf_reader *reader, struct at_cursor attr,
                                  struct at_cursor ids)
{
    if (reader->attrs.count >= AT_MOST_EVENTS)
        return at_error_create("more than %d events, which is the limit", AT_MOST_EVENTS);
    struct at_perf_attr event = {
        .config = word_at(attr, offsetof(struct perf_event_attr, config)),
        .period = word_at(attr, offsetof(struct perf_event_attr, sample_period)),
        .sample_type = word_at(attr, offsetof(struct perf_event_attr, sample_type)),
        .flags = read_flags(attr),
        .config1 = word_at(attr, offsetof(struct perf_event_attr, config1)),
        .config2 = word_at(attr, offsetof(struct perf_event_attr, config2)),
        .config3 = word_at(attr, CONFIG3_OFFSET),
        .config4 = word_at(attr, CONFIG4_OFFSET),
        .has_unknown_fields = has_unknown_fields(attr),
    };
    event.type = at_cursor_u32(&attr);
    while (at_cursor_left(&ids) >= sizeof(uint64_t))
        AT_TRY(at_perf_add_id(reader, at_cursor_u64(&ids), reader->attrs.count));
    AT_TRY_ALLOC(at_vector_push(&reader->attrs, event));
    return NULL;
}

/* Records that the recorder made up carry no known id, and have the first event's trailer. */
static const struct at_perf_attr *attr_of(const struct at_perf_reader *reader,
                                          struct at_cursor body)
{
    const struct at_perf_attr *first = reader->attrs.items;
    if (!(first->sample_type & PERF_SAMPLE_IDENTIFIER) || body.bytes.size < sizeof(uint64_t))
        return first;
    uint64_t id = word_at(body, body.bytes.size - sizeof(uint64_t));
    const struct at_perf_id *entry = id ? at_map_find(&reader->ids, &id) : NULL;
    return entry && entry->attr < reader->attrs.count ? first + entry->attr : first;
}

void at_perf_split_trailer(const struct at_perf_reader *reader, struct at_perf_record *record)
{
    struct at_perf_trailer *trailer = &record->trailer;
    *trailer = (struct at_perf_trailer){{AT_NONE, AT_NONE}, AT_NONE, 0};
    const struct at_perf_attr *attr = reader->attrs.count ? attr_of(reader, record->body) : NULL;
    uint64_t items = attr && attr->flags & AT_ATTR_SAMPLE_ID_ALL ? attr->sample_type : 0;
    size_t size = sizeof(uint64_t) * (size_t)__builtin_popcountll(items & TRAILER_ITEMS);
    if (size > record->body.bytes.size)
        return;
    struct at_cursor cursor = record->body;
    record->body.bytes.size -= size;
    at_cursor_seek(&cursor, record->body.bytes.size);
    if (items & PERF_SAMPLE_TID) {
        trailer->task.pid = (int32_t)at_cursor_u32(&cursor);
        trailer->task.tid = (int32_t)at_cursor_u32(&cursor);
    }
    if (items & PERF_SAMPLE_TIME)
        trailer->time = at_cursor_u64(&cursor);
    if (trailer->time >= AT_TIME_UNKNOWN)
        trailer->time = 0;
    size_t ids = (size_t)__builtin_popcountll(items & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    at_cursor_take(&cursor, ids * sizeof(uint64_t));
    uint32_t cpu = items & PERF_SAMPLE_CPU ? at_cursor_u32(&cursor) : UINT32_MAX;
    trailer->cpu = cpu < AT_MOST_CPUS ? (int32_t)cpu : AT_NONE;
}
