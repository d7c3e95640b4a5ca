/* Writes a machine's trace as a cs_etm perf.data, an Arm snapshot directory or a bare buffer. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "machine.h"
#include "support/file.h"
#include "support/text.h"

enum {
    METADATA_VERSION = 2,
    AUTHSTATUS = 0xcc,
    VIRTUAL_COUNTER = 1,
};

static struct at_sim_options perf_options(const struct at_sim_machine *machine)
{
    struct at_sim_options options = at_sim_spe_options((uint32_t)machine->cpus.count);
    options.pipe = strcmp(machine->settings->output, "-") == 0;
    options.command = "armtrace-simulate etm";
    options.pmus[1].name = "cs_etm";
    options.events[0] =
        (struct at_sim_event){.name = "cs_etm//u",
                              .type = AT_SIM_AUX_PMU,
                              .period = 1,
                              .sample_type = AT_SIM_SAMPLE_USUAL,
                              .flags = AT_SIM_SAMPLE_ID_ALL | AT_SIM_EXCLUDE_KERNEL};
    return options;
}

static struct at_error *write_metadata(struct at_sim_machine *machine)
{
    struct at_sim_etm_registers unit = at_sim_etm_registers(&machine->config);
    bool ete = machine->config.ete;
    AT_AUTO(at_vector_deinit) AT_VECTOR(uint64_t) words = {0};
    AT_TRY_ALLOC(at_vector_push(&words, METADATA_VERSION) &&
                 at_vector_push(&words, (uint64_t)AT_SIM_AUX_PMU << 32 | machine->cpus.count) &&
                 at_vector_push(&words, machine->settings->wrap != 0));
    at_vector_for_each (cpu, &machine->cpus) {
        const uint64_t block[] = {ete ? 0x5050505050505050 : 0x4040404040404040,
                                  (uint64_t)cpu->number,
                                  ete ? 9 : 8,
                                  unit.trcconfigr,
                                  cpu->trace_id,
                                  unit.trcidr0,
                                  unit.trcidr1,
                                  unit.trcidr2,
                                  unit.trcidr8,
                                  AUTHSTATUS,
                                  ete ? unit.trcdevarch : VIRTUAL_COUNTER,
                                  VIRTUAL_COUNTER};
        for (size_t i = 0; i < 3 + block[2]; i++)
            AT_TRY_ALLOC(at_vector_push(&words, block[i]));
    }
    at_sim_auxtrace_info(machine->perf, AT_SIM_AUXTRACE_CORESIGHT, words.items, words.count);
    return NULL;
}

static struct at_sim_stamp stamp_of(const struct at_sim_machine *machine,
                                    const struct at_sim_thread *thread, int32_t cpu)
{
    return (struct at_sim_stamp){
        .pid = thread->pid, .tid = thread->tid, .cpu = cpu, .time = machine->time};
}

struct at_error *at_sim_capture_begin(struct at_sim_machine *machine)
{
    if (machine->settings->form != AT_SIM_TO_PERF)
        return NULL;
    struct at_sim_options options = perf_options(machine);
    AT_TRY(at_sim_perf_create(machine->settings->output, &options, &machine->perf));
    at_sim_time_conv(machine->perf, &(struct at_sim_clock){.mult = 1});
    AT_TRY(write_metadata(machine));
    at_vector_for_each (thread, &machine->threads) {
        struct at_sim_stamp stamp = stamp_of(machine, thread, 0);
        if (thread->tid == thread->pid)
            at_sim_start_process(machine->perf, stamp, thread->execution);
        else
            at_sim_fork(machine->perf, stamp, thread->pid, thread->pid);
    }
    /* Minor version 1: an id is unique only within its sink. */
    at_vector_for_each (cpu, &machine->cpus)
        at_sim_hardware_id(machine->perf, stamp_of(machine, machine->threads.items, cpu->number),
                           UINT64_C(1) << 56 | (uint64_t)cpu->sink->number << 8 | cpu->trace_id);
    machine->time++;
    return NULL;
}

static struct at_span span_of(const struct at_buffer *buffer)
{
    return (struct at_span){(uint8_t *)buffer->data, buffer->size};
}

/* What a circular buffer would still hold. */
static struct at_span held_by(const struct at_sim_machine *machine, const struct at_sim_sink *sink)
{
    struct at_span all = span_of(&sink->formatter.bytes);
    uint64_t wrap = machine->settings->wrap;
    return wrap && all.size > wrap ? (struct at_span){all.data + all.size - wrap, wrap} : all;
}

