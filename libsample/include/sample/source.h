/* The kinds of trace, as reports see them: by what each can give, and the words for it. */
#pragma once

#include "capture/capture.h"

enum at_capability {
    AT_GIVES_EXACT_COUNTS = 1 << 0, /* as opposed to samples */
    AT_GIVES_PATH = 1 << 1,         /* every range that retired, in order, and nothing else */
    AT_GIVES_MISSES = 1 << 2,       /* the core's own mispredictions */
    AT_GIVES_MEMORY = 1 << 3,       /* loads and stores */
    AT_GIVES_TWO_ENGINES = 1 << 4,  /* which at_session_verify checks against each other */
    AT_GIVES_OPERATIONS = 1 << 5,   /* samples of every type of operation, with latencies */
};

struct at_trace_source {
    unsigned capabilities;    /* enum at_capability */
    const char *name;         /* of the hardware: "CoreSight" */
    const char *title;        /* of what it writes, within a sentence: "CoreSight trace" */
    const char *branch_event; /* perf's name for the samples of branches */
    const char *entry_point;  /* where a decoder can start: "sync point" */
    const char *loss_hint; /* the advice for every kind of lost trace; NULL if each has its own */
    const struct at_source_ops *ops; /* private */
};

const struct at_trace_source *at_trace_source_of(const struct at_capture *capture);
