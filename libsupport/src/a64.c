#include "support/a64.h"

struct encoding {
    uint32_t mask, value;
    enum at_a64_class type;
    uint8_t shift, bits; /* of a direct branch's word displacement */
};

static const struct encoding encodings[] = {
    {0xff000000, 0x54000000, AT_A64_CONDITIONAL, 5, 19},     /* B.cond, BC.cond */
    {0xfc000000, 0x94000000, AT_A64_CALL, 0, 26},            /* BL */
    {0xfc000000, 0x14000000, AT_A64_JUMP, 0, 26},            /* B */
    {0x7e000000, 0x34000000, AT_A64_CONDITIONAL, 5, 19},     /* CBZ, CBNZ */
    {0x7e000000, 0x36000000, AT_A64_CONDITIONAL, 5, 14},     /* TBZ, TBNZ */
    {0xfffffc1f, 0xd65f0000, AT_A64_RETURN, 0, 0},           /* RET */
    {0xfffffc1f, 0xd61f0000, AT_A64_INDIRECT_JUMP, 0, 0},    /* BR */
    {0xfffffc1f, 0xd63f0000, AT_A64_INDIRECT_CALL, 0, 0},    /* BLR */
    {0x7f00c000, 0x74000000, AT_A64_CONDITIONAL, 5, 9},      /* CB<cc> with a register */
    {0xff008000, 0x74008000, AT_A64_CONDITIONAL, 5, 9},      /* CBB<cc>, CBH<cc> */
    {0x7f004000, 0x75000000, AT_A64_CONDITIONAL, 5, 9},      /* CB<cc> with an immediate */
    {0xfffff800, 0xd71f0800, AT_A64_INDIRECT_JUMP, 0, 0},    /* BRAA, BRAB */
    {0xfffff800, 0xd73f0800, AT_A64_INDIRECT_CALL, 0, 0},    /* BLRAA, BLRAB */
    {0xfffff81f, 0xd61f081f, AT_A64_INDIRECT_JUMP, 0, 0},    /* BRAAZ, BRABZ */
    {0xfffff81f, 0xd63f081f, AT_A64_INDIRECT_CALL, 0, 0},    /* BLRAAZ, BLRABZ */
    {0xfffffbe0, 0xd65f0be0, AT_A64_RETURN, 0, 0},           /* RETAA, RETAASPPCR, and key B */
    {0xffc0001f, 0x5500001f, AT_A64_RETURN, 0, 0},           /* RETAASPPC, RETABSPPC */
    {0xffffffff, 0xd69f03e0, AT_A64_EXCEPTION_RETURN, 0, 0}, /* ERET */
    {0xfffffbff, 0xd69f0bff, AT_A64_EXCEPTION_RETURN, 0, 0}, /* ERETAA, ERETAB */
    {0xfffffbff, 0xd6ff03e0, AT_A64_EXCEPTION_RETURN, 0, 0}, /* TEXIT */
    {0xfffff0ff, 0xd50330df, AT_A64_ISB, 0, 0},
    {0xffffffe0, 0xd5233060, AT_A64_TSTART, 0, 0},
    {0xffffffdf, 0xd503205f, AT_A64_WAIT, 0, 0}, /* WFE, WFI */
    {0xffffffc0, 0xd5031000, AT_A64_WAIT, 0, 0}, /* WFET, WFIT */
    {0xffe0001f, 0xd4000001, AT_A64_SVC, 0, 0},
    {0xffe0001f, 0xd4000002, AT_A64_HVC, 0, 0},
    {0xffe0001f, 0xd4000003, AT_A64_SMC, 0, 0},
};

static int32_t displacement(uint32_t word, const struct encoding *encoding)
{
    if (!encoding->bits)
        return 0;
    int32_t field = (int32_t)(word >> encoding->shift & ((1U << encoding->bits) - 1));
    int32_t sign = 1 << (encoding->bits - 1);
    return 4 * ((field ^ sign) - sign);
}

struct at_a64_instruction at_a64_classify(uint32_t word)
{
    if (at_a64_may_branch(word)) {
        for (size_t i = 0; i < AT_COUNT(encodings); i++) {
            const struct encoding *encoding = &encodings[i];
            if ((word & encoding->mask) == encoding->value)
                return (struct at_a64_instruction){encoding->type, displacement(word, encoding)};
        }
    }
    return (struct at_a64_instruction){AT_A64_OTHER, 0};
}

uint32_t at_a64_as_early_branch(uint32_t word)
{
    const uint32_t b_eq = 0x54000000, ret = 0xd65f03c0, eret = 0xd69f03e0;
    struct at_a64_instruction instruction = at_a64_classify(word);
    switch (instruction.type) {
    case AT_A64_CONDITIONAL:
        return b_eq | ((uint32_t)instruction.displacement >> 2 & 0x7ffff) << 5;
    case AT_A64_RETURN:
        return ret;
    case AT_A64_EXCEPTION_RETURN:
        return eret;
    default:
        return word;
    }
}

/* The architecture's DecodeBitMasks: a run of ones, rotated and repeated. */
uint64_t at_a64_bit_mask(uint32_t word)
{
    uint32_t size_code = at_a64_bits(word, 22, 1) << 6 | (at_a64_bits(word, 10, 6) ^ 0x3f);
    if (size_code < 2)
        return 0;
    unsigned size = 1U << (31 - __builtin_clz(size_code));
    unsigned ones = (at_a64_bits(word, 10, 6) & (size - 1)) + 1;
    unsigned rotation = at_a64_bits(word, 16, 6) & (size - 1);
    uint64_t mask = UINT64_MAX >> (64 - ones);
    for (; size < 64; size *= 2)
        mask |= mask << size;
    mask = mask >> rotation | mask << (-rotation & 63);
    return at_a64_bits(word, 31, 1) ? mask : (uint32_t)mask;
}
