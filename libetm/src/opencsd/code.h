/* The code as OpenCSD gets it, and as armtrace reads it to check what OpenCSD made of it. */
#pragma once

#include "waypoint.h"

enum at_walk_end {
    AT_WALK_AT_LIMIT,          /* or past it, if the limit is inside an instruction */
    AT_WALK_AT_EXCEPTION_CALL, /* which an exception must follow */
    AT_WALK_AT_WAYPOINT,
    AT_WALK_UNDEFINED,
    AT_WALK_NO_CODE,
};

/* Instructions in a row, up to and with the first waypoint. */
struct at_walk {
    enum at_walk_end end;
    struct at_range range; /* taken, as far as it came */
    struct at_waypoint last;
    bool may_call; /* in A32 and T32: the last is an SVC, HVC or SMC, with a condition or not */
};

enum {
    AT_RECENT_WALKS = 512
};

/* Set the source and the rules, start the query at an unknown level, and zero the rest. */
struct at_code_reader {
    struct at_code_source source;
    uint64_t rules;             /* enum at_walk_rule */
    struct at_code_query query; /* its context and time are the trace's */
    struct at_code code;        /* the last answer */
    struct at_recent_walk {
        const uint8_t *bytes; /* at its start */
        struct at_walk walk;
    } recent[AT_RECENT_WALKS]; /* of those that ended at their limit, within one mapping */
};

void at_code_reader_set_ticks(struct at_code_reader *reader, uint64_t ticks);

/* The code from an address on; empty if there is none. */
struct at_span at_code_reader_at(struct at_code_reader *reader, uint64_t address);

/*
 * Copies code in a form that every OpenCSD follows, and returns how many bytes that gave. The
 * address must be an instruction's. AT_ISA_T32 is for Armv8.1-M, and AT_ISA_A32 for other 32-bit
 * code.
 */
size_t at_code_reader_copy(struct at_code_reader *reader, uint64_t address, enum at_isa isa,
                           uint8_t *out, size_t room);

struct at_walk at_code_reader_walk(struct at_code_reader *reader, enum at_isa isa, uint64_t start,
                                   uint64_t limit);

/* Whether an IT instruction may govern the T32 one at an address. T32 cannot be read backwards. */
bool at_code_reader_may_be_in_it_block(struct at_code_reader *reader, uint64_t address);
