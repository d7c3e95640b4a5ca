/* How many bytes an A64 load or store touches. */
#pragma once

#include "support/base.h"

/*
 * The bytes are contiguous from the access's address. `vector_bytes` is SVE's vector length, or 0
 * when unknown, and all of a vector's elements are taken to be active. It gives 0 for any other
 * instruction, and where the encoding does not tell, as for a gather or a memory copy.
 */
unsigned at_a64_access_bytes(uint32_t word, unsigned vector_bytes);

/* DC ZVA and DC GZVA, which zero the whole aligned block that holds their address. */
static inline bool at_a64_zeroes_block(uint32_t word)
{
    uint32_t operation = word & 0xffffffe0;
    return operation == 0xd50b7420 || operation == 0xd50b7480;
}
