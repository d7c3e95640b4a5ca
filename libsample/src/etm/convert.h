/* What an event says, in the terms of a sample and of an account. */
#pragma once

#include "etm/cpu_state.h"
#include "sample/exception.h"

AT_INLINE enum at_kind at_range_kind(const struct at_range *range)
{
    static const uint8_t kinds[] = {
        [AT_ENDING_OTHER] = AT_KIND_NONE,
        [AT_ENDING_JUMP] = AT_KIND_JUMP,
        [AT_ENDING_CALL] = AT_KIND_CALL,
        [AT_ENDING_INDIRECT_JUMP] = AT_KIND_INDIRECT_JUMP,
        [AT_ENDING_INDIRECT_CALL] = AT_KIND_INDIRECT_CALL,
        [AT_ENDING_RETURN] = AT_KIND_RETURN,
        [AT_ENDING_EXCEPTION_RETURN] = AT_KIND_EXCEPTION_RETURN,
    };
    return range->ending == AT_ENDING_JUMP && range->conditional ? AT_KIND_CONDITIONAL
                                                                 : kinds[range->ending];
}

AT_INLINE struct at_place at_range_place(const struct at_range *range, uint64_t address)
{
    return (struct at_place){address - range->bias, range->image};
}

/* perf's flags for a kind of taken branch. */
uint32_t at_kind_flags(enum at_kind kind);

/* perf's flags for an exception. `last` is the last instruction that ran before it, or 0. */
uint32_t at_exception_flags(const struct at_cpu_state *state, uint32_t number, enum at_isa isa,
                            uint64_t last);

/* Its kind, for which that instruction tells the calls to each exception level apart. */
enum at_exception at_exception_taken(const struct at_cpu_state *state, uint32_t number,
                                     enum at_isa isa, uint64_t last);

bool at_follows_system_call(const struct at_cpu_state *state, enum at_isa isa, uint64_t address);

/* Of whole ranges that each ran once. */
AT_INLINE void at_account_ranges(struct at_account *account, const struct at_cpu_state *state,
                                 uint64_t count)
{
    account->ranges += count;
    account->attributed[state->thread.source] += count;
    account->matched_ids |= state->thread.matched_ids;
    account->unconverted += state->ticks && state->time == AT_TIME_UNKNOWN ? count : 0;
}

AT_INLINE void at_account_range(struct at_account *account, const struct at_cpu_state *state,
                                const struct at_range *range)
{
    account->ranges += range->times - range->is_part;
    account->attributed[state->thread.source] += range->times;
    account->matched_ids |= state->thread.matched_ids;
    account->unconverted += state->ticks && state->time == AT_TIME_UNKNOWN;
}
