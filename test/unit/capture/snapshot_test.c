/* Snapshot directories, as tools write them and as people save them. */
#include <sys/stat.h>
#include <unistd.h>

#include "coresight_common.h"
#include "support/buffer.h"

static const char top[] = "[snapshot]\nversion=1.0\n[device_list]\na=big.ini\nb=little.ini\n"
                          "c=etm.ini\nd=stm.ini\ne=odd.ini\n[trace]\nmetadata=trace.ini\n";
static const char trace[] = "[trace_buffers]\nbuffers=one, two,\n"
                            "[one]\nname=ETB_0\nfile=one.bin\nformat=coresight\n"
                            "[two]\nname=ETB_1\nfile=two.bin\nformat=source_data\n"
                            "[source_buffers]\nETM=ETB_0\nSTM=ETB_0\nODD=ETB_1\n"
                            "[core_trace_sources]\nlittle=ETM\n";
#define DUMP "[dump1]\nfile=code/ram.bin\naddress=0x1000\noffset=2\nlength=4\n"
#define BIG "[device]\nname=big\nclass=core\ntype=Neoverse-N1\n"
#define SOURCE(name, type) "[device]\nname=" name "\nclass=trace_source\ntype=" type "\n[regs]\n"
static const char etm[] =
    SOURCE("ETM", "ETM4.1") "TRCCONFIGR(0x004)=0xC1\nTRCTRACEIDR=18\n"
                            "TRCIDR0(id:0x78,size:32)=0x28000EA1\nTRCIDR2=0x1088\n";

static void write_core(const char *type)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_buffer_printf(&text, "[device]\nname=little\nclass=core\ntype=%s\n" DUMP, type);
    test_write_text("s/little.ini", at_buffer_string(&text));
}

static const char *write_snapshot(void)
{
    test_write_text("s/snapshot.ini", top);
    test_write_text("s/trace.ini", trace);
    test_write_text("s/big.ini", BIG DUMP);
    write_core("Cortex-A53");
    test_write_text("s/etm.ini", etm);
    test_write_text("s/stm.ini", SOURCE("STM", "STM") "STMTCSR=0x00A00005\n");
    test_write_text("s/odd.ini", SOURCE("ODD", "ELA-600"));
    test_write_text("s/code/ram.bin", "01234567");
    test_write_text("s/one.bin", "0123456789abcdef");
    test_write_text("s/two.bin", "");
    return test_path("s");
}

static void expect_snapshot(const char *path)
{
    OPENED opened = must_open(path, NULL);
    const struct at_capture *capture = opened.capture;
    EXPECT(capture->streams.count == 2 && capture->bytes == 16 && !capture->warnings.list.count);
    ck_assert_str_eq(capture->streams.items[1].name, "ETB_1");
    EXPECT(capture->streams.items[1].framing == AT_FRAMING_RAW);
    const struct at_unit_config config = {
        AT_PROTOCOL_ETMV4, AT_ARCH_V8_A, {0xc1, 0x28000ea1, 0x4100f403, 0x1088}};
    const struct at_unit *unit = routed(opened, 0, 18);
    EXPECT(unit && unit->cpu == 1 && !unit->assumed);
    EXPECT(memcmp(&unit->config, &config, sizeof(config)) == 0);
    EXPECT(routed(opened, 0, 0x20)->config.protocol == AT_PROTOCOL_STM);
    EXPECT(routed(opened, 1, 0)->config.protocol == AT_PROTOCOL_UNKNOWN);
    EXPECT(capture->memory.count == 1 && capture->memory.items->address == 0x1000);
    EXPECT(capture->memory.items->bytes.size == 4);
    ck_assert_mem_eq(capture->memory.items->bytes.data, "2345", 4);
}

TEST(a_snapshot_opens_by_its_directory_or_its_index)
{
    expect_snapshot(write_snapshot());
    expect_snapshot(test_path("s/snapshot.ini"));
}

TEST(the_core_type_gives_the_architecture)
{
    static const struct {
        const char *type;
        enum at_architecture architecture;
    } cores[] = {
        {"Cortex-A72", AT_ARCH_V8_A}, {"Cortex-A720", AT_ARCH_LATEST},
        {"ARM-AA64", AT_ARCH_LATEST}, {"Cortex-A55", AT_ARCH_V8_3_A},
        {"Cortex-A15", AT_ARCH_V7_A}, {"Cortex-M55", AT_ARCH_V8_1_M},
        {"Cortex-M33", AT_ARCH_V8_M}, {"cortex-m4", AT_ARCH_V7_M},
        {"Cortex-R52", AT_ARCH_V8_R}, {"ARMv8.3-A", AT_ARCH_V8_3_A},
    };
    const char *path = write_snapshot();
    for (size_t i = 0; i < AT_COUNT(cores); i++) {
        write_core(cores[i].type);
        OPENED opened = must_open(path, NULL);
        ck_assert_int_eq(routed(opened, 0, 18)->config.architecture, cores[i].architecture);
    }
}

