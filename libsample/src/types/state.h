/* What is known of the general registers and of values saved on the stack, at one instruction. */
#pragma once

#include "types/operands.h"
#include "types/variables.h"

enum {
    AT_MOST_SPILLS = 16
};

/* Eight bytes on the stack. */
struct at_spill {
    int64_t offset; /* from SP on entry */
    struct at_term term;
};

struct at_state {
    struct at_term registers[AT_REGISTERS];
    struct at_spill spills[AT_MOST_SPILLS];
    unsigned spill_count;
    uint32_t unknowns; /* how many have been numbered in this block */
};

/* Nothing is known. */
void at_state_init(struct at_state *state);

/* Unknowns are told apart only within a block, so each block starts by numbering them. */
void at_state_start_block(struct at_state *state);

/* Makes `state` cover `other` too. False if it already did. */
bool at_state_join(struct at_state *state, const struct at_state *other, bool closes_loop);

/* AT_NO_REGISTER reads as zero, and ignores what is written. */
struct at_term at_state_read(const struct at_state *state, unsigned number);
void at_state_write(struct at_state *state, unsigned number, struct at_term term);

/* Forgets the registers that have a bit in the mask. */
void at_state_forget(struct at_state *state, uint32_t mask);

void at_state_forget_spills(struct at_state *state, int64_t start, int64_t end);
void at_state_spill(struct at_state *state, int64_t offset, struct at_term term);
struct at_term at_state_reload(const struct at_state *state, int64_t offset);
