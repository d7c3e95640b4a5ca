#include "info/setup.h"

#include <inttypes.h>

#include "report/health.h"
#include "support/map.h"

static struct at_value list_events(struct at_writer *writer, const struct at_recording *recording)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer names = {0};
    at_vector_for_each (name, &recording->event_names) {
        if (*name)
            at_buffer_printf(&names, "%s%s", names.size ? " " : "", *name);
    }
    writer->out.failed |= names.failed;
    if (!names.size)
        return AT_UNKNOWN;
    return (struct at_value){AT_TYPE_WORDS,
                             .text = at_writer_printf(writer, "%s", at_buffer_string(&names))};
}

static void add_recording(struct at_writer *writer, const struct at_capture *capture)
{
    const struct at_recording *recording = &capture->recording;
    struct at_window times = recording->times;
    bool timed = times.end > times.start;
    at_info_write_facts(
        writer, "recording", "Recording",
        AT_COLUMNS(AT_FACT("name", "Capture", WORD, at_text(capture->name)),
                   AT_FACT("container", "Container", WORD, at_text(recording->container)),
                   AT_FACT("trace", "Trace", WORD,
                           at_text(capture->trace == AT_TRACE_SPE ? "SPE" : "CoreSight")),
                   AT_FACT("hostname", "Machine", WORD, at_text(recording->hostname)),
                   AT_FACT("architecture", "Architecture", WORD, at_text(recording->architecture)),
                   AT_FACT("os_release", "Kernel", WORD, at_text(recording->os_release)),
                   AT_FACT("cpu_count", "CPUs", COUNT, at_nonzero(recording->cpu_count)),
                   AT_FACT("recorder_version", "Recorder version", WORD,
                           at_text(recording->recorder_version)),
                   AT_FACT("command", "Command", WORD, at_text(recording->command_line)),
                   AT_FACT("event_names", "Events", WORD, list_events(writer, recording)),
                   AT_FACT("duration", "Duration", DURATION,
                           at_number_if(timed, AT_TYPE_COUNT, times.end - 1 - times.start)),
                   AT_FACT("snapshot_mode", recording->snapshot_mode ? "Snapshot mode" : NULL, WORD,
                           at_bool(recording->snapshot_mode)),
                   AT_FACT("compressed", recording->compressed ? "Compressed" : NULL, WORD,
                           at_bool(recording->compressed)),
                   AT_DATUM("incomplete", at_bool(recording->incomplete)),
                   AT_DATUM("lost_records", at_count(recording->lost_records))));
}

struct at_value at_info_revision(struct at_writer *writer, uint32_t midr)
{
    if (!midr)
        return AT_UNKNOWN;
    return at_text(at_writer_printf(writer, "r%" PRIu32 "p%" PRIu32, midr >> 20 & 15, midr & 15));
}

static struct at_value list_errata(struct at_writer *writer, const struct at_cpu *cpu)
{
    if (!cpu->model || !cpu->midr)
        return AT_UNKNOWN;
    const char *ids = "";
    for (size_t i = 0; i < cpu->model->erratum_count; i++) {
        if (at_erratum_applies(&cpu->model->errata[i], cpu->midr))
            ids =
                at_writer_printf(writer, "%s%s%s", ids, *ids ? " " : "", cpu->model->errata[i].id);
    }
    return (struct at_value){AT_TYPE_WORDS, .text = ids};
}

/* A row is a run of CPUs that are alike, and of which something is known. */
static void add_cpus(struct at_writer *writer, const struct at_capture *capture)
{
    struct at_info_list list = {writer, "cpus", .title = "CPU models"};
    const struct at_cpu *cpus = capture->cpus.items;
    for (size_t first = 0, last = 0; first < capture->cpus.count; first = ++last) {
        const struct at_cpu *cpu = &cpus[first];
        while (last + 1 < capture->cpus.count && cpus[last + 1].midr == cpu->midr &&
               cpus[last + 1].number - 1 == cpus[last].number)
            last++;
        const char *numbers =
            last == first ? at_writer_printf(writer, "%d", cpu->number)
                          : at_writer_printf(writer, "%d-%d", cpu->number, cpus[last].number);
        const struct at_cpu_model *model = cpu->model;
        if (!model && !cpu->midr)
            continue;
        at_info_list_add(
            &list, false,
            AT_COLUMNS(
                AT_FACT("cpus", "CPUs", WORD, at_text(numbers)),
                AT_DATUM("model", at_text(model ? model->name : NULL)),
                AT_FACT("description", "Model", NAME, at_text(model ? model->description : NULL)),
                AT_FACT("revision", "Revision", WORD, at_info_revision(writer, cpu->midr)),
                AT_FACT("midr", "MIDR", WORD, at_number_if(cpu->midr, AT_TYPE_ADDRESS, cpu->midr)),
                AT_FACT("errata", "Errata", WORD, list_errata(writer, cpu))));
    }
    at_info_list_finish(&list);
}

