#include "opencsd/audit.h"

void at_audit_start(struct at_audit *audit, struct at_engine *engine, struct at_code_reader *code,
                    const struct at_unit_config *config)
{
    bool speculates = at_protocol_is_v4(config->protocol) && config->registers[AT_TRCIDR8];
    *audit = (struct at_audit){engine, code, config, .trusts_packets = !speculates};
}

void at_audit_leave(struct at_audit *audit)
{
    at_stretch_keep(audit->engine);
    audit->state = AT_AUDIT_UNKNOWN;
    audit->position = 0;
    audit->has_walked = false;
}

static void lose(struct at_audit *audit)
{
    at_audit_leave(audit);
    at_return_stack_forget(&audit->returns);
}

/* `goal` is as for at_stretch_refute. */
static void report_mismatch(struct at_audit *audit, uint64_t goal)
{
    struct at_code_query position = audit->code->query;
    position.address = audit->position;
    /* In Arm's own test traces, a Q element's address is not always where the right code goes on.
     */
    if (audit->q_stretches) {
        audit->engine->totals.doubts |= AT_DOUBT_Q_ELEMENTS;
        at_stretch_drop(audit->engine);
    } else {
        at_stretch_refute(audit->engine, &position, goal);
    }
    lose(audit);
}

static void report_no_code(struct at_audit *audit, uint64_t address)
{
    lose(audit);
    at_engine_push_value(audit->engine, AT_ETM_NO_CODE, address);
}

/* It is OpenCSD that is wrong here, and not the code. */
static void report_doubt(struct at_audit *audit, enum at_doubt doubt)
{
    audit->engine->totals.doubts |= doubt;
    lose(audit);
    at_engine_push_gap(audit->engine, AT_GAP_LOSS);
}

static bool is_at(const struct at_audit *audit, uint64_t address)
{
    /* A packet can leave stale bits above an address of 32. */
    uint64_t mask = audit->isa == AT_ISA_A64 ? UINT64_MAX : UINT32_MAX;
    return !((address ^ audit->position) & mask);
}

/* The trace gives an address, which must be where the code leads. */
static void arrive(struct at_audit *audit, uint64_t address)
{
    if (audit->state == AT_AUDIT_KNOWN && audit->has_walked && !is_at(audit, address))
        report_mismatch(audit, 0);
    at_audit_leave(audit);
    audit->state = AT_AUDIT_KNOWN;
    audit->position = address;
    audit->spare_atoms = 0;
    audit->q_stretches -= audit->q_stretches > 0;
}

/* An element has come in place of an address, so a branch's target must be on the return stack. */
static void pop(struct at_audit *audit)
{
    if (audit->state != AT_AUDIT_AWAITS_TARGET)
        return;
    if (audit->returns.count) {
        audit->state = AT_AUDIT_KNOWN;
        audit->position = at_return_stack_pop(&audit->returns);
    } else if (audit->code->rules & AT_RULE_RETURN_STACK && audit->returns.is_partial) {
        at_audit_leave(audit);
        at_engine_push_gap(audit->engine, AT_GAP_LOSS);
    } else {
        report_mismatch(audit, 0);
    }
}

/* OpenCSD has given the elements of the latest packet. It drops atoms that find no address. */
static void settle_packet(struct at_audit *audit)
{
    if (audit->spare_atoms)
        pop(audit);
    if (audit->note.has_address)
        arrive(audit, audit->note.address);
    audit->note = (struct at_note){0};
}

void at_audit_finish(struct at_audit *audit)
{
    settle_packet(audit);
    audit->exception = (struct at_note){0};
    audit->onward = 0;
    at_audit_leave(audit);
}

void at_audit_take_failure(struct at_audit *audit)
{
    /* What it fails on in an element is a return for which its stack has no address. */
    bool took_element = audit->note.atoms || audit->state == AT_AUDIT_AWAITS_TARGET;
    if (audit->code->rules & AT_RULE_RETURN_STACK && audit->trusts_packets && took_element &&
        audit->state != AT_AUDIT_UNKNOWN && !audit->returns.count && !audit->returns.is_partial)
        report_mismatch(audit, 0);
    at_audit_finish(audit);
}