static void write_block(struct at_sim_machine *machine, struct at_sim_cpu *cpu,
                        struct at_sim_thread *thread)
{
    const struct at_sim_settings *settings = machine->settings;
    struct at_span bytes = held_by(machine, cpu->sink);
    uint64_t *head = settings->per_thread ? &thread->aux_offset : &cpu->aux_offset;
    *head += cpu->sink->formatter.bytes.size;
    struct at_sim_auxtrace header = {*head - bytes.size, machine->time, cpu->number, -1,
                                     cpu->number,        false};
    if (settings->per_thread) {
        header.index = (int32_t)(thread - machine->threads.items);
        header.tid = thread->tid;
        header.cpu = -1;
    }
    at_sim_aux(machine->perf, stamp_of(machine, thread, cpu->number),
               settings->wrap ? *head : header.offset, bytes.size,
               (settings->wrap ? AT_SIM_AUX_OVERWRITE : 0U) |
                   (settings->framing == AT_SIM_FRAMES_RAW ? AT_SIM_AUX_RAW : 0U));
    at_sim_auxtrace(machine->perf, &header, bytes);
    at_sim_finish_round(machine->perf);
    cpu->sink->formatter.bytes.size = 0;
}

void at_sim_capture_block(struct at_sim_machine *machine, struct at_sim_cpu *cpu,
                          struct at_sim_thread *thread)
{
    at_sim_formatter_flush(&cpu->sink->formatter);
    if (machine->perf && cpu->sink->formatter.bytes.size)
        write_block(machine, cpu, thread);
    at_vector_for_each (other, &machine->cpus)
        other->tracer.synced &= other->sink != cpu->sink;
}

static struct at_error *save(const char *path, struct at_span bytes)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return at_error_from_errno(errno, "%s", path);
    bool failed = bytes.size && fwrite(bytes.data, bytes.size, 1, file) != 1;
    return fclose(file) || failed ? at_error_from_errno(errno, "%s: cannot write", path) : NULL;
}

AT_PRINTF(3, 4)
static struct at_error *save_in(const struct at_sim_machine *machine, struct at_span bytes,
                                const char *format, ...)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer path = {0};
    at_buffer_printf(&path, "%s/", machine->settings->output);
    va_list list;
    va_start(list, format);
    at_buffer_vprintf(&path, format, list);
    va_end(list);
    const char *text = at_buffer_string(&path);
    AT_TRY(at_buffer_check(&path));
    return save(text, bytes);
}

/* Writes the code, and adds a core's sections that name it. */
static struct at_error *save_code(const struct at_sim_machine *machine, struct at_buffer *dumps)
{
    const struct at_sim_execution *execution = machine->executions.items;
    AT_AUTO(at_file_deinit) struct at_file elf = {0};
    AT_TRY(at_file_init(&elf, execution->path));
    for (size_t i = 0; i < execution->mappings.count; i++) {
        const struct at_sim_mapping *mapping = &execution->mappings.items[i];
        size_t offset = AT_MIN(mapping->offset, elf.bytes.size);
        struct at_span code = {elf.bytes.data + offset,
                               AT_MIN(mapping->size, elf.bytes.size - offset)};
        AT_TRY(save_in(machine, code, "code_%zu.bin", i));
        at_buffer_printf(dumps, "\n[dump%zu]\nfile=code_%zu.bin\naddress=%#" PRIx64 "\n", i + 1, i,
                         mapping->start);
    }
    return NULL;
}

static struct at_error *save_devices(const struct at_sim_machine *machine,
                                     const struct at_sim_cpu *cpu, const char *dumps)
{
    struct at_sim_etm_registers unit = at_sim_etm_registers(&machine->config);
    bool ete = machine->config.ete;
    AT_AUTO(at_buffer_deinit) struct at_buffer core = {0};
    AT_AUTO(at_buffer_deinit) struct at_buffer source = {0};
    at_buffer_printf(&core, "[device]\nname=cpu_%d\nclass=core\ntype=%s\n%s", cpu->number,
                     ete ? "ARM-AA64" : "ARMv8.3-A", dumps);
    at_buffer_printf(&source,
                     "[device]\nname=ETM_%d\nclass=trace_source\ntype=%s\n\n[regs]\n"
                     "TRCCONFIGR=%#x\nTRCTRACEIDR=%#x\nTRCIDR0=%#x\nTRCIDR1=%#x\nTRCIDR2=%#x\n"
                     "TRCIDR8=%#x\n",
                     cpu->number, ete ? "ETE" : "ETM4", unit.trcconfigr, cpu->trace_id,
                     unit.trcidr0, unit.trcidr1, unit.trcidr2, unit.trcidr8);
    if (ete)
        at_buffer_printf(&source, "TRCDEVARCH=%#x\n", unit.trcdevarch);
    AT_TRY_ALLOC(!core.failed && !source.failed);
    AT_TRY(save_in(machine, span_of(&core), "cpu_%d.ini", cpu->number));
    return save_in(machine, span_of(&source), "etm_%d.ini", cpu->number);
}

