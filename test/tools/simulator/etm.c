/* The `etm` subcommand: traces real runs of programs. */
#include <inttypes.h>
#include <stdio.h>

#include "machine.h"

enum {
    FIRST_PID = 1000,
    FIRST_TRACE_ID = 0x10,
    IDS_PER_SINK = 0x60,
};

static void machine_deinit(struct at_sim_machine *machine)
{
    at_sim_perf_destroyp(&machine->perf);
    at_vector_for_each (execution, &machine->executions)
        at_sim_execution_deinit(execution);
    at_vector_for_each (cpu, &machine->cpus)
        at_sim_tracer_deinit(&cpu->tracer);
    at_vector_for_each (sink, &machine->sinks)
        at_sim_formatter_deinit(&sink->formatter);
    at_vector_deinit(&machine->executions);
    at_vector_deinit(&machine->threads);
    at_vector_deinit(&machine->cpus);
    at_vector_deinit(&machine->sinks);
    at_buffer_deinit(&machine->truth);
}

static uint64_t sink_count(const struct at_sim_settings *settings)
{
    uint64_t wanted = settings->framing == AT_SIM_FRAMES_RAW ? settings->cpus : settings->sinks;
    return AT_MIN(wanted, settings->cpus) ?: 1;
}

/* NULL when the options agree. */
static const char *conflict(const struct at_sim_settings *settings)
{
    bool perf = settings->form == AT_SIM_TO_PERF;
    if (settings->cpus > IDS_PER_SINK * sink_count(settings))
        return "so many CPUs need more --sinks";
    if (settings->form == AT_SIM_TO_BUFFER && sink_count(settings) > 1)
        return "a bare buffer is one sink's";
    if (!perf && (settings->run_count > 1 || settings->per_thread))
        return "only perf.data can hold several programs, or a buffer for each thread";
    if (perf && settings->framing != AT_SIM_FRAMES_MEMORY && settings->framing != AT_SIM_FRAMES_RAW)
        return "perf.data holds memory frames or raw trace";
    if (settings->source_addresses && (!settings->ete || settings->return_stack))
        return "--source-addresses needs --ete, and no --return-stack";
    return settings->wrap % 16 ? "--wrap takes a multiple of 16" : NULL;
}

static struct at_error *add_threads(struct at_sim_machine *machine)
{
    const struct at_sim_settings *settings = machine->settings;
    for (size_t i = 0; i < settings->run_count; i++) {
        AT_TRY_ALLOC(at_vector_push(&machine->executions, (struct at_sim_execution){0}));
        AT_TRY(at_sim_execution_init(at_vector_last(&machine->executions), settings->runs[i].elf,
                                     settings->runs[i].log,
                                     settings->bias == AT_SIM_NO_BIAS ? NULL : &settings->bias));
    }
    at_vector_for_each (execution, &machine->executions) {
        int32_t pid = FIRST_PID + (int32_t)machine->threads.count;
        for (int32_t i = 0; i < (int32_t)settings->threads; i++) {
            struct at_sim_thread thread = {.execution = execution,
                                           .pid = pid,
                                           .tid = pid + i,
                                           .steps = execution->steps.count * settings->passes};
            AT_TRY_ALLOC(at_vector_push(&machine->threads, thread));
        }
    }
    return NULL;
}

static struct at_error *add_hardware(struct at_sim_machine *machine)
{
    const struct at_sim_settings *settings = machine->settings;
    uint64_t sinks = sink_count(settings);
    for (uint32_t i = 0; i < sinks; i++) {
        struct at_sim_sink sink = {.formatter.framing = (enum at_sim_framing)settings->framing,
                                   .number = i};
        AT_TRY_ALLOC(at_vector_push(&machine->sinks, sink));
    }
    for (uint32_t i = 0; i < settings->cpus; i++) {
        struct at_sim_cpu cpu = {.tracer = {.etm.config = machine->config,
                                            .source_addresses = settings->source_addresses,
                                            .random = settings->vary ? &machine->random : NULL},
                                 .sink = &machine->sinks.items[i % sinks],
                                 .number = (int32_t)i,
                                 .trace_id = (uint8_t)(FIRST_TRACE_ID + i / sinks)};
        AT_TRY_ALLOC(at_vector_push(&machine->cpus, cpu));
    }
    return NULL;
}

struct at_error *at_sim_run_etm(const struct at_sim_settings *settings)
{
    if (conflict(settings))
        return at_error_create("%s", conflict(settings));
    /* Servers with ETE run Linux at EL2, which puts the thread's id in the VMID. */
    AT_AUTO(machine_deinit) struct at_sim_machine machine = {.settings = settings};
    machine.config = (struct at_sim_etm_config){.ete = settings->ete,
                                                .context_ids = !settings->ete,
                                                .vmids = settings->ete,
                                                .timestamps = settings->timestamps,
                                                .return_stack = settings->return_stack,
                                                .branch_broadcast = settings->broadcast,
                                                .cycle_threshold = (uint32_t)settings->cycles};
    machine.time = AT_SIM_START_NS;
    machine.random = settings->seed;
    AT_TRY(add_threads(&machine));
    AT_TRY(add_hardware(&machine));
    AT_TRY(at_sim_capture_begin(&machine));
    at_sim_machine_run(&machine);
    AT_TRY(at_sim_capture_finish(&machine));
    fprintf(stderr, "%s: simulated a trace of %" PRIu64 " instructions, in %" PRIu64 " ranges\n",
            settings->output, machine.instructions, machine.ranges);
    return NULL;
}
