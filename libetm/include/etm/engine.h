/*
 * One source's trace to what the core did. An engine is fed a block in pieces, and its caller pulls
 * events. Each engine belongs to one thread at a time; any number may run at once.
 */
#pragma once

#include "etm/mismatch.h"
#include "etm/unit.h"
#include "support/error.h"
#include "support/vector.h"

enum at_isa {
    AT_ISA_A64,
    AT_ISA_A32,
    AT_ISA_T32,
};

/* What a range's last instruction is. */
enum at_ending {
    AT_ENDING_OTHER, /* a barrier, or whatever ran before an exception */
    AT_ENDING_JUMP,
    AT_ENDING_CALL,
    AT_ENDING_INDIRECT_JUMP,
    AT_ENDING_INDIRECT_CALL,
    AT_ENDING_RETURN,
    AT_ENDING_EXCEPTION_RETURN,
};

static inline bool at_ending_is_indirect(enum at_ending ending)
{
    return ending >= AT_ENDING_INDIRECT_JUMP;
}

static inline bool at_ending_links(enum at_ending ending)
{
    return ending == AT_ENDING_CALL || ending == AT_ENDING_INDIRECT_CALL;
}

/* Instructions that ran one after another. */
struct at_range {
    uint64_t start;
    uint64_t bias;  /* an address less this is the offset in the image */
    uint32_t image; /* of the last instruction */
    uint32_t size;  /* in bytes */
    uint32_t instructions;
    uint8_t ending, isa; /* enum at_ending, enum at_isa */
    uint8_t last_size;
    bool conditional;
    bool is_part;   /* it ends at an untaken branch, inside the range of a source address */
    uint32_t times; /* 1, unless counts were asked for */
    uint32_t taken; /* how many of those times the last instruction was taken, or executed */
};

static inline uint64_t at_range_last(const struct at_range *range)
{
    return range->start + range->size - range->last_size;
}

struct at_etm_context {
    uint32_t context_id, vmid;
    int8_t el; /* -1 when unknown */
    bool has_context_id, has_vmid;
};

enum at_gap {
    AT_GAP_NO_SYNC, /* as every block opens */
    AT_GAP_TRACE_ON,
    AT_GAP_LOSS, /* overflow, damage, or a stretch in which trace and code disagree */
};

enum at_etm_event_type {
    AT_ETM_RANGE,
    AT_ETM_CONTEXT,
    AT_ETM_EXCEPTION,
    AT_ETM_EXCEPTION_RETURN, /* the last range ended in one */
    AT_ETM_TIMESTAMP,        /* `value`; it follows what it dates */
    AT_ETM_CYCLES,           /* `value`, since the last count */
    AT_ETM_NO_CODE,          /* at `value`; the path is unknown until the next range */
    AT_ETM_NO_PATH,          /* `value` instructions ran by a path that was not traced */
    AT_ETM_GAP,
    AT_ETM_END, /* of a block, with nothing lost; this is no gap */
};

/*
 * A run is a range and its lead: the ranges just before it that lie in the same zone of the code
 * (see struct at_code_source), and end in direct jumps. A zeroed lead is empty.
 */
struct at_lead {
    int32_t distance; /* add it to the range's start for the address at which the run starts */
    uint32_t instructions;
    uint16_t ranges;
    uint16_t taken; /* how many of those ended in a taken branch */
};

struct at_etm_event {
    enum at_etm_event_type type;
    struct at_lead lead; /* empty, except for a range with AT_WANT_RUNS */
    union {
        struct at_range range;
        struct at_etm_context context;
        struct {
            uint64_t address; /* the preferred return */
            uint32_t number;
            bool has_address;
        } exception;
        struct {
            enum at_gap kind;
            uint64_t ticks; /* 0, for whoever looks ahead to fill in */
        } gap;
        uint64_t value;
    };
};

typedef AT_VECTOR(struct at_etm_event) at_event_list;

static inline uint64_t at_run_start(const struct at_etm_event *run)
{
    return run->range.start + (uint64_t)(int64_t)run->lead.distance;
}

/* Code around an address. Without any, `bytes` is empty and `size` says how far that holds. */
struct at_code {
    uint64_t start, size;
    const uint8_t *bytes; /* of `start`; equal bytes at one address must be the same code */
    uint64_t bias;
    uint32_t image;
    uint64_t until_ticks; /* it holds for the same context, until a timestamp reaches this */
};

/* The engine's own view, which runs ahead of the events that have been pulled. */
struct at_code_query {
    uint64_t address;
    struct at_etm_context context;
    uint64_t ticks; /* 0 before the block's first timestamp */
};

struct at_code_source {
    void (*find)(void *context, const struct at_code_query *query, struct at_code *ret);
    void *context;
    /* For AT_WANT_RUNS. A zone is code that the caller need not tell apart; 0 is in none. */
    uint64_t (*zone_at)(void *context, uint32_t image, uint64_t offset);
    bool joins_calls; /* leads may hold calls and indirect branches too; zones are then 0 to 3 */
};

