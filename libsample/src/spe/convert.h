/* What a record says, in the terms of a sample. */
#pragma once

#include "core/threads.h"
#include "record/record.h"
#include "sample/stream.h"

AT_INLINE uint64_t at_spe_time(const struct at_clock *clock, const struct at_record *record)
{
    if (!clock->known || !at_rec_has(record, AT_REC_TICKS))
        return AT_TIME_UNKNOWN;
    uint64_t time = at_clock_time(clock, record->values[AT_REC_TICKS]);
    return AT_MIN(time, AT_TIME_UNKNOWN);
}

/* A host's kernel at EL2 uses that register, and leaves EL1's to its guests. */
AT_INLINE int64_t at_spe_context(const struct at_record *record)
{
    if (at_rec_has(record, AT_REC_CONTEXT_EL2))
        return (int64_t)record->values[AT_REC_CONTEXT_EL2];
    return at_rec_has(record, AT_REC_CONTEXT_EL1) ? (int64_t)record->values[AT_REC_CONTEXT_EL1]
                                                  : AT_NO_CONTEXT;
}

/* As far as the record alone tells. */
AT_INLINE enum at_kind at_spe_kind(const struct at_record *record)
{
    /* By call/return field, then by the indirect and conditional bits. */
    static const uint8_t kinds[4][4] = {
        [AT_LINKAGE_UNREPORTED] = {AT_KIND_DIRECT, AT_KIND_CONDITIONAL, AT_KIND_INDIRECT,
                                   AT_KIND_INDIRECT},
        [AT_LINKAGE_CALL] = {AT_KIND_CALL, AT_KIND_CALL, AT_KIND_INDIRECT_CALL,
                             AT_KIND_INDIRECT_CALL},
        [AT_LINKAGE_RETURN] = {AT_KIND_RETURN, AT_KIND_RETURN, AT_KIND_RETURN, AT_KIND_RETURN},
        [AT_LINKAGE_NEITHER] = {AT_KIND_JUMP, AT_KIND_CONDITIONAL, AT_KIND_INDIRECT_JUMP,
                                AT_KIND_INDIRECT_JUMP},
    };
    uint8_t operation = at_rec_operation(record);
    enum at_kind kind = kinds[at_pkt_linkage(operation)][operation & 3];
    return at_rec_class(record) == AT_CLASS_BRANCH ? kind : AT_KIND_NONE;
}

/* perf's; 0 for anything but a branch. */
uint32_t at_spe_flags(const struct at_record *record);

/* 1 << enum at_event, for each event that the record gives. */
unsigned at_spe_events(const struct at_record *record);

enum {
    AT_SPE_STACK = 2
};

size_t at_spe_branch_stack(const struct at_record *record,
                           struct at_branch_entry ret[AT_SPE_STACK]);
