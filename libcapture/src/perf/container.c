/* The three forms of perf.data: a file, a pipe's stream, and a directory. */
#include <unistd.h>

#include "detect.h"
#include "perf/perf.h"
#include "perf/reader.h"
#include "support/buffer.h"

enum {
    PIPE_HEADER_SIZE = 16,
    SECTION_SIZE = 16,
    FEATURE_WORDS = 4,
    SIMPLEPERF_MAPS = 134,
    MOST_PARTS = 1 << 16,
};

/* Reads an offset and a size, and gives that part of the file. */
static struct at_cursor read_section(struct at_cursor *cursor, struct at_cursor file)
{
    at_cursor_seek(&file, at_cursor_u64(cursor));
    struct at_cursor section = at_cursor_slice(&file, at_cursor_u64(cursor));
    section.overrun |= cursor->overrun;
    return section;
}

static struct at_error *read_attrs(struct at_perf_reader *reader, struct at_cursor *header,
                                   struct at_cursor file)
{
    uint64_t entry_size = at_cursor_u64(header);
    struct at_cursor table = read_section(header, file);
    if (table.overrun || entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE)
        return at_error_create("offset 0x10: the table of events is damaged, or cut off");
    size_t id_bytes = 0;
    while (at_cursor_left(&table) >= entry_size) {
        struct at_cursor attr = at_cursor_slice(&table, entry_size - SECTION_SIZE);
        struct at_cursor ids = read_section(&table, file);
        id_bytes += ids.bytes.size;
        if (id_bytes > file.bytes.size)
            return at_error_create("offset 0x18: the events' lists of ids overlap");
        AT_TRY(at_perf_add_attr(reader, attr, ids));
    }
    return NULL;
}

/* `table` is at the list of sections. simpleperf's initial mappings are records, for later. */
static struct at_error *read_features(struct at_perf_reader *reader, struct at_cursor *header,
                                      struct at_cursor table, struct at_cursor *ret_maps)
{
    for (uint64_t word = 0; word < FEATURE_WORDS; word++) {
        for (uint64_t bits = at_cursor_u64(header); bits; bits &= bits - 1) {
            uint64_t bit = 64 * word + (uint64_t)__builtin_ctzll(bits);
            struct at_cursor section = read_section(&table, table);
            if (section.overrun)
                at_perf_warn_damage(reader, "the file is cut off after its records, so build ids "
                                            "or other facts about the recording are missing");
            else
                AT_TRY(at_perf_read_feature(reader, bit, section));
            if (section.bytes.size)
                reader->end = AT_MAX(reader->end, (size_t)(section.bytes.data - table.bytes.data) +
                                                      section.bytes.size);
            if (bit == SIMPLEPERF_MAPS && !section.overrun)
                *ret_maps = section;
        }
    }
    return NULL;
}

static struct at_error *read_file(struct at_perf_reader *reader, struct at_cursor *header)
{
    struct at_cursor file = *header, maps = {0};
    AT_TRY(read_attrs(reader, header, file));
    uint64_t start = at_cursor_u64(header), size = at_cursor_u64(header);
    at_cursor_take(header, SECTION_SIZE);
    if (header->overrun || start > file.bytes.size)
        return at_error_create("offset 0x28: the file ends before its records start");

    struct at_cursor records = file;
    at_cursor_seek(&records, start);
    if (!size && at_cursor_left(&records)) {
        at_perf_warn_damage(reader, "the recorder did not finish the file, so it has no build ids, "
                                    "and its end may be missing");
    } else if (size > at_cursor_left(&records)) {
        at_perf_warn_damage(reader,
                            "the file is cut off: it lacks %llu bytes of records, and its "
                            "build ids",
                            (unsigned long long)(size - at_cursor_left(&records)));
    } else {
        records.bytes.size = start + size;
        reader->end = start + size;
        at_cursor_seek(&file, start + size);
        AT_TRY(read_features(reader, header, file, &maps));
    }
    AT_TRY(at_perf_walk(reader, maps, "the list of initial mappings"));
    AT_TRY(at_perf_walk_unpacked(reader));
    return at_perf_walk(reader, records, "the file");
}

static struct at_error *read_directory(struct at_perf_reader *reader, const char *directory)
{
    struct at_capture *capture = reader->capture;
    const char *kcore = at_arena_printf(&capture->storage->arena, "%s/kcore_dir", directory);
    AT_TRY_ALLOC(kcore);
    capture->recording.kcore_dir = access(kcore, F_OK) == 0 ? kcore : NULL;
    capture->recording.container = "perf.data (directory)";
    for (int part = 0; part < MOST_PARTS; part++) {
        const char *path = at_arena_printf(&capture->storage->arena, "%s/data.%d", directory, part);
        AT_TRY_ALLOC(path);
        if (access(path, F_OK) != 0)
            break;
        struct at_cursor records = {.swapped = reader->swapped};
        AT_TRY(at_capture_map(capture, path, &records.bytes));
        AT_TRY(at_perf_walk(reader, records, path));
        AT_TRY(at_perf_walk_unpacked(reader));
    }
    return NULL;
}

/* Whatever follows a whole file is never read, and in a stream another header is a damaged record.
 */
