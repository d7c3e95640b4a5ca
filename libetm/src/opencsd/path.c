#include "opencsd/path.h"

void at_path_start(struct at_path *path, struct at_engine *engine, struct at_code_reader *code,
                   const struct at_unit_config *config)
{
    bool speculates = at_protocol_is_v4(config->protocol) && config->registers[AT_TRCIDR8];
    *path = (struct at_path){engine, code, config, .trusts_packets = !speculates};
}

void at_path_leave(struct at_path *path)
{
    at_stretch_keep(path->engine);
    path->state = AT_PATH_UNKNOWN;
    path->position = 0;
    path->has_walked = false;
}

static void lose(struct at_path *path)
{
    at_path_leave(path);
    at_return_stack_forget(&path->returns);
}

/* `goal` is as for at_stretch_refute. */
static void report_mismatch(struct at_path *path, uint64_t goal)
{
    struct at_code_query position = path->code->query;
    position.address = path->position;
    /* In Arm's own test traces, a Q element's address is not always where the right code goes on.
     */
    if (path->q_stretches) {
        path->engine->totals.doubts |= AT_DOUBT_Q_ELEMENTS;
        at_stretch_drop(path->engine);
    } else {
        at_stretch_refute(path->engine, &position, goal);
    }
    lose(path);
}

static void report_no_code(struct at_path *path, uint64_t address)
{
    lose(path);
    at_engine_push_value(path->engine, AT_ETM_NO_CODE, address);
}

/* It is OpenCSD that is wrong here, and not the code. */
static void report_doubt(struct at_path *path, enum at_doubt doubt)
{
    path->engine->totals.doubts |= doubt;
    lose(path);
    at_engine_push_gap(path->engine, AT_GAP_LOSS);
}

static bool is_at(const struct at_path *path, uint64_t address)
{
    /* A packet can leave stale bits above an address of 32. */
    uint64_t mask = path->isa == AT_ISA_A64 ? UINT64_MAX : UINT32_MAX;
    return !((address ^ path->position) & mask);
}

/* The trace gives an address, which must be where the code leads. */
static void arrive(struct at_path *path, uint64_t address)
{
    if (path->state == AT_PATH_KNOWN && path->has_walked && !is_at(path, address))
        report_mismatch(path, 0);
    at_path_leave(path);
    path->state = AT_PATH_KNOWN;
    path->position = address;
    path->spare_atoms = 0;
    path->q_stretches -= path->q_stretches > 0;
}

/* An element has come in place of an address, so a branch's target must be on the return stack. */
static void pop(struct at_path *path)
{
    if (path->state != AT_PATH_AWAITS_TARGET)
        return;
    if (path->returns.count) {
        path->state = AT_PATH_KNOWN;
        path->position = at_return_stack_pop(&path->returns);
    } else if (path->code->rules & AT_RULE_RETURN_STACK && path->returns.is_partial) {
        at_path_leave(path);
        at_engine_push_gap(path->engine, AT_GAP_LOSS);
    } else {
        report_mismatch(path, 0);
    }
}

/* OpenCSD has given the elements of the latest packet. It drops atoms that find no address. */
static void settle_packet(struct at_path *path)
{
    if (path->spare_atoms)
        pop(path);
    if (path->note.has_address)
        arrive(path, path->note.address);
    path->note = (struct at_note){0};
}

void at_path_finish(struct at_path *path)
{
    settle_packet(path);
    path->exception = (struct at_note){0};
    path->onward = 0;
    at_path_leave(path);
}

void at_path_take_failure(struct at_path *path)
{
    /* What it fails on in an element is a return for which its stack has no address. */
    bool took_element = path->note.atoms || path->state == AT_PATH_AWAITS_TARGET;
    if (path->code->rules & AT_RULE_RETURN_STACK && path->trusts_packets && took_element &&
        path->state != AT_PATH_UNKNOWN && !path->returns.count && !path->returns.is_partial)
        report_mismatch(path, 0);
    at_path_finish(path);
}

static void follow_packet(struct at_path *path, struct at_note note)
{
    if (note.has_address && path->exception.type == AT_NOTE_EXCEPTION) {
        if (path->exception.is_target)
            arrive(path, note.address);
        note.has_address = false;
        path->exception = (struct at_note){0};
    }
    if (note.type != AT_NOTE_PLAIN)
        path->exception = note;
    if (note.type == AT_NOTE_BREAK ||
        (note.type == AT_NOTE_SYNC && path->state == AT_PATH_AWAITS_TARGET))
        at_path_leave(path);
    if (note.type == AT_NOTE_BREAK || note.type == AT_NOTE_SYNC)
        at_return_stack_clear(&path->returns);
    if (note.type == AT_NOTE_Q)
        path->q_stretches = 2;
    path->spare_atoms += note.atoms;
    path->note = note;
}

