/* The sections that describe the machine and the recording. */
#include <stdio.h>

#include "perf/reader.h"
#include "support/buffer.h"
#include "support/text.h"

enum {
    FEATURE_BUILD_ID = 2,
    FEATURE_HOSTNAME = 3,
    FEATURE_OS_RELEASE = 4,
    FEATURE_VERSION = 5,
    FEATURE_ARCH = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_CPUID = 9,
    FEATURE_COMMAND_LINE = 11,
    FEATURE_EVENTS = 12,
    FEATURE_PMUS = 16,
    FEATURE_INDEX = 18,
    SIMPLEPERF_META = 129,

    /* In its own build-id records, perf uses the bit that the kernel reserves. */
    MISC_BUILD_ID_SIZE = PERF_RECORD_MISC_EXT_RESERVED,
};

/* A length, then padded text. NULL if it is empty. */
static const char *sized_string(struct at_cursor *cursor)
{
    struct at_cursor text = at_cursor_slice(cursor, at_cursor_u32(cursor));
    const char *string = at_perf_string(&text);
    return *string ? string : NULL;
}

struct at_error *at_perf_read_build_id(struct at_perf_reader *reader, struct at_perf_record *record)
{
    at_cursor_u32(&record->body);
    const uint8_t *bytes = at_cursor_take(&record->body, AT_BUILD_ID_MAX + 4);
    const char *path = at_perf_string(&record->body);
    if (!bytes || !*path)
        return NULL;
    size_t size = record->misc & MISC_BUILD_ID_SIZE ? bytes[AT_BUILD_ID_MAX] : AT_BUILD_ID_MAX;
    struct at_build_id id = at_build_id_from(bytes, size);
    if (at_build_id_equal(&id, &(struct at_build_id){0}))
        return NULL;
    return at_history_add_build_id(reader->capture->storage->history, path, &id);
}

static struct at_error *read_build_ids(struct at_perf_reader *reader, struct at_cursor *section)
{
    for (;;) {
        struct at_perf_record record = {.type = at_cursor_u32(section)};
        record.misc = at_cursor_u16(section);
        uint64_t size = at_cursor_u16(section);
        record.body = at_cursor_slice(section, size - sizeof(struct perf_event_header));
        if (section->overrun)
            return NULL;
        AT_TRY(at_perf_read_build_id(reader, &record));
    }
}

/* Without "--", the workload starts at a word that is neither an option nor an option's value. */
static bool starts_workload(const char *previous, const char *word)
{
    if (*word == '-')
        return strcmp(word, "--") == 0;
    return previous && (*previous != '-' || strchr(previous, '='));
}

/* Short options can be joined, and long ones cut short, so this errs towards yes. */
static bool may_set_period(const char *word)
{
    if (strstr(word, "period="))
        return true;
    if (at_starts_with(word, "--"))
        return at_starts_with(word, "--cou");
    return *word == '-' && strchr(word, 'c');
}

static struct at_error *read_command_line(struct at_perf_reader *reader, struct at_cursor *section)
{
    struct at_recording *recording = &reader->capture->recording;
    AT_AUTO(at_buffer_deinit) struct at_buffer line = {0};
    bool has_period = false;
    bool own = true;             /* the recorder's arguments, not yet the workload's */
    const char *previous = NULL; /* from the first option on */
    for (uint32_t count = at_cursor_u32(section); count && !section->overrun; count--) {
        const char *word = sized_string(section);
        if (!word)
            continue;
        at_buffer_printf(&line, "%s%s", line.size ? " " : "", word);
        own &= !starts_workload(previous, word);
        previous = previous || *word == '-' ? word : NULL;
        has_period |= own && may_set_period(word);
        recording->snapshot_mode |=
            own && (at_starts_with(word, "-S") || at_starts_with(word, "--snapshot"));
    }
    AT_TRY(at_buffer_check(&line));
    if (line.size) {
        reader->default_period = !has_period;
        recording->command_line =
            at_arena_string(&reader->capture->storage->arena, line.data, line.size);
        AT_TRY_ALLOC(recording->command_line);
    }
    return NULL;
}

