/*
 * What has been read of one image's functions, variables and types. A compilation unit is read when
 * it is first needed. All of this folder but fields.c is called with the image's lock held.
 */
#pragma once

#include <elfutils/libdw.h>

#include "sample/image.h"
#include "support/buffer.h"
#include "support/ranges.h"
#include "support/strings.h"

/* Deeper nesting of scopes or types than this is taken for damage. */
enum {
    AT_DEEPEST_NESTING = 128
};

struct at_debug {
    struct at_image *image;
    Dwarf *dwarf;
    bool starved; /* memory ran out, so less is known than could be */
    struct at_arena arena;
    struct at_strings strings;
    struct at_map units, scopes, globals, types;
    size_t searched_units; /* the first so many have had their global variables listed */
    AT_VECTOR(Dwarf_Die) functions;
    struct at_address_ranges unit_ranges;
};

/* A variable at a fixed address. A compiler may split one, and then this is a part of it. */
struct at_global {
    uint64_t address, size;
    uint64_t offset; /* of the part in the whole */
    Dwarf_Die variable;
};

void at_debug_init(struct at_debug *debug, struct at_image *image, Dwarf *dwarf);
void at_debug_deinit(struct at_debug *debug);

/* A lasting copy, at one address for equal texts. It is empty if memory ran out. */
const char *at_debug_intern(struct at_debug *debug, struct at_buffer *text);

/* The function whose code holds an address, with all that was inlined into it. */
bool at_debug_function(struct at_debug *debug, uint64_t address, Dwarf_Die *ret);

/* The variable that holds an address. Further units are read only if those read so far lack it. */
bool at_debug_global(struct at_debug *debug, uint64_t address, struct at_global *ret);

/* The namespace or class in which a type is declared. False if there is none. */
bool at_debug_scope(struct at_debug *debug, Dwarf_Die *type, Dwarf_Die *ret);

/* Declares `child`, each child of a DIE in turn. */
#define at_die_for_each_child(child, parent)                                                       \
    for (Dwarf_Die child, *more_ = dwarf_child(parent, &(child)) == 0 ? &(child) : NULL; more_;    \
         more_ = dwarf_siblingof(&(child), &(child)) == 0 ? &(child) : NULL)
