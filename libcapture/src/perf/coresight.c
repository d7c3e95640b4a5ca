/* CoreSight in a perf.data: each CPU's trace unit, and which of them a stream's ids stand for. */
#include "perf/reader.h"

enum {
    LATEST_VERSION = 2,
    VIRTUAL_COUNTER = 1,
    ETMV4_4 = 4,
};

static const uint64_t etmv3_magic = 0x3030303030303030, etmv4_magic = 0x4040404040404040,
                      ete_magic = 0x5050505050505050;

/* Keys of sinks, beside the kernel's own 32-bit ids. */
static const uint64_t shared_sink = 1ULL << 32, raw_sink = 1ULL << 33;

struct cpu {
    uint64_t number;
    size_t unit;
    uint64_t sink;  /* a key */
    bool announced; /* by a hardware-id record */
    bool raw;
};

struct sink_entry {
    uint64_t key;
    int32_t sink;
};

struct machine {
    struct at_perf_reader *reader;
    struct at_capture *capture;
    struct at_map cpus, sinks;
    struct at_map known_ids; /* the pairs of a CPU and an id that have a unit */
    bool per_thread, any_framed;
};

static void machine_deinit(struct machine *machine)
{
    at_map_deinit(&machine->cpus);
    at_map_deinit(&machine->sinks);
    at_map_deinit(&machine->known_ids);
}

static struct cpu *find_cpu(const struct machine *machine, int32_t number)
{
    uint64_t key = (uint64_t)number;
    return at_map_find(&machine->cpus, &key);
}

/* Old recorders count ids up from the CPU's number, past the last one. Bit 31 is a flag. */
static uint8_t metadata_id(uint64_t word)
{
    return at_is_trace_id(word & 0xffff) ? (uint8_t)word : 0;
}

static void read_etmv3(struct at_cursor *fields, struct at_unit *unit)
{
    uint32_t *registers = unit->config.registers;
    registers[AT_ETMCR] = (uint32_t)at_cursor_u64(fields);
    unit->trace_id = metadata_id(at_cursor_u64(fields));
    registers[AT_ETMCCER] = (uint32_t)at_cursor_u64(fields);
    registers[AT_ETMIDR] = (uint32_t)at_cursor_u64(fields);
    unit->config.protocol =
        (registers[AT_ETMIDR] >> 8 & 3) == 3 ? AT_PROTOCOL_PTM : AT_PROTOCOL_ETMV3;
    unit->config.architecture = AT_ARCH_V7_A;
}

static void read_etmv4(struct at_cursor *fields, bool ete, struct at_unit *unit)
{
    uint32_t *registers = unit->config.registers;
    registers[AT_TRCCONFIGR] = (uint32_t)at_cursor_u64(fields);
    unit->trace_id = metadata_id(at_cursor_u64(fields));
    for (size_t i = AT_TRCIDR0; i <= AT_TRCIDR8; i++)
        registers[i] = (uint32_t)at_cursor_u64(fields);
    at_cursor_u64(fields); /* TRCAUTHSTATUS */
    registers[AT_TRCDEVARCH] = ete ? (uint32_t)at_cursor_u64(fields) : 0;
    unit->ticks_convert = at_cursor_u64(fields) == VIRTUAL_COUNTER;
    unit->config.protocol = ete ? AT_PROTOCOL_ETE : AT_PROTOCOL_ETMV4;
    bool recent = ete || (registers[AT_TRCIDR1] >> 4 & 15) >= ETMV4_4;
    unit->config.architecture = recent ? AT_ARCH_LATEST : AT_ARCH_V8_A;
}

static struct at_error *read_cpu(struct machine *machine, struct at_cursor *fields,
                                 uint64_t version)
{
    size_t start = fields->position;
    uint64_t magic = at_cursor_u64(fields), number = at_cursor_u64(fields);
    uint64_t count = version ? at_cursor_u64(fields) : magic == etmv3_magic ? 4 : 7;
    struct at_cursor own = at_cursor_slice(fields, AT_MIN(count, UINT32_MAX) * sizeof(uint64_t));
    bool known = magic == etmv3_magic || magic == etmv4_magic || magic == ete_magic;
    if (fields->overrun || (!known && !version) || number >= AT_MOST_CPUS ||
        at_map_find(&machine->cpus, &number))
        return at_error_create("byte %zu of the CoreSight metadata: a CPU's entry is damaged or "
                               "repeated, or its number is over the limit of %d",
                               start, AT_MOST_CPUS - 1);
    struct at_unit unit = {.cpu = (int32_t)number};
    if (magic == etmv3_magic)
        read_etmv3(&own, &unit);
    else if (known)
        read_etmv4(&own, magic == ete_magic, &unit);
    unit.ticks_convert &= machine->capture->clock.known;
    struct cpu *cpu = at_map_add(&machine->cpus, &number);
    AT_TRY_ALLOC(cpu);
    *cpu =
        (struct cpu){.number = number, .unit = machine->capture->units.count, .sink = shared_sink};
    AT_TRY_ALLOC(at_vector_push(&machine->capture->cpus, (struct at_cpu){.number = unit.cpu}));
    return at_wiring_add_unit(machine->capture, unit, AT_NONE);
}

