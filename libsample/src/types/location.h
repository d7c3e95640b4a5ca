/* The simple forms of DWARF's location expressions, which say where a variable's bytes are. */
#pragma once

#include <elfutils/libdw.h>

#include "support/base.h"

/* In place of a register's number: whatever the function's DW_AT_frame_base names. */
enum {
    AT_FRAME_BASE = 32
};

struct at_expression {
    Dwarf_Attribute *attribute;
    Dwarf_Op *operations; /* those not yet read */
    size_t count;
};

/* Some bytes of a variable. */
struct at_piece {
    enum {
        AT_PIECE_ELSEWHERE,  /* nowhere, or in a place that takes more to describe */
        AT_PIECE_COMPUTED,   /* their value is the register plus the displacement */
        AT_PIECE_ON_ENTRY,   /* their value is what the register held on entry to the function */
        AT_PIECE_IN_MEMORY,  /* their address is the register plus the displacement */
        AT_PIECE_AT_ADDRESS, /* their address is the displacement alone */
    } place;
    unsigned base; /* a general register, 31 for SP, or AT_FRAME_BASE */
    int64_t displacement;
    uint64_t offset, size; /* in the variable; the size is UINT64_MAX for all of it */
};

/* Whether an expression is one operation from a range of codes, and how far into the range. */
bool at_location_is_single(Dwarf_Attribute *attribute, unsigned lowest, unsigned highest,
                           unsigned *ret);

/* Replaces a piece, which starts zeroed, by the next. False at the end. */
bool at_expression_next_piece(struct at_expression *expression, struct at_piece *piece);
