/* cs_etm perf.data files from the simulator's writer, and simpleperf's real ones. */
#include "coresight_common.h"
#include "sim/perf.h"

enum {
    RAW = AT_SIM_AUX_RAW,
    OVERWRITE = AT_SIM_AUX_OVERWRITE,
    WRAPPED = AT_BLOCK_WRAPPED,
    CUT = AT_BLOCK_CUT,
    THREAD = -1,
};

static const uint64_t etmv3 = 0x3030303030303030, etmv4 = 0x4040404040404040,
                      ete = 0x5050505050505050;
static uint8_t noise[4096];

__attribute__((constructor)) static void make_noise(void)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof(noise); i++)
        noise[i] = (uint8_t)at_random(&seed) | 1;
}

static struct at_sim_perf *begin_with(const uint64_t *words, size_t count)
{
    struct at_sim_options options = at_sim_spe_options(4);
    struct at_sim_perf *perf;
    EXPECT_OK(at_sim_perf_create(test_path("data"), &options, &perf));
    at_sim_time_conv(perf, &(struct at_sim_clock){.mult = 1});
    at_sim_auxtrace_info(perf, AT_SIM_AUXTRACE_CORESIGHT, words, count);
    return perf;
}

/* ETE units with legacy ids. Each has its CPU's number in TRCIDR8. */
static struct at_sim_perf *begin(uint64_t first_cpu, uint64_t cpus, bool snapshots)
{
    uint64_t words[3 + 128 * 11] = {2, cpus, snapshots}, *at = words + 3;
    for (uint64_t cpu = first_cpu; cpu < first_cpu + cpus; cpu++) {
        const uint64_t own[] = {ete, cpu, 8, 0x41, 0x10 + 2 * cpu, 1, 2, 3, cpu, 0, 0x47705a13};
        at = mempcpy(at, own, sizeof(own));
    }
    return begin_with(words, (size_t)(at - words));
}

static const char *end(struct at_sim_perf *perf)
{
    EXPECT_OK(at_sim_perf_finish(perf));
    at_sim_perf_destroy(perf);
    return test_path("data");
}

static struct at_sim_stamp on(int32_t cpu, uint64_t time)
{
    return (struct at_sim_stamp){.pid = 7, .tid = 7, .cpu = cpu, .time = time};
}

/* The stream's bytes from `start` to `stop`. */
static void put(struct at_sim_perf *perf, int32_t cpu, size_t start, size_t stop)
{
    struct at_sim_auxtrace header = {.offset = start, .tid = cpu == THREAD ? 7 : -1, .cpu = cpu};
    at_sim_auxtrace(perf, &header, (struct at_span){noise + start, stop - start});
}

static void announce(struct at_sim_perf *perf, int32_t cpu, uint64_t sink, uint64_t id)
{
    at_sim_hardware_id(perf, on(cpu, 1), (sink ? 1ULL << 56 : 0) | sink << 8 | id);
}

struct expected {
    size_t start, stop;
    unsigned flags;
    uint64_t time;
};

#define EXPECT_BLOCKS(opened, ...)                                                                 \
    expect_blocks(opened, (struct expected[]){__VA_ARGS__},                                        \
                  AT_COUNT(((struct expected[]){__VA_ARGS__})))

static void expect_blocks(struct opened opened, const struct expected *blocks, size_t count)
{
    const struct at_stream *stream = opened.capture->streams.items;
    ck_assert_uint_eq(stream->blocks.count, count);
    for (size_t i = 0; i < count; i++) {
        const struct at_block *block = &stream->blocks.items[i];
        ck_assert_uint_eq(block->stream_offset, blocks[i].start);
        ck_assert_uint_eq(block->bytes.size, blocks[i].stop - blocks[i].start);
        ck_assert_mem_eq(block->bytes.data, noise + blocks[i].start, block->bytes.size);
        ck_assert_uint_eq(block->flags, blocks[i].flags);
        ck_assert_uint_eq(block->time, blocks[i].time);
    }
}