static void follow_packet(struct at_audit *audit, struct at_note note)
{
    if (note.has_address && audit->exception.type == AT_NOTE_EXCEPTION) {
        if (audit->exception.is_target)
            arrive(audit, note.address);
        note.has_address = false;
        audit->exception = (struct at_note){0};
    }
    if (note.type != AT_NOTE_PLAIN)
        audit->exception = note;
    if (note.type == AT_NOTE_BREAK ||
        (note.type == AT_NOTE_SYNC && audit->state == AT_AUDIT_AWAITS_TARGET))
        at_audit_leave(audit);
    if (note.type == AT_NOTE_BREAK || note.type == AT_NOTE_SYNC)
        at_return_stack_clear(&audit->returns);
    if (note.type == AT_NOTE_Q)
        audit->q_stretches = 2;
    audit->spare_atoms += note.atoms;
    audit->note = note;
}

void at_audit_take_packet(struct at_audit *audit, uint32_t index, const void *packet)
{
    struct at_note note = at_note_of(audit->config->protocol, packet);
    if (note.type >= AT_NOTE_EXCEPTION) {
        audit->first_cause += audit->end_of_causes - audit->first_cause == AT_AUDIT_CAUSES;
        audit->causes[audit->end_of_causes++ % AT_AUDIT_CAUSES] =
            (struct at_audit_cause){index, note.type};
    }
    if (audit->trusts_packets) {
        settle_packet(audit);
        follow_packet(audit, note);
    }
}

/* The kind of packet that an element comes from. Elements come in the order of their packets. */
static enum at_note_type cause_of(struct at_audit *audit, uint32_t index)
{
    for (; audit->first_cause < audit->end_of_causes; audit->first_cause++) {
        const struct at_audit_cause *cause = &audit->causes[audit->first_cause % AT_AUDIT_CAUSES];
        if ((int32_t)(cause->index - index) >= 0)
            return cause->index == index ? cause->type : AT_NOTE_PLAIN;
    }
    return AT_NOTE_PLAIN;
}

/* Without the packets, an address shows only in that OpenCSD goes on from somewhere else. */
static void infer_address(struct at_audit *audit, uint64_t start)
{
    if (!audit->trusts_packets && start != audit->onward)
        arrive(audit, start);
    audit->onward = 0;
}

/* Whether what OpenCSD ran from `start` goes on from the path. */
static bool joins(struct at_audit *audit, uint64_t start)
{
    infer_address(audit, start);
    pop(audit);
    if (audit->state != AT_AUDIT_KNOWN)
        return false;
    if (is_at(audit, start))
        return true;
    if (audit->code->rules & AT_RULE_RETURN_STACK)
        report_doubt(audit, AT_DOUBT_RETURN_STACK);
    else
        arrive(audit, start);
    return audit->state == AT_AUDIT_KNOWN;
}

/* Where the path goes on after a walk, unless that ended in a taken indirect branch. */
static uint64_t successor(const struct at_walk *walk)
{
    const struct at_range *range = &walk->range;
    if (!range->taken || range->ending == AT_ENDING_OTHER)
        return range->start + range->size;
    return at_range_last(range) + (uint64_t)(int64_t)walk->last.displacement;
}

static bool goes_indirectly(const struct at_range *range)
{
    return range->taken && at_ending_is_indirect(range->ending);
}

static void pass(struct at_audit *audit, const struct at_walk *walk)
{
    const struct at_range *range = &walk->range;
    audit->has_walked = true;
    audit->state = goes_indirectly(range) ? AT_AUDIT_AWAITS_TARGET : AT_AUDIT_KNOWN;
    audit->position = goes_indirectly(range) ? 0 : successor(walk);
    if (!(audit->code->rules & AT_RULE_RETURN_STACK) || !audit->trusts_packets)
        return;
    /* PTM tells at once whether an address comes, and pops ahead of a call's push. */
    if (audit->config->protocol == AT_PROTOCOL_PTM && !audit->note.has_address)
        pop(audit);
    if (range->taken && at_ending_links(range->ending))
        at_return_stack_push(&audit->returns, range->start + range->size);
}

