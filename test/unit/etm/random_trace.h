/* Simulated code and trace, made from a seed. */
#pragma once

#include "etm/engine.h"
#include "sim/etm.h"

enum {
    CODE_WORDS = 256,
    MOST_MAPPINGS = 6,
    SPACES = 2, /* the lowest bit of the context id chooses one */
};

enum trace_quality {
    TRACE_VALID,   /* a path through the code */
    TRACE_WILD,    /* with whole packets among it that fit no path */
    TRACE_DAMAGED, /* and with bytes changed, added and dropped */
};

struct random_space {
    uint32_t words[CODE_WORDS];
    struct at_code mappings[MOST_MAPPINGS]; /* adjacent; some have no bytes */
    size_t count;
};

struct random_trace {
    uint64_t random, base, ticks;
    struct random_space spaces[SPACES];
    struct at_unit_config config;
    struct at_sim_tracer tracer;
    bool traces_waits, lacks_code;
};

void random_trace_init(struct random_trace *trace, uint64_t seed, enum trace_quality quality);
void random_trace_deinit(struct random_trace *trace);

struct at_span random_trace_bytes(const struct random_trace *trace);
struct at_code_source random_trace_code(struct random_trace *trace);

/* The code source's way to tell zones apart. It needs no context. */
uint64_t random_zone_at(void *context, uint32_t image, uint64_t offset);