TEST(metadata_0_gives_etmv3_ptm_and_etmv4)
{
    const uint64_t words[] = {
        0,    3,    0,          etmv3, 0, 0x1000, 0x10, 0x34, 0x410cf250, etmv3, 1,   0x1000,
        0x12, 0x34, 0x411cf312, etmv4, 2, 0xc1,   0x14, 0xa,  0x4100f433, 0xc,   0xd, 0xcc};
    struct at_sim_perf *perf = begin_with(words, AT_COUNT(words));
    put(perf, 0, 0, 16);
    OPENED opened = must_open(end(perf), NULL);
    EXPECT(routed(opened, 0, 0x10)->config.protocol == AT_PROTOCOL_ETMV3);
    EXPECT(routed(opened, 0, 0x10)->config.registers[AT_ETMCCER] == 0x34);
    EXPECT(routed(opened, 0, 0x12)->config.protocol == AT_PROTOCOL_PTM);
    EXPECT(routed(opened, 0, 0x12)->config.architecture == AT_ARCH_V7_A);
    const struct at_unit_config config = {
        AT_PROTOCOL_ETMV4, AT_ARCH_V8_A, {0xc1, 0xa, 0x4100f433, 0xc, 0xd}};
    EXPECT(memcmp(&routed(opened, 0, 0x14)->config, &config, sizeof(config)) == 0);
}

TEST(later_metadata_is_stepped_by_its_counts)
{
    const uint64_t words[] = {1,
                              3,
                              0,
                              etmv4,
                              5,
                              10,
                              0xc1,
                              0x10,
                              0,
                              0x4100f443,
                              0,
                              0,
                              0,
                              1,
                              99,
                              99,
                              0x6060606060606060,
                              4,
                              1,
                              99,
                              ete,
                              3,
                              9,
                              0xc1,
                              0x80000012,
                              0,
                              0,
                              0,
                              0,
                              0,
                              0x47715a13,
                              0};
    struct at_sim_perf *perf = begin_with(words, AT_COUNT(words));
    put(perf, 5, 0, 16);
    OPENED opened = must_open(end(perf), NULL);
    const struct at_unit *first = routed(opened, 0, 0x10), *last = routed(opened, 0, 0x12);
    EXPECT(first->cpu == 5 && first->ticks_convert && first->config.architecture == AT_ARCH_LATEST);
    EXPECT(last->cpu == 3 && !last->ticks_convert);
    EXPECT(last->config.registers[AT_TRCDEVARCH] == 0x47715a13);
    EXPECT(opened.capture->cpus.count == 3 && opened.capture->cpus.items[0].number == 3);
}

TEST(bad_metadata_is_refused)
{
    expect_refusal(end(begin_with((uint64_t[]){3, 0, 0}, 3)), NULL, "version 3");
    expect_refusal(end(begin_with((uint64_t[]){1, 1}, 2)), NULL, "cut off");
    expect_refusal(end(begin_with((uint64_t[]){1, 1, 0, ete, 0, UINT64_MAX}, 6)), NULL, "byte 24");
    expect_refusal(end(begin_with((uint64_t[]){1, UINT32_MAX, 0}, 3)), NULL, "damaged");
}

TEST(announced_ids_replace_the_metadata)
{
    struct at_sim_perf *perf = begin(0, 3, false);
    put(perf, 0, 0, 16);
    announce(perf, 0, 0, 0x12);
    announce(perf, 0, 0, 0x12);
    announce(perf, 1, 0, 0x20);
    announce(perf, 1, 0, 0x22);
    OPENED opened = must_open(end(perf), NULL);
    EXPECT(routed(opened, 0, 0x12)->cpu == 0);
    EXPECT(routed(opened, 0, 0x20)->cpu == 1 && routed(opened, 0, 0x22)->cpu == 1);
    EXPECT(!routed(opened, 0, 0x10) && !routed(opened, 0, 0x14));
}