/* Whether the last instruction of a walk can have been left out, or its branch not taken. */
static bool may_fall_through(struct at_audit *audit, const struct at_walk *walk)
{
    bool may = audit->config->protocol == AT_PROTOCOL_ETMV3 && walk->end != AT_WALK_AT_WAYPOINT
                   ? walk->last.conditional
                   : at_waypoint_may_fall_through(walk->last);
    return may || (walk->range.isa == AT_ISA_T32 &&
                   at_code_reader_may_be_in_it_block(audit->code, at_range_last(&walk->range)));
}

/* For a walk from `start` that did not end as the trace says. */
static void report_failure(struct at_audit *audit, const struct at_walk *walk, uint64_t start,
                           uint64_t goal)
{
    if (walk->end == AT_WALK_NO_CODE)
        report_no_code(audit, start);
    else
        report_mismatch(audit, goal);
}

static bool reaches(const struct at_walk *walk, uint64_t end)
{
    return walk->end <= AT_WALK_AT_WAYPOINT && walk->range.start + walk->range.size == end;
}

static void take_atom(struct at_audit *audit, const struct at_opencsd_range *given)
{
    bool joined = joins(audit, given->start);
    struct at_walk walk = at_code_reader_walk(audit->code, given->isa, given->start, given->end);
    walk.range.taken = given->taken;
    audit->isa = given->isa;
    audit->onward = goes_indirectly(&walk.range) ? 0 : successor(&walk);
    if (!joined)
        return;
    /* ETMv3 has an atom for every instruction. */
    bool is_whole = given->ends_at_waypoint || audit->config->protocol == AT_PROTOCOL_ETMV3;
    if (!reaches(&walk, given->end) || (walk.end == AT_WALK_AT_EXCEPTION_CALL && !is_whole)) {
        report_failure(audit, &walk, given->start, 0);
    } else if (!is_whole) {
        /* The code ended first. Where the range ends is not known, so none of it is given. */
        report_no_code(audit, given->start);
    } else {
        at_stretch_add(audit->engine, &walk.range);
        if (given->taken || may_fall_through(audit, &walk))
            pass(audit, &walk);
        else
            report_mismatch(audit, 0);
    }
}

/* Runs from `start` through a taken waypoint, past any that had the choice not to be taken. */
static bool run_through(struct at_audit *audit, uint64_t start, uint64_t source, uint64_t end)
{
    struct at_range passed = {.start = start};
    audit->position = start;
    for (;;) {
        uint64_t at = passed.start + passed.size;
        struct at_walk walk = at_code_reader_walk(audit->code, audit->isa, at, end);
        bool is_last = reaches(&walk, end);
        if (walk.end != AT_WALK_AT_WAYPOINT || !(is_last || may_fall_through(audit, &walk))) {
            report_failure(audit, &walk, passed.start, source);
            return false;
        }
        walk.range.start = passed.start;
        walk.range.size += passed.size;
        walk.range.instructions += passed.instructions;
        passed = walk.range;
        if (is_last) {
            at_stretch_add(audit->engine, &passed);
            at_stretch_keep(audit->engine);
            pass(audit, &walk);
            audit->onward = audit->position;
            return true;
        }
        if (audit->engine->output != AT_WANT_EVENTS) {
            passed.taken = 0;
            passed.is_part = true;
            at_stretch_add(audit->engine, &passed);
            passed = (struct at_range){.start = passed.start + passed.size};
        }
    }
}

static void take_source_address(struct at_audit *audit, uint64_t source, uint64_t end)
{
    pop(audit);
    audit->spare_atoms = 0;
    uint64_t start = audit->position;
    if (audit->state == AT_AUDIT_KNOWN && start > source)
        report_mismatch(audit, source);
    if (audit->state != AT_AUDIT_KNOWN ||
        (!run_through(audit, start, source, end) && start != source))
        run_through(audit, source, source, end);
}

/* The trace gave the range's end, or the number of its instructions, and no atom. */
static void take_straight_run(struct at_audit *audit, const struct at_opencsd_range *given,
                              bool may_branch)
{
    if (!joins(audit, given->start))
        return;
    struct at_walk walk = at_code_reader_walk(audit->code, given->isa, given->start, given->end);
    if (!reaches(&walk, given->end) || (walk.range.ending != AT_ENDING_OTHER && !may_branch)) {
        report_failure(audit, &walk, given->start, given->last);
        return;
    }
    at_stretch_add(audit->engine, &walk.range);
    at_stretch_keep(audit->engine);
    audit->position = given->end;
}

