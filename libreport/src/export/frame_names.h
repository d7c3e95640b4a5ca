/* The functions of a profile's frames, with distinct names for a tool that merges by name. */
#pragma once

#include "sample/session.h"
#include "support/buffer.h"
#include "support/strings.h"

/* Its strings are interned, and all but the name may be NULL. */
struct at_frame_function {
    const char *name, *linkage_name, *file;
    uint64_t line;          /* of its declaration */
    const char *dso;        /* NULL if it was inlined, or has no symbol */
    struct at_image *image; /* likewise */
    uint64_t start;
};

struct at_frame_names;

AT_MUST_USE struct at_error *at_frame_names_create(struct at_strings *strings,
                                                   struct at_frame_names **ret);
void at_frame_names_destroy(struct at_frame_names *names);

/* Gives the index of a frame's function. `site` is NULL for a frame that was inlined. */
AT_MUST_USE struct at_error *at_frame_names_add(struct at_frame_names *names,
                                                const struct at_frame *frame,
                                                const struct at_site *site, size_t *ret_index);

size_t at_frame_names_count(const struct at_frame_names *names);

/* Once all have been added: a function, and its name with what tells it from its namesakes. */
const struct at_frame_function *at_frame_names_get(struct at_frame_names *names, size_t index,
                                                   struct at_buffer *ret_label);
