#include "etm/ring.h"

#include "support/ranges.h"

enum {
    V4_SYNC_ZEROS = 11,
    V3_SYNC_ZEROS = 5,
    SYNC_END = 0x80,
    FILL_PERIOD = 16, /* a multiple of the length of any pattern that fills memory */
    LEAST_FILL = 48,
    MOST_FINAL_ZEROS = 8, /* of a packet; after it they are the harmless start of a sync */
    USUAL_PERIOD = 4096,  /* between syncs, where a buffer has too few to measure it */
    LEAST_SYNCS = 3,      /* that show how regular the periods are */
    SYNC_DELAY = 24,      /* bytes of other packets that a sync may wait for */
    SMALLEST_SINK = 512,
    PAGE = 4096,
    SYNC_REACH = 256, /* of a sync in the buffer, with other sources' bytes inside it */
};

void at_ring_copy(const struct at_ring *ring, size_t offset, size_t size, uint8_t *ret)
{
    size_t start = (ring->origin + offset) % ring->bytes.size;
    size_t first = AT_MIN(size, ring->bytes.size - start);
    memcpy(ret, ring->bytes.data + start, first);
    memcpy(ret + first, ring->bytes.data, size - first);
}

bool at_ring_read(const struct at_ring *ring, size_t offset, uint8_t *id, struct at_frame_data *ret)
{
    if (!ring->is_framed) {
        ret->bytes[0] = ring->bytes.data[offset % ring->bytes.size];
        ret->ids[0] = 0;
        ret->count = 1;
        return true;
    }
    uint8_t frame[AT_FRAME_SIZE];
    at_ring_copy(ring, offset, sizeof(frame), frame);
    at_frame_unpack(frame, id, ret);
    if (!at_frame_is_barrier(frame))
        return true;
    *id = AT_NO_TRACE_ID;
    ret->count = 0;
    return false;
}

bool at_ring_stops_at(const struct at_ring *ring, size_t offset)
{
    const struct at_ring_flush *flushes = ring->flushes.items;
    size_t count = at_count_up_to(flushes, ring->flushes.count, sizeof(*flushes), offset);
    return count && flushes[count - 1].offset == offset && !flushes[count - 1].is_restart;
}

bool at_ring_opens_with_sync(const struct at_ring *ring, uint8_t id)
{
    if (ring->sources[id].syncs.items->offset)
        return false;
    uint8_t current = AT_NO_TRACE_ID;
    struct at_frame_data data;
    at_ring_read(ring, 0, &current, &data);
    return data.count && data.ids[0] == id && !data.bytes[0];
}

/* The shortest and the longest period, but for the one after `left_out`. */
struct extremes {
    const struct at_ring_sync *shortest, *longest;
};

static struct extremes find_extremes(const struct at_ring_source *source,
                                     const struct at_ring_sync *left_out)
{
    const struct at_ring_sync *first = source->syncs.items + (source->syncs.items == left_out);
    struct extremes found = {first, first};
    for (const struct at_ring_sync *sync = first; sync < at_vector_last(&source->syncs); sync++) {
        if (sync == left_out)
            continue;
        if (at_ring_period_after(sync) < at_ring_period_after(found.shortest))
            found.shortest = sync;
        if (at_ring_period_after(sync) > at_ring_period_after(found.longest))
            found.longest = sync;
    }
    return found;
}

/* The lengths that a period can have, to judge by the others. Any, unless those are regular. */
struct period_range {
    size_t least, most;
};

static struct period_range usual_periods(const struct at_ring_source *source,
                                         const struct at_ring_sync *left_out)
{
    struct extremes others = find_extremes(source, left_out);
    size_t least = at_ring_period_after(others.shortest),
           most = at_ring_period_after(others.longest);
    /* A few periods show little of how far they vary. */
    size_t margin = AT_MAX(most - least, SYNC_DELAY) + 2 * SYNC_DELAY / (source->syncs.count - 2);
    if (most - least > least / 4)
        return (struct period_range){0, SIZE_MAX};
    return (struct period_range){least - AT_MIN(least, margin), most + margin};
}

static bool stands_out(const struct at_ring_source *source, const struct at_ring_sync *sync)
{
    struct period_range usual = usual_periods(source, sync);
    return at_ring_period_after(sync) < usual.least || at_ring_period_after(sync) > usual.most;
}

const struct at_ring_sync *at_ring_odd_period(const struct at_ring_source *source)
{
    if (source->syncs.count < LEAST_SYNCS)
        return NULL;
    struct extremes all = find_extremes(source, NULL);
    if (stands_out(source, all.longest))
        return all.longest;
    return stands_out(source, all.shortest) ? all.shortest : NULL;
}

