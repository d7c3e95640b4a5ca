/* The one classifier of A64 instructions that change or synchronise control flow. */
#pragma once

#include "support/base.h"

enum at_a64_class {
    AT_A64_OTHER,
    AT_A64_CONDITIONAL, /* B.cond, CBZ, TBZ and compare-and-branch */
    AT_A64_JUMP,
    AT_A64_CALL,
    AT_A64_INDIRECT_JUMP,
    AT_A64_INDIRECT_CALL,
    AT_A64_RETURN,
    AT_A64_EXCEPTION_RETURN,
    /* The rest fall through. */
    AT_A64_ISB,
    AT_A64_TSTART,
    AT_A64_WAIT, /* WFE, WFI and their timed forms */
    AT_A64_SVC,
    AT_A64_HVC,
    AT_A64_SMC,
    AT_A64_CLASSES,
};

struct at_a64_instruction {
    enum at_a64_class type;
    int32_t displacement; /* of a direct branch's target, in bytes from the instruction */
};

/* A field of an instruction. */
static inline uint32_t at_a64_bits(uint32_t word, unsigned low, unsigned count)
{
    return word >> low & ((1U << count) - 1);
}

static inline int64_t at_a64_signed_bits(uint32_t word, unsigned low, unsigned count)
{
    int64_t sign = INT64_C(1) << (count - 1);
    return (at_a64_bits(word, low, count) ^ sign) - sign;
}

/* The operand of a logical instruction with an immediate. */
uint64_t at_a64_bit_mask(uint32_t word);

/* Bits 28:26 are 101 for the whole group of branch, exception and system instructions. */
static inline bool at_a64_may_branch(uint32_t word)
{
    return (word & 0x1c000000) == 0x14000000;
}

struct at_a64_instruction at_a64_classify(uint32_t word);

/* UDF, which always faults. Padding and small numbers read as it. */
static inline bool at_a64_is_undefined(uint32_t word)
{
    return word >> 16 == 0;
}

static inline bool at_a64_is_branch(enum at_a64_class type)
{
    return type >= AT_A64_CONDITIONAL && type <= AT_A64_EXCEPTION_RETURN;
}

static inline bool at_a64_is_direct(enum at_a64_class type)
{
    return type >= AT_A64_CONDITIONAL && type <= AT_A64_CALL;
}

/* SVC, HVC and SMC, which call a higher Exception level. */
static inline bool at_a64_is_exception_call(enum at_a64_class type)
{
    return type >= AT_A64_SVC && type <= AT_A64_SMC;
}

/* A quick test that PAuth_LR's returns, compare-and-branch and TEXIT pass, and little else. */
static inline bool at_a64_may_be_recent_branch(uint32_t word)
{
    return (word & 0x7e000000) == 0x74000000 || word >> 24 == 0x55 || word >> 24 == 0xd6;
}

/* For a decoder that knows only Armv8.0: a branch that leads the same way, or else the word. */
uint32_t at_a64_as_early_branch(uint32_t word);
