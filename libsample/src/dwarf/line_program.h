/*
 * One unit's part of .debug_line: tables of folders and files, and a program for a small state
 * machine. The program gives sequences of rows, each for one run of addresses.
 */
#pragma once

#include "dwarf/forms.h"
#include "dwarf/sections.h"
#include "support/vector.h"

/* Line 0 means unknown. */
struct at_line_position {
    uint32_t file, line, column, discriminator;
};

/* Holds from its address to the next row's. */
struct at_line_row {
    uint64_t address;
    struct at_line_position position;
};

typedef AT_VECTOR(struct at_line_row) at_line_rows;

struct at_line_program {
    struct at_encoding encoding;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    bool default_is_stmt;
    const uint8_t *operand_counts; /* of the standard opcodes, from 1 */
    struct at_cursor tables, opcodes;
};

/* Steps over the next program in the section. False if it is not one that can be run. */
bool at_line_program_take(struct at_cursor *section, struct at_line_program *ret);

/* Runs one sequence, and keeps only its bounds. False if the opcodes end first. */
bool at_line_program_skim(const struct at_line_program *program, struct at_cursor *opcodes,
                          uint64_t *ret_start, uint64_t *ret_end);

/* Runs one sequence, and gives its rows in rising order. False without memory. */
AT_MUST_USE bool at_line_program_run(const struct at_line_program *program,
                                     struct at_cursor opcodes, at_line_rows *ret);

/* Likewise, the rows that begin a statement (is_stmt). One address can have several. */
AT_MUST_USE bool at_line_program_list_statements(const struct at_line_program *program,
                                                 struct at_cursor opcodes, at_line_rows *ret);

/* Either may be NULL. Before DWARF 5, the unit's own folder is not listed, and is NULL here. */
struct at_line_file {
    const char *folder, *name;
};

struct at_line_files {
    AT_VECTOR(const char *) folders;     /* the first is the unit's own */
    AT_VECTOR(struct at_line_file) list; /* by the numbers that rows use */
};

/* False without memory. */
AT_MUST_USE bool at_line_files_read(struct at_line_files *files,
                                    const struct at_line_program *program,
                                    struct at_dwarf_sections *sections);
void at_line_files_deinit(struct at_line_files *files);
