/* Which object an address lies in, going by what is known of the address. */
#pragma once

#include "types/state.h"

/* What holds throughout one function. A first pass over its code learns the last three. */
struct at_objects {
    struct at_debug *debug;
    const struct at_variables *variables;
    int64_t lowest_sp;      /* as an offset from SP on entry */
    int64_t lowest_exposed; /* of the stack's addresses that other registers were given */
    AT_VECTOR(const struct at_data_type *) arrays; /* the types of which it steps through arrays */
};

/* Learns from an address that a load or store uses. */
void at_objects_note_access(struct at_objects *objects, struct at_term address);

/* Learns from the registers after an instruction. */
void at_objects_note_state(struct at_objects *objects, const struct at_state *state);

/* Where an address, which is no choice, leads at the instruction at `pc`, which has this state. */
struct at_spot at_objects_find(const struct at_objects *objects, const struct at_state *state,
                               uint64_t pc, struct at_term address);
