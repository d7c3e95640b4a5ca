/* What differs between CPUs: the meaning of their implementation-defined values, and errata. */
#pragma once

#include "support/base.h"

/* Where a load was served from. */
enum at_memory_level {
    AT_LEVEL_UNKNOWN,
    AT_LEVEL_L1,
    AT_LEVEL_L2,
    AT_LEVEL_L3,
    AT_LEVEL_PEER, /* another core's or cluster's cache */
    AT_LEVEL_REMOTE,
    AT_LEVEL_DRAM,
    AT_LEVEL_IO,
};

struct at_data_source {
    uint64_t code;
    const char *name;
    enum at_memory_level level;
    bool modified; /* the line was dirty in another cache */
};

struct at_erratum {
    const char *id;
    const char *summary;
    unsigned first_revision, last_revision; /* affected, inclusive; rXpY is 16 * X + Y */
};

struct at_cpu_model {
    const char *name;        /* as --cpu-model takes it: "neoverse-n1" */
    const char *description; /* "Arm Neoverse N1" */
    uint32_t midr;           /* with variant and revision zero */
    unsigned counter_bits;   /* where latencies saturate; 0 when unknown */
    const struct at_data_source *sources;
    size_t source_count;
    const char *event_names[64]; /* dump's words for implementation-defined bits, else NULL */
    const struct at_erratum *errata;
    size_t erratum_count;
};

/* Whether a latency counter stopped at its limit. `model` may be NULL. */
AT_INLINE bool at_latency_is_saturated(const struct at_cpu_model *model, uint64_t cycles)
{
    if (model && model->counter_bits)
        return cycles == at_low_bits(model->counter_bits);
    /* The architecture allows counters of 12 and of 16 bits. */
    return cycles == at_low_bits(12) || cycles == at_low_bits(16);
}

/* NULL for a code that the model lacks. `model` may be NULL. */
const struct at_data_source *at_cpu_model_source(const struct at_cpu_model *model, uint64_t code);

/* Whether the revision in a CPU's own MIDR is affected. An unknown MIDR, 0, reads as r0p0. */
bool at_erratum_applies(const struct at_erratum *erratum, uint32_t midr);
