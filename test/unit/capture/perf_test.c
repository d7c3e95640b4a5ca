/* The perf.data reader, on files from the simulator's writer. */
#include <sys/stat.h>
#include <unistd.h>

#include "capture/capture.h"
#include "harness.h"
#include "sim/perf.h"

#define CAPTURE AT_AUTO(at_capture_destroyp) struct at_capture

enum {
    RECORD = 23,
    RECORDS = 100,
    CONTINUES = AT_BLOCK_CONTINUES,
    WRAPPED = AT_BLOCK_WRAPPED,
    CUT = AT_BLOCK_CUT,
    MIDR_V2 = 0x410fd4f0,
};

static const struct at_sim_stamp stamp = {.pid = 7, .tid = 7, .cpu = 0, .time = 1000};
static uint8_t trace[RECORDS * RECORD];
static struct at_config *config;

/* Retired branches that differ in their timestamps. No byte is 0, so none passes for padding. */
__attribute__((constructor)) static void make_trace(void)
{
    static const uint8_t head[] = {0xb0, 4, 1, 1, 1, 1, 1, 1, 0x80, 0x4a, 1, 0x52, 2, 1, 0x71};
    for (int i = 0; i < RECORDS; i++)
        memset(mempcpy(trace + i * RECORD, head, sizeof(head)), i + 1, RECORD - sizeof(head));
}

__attribute__((destructor)) static void drop_config(void)
{
    at_config_destroyp(&config);
}

static struct at_span part(size_t start, size_t end)
{
    return (struct at_span){trace + start, end - start};
}

static struct at_error *try_path(const char *path, struct at_capture **ret)
{
    if (!config)
        EXPECT_OK(at_config_create(&config));
    return at_capture_create(path, &(struct at_capture_options){.config = config}, ret);
}

static struct at_capture *open_path(const char *path)
{
    struct at_capture *capture;
    EXPECT_OK(try_path(path, &capture));
    uint64_t bytes = capture->padding_bytes + capture->repeated_bytes + capture->unusable_bytes;
    at_vector_for_each (stream, &capture->streams) {
        at_vector_for_each (block, &stream->blocks)
            bytes += block->bytes.size;
    }
    EXPECT(bytes == capture->bytes);
    return capture;
}

static struct at_sim_perf *begin_bare(struct at_sim_options options)
{
    struct at_sim_perf *perf;
    EXPECT_OK(at_sim_perf_create(test_path("data"), &options, &perf));
    return perf;
}

static struct at_sim_perf *begin(struct at_sim_options options)
{
    struct at_sim_perf *perf = begin_bare(options);
    at_sim_spe_info_v2(perf, NULL, 0);
    return perf;
}

static const char *end(struct at_sim_perf *perf)
{
    EXPECT_OK(at_sim_perf_finish(perf));
    at_sim_perf_destroy(perf);
    return test_path("data");
}

static void put_buffer(struct at_sim_perf *perf, uint64_t offset, struct at_span bytes)
{
    at_sim_auxtrace(perf, &(struct at_sim_auxtrace){.offset = offset, .tid = -1}, bytes);
}

static struct at_sim_perf *begin_snapshots(void)
{
    struct at_sim_perf *perf = begin(at_sim_spe_options(1));
    at_sim_aux(perf, stamp, 0, RECORD, AT_SIM_AUX_OVERWRITE);
    return perf;
}

/* The block has these bytes of the trace, and then at most zeros. */
static void expect_block(const struct at_capture *capture, size_t index, struct at_span bytes,
                         unsigned flags)
{
    ck_assert_uint_lt(index, capture->streams.items[0].blocks.count);
    const struct at_block *block = &capture->streams.items[0].blocks.items[index];
    ck_assert_uint_eq(block->flags, flags);
    ck_assert_uint_ge(block->bytes.size, bytes.size);
    ck_assert_mem_eq(block->bytes.data, bytes.data, bytes.size);
    for (size_t i = bytes.size; i < block->bytes.size; i++)
        EXPECT(!block->bytes.data[i]);
}

