/* Raw CoreSight buffers, the YAML that describes them, and what is assumed without it. */
#include "capture/topology.h"

#include <glob.h>

#include "coresight_common.h"

#define BUFFER AT_AUTO(at_buffer_deinit) struct at_buffer
#define ASYNC 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80
#define REGISTERS "registers: {trcconfigr: 1, trcidr0: 2, trcidr2: 3}"

/* A sync point, trace on, a context with a VMID and a context id, an address and atoms. */
static const uint8_t narrow[] = {ASYNC, 1, 1,    0,    4, 0x81, 0xf1, 0,    0x34, 0x12,
                                 0,     0, 0x9a, 0x10, 0, 0x40, 0,    0xf7, 0xf6};
static const uint8_t wide[] = {ASYNC, 1,    1, 0, 4,    0x81, 0xf1, 0,    0, 0,   0,
                               0x34,  0x12, 0, 0, 0x9a, 0x10, 0,    0x40, 0, 0xf7};

/* Each frame has the id and 14 bytes of trace; atoms fill the last. */
static void put_frames(struct at_buffer *out, uint8_t id, const uint8_t *data, size_t size,
                       bool port)
{
    for (size_t at = 0; at < size; at += 14) {
        uint8_t frame[16] = {(uint8_t)(id << 1 | 1)};
        for (size_t i = 1; i < 15; i++) {
            uint8_t byte = at + i - 1 < size ? data[at + i - 1] : 0xf7;
            frame[i] = i % 2 ? byte : byte & 0xfe;
            frame[15] |= (uint8_t)(i % 2 ? 0 : (byte & 1) << i / 2);
        }
        at_buffer_text(out, port ? "\xff\xff\xff\x7f" : "");
        at_buffer_append(out, frame, sizeof(frame));
    }
}

static const char *write_frames(const char *name, enum at_framing framing, size_t lead_in)
{
    BUFFER frames = {0};
    BUFFER file = {0};
    for (int i = 0; i < 20; i++) {
        put_frames(&frames, 0x10, narrow, sizeof(narrow), framing != AT_FRAMING_MEMORY);
        put_frames(&frames, 0x25, wide, sizeof(wide), framing != AT_FRAMING_MEMORY);
    }
    at_buffer_fill(&file, 0x54, lead_in);
    for (size_t i = 0; i < frames.size; i++) {
        if (framing == AT_FRAMING_DSTREAM && file.size % 512 == 504)
            at_buffer_fill(&file, 0x33, 8);
        at_buffer_char(&file, frames.data[i]);
    }
    return test_write(name, file.data, file.size);
}

static const char *yaml(const char *text)
{
    BUFFER file = {0};
    at_buffer_printf(&file, "version: 1\n%s", text);
    return test_write("t/topology.yaml", file.data, file.size);
}

static unsigned vmid_size(const struct at_unit *unit)
{
    return unit->config.registers[AT_TRCIDR2] >> 10 & 31;
}

TEST(framing_ids_and_vmid_sizes_are_detected)
{
    for (enum at_framing framing = 0; framing < AT_FRAMING_RAW; framing++) {
        for (size_t lead_in = 0; lead_in < 20; lead_in++) {
            OPENED opened = must_open(write_frames("trace.bin", framing, lead_in), NULL);
            const struct at_stream *stream = opened.capture->streams.items;
            ck_assert_int_eq(stream->framing, framing);
            EXPECT(stream->blocks.items->stream_offset == (framing ? 0 : lead_in % 16));
            EXPECT(opened.capture->units.count == 2 && routed(opened, 0, 0x10)->assumed);
            EXPECT(vmid_size(routed(opened, 0, 0x10)) == 1 &&
                   vmid_size(routed(opened, 0, 0x25)) == 4);
            const char *assumed = warning(opened, "assumed-topology");
            EXPECT(strstr(assumed, "trace id 0x10, with VMIDs of 1 byte"));
            EXPECT(strstr(assumed, "trace id 0x25, with VMIDs of 4 bytes"));
        }
    }
}

TEST(a_hundred_sources_are_detected)
{
    BUFFER file = {0};
    for (uint8_t id = 1; id <= 100; id++)
        put_frames(&file, id, wide, sizeof(wide), false);
    OPENED opened = must_open(test_write("trace.bin", file.data, file.size), NULL);
    EXPECT(opened.capture->units.count == 100 && !opened.capture->padding_bytes);
}

