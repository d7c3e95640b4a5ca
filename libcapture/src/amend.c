/* Laying the user's topology over what a capture says of itself. */
#include "config/topology.h"
#include "storage.h"
#include "support/text.h"

struct amender {
    struct at_capture *capture;
    struct at_wiring *wiring;
    const struct at_topology *topology;
    bool *matched; /* for each unit that the capture came with */
    size_t own_units;
    size_t conflicts, guesses;
    const char *first_conflict, *first_guess;
};

static void note_conflict(struct amender *amender, const char *place, const char *what)
{
    if (!amender->conflicts++)
        amender->first_conflict =
            at_arena_printf(&amender->capture->storage->arena, "%s: %s", place, what);
}

static int32_t find_sink(const struct amender *amender, const struct at_topology_sink *given)
{
    int32_t found = AT_NONE;
    at_vector_for_each (sink, &amender->wiring->sinks) {
        int32_t index = (int32_t)(sink - amender->wiring->sinks.items);
        if (strcasecmp(sink->name, given->name) == 0)
            return index;
        if (given->file && sink->file && strcasecmp(at_basename(given->file), sink->file) == 0)
            found = index;
    }
    return found;
}

static void amend_sinks(struct amender *amender)
{
    at_vector_for_each (given, &amender->topology->sinks) {
        int32_t index = find_sink(amender, given);
        if (index == AT_NONE || given->framing == AT_FRAMINGS)
            continue;
        struct at_sink *sink = &amender->wiring->sinks.items[index];
        if (sink->framing != given->framing)
            note_conflict(amender, given->name, "framing");
        sink->framing = given->framing;
    }
}

static int32_t named_sink(const struct amender *amender, const struct at_topology_unit *given)
{
    return given->sink ? find_sink(amender, at_topology_sink(amender->topology, given->sink))
                       : AT_NONE;
}

/* For a unit that is not known to write anywhere. */
static int32_t likely_sink(const struct amender *amender, const struct at_topology_unit *given)
{
    const struct at_capture *capture = amender->capture;
    for (size_t i = 0; given->cpu != AT_NONE && i < capture->streams.count; i++) {
        if (capture->streams.items[i].cpu == given->cpu)
            return amender->wiring->stream_sinks.items[i];
    }
    return !given->sink && amender->wiring->sinks.count == 1 ? 0 : AT_NONE;
}

/* How surely the two are one unit: by name, then by CPU, then by trace id. 0 if they are not. */
static int likeness(const struct at_unit *unit, bool same_sink,
                    const struct at_topology_unit *given)
{
    if (unit->name && given->name && strcasecmp(unit->name, given->name) == 0)
        return 8;
    bool same_id = given->trace_id && unit->trace_id == given->trace_id;
    if (unit->cpu != AT_NONE && given->cpu != AT_NONE)
        return unit->cpu == given->cpu ? 4 + 2 * same_sink + same_id : 0;
    return same_id && (same_sink || !given->sink);
}

static size_t find_unit(const struct amender *amender, const struct at_topology_unit *given)
{
    int32_t sink = named_sink(amender, given);
    size_t found = SIZE_MAX;
    int best = 0;
    for (size_t i = 0; i < amender->own_units; i++) {
        int score =
            likeness(&amender->capture->units.items[i],
                     sink != AT_NONE && sink == amender->wiring->unit_sinks.items[i], given);
        if (score > best && !amender->matched[i]) {
            best = score;
            found = i;
        }
    }
    return found;
}

static void amend_config(struct amender *amender, struct at_unit *unit,
                         const struct at_topology_unit *given)
{
    enum at_protocol old = unit->config.protocol;
    enum at_protocol protocol = given->config.protocol ?: old ?: AT_PROTOCOL_ETMV4;
    if (old && protocol != old)
        note_conflict(amender, given->place, "protocol");
    if (!old || at_protocol_is_v4(old) != at_protocol_is_v4(protocol)) {
        unit->config = at_unit_common(protocol);
        unit->assumed = true;
    }
    if (protocol == AT_PROTOCOL_ETE && !unit->config.registers[AT_TRCDEVARCH])
        unit->config.registers[AT_TRCDEVARCH] = at_unit_common(protocol).registers[AT_TRCDEVARCH];
    unit->config.protocol = protocol;
    bool complete = old || given->config.protocol;
    for (enum at_register i = 0; i < AT_REGISTERS; i++) {
        if (!given->has_register[i]) {
            complete &= !at_unit_has_register(protocol, i) || at_register_is_optional(i);
            continue;
        }
        if (!unit->assumed && unit->config.registers[i] != given->config.registers[i])
            note_conflict(amender, given->place, at_register_names[i]);
        unit->config.registers[i] = given->config.registers[i];
    }
    unit->assumed &= !complete;
}

static void amend_identity(struct amender *amender, struct at_unit *unit,
                           const struct at_topology_unit *given)
{
    if (given->cpu != AT_NONE && unit->cpu != AT_NONE && unit->cpu != given->cpu)
        note_conflict(amender, given->place, "cpu");
    if (given->trace_id && unit->trace_id && unit->trace_id != given->trace_id)
        note_conflict(amender, given->place, "trace_id");
    unit->cpu = given->cpu != AT_NONE ? given->cpu : unit->cpu;
    unit->trace_id = given->trace_id ?: unit->trace_id;
    const struct at_topology_cpu *cpu = at_topology_cpu(amender->topology, unit->cpu);
    if (given->config.architecture != AT_ARCHITECTURES)
        unit->config.architecture = given->config.architecture;
    else if (cpu && cpu->architecture != AT_ARCHITECTURES)
        unit->config.architecture = cpu->architecture;
}

