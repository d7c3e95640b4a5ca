#include "bare/bare.h"

#include <inttypes.h>

#include "bare/sniff.h"
#include "config/topology.h"
#include "storage.h"
#include "support/buffer.h"
#include "support/text.h"

static const char assumed_hint[] =
    "if the result looks wrong, describe the hardware in a file for --config; "
    "`armtrace info --emit-config` writes one to start from";

/* "trbe0" names trbe0.bin. */
static bool names_file(const struct at_topology_sink *sink, const char *file)
{
    size_t length = strlen(sink->name);
    if (sink->file && strcasecmp(at_basename(sink->file), file) == 0)
        return true;
    return strncasecmp(sink->name, file, length) == 0 && (!file[length] || file[length] == '.');
}

/* The sink that names the file, else the only one that names none, else the only one. */
static struct at_error *choose_sink(const struct at_capture *capture,
                                    const struct at_topology_sink **ret)
{
    const struct at_topology *topology = at_config_topology(capture->storage->options->config);
    size_t open = 0;
    *ret = topology->sinks.count ? topology->sinks.items : NULL;
    at_vector_for_each (sink, &topology->sinks) {
        bool named = names_file(sink, at_basename(capture->name));
        if (named || !sink->file)
            *ret = sink;
        if (named)
            return NULL;
        open += !sink->file;
    }
    if (open == 1 || topology->sinks.count <= 1)
        return NULL;
    return at_error_with_hint(
        at_error_create("%s: the topology has %zu sinks, and does not say which wrote this buffer",
                        capture->name, topology->sinks.count),
        "add `file: %s` to that sink", at_basename(capture->name));
}

/* A sink's RWP register holds an address, or the low half of one. */
static struct at_error *pointer_offset(const struct at_capture *capture, uint64_t pointer,
                                       const uint64_t *base_address, size_t *ret)
{
    size_t size = capture->sink_dump.bytes.size;
    uint64_t offset = pointer;
    if (pointer > size && base_address)
        offset =
            pointer > UINT32_MAX ? pointer - *base_address : (uint32_t)(pointer - *base_address);
    *ret = (size_t)offset;
    if (offset <= size)
        return NULL;
    if (base_address)
        return at_error_with_hint(
            at_error_create("%s: the write pointer %#" PRIx64
                            " is outside the buffer, which has %#zx bytes from %#" PRIx64,
                            capture->name, pointer, size, *base_address),
            "dump the whole buffer, starting at its base address");
    return at_error_with_hint(
        at_error_create("%s: the write pointer %#" PRIx64 " is past the buffer's %#zx bytes",
                        capture->name, pointer, size),
        "if it is an address, subtract the buffer's base address (an ETR has that in DBALO and "
        "DBAHI), or give the base as the sink's `base_address` in a file for --config");
}

static struct at_error *check_pointer(const struct at_capture *capture,
                                      struct at_frame_layout layout)
{
    size_t offset = capture->sink_dump.write_pointer;
    if (offset == 0 || offset == capture->sink_dump.bytes.size || layout.framing == AT_FRAMING_RAW)
        return NULL;
    if (layout.framing != AT_FRAMING_MEMORY)
        return at_error_with_hint(
            at_error_create(
                "%s: data from a trace port is not a ring buffer, so it has no write pointer",
                capture->name),
            "leave the write pointer out");
    if (offset % AT_FRAME_SIZE == layout.start)
        return NULL;
    return at_error_with_hint(
        at_error_create("%s: the write pointer, at offset %#zx, is inside a frame", capture->name,
                        offset),
        "write hex with 0x; an ETB counts words, so multiply its pointer by 4; if the sink was not "
        "stopped, round it down to a multiple of 16");
}

static struct at_error *set_write_pointer(struct at_capture *capture,
                                          const struct at_topology_sink *given,
                                          const uint64_t *base_address,
                                          struct at_frame_layout layout)
{
    const uint64_t *pointer = capture->storage->options->write_pointer;
    if (!pointer && given && given->has_write_pointer)
        pointer = &given->write_pointer;
    if (given && given->has_base_address)
        base_address = &given->base_address;
    if (!pointer)
        return NULL;
    capture->sink_dump.has_write_pointer = true;
    AT_TRY(pointer_offset(capture, *pointer, base_address, &capture->sink_dump.write_pointer));
    return check_pointer(capture, layout);
}

struct at_error *at_bare_read(struct at_capture *capture, struct at_span bytes,
                              const uint64_t *base_address)
{
    const struct at_topology_sink *given;
    AT_TRY(choose_sink(capture, &given));
    enum at_framing framing = given ? given->framing : AT_FRAMINGS;
    struct at_frame_layout layout = {framing == AT_FRAMINGS ? AT_FRAMING_MEMORY : framing, 0};
    at_sniff_layout(bytes, framing, &layout);

    const char *file = at_basename(capture->name), *name = given ? given->name : "buffer";
    struct at_sink sink = {at_arena_string(&capture->storage->arena, name, strlen(name)), file,
                           layout.framing};
    int32_t index;
    AT_TRY(at_wiring_add_buffer(capture, bytes, sink, &index));
    capture->trace = AT_TRACE_ETM;
    capture->recording.container = "raw buffer";
    capture->storage->wiring.bare = true;
    struct at_stream *stream = capture->streams.items;
    stream->name = file;
    at_vector_for_each (block, &stream->blocks) {
        block->bytes = (struct at_span){bytes.data + layout.start, bytes.size - layout.start};
        block->stream_offset = capture->padding_bytes = layout.start;
    }
    capture->sink_dump.bytes = bytes;
    return set_write_pointer(capture, given, base_address, layout);
}