TEST(trace_ids_repeat_across_sinks)
{
    struct at_sim_perf *perf = begin(0, 128, false);
    for (int32_t cpu = 0; cpu < 128; cpu++) {
        announce(perf, cpu, 0xa0 + (uint64_t)cpu / 64, 1 + (uint64_t)cpu % 64);
        put(perf, cpu, 0, 16);
    }
    OPENED opened = must_open(end(perf), NULL);
    for (size_t cpu = 0; cpu < 128; cpu++)
        EXPECT(routed(opened, cpu, (uint8_t)(1 + cpu % 64))->cpu == (int32_t)cpu);
    const struct at_stream *streams = opened.capture->streams.items;
    EXPECT(streams[0].routing == streams[63].routing && streams[0].routing != streams[64].routing);
}

static const char *two_announcements(int32_t stream, int32_t cpu, uint64_t sink, uint64_t id)
{
    struct at_sim_perf *perf = begin(0, 2, false);
    announce(perf, 0, 0xa, 1);
    announce(perf, cpu, sink, id);
    put(perf, stream, 0, 16);
    return end(perf);
}

TEST(conflicting_ids_are_refused)
{
    expect_refusal(two_announcements(0, 1, 0xa, 1), NULL, "CPU 0 and CPU 1 both have trace id 0x1");
    expect_refusal(two_announcements(0, 0, 0xb, 1), NULL, "CPU 0 two different sinks");
    expect_refusal(two_announcements(THREAD, 1, 0xb, 1), NULL, "both have trace id 0x1");
}

TEST(a_thread_has_the_trace_of_every_sink)
{
    OPENED opened = must_open(two_announcements(THREAD, 1, 0xb, 2), NULL);
    EXPECT(routed(opened, 0, 1)->cpu == 0 && routed(opened, 0, 2)->cpu == 1);
}

TEST(raw_trace_uses_its_own_cpus_registers)
{
    struct at_sim_perf *perf = begin(1, 3, false);
    for (int32_t cpu = 2; cpu < 4; cpu++) {
        announce(perf, cpu, 0, 1);
        at_sim_trace(perf, on(cpu, 5), (struct at_span){noise, 13}, RAW);
    }
    OPENED opened = must_open(end(perf), NULL);
    EXPECT(opened.capture->streams.items[1].framing == AT_FRAMING_RAW);
    EXPECT(routed(opened, 0, 0)->config.registers[AT_TRCIDR8] == 2);
    EXPECT(routed(opened, 1, 0)->config.registers[AT_TRCIDR8] == 3);
    EXPECT(opened.capture->padding_bytes == 6);
}

TEST(a_threads_raw_trace_has_no_cpu)
{
    struct at_sim_perf *perf = begin(0, 2, false);
    at_sim_aux(perf, on(1, 5), 0, 16, RAW);
    put(perf, THREAD, 0, 16);
    OPENED opened = must_open(end(perf), NULL);
    EXPECT(routed(opened, 0, 0)->cpu == AT_NONE);
    EXPECT_BLOCKS(opened, {0, 16, 0, 5});
}

TEST(a_stream_cannot_mix_framings)
{
    struct at_sim_perf *perf = begin(0, 1, false);
    at_sim_trace(perf, on(0, 5), (struct at_span){noise, 16}, RAW);
    at_sim_trace(perf, on(0, 6), (struct at_span){noise, 16}, 0);
    expect_refusal(end(perf), NULL, "mixes raw trace");
}

TEST(each_aux_record_is_a_block)
{
    struct at_sim_perf *perf = begin(0, 1, false);
    at_sim_aux(perf, on(0, 10), 0, 32, 0);
    at_sim_aux(perf, on(0, 15), 32, 0, 0);
    at_sim_aux(perf, on(0, 20), 32, 64, 0);
    at_sim_aux(perf, on(0, 30), 128, 32, AT_SIM_AUX_TRUNCATED);
    put(perf, 0, 0, 64);
    put(perf, 0, 64, 160);
    OPENED opened = must_open(end(perf), NULL);
    EXPECT_BLOCKS(opened, {0, 32, 0, 10}, {32, 64, CUT, 20}, {64, 96, WRAPPED, 20},
                  {128, 160, WRAPPED | CUT, 30});
    EXPECT(opened.capture->unusable_bytes == 32);
}