TEST(raw_trace_is_detected_wherever_it_starts)
{
    for (size_t lead_in = 0; lead_in < 600; lead_in += 7) {
        BUFFER file = {0};
        for (uint64_t seed = lead_in; file.size < lead_in;)
            at_buffer_char(&file, (char)(0xc0 | at_random(&seed)));
        at_buffer_append(&file, narrow, sizeof(narrow));
        at_buffer_append(&file, narrow, sizeof(narrow));
        OPENED opened = must_open(test_write("trace.bin", file.data, file.size), NULL);
        ck_assert_int_eq(opened.capture->streams.items->framing, AT_FRAMING_RAW);
        EXPECT(vmid_size(routed(opened, 0, 0)) == 1);
    }
}

TEST(other_bytes_are_trace_only_if_a_topology_says_so)
{
    uint8_t bytes[4096];
    for (uint64_t i = 0, seed = 3; i < sizeof(bytes); i++)
        bytes[i] = (uint8_t)at_random(&seed);
    const char *path = test_write("trace.bin", bytes, sizeof(bytes));
    expect_refusal(path, NULL, "not a capture");
    OPENED opened = must_open(path, yaml("trace_units: [{protocol: PTM, trace_id: 3}]"));
    EXPECT(routed(opened, 0, 3)->config.architecture == AT_ARCH_V7_A &&
           routed(opened, 0, 3)->assumed);
    EXPECT(strstr(warning(opened, "assumed-topology"), "topology.yaml: line 2"));
}

static const char whole[] =
    "cpus: [{cpu: 3, architecture: armv8-a, midr: 0x413fd0c1}]\n"
    "sinks: [{name: etr, framing: frames}, {name: other, file: other.bin, framing: raw}]\n"
    "trace_units:\n"
    "  - {name: 'a \"b\": c', cpu: 3, protocol: etmv4, trace_id: 0x10, sink: etr, " REGISTERS "}\n"
    "  - {cpu: 4, protocol: ete, sink: other, " REGISTERS "}\n"
    "memory:\n"
    "  - {file: ram.bin, address: 0x1000, offset: 2, length: 3}\n"
    "  - {elf: a.elf}\n"
    "  - {elf: /b.elf, address: 0x20}\n";

TEST(a_topology_describes_a_buffer)
{
    test_write_text("t/ram.bin", "01234567");
    OPENED opened = must_open(write_frames("trace.bin", AT_FRAMING_MEMORY, 0), yaml(whole));
    const struct at_unit *unit = routed(opened, 0, 0x10);
    EXPECT(unit->cpu == 3 && !unit->assumed && unit->config.architecture == AT_ARCH_V8_A);
    EXPECT(unit->config.registers[AT_TRCIDR2] == 3 && !routed(opened, 0, 0x25));
    EXPECT(!opened.capture->warnings.list.count && opened.capture->cpus.items->model);
    EXPECT(opened.capture->memory.items->bytes.size == 3);
    ck_assert_mem_eq(opened.capture->memory.items->bytes.data, "234", 3);

    const struct at_config_elf *files;
    EXPECT(at_config_elf_files(opened.config, &files) == 2);
    ck_assert_str_eq(files[0].path, test_path("t/a.elf"));
    ck_assert_str_eq(files[1].path, "/b.elf");
    EXPECT(!files[0].placed && files[1].placed && files[1].bias == 0x20);

    OPENED other = must_open(test_write("other.bin", wide, sizeof(wide)), yaml(whole));
    EXPECT(routed(other, 0, 0)->cpu == 4);
}