static const char *name_events(struct at_writer *writer, uint64_t bits, const char *separator)
{
    static const char *const words[64] = {
        [0] = "raised an exception",
        [1] = "retired",
        [2] = "used the L1 data cache",
        [3] = "missed the L1 data cache",
        [4] = "used the TLB",
        [5] = "missed the TLB",
        [6] = "were not taken",
        [7] = "were mispredicted",
        [8] = "used the last-level cache",
        [9] = "missed the last-level cache",
        [10] = "reached another socket",
        [11] = "were misaligned",
    };
    const char *text = "";
    for (; bits; bits &= bits - 1) {
        int bit = __builtin_ctzll(bits);
        text = at_writer_printf(writer, "%s%s%s", text, *text ? separator : "",
                                words[bit] ?: at_writer_printf(writer, "had event %d", bit));
    }
    return text;
}

/* "branches, loads and stores" */
static const char *name_types(struct at_writer *writer, unsigned types, const char *conjunction)
{
    static const char *const words[] = {"branches", "loads", "stores", "SIMD operations",
                                        "floating-point operations"};
    const char *text = "";
    while (types) {
        const char *word = words[__builtin_ctz(types)];
        types &= types - 1;
        const char *separator = types ? ", " : conjunction;
        text = at_writer_printf(writer, "%s%s%s", text, *text ? separator : "", word);
    }
    return text;
}

static const char *describe_filters(struct at_writer *writer, const struct at_spe_event *event)
{
    if (event->discard)
        return "nothing: the records are discarded";
    const char *text =
        event->wanted_types ? name_types(writer, event->wanted_types, " and ") : "all operations";
    if (event->exclude_user != event->exclude_kernel)
        text = at_writer_printf(writer, "%s in %s code", text,
                                event->exclude_user ? "kernel" : "user");
    if (event->required_types)
        text = at_writer_printf(writer, "%s, only if they are %s", text,
                                name_types(writer, event->required_types, " and "));
    if (event->refused_types)
        text = at_writer_printf(writer, "%s, unless they are %s", text,
                                name_types(writer, event->refused_types, " or "));
    if (event->event_filter)
        text = at_writer_printf(writer, "%s, only if they %s", text,
                                name_events(writer, event->event_filter, " and "));
    if (event->inverted_event_filter)
        text = at_writer_printf(writer, "%s, unless they %s", text,
                                name_events(writer, event->inverted_event_filter, " or "));
    if (event->min_latency)
        text = at_writer_printf(writer, "%s, with a latency of at least %" PRIu32 " cycles", text,
                                event->min_latency);
    if (event->inverted_source_filter)
        text = at_writer_printf(writer, "%s, without loads from the data sources in 0x%" PRIx64,
                                text, event->inverted_source_filter);
    if (event->has_unknown_settings)
        text =
            at_writer_printf(writer, "%s, subject to a setting that armtrace does not know", text);
    return text;
}

static void add_event(struct at_info_list *list, const struct at_spe_event *event)
{
    at_info_list_add(
        list, true,
        AT_COLUMNS(
            AT_FACT("name", "Name", WORD, at_text(event->name)),
            AT_FACT("keeps", "Keeps", WORD, at_text(describe_filters(list->writer, event))),
            AT_FACT("period", event->period != event->interval ? "Requested period" : NULL, COUNT,
                    at_nonzero(event->period)),
            AT_FACT("sampling_interval", "Effective interval", COUNT, at_nonzero(event->interval)),
            AT_FACT("jitter", "Jitter", WORD, at_bool(event->jitter)),
            AT_FACT("timestamps", "Timestamps", WORD, at_bool(event->timestamps)),
            AT_FACT("physical_addresses", "Physical addresses", WORD,
                    at_bool(event->physical_addresses)),
            AT_DATUM("branch_filter", at_bool(event->branch_filter)),
            AT_DATUM("load_filter", at_bool(event->load_filter)),
            AT_DATUM("store_filter", at_bool(event->store_filter)),
            AT_DATUM("event_filter", at_address(event->event_filter)),
            AT_DATUM("inv_event_filter", at_address(event->inverted_event_filter)),
            AT_DATUM("min_latency", at_count(event->min_latency)),
            AT_DATUM("biased", at_bool(at_event_is_biased(event))),
            AT_DATUM("inv_data_src_filter", at_address(event->inverted_source_filter)),
            AT_DATUM("memory_biased", at_bool(at_event_biases(event, AT_CONCERN_MEMORY)))));
}

