/*
 * The structs and members that loads and stores touch. This is all that other parts use of types/.
 * It may be called from any thread, but takes the image's lock, so callers keep the answers.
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
