/*
 * The disassembly and source text of the rows that are shown. Each is made once, on whichever
 * thread asks first, and lives as long as this. A function that gives NULL has no text to give.
 */
#pragma once

#include "sample/disassembler.h"
#include "sample/source_lines.h"
#include "sample/stream.h"

struct at_code_texts {
    const struct at_session *session;
    pthread_mutex_t lock;                 /* guards the rest */
    struct at_disassembler *disassembler; /* from its first use */
    struct at_map instructions;
    struct at_source_lines lines;
    struct at_arena arena;
    struct at_warnings warnings; /* of text that is missing */
    struct at_error *error;      /* the first, after which there are no more texts */
};

void at_code_texts_init(struct at_code_texts *texts, const struct at_session *session);
void at_code_texts_deinit(struct at_code_texts *texts);

/* Gives the first error, if there was one, and else adds to `warnings` unless that is NULL. */
AT_MUST_USE struct at_error *at_code_texts_finish(struct at_code_texts *texts,
                                                  struct at_warnings *warnings);

/* Of the instruction at a sample's address. Of exceptions, only a fault has one. */
const char *at_code_texts_instruction(struct at_code_texts *texts, const struct at_sample *sample);

/* Without its indentation. `file` may be NULL. */
const char *at_code_texts_line(struct at_code_texts *texts, struct at_image *image,
                               const char *file, uint32_t line);