static void read_event_names(struct at_perf_reader *reader, struct at_cursor *section)
{
    uint32_t count = at_cursor_u32(section), attr_size = at_cursor_u32(section);
    for (size_t i = 0; i < count && i < reader->attrs.count && !section->overrun; i++) {
        at_cursor_take(section, attr_size);
        uint64_t ids = at_cursor_u32(section);
        reader->attrs.items[i].name = sized_string(section);
        at_cursor_take(section, ids * sizeof(uint64_t));
    }
}

static struct at_error *read_pmus(struct at_perf_reader *reader, struct at_cursor *section)
{
    for (uint32_t count = at_cursor_u32(section); count && !section->overrun; count--) {
        struct at_perf_pmu pmu = {.type = at_cursor_u32(section)};
        pmu.name = sized_string(section);
        AT_TRY_ALLOC(!pmu.name || reader->pmus.count >= AT_MOST_EVENTS ||
                     at_vector_push(&reader->pmus, pmu));
    }
    return NULL;
}

static int compare_offsets(const void *left, const void *right)
{
    return AT_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static struct at_error *read_index(struct at_perf_reader *reader, struct at_cursor *section)
{
    /* perf puts a count ahead of the pairs, and simpleperf does not. */
    at_cursor_take(section, at_cursor_left(section) % 16);
    while (at_cursor_left(section)) {
        AT_TRY_ALLOC(at_vector_push(&reader->index, at_cursor_u64(section)));
        at_cursor_u64(section);
    }
    at_vector_sort(&reader->index, compare_offsets);
    return NULL;
}

/* "cs-etm,8,0" on a line for each event. */
static struct at_error *read_simpleperf_events(struct at_perf_reader *reader, const char *lines)
{
    for (size_t i = 0; i < reader->attrs.count && *lines; i++) {
        const char *name =
            at_arena_string(&reader->capture->storage->arena, lines, strcspn(lines, ",\n"));
        AT_TRY_ALLOC(name);
        reader->attrs.items[i].name = name;
        lines += strcspn(lines, "\n");
        lines += *lines != '\0';
    }
    return NULL;
}

static struct at_error *read_simpleperf_meta(struct at_perf_reader *reader,
                                             struct at_cursor *section)
{
    while (at_cursor_left(section)) {
        const char *key = at_perf_string(section), *value = at_perf_string(section);
        if (strcmp(key, "simpleperf_version") == 0)
            reader->capture->recording.recorder_version = value;
        else if (strcmp(key, "event_type_info") == 0)
            AT_TRY(read_simpleperf_events(reader, value));
    }
    return NULL;
}

unsigned at_perf_release(const char *version)
{
    unsigned major, minor;
    /* NOLINTNEXTLINE(cert-err34-c): three digits cannot overflow. */
    if (!version || sscanf(version, "%3u.%3u", &major, &minor) != 2)
        return 0;
    return AT_RELEASE(major, minor);
}

static void read_cpuid(struct at_perf_reader *reader, const char *text)
{
    uint64_t midr;
    if (text && at_parse_u64(text, &midr))
        reader->midr = (uint32_t)midr;
}

struct at_error *at_perf_read_feature(struct at_perf_reader *reader, uint64_t bit,
                                      struct at_cursor section)
{
    struct at_recording *recording = &reader->capture->recording;
    reader->simpleperf |= bit >= 128;
    switch (bit) {
    case FEATURE_BUILD_ID:
        return read_build_ids(reader, &section);
    case FEATURE_HOSTNAME:
        recording->hostname = sized_string(&section);
        return NULL;
    case FEATURE_OS_RELEASE:
        recording->os_release = sized_string(&section);
        return NULL;
    case FEATURE_VERSION:
        recording->recorder_version = sized_string(&section);
        return NULL;
    case FEATURE_ARCH:
        recording->architecture = sized_string(&section);
        return NULL;
    case FEATURE_CPU_COUNT:
        recording->cpu_count = at_cursor_u32(&section);
        return NULL;
    case FEATURE_CPUID:
        read_cpuid(reader, sized_string(&section));
        return NULL;
    case FEATURE_COMMAND_LINE:
        return read_command_line(reader, &section);
    case FEATURE_EVENTS:
        read_event_names(reader, &section);
        return NULL;
    case FEATURE_PMUS:
        return read_pmus(reader, &section);
    case FEATURE_INDEX:
        return read_index(reader, &section);
    case SIMPLEPERF_META:
        return read_simpleperf_meta(reader, &section);
    default:
        return NULL;
    }
}
