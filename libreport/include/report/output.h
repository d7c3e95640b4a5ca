/* Where a report goes, and in which format. */
#pragma once

#include "support/buffer.h"

struct at_output {
    int fd;
    const char *name; /* for messages */
    const struct at_format *format;
    unsigned width; /* of the terminal; 0 if there is none */
    bool colour;
};

enum {
    AT_PIPED_WIDTH = 160
};

/* The columns that text may take. */
static inline unsigned at_output_limit(const struct at_output *output)
{
    return output->width ?: AT_PIPED_WIDTH;
}

/* Writes the buffer's contents and empties it. Fails too if the buffer ran out of memory. */
AT_MUST_USE struct at_error *at_output_write(const struct at_output *output,
                                             struct at_buffer *buffer);

/* The same once the buffer is large, so that a long report needs little memory. */
AT_MUST_USE struct at_error *at_output_drain(const struct at_output *output,
                                             struct at_buffer *buffer);
