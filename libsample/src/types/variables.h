/* Where the debug information puts one function's variables, and those of code inlined into it. */
#pragma once

#include "types/blocks.h"
#include "types/location.h"
#include "types/term.h"

enum {
    AT_FRAME_POINTER = 29,
    AT_STACK_POINTER = 31,
    AT_REGISTERS = 32,
};

/* A variable on the stack, or a piece of one, while some instructions run. */
struct at_local {
    uint64_t start, end; /* their addresses */
    const struct at_data_type *type;
    struct at_piece piece; /* whose base is AT_FRAME_BASE only if that is SP on entry */
};

struct at_variables {
    AT_VECTOR(struct at_term) pointers;
    /* For each instruction, and then for the function's entry: an index of a pointer + 1, or 0. */
    uint32_t (*in_register)[AT_REGISTERS];
    const struct at_data_type **results; /* for each call, what its result points to; else NULL */
    AT_VECTOR(struct at_local) locals;
    bool has_temporaries; /* C++ has objects without a name, whose room a variable may take later */
};

/* False without memory. It needs _deinit even then. */
bool at_variables_init(struct at_variables *variables, struct at_debug *debug, Dwarf_Die *function,
                       const struct at_blocks *blocks);
void at_variables_deinit(struct at_variables *variables);

/*
 * Improves what is known of the registers just before an instruction runs, or with
 * the index after the last, on entry to the function.
 */
void at_variables_refine(const struct at_variables *variables, size_t instruction,
                         struct at_term registers[AT_REGISTERS]);
