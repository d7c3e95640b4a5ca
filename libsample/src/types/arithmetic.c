/*
 * Only what compilers use to form addresses is followed, and any other result is unknown. An index
 * is taken not to overflow, so extending it from 32 bits changes nothing.
 */
#include "types/arithmetic.h"

enum {
    /* The fields that name registers start at these bits. */
    RD = 0,
    RN = 5,
    RA = 10,
    RM = 16,

    LINK_REGISTER = 30,
    CALLER_SAVED = 0x7ffff | 1 << LINK_REGISTER, /* X0 to X18 */
    PAGE_BYTES = 4096,
    LONGEST_SHIFT = 56,
};

/* For the fields in which 31 is the zero register, and not SP. */
static unsigned register_at(uint32_t word, unsigned field)
{
    unsigned number = at_a64_bits(word, field, 5);
    return number == AT_STACK_POINTER ? AT_NO_REGISTER : number;
}

static struct at_term operand(const struct at_state *state, uint32_t word, unsigned field)
{
    return at_state_read(state, register_at(word, field));
}

static struct at_term operand_or_sp(const struct at_state *state, uint32_t word)
{
    return state->registers[at_a64_bits(word, RN, 5)];
}

static bool is_64_bit(uint32_t word)
{
    return at_a64_bits(word, 31, 1);
}

static struct at_term shift_left(struct at_term term, unsigned count)
{
    return count < LONGEST_SHIFT ? at_term_scale(term, INT64_C(1) << count) : AT_ANY_TERM;
}

static struct at_term add_or_subtract(struct at_term a, struct at_term b, bool subtracts)
{
    return at_term_add(a, subtracts ? at_term_scale(b, -1) : b);
}

/* The low bits of a pointer are a number like any other. */
static struct at_term narrowed(struct at_term term)
{
    if (at_term_is_constant(term))
        return at_term_constant((int32_t)term.offset);
    return term.origin == AT_FROM_ZERO ? term : AT_ANY_TERM;
}

/* ADR and ADRP. */
static struct at_term form_address(const struct at_code_word *instruction)
{
    uint32_t word = instruction->word;
    uint64_t unit = at_a64_bits(word, 31, 1) ? PAGE_BYTES : 1;
    int64_t distance = at_a64_signed_bits(word, 5, 19) * 4 + at_a64_bits(word, 29, 2);
    uint64_t address = (instruction->address / unit + (uint64_t)distance) * unit;
    return at_term_add((struct at_term){.origin = AT_FROM_IMAGE},
                       at_term_constant((int64_t)address));
}

static struct at_term add_immediate(const struct at_state *state, uint32_t word)
{
    int64_t amount = (int64_t)at_a64_bits(word, 10, 12) << (12 * at_a64_bits(word, 22, 1));
    return add_or_subtract(operand_or_sp(state, word), at_term_constant(amount),
                           at_a64_bits(word, 30, 1));
}

static struct at_term logical_immediate(uint32_t word)
{
    enum {
        AND,
        ORR,
        EOR,
        ANDS
    };
    uint64_t mask = at_a64_bit_mask(word);
    unsigned operation = at_a64_bits(word, 29, 2);
    if (mask && (operation == AND || operation == ANDS))
        return shift_left(AT_ANY_TERM, (unsigned)__builtin_ctzll(mask));
    return register_at(word, RN) == AT_NO_REGISTER ? at_term_constant((int64_t)mask) : AT_ANY_TERM;
}

/* MOVN, MOVZ and MOVK. */
static struct at_term move_wide(const struct at_state *state, uint32_t word)
{
    enum {
        MOVN = 0,
        MOVK = 3
    };
    unsigned operation = at_a64_bits(word, 29, 2), shift = 16 * at_a64_bits(word, 21, 2);
    uint64_t number = (uint64_t)at_a64_bits(word, 5, 16) << shift;
    if (operation != MOVK)
        return at_term_constant((int64_t)(operation == MOVN ? ~number : number));
    struct at_term old = operand(state, word, RD);
    uint64_t kept = (uint64_t)old.offset & ~(UINT64_C(0xffff) << shift);
    return at_term_is_constant(old) ? at_term_constant((int64_t)(kept | number)) : AT_ANY_TERM;
}

/* SBFM and UBFM, which are also the shifts and extensions. */
static struct at_term move_bit_field(const struct at_state *state, uint32_t word)
{
    enum {
        BFM = 1,
        TOP_OF_WORD = 31
    };
    unsigned rotation = at_a64_bits(word, 16, 6), top = at_a64_bits(word, 10, 6);
    unsigned size = is_64_bit(word) ? 64 : 32;
    bool shifts_right = rotation && top >= rotation;
    if (at_a64_bits(word, 29, 2) == BFM || shifts_right)
        return AT_ANY_TERM;
    bool keeps_index = top >= TOP_OF_WORD || top + 1 == rotation;
    struct at_term source = keeps_index ? narrowed(operand(state, word, RN)) : AT_ANY_TERM;
    return shift_left(source, (size - rotation) % size);
}