/* What the linked OpenCSD is known to get wrong, and met. */
enum at_doubt {
    AT_DOUBT_RETURN_STACK = 1 << 0,
    AT_DOUBT_SPECULATION = 1 << 1,
    AT_DOUBT_Q_ELEMENTS = 1 << 2,
    AT_DOUBT_INSTRUMENTATION = 1 << 3,
    AT_DOUBT_KINDS = 4,
};

/* Of one block. The first three add up to the bytes fed, once it has ended. */
struct at_etm_totals {
    uint64_t decoded_bytes;
    uint64_t lead_in_bytes; /* before the first sync, and a packet cut by the end */
    uint64_t damaged_bytes;
    uint64_t gaps;
    const char *first_gap_reason;
    uint64_t overflows;
    uint64_t atoms; /* ETMv4 and ETE only */
    struct at_mismatches mismatches;
    unsigned doubts;
};

/* Adds the totals of the next part of a block. */
void at_etm_totals_add(struct at_etm_totals *sum, const struct at_etm_totals *part);

enum at_engine_type {
    AT_ENGINE_AUTO, /* for callers: the fast one, and OpenCSD for a block that it refuses */
    AT_ENGINE_OPENCSD,
    AT_ENGINE_FAST,
    AT_ENGINE_TYPES,
};

/* How much the caller wants. */
enum at_engine_output {
    AT_WANT_EVENTS, /* in which an ETE source address is one range, past any untaken branches */
    AT_WANT_EVERY_BRANCH, /* the same, but each of those ends a range, as it does in counts */
    /*
     * A range may come once for many times, out of order, and with offsets for addresses. It
     * follows its context. The only other events that must come are those for missing code.
     * The fast engine cannot take counts back, so they are void if its totals have a mismatch.
     */
    AT_WANT_COUNTS,
    AT_WANT_SUMS, /* the same, but a count may cross contexts, and follows the last of them */
    /*
     * Of the fast engine only: as AT_WANT_EVENTS, but ranges may be joined into runs. Nothing is
     * held back, so they are void if the totals have a mismatch.
     */
    AT_WANT_RUNS,
    AT_WANT_TOTALS, /* the same totals and states, but any range may be left out */
};

struct at_engine;

AT_MUST_USE struct at_error *at_engine_create(enum at_engine_type type, struct at_code_source code,
                                              enum at_engine_output output, struct at_engine **ret);
void at_engine_destroy(struct at_engine *engine);
AT_DEFINE_AUTO(struct at_engine, at_engine_destroy)

/* Call it before a start. Within a block, only AT_WANT_RUNS may give way, to events or totals. */
void at_engine_want(struct at_engine *engine, enum at_engine_output output);

/* From now on, gives each event as soon as it can, even one that later trace would refute. */
void at_engine_hurry(struct at_engine *engine);

/* Begins a block, and forgets the last. It fails for a unit that the engine cannot decode. */
AT_MUST_USE struct at_error *at_engine_start(struct at_engine *engine,
                                             const struct at_unit_config *config);

/* Call it when at_engine_next has given nothing. The bytes must last until that happens again. */
void at_engine_feed(struct at_engine *engine, struct at_span bytes);

/* Says that the block has no more bytes; at_engine_next then gives what was held back. */
void at_engine_finish(struct at_engine *engine);

/* Lends the next events until the next call. None means that the bytes are used up. */
AT_MUST_USE struct at_error *at_engine_next(struct at_engine *engine,
                                            const struct at_etm_event **ret, size_t *ret_count);

/*
 * In place of at_engine_next, for an engine that has lent nothing: decodes the bytes that were fed
 * straight onto the end of a list. It holds nothing back, so it suits only trace without a
 * mismatch.
 */
AT_MUST_USE struct at_error *at_engine_append(struct at_engine *engine, at_event_list *events);

const struct at_etm_totals *at_engine_totals(const struct at_engine *engine);

/* What the fast engine met and does not decode, or NULL. It gives nothing more of that block. */
const char *at_engine_refusal(const struct at_engine *engine);

/* A state of the fast engine. Two that are equal as bytes go on alike. */
struct at_checkpoint {
    uint64_t opaque[33];
    /* Events that await a later packet. They are not saved, so to resume leaves them out. */
    uint64_t waiting_events;
};

/* When the bytes are used up: saves the state, and lets at_engine_next give all that is known. */
void at_engine_pause(struct at_engine *engine, struct at_checkpoint *ret);

/* Straight after a start: goes on from a state that was saved for the same unit. */
void at_engine_resume(struct at_engine *engine, const struct at_checkpoint *checkpoint);

/* Why the linked OpenCSD cannot follow a unit's instructions, or NULL if it can. */
const char *at_opencsd_refusal(const struct at_unit_config *config);

const char *at_opencsd_version(void);

/* A phrase for one bit of enum at_doubt. */
const char *at_doubt_text(enum at_doubt doubt);
