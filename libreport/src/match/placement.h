/* What each way of matching says of one instruction. */
#pragma once

#include "report/diff.h"

enum {
    AT_BOTH_SIDES = 1U << AT_OLD | 1U << AT_NEW /* as a mask */
};

static inline enum at_side at_other_side(enum at_side side)
{
    return side == AT_OLD ? AT_NEW : AT_OLD;
}

struct at_function_name {
    const char *text;  /* or NULL */
    uint64_t namesake; /* numbers the overloads and static functions that have this text, from 0 */
};

struct at_code_placement {
    enum at_pairing pairing;
    uint64_t pair; /* equal for the same code; unused from AT_PAIRED_AS_FUNCTION on */
    enum at_absence absence;
    bool several; /* the pair has more than one instruction in a build, or is uncertain */
    struct at_function_name function; /* that it counts towards */
    const char *new_file; /* where it is written in the new source, or NULL if that is unknown */
    uint32_t new_line;
};
