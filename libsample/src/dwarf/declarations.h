/* What an entry says of a function, together with the entries that it refers to for the rest. */
#pragma once

#include "dwarf/units.h"

/* Any may be NULL or 0. */
struct at_dwarf_declaration {
    const char *name;
    const char *linkage_name; /* the same as `name` if the compiler gave no other */
    uint32_t line;
    uint32_t class_line; /* of a method without a line, as GCC's lambdas are */
};

struct at_dwarf_declaration at_dwarf_declaration_of(struct at_entry_ref entry);
