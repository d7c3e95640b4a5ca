/* The one classifier of A32 and T32 instructions that change or synchronise control flow. */
#pragma once

#include "support/base.h"

enum at_aarch32_class {
    AT_AARCH32_OTHER,
    AT_AARCH32_JUMP,
    AT_AARCH32_CALL,
    AT_AARCH32_INDIRECT_JUMP,
    AT_AARCH32_INDIRECT_CALL,
    AT_AARCH32_RETURN, /* to the link register, or to an address that is loaded from the stack */
    AT_AARCH32_EXCEPTION_RETURN,
    AT_AARCH32_LOOP, /* Armv8.1-M's WLS and LE, and their tail-predicated forms */
    AT_AARCH32_ISB,
    AT_AARCH32_SVC,
    AT_AARCH32_SEMIHOSTING, /* an SVC that a model may carry out with no exception */
    AT_AARCH32_HVC,
    AT_AARCH32_SMC,
    AT_AARCH32_CLASSES,
};

struct at_aarch32_instruction {
    enum at_aarch32_class type;
    uint8_t size;
    bool conditional; /* by its own encoding; an IT instruction before it can also make it so */
    uint32_t target;  /* of a jump, a call or a loop */
};

struct at_aarch32_instruction at_a32_classify(uint32_t word, uint32_t address);

/* `bytes` must hold as many as at_t32_size says. */
struct at_aarch32_instruction at_t32_classify(const uint8_t *bytes, uint32_t address);

/*
 * For a decoder that does not know Armv8.1-M: turns a loop instruction into a conditional branch
 * to the same place, and CLRM, which would read as a load of the program counter, into a NOP.
 */
void at_t32_make_early(uint8_t *bytes);

/* Of the T32 instruction whose first two bytes these are. */
static inline uint32_t at_t32_size(const uint8_t *bytes)
{
    return at_load16(bytes) >= 0xe800 ? 4 : 2;
}

/* How many of the instructions after this halfword it makes conditional: 0 unless it is an IT. */
static inline unsigned at_t32_it_length(uint16_t halfword)
{
    unsigned mask = halfword & 15;
    return halfword >> 8 == 0xbf && mask ? 4 - (unsigned)__builtin_ctz(mask) : 0;
}

static inline bool at_aarch32_is_branch(enum at_aarch32_class type)
{
    return type >= AT_AARCH32_JUMP && type <= AT_AARCH32_LOOP;
}

/* SVC, HVC and SMC, which call a more privileged mode. */
static inline bool at_aarch32_is_exception_call(enum at_aarch32_class type)
{
    return type >= AT_AARCH32_SVC && type <= AT_AARCH32_SMC;
}