static struct at_error *read_metadata(struct machine *machine)
{
    struct at_cursor fields = machine->reader->metadata;
    uint64_t version = at_cursor_u64(&fields);
    uint32_t count = (uint32_t)at_cursor_u64(&fields);
    machine->capture->recording.snapshot_mode |= at_cursor_u64(&fields) != 0;
    if (fields.overrun)
        return at_error_create("the CoreSight metadata is cut off in its header");
    if (version > LATEST_VERSION)
        return at_error_with_hint(
            at_error_create("the CoreSight metadata has version %llu, and armtrace reads 0 to %d",
                            (unsigned long long)version, LATEST_VERSION),
            "use a newer armtrace, or record with an older perf");
    for (; count; count--)
        AT_TRY(read_cpu(machine, &fields, version));
    return NULL;
}

static struct at_error *find_framing(struct at_stream *stream, const struct at_perf_reader *reader,
                                     size_t first_report)
{
    bool raw = false, framed = false;
    for (size_t i = 0; i < stream->loss.reports; i++) {
        const struct at_perf_aux *aux = &reader->reports.items[first_report + i];
        raw |= (aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW) != 0;
        framed |= !(aux->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW) && aux->size;
    }
    if (raw && framed)
        return at_error_with_hint(
            at_error_create("stream %s mixes raw trace with formatted frames", stream->name),
            "record to one kind of sink, as with `-e cs_etm/@tmc_etr0/`");
    stream->framing = raw ? AT_FRAMING_RAW : AT_FRAMING_MEMORY;
    return NULL;
}

static struct at_error *describe_streams(struct machine *machine)
{
    struct at_arena *arena = &machine->capture->storage->arena;
    size_t first_report = 0;
    at_vector_for_each (stream, &machine->capture->streams) {
        stream->name = stream->cpu != AT_NONE ? at_arena_printf(arena, "%d", stream->cpu)
                                              : at_arena_printf(arena, "thread %d", stream->tid);
        AT_TRY_ALLOC(stream->name);
        AT_TRY(find_framing(stream, machine->reader, first_report));
        first_report += stream->loss.reports;
        bool raw = stream->framing == AT_FRAMING_RAW;
        struct cpu *cpu = find_cpu(machine, stream->cpu);
        if (cpu)
            cpu->raw = raw;
        machine->per_thread |= stream->cpu == AT_NONE && !raw;
        machine->any_framed |= !raw;
    }
    return NULL;
}

static struct at_error *get_sink(struct machine *machine, uint64_t key, int32_t *ret)
{
    struct sink_entry *entry = at_map_find(&machine->sinks, &key);
    if (!entry) {
        AT_TRY_ALLOC(entry = at_map_add(&machine->sinks, &key));
        struct at_arena *arena = &machine->capture->storage->arena;
        uint32_t low = (uint32_t)key;
        struct at_sink sink = {.framing = key & raw_sink ? AT_FRAMING_RAW : AT_FRAMING_MEMORY};
        sink.name = key == shared_sink  ? "shared"
                    : !(key & raw_sink) ? at_arena_printf(arena, "sink-%08x", low)
                    : low == UINT32_MAX ? "trbe"
                                        : at_arena_printf(arena, "trbe%u", low);
        AT_TRY(at_wiring_add_sink(machine->capture, sink, &entry->sink));
    }
    *ret = entry->sink;
    return NULL;
}

static struct at_error *connect_cpu(struct machine *machine, const struct cpu *cpu)
{
    int32_t *sink = &machine->capture->storage->wiring.unit_sinks.items[cpu->unit];
    return get_sink(machine, cpu->raw ? raw_sink | cpu->number : cpu->sink, sink);
}

