#include "spe/spe.h"

static const struct at_source_ops ops = {
    .profile = at_spe_profile,
    .stream = at_spe_stream,
    .prepare = at_spe_prepare,
    .check = at_spe_check,
    .accesses = at_spe_accesses,
};

const struct at_trace_source at_spe_source = {
    .capabilities = AT_GIVES_MISSES | AT_GIVES_MEMORY | AT_GIVES_OPERATIONS,
    .name = "SPE",
    .title = "SPE",
    .branch_event = "branch",
    .entry_point = "whole record",
    .ops = &ops,
};
