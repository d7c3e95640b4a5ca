/* A saved JSON report, or a configuration, which is then used on a small buffer. */
#include "fuzz.h"
#include "report/baseline.h"

static void load_report(struct at_span bytes)
{
    AT_AUTO(at_stats_destroyp) struct at_stats *stats = fuzz_create_stats(AT_BY_BRANCH);
    if (fuzz_succeeds(at_stats_load(stats, "report", bytes, &(struct at_filter){0})))
        fuzz_succeeds(fuzz_write_stats(stats));
}

static void load_config(struct at_span bytes)
{
    /* One frame, in which source 0x10 sends a sync and a trace info. */
    static const uint8_t frame[16] = {0x21, [12] = 0x80, 0x01, 0x00, 0x00};
    AT_AUTO(at_config_destroyp) struct at_config *config = NULL;
    fuzz_require(at_config_create(&config));
    fuzz_empty_folder();
    if (fuzz_succeeds(at_config_load(config, fuzz_write("board.yaml", bytes))))
        fuzz_capture(fuzz_write("etf.bin", (struct at_span){frame, sizeof(frame)}), AT_INPUT_ETM,
                     config, bytes.size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct at_span bytes = {data, size};
    if (at_stats_is_saved(bytes))
        load_report(bytes);
    else
        load_config(bytes);
    return 0;
}
