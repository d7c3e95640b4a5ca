/* The subcommands of armtrace-simulate. main.c has the options' meanings and defaults. */
#pragma once

#include "support/error.h"

#define AT_SIM_NO_BIAS UINT64_MAX

enum {
    AT_SIM_MOST_RUNS = 8
};

enum at_sim_form {
    AT_SIM_TO_PERF,
    AT_SIM_TO_SNAPSHOT,
    AT_SIM_TO_BUFFER,
};

struct at_sim_settings {
    const char *output;
    struct {
        const char *elf, *log;
    } runs[AT_SIM_MOST_RUNS];
    size_t run_count;
    uint64_t seed, bias, interval, passes;
    uint64_t records, cpus, processes, branches, branch_percent;

    const char *counts, *ranges;
    uint64_t form, framing; /* enum at_sim_form, enum at_sim_framing */
    uint64_t ete, return_stack, broadcast, source_addresses, vary, per_thread;
    uint64_t sync, timestamps, cycles, interrupts, overflows;
    uint64_t threads, quantum, sinks, block, wrap;
};

struct at_error *at_sim_run_spe(const struct at_sim_settings *settings);
struct at_error *at_sim_run_etm(const struct at_sim_settings *settings);
struct at_error *at_sim_run_bulk(const struct at_sim_settings *settings);