static void put_recording(struct at_sim_perf *perf)
{
    at_sim_time_conv(perf, &(struct at_sim_clock){.shift = 4, .mult = 160, .zero = 5});
    at_sim_comm(perf, stamp, "app", true);
    at_sim_mmap(perf, stamp,
                &(struct at_sim_mapping){.start = 0x4000, .size = 0x1000, .path = "/bin/app"});
    at_sim_trace(perf, (struct at_sim_stamp){7, 7, 1, 2000, 0}, part(0, 8 * RECORD), 0);
    at_sim_trace(perf, stamp, part(0, 30), 0);
    at_sim_finish_round(perf);
    at_sim_trace(perf, stamp, part(30, 4 * RECORD), 0);
}

TEST(every_container_and_byte_order_gives_the_same_capture)
{
    static const enum at_sim_compression ways[] = {AT_SIM_PLAIN, AT_SIM_COMPRESSED,
                                                   AT_SIM_COMPRESSED2};
    for (int form = 0; form < 12; form++) {
        struct at_sim_options options = at_sim_spe_options(2);
        options.pipe = form & 1;
        options.big_endian = form & 2;
        options.compression = ways[form / 4];
        options.compressed_size = 19;
        options.events[0].flags |= AT_SIM_EXCLUDE_KERNEL;
        struct at_sim_perf *perf = begin(options);
        put_recording(perf);
        CAPTURE *capture = open_path(end(perf));

        ck_assert_str_eq(capture->recording.container, form & 1 ? "perf.data (pipe)" : "perf.data");
        ck_assert_str_eq(capture->recording.hostname, "simulated");
        EXPECT(capture->recording.compressed == (form >= 4) && !capture->warnings.list.count);
        EXPECT(capture->streams.count == 2 && capture->streams.items[1].cpu == 1);
        const struct at_stream *stream = capture->streams.items;
        EXPECT(stream->midr == AT_SIM_MIDR_N1 && stream->model && stream->loss.reports == 2);
        EXPECT(stream->spe->exclude_kernel && !stream->spe->exclude_user);
        expect_block(capture, 0, part(0, 30), 0);
        expect_block(capture, 1, part(30, 4 * RECORD), CONTINUES);
        EXPECT(stream->blocks.items[0].bytes.size == 30);
        EXPECT(capture->clock.known && at_clock_time(&capture->clock, 100) == 1005);
        ck_assert_str_eq(at_history_thread(capture->history, 7, 1500).comm, "app");
        EXPECT(at_history_mapping(capture->history, 7, 0x4010, 1500).bias == 0x4000);
    }
}

TEST(a_directory_is_read_through_its_data_file)
{
    struct at_sim_perf *perf = begin(at_sim_spe_options(2));
    put_recording(perf);
    end(perf);
    test_write_text("kcore_dir/kallsyms", "");
    CAPTURE *capture = open_path(test_path("."));
    ck_assert_str_eq(capture->recording.container, "perf.data (directory)");
    EXPECT(capture->recording.kcore_dir && capture->payloads.count == 3);
}

TEST(each_cpu_has_its_own_model_and_event)
{
    struct at_sim_options options = at_sim_spe_options(2);
    options.events[2] = options.events[1];
    options.events[1] = options.events[0];
    options.events[1].type = AT_SIM_AUX_PMU + 1;
    options.events[1].config2 = 40;
    options.event_count = 3;
    struct at_sim_perf *perf = begin_bare(options);
    const struct at_sim_spe_cpu cpus[] = {{1, MIDR_V2, AT_SIM_AUX_PMU + 1, 256, 0xfe},
                                          {0, AT_SIM_MIDR_N1, AT_SIM_AUX_PMU, 256, 0}};
    at_sim_spe_info_v2(perf, cpus, AT_COUNT(cpus));
    put_recording(perf);
    at_sim_trace(perf, (struct at_sim_stamp){9, 9, -1, 3000, 0}, part(0, RECORD), 0);
    CAPTURE *capture = open_path(end(perf));

    const struct at_stream *streams = capture->streams.items;
    EXPECT(capture->streams.count == 3 && capture->spe_events.count == 2);
    EXPECT(streams[0].cpu == AT_NONE && streams[0].tid == 9 && !streams[0].midr);
    EXPECT(streams[1].midr == AT_SIM_MIDR_N1 && !streams[1].spe->min_latency);
    EXPECT(streams[2].midr == MIDR_V2 && streams[2].spe->min_latency == 40);
    EXPECT(streams[1].model != streams[2].model);
}

