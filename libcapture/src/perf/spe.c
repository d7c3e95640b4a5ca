/* SPE in a perf.data: its metadata, its events, and where the kernel says that it is broken. */
#include "perf/reader.h"
#include "pkt/packet.h"
#include "support/text.h"

enum {
    VERSION_1_SIZE = 16,
    SIMPLEPERF_VERSION = 1,
    FIRST_DYNAMIC_PMU = PERF_TYPE_MAX,
    TIMESTAMP_SEARCH = 8192, /* bytes: more than any record with its padding */
};

static const uint64_t cpu_magic = 0x1010101010101010;
static const uint32_t revision_bits = 0x00f0000f;

struct cpu_pmu {
    struct at_cpu cpu;
    uint64_t pmu;
};

struct metadata {
    uint64_t pmu;
    AT_VECTOR(struct cpu_pmu) cpus;
};

static void metadata_deinit(struct metadata *metadata)
{
    at_vector_deinit(&metadata->cpus);
}

static struct at_error *read_cpu(struct at_cursor *fields, bool simpleperf,
                                 struct metadata *metadata)
{
    size_t start = fields->position;
    uint64_t magic = at_cursor_u64(fields), number = at_cursor_u64(fields);
    struct cpu_pmu entry = {.cpu.number = (int32_t)number, .pmu = metadata->pmu};
    if (simpleperf) {
        entry.cpu.min_interval = at_cursor_u64(fields);
        entry.cpu.midr = (uint32_t)at_cursor_u64(fields);
        at_cursor_u64(fields);
    } else {
        uint64_t count = at_cursor_u64(fields);
        struct at_cursor own =
            at_cursor_slice(fields, AT_MIN(count, UINT32_MAX) * sizeof(uint64_t));
        entry.cpu.midr = (uint32_t)at_cursor_u64(&own);
        entry.pmu = at_cursor_u64(&own);
        entry.cpu.min_interval = at_cursor_u64(&own);
    }
    if (fields->overrun || magic != cpu_magic || number >= AT_MOST_CPUS)
        return at_error_create("byte %zu of the SPE metadata: a CPU's entry is damaged, or its "
                               "number is over the limit of %d",
                               start, AT_MOST_CPUS - 1);
    AT_TRY_ALLOC(at_vector_push(&metadata->cpus, entry));
    return NULL;
}

static int compare_cpus(const void *left, const void *right)
{
    const struct cpu_pmu *a = left, *b = right;
    return AT_COMPARE(a->cpu.number, b->cpu.number);
}

static struct at_error *read_metadata(struct at_perf_reader *reader, struct metadata *metadata)
{
    struct at_cursor fields = reader->metadata;
    uint64_t first = at_cursor_u64(&fields), second = at_cursor_u64(&fields), count;
    if (fields.bytes.size == VERSION_1_SIZE) {
        metadata->pmu = first;
        return NULL;
    }
    bool simpleperf = first == SIMPLEPERF_VERSION;
    if (simpleperf) {
        reader->capture->recording.container = "simpleperf";
        count = (uint32_t)second;
        metadata->pmu = second >> 32;
        reader->capture->recording.snapshot_mode |= at_cursor_u64(&fields) != 0;
    } else {
        /* The header gives its own length, so later versions can add to it. */
        metadata->pmu = at_cursor_u64(&fields);
        count = at_cursor_u64(&fields);
        at_cursor_seek(&fields, AT_MIN(second, UINT32_MAX) * sizeof(uint64_t));
    }
    for (; count; count--)
        AT_TRY(read_cpu(&fields, simpleperf, metadata));
    at_vector_sort(&metadata->cpus, compare_cpus);
    return NULL;
}

static bool is_spe(const struct at_perf_reader *reader, const struct metadata *metadata,
                   const struct at_perf_attr *attr)
{
    bool found = attr->type == metadata->pmu;
    at_vector_for_each (pmu, &reader->pmus)
        found |= pmu->type == attr->type && at_starts_with(pmu->name, "arm_spe");
    at_vector_for_each (entry, &metadata->cpus)
        found |= entry->pmu == attr->type;
    return found && attr->type >= FIRST_DYNAMIC_PMU;
}

