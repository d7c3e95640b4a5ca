/* What each engine provides. Its own state starts with a struct at_engine. */
#pragma once

#include "etm/engine.h"
#include "support/vector.h"

struct at_backend {
    struct at_error *(*start)(struct at_engine *engine, const struct at_unit_config *config);
    void (*feed)(struct at_engine *engine, struct at_span bytes);
    void (*finish)(struct at_engine *engine);
    /* Makes some events ready, unless the bytes are used up. */
    void (*decode)(struct at_engine *engine);
    void (*destroy)(struct at_engine *engine);
    /* NULL in an engine whose state cannot be saved. */
    void (*pause)(struct at_engine *engine, struct at_checkpoint *ret);
    void (*resume)(struct at_engine *engine, const struct at_checkpoint *checkpoint);
};

struct at_engine {
    const struct at_backend *backend;
    struct at_code_source code;
    enum at_engine_output output;
    at_event_list queue;
    size_t lent;          /* of the queue's first events, to the caller */
    size_t queue_limit;   /* an engine pauses soon after so many events are ready */
    size_t stretch_start; /* in the queue; see stretch.h */
    bool has_stretch;
    unsigned probation;     /* stretches that must still pass, after a mismatch; see stretch.h */
    size_t probation_start; /* in the queue, of what is held until then */
    bool is_finishing;
    bool is_hurried; /* it holds no event back */
    bool failed;     /* for want of memory */
    const char *refusal;
    struct at_etm_totals totals;
};

AT_INLINE void at_engine_push(struct at_engine *engine, struct at_etm_event event)
{
    engine->failed |= !at_vector_push(&engine->queue, event);
}

AT_INLINE void at_engine_push_value(struct at_engine *engine, enum at_etm_event_type type,
                                    uint64_t value)
{
    at_engine_push(engine, (struct at_etm_event){type, .value = value});
}

static inline void at_engine_push_gap(struct at_engine *engine, enum at_gap kind)
{
    at_engine_push(engine, (struct at_etm_event){AT_ETM_GAP, .gap = {.kind = kind}});
}

/* ETMv4 and ETE give every exception an address, which may be 0, but for a reset. */
static inline bool at_v4_exception_has_address(uint32_t number, uint64_t address)
{
    const uint32_t reset = 0;
    return address || number != reset;
}

static inline void at_etm_totals_add_gap(struct at_etm_totals *totals, const char *reason)
{
    if (!totals->gaps++)
        totals->first_gap_reason = reason;
}

/* NULL without memory. */
struct at_engine *at_opencsd_engine_create(void);
struct at_engine *at_fast_engine_create(void);