TEST(the_first_metadata_takes_its_midr_from_the_cpuid_feature)
{
    struct at_sim_options options = at_sim_spe_options(2);
    options.midr = MIDR_V2;
    struct at_sim_perf *perf = begin_bare(options);
    at_sim_spe_info_v1(perf, AT_SIM_AUX_PMU, true);
    put_recording(perf);
    CAPTURE *capture = open_path(end(perf));
    EXPECT(capture->streams.items[1].midr == MIDR_V2 && capture->streams.items[1].spe);
}

TEST(the_interval_is_the_one_that_the_hardware_used)
{
    static const uint64_t cases[][3] = {
        {10007, 256, 9984}, {4096, 1024, 4096}, {100, 1024, 1024},
        {100, 0, 0},        {0, 1024, 0},       {1ULL << 40, 256, 0xffffff00},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++) {
        struct at_sim_options options = at_sim_spe_options(1);
        options.events[0].period = cases[i][0];
        struct at_sim_perf *perf = begin_bare(options);
        at_sim_spe_info_v2(perf, &(struct at_sim_spe_cpu){0, 0, AT_SIM_AUX_PMU, cases[i][1], 0}, 1);
        CAPTURE *capture = open_path(end(perf));
        ck_assert_uint_eq(capture->spe_events.items[0].interval, cases[i][2]);
        EXPECT(at_warnings_find(&capture->warnings, "empty-trace"));
    }
}

TEST(the_recordings_time_starts_with_its_first_sample)
{
    const uint64_t first_ticks = 0x0101010101010101, last_time = 5 * first_ticks;
    for (int has_clock = 0; has_clock < 2; has_clock++) {
        struct at_sim_perf *perf = begin(at_sim_spe_options(2));
        if (has_clock)
            at_sim_time_conv(perf, &(struct at_sim_clock){.mult = 1});
        at_sim_comm(perf, stamp, "app", true);
        at_sim_trace(perf, stamp, part(2 * RECORD, 4 * RECORD), 0);
        at_sim_trace(perf, (struct at_sim_stamp){7, 7, 1, last_time, 0}, part(0, 2 * RECORD), 0);
        CAPTURE *capture = open_path(end(perf));
        ck_assert_uint_eq(capture->recording.times.start, has_clock ? first_ticks : stamp.time);
        ck_assert_uint_eq(capture->recording.times.end, last_time + 1);
    }
}

TEST(a_loss_cuts_the_block_where_the_kernel_reported_it)
{
    struct at_sim_perf *perf = begin(at_sim_spe_options(1));
    at_sim_aux(perf, stamp, 0, 30, AT_SIM_AUX_TRUNCATED | AT_SIM_AUX_PARTIAL);
    at_sim_aux(perf, stamp, 30, 10, AT_SIM_AUX_COLLISION);
    at_sim_aux(perf, stamp, 40, 24, 0);
    at_sim_aux(perf, stamp, 64, 0, AT_SIM_AUX_TRUNCATED);
    put_buffer(perf, 0, part(0, 64));
    at_sim_aux(perf, stamp, 64, 116, 0);
    put_buffer(perf, 64, part(64, 80));
    at_sim_lost(perf, stamp, 3);
    CAPTURE *capture = open_path(end(perf));

    expect_block(capture, 0, part(0, 30), CUT);
    expect_block(capture, 1, part(30, 64), CUT);
    expect_block(capture, 2, part(64, 80), 0);
    struct at_loss expected = {5, .truncated = 2, .partial = 1, .collided = 1,
                               .missing_bytes = 100};
    ck_assert_mem_eq(&capture->streams.items[0].loss, &expected, sizeof(expected));
    EXPECT(capture->recording.lost_records == 3);
    EXPECT(at_warnings_find(&capture->warnings, "lost-records"));
}

