/* The start and the end of a perf.data, in file and in pipe form. */
#include <errno.h>

#include "writer.h"

enum {
    PIPE_HEADER_SIZE = 16,
    FILE_HEADER_SIZE = 104,
    ATTR_ENTRY_SIZE = ATTR_SIZE + 16,
    IDS_PER_INDEX_RECORD = 1024,
    SOFTWARE_DUMMY = 9,
    SPE_CONFIG_TIMESTAMPS = 1,
    SPE_DEFAULT_PERIOD = 4096,
};

static const uint64_t magic = 0x32454c4946524550; /* "PERFILE2" */

struct at_sim_options at_sim_spe_options(uint32_t cpus)
{
    return (struct at_sim_options){
        .cpus = cpus,
        .midr = AT_SIM_MIDR_N1,
        .hostname = "simulated",
        .release = "6.12.0",
        .arch = "aarch64",
        .command = "armtrace-sim (simulated)",
        .events = {{.name = "arm_spe_0//",
                    .type = AT_SIM_AUX_PMU,
                    .config = SPE_CONFIG_TIMESTAMPS,
                    .period = SPE_DEFAULT_PERIOD,
                    .sample_type = AT_SIM_SAMPLE_USUAL | AT_SIM_SAMPLE_DATA_SRC,
                    .flags = AT_SIM_SAMPLE_ID_ALL},
                   {.name = "dummy:u",
                    .type = AT_SIM_SOFTWARE_PMU,
                    .config = SOFTWARE_DUMMY,
                    .period = 1,
                    .sample_type = AT_SIM_SAMPLE_USUAL,
                    .flags = AT_SIM_SAMPLE_ID_ALL | AT_SIM_EXCLUDE_KERNEL | AT_SIM_TRACKING |
                             AT_SIM_CONTEXT_SWITCH}},
        .event_count = 2,
        .pmus = {{AT_SIM_SOFTWARE_PMU, "software"}, {AT_SIM_AUX_PMU, "arm_spe_0"}},
        .pmu_count = 2,
    };
}

static void begin_pipe(struct at_sim_perf *perf)
{
    AT_AUTO(fields_deinit) struct fields header = {.big_endian = perf->options.big_endian};
    put_u64(&header, magic);
    put_u64(&header, PIPE_HEADER_SIZE);
    at_sim_write_fields(perf, &header);
    for (size_t i = 0; i < perf->options.event_count; i++) {
        struct fields *body = at_sim_begin_record(perf);
        at_sim_put_attr(body, &perf->options.events[i]);
        at_sim_put_ids(body, i, perf->options.cpus);
        at_sim_end_record(perf, RECORD_ATTR, 0);
    }
}

static void begin_file(struct at_sim_perf *perf)
{
    const struct at_sim_options *options = &perf->options;
    AT_AUTO(fields_deinit) struct fields start = {.big_endian = options->big_endian};
    at_buffer_fill(&start.bytes, 0, FILE_HEADER_SIZE);
    for (size_t i = 0; i < options->event_count; i++)
        at_sim_put_ids(&start, i, options->cpus);
    perf->attrs_start = start.bytes.size;
    size_t ids_size = options->cpus * sizeof(uint64_t);
    for (size_t i = 0; i < options->event_count; i++) {
        at_sim_put_attr(&start, &options->events[i]);
        put_u64(&start, FILE_HEADER_SIZE + i * ids_size);
        put_u64(&start, ids_size);
    }
    at_sim_write_fields(perf, &start);
    perf->data_start = perf->position;
}

static void write_id_index(struct at_sim_perf *perf)
{
    size_t cpus = perf->options.cpus, total = perf->options.event_count * cpus;
    for (size_t first = 0; first < total; first += IDS_PER_INDEX_RECORD) {
        size_t count = AT_MIN(total - first, IDS_PER_INDEX_RECORD);
        struct fields *body = at_sim_begin_record(perf);
        put_u64(body, count);
        for (size_t i = first; i < first + count; i++) {
            put_u64(body, at_sim_event_id(i / cpus, (int32_t)(i % cpus)));
            put_u64(body, i % cpus);   /* the buffer's index */
            put_u64(body, i % cpus);   /* the CPU */
            put_u64(body, UINT64_MAX); /* every thread */
        }
        at_sim_end_record(perf, RECORD_ID_INDEX, 0);
    }
}

struct at_error *at_sim_perf_create(const char *path, const struct at_sim_options *options,
                                    struct at_sim_perf **ret)
{
    AT_AUTO(at_sim_perf_destroyp) struct at_sim_perf *perf = calloc(1, sizeof(*perf));
    AT_TRY_ALLOC(perf);
    perf->options = *options;
    perf->body.big_endian = options->big_endian;
    perf->heads = AT_MAP_INIT(int64_t, struct stream_head);
    perf->path = strdup(path);
    AT_TRY_ALLOC(perf->path);
    if (options->compression) {
        perf->zstd = ZSTD_createCCtx();
        AT_TRY_ALLOC(perf->zstd);
    }
    perf->file = strcmp(path, "-") == 0 ? stdout : fopen(path, "wbe");
    if (!perf->file)
        return at_error_from_errno(errno, "%s: cannot create", path);

    if (options->pipe)
        begin_pipe(perf);
    else
        begin_file(perf);
    at_sim_begin_features(perf);
    write_id_index(perf);
    *ret = AT_TAKE(perf);
    return NULL;
}

static void finish_file(struct at_sim_perf *perf)
{
    uint64_t data_size = 0, bitmap[AT_SIM_FEATURE_COUNT / 64] = {0};
    if (!perf->options.unfinished) {
        data_size = perf->position - perf->data_start;
        at_sim_write_features(perf, bitmap);
    }
    AT_AUTO(fields_deinit) struct fields header = {.big_endian = perf->options.big_endian};
    put_u64(&header, magic);
    put_u64(&header, FILE_HEADER_SIZE);
    put_u64(&header, ATTR_ENTRY_SIZE);
    put_u64(&header, perf->attrs_start);
    put_u64(&header, perf->data_start - perf->attrs_start);
    put_u64(&header, perf->data_start);
    put_u64(&header, data_size);
    at_buffer_fill(&header.bytes, 0, 2 * sizeof(uint64_t)); /* the unused event types */
    for (size_t i = 0; i < AT_COUNT(bitmap); i++)
        put_u64(&header, bitmap[i]);
    if (fseek(perf->file, 0, SEEK_SET) != 0)
        at_sim_fail(perf, at_error_from_errno(errno, "%s: cannot write the header", perf->path));
    at_sim_write_fields(perf, &header);
}

struct at_error *at_sim_perf_finish(struct at_sim_perf *perf)
{
    at_sim_flush_compressed(perf);
    if (!perf->options.pipe)
        finish_file(perf);
    if (fflush(perf->file) != 0)
        at_sim_fail(perf, at_error_from_errno(errno, "%s: cannot write", perf->path));
    return AT_TAKE(perf->error);
}

void at_sim_perf_destroy(struct at_sim_perf *perf)
{
    if (perf->file && perf->file != stdout)
        fclose(perf->file);
    if (perf->error)
        at_error_destroy(perf->error);
    for (size_t bit = 0; bit < AT_SIM_FEATURE_COUNT; bit++)
        fields_deinit(&perf->features[bit]);
    fields_deinit(&perf->body);
    at_buffer_deinit(&perf->pending);
    at_vector_deinit(&perf->auxtrace_positions);
    at_map_deinit(&perf->heads);
    ZSTD_freeCCtx(perf->zstd);
    free(perf->path);
    free(perf);
}