static struct at_term compute_immediate(const struct at_state *state, uint32_t word)
{
    switch (at_a64_bits(word, 23, 3)) {
    case 2:
        return add_immediate(state, word);
    case 4:
        return logical_immediate(word);
    case 5:
        return move_wide(state, word);
    case 6:
        return move_bit_field(state, word);
    default:
        return AT_ANY_TERM;
    }
}

static struct at_term add_shifted(const struct at_state *state, uint32_t word)
{
    bool shifts_left = at_a64_bits(word, 22, 2) == 0;
    struct at_term second = shift_left(operand(state, word, RM), at_a64_bits(word, 10, 6));
    return add_or_subtract(operand(state, word, RN), shifts_left ? second : AT_ANY_TERM,
                           at_a64_bits(word, 30, 1));
}

static struct at_term add_extended(const struct at_state *state, uint32_t word)
{
    enum {
        FROM_WORD = 2,
        FROM_DOUBLEWORD = 3
    };
    unsigned size = at_a64_bits(word, 13, 2);
    struct at_term second = operand(state, word, RM);
    if (size != FROM_DOUBLEWORD)
        second = size == FROM_WORD ? narrowed(second) : AT_ANY_TERM;
    return add_or_subtract(operand_or_sp(state, word), shift_left(second, at_a64_bits(word, 10, 3)),
                           at_a64_bits(word, 30, 1));
}

/* MADD and MSUB, and their widening forms. */
static struct at_term multiply_add(const struct at_state *state, uint32_t word)
{
    struct at_term a = operand(state, word, RN), b = operand(state, word, RM);
    struct at_term product = AT_ANY_TERM;
    if (at_term_is_constant(a))
        product = at_term_scale(b, a.offset);
    else if (at_term_is_constant(b))
        product = at_term_scale(a, b.offset);
    return add_or_subtract(operand(state, word, RA), product, at_a64_bits(word, 15, 1));
}

static struct at_term compute_registers(const struct at_state *state, uint32_t word)
{
    bool is_move = (word & 0x7fe0ffe0) == 0x2a0003e0;
    bool is_select = (word & 0x7fe00c00) == 0x1a800000;
    if (is_move)
        return operand(state, word, RM);
    if (is_select)
        return at_term_join(operand(state, word, RN), operand(state, word, RM), false);
    if ((word & 0x1f200000) == 0x0b000000)
        return add_shifted(state, word);
    if ((word & 0x1fe00000) == 0x0b200000)
        return add_extended(state, word);
    if ((word & 0x7f400000) == 0x1b000000)
        return multiply_add(state, word);
    return AT_ANY_TERM;
}

/* Whether a destination of 31 is SP, and not the zero register. */
static bool may_write_sp(uint32_t word)
{
    bool adds_immediate = (word & 0x3f000000) == 0x11000000;
    bool adds_extended = (word & 0x3fe00000) == 0x0b200000;
    bool is_logical = (word & 0x1f800000) == 0x12000000 && at_a64_bits(word, 29, 2) != 3;
    bool adds_vector_length = (word & 0xffa0f000) == 0x04205000;
    return adds_immediate || adds_extended || is_logical || adds_vector_length;
}

static void write_result(struct at_state *state, uint32_t word, struct at_term result)
{
    unsigned number = may_write_sp(word) ? at_a64_bits(word, RD, 5) : register_at(word, RD);
    at_state_write(state, number, is_64_bit(word) ? result : narrowed(result));
}

/* Of the vector, floating-point and system instructions. It errs towards true. */
static bool writes_general_register(uint32_t word)
{
    bool is_conversion = (word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000;
    bool is_to_float = at_a64_bits(word, 17, 2) == 1 || at_a64_bits(word, 16, 3) == 7;
    bool is_lane_move = (word & 0xbfe0ec00) == 0x0e002c00;
    bool is_system_read = (word & 0xffa00000) == 0xd5200000;
    bool is_scalable = (word & 0x9e000000) == 0x04000000;
    return (is_conversion && !is_to_float) || is_lane_move || is_system_read || is_scalable;
}

void at_state_compute(struct at_state *state, const struct at_code_word *instruction)
{
    uint32_t word = instruction->word;
    bool calls = (word & 0xfc000000) == 0x94000000 || (word & 0xfee00000) == 0xd6200000;
    bool raises_exception = (word & 0xffe00000) == 0xd4000000;
    bool compares_conditionally = (word & 0x1fe00000) == 0x1a400000;
    if (calls || raises_exception)
        at_state_forget(state, CALLER_SAVED);
    else if ((word & 0x1f000000) == 0x10000000)
        at_state_write(state, register_at(word, RD), form_address(instruction));
    else if (at_a64_bits(word, 26, 3) == 4)
        write_result(state, word, compute_immediate(state, word));
    else if (at_a64_bits(word, 25, 3) == 5 && !compares_conditionally)
        write_result(state, word, compute_registers(state, word));
    else if (writes_general_register(word))
        write_result(state, word, AT_ANY_TERM);
}