size_t at_ring_period_limit(const struct at_ring_source *source)
{
    if (source->syncs.count < LEAST_SYNCS)
        return SIZE_MAX;
    size_t most = usual_periods(source, NULL).most;
    return most == SIZE_MAX ? most : most + AT_LONGEST_SYNC_DELAY;
}

/* A run of zeros in one source's bytes, which is how a sync starts. */
struct zero_run {
    size_t length;
    struct at_ring_sync start;
};

struct scanner {
    struct at_ring *ring;
    const struct at_routing *routing;
    struct zero_run runs[AT_TRACE_IDS];
    size_t positions[AT_TRACE_IDS];
};

static bool add_sync(struct at_ring *ring, struct at_ring_source *source, struct at_ring_sync sync)
{
    /* The scan overlaps itself, to see a sync across the end of the buffer. */
    if (sync.offset >= ring->bytes.size)
        return true;
    if (source->syncs.count) {
        size_t period = sync.offset - at_vector_last(&source->syncs)->offset;
        ring->longest_period = AT_MAX(ring->longest_period, period);
    }
    ring->last_sync = AT_MAX(ring->last_sync, sync.offset);
    return at_vector_push(&source->syncs, sync);
}

/* `place` is where the byte is. False without memory. */
static bool scan_byte(struct scanner *scanner, uint8_t id, uint8_t byte, struct at_ring_sync place)
{
    struct zero_run *run = &scanner->runs[id];
    struct at_ring_source *source = &scanner->ring->sources[id];
    place.position = scanner->positions[id]++;
    if (!byte) {
        if (!run->length++)
            run->start = place;
        return true;
    }
    size_t zeros = run->length;
    run->length = 0;
    if (byte != SYNC_END || !source->unit)
        return true;
    size_t needed =
        at_protocol_is_v4(source->unit->config.protocol) ? V4_SYNC_ZEROS : V3_SYNC_ZEROS;
    /* Zeros at the end of the buffer run on into a sync at its base, which is already known. */
    bool is_known = place.offset >= scanner->ring->bytes.size && source->syncs.count &&
                    !source->syncs.items->offset;
    return zeros < needed || is_known || add_sync(scanner->ring, source, run->start);
}

static size_t leading_zeros(const struct at_frame_data *data)
{
    size_t count = 0;
    while (count < data->count && !data->bytes[count])
        count++;
    return count;
}

static bool is_empty_frame(const struct at_ring *ring, size_t offset)
{
    uint8_t frame[AT_FRAME_SIZE];
    at_ring_copy(ring, offset, sizeof(frame), frame);
    return !(at_load64(frame) | at_load64(frame + sizeof(uint64_t)));
}

/* Of a frame that ends under the null id. Random memory does that too, but has no zeros to show. */
static bool is_flush(const struct scanner *scanner, const struct at_frame_data *data, size_t next)
{
    const size_t telling_zeros = 2;
    size_t zeros = 0;
    bool has_strangers = false;
    for (size_t i = 0; i < data->count; i++) {
        uint8_t id = data->ids[i];
        if (!id && data->bytes[i])
            return false;
        zeros += !id;
        has_strangers |= id && (id >= AT_TRACE_IDS || !scanner->routing->units[id]);
    }
    return !has_strangers || zeros >= telling_zeros || is_empty_frame(scanner->ring, next);
}

/* A flush takes in the empty frames that follow it. */
static bool add_flush(struct at_ring *ring, size_t offset)
{
    struct at_ring_flush flush = {offset, false};
    for (; flush.offset < ring->bytes.size; flush.offset += AT_FRAME_SIZE) {
        uint8_t id = 0;
        struct at_frame_data data;
        bool is_barrier = !at_ring_read(ring, flush.offset, &id, &data);
        size_t zeros = leading_zeros(&data);
        if (is_barrier || id || zeros < data.count) {
            flush.is_restart = is_barrier || (data.ids[0] && zeros >= V3_SYNC_ZEROS);
            break;
        }
    }
    ring->stop_count += !flush.is_restart;
    return at_vector_push(&ring->flushes, flush);
}

/* The source that is current at the end of the buffer, and so at its start if it has wrapped. */
static uint8_t last_id(const struct at_ring *ring)
{
    const size_t reach = 64 * AT_FRAME_SIZE;
    uint8_t id = AT_NO_TRACE_ID;
    struct at_frame_data data;
    for (size_t at = ring->bytes.size - AT_MIN(ring->bytes.size, reach); at < ring->bytes.size;
         at += AT_FRAME_SIZE)
        at_ring_read(ring, at, &id, &data);
    return id;
}

