/* One function's instructions, as basic blocks and the ways between them. */
#pragma once

#include "support/a64.h"
#include "types/debug.h"

#define AT_NO_BLOCK UINT32_MAX

struct at_code_word {
    uint64_t address;
    uint32_t word;
    uint32_t block;
};

struct at_code_block {
    uint32_t start, end;    /* indexes of instructions */
    uint32_t successors[2]; /* or AT_NO_BLOCK */
    uint32_t rank;          /* its index in the order; AT_NO_BLOCK for padding that never runs */
    uint32_t root;          /* the entry, or else the orphan that leads here */
    bool is_orphan;         /* only a jump through a register, or an exception, can lead here */
    bool follows_call;      /* so it is an orphan too if the call never returns */
    bool jumps_indirectly;
};

/* A zeroed one is empty. */
struct at_blocks {
    AT_VECTOR(struct at_code_word) instructions; /* in rising order of address */
    AT_VECTOR(struct at_code_block) list;
    AT_VECTOR(uint32_t) order; /* among blocks of one root, only a loop leads back */
    uint32_t entry;
};

/* False if the code is missing or too long, or memory ran out. It needs _deinit even then. */
bool at_blocks_init(struct at_blocks *blocks, struct at_debug *debug, Dwarf_Die *function);
void at_blocks_deinit(struct at_blocks *blocks);

/* How many instructions lie below an address, which is the index of the one at it. */
size_t at_blocks_count_below(const struct at_blocks *blocks, uint64_t address);
