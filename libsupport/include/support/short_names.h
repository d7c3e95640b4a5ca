/* C++ and Rust names as people are shown them, and as they type them back. */
#pragma once

#include "support/buffer.h"

enum {
    AT_NAME_IN_PROSE = 60 /* the width of a name in a sentence */
};

/*
 * Appends a name in at most `width` bytes. Template arguments collapse first, from the inside out,
 * then the parameters of its scopes, and then its outer scopes go. Its own name stays whole, with
 * whatever follows that, such as "+0x14", even if the result is then too long.
 */
void at_append_short_name(struct at_buffer *out, const char *name, size_t width);

/* The length of the shortest that at_append_short_name can make of a name. */
size_t at_shortest_name_length(const char *name);

/* Appends a list such as "(int, std::vector<int>&) const" without scopes and template arguments. */
void at_append_short_parameters(struct at_buffer *out, const char *parameters);

/*
 * Whether a function's name is the one that a user means by `pattern`: the name itself, with any of
 * its template arguments left out, as text shows it, or a glob.
 */
bool at_name_matches(const char *pattern, const char *name);

/*
 * The same for a pattern that may end in what tells namesakes apart: "(int) const", " (a.c)" or
 * " at 0x4a10". Returns that end, which is empty if there is none, or NULL for another name.
 */
const char *at_name_qualifier(const char *pattern, const char *name);

/* Reads a qualifier such as " at 0x4a10". False for any other. */
bool at_qualifier_address(const char *qualifier, uint64_t *ret);
