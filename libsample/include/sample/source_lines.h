/* Single lines of the source files that binaries name. */
#pragma once

#include "sample/image.h"
#include "support/warnings.h"

/* It belongs to one thread at a time. */
struct at_source_lines {
    struct at_map files;
    struct at_arena arena;
};

void at_source_lines_init(struct at_source_lines *lines);
void at_source_lines_deinit(struct at_source_lines *lines);

/*
 * The text of a line, which lives as long as `lines`; NULL if the file is not at hand or is too
 * short. Tabs become spaces, and a very long line is cut.
 */
AT_MUST_USE struct at_error *at_source_lines_get(struct at_source_lines *lines,
                                                 struct at_image *image, const char *file,
                                                 uint32_t line, const char **ret);

/* Says why a line of this file has no text, unless that was already said of another file. */
void at_warn_of_source(struct at_warnings *warnings, struct at_image *image, const char *file);
