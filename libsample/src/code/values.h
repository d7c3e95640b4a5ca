/*
 * Follows what A64 instructions put into the general registers and the flags. A value is described
 * by how it was computed, so its description does not depend on the register that holds it.
 */
#pragma once

#include "sample/outline.h"

struct at_register_value {
    enum {
        AT_VALUE_OPAQUE,
        AT_VALUE_CONSTANT,
        AT_VALUE_ADDRESS,
        AT_VALUE_MASKED, /* `number` is the mask, and `history` is that of the unmasked value */
    } type;
    uint32_t operation; /* a hash of the instruction that made it */
    uint32_t history;   /* of that, and of the operations that made its inputs */
    uint64_t number;
};

/* What the flags were last set by. Saved hashes depend on these values. */
enum at_flags_type {
    AT_FLAGS_UNKNOWN,
    AT_FLAGS_CONSTANT,       /* a value compared with `number` */
    AT_FLAGS_CONSTANT_FIRST, /* `number` compared with a value */
    AT_FLAGS_REGISTERS,
    AT_FLAGS_MASK, /* a value tested against the mask `number` */
    AT_FLAGS_REGISTER_MASK,
    AT_FLAGS_FLOAT,
};

struct at_flags_value {
    enum at_flags_type type;
    uint32_t operands;
    uint64_t number;
};

struct at_values {
    struct at_register_value registers[32]; /* the last stands for both SP and the zero register */
    struct at_flags_value flags;
};

/* Never 0. */
uint32_t at_mix(uint64_t first, uint64_t second);

/* The state at a function's entry, where the arguments differ and nothing else is known. */
void at_values_init(struct at_values *values);

/* What an instruction that is no branch does. */
struct at_effect {
    enum at_opcode_class opcode; /* a load, a store or neither */
    uint32_t operation;          /* 0 for moves, which compilers place freely */
    uint32_t action, operands;   /* of a load or store, as in a fingerprint */
};

struct at_effect at_values_step(struct at_values *values, struct at_image *image, uint64_t address,
                                uint32_t word);

/* Forgets what a call may overwrite. */
void at_values_call(struct at_values *values, uint32_t callee);
