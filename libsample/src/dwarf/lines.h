/*
 * Source lines by address, from .debug_line alone. Every program is skimmed once for the bounds of
 * its sequences, and a sequence is turned into rows only when it is asked about.
 */
#pragma once

#include "dwarf/line_program.h"
#include "dwarf/units.h"

struct at_line_table {
    uint64_t offset; /* of its program */
    struct at_line_program program;
    struct at_once skimming;
    AT_VECTOR(struct at_line_sequence) sequences;
    struct at_once naming;
    struct at_line_files files;
    const char *root;           /* the unit's own folder, or NULL */
    const char *_Atomic *paths; /* one for each of the files; NULL until it is asked for */
};

/* The owner sets the first two, and zeroes the rest. Any thread may use it. */
struct at_dwarf_lines {
    struct at_dwarf_units *units; /* only read for a folder that DWARF 4 keeps there */
    uint64_t text_start;          /* the linker moves discarded code to addresses below this */

    struct at_once listing;
    AT_VECTOR(struct at_line_table) tables;
    struct at_once indexing;
    AT_VECTOR(struct at_line_sequence *) sequences;
    struct at_address_ranges ranges; /* of those */
    pthread_mutex_t lock;            /* guards the paths */
    struct at_strings paths;
};

void at_dwarf_lines_deinit(struct at_dwarf_lines *lines);

/* The table that covers an address, or NULL. */
struct at_line_table *at_dwarf_lines_find(struct at_dwarf_lines *lines, uint64_t address,
                                          struct at_line_position *ret);

/* The rows that begin a statement at an address, in their order. Returns how many there are. */
size_t at_dwarf_lines_statements(struct at_dwarf_lines *lines, uint64_t address,
                                 struct at_line_table **ret_table, const struct at_line_row **ret);

/* NULL if it is unknown. Equal paths are one pointer. */
const char *at_dwarf_lines_path(struct at_dwarf_lines *lines, struct at_line_table *table,
                                uint32_t file);