TEST(without_aux_records_each_payload_is_a_block)
{
    struct at_sim_perf *perf = begin(0, 1, false);
    put(perf, 0, 0, 64);
    put(perf, 0, 64, 160);
    OPENED opened = must_open(end(perf), NULL);
    EXPECT_BLOCKS(opened, {0, 64, 0, AT_TIME_UNKNOWN}, {64, 160, WRAPPED, AT_TIME_UNKNOWN});
}

TEST(rounding_is_not_trace_even_if_it_is_not_zero)
{
    struct at_sim_perf *perf = begin(0, 1, false);
    at_sim_aux(perf, on(0, 10), 0, 13, RAW);
    at_sim_aux(perf, on(0, 20), 13, 20, RAW);
    put(perf, 0, 0, 16);
    put(perf, 0, 13, 37);
    OPENED opened = must_open(end(perf), NULL);
    EXPECT_BLOCKS(opened, {0, 13, 0, 10}, {13, 33, 0, 20});
    EXPECT(opened.capture->padding_bytes == 7);
}

TEST(a_trbe_wrap_is_partial)
{
    struct at_sim_perf *perf = begin(0, 1, false);
    at_sim_trace(perf, on(0, 5), (struct at_span){noise, 16}, RAW | AT_SIM_AUX_COLLISION);
    at_sim_trace(perf, on(0, 6), (struct at_span){noise, 16}, RAW | AT_SIM_AUX_PARTIAL);
    OPENED opened = must_open(end(perf), NULL);
    const struct at_stream *stream = opened.capture->streams.items;
    EXPECT(stream->loss.partial == 2 && !stream->loss.collided);
    EXPECT(stream->blocks.items[0].flags & stream->blocks.items[1].flags & CUT);
}

TEST(snapshots_drop_what_they_repeat)
{
    struct at_sim_perf *perf = begin(0, 1, true);
    at_sim_aux(perf, on(0, 10), 1024, 512, OVERWRITE);
    put(perf, 0, 0, 1024);
    at_sim_aux(perf, on(0, 20), 1280, 256, OVERWRITE);
    put(perf, 0, 256, 1280);
    at_sim_aux(perf, on(0, 30), 4096, 2816, OVERWRITE);
    put(perf, 0, 3072, 4096);
    OPENED opened = must_open(end(perf), NULL);
    EXPECT_BLOCKS(opened, {512, 1024, WRAPPED, 10}, {1024, 1280, WRAPPED, 20},
                  {3072, 4096, WRAPPED, 30});
    EXPECT(opened.capture->repeated_bytes == 512 + 768);
}

TEST(any_aux_records_leave_every_byte_accounted_for)
{
    uint64_t seed = 7;
    for (int round = 0; round < 300; round++) {
        struct at_sim_perf *perf = begin(0, 1, round % 2);
        uint64_t flags = (round % 2 ? OVERWRITE : 0U) | (round % 3 ? 0U : RAW);
        for (int i = 0; i < 6; i++) {
            size_t start = at_random_below(&seed, 2000), size = at_random_below(&seed, 900);
            at_sim_aux(perf, on(0, 5), at_random_below(&seed, 3000) - 100, i ? size : -size, flags);
            put(perf, 0, start, start + size);
        }
        OPENED opened = must_open(end(perf), NULL);
        EXPECT(opened.capture->bytes);
    }
}

TEST(simpleperf_files_are_cut_at_their_records)
{
    const char *path = test_shared("captures/simpleperf/perf.data");
    if (!path)
        return;
    OPENED framed = must_open(path, NULL);
    EXPECT(framed.capture->streams.items->blocks.count == 7 && routed(framed, 0, 0x1a)->cpu == 5);
    OPENED raw =
        must_open(test_shared("captures/simpleperf/perf_with_unformatted_trace.data"), NULL);
    EXPECT(raw.capture->streams.items->blocks.items->bytes.size == 76);
    EXPECT(raw.capture->padding_bytes == 4 && routed(raw, 0, 0)->cpu == 2);
}
