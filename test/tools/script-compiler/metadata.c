/* The directives that describe the clock, the trace units and the binaries. */
#include "compiler.h"

enum {
    SIMPLEPERF_VERSION = 1,
    USUAL_MIN_INTERVAL = 256
};

static const uint64_t spe_cpu_magic = 0x1010101010101010;

static const struct named_value trace_types[] = {
    {"coresight", AT_SIM_AUXTRACE_CORESIGHT},
    {"spe", AT_SIM_AUXTRACE_SPE},
};

void do_time_conv(struct compiler *compiler, struct line *line)
{
    struct at_sim_clock clock = {
        .shift = line_u64(line, "shift", 0),
        .mult = line_u64(line, "mult", 1),
        .zero = line_u64(line, "zero", 0),
        .cycles = line_u64(line, "cycles", 0),
        .mask = line_u64(line, "mask", 0),
        .short_counter = line_flag(line, "short"),
        .old_form = line_flag(line, "old"),
    };
    at_sim_time_conv(compiler->perf, &clock);
}

static struct at_sim_spe_cpu usual_cpu(const struct compiler *compiler)
{
    return (struct at_sim_spe_cpu){.cpu = compiler->spe_cpus.count,
                                   .midr = compiler->options.midr,
                                   .pmu_type = compiler->options.events[0].type,
                                   .min_interval = USUAL_MIN_INTERVAL};
}

void do_spe_cpu(struct compiler *compiler, struct line *line)
{
    struct at_sim_spe_cpu cpu = usual_cpu(compiler);
    cpu.cpu = line_u64(line, "cpu", cpu.cpu);
    cpu.midr = line_u64(line, "midr", cpu.midr);
    cpu.pmu_type = line_u64(line, "pmu", cpu.pmu_type);
    cpu.min_interval = line_u64(line, "min-interval", cpu.min_interval);
    cpu.event_filter = line_u64(line, "event-filter", 0);
    if (!at_vector_push(&compiler->spe_cpus, cpu))
        line_fail(line, at_error_no_memory());
}

static struct at_error *write_simpleperf_info(struct compiler *compiler, bool snapshot)
{
    AT_AUTO(at_vector_deinit) struct numbers words = {0};
    uint64_t pmu_type = compiler->options.events[0].type;
    AT_TRY_ALLOC(at_vector_push(&words, SIMPLEPERF_VERSION));
    AT_TRY_ALLOC(at_vector_push(&words, pmu_type << 32 | compiler->spe_cpus.count));
    AT_TRY_ALLOC(at_vector_push(&words, snapshot));
    at_vector_for_each (cpu, &compiler->spe_cpus) {
        const uint64_t block[] = {spe_cpu_magic, cpu->cpu, cpu->min_interval, cpu->midr, true};
        for (size_t i = 0; i < AT_COUNT(block); i++)
            AT_TRY_ALLOC(at_vector_push(&words, block[i]));
    }
    at_sim_auxtrace_info(compiler->perf, AT_SIM_AUXTRACE_SPE, words.items, words.count);
    return NULL;
}

void do_spe_info(struct compiler *compiler, struct line *line)
{
    if (!compiler->spe_cpus.count)
        for (uint32_t cpu = 0; cpu < compiler->options.cpus; cpu++)
            if (!at_vector_push(&compiler->spe_cpus, usual_cpu(compiler)))
                line_fail(line, at_error_no_memory());

    if (compiler->simpleperf) {
        line_fail(line, write_simpleperf_info(compiler, line_flag(line, "snapshot")));
        return;
    }
    uint64_t version = line_u64(line, "version", 2);
    if (version == 1)
        at_sim_spe_info_v1(compiler->perf, line_u32(line, "pmu", compiler->options.events[0].type),
                           !line_flag(line, "per-thread"));
    else if (version == 2)
        at_sim_spe_info_v2(compiler->perf, compiler->spe_cpus.items, compiler->spe_cpus.count);
    else
        line_fail(line, at_error_create("version: must be 1 or 2"));
}

void do_words(struct compiler *compiler, struct line *line)
{
    line_numbers(line, "list", &compiler->words);
}

void do_auxtrace_info(struct compiler *compiler, struct line *line)
{
    uint64_t type =
        line_named(line, "type", AT_CHOICES("trace type", trace_types), AT_SIM_AUXTRACE_SPE);
    at_sim_auxtrace_info(compiler->perf, (uint32_t)type, compiler->words.items,
                         compiler->words.count);
    compiler->words.count = 0;
}

struct at_build_id read_build_id(struct line *line, const char *key)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer bytes = {0};
    line_hex(line, key, &bytes);
    return at_build_id_from(at_buffer_string(&bytes), bytes.size);
}

void do_build_id(struct compiler *compiler, struct line *line)
{
    struct at_build_id id = read_build_id(line, "id");
    at_sim_build_id(compiler->perf, line_required(line, "path"), &id, line_flag(line, "kernel"));
}

void do_feature(struct compiler *compiler, struct line *line)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer body = {0};
    line_bytes(line, &body);
    at_sim_feature(compiler->main, (uint8_t)line_number(line, "bit", 8, 0), buffer_span(&body));
}
