/* Whose and where a capture's samples are. A sample is an SPE record, or a CoreSight range. */
#pragma once

#include "report/health.h"

struct at_process {
    int64_t pid; /* AT_NONE for the samples whose process is unknown */
    uint64_t samples, threads;
};

/* A zeroed one is empty. */
struct at_census {
    AT_VECTOR(struct at_process) processes; /* the busiest first */
    uint64_t samples, symbolised;
    struct at_pass_account account;
};

/* Decodes the session, and adds it to `health`. Deinit the census even on failure. */
AT_MUST_USE struct at_error *at_census_init(struct at_census *census, struct at_session *session,
                                            struct at_health *health);
void at_census_deinit(struct at_census *census);
