/* The code that a page's rows lead to. */
#pragma once

#include "annotate/annotation.h"
#include "report/writer.h"

enum {
    AT_PAGE_INSTRUCTIONS = 600 /* of a long function */
};

/* A zeroed one is empty. */
struct at_page_code {
    struct at_annotations annotations;
    struct at_map by_start; /* the annotations, by the struct at_code_address of their functions */
};

/* Writes the code of the functions of the rows that were written so far, if `stats` has it. */
AT_MUST_USE struct at_error *at_page_code_write(struct at_page_code *code, struct at_stats *stats,
                                                struct at_writer *writer);
void at_page_code_deinit(struct at_page_code *code);

/* Whether a listing has the instruction of this key. */
bool at_page_code_lists(const struct at_page_code *code, const struct at_key *key);

/* The section of one annotation. Its rows have counts if `stats` is of the branch view. */
void at_annotation_write_page(struct at_writer *writer, const struct at_stats *stats,
                              const struct at_annotation *annotation);
