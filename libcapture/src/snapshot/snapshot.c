#include "snapshot/snapshot.h"

#include "config/yaml.h"
#include "snapshot/device.h"
#include "storage.h"
#include "support/buffer.h"
#include "support/text.h"

enum {
    MOST_DEVICES = 4096,
    MOST_BUFFERS = 4096,
    MOST_DUMPS = 1 << 16,
    NAMES_SHOWN = 3,
};

struct core {
    const char *name;
    enum at_architecture architecture;
};

/* Files of one kind that could not be read, for a single warning. */
struct absent {
    struct at_strings paths;
    struct at_buffer names;
};

struct snapshot_reader {
    struct at_capture *capture;
    struct at_arena *arena;
    const char *directory;
    struct at_ini top, trace;
    AT_VECTOR(struct core) cores; /* by CPU number */
    struct absent devices, dumps, buffers;
    size_t dump_count;
};

static void reader_deinit(struct snapshot_reader *reader)
{
    at_ini_deinit(&reader->top);
    at_ini_deinit(&reader->trace);
    at_vector_deinit(&reader->cores);
    struct absent *kinds[] = {&reader->devices, &reader->dumps, &reader->buffers};
    for (size_t i = 0; i < AT_COUNT(kinds); i++) {
        at_strings_deinit(&kinds[i]->paths);
        at_buffer_deinit(&kinds[i]->names);
    }
}

/* Takes over the error that reading the file gave. */
static struct at_error *note_absent(struct absent *absent, const char *path, struct at_error *error)
{
    if (error == at_error_no_memory())
        return error;
    at_error_destroy(error);
    size_t before = absent->paths.count;
    AT_TRY_ALLOC(at_strings_intern(&absent->paths, path, strlen(path)));
    if (absent->paths.count > before && before <= NAMES_SHOWN)
        at_buffer_printf(&absent->names, "%s%s", before ? ", " : "",
                         before < NAMES_SHOWN ? at_basename(path) : "...");
    return at_buffer_check(&absent->names);
}

static void warn_absent(struct snapshot_reader *reader, struct absent *absent, const char *code,
                        const char *what, const char *hint)
{
    size_t count = absent->paths.count;
    if (count)
        at_warn(&reader->capture->warnings, code, hint,
                "%zu %s%s of the snapshot %s missing or unreadable: %s", count, what,
                count == 1 ? "" : "s", count == 1 ? "is" : "are", at_buffer_string(&absent->names));
}

static struct at_error *lacks(const struct at_ini *ini, const char *section, const char *key)
{
    return at_error_with_hint(
        at_error_create("%s: [%.60s] has no value for '%s'", ini->path, section, key),
        "add it, or export the snapshot again");
}

/* The entries from `first` up to `end` are those of one dump section. */
static struct at_error *read_dump(struct snapshot_reader *reader, const struct at_ini *device,
                                  size_t first, size_t end)
{
    const struct at_ini part = {.path = device->path,
                                .entries = {device->entries.items + first, end - first, 0}};
    const char *section = part.entries.items->section, *file = at_ini_text(&part, section, "file");
    if (!file || !at_ini_text(&part, section, "address"))
        return lacks(device, section, file ? "address" : "file");
    if (++reader->dump_count > MOST_DUMPS)
        return at_error_create("%s: more than %d memory dumps, which is the limit", device->path,
                               MOST_DUMPS);
    uint64_t address = 0, offset = 0, length = 0;
    AT_TRY(at_ini_number(device, at_ini_find(&part, section, "address"), &address));
    AT_TRY(at_ini_number(device, at_ini_find(&part, section, "offset"), &offset));
    AT_TRY(at_ini_number(device, at_ini_find(&part, section, "length"), &length));
    const char *path = at_snapshot_path(reader->arena, reader->directory, file);
    AT_TRY_ALLOC(path);
    struct at_error *error =
        at_wiring_add_dump(reader->capture, path, address, offset, length ?: UINT64_MAX);
    return error ? note_absent(&reader->dumps, path, error) : NULL;
}

static struct at_error *read_dumps(struct snapshot_reader *reader, const struct at_ini *device)
{
    const struct at_ini_entry *entries = device->entries.items;
    for (size_t first = 0, end = 0; first < device->entries.count; first = end) {
        while (end < device->entries.count && at_ini_in(&entries[end], entries[first].section))
            end++;
        if (strncasecmp(entries[first].section, "dump", strlen("dump")) == 0)
            AT_TRY(read_dump(reader, device, first, end));
    }
    return NULL;
}