TEST(nothing_is_joined_across_a_hole_in_the_offsets)
{
    struct at_sim_perf *perf = begin(at_sim_spe_options(1));
    put_buffer(perf, 0, part(0, 40));
    put_buffer(perf, 200, part(200, 280));
    CAPTURE *capture = open_path(end(perf));
    expect_block(capture, 0, part(0, 40), CUT);
    expect_block(capture, 1, part(200, 280), WRAPPED);
    EXPECT(!capture->recording.snapshot_mode);
}

TEST(a_stream_that_opens_inside_a_record_has_a_lead_in)
{
    struct at_sim_perf *perf = begin(at_sim_spe_options(1));
    put_buffer(perf, 0, part(5, 3 * RECORD));
    CAPTURE *capture = open_path(end(perf));
    expect_block(capture, 0, part(5, 3 * RECORD), WRAPPED);
}

TEST(snapshots_that_overlap_give_each_byte_once)
{
    static const size_t overlaps[] = {16, RECORD, 100, 255, 256, 257, 900, 998};
    for (size_t i = 0; i < 2 * AT_COUNT(overlaps); i++) {
        size_t overlap = overlaps[i / 2], start = 1003 - overlap;
        bool true_offsets = i & 1;
        struct at_sim_perf *perf = begin_snapshots();
        put_buffer(perf, 5, part(5, 1003));
        put_buffer(perf, true_offsets ? start : 0, part(start, 2000));
        CAPTURE *capture = open_path(end(perf));
        expect_block(capture, 0, part(5, 1003), WRAPPED);
        expect_block(capture, 1, part(1003, 2000), CONTINUES | CUT);
        ck_assert_uint_eq(capture->repeated_bytes, overlap);
    }
}

TEST(a_snapshot_that_ends_in_the_drivers_padding_is_not_counted_twice)
{
    uint8_t buffer[3000] = {0};
    memcpy(buffer, trace, 40 * RECORD);
    memcpy(buffer + 2000, trace + 40 * RECORD, 1000);
    struct at_sim_perf *perf = begin_snapshots();
    put_buffer(perf, 0, (struct at_span){buffer, 2000});
    put_buffer(perf, 64, (struct at_span){buffer + 400, 2600});
    CAPTURE *capture = open_path(end(perf));
    expect_block(capture, 1, (struct at_span){buffer + 2000, 1000}, CONTINUES | CUT);
    ck_assert_uint_eq(capture->repeated_bytes, 1600);
}

TEST(a_repeated_snapshot_adds_nothing_and_a_distant_one_starts_afresh)
{
    struct at_sim_perf *perf = begin_snapshots();
    put_buffer(perf, 8, part(8, 808));
    put_buffer(perf, 8, part(8, 808));
    put_buffer(perf, 16, part(1200, 2000));
    CAPTURE *capture = open_path(end(perf));
    EXPECT(capture->streams.items[0].blocks.count == 2 && capture->repeated_bytes == 800);
    expect_block(capture, 0, part(8, 808), WRAPPED | CUT);
    expect_block(capture, 1, part(1200, 2000), WRAPPED | CUT);
}

