/* A small branch predictor: gshare, a table of indirect targets and a return stack. */
#pragma once

#include "support/a64.h"

enum {
    AT_SIM_COUNTERS = 1 << 14,
    AT_SIM_HISTORY_BITS = 10,
    AT_SIM_TARGETS = 1 << 9,
    AT_SIM_RETURNS = 16,
};

/* A zeroed one knows nothing. */
struct at_sim_predictor {
    int8_t counters[AT_SIM_COUNTERS]; /* -2 to 1; taken from 0 up */
    uint64_t targets[AT_SIM_TARGETS];
    uint64_t returns[AT_SIM_RETURNS]; /* a ring, so deep calls overwrite the oldest */
    uint32_t history, depth;
};

/* Whether the instruction at `address`, after which `next` ran, was mispredicted. Learns from it.
 */
bool at_sim_mispredicts(struct at_sim_predictor *predictor, enum at_a64_class type,
                        uint64_t address, uint64_t next);
