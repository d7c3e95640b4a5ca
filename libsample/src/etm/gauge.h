/*
 * A trace gives the time, and the count of cycles, only now and then. A gauge looks ahead to the
 * next reading, and shares out the difference by instructions.
 */
#pragma once

#include "etm/reader.h"

/* A zeroed one has had no reading. */
struct at_gauge {
    uint64_t value, span;  /* the last reading, and how much the next adds */
    uint64_t instructions; /* the lane's count at the last reading */
    double rate;           /* for each instruction */
    bool is_read;
    bool is_bounded; /* the next reading comes before any gap */
};

static inline void at_gauge_set(struct at_gauge *gauge, uint64_t value, uint64_t instructions)
{
    *gauge = (struct at_gauge){.value = value, .instructions = instructions, .is_read = true};
}

/* Whether the estimate for this count of instructions rests on readings. */
AT_INLINE bool at_gauge_holds(const struct at_gauge *gauge, uint64_t instructions)
{
    return gauge->is_bounded || (gauge->is_read && instructions == gauge->instructions);
}

AT_INLINE uint64_t at_gauge_estimate(const struct at_gauge *gauge, uint64_t instructions)
{
    double part = (double)(int64_t)(instructions - gauge->instructions) * gauge->rate + 0.5;
    return gauge->value + (part < (double)gauge->span ? (uint64_t)part : gauge->span);
}

struct at_next_reading {
    bool is_found;
    uint64_t value;
    uint64_t instructions; /* up to it */
};

/* Seeks the reader's next timestamp or cycle count before any gap. It may move the queue. */
AT_MUST_USE struct at_error *at_gauge_look_ahead(struct at_etm_reader *reader,
                                                 enum at_etm_event_type type,
                                                 struct at_next_reading *ret);

/* Says that the next reading adds `span`, after so many instructions. */
void at_gauge_bound(struct at_gauge *gauge, uint64_t span, uint64_t instructions);
