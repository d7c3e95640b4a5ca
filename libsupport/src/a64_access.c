/* The groups and fields are those of the architecture's encoding index. */
#include "support/a64_access.h"

enum {
    GRANULE_BYTES = 16 /* that one memory tag covers */
};

static unsigned field(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & ((2U << (high - low)) - 1);
}

static bool bit(uint32_t word, unsigned number)
{
    return word >> number & 1;
}

/* The usual meaning of the top two bits. */
static unsigned element_bytes(uint32_t word)
{
    return 1U << field(word, 31, 30);
}

/* Exclusive and ordered accesses, and compare-and-swap. */
static unsigned exclusive_bytes(uint32_t word)
{
    bool is_pair = bit(word, 21) && !bit(word, 23);
    if (is_pair)
        return bit(word, 30) ? 16 : 8;
    return element_bytes(word);
}

/* LD1 to LD4 and ST1 to ST4, of whole registers. */
static unsigned structures_bytes(uint32_t word)
{
    static const uint8_t registers[16] = {
        [0] = 4, [2] = 4, [4] = 3, [6] = 3, [7] = 1, [8] = 2, [10] = 2};
    return registers[field(word, 15, 12)] * (bit(word, 30) ? 16U : 8U);
}

/* The same, of one lane or replicated to all. */
static unsigned lane_bytes(uint32_t word)
{
    unsigned registers = 1 + 2 * field(word, 13, 13) + field(word, 21, 21);
    unsigned scale = field(word, 15, 14);
    if (scale == 3)
        return registers << field(word, 11, 10);
    if (scale == 2)
        return registers * (bit(word, 10) ? 8 : 4);
    return registers << scale;
}

static unsigned literal_bytes(uint32_t word)
{
    static const uint8_t general[] = {4, 8, 4, 0}, vector[] = {4, 8, 16, 0};
    return (bit(word, 26) ? vector : general)[field(word, 31, 30)];
}

static unsigned pair_bytes(uint32_t word)
{
    static const uint8_t general[] = {8, 8, 16, 16}, vector[] = {8, 16, 32, 32};
    bool is_stgp = field(word, 31, 30) == 1 && !bit(word, 26) && !bit(word, 22);
    if (is_stgp)
        return GRANULE_BYTES;
    return (bit(word, 26) ? vector : general)[field(word, 31, 30)];
}

static unsigned atomic_bytes(uint32_t word)
{
    unsigned operation = field(word, 15, 12);
    if (operation <= 8 || operation == 12)
        return element_bytes(word);
    /* LD64B and ST64B share their operations with the read-check-write instructions. */
    return field(word, 31, 30) == 3 ? 64 : 8;
}

/* One register, with any kind of offset. */
static unsigned single_bytes(uint32_t word)
{
    bool is_vector = bit(word, 26);
    bool has_register_form = !bit(word, 24) && bit(word, 21);
    if (has_register_form && field(word, 11, 10) == 0)
        return is_vector ? element_bytes(word) : atomic_bytes(word);
    bool is_authenticated = has_register_form && bit(word, 10);
    if (is_authenticated)
        return 8;
    if (is_vector)
        return bit(word, 23) ? 16 : element_bytes(word);
    bool is_prefetch = field(word, 31, 30) == 3 && bit(word, 23);
    return is_prefetch ? 0 : element_bytes(word);
}

/* Of the instructions on tags, only STZG and STZ2G touch data. */
static unsigned tag_bytes(uint32_t word)
{
    if (!bit(word, 22) || field(word, 11, 10) == 0)
        return 0;
    return bit(word, 23) ? 2 * GRANULE_BYTES : GRANULE_BYTES;
}