/* 0 when unknown. */
static uint64_t min_interval(const struct metadata *metadata, uint64_t pmu)
{
    uint64_t least = 0;
    at_vector_for_each (entry, &metadata->cpus) {
        if (entry->pmu == pmu)
            least = AT_MAX(least, entry->cpu.min_interval);
    }
    return least;
}

/* A thread may have run on any CPU, so it has a MIDR only if they all agree. */
static uint32_t common_midr(const struct at_perf_reader *reader)
{
    const struct at_capture *capture = reader->capture;
    at_vector_for_each (cpu, &capture->cpus) {
        if (cpu->midr != capture->cpus.items[0].midr)
            return 0;
    }
    return capture->cpus.count ? capture->cpus.items[0].midr : reader->midr;
}

/* The interval follows from the period and the kind of core, of which each PMU has its own. */
static uint32_t setup_of(const struct at_perf_reader *reader, const struct at_spe_event *event)
{
    const struct at_capture *capture = reader->capture;
    const uint64_t facts[] = {event->period, common_midr(reader) & ~revision_bits,
                              capture->spe_events.count};
    return (uint32_t)at_hash_words(facts, sizeof(facts)) | 1;
}

/* Before 6.6, perf cleared the revision in the one MIDR that it recorded. */
static bool lacks_revision(const struct at_perf_reader *reader)
{
    const struct at_capture *capture = reader->capture;
    if (capture->cpus.count || reader->midr & revision_bits)
        return false;
    return at_perf_release(capture->recording.recorder_version) < AT_RELEASE(6, 6);
}

static void describe_streams(const struct at_perf_reader *reader, const struct metadata *metadata)
{
    struct at_capture *capture = reader->capture;
    uint32_t midr = common_midr(reader);
    at_vector_for_each (stream, &capture->streams) {
        const struct at_cpu *cpu = at_capture_cpu(capture, stream->cpu);
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): both lists hold every CPU. */
        uint64_t pmu = cpu ? metadata->cpus.items[cpu - capture->cpus.items].pmu : metadata->pmu;
        stream->midr = cpu ? cpu->midr : midr;
        stream->lacks_revision = lacks_revision(reader);
        stream->model = at_config_model(capture->storage->options->config, stream->midr);
        stream->spe = capture->spe_events.items;
        at_vector_for_each (event, &capture->spe_events) {
            if (event->pmu == pmu)
                stream->spe = event;
        }
    }
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

static void find_multiples(struct at_capture *capture)
{
    uint64_t divisor = 0;
    at_vector_for_each (stream, &capture->streams) {
        if (!stream->spe || !stream->spe->interval)
            return;
        divisor = common_divisor(divisor, stream->spe->interval);
    }
    at_vector_for_each (event, &capture->spe_events)
        event->multiple = divisor ? event->interval / divisor : 0;
}

/* Where the kernel lost trace, a record may be cut short, and a whole one follows. */
static struct at_error *cut_at_losses(struct at_stream *stream, const struct at_perf_aux *reports,
                                      size_t count)
{
    AT_AUTO(at_vector_deinit) __auto_type whole = stream->blocks;
    memset(&stream->blocks, 0, sizeof(stream->blocks));
    const struct at_perf_aux *aux = reports;
    bool after_loss = false;
    for (size_t i = 0; i < whole.count;) {
        struct at_block *rest = &whole.items[i], block = *rest;
        while (aux < reports + count &&
               (!(aux->flags & (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL)) ||
                aux->offset + aux->size <= block.stream_offset))
            aux++;
        block.flags &= after_loss ? ~(unsigned)AT_BLOCK_CONTINUES : ~0U;
        uint64_t length = aux < reports + count ? aux->offset + aux->size - block.stream_offset : 0;
        after_loss = length && length <= block.bytes.size;
        block.bytes.size = after_loss ? length : block.bytes.size;
        block.flags |= after_loss ? AT_BLOCK_CUT : 0;
        AT_TRY_ALLOC(at_vector_push(&stream->blocks, block));
        size_t used = block.bytes.size;
        rest->bytes = (struct at_span){rest->bytes.data + used, rest->bytes.size - used};
        rest->stream_offset += used;
        rest->flags &= AT_BLOCK_CUT;
        i += !rest->bytes.size;
    }
    return NULL;
}

