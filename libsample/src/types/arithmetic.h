/* What an A64 instruction that is no load or store does to the general registers. */
#pragma once

#include "types/state.h"

void at_state_compute(struct at_state *state, const struct at_code_word *instruction);
