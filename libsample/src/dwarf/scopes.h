/*
 * Functions, and the calls that were inlined into them. A unit is searched for its functions when
 * it is first asked about, and a function for its inlined calls likewise.
 */
#pragma once

#include "dwarf/line_program.h"
#include "dwarf/units.h"

/* A function's body, or one inlined copy of another. */
struct at_dwarf_scope {
    struct at_entry_ref origin; /* the entry that leads to its name */
    uint32_t depth;             /* how many callers it has */
    uint32_t caller_distance;   /* the scope that it was inlined into lies this many before it */
    struct at_line_position call;
    uint64_t entry; /* the address at which an inlined copy is entered, or 0 if that is not said */
};

/* The owner sets the first two, and zeroes the rest. Any thread may use it. */
struct at_dwarf_scopes {
    struct at_dwarf_units *units;
    uint64_t text_start; /* the linker moves discarded code to addresses below this */

    struct at_once start;
    struct at_unit_index *indexes; /* one for each unit */
};

void at_dwarf_scopes_deinit(struct at_dwarf_scopes *scopes);

/* The innermost at an address, which the line program at this offset covers; or NULL. */
const struct at_dwarf_scope *at_dwarf_scopes_find(struct at_dwarf_scopes *scopes, uint64_t program,
                                                  uint64_t address);

/* One of the inlined copies that are entered at an address, by its index; NULL after the last. */
const struct at_dwarf_scope *at_dwarf_scopes_entered(struct at_dwarf_scopes *scopes,
                                                     uint64_t program, uint64_t address,
                                                     size_t index);

/* Whether the function at an address describes its calls, as compilers do when they optimise. */
bool at_dwarf_scopes_has_call_sites(struct at_dwarf_scopes *scopes, uint64_t program,
                                    uint64_t address);

static inline const struct at_dwarf_scope *at_dwarf_scope_caller(const struct at_dwarf_scope *scope)
{
    return scope->depth ? scope - scope->caller_distance : NULL;
}

/* The linkage names of the functions that are inlined anywhere in that program's unit. */
size_t at_dwarf_scopes_inlined(struct at_dwarf_scopes *scopes, uint64_t program,
                               const char *const **ret);
