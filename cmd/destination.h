/*
 * Standard output, or what -o names. An ordinary file is written beside its target and renamed when
 * whole. Anything else, such as a pipe, a device or /dev/stdout, is written through.
 */
#pragma once

#include <sys/stat.h>

#include "options.h"
#include "report/format.h"

struct destination {
    struct at_output output;
    char *target, *draft; /* both NULL unless a rename is due */
    bool replaces;        /* a regular file, which `old` describes */
    struct stat old;
};

AT_MUST_USE struct at_error *destination_init(struct destination *destination,
                                              const struct options *options);

/* Fails if the output would replace this input, which may be NULL. */
AT_MUST_USE struct at_error *destination_spare(const struct destination *destination,
                                               const char *input);

/* Puts the file in place. */
AT_MUST_USE struct at_error *destination_commit(struct destination *destination);

/* Removes a file that was not committed. */
void destination_deinit(struct destination *destination);

/* "text, csv, json" for the formats that hold this kind of output. */
void format_names_append(struct at_buffer *out, unsigned holding);