void at_path_take_packet(struct at_path *path, uint32_t index, const void *packet)
{
    struct at_note note = at_note_of(path->config->protocol, packet);
    if (note.type >= AT_NOTE_EXCEPTION) {
        path->first_cause += path->end_of_causes - path->first_cause == AT_PATH_CAUSES;
        path->causes[path->end_of_causes++ % AT_PATH_CAUSES] =
            (struct at_path_cause){index, note.type};
    }
    if (path->trusts_packets) {
        settle_packet(path);
        follow_packet(path, note);
    }
}

/* The kind of packet that an element comes from. Elements come in the order of their packets. */
static enum at_note_type cause_of(struct at_path *path, uint32_t index)
{
    for (; path->first_cause < path->end_of_causes; path->first_cause++) {
        const struct at_path_cause *cause = &path->causes[path->first_cause % AT_PATH_CAUSES];
        if ((int32_t)(cause->index - index) >= 0)
            return cause->index == index ? cause->type : AT_NOTE_PLAIN;
    }
    return AT_NOTE_PLAIN;
}

/* Without the packets, an address shows only in that OpenCSD goes on from somewhere else. */
static void infer_address(struct at_path *path, uint64_t start)
{
    if (!path->trusts_packets && start != path->onward)
        arrive(path, start);
    path->onward = 0;
}