static struct at_error *amend_sink_of(struct amender *amender, size_t index,
                                      const struct at_topology_unit *given)
{
    const struct at_unit *unit = &amender->capture->units.items[index];
    int32_t *sink = &amender->wiring->unit_sinks.items[index], named = named_sink(amender, given);
    if (named != AT_NONE && *sink != AT_NONE && named != *sink)
        note_conflict(amender, given->place, "sink");
    *sink = named != AT_NONE ? named : *sink != AT_NONE ? *sink : likely_sink(amender, given);
    if (*sink == AT_NONE)
        return NULL;
    if (unit->assumed && !amender->guesses++)
        amender->first_guess = given->place;
    if (index < amender->own_units || unit->trace_id ||
        amender->wiring->sinks.items[*sink].framing == AT_FRAMING_RAW)
        return NULL;
    return at_error_with_hint(
        at_error_create("%s: the trace unit has no 'trace_id', and its sink writes frames",
                        given->place),
        "add the value of its TRCTRACEIDR; `armtrace info` without --config lists a buffer's ids");
}

static struct at_error *amend_unit(struct amender *amender, const struct at_topology_unit *given)
{
    struct at_capture *capture = amender->capture;
    size_t index = find_unit(amender, given);
    if (index == SIZE_MAX) {
        index = capture->units.count;
        AT_TRY(at_wiring_add_unit(capture, (struct at_unit){.cpu = AT_NONE}, AT_NONE));
    } else {
        amender->matched[index] = true;
    }
    struct at_unit *unit = &capture->units.items[index];
    unit->name = unit->name ?: given->name;
    amend_config(amender, unit, given);
    amend_identity(amender, unit, given);
    return amend_sink_of(amender, index, given);
}

static struct at_error *amend_cpus(struct amender *amender)
{
    struct at_capture *capture = amender->capture;
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct at_cpu) added = {0};
    at_vector_for_each (given, &amender->topology->cpus) {
        const struct at_cpu *known = at_capture_cpu(capture, given->number);
        struct at_cpu cpu = {given->number, given->midr,
                             at_config_model(capture->storage->options->config, given->midr), 0};
        if (known && given->midr)
            capture->cpus.items[known - capture->cpus.items] = cpu;
        AT_TRY_ALLOC(known || at_vector_push(&added, cpu));
    }
    at_vector_for_each (cpu, &added)
        AT_TRY_ALLOC(at_vector_push(&capture->cpus, *cpu));
    at_capture_sort_cpus(capture);
    at_vector_for_each (unit, &capture->units) {
        const struct at_topology_cpu *cpu = at_topology_cpu(amender->topology, unit->cpu);
        if (cpu && cpu->architecture != AT_ARCHITECTURES)
            unit->config.architecture = cpu->architecture;
    }
    return NULL;
}

/* The topology's memory goes first, where it wins over the capture's. */
static struct at_error *amend_memory(struct amender *amender)
{
    struct at_capture *capture = amender->capture;
    AT_AUTO(at_vector_deinit) __auto_type own = capture->memory;
    memset(&capture->memory, 0, sizeof(capture->memory));
    at_vector_for_each (dump, &amender->topology->dumps) {
        struct at_error *error =
            at_wiring_add_dump(capture, dump->path, dump->address, dump->offset, dump->length);
        if (error)
            return at_error_with_hint(
                at_error_with_place(error, "%s", dump->place),
                "correct the entry; a relative path is resolved from the YAML file's folder");
    }
    at_vector_for_each (dump, &own)
        AT_TRY_ALLOC(at_vector_push(&capture->memory, *dump));
    return NULL;
}

static void warn(const struct amender *amender)
{
    struct at_warnings *warnings = &amender->capture->warnings;
    if (amender->conflicts)
        at_warn(warnings, "topology-conflict",
                "the values from --config are used; leave those keys out of the file to keep the "
                "capture's values",
                "the topology from --config differs from the capture in %zu value%s, first at %s",
                amender->conflicts, amender->conflicts == 1 ? "" : "s",
                amender->first_conflict ?: "?");
    if (amender->guesses)
        at_warn(warnings, "assumed-topology",
                "add `protocol` and `registers` to the file given with --config",
                "typical register values were assumed for %zu trace unit%s, first at %s",
                amender->guesses, amender->guesses == 1 ? "" : "s", amender->first_guess);
}

struct at_error *at_wiring_amend(struct at_capture *capture)
{
    AT_AUTO_FREE bool *matched = calloc(capture->units.count + 1, sizeof(*matched));
    AT_TRY_ALLOC(matched);
    struct amender amender = {
        .capture = capture,
        .wiring = &capture->storage->wiring,
        .topology = at_config_topology(capture->storage->options->config),
        .matched = matched,
        .own_units = capture->units.count,
    };
    amend_sinks(&amender);
    AT_TRY(amend_cpus(&amender));
    at_vector_for_each (given, &amender.topology->units)
        AT_TRY(amend_unit(&amender, given));
    AT_TRY(amend_memory(&amender));
    warn(&amender);
    return NULL;
}
