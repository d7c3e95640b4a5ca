#include "bare/sniff.h"

enum {
    FRAME = 16,
    WINDOW = 64 << 10,
    WINDOW_STEP = WINDOW - 512, /* windows overlap, and keep a probe's alignment */
    MOST_WINDOWS = 16,
    MOST_SEARCHED = 256 << 20,
    FIRST_TRIES = 8,
    UNBROKEN_ZEROS = 4, /* of an async, wherever frames divide it */
    ENOUGH_SYNCS = 32,
    ASYNC_SIZE = 12,
    AFTER_SYNC = 64, /* reaches the first context */
};

enum header {
    TRACE_INFO = 0x01,
    TIMESTAMP = 0x02,
    TIMESTAMP_WITH_CYCLES = 0x03,
    TRACE_ON = 0x04,
    TRANSACTION_START = 0x0a,
    EVENT = 0x70,
    CONTEXT = 0x81,
    SHORT_ADDRESS_CONTEXT = 0x82,
    LONG_ADDRESS_CONTEXT = 0x85,
    TIMESTAMP_MARKER = 0x88,
    SHORT_ADDRESS = 0x9a,
    LONG_ADDRESS = 0x9d,
};

static const uint8_t sync_point[] = {[ASYNC_SIZE - 1] = 0x80, TRACE_INFO};
static const uint8_t full_sync[] = {0xff, 0xff, 0xff, 0x7f};

/* What a source's sync points showed. */
struct evidence {
    size_t syncs;
    bool placed; /* an address or a context follows a sync, as the protocol demands */
    size_t wide_vmids, narrow_vmids;
    bool context_ids, cycle_counts;
};

static const uint8_t *skip_number(const uint8_t *at, size_t longest)
{
    while (--longest && *at & 0x80)
        at++;
    return at + 1;
}

/*
 * Ids are small, so if the VMID has 4 bytes the packet ends in a zero, and a header follows. If it
 * has 1, that place is well inside the packets that come next.
 */
static void read_context(const uint8_t *at, struct evidence *evidence)
{
    bool vmid = *at & 0x40, context_id = *at & 0x80;
    const uint8_t *narrow_end = at + 2 + (context_id ? 4 : 0), *wide_end = narrow_end + 3;
    bool wide = !narrow_end[0] || (!wide_end[-1] && wide_end[0] && narrow_end[0] != SHORT_ADDRESS &&
                                   narrow_end[0] != LONG_ADDRESS);
    evidence->context_ids |= context_id;
    evidence->wide_vmids += vmid && wide;
    evidence->narrow_vmids += vmid && !wide;
}

/* `bytes` start at a trace info's control byte. */
static void read_after_sync(struct at_span bytes, struct evidence *evidence)
{
    uint8_t copy[2 * AFTER_SYNC] = {0};
    memcpy(copy, bytes.data, AT_MIN(bytes.size, AFTER_SYNC));
    const uint8_t *at = copy + 1;
    evidence->cycle_counts |= copy[0] & copy[1] & 1;
    for (int fields = __builtin_popcount(copy[0]); fields; fields--)
        at = skip_number(at, 5);
    while (at < copy + AFTER_SYNC) {
        uint8_t header = *at++;
        switch (header) {
        case TRACE_ON:
        case TRANSACTION_START:
        case TIMESTAMP_MARKER:
            break;
        case TIMESTAMP ... TIMESTAMP_WITH_CYCLES:
            at = skip_number(at, 9);
            at = header == TIMESTAMP ? at : skip_number(at, 3);
            break;
        case SHORT_ADDRESS ... SHORT_ADDRESS + 1:
        case LONG_ADDRESS ... LONG_ADDRESS + 1:
            at += header < LONG_ADDRESS ? 4 : 8;
            evidence->placed = true;
            break;
        case CONTEXT ... SHORT_ADDRESS_CONTEXT + 1:
        case LONG_ADDRESS_CONTEXT ... LONG_ADDRESS_CONTEXT + 1:
            evidence->placed = true;
            read_context(at + (header == CONTEXT               ? 0
                               : header < LONG_ADDRESS_CONTEXT ? 4
                                                               : 8),
                         evidence);
            return;
        default:
            return;
        }
    }
}

