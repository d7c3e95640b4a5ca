/*
 * The structs and members that loads and stores touch. This is all that other parts use of types/.
 * It may be called from any thread, but takes the image's lock, so callers keep the answers.
 *
 * A global variable is found by the sample's data address. For all else, the analysis starts from
 * the variables that the debug information places in registers and on the stack, and follows those
 * pointers through the function's copies, loads, stores, indexing and loops (flow.h).
 *
 * The type is the outermost one that the function knows of, so one member can appear both as
 * corner.x of struct shape and as x of struct point. An inherited member is named like the class's
 * own, and an array's element that is a struct is the type itself. Types are taken as declared:
 * where code casts a pointer and no variable has the new type, or where the linker folded identical
 * functions, the answer has the declared type of the code that was kept.
 *
 * Where a variable points to a whole node of libstdc++'s maps, sets and lists, the value in it is
 * named by its own members. An iterator points only to the node's links, so the value's fields are
 * usually unknown in a loop over such a container. A field is also unknown for:
 *
 * - arrays of numbers or pointers that are in no struct, saved registers, and structs on the stack
 *   of C++ functions that are not reached through a pointer;
 * - code that has only a void or char pointer, such as memcpy and GCC's out-of-line atomics, unless
 *   it touches a global;
 * - bytes outside the pointer's type, as after container_of, unless the function steps through an
 *   array of that type;
 * - a class that the compilation unit only declares (clang's -fstandalone-debug describes them
 *   all), virtual bases, split DWARF, AArch32 code, and SVE accesses to anything but globals.
 */
#pragma once

#include "support/error.h"
#include "types/layout.h"

/* Both are NULL when it is unknown, and else live as long as their reader. */
struct at_field_name {
    const char *type, *name;
};

/* A global variable, or the part of it that lies at an address. */
struct at_typed_global {
    const struct at_data_type *type; /* NULL when unknown */
    uint64_t origin;                 /* the address that an offset in the type counts from */
};

struct at_field_reader;

/* It reads nothing yet. NULL without memory. */
struct at_field_reader *at_field_reader_create(struct at_image *image);
void at_field_reader_destroy(struct at_field_reader *fields);

/* Of the instruction at an address, if it touches so many bytes. */
AT_MUST_USE struct at_error *at_field_reader_of_code(struct at_field_reader *fields,
                                                     uint64_t address, unsigned width,
                                                     struct at_field_name *ret);

AT_MUST_USE struct at_error *at_field_reader_find_global(struct at_field_reader *fields,
                                                         uint64_t address,
                                                         struct at_typed_global *ret);

/* Of some bytes of a global variable, after at_spot_simplify. */
AT_MUST_USE struct at_error *at_field_reader_of_spot(struct at_field_reader *fields,
                                                     struct at_spot spot, unsigned width,
                                                     struct at_field_name *ret);