void at_audit_take_range(struct at_audit *audit, uint32_t index,
                         const struct at_opencsd_range *range)
{
    switch (cause_of(audit, index)) {
    case AT_NOTE_EXCEPTION:
        /* Releases of OpenCSD differ on this range, so it is walked when the address has come. */
        infer_address(audit, range->start);
        audit->isa = range->isa;
        break;
    case AT_NOTE_SOURCE_ADDRESS:
        infer_address(audit, range->start);
        audit->isa = range->isa;
        take_source_address(audit, range->last, range->end);
        break;
    case AT_NOTE_Q:
        take_straight_run(audit, range, true);
        at_audit_leave(audit);
        break;
    case AT_NOTE_WAYPOINT_UPDATE:
        take_straight_run(audit, range, false);
        break;
    default:
        audit->spare_atoms -= audit->spare_atoms > 0;
        take_atom(audit, range);
    }
}

void at_audit_take_trace_on(struct at_audit *audit)
{
    /* ETMv4's element is held until an atom comes, by when its packet has been followed. */
    if (at_protocol_is_v4(audit->config->protocol) && audit->trusts_packets)
        return;
    audit->onward = 0;
    at_audit_leave(audit);
}

void at_audit_take_no_code(struct at_audit *audit, uint32_t index, uint64_t address)
{
    enum at_note_type cause = cause_of(audit, index);
    if (cause == AT_NOTE_SOURCE_ADDRESS)
        take_source_address(audit, address, address + 4);
    else if (cause != AT_NOTE_EXCEPTION && joins(audit, address))
        report_no_code(audit, address);
}

bool at_audit_find_stopped(struct at_audit *audit, uint64_t *ret)
{
    /* OpenCSD gives a cancelled instruction as if it had run. Each is a range of its own. */
    if (audit->note.cancels && !audit->spare_atoms) {
        *ret = at_stretch_take_back(audit->engine);
        return *ret;
    }
    bool is_stopped = audit->note.cancels || !audit->note.is_made_by_instruction;
    bool is_known = is_stopped && audit->state == AT_AUDIT_KNOWN;
    *ret = is_known ? audit->position : 0;
    return is_known;
}

static bool may_end_in(const struct at_walk *walk, uint64_t rules, uint32_t exception)
{
    if (walk->end == AT_WALK_AT_EXCEPTION_CALL)
        return at_exception_may_follow_call(rules, exception);
    bool may_call = walk->may_call || walk->range.isa == AT_ISA_A64;
    return may_call || at_exception_needs_no_call(rules, exception);
}

static void walk_to_exception(struct at_audit *audit, uint32_t number, uint64_t address)
{
    uint64_t rules = audit->code->rules;
    if (address < audit->position) {
        report_mismatch(audit, address);
        return;
    }
    if (address == audit->position) {
        /* The last instruction is then a waypoint, unless the trace itself gave the position. */
        if (audit->has_walked && !at_exception_needs_no_call(rules, number))
            report_mismatch(audit, 0);
        return;
    }
    struct at_walk walk = at_code_reader_walk(audit->code, audit->isa, audit->position, address);
    if (walk.end != AT_WALK_AT_WAYPOINT && reaches(&walk, address) &&
        may_end_in(&walk, rules, number))
        at_stretch_add(audit->engine, &walk.range);
    else
        report_failure(audit, &walk, audit->position, address);
}

void at_audit_run_to_exception(struct at_audit *audit, uint32_t number, uint64_t address)
{
    /* An M-profile core can go from one handler straight to the next, with no target between. */
    if (audit->trusts_packets &&
        (audit->returns.count || audit->config->architecture < AT_ARCH_V8_1_M))
        pop(audit);
    if (audit->state == AT_AUDIT_KNOWN)
        walk_to_exception(audit, number, address);
    audit->onward = 0;
    at_audit_leave(audit);
}
