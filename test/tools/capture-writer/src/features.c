/* Event attributes and feature sections. */
#include <inttypes.h>

#include "writer.h"

enum {
    STRING_ALIGNMENT = 64,
    READ_FORMAT_ID = 4,
    ATTR_CONFIG3_OFFSET = 128,
    BUILD_ID_FIXED_SIZE = 28, /* pid, id, length and reserved bytes */
    COMPRESSION_ZSTD = 1,
    COMPRESSION_MMAP_SIZE = 516 << 10,
};

/* The flags are bit-fields, which a big-endian compiler lays out from the top bit down. */
static uint64_t reverse_bits(uint64_t value)
{
    uint64_t reversed = 0;
    for (int bit = 0; bit < 64; bit++)
        reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

void at_sim_put_attr(struct fields *fields, const struct at_sim_event *event)
{
    size_t start = fields->bytes.size;
    put_u32(fields, event->type);
    put_u32(fields, ATTR_SIZE);
    put_u64(fields, event->config);
    put_u64(fields, event->period);
    put_u64(fields, event->sample_type);
    put_u64(fields, READ_FORMAT_ID);
    put_u64(fields, fields->big_endian ? reverse_bits(event->flags) : event->flags);
    put_u64(fields, 0); /* wakeup and breakpoint type */
    put_u64(fields, event->config1);
    put_u64(fields, event->config2);
    at_buffer_fill(&fields->bytes, 0, start + ATTR_CONFIG3_OFFSET - fields->bytes.size);
    put_u64(fields, event->config3);
}

uint64_t at_sim_event_id(size_t event, int32_t cpu)
{
    const uint64_t ids_per_event = 100000;
    return (event + 1) * ids_per_event + (uint64_t)AT_MAX(cpu, 0);
}

void at_sim_put_ids(struct fields *fields, size_t event, uint32_t cpus)
{
    for (uint32_t cpu = 0; cpu < cpus; cpu++)
        put_u64(fields, at_sim_event_id(event, (int32_t)cpu));
}

static void put_substring(struct fields *fields, const char *text, size_t length)
{
    size_t zeros = 1 + padding(length + 1, STRING_ALIGNMENT);
    put_u32(fields, (uint32_t)(length + zeros));
    at_buffer_append(&fields->bytes, text, length);
    at_buffer_fill(&fields->bytes, 0, zeros);
}

static void put_string(struct fields *fields, const char *text)
{
    if (text)
        put_substring(fields, text, strlen(text));
}

static void put_command(struct fields *fields, const char *command)
{
    uint32_t count = 1;
    for (const char *c = command; *c; c++)
        count += *c == ' ';
    put_u32(fields, count);
    for (uint32_t i = 0; i < count; i++) {
        size_t length = strcspn(command, " ");
        put_substring(fields, command, length);
        command += length + 1;
    }
}

static void put_event_names(struct fields *fields, const struct at_sim_options *options)
{
    put_u32(fields, (uint32_t)options->event_count);
    put_u32(fields, ATTR_SIZE);
    for (size_t i = 0; i < options->event_count; i++) {
        at_sim_put_attr(fields, &options->events[i]);
        put_u32(fields, options->cpus);
        put_string(fields, options->events[i].name ? options->events[i].name : "");
        at_sim_put_ids(fields, i, options->cpus);
    }
}

static void put_pmus(struct fields *fields, const struct at_sim_options *options)
{
    put_u32(fields, (uint32_t)options->pmu_count);
    for (size_t i = 0; i < options->pmu_count; i++) {
        put_u32(fields, options->pmus[i].type);
        put_string(fields, options->pmus[i].name);
    }
}

static void put_compression(struct fields *fields)
{
    put_u32(fields, 0); /* version */
    put_u32(fields, COMPRESSION_ZSTD);
    put_u32(fields, ZSTD_CLEVEL_DEFAULT);
    put_u32(fields, 1); /* ratio */
    put_u32(fields, COMPRESSION_MMAP_SIZE);
}

static bool is_omitted(const struct at_sim_perf *perf, unsigned bit)
{
    return bit < 64 && perf->options.omit_features >> bit & 1;
}

static bool is_present(const struct at_sim_perf *perf, unsigned bit)
{
    return perf->features[bit].bytes.size && !is_omitted(perf, bit);
}

static void write_feature_record(struct at_sim_perf *perf, unsigned bit)
{
    const struct at_buffer *section = &perf->features[bit].bytes;
    at_sim_fail(perf, at_buffer_check(section));
    if (!is_present(perf, bit))
        return;
    struct fields *body = at_sim_begin_record(perf);
    put_u64(body, bit);
    at_buffer_append(&body->bytes, section->data, section->size);
    at_sim_end_record(perf, RECORD_FEATURE, 0);
}

void at_sim_begin_features(struct at_sim_perf *perf)
{
    const struct at_sim_options *options = &perf->options;
    struct fields *features = perf->features;
    for (unsigned bit = 0; bit < AT_SIM_FEATURE_COUNT; bit++)
        features[bit].big_endian = options->big_endian;

    put_string(&features[AT_SIM_FEATURE_HOSTNAME], options->hostname);
    put_string(&features[AT_SIM_FEATURE_OSRELEASE], options->release);
    put_string(&features[AT_SIM_FEATURE_VERSION], options->release);
    put_string(&features[AT_SIM_FEATURE_ARCH], options->arch);
    put_u32(&features[AT_SIM_FEATURE_NRCPUS], options->cpus);
    put_u32(&features[AT_SIM_FEATURE_NRCPUS], options->cpus);
    if (options->midr) {
        char text[sizeof("0x0123456789abcdef")];
        snprintf(text, sizeof(text), "0x%016" PRIx64, options->midr);
        put_string(&features[AT_SIM_FEATURE_CPUID], text);
    }
    if (options->command)
        put_command(&features[AT_SIM_FEATURE_CMDLINE], options->command);
    put_event_names(&features[AT_SIM_FEATURE_EVENT_DESC], options);
    if (options->pmu_count)
        put_pmus(&features[AT_SIM_FEATURE_PMU_MAPPINGS], options);
    if (options->compression)
        put_compression(&features[AT_SIM_FEATURE_COMPRESSED]);

    for (unsigned bit = 0; options->pipe && bit < AT_SIM_FEATURE_COUNT; bit++)
        write_feature_record(perf, bit);
}

void at_sim_feature(struct at_sim_perf *perf, uint8_t bit, struct at_span body)
{
    perf->features[bit].bytes.size = 0;
    at_buffer_append(&perf->features[bit].bytes, body.data, body.size);
    if (perf->options.pipe)
        write_feature_record(perf, bit);
}

void at_sim_build_id(struct at_sim_perf *perf, const char *path, const struct at_build_id *id,
                     bool kernel)
{
    uint16_t misc = MISC_BUILD_ID_SIZE | (kernel ? MISC_KERNEL : MISC_USER);
    struct fields *fields = &perf->features[AT_SIM_FEATURE_BUILD_ID];
    size_t length = strlen(path) + 1;
    if (perf->options.pipe)
        fields = at_sim_begin_record(perf);
    else
        put_header(fields, 0, misc,
                   BUILD_ID_FIXED_SIZE + length + padding(length, STRING_ALIGNMENT));
    put_u32(fields, -1); /* the host */
    at_buffer_append(&fields->bytes, id->bytes, sizeof(id->bytes));
    at_buffer_char(&fields->bytes, (char)id->size);
    at_buffer_fill(&fields->bytes, 0, 3);
    put_text(fields, path, STRING_ALIGNMENT);
    if (perf->options.pipe && !is_omitted(perf, AT_SIM_FEATURE_BUILD_ID))
        at_sim_end_record(perf, RECORD_BUILD_ID, misc);
}

static void put_auxtrace_index(struct fields *fields, const struct at_sim_perf *perf)
{
    put_u64(fields, perf->auxtrace_positions.count);
    at_vector_for_each (position, &perf->auxtrace_positions) {
        put_u64(fields, *position);
        put_u64(fields, AUXTRACE_RECORD_SIZE);
    }
}

void at_sim_write_features(struct at_sim_perf *perf, uint64_t ret_bitmap[4])
{
    struct fields *index = &perf->features[AT_SIM_FEATURE_AUXTRACE];
    if (perf->auxtrace_positions.count && !index->bytes.size)
        put_auxtrace_index(index, perf);

    uint64_t position = perf->position;
    for (unsigned bit = 0; bit < AT_SIM_FEATURE_COUNT; bit++)
        position += is_present(perf, bit) ? 2 * sizeof(uint64_t) : 0;

    AT_AUTO(fields_deinit) struct fields table = {.big_endian = perf->options.big_endian};
    for (unsigned bit = 0; bit < AT_SIM_FEATURE_COUNT; bit++) {
        if (!is_present(perf, bit))
            continue;
        ret_bitmap[bit / 64] |= 1ULL << bit % 64;
        put_u64(&table, position);
        put_u64(&table, perf->features[bit].bytes.size);
        position += perf->features[bit].bytes.size;
    }
    at_sim_write_fields(perf, &table);
    for (unsigned bit = 0; bit < AT_SIM_FEATURE_COUNT; bit++) {
        if (is_present(perf, bit))
            at_sim_write_fields(perf, &perf->features[bit]);
    }
}