/* A CPU that is given another id later gets a second unit. */
static struct at_error *assign_id(struct machine *machine, struct cpu *cpu, uint8_t id)
{
    struct at_capture *capture = machine->capture;
    uint64_t pair = cpu->number << 8 | id;
    if (at_map_find(&machine->known_ids, &pair) || (cpu->announced && cpu->raw))
        return NULL;
    AT_TRY_ALLOC(at_map_add(&machine->known_ids, &pair));
    if (cpu->announced) {
        AT_TRY(at_wiring_add_unit(capture, capture->units.items[cpu->unit], AT_NONE));
        cpu->unit = capture->units.count - 1;
    }
    cpu->announced = true;
    capture->units.items[cpu->unit].trace_id = id;
    return cpu->raw || machine->any_framed ? connect_cpu(machine, cpu) : NULL;
}

static struct at_error *read_hardware_id(struct machine *machine,
                                         const struct at_perf_hardware_id *record)
{
    unsigned major = (unsigned)(record->word >> 60), minor = record->word >> 56 & 15;
    uint8_t id = (uint8_t)record->word;
    if (major)
        return at_error_with_hint(
            at_error_create("a trace id record has version %u, and armtrace reads 0", major),
            "use a newer armtrace");
    struct cpu *cpu = find_cpu(machine, record->cpu);
    if (!cpu || !at_is_trace_id(id))
        return NULL;
    /* A thread's buffer takes the trace of every CPU that it runs on. */
    uint64_t sink = minor && !machine->per_thread ? (uint32_t)(record->word >> 8) : shared_sink;
    if (cpu->announced && cpu->sink != sink && !cpu->raw && machine->any_framed)
        return at_error_with_hint(
            at_error_create("the trace id records give CPU %d two different sinks", record->cpu),
            "record again with one sink, as with `-e cs_etm/@tmc_etr0/`");
    cpu->sink = sink;
    return assign_id(machine, cpu, id);
}

/* Once the kernel announces ids, those of the metadata are only the recorder's guesses. */
static struct at_error *connect_units(struct machine *machine)
{
    at_vector_for_each (record, &machine->reader->hardware_ids)
        AT_TRY(read_hardware_id(machine, record));
    bool guesses = machine->known_ids.count;
    at_map_for_each (const struct cpu, cpu, &machine->cpus) {
        if (cpu->raw || (!guesses && machine->any_framed))
            AT_TRY(connect_cpu(machine, cpu));
        else if (guesses && !cpu->announced)
            machine->capture->units.items[cpu->unit].trace_id = 0;
    }
    return NULL;
}

/* A thread's raw trace does not say where it ran. The first ETE stands for all of them. */
static struct at_error *add_roaming_unit(struct at_capture *capture, int32_t sink)
{
    if (!capture->units.count)
        return NULL;
    struct at_unit unit = capture->units.items[0];
    at_vector_for_each (other, &capture->units) {
        if (unit.config.protocol != AT_PROTOCOL_ETE && other->config.protocol == AT_PROTOCOL_ETE)
            unit = *other;
    }
    unit.cpu = AT_NONE;
    return at_wiring_add_unit(capture, unit, sink);
}

static struct at_error *connect_streams(struct machine *machine)
{
    struct at_capture *capture = machine->capture;
    at_vector_for_each (stream, &capture->streams) {
        const struct cpu *cpu = find_cpu(machine, stream->cpu);
        bool raw = stream->framing == AT_FRAMING_RAW;
        uint64_t key = raw ? raw_sink | (uint32_t)stream->cpu : cpu ? cpu->sink : shared_sink;
        bool is_new = !at_map_find(&machine->sinks, &key);
        int32_t sink = AT_NONE;
        AT_TRY(get_sink(machine, key, &sink));
        AT_TRY_ALLOC(at_vector_push(&capture->storage->wiring.stream_sinks, sink));
        if (raw && is_new && stream->cpu == AT_NONE)
            AT_TRY(add_roaming_unit(capture, sink));
    }
    return NULL;
}

struct at_error *at_perf_describe_coresight(struct at_perf_reader *reader)
{
    AT_AUTO(machine_deinit)
    struct machine machine = {
        .reader = reader,
        .capture = reader->capture,
        .cpus = AT_MAP_INIT(uint64_t, struct cpu),
        .sinks = AT_MAP_INIT(uint64_t, struct sink_entry),
        .known_ids = AT_MAP_INIT(uint64_t, uint64_t),
    };
    reader->capture->trace = AT_TRACE_ETM;
    AT_TRY(read_metadata(&machine));
    at_capture_sort_cpus(reader->capture);
    AT_TRY(describe_streams(&machine));
    AT_TRY(connect_units(&machine));
    AT_TRY(connect_streams(&machine));
    return at_perf_cut_at_aux_records(reader);
}
