/* What there is to decode: a look at the frames finds each source's share of each block. */
#pragma once

#include "core/pass.h"

/* One source's bytes between two breaks. A decoder starts afresh on each. */
struct at_run {
    struct at_deframer frames;
    uint8_t id; /* in the frames */
    uint32_t stream;
    const struct at_block *block;
    const struct at_unit *unit;
    uint64_t bytes;
    const struct at_deframer *marks; /* of a large run: evenly spaced, from its start */
    size_t mark_count;
};

/* The runs of one source, in the order in which they were traced. */
struct at_lane {
    const struct at_run *runs;
    size_t count;
};

/* A zeroed one is empty. */
struct at_plan {
    AT_VECTOR(struct at_run) runs; /* lane by lane */
    AT_VECTOR(struct at_lane) lanes;
    struct at_arena marks;
};

/*
 * Also enters in the pass's account every byte that is in no run. With `packets`, a source
 * needs only a packet decoder.
 */
AT_MUST_USE struct at_error *at_plan_init(struct at_plan *plan, struct at_pass *pass, bool packets);
void at_plan_deinit(struct at_plan *plan);

/* What a decoder's totals add to the account of the run's stream. */
struct at_account at_run_account(const struct at_run *run, const struct at_etm_totals *totals);
