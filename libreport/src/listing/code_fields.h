/* The readers of the fields that describe a sample's code. Their row is a site, unless noted. */
#pragma once

#include "listing/code_texts.h"
#include "report/column.h"

/* Function and offset; else binary and address; else the address alone. */
void at_append_location(struct at_buffer *out, const struct at_site *site);

/* The file's name, without its folders, and the line. */
void at_append_source_line(struct at_buffer *out, const char *file, uint32_t line);

/*
 * Every frame of the inline stack at a site, the innermost first. They are kept in `storage`, which
 * must be empty.
 */
size_t at_site_frames(const struct at_site *site, struct at_buffer *storage,
                      const struct at_frame **ret);

at_getter at_read_source_line;

/* These three take a sample. */
at_getter at_read_location;
at_getter at_read_target_location;
at_getter at_read_instruction;

at_getter at_read_source_text;

/* As a list of at_frame_columns, and as text. */
at_getter at_read_inline_stack;
at_getter at_flatten_inline_stack;
extern const struct at_column at_frame_columns[];
