/* A tar file, written as it grows, and a gzip file. Equal members give equal bytes. */
#pragma once

#include "report/output.h"

/* With `output` set and the rest zeroed, it is empty. */
struct at_tar {
    const struct at_output *output;
    struct archive *archive; /* NULL until the first member */
    struct at_error *error;  /* of the output */
};

void at_tar_deinit(struct at_tar *tar);

AT_MUST_USE struct at_error *at_tar_add_file(struct at_tar *tar, const char *name,
                                             struct at_span bytes);
AT_MUST_USE struct at_error *at_tar_add_link(struct at_tar *tar, const char *name,
                                             const char *target);

/* There must be a member. */
AT_MUST_USE struct at_error *at_tar_finish(struct at_tar *tar);

/* Writes bytes as a gzip file, which has no time in it. */
AT_MUST_USE struct at_error *at_write_gzip(const struct at_output *output, struct at_span bytes);