TEST(snapshot_files_may_be_typed_loosely)
{
    const char *path = write_snapshot();
    test_write_text(
        "s/etm.ini",
        "\xef\xbb\xbf[Device]\r\n  Name = etm  \r\n  CLASS=Trace_Source ; note\r\n"
        "# note\r\ntype=\"etmv4\"\r[REGS]\r\ntrcconfigr (0x004) = 193\r\n"
        "TrcTraceIdr=0X12 # note\r\nTRCIDR0(id:0x78)=0x28000ea1 ; note\r\nTRCIDR2: 0x1088");
    test_write_text("s/big.ini",
                    BIG "[DUMP.text]\nfile=Code\\RAM.bin\naddress=4096\noffset=2\nlength=4\n");
    test_write_text("s/trace.ini", "[trace_buffers]\nbuffers=one,two\n"
                                   "[one]\nname=ETB_0\nfile=C:\\Traces\\One.bin\nformat=CoreSight\n"
                                   "[two]\nname=ETB_1\nfile=/gone/two.bin\nformat=source_data\n"
                                   "[source_buffers]\nETM=etb_0\nSTM=ETB_0\nODD=ETB_1\n"
                                   "[core_trace_sources]\nLITTLE=ETM\n");
    expect_snapshot(path);
}

TEST(snapshot_files_may_be_utf16)
{
    const char *path = write_snapshot();
    for (int swap = 0; swap <= 8; swap += 8) {
        uint16_t wide[sizeof(etm)] = {swap ? 0xfffe : 0xfeff};
        for (size_t i = 0; etm[i]; i++)
            wide[i + 1] = (uint16_t)(etm[i] << swap);
        test_write("s/etm.ini", wide, sizeof(wide));
        expect_snapshot(path);
    }
}

TEST(snapshot_lines_may_be_long)
{
    const char *path = write_snapshot();
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_buffer_printf(&text, ";%01000d\n[trace_buffers]\nbuffers=one,%1000s\n%s", 0, "two",
                     strstr(trace, "[one]"));
    test_write_text("s/trace.ini", at_buffer_string(&text));
    expect_snapshot(path);
}

TEST(missing_snapshot_files_give_grouped_warnings)
{
    const char *path = write_snapshot();
    test_write_text("s/big.ini",
                    BIG "[dump1]\nfile=a.bin\naddress=0\n[dump2]\nfile=a.bin\naddress=8\n"
                        "[dump3]\nfile=pipe\naddress=0\n");
    EXPECT(mkfifo(test_path("s/pipe"), 0600) == 0 && unlink(test_path("s/stm.ini")) == 0);
    OPENED opened = must_open(path, NULL);
    ck_assert_str_eq(warning(opened, "missing-binary"),
                     "2 memory dumps of the snapshot are missing or unreadable: a.bin, pipe");
    EXPECT(strstr(warning(opened, "missing-file"), "stm.ini"));
    EXPECT(opened.capture->warnings.list.count == 2 && routed(opened, 0, 18));
}

TEST(snapshot_mistakes_name_their_place)
{
    static const char *const mistakes[][3] = {
        {"s/etm.ini", SOURCE("ETM", "ETM4") "TRCIDR0=EA1\n",
         "etm.ini: line 6: TRCIDR0: expected a number"},
        {"s/etm.ini", "[device]\nname\n", "etm.ini: line 2: expected"},
        {"s/etm.ini", "", "etm.ini: [device] has no value for 'name'"},
        {"s/big.ini", BIG "[dump]\nfile=x\n", "[dump] has no value for 'address'"},
        {"s/stm.ini", SOURCE("STM", "STM") "STMTCSR=0x120000\n",
         "ETM and STM both have trace id 0x12"},
        {"s/trace.ini", "[trace_buffers]\nbuffers=a\n[a]\nfile=one.bin\nformat=x\n",
         "line 5: unknown format"},
        {"s/trace.ini", "[trace_buffers]\nbuffers=a\n[a]\nfile=gone\n",
         "no trace buffer can be read: gone"},
        {"s/snapshot.ini", "[snapshot]\n", "not a snapshot with trace"},
    };
    for (size_t i = 0; i < AT_COUNT(mistakes); i++) {
        const char *path = write_snapshot();
        test_write_text(mistakes[i][0], mistakes[i][1]);
        expect_refusal(path, NULL, mistakes[i][2]);
    }
}