TEST(a_topology_overrides_a_capture_and_fills_its_gaps)
{
    write_frames("s/trace.bin", AT_FRAMING_MEMORY, 0);
    test_write_text("s/snapshot.ini", "[device_list]\na=etm.ini\n[trace]\nmetadata=trace.ini\n");
    test_write_text("s/trace.ini", "[trace_buffers]\nbuffers=etb\n[etb]\nfile=trace.bin\n");
    test_write_text("s/etm.ini", "[device]\nname=ETM\nclass=trace_source\ntype=ETM4\n[regs]\n"
                                 "TRCTRACEIDR=16\nTRCCONFIGR=1\nTRCIDR0=2\nTRCIDR2=3\n"
                                 "[dump]\nfile=trace.bin\naddress=0\n");
    test_write_text("t/ram.bin", "01234567");
    OPENED opened = must_open(
        test_path("s"), yaml("trace_units:\n  - {name: etm, cpu: 2, registers: {trcidr0: 9}}\n"
                             "  - {protocol: ete, trace_id: 0x25, " REGISTERS "}\n"
                             "memory: [{file: ram.bin, address: 0}]\n"));
    const struct at_unit *unit = routed(opened, 0, 0x10);
    EXPECT(unit->cpu == 2 && unit->config.registers[AT_TRCIDR0] == 9);
    EXPECT(unit->config.registers[AT_TRCIDR2] == 3 && !unit->assumed);
    EXPECT(routed(opened, 0, 0x25)->config.protocol == AT_PROTOCOL_ETE);
    EXPECT(opened.capture->memory.count == 2 && opened.capture->memory.items->bytes.size == 8);
    EXPECT(strstr(warning(opened, "topology-conflict"), "1 value, first at"));
    EXPECT(strstr(warning(opened, "topology-conflict"), "line 3: trcidr0"));
}

TEST(topology_mistakes_name_their_place)
{
    static const char *const mistakes[][2] = {
        {"trace_units: [{trace_id: 0x70}]", "line 2: trace_id: 0x70 is outside"},
        {"trace_units: [{protocol: etm4}]", "unknown protocol"},
        {"trace_units: [{sink: etr}]", "unknown sink 'etr'"},
        {"trace_units: [{protocol: ptm, registers: {trcidr0: 1}}]", "not used to decode PTM"},
        {"trace_units: [{cpu: 1}]", "line 2: the trace unit has no 'trace_id'"},
        {"trace_units: [{cpu: 1, trace_id: 1}, {cpu: 2, trace_id: 1}]", "both have trace id"},
        {"sinks: [{name: a}, {name: A}]", "listed twice"},
        {"sinks: [{name: a}, {name: b}]", "does not say which"},
        {"sinks: [{name: a, framing: tpiu}]", "no ETMv4 or ETE sync point"},
        {"cpus: [{cpu: 1}, {cpu: 1}]", "CPU 1 is listed twice"},
        {"memory: [{file: a}]", "'address' is missing"},
        {"memory: [{file: a, elf: b}]", "either"},
        {"memory: [{elf: b, length: 1}]", "only to 'file'"},
        {"memory: [{file: gone, address: 0}]", "t/gone"},
        {"memory: [{file: topology.yaml, address: 0, offset: 999}]", "past its end"},
    };
    const char *path = write_frames("trace.bin", AT_FRAMING_MEMORY, 0);
    for (size_t i = 0; i < AT_COUNT(mistakes); i++)
        expect_refusal(path, yaml(mistakes[i][0]), mistakes[i][1]);
}

static void expect_same_units(struct opened a, size_t stream, struct opened b)
{
    EXPECT(a.capture->streams.items[stream].framing == b.capture->streams.items->framing);
    for (uint8_t id = 0; id < (uint8_t)AT_TRACE_IDS; id++) {
        const struct at_unit *left = routed(a, stream, id), *right = routed(b, 0, id);
        EXPECT(!left == !right);
        EXPECT(!left || (left->cpu == right->cpu && left->trace_id == right->trace_id));
        EXPECT(!left || !memcmp(&left->config, &right->config, sizeof(left->config)));
    }
}

static const char *emit(struct opened opened)
{
    BUFFER text = {0};
    const struct at_config_elf *files;
    size_t count = at_config_elf_files(opened.config, &files);
    at_capture_append_topology(&text, opened.capture, files, count);
    return test_write("emitted.yaml", text.data, text.size);
}

static void expect_round_trip(struct opened opened, size_t stream, const char *buffer)
{
    OPENED again = must_open(buffer, emit(opened));
    expect_same_units(opened, stream, again);
    EXPECT(!again.capture->warnings.list.count);
    EXPECT(again.capture->memory.count == opened.capture->memory.count);
    for (size_t i = 0; i < again.capture->memory.count; i++) {
        const struct at_memory_dump *a = &opened.capture->memory.items[i],
                                    *b = &again.capture->memory.items[i];
        EXPECT(a->address == b->address && a->bytes.size == b->bytes.size);
        EXPECT(!memcmp(a->bytes.data, b->bytes.data, a->bytes.size));
    }
    const struct at_config_elf *before, *after;
    size_t count = at_config_elf_files(opened.config, &before);
    EXPECT(at_config_elf_files(again.config, &after) == count);
    for (size_t i = 0; i < count; i++)
        EXPECT(!strcmp(before[i].path, after[i].path) && before[i].bias == after[i].bias);
}

