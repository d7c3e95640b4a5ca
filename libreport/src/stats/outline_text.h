/* The outlines of one build as a saved report holds them: a list of strings, and packed numbers. */
#pragma once

#include "sample/builds.h"
#include "support/buffer.h"

typedef AT_VECTOR(const char *) at_outline_strings;

/* Appends to both, which start empty. */
AT_MUST_USE struct at_error *at_outlines_pack(const struct at_build *build,
                                              at_outline_strings *strings, struct at_buffer *data);

/* The strings must live as long as the build. */
AT_MUST_USE struct at_error *at_outlines_unpack(const at_outline_strings *strings, const char *data,
                                                struct at_build *build);