static struct at_error *scan_frames(struct scanner *scanner)
{
    struct at_ring *ring = scanner->ring;
    size_t end = ring->bytes.size + AT_MIN(ring->bytes.size, SYNC_REACH);
    uint8_t id = last_id(ring);
    for (size_t at = 0; at < end; at += AT_FRAME_SIZE) {
        struct at_ring_sync place = {.offset = at, .id = id};
        struct at_frame_data data;
        at_ring_read(ring, at, &id, &data);
        for (size_t i = 0; i < data.count; i++) {
            if (data.ids[i] < AT_TRACE_IDS)
                AT_TRY_ALLOC(scan_byte(scanner, data.ids[i], data.bytes[i], place));
        }
        bool starts_padding = !id && place.id;
        if (starts_padding && at < ring->bytes.size && is_flush(scanner, &data, at + AT_FRAME_SIZE))
            AT_TRY_ALLOC(add_flush(ring, at + AT_FRAME_SIZE));
    }
    return NULL;
}

static struct at_error *scan_raw(struct scanner *scanner)
{
    struct at_span bytes = scanner->ring->bytes;
    size_t end = bytes.size + AT_MIN(bytes.size, V4_SYNC_ZEROS);
    for (size_t at = 0; at < end; at++) {
        uint8_t byte = bytes.data[at < bytes.size ? at : at - bytes.size];
        AT_TRY_ALLOC(scan_byte(scanner, 0, byte, (struct at_ring_sync){.offset = at}));
    }
    return NULL;
}

static struct at_error *scan(struct at_ring *ring, const struct at_routing *routing)
{
    ring->flushes.count = ring->stop_count = ring->last_sync = ring->longest_period = 0;
    for (size_t id = 0; id < AT_TRACE_IDS; id++) {
        const struct at_unit *unit = routing->units[id];
        ring->sources[id].unit = unit && !at_opencsd_refusal(&unit->config) ? unit : NULL;
        ring->sources[id].syncs.count = 0;
    }
    struct scanner scanner = {.ring = ring, .routing = routing};
    if (ring->bytes.size)
        AT_TRY(ring->is_framed ? scan_frames(&scanner) : scan_raw(&scanner));
    ring->has_periods = ring->longest_period;
    ring->longest_period = ring->longest_period ?: USUAL_PERIOD;
    return NULL;
}

/* How many bytes at the end repeat one short pattern. */
static size_t measure_fill(struct at_span bytes)
{
    size_t size = FILL_PERIOD;
    while (size < bytes.size &&
           bytes.data[bytes.size - size - 1] == bytes.data[bytes.size - size - 1 + FILL_PERIOD])
        size++;
    return size >= LEAST_FILL ? size : 0;
}

/*
 * A core that spins in a loop writes a pattern too, but syncs interrupt that. No unit writes long
 * runs of the bytes that blank memory has.
 */
static bool is_fill(const struct at_ring *ring, size_t size)
{
    const uint8_t *last = ring->bytes.data + ring->bytes.size - FILL_PERIOD;
    bool is_blank = !memcmp(last, last + 1, FILL_PERIOD - 1) && (*last == 0 || *last == 0xff);
    return is_blank || size > 2 * ring->longest_period;
}

/* A sink has a RAM of its own, whose size is a power of two, or whole pages of main memory. */
static bool is_sink_size(size_t size)
{
    return size >= SMALLEST_SINK && (size % PAGE == 0 || PAGE % size == 0);
}

struct at_error *at_ring_init(struct at_ring *ring, const struct at_capture *capture)
{
    const struct at_stream *stream = capture->streams.items;
    *ring = (struct at_ring){.bytes = capture->sink_dump.bytes,
                             .origin = stream->blocks.items->stream_offset,
                             .is_framed = stream->framing == AT_FRAMING_MEMORY};
    size_t step = at_ring_step(ring);
    if (ring->bytes.size % step) {
        ring->bytes = stream->blocks.items->bytes;
        ring->bytes.size -= ring->bytes.size % step;
        ring->origin = 0;
    }
    AT_TRY(scan(ring, stream->routing));
    size_t fill = measure_fill(ring->bytes) / step * step;
    ring->has_fill = fill && !ring->origin && is_fill(ring, fill);
    ring->is_excerpt = ring->bytes.size < SMALLEST_SINK;
    ring->is_full = !ring->has_fill && is_sink_size(ring->bytes.size);
    ring->written = ring->bytes.size - (ring->has_fill ? fill : 0);
    if (!ring->has_fill)
        return NULL;
    size_t size = ring->written;
    if (!ring->is_framed && !ring->bytes.data[size])
        size += MOST_FINAL_ZEROS;
    /* The trace may end in bytes that look like the fill, and a write pointer says so. */
    ring->bytes.size = AT_MAX(size, AT_MIN(capture->sink_dump.write_pointer, ring->bytes.size));
    return scan(ring, stream->routing);
}

void at_ring_deinit(struct at_ring *ring)
{
    for (size_t id = 0; id < AT_TRACE_IDS; id++)
        at_vector_deinit(&ring->sources[id].syncs);
    at_vector_deinit(&ring->flushes);
}
