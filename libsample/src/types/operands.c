/* The groups and fields are those of the architecture's encoding index. */
#include "types/operands.h"

#include "support/a64.h"
#include "support/a64_access.h"

enum {
    ZERO_REGISTER = 31,
    /* The fields that name registers start at these bits. */
    RT = 0,
    RN = 5,
    RT2 = 10,
    RS = 16,
};

static unsigned register_at(uint32_t word, unsigned field)
{
    unsigned number = at_a64_bits(word, field, 5);
    return number == ZERO_REGISTER ? AT_NO_REGISTER : number;
}

/* A bit for the register in a field, and for those after it up to `count` in all. */
static uint32_t mask_at(uint32_t word, unsigned field, unsigned count)
{
    uint64_t mask = at_low_bits(count) << at_a64_bits(word, field, 5);
    return (uint32_t)(mask & at_low_bits(ZERO_REGISTER));
}

static bool is_vector(uint32_t word)
{
    return at_a64_bits(word, 26, 1);
}

/* The two bits that choose this mean the same for pairs and for single registers. */
static void set_indexing(struct at_operands *operands, unsigned form, int64_t amount)
{
    enum {
        POST_INDEX = 1,
        PRE_INDEX = 3
    };
    operands->offset = form == POST_INDEX ? 0 : amount;
    operands->step = form == POST_INDEX || form == PRE_INDEX ? amount : 0;
}

static void decode_pair(uint32_t word, struct at_operands *operands)
{
    bool is_stgp = at_a64_bits(word, 30, 2) == 1 && !is_vector(word) && !operands->loads;
    int64_t scale = is_stgp ? operands->width : operands->width / 2;
    set_indexing(operands, at_a64_bits(word, 23, 2), at_a64_signed_bits(word, 15, 7) * scale);
    if (is_vector(word))
        return;
    if (operands->loads)
        operands->overwrites = mask_at(word, RT, 1) | mask_at(word, RT2, 1);
    if (at_a64_bits(word, 31, 1)) {
        operands->data[0] = register_at(word, RT);
        operands->data[1] = register_at(word, RT2);
    }
}

static void set_single_register(uint32_t word, struct at_operands *operands)
{
    if (is_vector(word) || !operands->width)
        return;
    if (operands->loads)
        operands->overwrites = mask_at(word, RT, 1);
    if (operands->width == sizeof(uint64_t))
        operands->data[0] = register_at(word, RT);
}

/* LDADD, SWP, LDAPR and the like. The widest of them moves eight registers. */
static void decode_atomic(uint32_t word, struct at_operands *operands)
{
    operands->loads = true;
    set_single_register(word, operands);
    operands->stores = true;
    if (operands->width > sizeof(uint64_t))
        operands->overwrites = mask_at(word, RT, 8) | mask_at(word, RS, 1);
}

static void decode_single(uint32_t word, struct at_operands *operands)
{
    enum {
        ATOMIC = 0,
        REGISTER_OFFSET = 2
    };
    unsigned form = at_a64_bits(word, 10, 2);
    operands->loads = at_a64_bits(word, 22, is_vector(word) ? 1 : 2);
    operands->stores = !operands->loads;
    set_single_register(word, operands);
    if (at_a64_bits(word, 24, 1)) {
        operands->offset = (int64_t)at_a64_bits(word, 10, 12) * operands->width;
    } else if (!at_a64_bits(word, 21, 1)) {
        set_indexing(operands, form, at_a64_signed_bits(word, 12, 9));
    } else if (form == REGISTER_OFFSET) {
        operands->index = register_at(word, RS);
        if (at_a64_bits(word, 12, 1) && operands->width)
            operands->index_shift = (unsigned)__builtin_ctz(operands->width);
    } else if (form == ATOMIC) {
        decode_atomic(word, operands);
    } else { /* with pointer authentication */
        operands->base = AT_NO_REGISTER;
        operands->overwrites = mask_at(word, RT, 1) | mask_at(word, RN, 1);
    }
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static void decode_exclusive(uint32_t word, struct at_operands *operands)
{
    bool is_ordered = at_a64_bits(word, 23, 1);
    bool is_pair_or_swap = at_a64_bits(word, 21, 1);
    if (!is_pair_or_swap) {
        set_single_register(word, operands);
        if (!is_ordered && operands->stores)
            operands->overwrites = mask_at(word, RS, 1);
        return;
    }
    operands->stores = true;
    operands->overwrites = mask_at(word, RS, is_ordered ? 1 : 2);
    if (!is_ordered)
        operands->overwrites |= mask_at(word, RT, 1) | mask_at(word, RT2, 1);
}

/* LD1 to LD4 and ST1 to ST4. */
static void decode_structures(uint32_t word, struct at_operands *operands)
{
    if (!at_a64_bits(word, 23, 1))
        return;
    if (register_at(word, RS) == AT_NO_REGISTER)
        operands->step = operands->width;
    else
        operands->overwrites = mask_at(word, RN, 1);
}

/* LDAPUR and STLUR. */
static void decode_unscaled_ordered(uint32_t word, struct at_operands *operands)
{
    operands->loads = at_a64_bits(word, 22, 2);
    operands->stores = !operands->loads;
    operands->offset = at_a64_signed_bits(word, 12, 9);
    set_single_register(word, operands);
}

/* Literals, and rare forms such as the memory copies, which change three registers. */
static void decode_other(uint32_t word, struct at_operands *operands)
{
    bool is_literal = (word & 0x3b000000) == 0x18000000;
    operands->base = AT_NO_REGISTER;
    if (!is_literal)
        operands->overwrites = mask_at(word, RT, 1) | mask_at(word, RN, 1) | mask_at(word, RS, 1);
    else if (!is_vector(word))
        operands->overwrites = mask_at(word, RT, 1);
}

bool at_operands_decode(uint32_t word, struct at_operands *ret)
{
    if ((word & 0x0a000000) != 0x08000000)
        return false;
    *ret = (struct at_operands){
        .base = at_a64_bits(word, RN, 5),
        .index = AT_NO_REGISTER,
        .width = at_a64_access_bytes(word, 0),
        .loads = at_a64_bits(word, 22, 1),
        .stores = !at_a64_bits(word, 22, 1),
        .data = {AT_NO_REGISTER, AT_NO_REGISTER},
    };
    if ((word & 0x3a000000) == 0x38000000)
        decode_single(word, ret);
    else if ((word & 0x3a000000) == 0x28000000)
        decode_pair(word, ret);
    else if ((word & 0x3f000000) == 0x08000000)
        decode_exclusive(word, ret);
    else if ((word & 0xbe000000) == 0x0c000000)
        decode_structures(word, ret);
    else if ((word & 0x3f200c00) == 0x19000000)
        decode_unscaled_ordered(word, ret);
    else
        decode_other(word, ret);
    return true;
}
