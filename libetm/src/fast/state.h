/* The native engine: ETMv4 and ETE, for A64 code on a unit that does not speculate. */
#pragma once

#include "fast/graph.h"
#include "fast/packets.h"
#include "return_stack.h"
#include "stretch.h"

enum {
    AT_WINDOWS = 64,
};

enum at_fast_sync {
    AT_FAST_HUNTING, /* for the bytes of a sync; there are no packets yet */
    AT_FAST_AWAITS_SYNC,
    AT_FAST_AWAITS_INFO,
    AT_FAST_DECODING,
};

/*
 * All that the rest of a trace depends on. Two states that would go on alike are equal as bytes, so
 * it has no padding, and what is not in use is zero.
 */
struct at_fast_state {
    struct at_v4_history history;
    uint64_t position; /* while there is no current block */
    uint64_t ticks;
    struct at_return_stack returns;
    uint32_t context_id, vmid;
    uint16_t exception; /* its number plus one, while it awaits its address */
    int8_t el;
    uint8_t has_context_id, has_vmid, is_64_bit, exception_is_target;
    uint8_t needs_context, needs_address, needs_marker;
    uint8_t awaits_target;        /* of an indirect branch, from an address or the return stack */
    uint8_t has_walked;           /* atoms have come since the last address */
    uint8_t sync;                 /* enum at_fast_sync */
    uint8_t bytes_are;            /* enum at_fast_bytes */
    uint8_t overflowed;           /* and no trace-on has followed */
    uint8_t carry_size;           /* while hunting, the zeros so far */
    uint8_t carry[AT_V4_LONGEST]; /* a packet that the end of a piece cut */
};

enum at_fast_bytes {
    AT_BYTES_LEAD_IN,
    AT_BYTES_DECODED,
    AT_BYTES_DAMAGED,
};

/* Addresses at which a region lies, or no code does. */
struct at_window_of_code {
    uint64_t start, size;
    uint64_t bias;
    uint64_t epoch;
    uint32_t region, image;
    bool has_code;
};

struct at_fast_engine {
    struct at_engine engine;
    struct at_fast_state state;
    struct at_v4_format format;
    uint64_t rules; /* enum at_walk_rule */
    bool has_markers;

    struct at_graph graph;
    uint32_t block;                  /* that the path has reached, or 0 */
    struct at_window_of_code window; /* that the block is in */
    struct at_window_of_code windows[AT_WINDOWS];
    uint64_t epoch;       /* windows of an earlier one were another context's, or another time's */
    uint64_t until_ticks; /* when this one ends */

    struct at_span input;
    bool opened, finishing, ended;
    bool announced;                      /* when counting: the caller knows the context */
    uint64_t flushed_atoms;              /* of the totals, when counts were last given out */
    AT_VECTOR(struct at_etm_event) held; /* events that only a later atom or exception makes real */
};

static inline bool at_fast_counts(const struct at_fast_engine *self)
{
    return self->engine.output == AT_WANT_COUNTS || self->engine.output == AT_WANT_SUMS;
}

/* A trial for totals goes the same way as runs, so that it prepares the graph for them. */
static inline bool at_fast_joins(const struct at_fast_engine *self)
{
    return self->engine.output == AT_WANT_RUNS || self->engine.output == AT_WANT_TOTALS;
}

static inline struct at_etm_context at_fast_context(const struct at_fast_state *state)
{
    return (struct at_etm_context){state->context_id, state->vmid, state->el, state->has_context_id,
                                   state->has_vmid};
}

/* walk.c */

/* Leaves the graph: afterwards the state alone says where the path is. */
void at_fast_settle(struct at_fast_engine *self);

/* The context or the time has changed, so addresses may hold other code. */
void at_fast_forget_windows(struct at_fast_engine *self);

void at_fast_step(struct at_fast_engine *self, bool taken);

/* Ends the stretch, and drops atoms until the next address. */
void at_fast_leave_path(struct at_fast_engine *self);

/* Goes on from an address that the trace gives, which must be where the code leads. */
void at_fast_arrive(struct at_fast_engine *self, uint64_t address);

/* An element has come in place of an address, so a branch's target must be on the return stack. */
void at_fast_pop(struct at_fast_engine *self);

void at_fast_walk_to_exception(struct at_fast_engine *self, uint32_t number, uint64_t address);
void at_fast_walk_through(struct at_fast_engine *self, uint64_t source);

/* Queues the counts so far, under the current context. */
void at_fast_flush_counts(struct at_fast_engine *self);

/* elements.c */

void at_fast_take_packet(struct at_fast_engine *self, const struct at_v4_packet *packet);
void at_fast_end_block(struct at_fast_engine *self);
