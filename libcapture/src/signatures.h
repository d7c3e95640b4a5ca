/* The marks by which perf.data is known, and the kinds of file that are mistaken for captures. */
#pragma once

#include "support/base.h"

enum {
    AT_PERF_MAGIC_SIZE = 8
};

/* Whether the bytes start as a perf.data does, in either byte order. */
bool at_perf_has_magic(struct at_span bytes);

/* The offset of the first perf.data header at or after `start`, or SIZE_MAX. */
size_t at_perf_find_header(struct at_span bytes, size_t start);

/* Whether the bytes are an archive or a compressed file, which no option makes a capture. */
bool at_is_packed(struct at_span bytes);

/* A kind of file that is no capture. */
struct at_signature {
    const char *magic, *what, *hint;
    size_t offset; /* of the magic */
};

/* NULL if the bytes have no known signature. They do not start as a perf.data. */
const struct at_signature *at_find_signature(struct at_span bytes);

extern const char at_recording_hint[];