/* Reads the sync points that start within the first `limit` bytes. */
static void find_syncs(struct at_span bytes, size_t limit, struct evidence *evidence)
{
    const uint8_t *at = bytes.data, *end = at + bytes.size;
    while (at < end && (at = memmem(at, (size_t)(end - at), sync_point, sizeof(sync_point))) &&
           at < bytes.data + limit) {
        at += sizeof(sync_point);
        if (at < end && *at >= 0x20)
            continue;
        evidence->syncs++;
        read_after_sync((struct at_span){at, (size_t)(end - at)}, evidence);
    }
}

static struct evidence examine(struct at_span bytes, enum at_framing framing, uint8_t id,
                               size_t enough)
{
    enum {
        TAIL = sizeof(sync_point) + AFTER_SYNC,
        CHUNK = 4096
    };
    struct evidence evidence = {0};
    struct at_deframer deframer = at_deframer_start(framing, bytes);
    uint8_t room[TAIL + CHUNK];
    for (size_t size = 0; evidence.syncs < enough;) {
        struct at_span read = at_deframer_read(&deframer, id, room + size, CHUNK);
        if (read.size)
            memmove(room + size, read.data, read.size);
        size += read.size;
        size_t kept = read.size ? AT_MIN(size, TAIL) : 0;
        find_syncs((struct at_span){room, size}, size - kept, &evidence);
        if (!read.size)
            break;
        memmove(room, room + size - kept, kept);
        size = kept;
    }
    return evidence;
}

bool at_sniff_source(struct at_span bytes, enum at_framing framing, uint8_t id,
                     struct at_unit_config *ret)
{
    enum {
        CYCLE_COUNTS = 1 << 4,
        CONTEXT_IDS = 1 << 6,
        VMIDS = 1 << 7,
        VMID_SIZE_SHIFT = 10,
        MINOR_VERSION_SHIFT = 4,
    };
    bytes.size = AT_MIN(bytes.size, MOST_SEARCHED);
    struct evidence evidence = examine(bytes, framing, id, ENOUGH_SYNCS);
    *ret = at_unit_common(AT_PROTOCOL_ETMV4);
    uint32_t *options = &ret->registers[AT_TRCCONFIGR], *sizes = &ret->registers[AT_TRCIDR2];
    *options |= evidence.cycle_counts ? CYCLE_COUNTS : 0;
    if (evidence.wide_vmids || evidence.narrow_vmids)
        *options = (*options | VMIDS) & ~(evidence.context_ids ? 0U : CONTEXT_IDS);
    /* Raw trace mostly comes from a TRBE, and those CPUs have wide VMIDs. */
    if (evidence.wide_vmids + (framing == AT_FRAMING_RAW) > evidence.narrow_vmids) {
        *sizes = (*sizes & ~(31U << VMID_SIZE_SHIFT)) | 4 << VMID_SIZE_SHIFT;
        /* ETMv4.0 has no such VMIDs, and 4.3 adds the packet with which a TRBE pads. */
        ret->registers[AT_TRCIDR1] |= 3 << MINOR_VERSION_SHIFT;
    }
    return evidence.syncs;
}

/* Frames name their source only now and then, so those at the base may rely on the last ones. */
bool at_sniff_source_at_base(struct at_span ring, enum at_framing framing, uint8_t id,
                             struct at_unit_config *ret)
{
    enum {
        REACH = 4096
    };
    uint8_t joined[2 * REACH];
    size_t size = AT_MIN(ring.size, REACH);
    bool may_wrap =
        framing == AT_FRAMING_RAW || (framing == AT_FRAMING_MEMORY && ring.size % FRAME == 0);
    if (!may_wrap)
        return false;
    memcpy(joined, ring.data + ring.size - size, size);
    memcpy(joined + size, ring.data, size);
    return at_sniff_source((struct at_span){joined, 2 * size}, framing, id, ret);
}