/* Cores open a record with its instruction's address. Anything else may be a record's tail. */
static bool opens_with_record(struct at_span bytes)
{
    while (bytes.size && !*bytes.data)
        bytes = (struct at_span){bytes.data + 1, bytes.size - 1};
    struct at_packet packet;
    return !at_pkt_decode(bytes, 0, &packet) || packet.type == AT_PKT_ALIGNMENT ||
           (packet.type == AT_PKT_ADDRESS && packet.index == AT_ADDRESS_PC);
}

static struct at_error *make_blocks(struct at_perf_reader *reader)
{
    struct at_capture *capture = reader->capture;
    AT_TRY(at_perf_join_blocks(reader));
    size_t first = 0;
    at_vector_for_each (stream, &capture->streams) {
        if (stream->blocks.count && !opens_with_record(stream->blocks.items[0].bytes))
            stream->blocks.items[0].flags |= AT_BLOCK_WRAPPED;
        if ((stream->loss.truncated || stream->loss.partial) && !capture->recording.snapshot_mode)
            AT_TRY(cut_at_losses(stream, reader->reports.items + first, stream->loss.reports));
        first += stream->loss.reports;
    }
    return NULL;
}

/* A time outside the recording is a payload byte that passed for a header. */
static uint64_t first_time(const struct at_capture *capture, const struct at_block *block)
{
    struct at_span rest = {block->bytes.data, AT_MIN(block->bytes.size, TIMESTAMP_SEARCH)};
    struct at_packet packet;
    for (size_t length; (length = at_pkt_decode(rest, 0, &packet));
         rest = (struct at_span){rest.data + length, rest.size - length}) {
        uint64_t time = at_clock_time(&capture->clock, packet.payload);
        if (packet.type == AT_PKT_TIMESTAMP && at_window_holds(capture->recording.times, time))
            return time;
    }
    return AT_TIME_UNKNOWN;
}

/* Trace can begin long after the first record, as in a snapshot, and shares of time are of it. */
static void start_at_first_sample(struct at_capture *capture)
{
    uint64_t start = AT_TIME_UNKNOWN;
    at_vector_for_each (stream, &capture->streams) {
        uint64_t time = stream->blocks.count ? first_time(capture, stream->blocks.items) : start;
        start = AT_MIN(start, time);
    }
    if (capture->clock.known && start != AT_TIME_UNKNOWN)
        capture->recording.times.start = start;
}

struct at_error *at_perf_describe_spe(struct at_perf_reader *reader)
{
    struct at_capture *capture = reader->capture;
    capture->trace = AT_TRACE_SPE;
    AT_AUTO(metadata_deinit) struct metadata metadata = {0};
    AT_TRY(read_metadata(reader, &metadata));
    at_vector_for_each (entry, &metadata.cpus) {
        entry->cpu.model = at_config_model(capture->storage->options->config, entry->cpu.midr);
        AT_TRY_ALLOC(at_vector_push(&capture->cpus, entry->cpu));
    }
    at_vector_for_each (attr, &reader->attrs) {
        if (!is_spe(reader, &metadata, attr))
            continue;
        uint64_t minimum = min_interval(&metadata, attr->type);
        struct at_spe_event event = at_perf_spe_event(reader, attr, minimum);
        event.setup = setup_of(reader, &event);
        AT_TRY_ALLOC(at_vector_push(&capture->spe_events, event));
    }
    describe_streams(reader, &metadata);
    find_multiples(capture);
    AT_TRY(make_blocks(reader));
    start_at_first_sample(capture);
    return NULL;
}