static struct at_error *save_buffers(const struct at_sim_machine *machine)
{
    uint64_t framing = machine->settings->framing;
    const char *format = framing == AT_SIM_FRAMES_RAW       ? "source_data"
                         : framing == AT_SIM_FRAMES_DSTREAM ? "dstream_coresight"
                                                            : "coresight";
    AT_AUTO(at_buffer_deinit) struct at_buffer ini = {0};
    at_buffer_text(&ini, "[trace_buffers]\nbuffers=");
    at_vector_for_each (sink, &machine->sinks)
        at_buffer_printf(&ini, "%sbuffer%u", sink->number ? "," : "", sink->number);
    at_vector_for_each (sink, &machine->sinks) {
        at_buffer_printf(&ini, "\n\n[buffer%u]\nname=sink_%u\nfile=sink_%u.bin\nformat=%s",
                         sink->number, sink->number, sink->number, format);
        AT_TRY(save_in(machine, held_by(machine, sink), "sink_%u.bin", sink->number));
    }
    at_buffer_text(&ini, "\n\n[source_buffers]\n");
    at_vector_for_each (cpu, &machine->cpus)
        at_buffer_printf(&ini, "ETM_%d=sink_%u\n", cpu->number, cpu->sink->number);
    at_buffer_text(&ini, "\n[core_trace_sources]\n");
    at_vector_for_each (cpu, &machine->cpus)
        at_buffer_printf(&ini, "cpu_%d=ETM_%d\n", cpu->number, cpu->number);
    AT_TRY(at_buffer_check(&ini));
    return save_in(machine, span_of(&ini), "trace.ini");
}

static struct at_error *save_snapshot(const struct at_sim_machine *machine)
{
    if (mkdir(machine->settings->output, 0777) && errno != EEXIST)
        return at_error_from_errno(errno, "%s", machine->settings->output);
    AT_AUTO(at_buffer_deinit) struct at_buffer dumps = {0};
    AT_AUTO(at_buffer_deinit) struct at_buffer ini = {0};
    AT_TRY(save_code(machine, &dumps));
    at_buffer_text(&ini, "[snapshot]\nversion=1.0\ndescription=simulated\n\n"
                         "[trace]\nmetadata=trace.ini\n\n[device_list]\n");
    at_vector_for_each (cpu, &machine->cpus) {
        at_buffer_printf(&ini, "device%d=cpu_%d.ini\ndevice%d=etm_%d.ini\n", 2 * cpu->number,
                         cpu->number, 2 * cpu->number + 1, cpu->number);
        AT_TRY(save_devices(machine, cpu, at_buffer_string(&dumps)));
    }
    AT_TRY_ALLOC(!dumps.failed && !ini.failed);
    AT_TRY(save_in(machine, span_of(&ini), "snapshot.ini"));
    return save_buffers(machine);
}

struct at_error *at_sim_capture_finish(struct at_sim_machine *machine)
{
    const struct at_sim_settings *settings = machine->settings;
    at_vector_for_each (cpu, &machine->cpus)
        AT_TRY_ALLOC(!cpu->tracer.etm.bytes.failed && !cpu->sink->formatter.bytes.failed);
    AT_TRY(at_buffer_check(&machine->truth));
    if (settings->ranges)
        AT_TRY(save(settings->ranges, span_of(&machine->truth)));
    if (settings->form == AT_SIM_TO_SNAPSHOT)
        return save_snapshot(machine);
    if (settings->form == AT_SIM_TO_BUFFER)
        return save(settings->output, held_by(machine, machine->sinks.items));
    at_vector_for_each (thread, &machine->threads)
        at_sim_exit(machine->perf, stamp_of(machine, thread, 0), 1, 1);
    return at_sim_perf_finish(machine->perf);
}
