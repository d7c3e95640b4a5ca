/* A simulated machine with CoreSight: what runs on it, its trace units, and their sinks. */
#pragma once

#include "commands.h"
#include "execution.h"
#include "sim/etm.h"

enum {
    AT_SIM_START_NS = 1000000000 /* then one instruction runs in each nanosecond, and tick */
};

struct at_sim_thread {
    const struct at_sim_execution *execution;
    int32_t pid, tid;
    uint64_t step, steps; /* over all passes */
    uint64_t aux_offset;
};

struct at_sim_sink {
    struct at_sim_formatter formatter;
    uint32_t number;
};

struct at_sim_cpu {
    struct at_sim_tracer tracer;
    struct at_sim_sink *sink;
    int32_t number;
    uint8_t trace_id;
    uint64_t since_sync; /* in bytes */
    uint64_t aux_offset;
};

struct at_sim_machine {
    const struct at_sim_settings *settings;
    struct at_sim_etm_config config;
    AT_VECTOR(struct at_sim_execution) executions;
    AT_VECTOR(struct at_sim_thread) threads;
    AT_VECTOR(struct at_sim_cpu) cpus;
    AT_VECTOR(struct at_sim_sink) sinks;
    struct at_sim_perf *perf; /* NULL for the other forms */
    struct at_buffer truth;
    uint64_t time, random;
    uint64_t instructions, ranges;
};

/* Runs every thread to its end, in turns. */
void at_sim_machine_run(struct at_sim_machine *machine);

AT_MUST_USE struct at_error *at_sim_capture_begin(struct at_sim_machine *machine);

/* Ends a block of the CPU's sink. Its units, all stopped by now, will start with a sync. */
void at_sim_capture_block(struct at_sim_machine *machine, struct at_sim_cpu *cpu,
                          struct at_sim_thread *thread);

AT_MUST_USE struct at_error *at_sim_capture_finish(struct at_sim_machine *machine);
