/* The units of .debug_info, and the values that take a unit to make sense of. */
#pragma once

#include "dwarf/entries.h"
#include "dwarf/sections.h"
#include "support/ranges.h"
#include "support/strings.h"

struct at_dwarf_unit {
    uint64_t offset; /* of its header; first, for at_count_up_to */
    struct at_dwarf_units *owner;
    const uint8_t *start;     /* likewise */
    struct at_cursor entries; /* from its root */
    const struct at_abbreviations *abbreviations;
    uint64_t base_address, str_offsets_base, addr_base, rnglists_base;
    struct at_form_value comp_dir;
};

/* A unit with code, and the offset of its line program. */
struct at_program_owner {
    uint64_t program;
    size_t unit;
};

/* The owner sets the first two, and zeroes the rest. Any thread may use it. */
struct at_dwarf_units {
    struct at_dwarf_sections *sections;
    struct at_dwarf_units *supplement; /* of the file that dwz shares among several, or NULL */

    struct at_once listing;
    AT_VECTOR(struct at_dwarf_unit) list;
    AT_VECTOR(struct at_program_owner) owners; /* in rising order */
    struct at_map tables;                      /* of abbreviations, which units may share */
    struct at_arena arena;
};

/* Where an entry lies. `unit` is NULL for none. */
struct at_entry_ref {
    const struct at_dwarf_unit *unit;
    const uint8_t *start;
};

void at_dwarf_units_deinit(struct at_dwarf_units *units);

/* Fills in `list`, once. This inflates every section that we read. */
void at_dwarf_units_list(struct at_dwarf_units *units);

/* The units that use a line program. There is nearly always one. */
size_t at_dwarf_units_of_program(struct at_dwarf_units *units, uint64_t program,
                                 const struct at_program_owner **ret);

/* From an entry to the end of its unit. */
static inline struct at_cursor at_entry_cursor(struct at_entry_ref entry)
{
    struct at_cursor cursor = entry.unit->entries;
    at_cursor_seek(&cursor, (uint64_t)(entry.start - cursor.bytes.data));
    return cursor;
}

/* NULL if the value is no string, or leads nowhere. */
const char *at_unit_text(const struct at_dwarf_unit *unit, struct at_form_value value);

/* 0 for an attribute that the entry lacks. */
uint64_t at_unit_address(const struct at_dwarf_unit *unit, struct at_form_value value);

struct at_entry_ref at_unit_reference(const struct at_dwarf_unit *unit, struct at_form_value value);

/* Adds the addresses of an entry, but for ranges that start below `lowest`. False without memory.
 */
AT_MUST_USE bool at_unit_add_ranges(const struct at_dwarf_unit *unit,
                                    const struct at_attributes *attributes, uint64_t lowest,
                                    struct at_address_ranges *ranges, size_t value);
