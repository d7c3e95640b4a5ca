/* How a capture's samples are spread over its processes. A sample is an SPE record, or a CoreSight
 * range. */
#pragma once

#include "report/health.h"

struct at_process {
    int64_t pid; /* AT_NONE for the samples whose process is unknown */
    uint64_t samples, threads;
};

/* A zeroed one is empty. */
struct at_info_totals {
    AT_VECTOR(struct at_process) processes; /* the busiest first */
    uint64_t samples, symbolised;
    struct at_pass_account account;
};

/* Decodes the session, and adds it to `health`. Deinit the totals even on failure. */
AT_MUST_USE struct at_error *at_info_totals_init(struct at_info_totals *totals,
                                                 struct at_session *session,
                                                 struct at_health *health);
void at_info_totals_deinit(struct at_info_totals *totals);