static struct at_error *add_core(struct snapshot_reader *reader, const char *name, const char *type)
{
    struct at_cpu cpu = {.number = (int32_t)reader->cores.count};
    AT_TRY_ALLOC(at_vector_push(&reader->capture->cpus, cpu));
    AT_TRY_ALLOC(
        at_vector_push(&reader->cores, (struct core){name, at_snapshot_architecture(type)}));
    return NULL;
}

static struct at_error *read_device(struct snapshot_reader *reader, const char *file)
{
    const char *path = at_snapshot_path(reader->arena, reader->directory, file);
    AT_TRY_ALLOC(path);
    AT_AUTO(at_closep) int fd = -1;
    struct at_error *error = at_open_regular(path, &fd);
    if (error)
        return note_absent(&reader->devices, path, error);
    AT_AUTO(at_ini_deinit) struct at_ini device = {0};
    AT_TRY(at_ini_init(&device, path));
    const char *name = at_ini_text(&device, "device", "name");
    const char *class = at_ini_text(&device, "device", "class") ?: "";
    if (!name)
        return lacks(&device, "device", "name");
    AT_TRY_ALLOC(name = at_arena_string(reader->arena, name, strlen(name)));
    if (strcasecmp(class, "core") == 0) {
        AT_TRY(add_core(reader, name, at_ini_text(&device, "device", "type")));
    } else if (strcasecmp(class, "trace_source") == 0) {
        struct at_unit unit = {.name = name, .cpu = AT_NONE};
        AT_TRY(at_snapshot_read_source(&device, &unit));
        AT_TRY(at_wiring_add_unit(reader->capture, unit, AT_NONE));
    }
    return read_dumps(reader, &device);
}

static struct at_error *read_devices(struct snapshot_reader *reader)
{
    size_t count = 0;
    at_vector_for_each (entry, &reader->top.entries) {
        if (!at_ini_in(entry, "device_list") || !*entry->value)
            continue;
        if (++count > MOST_DEVICES)
            return at_error_create("%s: more than %d devices, which is the limit", reader->top.path,
                                   MOST_DEVICES);
        AT_TRY(read_device(reader, entry->value));
    }
    return NULL;
}

static struct at_error *read_format(const struct at_ini *trace, const char *section,
                                    enum at_framing *ret)
{
    static const char *const formats[AT_FRAMINGS] = {
        [AT_FRAMING_MEMORY] = "coresight",
        [AT_FRAMING_DSTREAM] = "dstream_coresight",
        [AT_FRAMING_RAW] = "source_data",
    };
    const struct at_ini_entry *entry = at_ini_find(trace, section, "format");
    size_t index = AT_FRAMING_MEMORY;
    struct at_error *error =
        entry ? at_choose_any_case(AT_CHOICES("format", formats), entry->value, &index) : NULL;
    *ret = (enum at_framing)index;
    return error ? at_error_with_place(error, "%s: line %u", trace->path, entry->line) : NULL;
}

static struct at_error *read_buffer(struct snapshot_reader *reader, const char *section)
{
    const char *name = at_ini_text(&reader->trace, section, "name") ?: section;
    const char *file = at_ini_text(&reader->trace, section, "file");
    if (!file)
        return lacks(&reader->trace, section, "file");
    const char *path = at_snapshot_path(reader->arena, reader->directory, file);
    AT_TRY_ALLOC(path);
    struct at_sink sink = {at_arena_string(reader->arena, name, strlen(name)), at_basename(path),
                           0};
    AT_TRY(read_format(&reader->trace, section, &sink.framing));
    struct at_span bytes;
    struct at_error *error = at_capture_map(reader->capture, path, &bytes);
    int32_t index;
    return error ? note_absent(&reader->buffers, path, error)
                 : at_wiring_add_buffer(reader->capture, bytes, sink, &index);
}

