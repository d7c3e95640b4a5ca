/* Listings as text. They are too long to measure first, so each field has a fixed width. */
#pragma once

#include "report/format.h"

void at_text_append_titles(struct at_buffer *out, const struct at_output *output,
                           const struct at_line_field *fields, size_t count);
void at_text_append_field(struct at_buffer *out, const struct at_line_field *field,
                          struct at_value value, size_t *start);
