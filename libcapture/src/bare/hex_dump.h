/* Memory that a debugger or a dump tool printed as hex, with whatever it printed around that. */
#pragma once

#include "support/buffer.h"

struct at_hex_dump {
    struct at_buffer bytes;
    bool has_address;
    uint64_t address; /* of the first byte */
};

/* Whether the start of a text, which is not in UTF-16, is mostly such lines. */
bool at_is_hex_dump(struct at_span text);

/* A hole in the addresses, or a line that cannot be read, is an error. */
AT_MUST_USE struct at_error *at_hex_dump_init(struct at_hex_dump *dump, const char *name,
                                              struct at_span text);
void at_hex_dump_deinit(struct at_hex_dump *dump);