static struct at_error *assume_units(struct at_capture *capture, enum at_framing framing)
{
    if (!capture->streams.items->blocks.count)
        return NULL;
    struct at_span ring = capture->streams.items->blocks.items->bytes;
    struct at_span bytes = at_sniff_up_to_last_sync(ring);
    struct at_deframer deframer = at_deframer_start(framing, bytes);
    struct at_survey survey = {0};
    while (deframer.at < deframer.end)
        at_deframer_survey(&deframer, SIZE_MAX, &survey);
    uint8_t wanted = capture->storage->options->trace_id;
    bool raw = framing == AT_FRAMING_RAW;
    for (uint8_t id = 0; id < (uint8_t)AT_TRACE_IDS; id++) {
        struct at_unit unit = {.cpu = AT_NONE, .trace_id = raw ? wanted : id, .assumed = true};
        if (!survey.source_bytes[id])
            continue;
        bool has_sync = at_sniff_source(bytes, framing, id, &unit.config) ||
                        at_sniff_source_at_base(ring, framing, id, &unit.config);
        if (has_sync || unit.trace_id == wanted)
            AT_TRY(at_wiring_add_unit(capture, unit, 0));
    }
    return NULL;
}

static void describe_layout(struct at_buffer *text, const struct at_capture *capture,
                            enum at_framing framing)
{
    static const char *const layouts[AT_FRAMINGS] = {
        [AT_FRAMING_MEMORY] = "formatted frames",
        [AT_FRAMING_PORT] = "TPIU frames",
        [AT_FRAMING_DSTREAM] = "DSTREAM frames",
        [AT_FRAMING_RAW] = "one source without frames",
    };
    at_buffer_text(text, layouts[framing]);
    if (capture->padding_bytes)
        at_buffer_printf(text, " from offset %u", (unsigned)capture->padding_bytes);
}

static void describe_config(struct at_buffer *text, const struct at_unit_config *config)
{
    bool is_wide = (config->registers[AT_TRCIDR2] >> 10 & 31) == 4;
    at_buffer_printf(text, ", with VMIDs of %s", is_wide ? "4 bytes" : "1 byte");
    if (config->registers[AT_TRCIDR2] & AT_TRCIDR2_WAITS_ARE_BRANCHES)
        at_buffer_text(text, ", atoms for WFI and WFE");
    if (!(config->registers[AT_TRCIDR0] & AT_TRCIDR0_CYCLES_LACK_COMMITS))
        at_buffer_text(text, ", commits in cycle counts");
    bool has_stack = config->registers[AT_TRCCONFIGR] & AT_TRCCONFIGR_RETURN_STACK;
    at_buffer_printf(text, " and the return stack %s", has_stack ? "on" : "off");
}

static bool are_alike(const struct at_unit *a, const struct at_unit *b)
{
    return a->config.protocol == b->config.protocol &&
           !memcmp(a->config.registers, b->config.registers, sizeof(a->config.registers));
}

/* Neighbours that are alike share a phrase. */
static void describe_units(struct at_buffer *text, const struct at_capture *capture,
                           enum at_framing framing)
{
    const struct at_unit *end = capture->units.items + capture->units.count;
    const struct at_unit *first = end - capture->sink_dump.guessed_units;
    for (const char *lead = ", from"; first < end; lead = "; and from") {
        size_t count = 1;
        while (first + count < end && are_alike(first, first + count))
            count++;
        at_buffer_printf(text, "%s a typical %s", lead, at_protocol_title(first->config.protocol));
        const char *ids = count > 1 ? " at trace ids " : " at trace id ";
        for (size_t i = 0; framing != AT_FRAMING_RAW && i < count; i++)
            at_buffer_printf(text, "%s%#x", i ? ", " : ids, first[i].trace_id);
        describe_config(text, &first->config);
        first += count;
    }
}

struct at_error *at_capture_describe_guess(struct at_capture *capture)
{
    static const char opening[] =
        "a raw buffer does not describe the hardware that wrote it, so armtrace assumed ";
    enum at_framing framing = capture->storage->wiring.sinks.items->framing;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_buffer_text(&text, opening);
    describe_layout(&text, capture, framing);
    describe_units(&text, capture, framing);
    AT_TRY(at_buffer_check(&text));
    at_vector_for_each (warning, &capture->warnings.list) {
        if (!at_starts_with(warning->message, opening))
            continue;
        const char *message = at_arena_string(&capture->warnings.arena, text.data, text.size);
        AT_TRY_ALLOC(message);
        warning->message = message;
        return NULL;
    }
    at_warn(&capture->warnings, "assumed-topology", assumed_hint, "%s", at_buffer_string(&text));
    return at_buffer_check(&text);
}

struct at_error *at_bare_assume(struct at_capture *capture)
{
    const struct at_wiring *wiring = &capture->storage->wiring;
    enum at_framing framing = wiring->sinks.items->framing;
    const struct at_topology_sink *given;
    AT_TRY(choose_sink(capture, &given));
    bool described = false;
    at_vector_for_each (sink, &wiring->unit_sinks)
        described |= *sink != AT_NONE;
    if (described && given && given->framing != AT_FRAMINGS)
        return NULL;

    size_t first = capture->units.count;
    if (!described) {
        AT_TRY(assume_units(capture, framing));
        if (capture->units.count == first)
            return at_error_with_hint(
                at_error_create("%s: no ETMv4 or ETE sync point was found in it", capture->name),
                "if the sink is too small to hold a sync of each source, shorten the sync period "
                "(TRCSYNCPR); ETMv3, PTM and STM need their sink and trace units described in a "
                "file for --config");
    }
    capture->sink_dump.guessed_units = capture->units.count - first;
    return at_capture_describe_guess(capture);
}