static struct at_error *check_single(const struct at_perf_reader *reader, struct at_span bytes)
{
    size_t start = reader->capture->recording.incomplete ? reader->doubtful : reader->end;
    size_t second = at_perf_find_header(bytes, AT_MAX(start, AT_PERF_MAGIC_SIZE));
    if (second == SIZE_MAX)
        return NULL;
    return at_error_with_hint(
        at_error_create("offset 0x%zx: a second capture is joined to the first", second),
        "split them with `head -c %zu` and `tail -c +%zu`; `armtrace stats A B` adds captures up",
        second, second + 1);
}

static struct at_error *read_records(struct at_perf_reader *reader, struct at_span bytes,
                                     const char *directory)
{
    struct at_recording *recording = &reader->capture->recording;
    if (!at_perf_has_magic(bytes))
        return at_error_create("offset 0: not a perf.data: it does not start with PERFILE2");
    reader->swapped = bytes.data[0] == '2';
    struct at_cursor header = {
        .bytes = bytes, .position = AT_PERF_MAGIC_SIZE, .swapped = reader->swapped};
    bool pipe = at_cursor_u64(&header) == PIPE_HEADER_SIZE;
    recording->container = pipe ? "perf.data (pipe)" : "perf.data";
    reader->file = bytes.data;
    reader->end = bytes.size;
    reader->doubtful = bytes.size;
    AT_TRY(pipe ? at_perf_walk(reader, header, "the stream") : read_file(reader, &header));
    AT_TRY(check_single(reader, bytes));
    AT_TRY(at_perf_walk_unpacked(reader));
    if (directory)
        AT_TRY(read_directory(reader, directory));
    if (reader->simpleperf)
        recording->container = "simpleperf";
    at_vector_for_each (attr, &reader->attrs)
        AT_TRY_ALLOC(!attr->name || at_vector_push(&recording->event_names, attr->name));
    return at_perf_inflate_buffers(reader);
}

static struct at_error *no_arm_trace(const struct at_perf_reader *reader)
{
    const struct at_recording *recording = &reader->capture->recording;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    if (recording->incomplete && !reader->trace_type)
        at_buffer_text(&text, "that is cut off or damaged before any Arm trace");
    else
        at_buffer_printf(&text, "with no Arm trace%s",
                         reader->trace_type ? ", only AUX trace of another kind" : "");
    for (size_t i = 0; i < recording->event_names.count && i < 4; i++)
        at_buffer_printf(&text, "%s%s", i ? ", " : "; its events are ",
                         recording->event_names.items[i]);
    if (recording->architecture)
        at_buffer_printf(&text, "; it was recorded on %s", recording->architecture);
    return at_error_with_hint(at_error_create("it is a perf.data %s", at_buffer_string(&text)),
                              "%s", at_recording_hint);
}

/* The conversion of ticks leads to perf's own clock, and no record relates that to another. */
static void check_clock(const struct at_perf_reader *reader)
{
    struct at_clock *clock = &reader->capture->clock;
    at_vector_for_each (attr, &reader->attrs) {
        if (attr->flags & AT_ATTR_USE_CLOCKID)
            *clock = (struct at_clock){.is_foreign = true};
    }
}

static struct at_error *describe_trace(struct at_perf_reader *reader)
{
    struct at_capture *capture = reader->capture;
    if (reader->trace_type != AT_PERF_SPE && reader->trace_type != AT_PERF_CORESIGHT)
        return no_arm_trace(reader);
    check_clock(reader);
    AT_TRY(at_perf_make_streams(reader));
    AT_TRY(reader->trace_type == AT_PERF_SPE ? at_perf_describe_spe(reader)
                                             : at_perf_describe_coresight(reader));
    if (!capture->bytes)
        at_warn(&capture->warnings, "empty-trace",
                "record for longer, and check that the event's filters let the workload through",
                "the capture was set up for trace, but holds none");
    if (capture->recording.lost_records)
        at_warn(
            &capture->warnings, "lost-records",
            "give perf a larger ring buffer, as with `sudo perf record -m 1024`",
            "the kernel dropped %llu records, so some mappings and context switches may be unknown",
            (unsigned long long)capture->recording.lost_records);
    return NULL;
}

static void reader_deinit(struct at_perf_reader *reader)
{
    at_vector_deinit(&reader->attrs);
    at_map_deinit(&reader->ids);
    at_vector_deinit(&reader->pmus);
    at_vector_deinit(&reader->reports);
    at_vector_deinit(&reader->buffers);
    at_vector_deinit(&reader->hardware_ids);
    at_vector_deinit(&reader->index);
    at_perf_inflater_destroy(reader->inflater);
}

struct at_error *at_perf_read(struct at_capture *capture, struct at_span bytes,
                              const char *directory)
{
    AT_AUTO(reader_deinit)
    struct at_perf_reader reader = {.capture = capture,
                                    .ids = AT_MAP_INIT(uint64_t, struct at_perf_id)};
    struct at_error *error = read_records(&reader, bytes, directory);
    if (!error)
        error = describe_trace(&reader);
    if (error && !at_error_hint(error))
        error = at_error_with_hint(error, "copy the file again, or record it again");
    return error ? at_error_with_place(error, "%s", capture->name) : NULL;
}