static struct at_error *read_buffers(struct snapshot_reader *reader)
{
    const char *list = at_ini_text(&reader->trace, "trace_buffers", "buffers");
    if (!list)
        return lacks(&reader->trace, "trace_buffers", "buffers");
    for (size_t count = 0; *(list += strspn(list, ", \t")); list += strcspn(list, ",")) {
        size_t length = strcspn(list, ",");
        while (list[length - 1] == ' ' || list[length - 1] == '\t')
            length--;
        if (++count > MOST_BUFFERS)
            return at_error_create("%s: more than %d buffers, which is the limit",
                                   reader->trace.path, MOST_BUFFERS);
        const char *section = at_arena_string(&reader->trace.arena, list, length);
        AT_TRY_ALLOC(section);
        AT_TRY(read_buffer(reader, section));
    }
    if (!reader->capture->streams.count)
        return at_error_with_hint(at_error_create("%s: no trace buffer can be read: %s",
                                                  reader->trace.path,
                                                  at_buffer_string(&reader->buffers.names)),
                                  "copy the whole snapshot directory");
    return NULL;
}

static void connect_core(const struct snapshot_reader *reader, struct at_unit *unit)
{
    at_vector_for_each (entry, &reader->trace.entries) {
        if (!at_ini_in(entry, "core_trace_sources") || strcasecmp(entry->value, unit->name) != 0)
            continue;
        at_vector_for_each (core, &reader->cores) {
            if (unit->cpu == AT_NONE && strcasecmp(core->name, entry->key) == 0) {
                unit->cpu = (int32_t)(core - reader->cores.items);
                unit->config.architecture = core->architecture;
            }
        }
        if (unit->cpu == AT_NONE && !reader->devices.paths.count)
            at_warn(&reader->capture->warnings, "unknown-core",
                    "check `name` and `class=core` in that device's file",
                    "%s: line %u: no core is named '%s', so the CPU of %s is unknown",
                    reader->trace.path, entry->line, entry->key, unit->name);
        return;
    }
}

static int32_t find_sink(const struct snapshot_reader *reader, const struct at_unit *unit)
{
    const struct at_wiring *wiring = &reader->capture->storage->wiring;
    const char *buffer = at_ini_text(&reader->trace, "source_buffers", unit->name);
    at_vector_for_each (sink, &wiring->sinks) {
        if (buffer && strcasecmp(sink->name, buffer) == 0)
            return (int32_t)(sink - wiring->sinks.items);
    }
    return AT_NONE;
}

static void connect_units(struct snapshot_reader *reader)
{
    struct at_capture *capture = reader->capture;
    struct at_wiring *wiring = &capture->storage->wiring;
    bool listed = false;
    at_vector_for_each (entry, &reader->trace.entries)
        listed |= at_ini_in(entry, "source_buffers");
    for (size_t i = 0; i < capture->units.count; i++) {
        struct at_unit *unit = &capture->units.items[i];
        connect_core(reader, unit);
        /* With one buffer, the list of sources may be left out. */
        wiring->unit_sinks.items[i] =
            !listed && wiring->sinks.count == 1 ? 0 : find_sink(reader, unit);
    }
}

static struct at_error *read_index(struct snapshot_reader *reader, const char *path)
{
    const char *name = at_basename(path);
    reader->directory =
        name == path ? "." : at_arena_string(reader->arena, path, (size_t)(name - path - 1));
    AT_TRY_ALLOC(reader->directory);
    AT_TRY(at_ini_init(&reader->top, path));
    const char *metadata = at_ini_text(&reader->top, "trace", "metadata");
    if (!metadata)
        return at_error_with_hint(
            at_error_create("%s: not a snapshot with trace: [trace] names no 'metadata' file",
                            path),
            "name the snapshot's directory, and export it with trace included");
    const char *trace = at_snapshot_path(reader->arena, reader->directory, metadata);
    AT_TRY_ALLOC(trace);
    return at_ini_init(&reader->trace, trace);
}

struct at_error *at_snapshot_read(struct at_capture *capture, const char *path)
{
    AT_AUTO(reader_deinit)
    struct snapshot_reader reader = {.capture = capture, .arena = &capture->storage->arena};
    capture->trace = AT_TRACE_ETM;
    capture->recording.container = "snapshot";
    AT_TRY(read_index(&reader, path));
    AT_TRY(read_devices(&reader));
    AT_TRY(read_buffers(&reader));
    connect_units(&reader);
    capture->recording.cpu_count = (uint32_t)reader.cores.count;
    capture->recording.incomplete = reader.buffers.paths.count > 0;
    warn_absent(&reader, &reader.dumps, "missing-binary", "memory dump",
                "put the files in the snapshot's directory, or give the code with --elf");
    warn_absent(&reader, &reader.devices, "missing-file", "device file",
                "copy the whole directory, or describe the trace units with --config");
    warn_absent(&reader, &reader.buffers, "missing-file", "trace buffer",
                "copy the whole directory");
    return NULL;
}
