/*
 * OpenCSD believes any code that it is given, and walks on where the trace contradicts it. So the
 * path is followed once more beside it, from its packets and elements, and only what fits is kept.
 *
 * Where OpenCSD itself is wrong, the result is therefore a gap and a warning. It differs from the
 * fast engine in these known cases:
 *
 * - Release 1.3 takes an instrumentation packet for damage.
 * - With the return stack on, it can give up at missing or wrong code until the next sync.
 * - It pops the return stack at the wrong time when a source address or an exception comes straight
 *   after a return, which loses a stretch.
 * - After ETE's reset, release 1.3 waits for an address that never comes.
 * - After damage, the two can differ up to the next sync, and in which bytes they count as skipped.
 */
#pragma once

#include "opencsd/code.h"
#include "opencsd/notes.h"
#include "return_stack.h"
#include "stretch.h"

enum {
    AT_AUDIT_CAUSES = 256 /* more than any unit leaves unresolved */
};

enum at_audit_state {
    AT_AUDIT_UNKNOWN, /* until the trace gives an address */
    AT_AUDIT_KNOWN,
    AT_AUDIT_AWAITS_TARGET, /* of an indirect branch */
};

struct at_audit {
    struct at_engine *engine;
    struct at_code_reader *code;
    const struct at_unit_config *config;

    enum at_audit_state state;
    uint64_t position;
    enum at_isa isa; /* of the latest range */
    bool has_walked; /* since the last address */
    struct at_return_stack returns;

    /* A unit that speculates can cancel its packets, so only elements say what it did. */
    bool trusts_packets;
    struct at_note note;      /* of the latest packet */
    struct at_note exception; /* that awaits its address, if its type says so */
    uint64_t spare_atoms;     /* since the last address, for which no range has come */
    unsigned q_stretches;     /* still to end, of the two that meet at a Q element's address */
    uint64_t onward;          /* where OpenCSD goes on unless it gets an address; or 0 */

    /* The packets whose ranges no atom ends, until their elements have come. */
    struct at_audit_cause {
        uint32_t index;
        enum at_note_type type;
    } causes[AT_AUDIT_CAUSES];
    size_t first_cause, end_of_causes;
};

void at_audit_start(struct at_audit *audit, struct at_engine *engine, struct at_code_reader *code,
                    const struct at_unit_config *config);

/* Takes a packet before OpenCSD does. `index` is the one that its elements will have. */
void at_audit_take_packet(struct at_audit *audit, uint32_t index, const void *packet);

/* After the last packet's elements. */
void at_audit_finish(struct at_audit *audit);

/* OpenCSD has given up, and goes on at the next sync. */
void at_audit_take_failure(struct at_audit *audit);

/* A range as OpenCSD gives it. */
struct at_opencsd_range {
    uint64_t start, last, end;
    enum at_isa isa;
    bool taken, ends_at_waypoint;
};

void at_audit_take_range(struct at_audit *audit, uint32_t index,
                         const struct at_opencsd_range *range);
void at_audit_take_trace_on(struct at_audit *audit);
void at_audit_take_no_code(struct at_audit *audit, uint32_t index, uint64_t address);

/* Runs up to the preferred return address of an ETMv4 or ETE exception. */
void at_audit_run_to_exception(struct at_audit *audit, uint32_t number, uint64_t address);

/* At an ETMv3 exception: the address of the instruction that it stopped, if that is known. */
bool at_audit_find_stopped(struct at_audit *audit, uint64_t *ret);

/* Ends the stretch. The path goes on at the next address, which can be any. */
void at_audit_leave(struct at_audit *audit);
