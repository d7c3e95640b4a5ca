/*
 * One run of a static AArch64 program: its ELF file, and the instructions that it executed, read
 * from the log of `qemu-aarch64 -singlestep -d exec,nochain`.
 */
#pragma once

#include "sim/perf.h"
#include "support/vector.h"

struct at_sim_step {
    uint64_t address; /* at run time, so with the bias */
    uint32_t opcode;
};

/* A zeroed one is empty. */
struct at_sim_execution {
    char *path; /* absolute */
    struct at_build_id build_id;
    uint64_t bias;                             /* added to the file's addresses */
    AT_VECTOR(struct at_sim_mapping) mappings; /* the executable segments, in whole pages */
    AT_VECTOR(struct at_sim_step) steps;       /* never empty; the last is the exit, or a crash */
};

/*
 * A log of "-" is standard input. `bias` moves a position-independent program; with NULL it stays
 * where qemu put it. A path that leaves the file, or that the opcodes do not explain, is an error.
 */
AT_MUST_USE struct at_error *at_sim_execution_init(struct at_sim_execution *execution,
                                                   const char *elf, const char *log,
                                                   const uint64_t *bias);

void at_sim_execution_deinit(struct at_sim_execution *execution);

/* Writes the records of the stamp's process starting this program. */
void at_sim_start_process(struct at_sim_perf *perf, struct at_sim_stamp stamp,
                          const struct at_sim_execution *execution);

/* The address that ran after a step. */
static inline uint64_t at_sim_next_address(const struct at_sim_execution *execution, size_t step)
{
    const struct at_sim_step *steps = execution->steps.items;
    return step + 1 < execution->steps.count ? steps[step + 1].address : steps[step].address + 4;
}
