#include "support/aarch32.h"

/* The first encoding that fits decides, so each special case stands before its general form. */
struct encoding {
    uint32_t mask, value;
    enum at_aarch32_class type;
};

enum {
    A32_ALWAYS = 14,
    A32_NO_CONDITION = 15,
    /* The program counter reads as the instruction's address plus this. */
    A32_PC_AHEAD = 8,
    T32_PC_AHEAD = 4,
};

static const struct encoding a32_with_condition[] = {
    {0x0f000000, 0x0a000000, AT_AARCH32_JUMP}, /* B */
    {0x0f000000, 0x0b000000, AT_AARCH32_CALL}, /* BL */
    {0x0fffffff, 0x0f123456, AT_AARCH32_SEMIHOSTING},
    {0x0f000000, 0x0f000000, AT_AARCH32_SVC},
    {0x0ff000f0, 0x01400070, AT_AARCH32_HVC},
    {0x0ff000f0, 0x01600070, AT_AARCH32_SMC},
    {0x0fffffff, 0x012fff1e, AT_AARCH32_RETURN},           /* BX LR */
    {0x0ffffff0, 0x012fff10, AT_AARCH32_INDIRECT_JUMP},    /* BX */
    {0x0ffffff0, 0x012fff20, AT_AARCH32_INDIRECT_JUMP},    /* BXJ */
    {0x0ffffff0, 0x012fff30, AT_AARCH32_INDIRECT_CALL},    /* BLX */
    {0x0fffffff, 0x0160006e, AT_AARCH32_EXCEPTION_RETURN}, /* ERET */
    {0x0e508000, 0x08508000, AT_AARCH32_EXCEPTION_RETURN}, /* LDM Rn, {..., PC}^ */
    {0x0e1f8000, 0x081d8000, AT_AARCH32_RETURN},           /* LDM SP, {..., PC} */
    {0x0f9fa000, 0x091ba000, AT_AARCH32_RETURN},           /* LDMDB FP, {..., SP, PC} */
    {0x0e108000, 0x08108000, AT_AARCH32_INDIRECT_JUMP},    /* LDM Rn, {..., PC} */
    {0x0e000010, 0x06000010, AT_AARCH32_OTHER},            /* media instructions */
    {0x0c5ff000, 0x041df000, AT_AARCH32_RETURN},           /* LDR PC, [SP...] */
    {0x0c50f000, 0x0410f000, AT_AARCH32_INDIRECT_JUMP},    /* LDR PC */
    {0x0e000090, 0x00000090, AT_AARCH32_OTHER},            /* multiplies, and narrow accesses */
    {0x0d800000, 0x01000000, AT_AARCH32_OTHER},            /* comparisons, MSR and hints */
    {0x0fffffff, 0x01a0f00e, AT_AARCH32_RETURN},           /* MOV PC, LR */
    {0x0c10f000, 0x0010f000, AT_AARCH32_EXCEPTION_RETURN}, /* SUBS PC, MOVS PC and the like */
    {0x0c10f000, 0x0000f000, AT_AARCH32_INDIRECT_JUMP},    /* ADD PC, MOV PC and the like */
};

static const struct encoding a32_without_condition[] = {
    {0xfe000000, 0xfa000000, AT_AARCH32_CALL},             /* BLX */
    {0xfe50ffff, 0xf8100a00, AT_AARCH32_EXCEPTION_RETURN}, /* RFE */
    {0xfffffff0, 0xf57ff060, AT_AARCH32_ISB},
};

static const struct encoding t32_narrow[] = {
    {0xffff, 0xdfab, AT_AARCH32_SEMIHOSTING},   {0xff00, 0xdf00, AT_AARCH32_SVC},
    {0xff00, 0xde00, AT_AARCH32_OTHER},         /* UDF */
    {0xf000, 0xd000, AT_AARCH32_JUMP},          /* B<cc> */
    {0xf800, 0xe000, AT_AARCH32_JUMP},          /* B */
    {0xf500, 0xb100, AT_AARCH32_JUMP},          /* CBZ, CBNZ */
    {0xfffb, 0x4770, AT_AARCH32_RETURN},        /* BX LR, BXNS LR */
    {0xff83, 0x4700, AT_AARCH32_INDIRECT_JUMP}, /* BX, BXNS */
    {0xff83, 0x4780, AT_AARCH32_INDIRECT_CALL}, /* BLX, BLXNS */
    {0xff00, 0xbd00, AT_AARCH32_RETURN},        /* POP {..., PC} */
    {0xffff, 0x46f7, AT_AARCH32_RETURN},        /* MOV PC, LR */
    {0xfd87, 0x4487, AT_AARCH32_INDIRECT_JUMP}, /* ADD PC, MOV PC */
};