/* Entries of a map, from a routing or a unit to the number of its sink. */
struct sink_of {
    const void *key;
    uint64_t number; /* from 1 */
};

static void note_sink(struct at_writer *writer, struct at_map *sinks, const void *key,
                      uint64_t number)
{
    struct sink_of *entry = at_map_get(sinks, &key);
    writer->out.failed |= !entry;
    if (entry && !entry->number)
        entry->number = number;
}

/* The streams of one sink share their routing, and that is how a sink is known here. */
static void add_sinks(struct at_writer *writer, const struct at_capture *capture,
                      struct at_map *sinks)
{
    static const char *const contents[AT_FRAMINGS] = {
        [AT_FRAMING_MEMORY] = "frames in memory, as from an ETB, ETF or ETR",
        [AT_FRAMING_PORT] = "frames from a trace port",
        [AT_FRAMING_DSTREAM] = "frames from a DSTREAM probe",
        [AT_FRAMING_RAW] = "one source without frames, as from a TRBE",
    };
    uint64_t count = 0;
    struct at_info_list list = {writer, "sinks", .title = "Sinks"};
    at_vector_for_each (stream, &capture->streams) {
        if (capture->trace != AT_TRACE_ETM || at_map_find(sinks, &stream->routing))
            continue;
        note_sink(writer, sinks, stream->routing, ++count);
        for (size_t id = 0; id < AT_TRACE_IDS; id++)
            note_sink(writer, sinks, stream->routing->units[id], count);
        enum at_framing framing = stream->framing;
        at_info_list_add(
            &list, false,
            AT_COLUMNS(AT_FACT("sink", "Sink", ID, at_count(count)),
                       AT_FACT("buffer", "First buffer", NAME, at_text(stream->name)),
                       AT_DATUM("framing", at_text(at_framing_names[framing])),
                       AT_FACT("description", "Holds", WORD, at_text(contents[framing]))));
    }
    at_info_list_finish(&list);
}

static void add_unit(struct at_info_list *list, const struct at_unit *unit,
                     const struct at_map *sinks)
{
    const struct at_unit_config *config = &unit->config;
    const struct sink_of *sink = at_map_find(sinks, &unit);
    bool path = at_protocol_has_instructions(config->protocol);
    at_info_list_add(
        list, false,
        AT_COLUMNS(
            AT_FACT("name", "Name", NAME, at_text(unit->name)),
            AT_FACT("cpu", "CPU", ID, at_id(unit->cpu)),
            AT_FACT("trace_id", "Trace id", HEX, at_nonzero(unit->trace_id)),
            AT_FACT("protocol", "Protocol", WORD, at_text(at_protocol_names[config->protocol])),
            AT_FACT("architecture", "Architecture", WORD,
                    at_text(path ? at_architecture_names[config->architecture] : NULL)),
            AT_DATUM("timestamps", path ? at_bool(at_unit_has_timestamps(config)) : AT_UNKNOWN),
            AT_FACT("sink", "Sink", ID, at_nonzero(sink ? sink->number : 0)),
            AT_FACT("assumed", "Assumed", WORD, at_bool(unit->assumed))));
}

void at_info_add_setup(struct at_writer *writer, const struct at_capture *capture)
{
    add_recording(writer, capture);
    add_cpus(writer, capture);
    struct at_info_list list = {writer, "events", "SPE event", .shape = AT_SHAPE_ITEMS};
    at_vector_for_each (event, &capture->spe_events)
        add_event(&list, event);
    at_info_list_finish(&list);

    AT_AUTO(at_map_deinit) struct at_map sinks = AT_MAP_INIT(const void *, struct sink_of);
    add_sinks(writer, capture, &sinks);
    list = (struct at_info_list){writer, "trace_units", .title = "Trace units"};
    at_vector_for_each (unit, &capture->units)
        add_unit(&list, unit, &sinks);
    at_info_list_finish(&list);
}
