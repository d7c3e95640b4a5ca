/* One line of memory as a debugger or a dump tool prints it. */
#pragma once

#include "support/base.h"

enum {
    AT_HEX_LINE_BYTES = 512
};

enum at_hex_line_type {
    AT_HEX_OTHER, /* a prompt, a heading or a message */
    AT_HEX_BLANK,
    AT_HEX_REPEAT,        /* "*": the line before, again and again up to the next address */
    AT_HEX_ADDRESSED,     /* an address and values */
    AT_HEX_PLAIN,         /* values alone */
    AT_HEX_BAD_ADDRESSED, /* it has an address, and what follows cannot be read */
    AT_HEX_BAD_PLAIN,
    AT_HEX_LINE_TYPES,
};

struct at_hex_line {
    enum at_hex_line_type type;
    uint64_t address; /* of a plain line, its first value */
    size_t width;     /* of a value, in bytes */
    size_t size;
    uint8_t bytes[AT_HEX_LINE_BYTES]; /* in the order of their digits */
    /* Whether its column of characters shows that values are words, or that they are not. */
    bool shows_words, shows_bytes;
};

/* `text` has no line end. */
void at_hex_line_parse(struct at_span text, struct at_hex_line *ret);

/* Turns values of `width` bytes from the order of their digits into that of memory. */
void at_hex_swap(uint8_t *bytes, size_t size, size_t width);
