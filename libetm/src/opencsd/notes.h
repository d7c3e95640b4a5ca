/* What a packet says of the path that OpenCSD's elements leave out, alike for every protocol. */
#pragma once

#include "etm/unit.h"

enum at_note_type {
    AT_NOTE_PLAIN,
    AT_NOTE_SYNC,  /* the unit empties its return stack */
    AT_NOTE_BREAK, /* the path goes on anywhere */
    /* These lead to a range that no atom ends. */
    AT_NOTE_EXCEPTION, /* of ETMv4 or ETE; the next address is its preferred return */
    AT_NOTE_SOURCE_ADDRESS,
    AT_NOTE_Q,
    AT_NOTE_WAYPOINT_UPDATE,
};

struct at_note {
    enum at_note_type type;
    uint32_t atoms;
    uint64_t address; /* where the path goes on after the packet's own elements */
    bool has_address;
    bool is_target; /* an exception's address is also where the last branch led */
    /* Of an ETMv3 exception. */
    bool cancels;                /* the last instruction that was traced did not complete */
    bool is_made_by_instruction; /* such as SVC, which does complete */
};

struct at_note at_note_of(enum at_protocol protocol, const void *packet);
