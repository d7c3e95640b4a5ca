/* What there is to decode: a look at the frames finds each source's share of each block. */
#pragma once

#include "core/pass.h"

enum {
    AT_ETM_PIECE = 16 << 10 /* the most bytes that an engine is fed at once */
};

/* One source's bytes between two breaks. A decoder starts afresh on each. */
struct at_extent {
    struct at_deframer frames;
    uint8_t id; /* in the frames */
    uint32_t stream;
    const struct at_block *block;
    const struct at_unit *unit;
    uint64_t bytes;
    const struct at_deframer *marks; /* of a large extent: evenly spaced, from its start */
    size_t mark_count;
    size_t lane;         /* an index into the plan's */
    uint64_t tail_bytes; /* its last ones, of which a pass that skims wants every range */
};

static inline uint64_t at_extent_head_bytes(const struct at_extent *extent)
{
    return extent->bytes - extent->tail_bytes;
}

/* The extents of one source, in the order in which they were traced. */
struct at_lane {
    const struct at_extent *extents;
    size_t count;
};

/* Whether the kernel said that trace was lost after the lane's last block. */
bool at_lane_is_truncated(const struct at_lane *lane, const struct at_capture *capture);

/* A zeroed one is empty. */
struct at_plan {
    AT_VECTOR(struct at_extent) extents; /* lane by lane */
    AT_VECTOR(struct at_lane) lanes;
    struct at_arena marks;
};

/*
 * Also enters in the pass's account every byte that is in no extent. With `packets`, a source
 * needs only a packet decoder.
 */
AT_MUST_USE struct at_error *at_plan_init(struct at_plan *plan, struct at_pass *pass, bool packets);
void at_plan_deinit(struct at_plan *plan);

/* Makes the last so many bytes of each lane its tail. A new plan has none. */
void at_plan_set_tails(struct at_plan *plan, uint64_t bytes);

/* What a decoder's totals add to the account of the extent's stream. */
struct at_account at_extent_account(const struct at_extent *extent,
                                    const struct at_etm_totals *totals);

/*
 * Orders extents that have no timestamps. Blocks go by when the kernel reported them. Per-thread
 * mode lacks that too, but a thread's buffer has them in order, whichever CPU each came from.
 */
uint64_t at_extent_order(const struct at_extent *extent, const struct at_capture *capture);