/* The first halfword is the upper one. */
static const struct encoding t32_wide[] = {
    {0xffffff00, 0xf3de8f00, AT_AARCH32_EXCEPTION_RETURN}, /* SUBS PC, LR; ERET */
    {0xfff0ffff, 0xf3c08f00, AT_AARCH32_INDIRECT_JUMP},    /* BXJ */
    {0xfffffff0, 0xf3bf8f60, AT_AARCH32_ISB},
    {0xfff0f000, 0xf7e08000, AT_AARCH32_HVC},
    {0xfff0f000, 0xf7f08000, AT_AARCH32_SMC},
    {0xfb80d000, 0xf3808000, AT_AARCH32_OTHER},            /* other control instructions */
    {0xf800c000, 0xf0008000, AT_AARCH32_JUMP},             /* B<cc>, B */
    {0xf800d000, 0xf000d000, AT_AARCH32_CALL},             /* BL */
    {0xf800d001, 0xf000c000, AT_AARCH32_CALL},             /* BLX */
    {0xff80f001, 0xf000c001, AT_AARCH32_LOOP},             /* WLS, WLSTP, LE, LETP */
    {0xfff0ffe0, 0xe8d0f000, AT_AARCH32_INDIRECT_JUMP},    /* TBB, TBH */
    {0xffd0ffff, 0xe810c000, AT_AARCH32_EXCEPTION_RETURN}, /* RFEDB */
    {0xffd0ffff, 0xe990c000, AT_AARCH32_EXCEPTION_RETURN}, /* RFEIA */
    {0xffdf0000, 0xe89f0000, AT_AARCH32_OTHER},            /* CLRM */
    {0xffdf8000, 0xe89d8000, AT_AARCH32_RETURN},           /* LDM SP, {..., PC} */
    {0xffdf8000, 0xe91d8000, AT_AARCH32_RETURN},           /* LDMDB SP, {..., PC} */
    {0xffd08000, 0xe8908000, AT_AARCH32_INDIRECT_JUMP},    /* LDM Rn, {..., PC} */
    {0xffd08000, 0xe9108000, AT_AARCH32_INDIRECT_JUMP},    /* LDMDB Rn, {..., PC} */
    {0xff7ff000, 0xf85df000, AT_AARCH32_RETURN},           /* LDR PC, [SP...] */
    {0xff70f000, 0xf850f000, AT_AARCH32_INDIRECT_JUMP},    /* LDR PC */
};

static enum at_aarch32_class look_up(const struct encoding *encodings, size_t count, uint32_t bits)
{
    for (size_t i = 0; i < count; i++) {
        if ((bits & encodings[i].mask) == encodings[i].value)
            return encodings[i].type;
    }
    return AT_AARCH32_OTHER;
}

static uint32_t field(uint32_t bits, unsigned lowest, unsigned count)
{
    return bits >> lowest & ((1U << count) - 1);
}

static uint32_t sign_extend(uint32_t value, unsigned bits)
{
    uint32_t sign = 1U << (bits - 1);
    return (value ^ sign) - sign;
}

static bool is_direct(enum at_aarch32_class type)
{
    return type == AT_AARCH32_JUMP || type == AT_AARCH32_CALL;
}

struct at_aarch32_instruction at_a32_classify(uint32_t word, uint32_t address)
{
    uint32_t condition = field(word, 28, 4);
    struct at_aarch32_instruction found = {.size = 4, .conditional = condition < A32_ALWAYS};
    if (condition == A32_NO_CONDITION)
        found.type = look_up(a32_without_condition, AT_COUNT(a32_without_condition), word);
    else
        found.type = look_up(a32_with_condition, AT_COUNT(a32_with_condition), word);
    if (!is_direct(found.type))
        return found;
    found.target = address + A32_PC_AHEAD + 4 * sign_extend(field(word, 0, 24), 24);
    /* BLX leads to T32 code, so it has one more bit for a halfword. */
    if (condition == A32_NO_CONDITION)
        found.target += 2 * field(word, 24, 1);
    return found;
}