/* The later ordered accesses, which share a group with tags, 128-bit atomics and memory copies. */
static unsigned unscaled_ordered_bytes(uint32_t word)
{
    bool is_vector = bit(word, 26);
    if (bit(word, 21)) {
        if (field(word, 31, 24) == 0xd9)
            return tag_bytes(word);
        return field(word, 31, 24) == 0x19 && field(word, 11, 10) == 0 ? 16 : 0;
    }
    if (field(word, 11, 10) == 0 && !is_vector)
        return element_bytes(word);
    if (field(word, 11, 10) != 2)
        return 0;
    if (is_vector)
        return bit(word, 23) ? 16 : element_bytes(word);
    return bit(word, 23) ? element_bytes(word) : 2 * element_bytes(word);
}

/* An SVE load's `dtype` gives the size of an element in memory and in the register. */
static unsigned widened_bytes(unsigned dtype, unsigned vector_bytes)
{
    unsigned memory = dtype >> 2, element = dtype & 3;
    bool is_signed = memory > element;
    return vector_bytes >> (is_signed ? memory - element : element - memory);
}

static unsigned sve_load_bytes(uint32_t word, unsigned vector_bytes)
{
    unsigned count = field(word, 22, 21);
    switch (field(word, 15, 13)) {
    case 0: /* a replicated quadword or two */
    case 1:
        return count < 2 && !(bit(word, 13) && bit(word, 20)) ? 16U << count : 0;
    case 2:
    case 3:
    case 5:
        return widened_bytes(field(word, 24, 21), vector_bytes);
    case 6: /* structures, or non-temporal */
        return (count + 1) * vector_bytes;
    case 7:
        return bit(word, 20) ? 0 : (count + 1) * vector_bytes;
    default:
        return 0;
    }
}

static unsigned sve_store_bytes(uint32_t word, unsigned vector_bytes)
{
    unsigned memory = field(word, 24, 23), element = field(word, 22, 21);
    unsigned form = field(word, 15, 13);
    if (field(word, 24, 22) == 6 && form == 0)
        return vector_bytes / 8; /* a predicate */
    if (field(word, 24, 22) == 6 && form == 2)
        return vector_bytes;
    if (form == 3 || (form == 7 && bit(word, 20)))
        return (element + 1) * vector_bytes; /* the field counts registers here */
    if ((form == 2 || form == 7) && element >= memory)
        return vector_bytes >> (element - memory);
    return 0;
}

/* Among the gathers are the loads of a whole register, and of one element to broadcast. */
static unsigned sve_unsized_bytes(uint32_t word, unsigned vector_bytes)
{
    if (field(word, 24, 22) == 6 && field(word, 15, 13) == 0)
        return vector_bytes / 8;
    if (field(word, 24, 22) == 6 && field(word, 15, 13) == 2)
        return vector_bytes;
    if (!bit(word, 22) || !bit(word, 15))
        return 0;
    unsigned memory = field(word, 24, 23), element = field(word, 14, 13);
    return 1U << (memory > element ? 3 - memory : memory);
}

unsigned at_a64_access_bytes(uint32_t word, unsigned vector_bytes)
{
    if ((word & 0x3f000000) == 0x08000000)
        return exclusive_bytes(word);
    if ((word & 0xbf000000) == 0x0c000000)
        return structures_bytes(word);
    if ((word & 0xbf000000) == 0x0d000000)
        return lane_bytes(word);
    if ((word & 0x3b000000) == 0x18000000)
        return literal_bytes(word);
    if ((word & 0x3b000000) == 0x19000000)
        return unscaled_ordered_bytes(word);
    if ((word & 0x3a000000) == 0x28000000)
        return pair_bytes(word);
    if ((word & 0x3a000000) == 0x38000000)
        return single_bytes(word);
    if ((word & 0xfe000000) == 0x84000000)
        return sve_unsized_bytes(word, vector_bytes);
    if ((word & 0xfe000000) == 0xa4000000)
        return sve_load_bytes(word, vector_bytes);
    if ((word & 0xfe000000) == 0xe4000000)
        return sve_store_bytes(word, vector_bytes);
    return 0;
}