/* Whether what OpenCSD ran from `start` goes on from the path. */
static bool joins(struct at_path *path, uint64_t start)
{
    infer_address(path, start);
    pop(path);
    if (path->state != AT_PATH_KNOWN)
        return false;
    if (is_at(path, start))
        return true;
    if (path->code->rules & AT_RULE_RETURN_STACK)
        report_doubt(path, AT_DOUBT_RETURN_STACK);
    else
        arrive(path, start);
    return path->state == AT_PATH_KNOWN;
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

static void pass(struct at_path *path, const struct at_walk *walk)
{
    const struct at_range *range = &walk->range;
    path->has_walked = true;
    path->state = goes_indirectly(range) ? AT_PATH_AWAITS_TARGET : AT_PATH_KNOWN;
    path->position = goes_indirectly(range) ? 0 : successor(walk);
    if (!(path->code->rules & AT_RULE_RETURN_STACK) || !path->trusts_packets)
        return;
    /* PTM tells at once whether an address comes, and pops ahead of a call's push. */
    if (path->config->protocol == AT_PROTOCOL_PTM && !path->note.has_address)
        pop(path);
    if (range->taken && at_ending_links(range->ending))
        at_return_stack_push(&path->returns, range->start + range->size);
}

/* Whether the last instruction of a walk can have been left out, or its branch not taken. */
static bool may_fall_through(struct at_path *path, const struct at_walk *walk)
{
    /* ETMv3 has an atom for every instruction, and the others only for waypoints. */
    bool may = path->config->protocol == AT_PROTOCOL_ETMV3 && walk->end != AT_WALK_AT_WAYPOINT
                   ? walk->last.conditional
                   : at_waypoint_may_fall_through(walk->last);
    return may || (walk->range.isa == AT_ISA_T32 &&
                   at_code_reader_may_be_in_it_block(path->code, at_range_last(&walk->range)));
}

/* For a walk from `start` that did not end as the trace says. */
static void report_failure(struct at_path *path, const struct at_walk *walk, uint64_t start,
                           uint64_t goal)
{
    if (walk->end == AT_WALK_NO_CODE)
        report_no_code(path, start);
    else if (walk->end == AT_WALK_AT_LOOP && path->config->architecture == AT_ARCH_V8_1_M)
        report_doubt(path, AT_DOUBT_LOOP_BRANCHES);
    else
        report_mismatch(path, goal);
}

static bool reaches(const struct at_walk *walk, uint64_t end)
{
    return walk->end <= AT_WALK_AT_WAYPOINT && walk->range.start + walk->range.size == end;
}

static void take_atom(struct at_path *path, const struct at_opencsd_range *given)
{
    bool joined = joins(path, given->start);
    struct at_walk walk = at_code_reader_walk(path->code, given->isa, given->start, given->end);
    walk.range.taken = given->taken;
    path->isa = given->isa;
    path->onward = goes_indirectly(&walk.range) ? 0 : successor(&walk);
    if (!joined)
        return;
    if (!reaches(&walk, given->end)) {
        report_failure(path, &walk, given->start, 0);
    } else if (!given->ends_at_waypoint && path->config->protocol != AT_PROTOCOL_ETMV3) {
        /* The code ended first. Where the range ends is not known, so none of it is given. */
        report_no_code(path, given->start);
    } else {
        at_stretch_add(path->engine, &walk.range);
        if (given->taken || may_fall_through(path, &walk))
            pass(path, &walk);
        else
            report_mismatch(path, 0);
    }
}

/* Runs from `start` through a taken waypoint, past any that had the choice not to be taken. */
static bool run_through(struct at_path *path, uint64_t start, uint64_t source, uint64_t end)
{
    struct at_range passed = {.start = start};
    path->position = start;
    for (;;) {
        uint64_t at = passed.start + passed.size;
        struct at_walk walk = at_code_reader_walk(path->code, path->isa, at, end);
        bool is_last = reaches(&walk, end);
        if (walk.end != AT_WALK_AT_WAYPOINT || !(is_last || may_fall_through(path, &walk))) {
            report_failure(path, &walk, passed.start, source);
            return false;
        }
        walk.range.start = passed.start;
        walk.range.size += passed.size;
        walk.range.instructions += passed.instructions;
        passed = walk.range;
        if (is_last) {
            at_stretch_add(path->engine, &passed);
            at_stretch_keep(path->engine);
            pass(path, &walk);
            path->onward = path->position;
            return true;
        }
        if (path->engine->output != AT_WANT_EVENTS) {
            passed.taken = 0;
            passed.is_part = true;
            at_stretch_add(path->engine, &passed);
            passed = (struct at_range){.start = passed.start + passed.size};
        }
    }
}

static void take_source_address(struct at_path *path, uint64_t source, uint64_t end)
{
    pop(path);
    path->spare_atoms = 0;
    uint64_t start = path->position;
    if (path->state == AT_PATH_KNOWN && start > source)
        report_mismatch(path, source);
    if (path->state != AT_PATH_KNOWN || (!run_through(path, start, source, end) && start != source))
        run_through(path, source, source, end);
}

/* The trace gave the range's end, or the number of its instructions, and no atom. */
static void take_straight_run(struct at_path *path, const struct at_opencsd_range *given,
                              bool may_branch)
{
    if (!joins(path, given->start))
        return;
    struct at_walk walk = at_code_reader_walk(path->code, given->isa, given->start, given->end);
    if (!reaches(&walk, given->end) || (walk.range.ending != AT_ENDING_OTHER && !may_branch)) {
        report_failure(path, &walk, given->start, given->last);
        return;
    }
    at_stretch_add(path->engine, &walk.range);
    at_stretch_keep(path->engine);
    path->position = given->end;
}

void at_path_take_range(struct at_path *path, uint32_t index, const struct at_opencsd_range *range)
{
    switch (cause_of(path, index)) {
    case AT_NOTE_EXCEPTION:
        /* Releases of OpenCSD differ on this range, so it is walked when the address has come. */
        infer_address(path, range->start);
        path->isa = range->isa;
        break;
    case AT_NOTE_SOURCE_ADDRESS:
        infer_address(path, range->start);
        path->isa = range->isa;
        take_source_address(path, range->last, range->end);
        break;
    case AT_NOTE_Q:
        take_straight_run(path, range, true);
        at_path_leave(path);
        break;
    case AT_NOTE_WAYPOINT_UPDATE:
        take_straight_run(path, range, false);
        break;
    default:
        path->spare_atoms -= path->spare_atoms > 0;
        take_atom(path, range);
    }
}

void at_path_take_trace_on(struct at_path *path)
{
    /* ETMv4's element is held until an atom comes, by when its packet has been followed. */
    if (at_protocol_is_v4(path->config->protocol) && path->trusts_packets)
        return;
    path->onward = 0;
    at_path_leave(path);
}

void at_path_take_no_code(struct at_path *path, uint32_t index, uint64_t address)
{
    enum at_note_type cause = cause_of(path, index);
    if (cause == AT_NOTE_SOURCE_ADDRESS)
        take_source_address(path, address, address + 4);
    else if (cause != AT_NOTE_EXCEPTION && joins(path, address))
        report_no_code(path, address);
}

void at_path_run_to_exception(struct at_path *path, uint64_t address)
{
    /* An M-profile core can go from one handler straight to the next, with no target between. */
    if (path->trusts_packets &&
        (path->returns.count || path->config->architecture < AT_ARCH_V8_1_M))
        pop(path);
    if (path->state == AT_PATH_KNOWN && address < path->position) {
        report_mismatch(path, address);
    } else if (path->state == AT_PATH_KNOWN && address > path->position) {
        struct at_walk walk = at_code_reader_walk(path->code, path->isa, path->position, address);
        if (walk.end == AT_WALK_AT_LIMIT && reaches(&walk, address))
            at_stretch_add(path->engine, &walk.range);
        else
            report_failure(path, &walk, path->position, address);
    }
    path->onward = 0;
    at_path_leave(path);
}
