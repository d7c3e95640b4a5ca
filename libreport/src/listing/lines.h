/* The lines that each worker of a listing has formatted and not yet written. */
#pragma once

#include "report/format.h"
#include "support/parallel.h"
#include "support/strings.h"

struct at_worker_lines {
    _Alignas(AT_CACHE_LINE) struct at_buffer text;
    struct at_buffer scratch;
    struct at_buffer held; /* samples that are formatted later */
    struct at_arena notes;
    struct at_memo *memos;
};

struct at_lines {
    const struct at_output *output;
    struct at_worker_lines *workers;
    unsigned count;
    struct at_line_field fields[AT_MOST_COLUMNS];
    size_t field_count;
};

AT_MUST_USE struct at_error *at_lines_init(struct at_lines *lines, const struct at_output *output,
                                           unsigned workers);
void at_lines_deinit(struct at_lines *lines);

/* Adds a field to the end of every line, and returns it. */
struct at_line_field *at_lines_add_field(struct at_lines *lines, const char *name);

/* The line of names, if the format has one. */
AT_MUST_USE struct at_error *at_lines_write_header(struct at_lines *lines);

/* A whole line, with a value for each field. */
void at_lines_append(const struct at_lines *lines, struct at_buffer *out,
                     const struct at_value *values);

static inline AT_MUST_USE struct at_error *at_lines_flush(struct at_lines *lines, unsigned worker)
{
    AT_TRY(at_buffer_check(&lines->workers[worker].scratch));
    return at_output_write(lines->output, &lines->workers[worker].text);
}