TEST(an_emitted_topology_describes_the_buffer_again)
{
    test_write_text("t/ram.bin", "01234567");
    const char *path = write_frames("trace.bin", AT_FRAMING_MEMORY, 5);
    OPENED described = must_open(path, yaml(whole));
    expect_round_trip(described, 0, path);
    OPENED assumed = must_open(path, NULL);
    expect_round_trip(assumed, 0, path);
}

/* Nothing but the bytes tells a buffer of ETMv4 or ETE from any other. */
static size_t check_buffers(const char *snapshot)
{
    OPENED opened = must_open(snapshot, NULL);
    OPENED amended = must_open(snapshot, emit(opened));
    EXPECT(!*warning(amended, "topology-conflict"));
    EXPECT(amended.capture->units.count == opened.capture->units.count);
    size_t recognised = 0;
    at_vector_for_each (payload, &opened.capture->payloads) {
        bool v4 = false;
        for (uint8_t id = 0; id < (uint8_t)AT_TRACE_IDS; id++) {
            const struct at_unit *unit = routed(opened, payload->stream, id);
            v4 |= unit && at_protocol_is_v4(unit->config.protocol);
        }
        if (!payload->bytes.size)
            continue;
        const struct at_stream *stream = &opened.capture->streams.items[payload->stream];
        const char *path = test_write(stream->name, payload->bytes.data, payload->bytes.size);
        expect_round_trip(opened, payload->stream, path);
        if (!v4) {
            expect_refusal(path, NULL, "not a capture");
            continue;
        }
        OPENED bare = must_open(path, NULL);
        EXPECT(bare.capture->trace == AT_TRACE_ETM && !bare.capture->padding_bytes);
        EXPECT(bare.capture->streams.items->framing == stream->framing);
        at_vector_for_each (unit, &bare.capture->units)
            EXPECT(routed(opened, payload->stream, unit->trace_id));
        recognised++;
    }
    return recognised;
}

static glob_t find_shared(const char *folder, const char *pattern)
{
    BUFFER text = {0};
    glob_t found;
    at_buffer_printf(&text, "%s/%s", folder, pattern);
    EXPECT(glob(at_buffer_string(&text), 0, NULL, &found) == 0);
    return found;
}

TEST(public_buffers_are_recognised_and_round_trip)
{
    if (!test_shared("captures/snapshots") || !test_shared("captures/spe"))
        return;
    const char *folder = test_shared("captures");
    AT_AUTO(globfree) glob_t snapshots = find_shared(folder, "snapshots/*/snapshot.ini");
    size_t recognised = 0;
    for (size_t i = 0; i < snapshots.gl_pathc; i++)
        recognised += check_buffers(snapshots.gl_pathv[i]);
    ck_assert_uint_ge(recognised, 45);
    AT_AUTO(globfree) glob_t others = find_shared(folder, "spe/*.spe");
    for (size_t i = 0; i < others.gl_pathc; i++) {
        OPENED opened = must_open(others.gl_pathv[i], NULL);
        EXPECT(opened.capture->trace == AT_TRACE_SPE);
    }
}

TEST(the_trbe_example_picks_the_sink_by_the_files_name)
{
    OPENED opened =
        must_open(test_write("trbe2.bin", wide, sizeof(wide)), CONFIG_DIR "/trbe-server.yaml");
    EXPECT(routed(opened, 0, 0)->cpu == 2 && !opened.capture->warnings.list.count);
}

TEST(the_juno_example_agrees_with_a_juno_snapshot)
{
    const char *path = test_shared("captures/snapshots/juno_r1_1");
    if (!path)
        return;
    OPENED snapshot = must_open(path, NULL);
    OPENED bare =
        must_open(test_shared("captures/snapshots/juno_r1_1/cstrace.bin"), CONFIG_DIR "/juno.yaml");
    expect_same_units(snapshot, 0, bare);
}
