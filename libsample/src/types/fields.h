/*
 * The structs and members that loads and stores touch. This is all that other parts use of types/.
 * It may be called from any thread, but takes the image's lock, so callers keep the answers.
 */
#pragma once

#include "support/error.h"
#include "types/layout.h"

/* Both are NULL when it is unknown, and else live as long as their at_fields. */
struct at_field {
    const char *type, *name;
};

/* A global variable, or the part of it that lies at an address. */
struct at_typed_global {
    const struct at_type *type; /* NULL when unknown */
    uint64_t origin;            /* the address that an offset in the type counts from */
};

struct at_fields;

/* It reads nothing yet. NULL without memory. */
struct at_fields *at_fields_create(struct at_image *image);
void at_fields_destroy(struct at_fields *fields);

/* Of the instruction at an address, if it touches so many bytes. */
AT_MUST_USE struct at_error *at_fields_of_code(struct at_fields *fields, uint64_t address,
                                               unsigned width, struct at_field *ret);

AT_MUST_USE struct at_error *at_fields_find_global(struct at_fields *fields, uint64_t address,
                                                   struct at_typed_global *ret);

/* Of some bytes of a global variable, after at_spot_simplify. */
AT_MUST_USE struct at_error *at_fields_of_spot(struct at_fields *fields, struct at_spot spot,
                                               unsigned width, struct at_field *ret);