static struct at_aarch32_instruction classify_narrow(uint32_t bits, uint32_t pc)
{
    struct at_aarch32_instruction found = {look_up(t32_narrow, AT_COUNT(t32_narrow), bits),
                                           .size = 2};
    if (found.type != AT_AARCH32_JUMP)
        return found;
    bool is_plain = field(bits, 12, 4) == 0xe;
    bool compares = field(bits, 12, 4) == 0xb;
    found.conditional = !is_plain;
    if (is_plain)
        found.target = pc + 2 * sign_extend(field(bits, 0, 11), 11);
    else if (compares)
        found.target = pc + 2 * (field(bits, 9, 1) << 5 | field(bits, 3, 5));
    else
        found.target = pc + 2 * sign_extend(field(bits, 0, 8), 8);
    return found;
}

/* In halfwords. The two forms of a wide branch arrange the bits S, J1 and J2 differently. */
static uint32_t wide_displacement(uint32_t bits, bool conditional)
{
    uint32_t s = field(bits, 26, 1);
    uint32_t j1 = field(bits, 13, 1);
    uint32_t j2 = field(bits, 11, 1);
    uint32_t low = field(bits, 0, 11);
    if (conditional)
        return sign_extend(s << 19 | j2 << 18 | j1 << 17 | field(bits, 16, 6) << 11 | low, 20);
    uint32_t i1 = j1 == s;
    uint32_t i2 = j2 == s;
    return sign_extend(s << 23 | i1 << 22 | i2 << 21 | field(bits, 16, 10) << 11 | low, 24);
}

/* In halfwords. The end of a loop leads back, and its start forwards. */
static uint32_t loop_displacement(uint32_t bits)
{
    uint32_t distance = field(bits, 1, 10) << 1 | field(bits, 11, 1);
    bool is_end = field(bits, 16, 4) == 15;
    return is_end ? -distance : distance;
}

static struct at_aarch32_instruction classify_wide(uint32_t bits, uint32_t pc)
{
    struct at_aarch32_instruction found = {look_up(t32_wide, AT_COUNT(t32_wide), bits), .size = 4};
    if (found.type == AT_AARCH32_LOOP) {
        found.conditional = true;
        found.target = pc + 2 * loop_displacement(bits);
    }
    if (!is_direct(found.type))
        return found;
    bool is_plain = field(bits, 12, 1);
    bool leads_to_a32 = found.type == AT_AARCH32_CALL && !is_plain;
    found.conditional = found.type == AT_AARCH32_JUMP && !is_plain;
    found.target = (leads_to_a32 ? pc & ~3U : pc) + 2 * wide_displacement(bits, found.conditional);
    return found;
}

struct at_aarch32_instruction at_t32_classify(const uint8_t *bytes, uint32_t address)
{
    uint32_t first = at_load16(bytes);
    if (at_t32_size(bytes) == 2)
        return classify_narrow(first, address + T32_PC_AHEAD);
    return classify_wide(first << 16 | at_load16(bytes + 2), address + T32_PC_AHEAD);
}

void at_t32_make_early(uint8_t *bytes)
{
    const uint32_t clrm = 0xe89f, wide_nop = 0xf3af8000, wide_beq = 0xf0008000;
    uint32_t bits = (uint32_t)at_load16(bytes) << 16 | at_load16(bytes + 2);
    if (bits >> 16 == clrm) {
        bits = wide_nop;
    } else if (at_t32_classify(bytes, 0).type == AT_AARCH32_LOOP) {
        uint32_t displacement = loop_displacement(bits);
        uint32_t sign = field(displacement, 31, 1);
        bits = wide_beq | sign << 26 | field(displacement, 11, 6) << 16 | sign << 13 | sign << 11 |
               field(displacement, 0, 11);
    }
    const uint16_t halfwords[] = {(uint16_t)(bits >> 16), (uint16_t)bits};
    memcpy(bytes, halfwords, sizeof(halfwords));
}
