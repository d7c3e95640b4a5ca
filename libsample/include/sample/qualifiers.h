/* What follows a function's name to tell it from its namesakes, in text and in --symbol. */
#pragma once

#include "sample/image.h"
#include "support/buffer.h"

/*
 * Appends what a function's name lacks of its linkage name: "(int, char*) const" or
 * "() [clone .cold]". That is nothing for a name that is not C++.
 */
void at_append_full_parameters(struct at_buffer *out, const char *linkage_name);

/* The same without scopes and template arguments. */
void at_append_parameters(struct at_buffer *out, const char *linkage_name);

/* Appends " (a.c)" for the function that starts at an address, or nothing if that is unknown. */
void at_append_file_qualifier(struct at_buffer *out, struct at_image *image, uint64_t start);

/* Whether a qualifier gives these parameters, briefly or in full. */
bool at_has_parameters(const char *linkage_name, const char *qualifier);

/* Whether a word of --symbol selects a function. Its image may be NULL. */
bool at_function_is_named(struct at_image *image, const struct at_symbol *function,
                          const char *word);
