/* Plays the part of a Neoverse N1's SPE unit and of `perf record`: operations in, perf.data out. */
#pragma once

#include "sim/perf.h"
#include "support/a64.h"
#include "support/buffer.h"

enum at_sim_access {
    AT_SIM_NO_ACCESS,
    AT_SIM_LOAD,
    AT_SIM_STORE
};

/* One sampled instruction. The recorder makes up its latencies and its data address. */
struct at_sim_operation {
    uint64_t address;
    uint64_t next; /* where a branch went */
    enum at_a64_class type;
    enum at_sim_access access;
    bool missed;
};

/* Stamps are in nanoseconds, and the simulated counter ticks once in each. */
struct at_sim_recorder {
    struct at_sim_perf *perf;
    struct at_buffer trace; /* of one CPU, since the last flush */
    const char *path;
    uint64_t random;
    uint64_t records, branches, misses, taken;
};

struct at_sim_recording {
    const char *path; /* "-" writes the pipe form to standard output */
    const char *command;
    uint32_t cpus;
    uint64_t interval, seed;
};

AT_MUST_USE struct at_error *at_sim_recorder_init(struct at_sim_recorder *recorder,
                                                  const struct at_sim_recording *recording);
void at_sim_recorder_deinit(struct at_sim_recorder *recorder);

void at_sim_recorder_add(struct at_sim_recorder *recorder, struct at_sim_stamp stamp,
                         const struct at_sim_operation *operation);

/* Writes the records so far as one buffer of the stamp's CPU. */
void at_sim_recorder_flush(struct at_sim_recorder *recorder, struct at_sim_stamp stamp);

/* Ends the file, and gives its totals on standard error. */
AT_MUST_USE struct at_error *at_sim_recorder_finish(struct at_sim_recorder *recorder);
