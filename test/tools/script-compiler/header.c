/* The directives that choose the container and its events. */
#include "compiler.h"

#define FEATURE(name) (UINT64_C(1) << AT_SIM_FEATURE_##name)

static const struct named_value features[] = {
    {"build-id", FEATURE(BUILD_ID)},
    {"hostname", FEATURE(HOSTNAME)},
    {"osrelease", FEATURE(OSRELEASE)},
    {"version", FEATURE(VERSION)},
    {"arch", FEATURE(ARCH)},
    {"nrcpus", FEATURE(NRCPUS)},
    {"cpuid", FEATURE(CPUID)},
    {"cmdline", FEATURE(CMDLINE)},
    {"event-desc", FEATURE(EVENT_DESC)},
    {"pmu-mappings", FEATURE(PMU_MAPPINGS)},
    {"auxtrace", FEATURE(AUXTRACE)},
    {"compressed", FEATURE(COMPRESSED)},
};

static const struct named_value compressions[] = {
    {"compressed", AT_SIM_COMPRESSED},
    {"compressed2", AT_SIM_COMPRESSED2},
};

static const struct named_value spe_config_bits[] = {
    {"timestamps", 1 << 0},
    {"physical-addresses", 1 << 1},
    {"physical-counter", 1 << 2},
    {"jitter", 1 << 16},
    {"branch-filter", UINT64_C(1) << 32},
    {"load-filter", UINT64_C(1) << 33},
    {"store-filter", UINT64_C(1) << 34},
    {"discard", UINT64_C(1) << 35},
};

static const struct named_value sample_bits[] = {
    {"ip", AT_SIM_SAMPLE_IP},
    {"tid", AT_SIM_SAMPLE_TID},
    {"time", AT_SIM_SAMPLE_TIME},
    {"id", AT_SIM_SAMPLE_ID},
    {"cpu", AT_SIM_SAMPLE_CPU},
    {"stream-id", AT_SIM_SAMPLE_STREAM_ID},
    {"data-src", AT_SIM_SAMPLE_DATA_SRC},
    {"identifier", AT_SIM_SAMPLE_IDENTIFIER},
    {"usual", AT_SIM_SAMPLE_USUAL},
};

static const struct named_value attr_flags[] = {
    {"exclude-user", AT_SIM_EXCLUDE_USER}, {"exclude-kernel", AT_SIM_EXCLUDE_KERNEL},
    {"tracking", AT_SIM_TRACKING},         {"sample-id-all", AT_SIM_SAMPLE_ID_ALL},
    {"use-clockid", AT_SIM_USE_CLOCKID},   {"context-switch", AT_SIM_CONTEXT_SWITCH},
};

static void keep_first(struct line *line, const char *key, size_t *count)
{
    uint64_t limit = line_u64(line, key, *count);
    *count = AT_MIN(*count, limit);
}

static void read_machine(struct line *line, struct at_sim_options *options)
{
    options->cpus = (uint32_t)line_number(line, "cpus", 16, options->cpus);
    options->midr = line_u64(line, "midr", options->midr);
    options->hostname = line_text(line, "hostname", options->hostname);
    options->release = line_text(line, "release", options->release);
    options->arch = line_text(line, "arch", options->arch);
    options->command = line_text(line, "command", options->command);
    keep_first(line, "events", &options->event_count);
    keep_first(line, "pmus", &options->pmu_count);
}

void do_capture(struct compiler *compiler, struct line *line)
{
    struct at_sim_options *options = &compiler->options;
    compiler->raw |= line_flag(line, "raw");
    compiler->directory |= line_flag(line, "directory");
    compiler->simpleperf |= line_flag(line, "simpleperf");
    options->pipe |= line_flag(line, "pipe");
    options->big_endian |= line_flag(line, "big-endian");
    options->unfinished |= line_flag(line, "unfinished");
    options->compression = (enum at_sim_compression)line_named(
        line, "zstd", AT_CHOICES("record type", compressions), options->compression);
    options->compressed_size =
        (uint16_t)line_number(line, "zstd-size", 16, options->compressed_size);
    options->omit_features |= line_named(line, "omit", AT_CHOICES("feature", features), 0);
    read_machine(line, options);
}

void do_event(struct compiler *compiler, struct line *line)
{
    struct at_sim_options *options = &compiler->options;
    uint64_t index = line_u64(line, "index", options->event_count);
    if (index > options->event_count || index == AT_SIM_MAX_EVENTS) {
        line_fail(line, at_error_create("there is no room for an event with that index"));
        return;
    }
    struct at_sim_event *event = &options->events[index];
    if (index == options->event_count) {
        options->event_count++;
        *event = (struct at_sim_event){.name = "cycles",
                                       .period = 1,
                                       .sample_type = AT_SIM_SAMPLE_USUAL,
                                       .flags = AT_SIM_SAMPLE_ID_ALL};
    }
    event->name = line_text(line, "name", event->name);
    event->type = line_u32(line, "type", event->type);
    event->config = line_named(line, "config", AT_CHOICES("bit", spe_config_bits), event->config);
    event->config1 = line_u64(line, "config1", event->config1);
    event->config2 = line_u64(line, "config2", event->config2);
    event->config3 = line_u64(line, "config3", event->config3);
    event->period = line_u64(line, "period", event->period);
    event->sample_type =
        line_named(line, "sample", AT_CHOICES("sample field", sample_bits), event->sample_type);
    event->flags = line_named(line, "flags", AT_CHOICES("flag", attr_flags), event->flags);
}

void do_pmu(struct compiler *compiler, struct line *line)
{
    struct at_sim_options *options = &compiler->options;
    struct at_sim_pmu pmu = {line_u32(line, "type", AT_SIM_AUX_PMU), line_required(line, "name")};
    if (options->pmu_count == AT_SIM_MAX_PMUS)
        line_fail(line, at_error_create("there is no room for another PMU"));
    else
        options->pmus[options->pmu_count++] = pmu;
}