struct layout_candidate {
    struct at_frame_layout layout;
    struct at_span bytes;
    struct at_survey survey;
    size_t ids, syncs;
    bool placed;
    bool is_noisy; /* most of its bytes are under ids that have no sync point */
};

/* Frames that open with an id and a sync are trace, however much old memory follows them. */
static bool opens_with_sync(const struct layout_candidate *candidate)
{
    struct at_span bytes = candidate->bytes;
    return candidate->layout.framing == AT_FRAMING_MEMORY && !candidate->layout.start &&
           bytes.size >= FRAME && bytes.data[0] & 1 &&
           !memcmp(bytes.data + 1, sync_point, ASYNC_SIZE);
}

static void survey(struct layout_candidate *candidate, struct at_span window)
{
    size_t start = AT_MIN(candidate->layout.start, window.size);
    candidate->bytes = (struct at_span){window.data + start, window.size - start};
    struct at_deframer deframer = at_deframer_start(candidate->layout.framing, candidate->bytes);
    while (deframer.at < deframer.end)
        at_deframer_survey(&deframer, SIZE_MAX, &candidate->survey);
    for (size_t id = 0; id < AT_TRACE_IDS; id++)
        candidate->ids += candidate->survey.source_bytes[id] != 0;
}

/* Any bytes read as frames have a hundred ids, so the busiest are tried before the rest. */
static bool is_promising(const struct layout_candidate *candidate)
{
    if (candidate->ids <= 2 * FIRST_TRIES || opens_with_sync(candidate))
        return true;
    struct at_survey left = candidate->survey;
    for (int i = 0; i < FIRST_TRIES; i++) {
        uint8_t busiest = 0;
        for (uint8_t id = 1; id < (uint8_t)AT_TRACE_IDS; id++)
            busiest = left.source_bytes[id] > left.source_bytes[busiest] ? id : busiest;
        if (examine(candidate->bytes, candidate->layout.framing, busiest, 1).syncs)
            return true;
        left.source_bytes[busiest] = 0;
    }
    return false;
}

/* Raw trace read as frames may show a sync point by chance, among many ids that have none. */
static void count_syncs(struct layout_candidate *candidate)
{
    size_t silent_ids = 0;
    uint64_t good = 0, other = 0;
    for (uint8_t id = 0; id < (uint8_t)AT_TRACE_IDS; id++) {
        uint64_t size = candidate->survey.source_bytes[id];
        struct evidence evidence = {0};
        if (size >= sizeof(sync_point))
            evidence = examine(candidate->bytes, candidate->layout.framing, id, SIZE_MAX);
        size_t syncs = evidence.syncs;
        candidate->placed |= evidence.placed;
        candidate->syncs += syncs;
        silent_ids += size && !syncs;
        *(syncs ? &good : &other) += size;
    }
    candidate->is_noisy =
        good < other && silent_ids > 4 * candidate->syncs && !opens_with_sync(candidate);
}

/* A port sends syncs singly or in any number; a driver's barrier is a whole frame of them. */
static bool has_port_sync(struct at_span window)
{
    const uint8_t *first = memmem(window.data, window.size, full_sync, sizeof(full_sync));
    const uint8_t *at = first, *end = window.data + window.size;
    while (at && end - at >= (ptrdiff_t)sizeof(full_sync) &&
           !memcmp(at, full_sync, sizeof(full_sync)))
        at += sizeof(full_sync);
    return first && (at - first) % FRAME;
}