TEST(only_the_recorders_own_options_say_that_it_took_snapshots)
{
    static const struct {
        const char *command;
        bool snapshots;
    } cases[] = {
        {"perf record -e arm_spe// -S -- app", true},
        {"perf record -Se -e arm_spe// app", true},
        {"perf record -e arm_spe/jitter=1/ -c 4096 --snapshot=e app", true},
        {"perf record -e arm_spe// -- cc -S a.c", false},
        {"perf record -e arm_spe// cc -S a.c", false},
        {"perf record --event=arm_spe// cc -S a.c", false},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++) {
        struct at_sim_options options = at_sim_spe_options(1);
        options.command = cases[i].command;
        CAPTURE *capture = open_path(end(begin(options)));
        ck_assert_str_eq(capture->recording.command_line, cases[i].command);
        ck_assert_msg(capture->recording.snapshot_mode == cases[i].snapshots, "%s",
                      options.command);
    }
}

TEST(a_killed_recorders_file_keeps_its_trace)
{
    struct at_sim_options options = at_sim_spe_options(2);
    options.unfinished = true;
    struct at_sim_perf *perf = begin(options);
    put_recording(perf);
    CAPTURE *capture = open_path(end(perf));
    EXPECT(at_warnings_find(&capture->warnings, "incomplete-file"));
    expect_block(capture, 1, part(30, 4 * RECORD), CONTINUES | CUT);
}

TEST(a_file_cut_anywhere_is_incomplete_or_an_error_with_a_hint)
{
    struct at_sim_perf *perf = begin(at_sim_spe_options(2));
    uint64_t first_record = at_sim_position(perf);
    put_recording(perf);
    const char *path = end(perf);
    struct stat status;
    EXPECT(stat(path, &status) == 0);
    for (off_t size = status.st_size - 1; size >= 0; size--) {
        EXPECT(truncate(path, size) == 0);
        CAPTURE *capture = NULL;
        struct at_error *error = try_path(path, &capture);
        EXPECT(!error == ((uint64_t)size >= first_record));
        EXPECT(error ? at_error_hint(error) && strstr(at_error_message(error), path)
                     : capture->recording.incomplete);
        at_error_destroy(error);
    }
}

TEST(the_index_finds_the_trace_after_a_damaged_record)
{
    struct at_sim_perf *perf = begin(at_sim_spe_options(1));
    at_sim_bytes(perf, (struct at_span){(const uint8_t[16]){0}, 16});
    at_sim_trace(perf, stamp, part(0, 8 * RECORD), 0);
    CAPTURE *capture = open_path(end(perf));
    EXPECT(strstr(at_warnings_find(&capture->warnings, "incomplete-file")->message, "damaged"));
    expect_block(capture, 0, part(0, 8 * RECORD), CUT);
}

TEST(raw_spe_is_recognised_wherever_it_starts)
{
    for (size_t start = 0; start < RECORD; start++) {
        CAPTURE *capture = open_path(test_write("raw", trace + start, 5 * RECORD));
        ck_assert_str_eq(capture->recording.container, "raw buffer");
        expect_block(capture, 0, part(start, start + 5 * RECORD), WRAPPED | CUT);
    }
}

TEST(other_files_are_called_what_they_are)
{
    struct at_capture *capture;
    uint8_t noise[4096] = {0};
    EXPECT_ERROR(try_path(test_write("f", noise, 0), &capture), "empty");
    EXPECT_ERROR(try_path(test_write("f", noise, sizeof(noise)), &capture), "all zeros");
    EXPECT_ERROR(try_path(test_write_text("f", "JBq Hello\n"), &capture), "text");
    EXPECT_ERROR(try_path(test_write_text("f", "\177ELF"), &capture), "an ELF file");
    EXPECT_ERROR(try_path(test_write_text("f", "\x1f\x8b\x08"), &capture), "gzip");
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof(noise); i++)
        noise[i] = (uint8_t)at_random_below(&seed, 256);
    EXPECT_ERROR(try_path(test_write("f", noise, sizeof(noise)), &capture), "not a capture");
    EXPECT_ERROR(try_path(end(begin_bare(at_sim_spe_options(1))), &capture), "no Arm trace");
}
