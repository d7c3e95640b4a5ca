/*
 * Names and paths come from files that anyone may have made. These append one so that it stays
 * text: no escape sequence on a terminal, no formula in a spreadsheet, no invalid UTF-8 in JSON.
 */
#pragma once

#include "support/buffer.h"
#include "support/strings.h"

/* Control characters and invalid UTF-8 become \xNN. */
void at_escape_terminal(struct at_buffer *out, const char *text, size_t length);

/* As for a terminal; quoted where needed, and with an apostrophe ahead of = + - or @. */
void at_escape_csv(struct at_buffer *out, const char *text, size_t length);

/* With its quotes. Invalid UTF-8 becomes U+FFFD. */
void at_escape_json(struct at_buffer *out, const char *text, size_t length);

/* The same without quotes, for a part of a text that ends between two characters. */
void at_escape_json_part(struct at_buffer *out, const char *text, size_t length);

/*
 * Interns a name, which may be NULL, as a JSON report holds it. The kernel cuts a thread's name
 * wherever its room ends, even inside a character. False without memory.
 */
bool at_intern_as_saved(struct at_strings *strings, const char **text);
