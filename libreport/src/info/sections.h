/* The parts of `info`, whose rows are so unlike each other that each lists its own facts. */
#pragma once

#include "report/health.h"

/* Starts the report with its verdict: a word for scripts, and a sentence. */
void at_info_write_verdict(struct at_writer *writer, const char *word, enum at_tone tone,
                           const char *sentence);

/* Each warning with its cure, for text. */
void at_info_write_problems(struct at_writer *writer, const struct at_warnings *warnings);

void at_info_write_facts(struct at_writer *writer, const char *name, const char *title,
                         const struct at_column *facts);

/* Rows that all have the same facts. Start with {writer, name, title}. */
struct at_info_list {
    struct at_writer *writer;
    const char *name, *title;
    enum at_shape shape;
    struct at_columns columns;
    AT_VECTOR(const struct at_value *) all, listed;
};

/* Text folds all but the first few rows, and makes more room for `notable` ones. */
void at_info_list_add(struct at_info_list *list, bool notable, const struct at_column *facts);

/* Writes the list and frees it. */
void at_info_list_finish(struct at_info_list *list);