/* The layouts, likeliest first, since a tie goes to the first. */
static void list_layouts(struct at_span window, size_t excess, struct layout_candidate *list)
{
    bool port = has_port_sync(window);
    struct layout_candidate *frames = list + (port ? 2 : 0), *ports = list + (port ? 0 : FRAME);
    for (size_t start = 0; start < FRAME; start++)
        frames[start].layout = (struct at_frame_layout){AT_FRAMING_MEMORY, start};
    /* A buffer that lost its start still ends with a whole frame. */
    frames[excess].layout.start = 0;
    frames[0].layout.start = excess;
    if (excess > 1) {
        frames[excess].layout.start = 1;
        frames[1].layout.start = 0;
    }
    ports[0].layout.framing = AT_FRAMING_PORT;
    ports[1].layout.framing = AT_FRAMING_DSTREAM;
    list[FRAME + 2].layout.framing = AT_FRAMING_RAW;
}

static bool is_better(const struct layout_candidate *candidate, const struct layout_candidate *best)
{
    if (!best || candidate->syncs != best->syncs)
        return candidate->syncs > (best ? best->syncs : 0);
    if (candidate->is_noisy != best->is_noisy)
        return best->is_noisy;
    /* Read as plain port data, a probe's own bytes break frames and make up ids. */
    return candidate->layout.framing == AT_FRAMING_DSTREAM &&
           best->layout.framing == AT_FRAMING_PORT &&
           candidate->survey.gaps + candidate->ids < best->survey.gaps + best->ids;
}

static bool sniff_window(struct at_span window, size_t excess, enum at_framing framing, bool strict,
                         struct at_frame_layout *ret)
{
    struct layout_candidate list[FRAME + 3] = {0}, *best = NULL;
    list_layouts(window, excess, list);
    for (struct layout_candidate *candidate = list; candidate < list + AT_COUNT(list);
         candidate++) {
        if (framing != AT_FRAMINGS && framing != candidate->layout.framing)
            continue;
        survey(candidate, window);
        if (!is_promising(candidate))
            continue;
        count_syncs(candidate);
        best = is_better(candidate, best) ? candidate : best;
    }
    if (!best || (strict && !best->placed) || (best->is_noisy && best->syncs == 1))
        return false;
    *ret = best->layout;
    return true;
}

static bool sniff(struct at_span bytes, enum at_framing framing, bool strict,
                  struct at_frame_layout *ret)
{
    size_t at = 0;
    while (at < bytes.size && !bytes.data[at])
        at++;
    at = (at - AT_MIN(at, FRAME)) / 512 * 512;
    for (int i = 0; i < MOST_WINDOWS && at < bytes.size; i++, at += WINDOW_STEP) {
        struct at_span window = {bytes.data + at, AT_MIN(bytes.size - at, WINDOW)};
        if (memmem(window.data, window.size, sync_point, UNBROKEN_ZEROS) &&
            sniff_window(window, bytes.size % FRAME, framing, strict, ret))
            return true;
    }
    /* A unit that traces only events sends no trace info. */
    if ((framing != AT_FRAMINGS && framing != AT_FRAMING_RAW) || bytes.size <= ASYNC_SIZE ||
        memcmp(bytes.data, sync_point, ASYNC_SIZE) != 0 ||
        bytes.data[ASYNC_SIZE] >> 4 != EVENT >> 4)
        return false;
    *ret = (struct at_frame_layout){AT_FRAMING_RAW, 0};
    return true;
}

bool at_sniff_layout(struct at_span bytes, enum at_framing framing, struct at_frame_layout *ret)
{
    return sniff(bytes, framing, false, ret);
}

struct at_span at_sniff_up_to_last_sync(struct at_span bytes)
{
    size_t end = bytes.size;
    for (size_t zeros = 0; end && zeros < UNBROKEN_ZEROS; end--)
        zeros = bytes.data[end - 1] ? 0 : zeros + 1;
    /* Other sources' frames may come between a sync point and the context that follows it. */
    bytes.size = AT_MIN(bytes.size, end + WINDOW);
    return bytes;
}

bool at_sniff_is_trace(struct at_span bytes)
{
    struct at_frame_layout layout;
    return sniff(bytes, AT_FRAMINGS, true, &layout);
}
