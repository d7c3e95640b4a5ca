#include "etm/stack_code.h"

#include "support/a64.h"
#include "support/aarch32.h"

enum {
    LONGEST_SWITCH = 1024, /* bytes, with room to save every vector register */
    A64_ARGUMENTS = 0xff,  /* x0 to x7 */
    A64_FRAME_POINTER = 29,
    A64_STACK_POINTER = 31,
    AARCH32_STACK_POINTER = 13,
};

static bool is_a64_move_with_sp(uint32_t word)
{
    return (word & 0xfffffc00) == 0x91000000;
}

/* The registers that an instruction loads as 64-bit values from memory other than the stack. */
static uint32_t a64_foreign_loads(uint32_t word)
{
    uint32_t base = at_a64_bits(word, 5, 5);
    bool is_pair = (word & 0xfe400000) == 0xa8400000;
    bool is_single = (word & 0xfec00000) == 0xf8400000;
    if (!(is_pair || is_single) || base == A64_FRAME_POINTER || base == A64_STACK_POINTER)
        return 0;
    return 1U << at_a64_bits(word, 0, 5) | (is_pair ? 1U << at_a64_bits(word, 10, 5) : 0);
}

/* The register that an instruction may write, to go by where most encodings have it. */
static uint32_t a64_written(uint32_t word)
{
    bool is_store = (word & 0x0a400000) == 0x08000000;
    return is_store || at_a64_may_branch(word) ? 0 : 1U << at_a64_bits(word, 0, 5);
}

/* glibc keeps the saved stack pointer scrambled. */
static uint32_t a64_unscrambled(uint32_t word, uint32_t foreign)
{
    bool is_eor = (word & 0xffe0fc00) == 0xca000000;
    return is_eor && foreign >> at_a64_bits(word, 5, 5) & 1 ? 1U << at_a64_bits(word, 0, 5) : 0;
}

static enum at_function_role a64_role_of_moves(struct at_span code)
{
    uint32_t foreign = A64_ARGUMENTS; /* the registers that hold such a value */
    bool saves = false, sets = false;
    for (size_t at = 0; at + 4 <= code.size; at += 4) {
        uint32_t word = at_load32(code.data + at);
        uint32_t to = at_a64_bits(word, 0, 5), from = at_a64_bits(word, 5, 5);
        if (is_a64_move_with_sp(word) && from == A64_STACK_POINTER)
            saves |= to != A64_FRAME_POINTER;
        /* A function that only borrows another stack for a call sets its own again. */
        if (is_a64_move_with_sp(word) && to == A64_STACK_POINTER)
            sets = foreign >> from & 1;
        enum at_a64_class type = at_a64_classify(word).type;
        if (type == AT_A64_CALL || type == AT_A64_INDIRECT_CALL)
            foreign = 0;
        uint32_t gained = a64_foreign_loads(word) | a64_unscrambled(word, foreign);
        foreign = (foreign & ~a64_written(word)) | gained;
    }
    if (!sets)
        return AT_FUNCTION_PLAIN;
    return saves ? AT_FUNCTION_SWITCHES_TASK : AT_FUNCTION_JUMPS;
}

/* Whether it has `add sp, sp, xN` and a return, with at most one instruction between. */
static bool a64_returns_further(struct at_span code)
{
    for (size_t at = 0; at + 8 <= code.size; at += 4) {
        if ((at_load32(code.data + at) & 0xffe0ffff) != 0x8b2063ff)
            continue;
        for (size_t next = at + 4; next <= at + 8 && next + 4 <= code.size; next += 4) {
            if (at_a64_classify(at_load32(code.data + next)).type == AT_A64_RETURN)
                return true;
        }
    }
    return false;
}

/* Of LDR, STR, LDM and STM, whose encodings have the base and the direction in the same bits. */
struct transfers {
    bool loads, stores;
};

static void note_transfer(struct transfers *found, uint32_t word)
{
    if ((word >> 16 & 15) == AARCH32_STACK_POINTER)
        return;
    bool is_load = word >> 20 & 1;
    found->loads |= is_load;
    found->stores |= !is_load;
}

static bool a32_exchanges_stacks(struct at_span code)
{
    struct transfers found = {0};
    for (size_t at = 0; at + 4 <= code.size; at += 4) {
        uint32_t word = at_load32(code.data + at);
        bool is_single = (word & 0xfe40f000) == 0xe400d000;
        bool is_multiple = (word & 0xfe402000) == 0xe8002000;
        if (is_single || is_multiple)
            note_transfer(&found, word);
    }
    return found.loads && found.stores;
}

static bool t32_exchanges_stacks(struct at_span code)
{
    struct transfers found = {0};
    for (size_t at = 0; at + 4 <= code.size; at += at_t32_size(code.data + at)) {
        uint32_t word = (uint32_t)at_load16(code.data + at) << 16 | at_load16(code.data + at + 2);
        if ((word & 0xff60f000) == 0xf840d000)
            note_transfer(&found, word);
    }
    return found.loads && found.stores;
}

enum at_function_role at_role_of_code(struct at_span code, bool is_a64)
{
    if (is_a64 && a64_returns_further(code))
        return AT_FUNCTION_THROWS;
    if (code.size > LONGEST_SWITCH)
        return AT_FUNCTION_PLAIN;
    if (is_a64)
        return a64_role_of_moves(code);
    bool switches = a32_exchanges_stacks(code) || t32_exchanges_stacks(code);
    return switches ? AT_FUNCTION_SWITCHES_TASK : AT_FUNCTION_PLAIN;
}

enum at_function_role at_role_of_first_block(struct at_span code)
{
    for (size_t at = 0; at + 4 <= AT_MIN(code.size, LONGEST_SWITCH); at += 4) {
        enum at_a64_class type = at_a64_classify(at_load32(code.data + at)).type;
        if (type == AT_A64_RETURN || type == AT_A64_INDIRECT_JUMP)
            return a64_role_of_moves((struct at_span){code.data, at});
        if (at_a64_is_branch(type))
            break;
    }
    return AT_FUNCTION_PLAIN;
}
