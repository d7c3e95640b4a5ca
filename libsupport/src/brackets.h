/* The structure of a demangled name, as far as its brackets and colons show it. */
#pragma once

#include "support/base.h"

/* Stands for what was left out of a name. */
#define AT_ELLIPSIS "..."

/* The length of "operator<<", "operator()" or "->", whose brackets enclose nothing; else 0. */
size_t at_operator_length(const char *text);

/* The length of the bracketed group that starts here; 0 if none does, or it is never closed. */
size_t at_group_length(const char *text);

/* The length of the operator or the group that starts here, and else 1. */
size_t at_token_length(const char *text);
