/* A form says how the value of an attribute is encoded. */
#pragma once

#include "dwarf/encodings.h"

/* What the size of a form can depend on. */
struct at_encoding {
    uint16_t version;
    uint8_t offset_size, address_size;
};

enum {
    AT_VARIABLE_SIZE = -1
};

/* As it is stored: an index or an offset is not yet followed. Form 0 means that there is none. */
struct at_form_value {
    unsigned form;
    uint64_t number;
    const char *text; /* of DW_FORM_string */
};

/* In bytes, or AT_VARIABLE_SIZE. */
int at_form_size(unsigned form, struct at_encoding encoding);

/* Blocks are stepped over. An unknown form fails the cursor, since its size is unknown too. */
struct at_form_value at_form_read(struct at_cursor *cursor, unsigned form,
                                  struct at_encoding encoding);

bool at_form_is_constant(unsigned form);
