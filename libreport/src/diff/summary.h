/* The verdict of `diff` in sentences. */
#pragma once

#include "diff/change.h"

/* "function", "branches", "rows" */
const char *at_diff_noun(const struct at_diff_table *table, uint64_t count);

/* The verdict on everything in one sentence, and a page's figures. */
void at_diff_write_verdict(const struct at_diff *diff, struct at_writer *writer);

/* What was read, and what the verdict rests on. */
void at_diff_write_notes(const struct at_diff *diff, struct at_writer *writer);
