#include "listing/lines.h"

struct at_error *at_lines_init(struct at_lines *lines, const struct at_output *output,
                               unsigned workers)
{
    size_t size = workers * sizeof(*lines->workers);
    *lines = (struct at_lines){output, aligned_alloc(AT_CACHE_LINE, size), .count = 0};
    AT_TRY_ALLOC(lines->workers);
    memset(lines->workers, 0, size);
    lines->count = workers;
    return NULL;
}

void at_lines_deinit(struct at_lines *lines)
{
    for (unsigned i = 0; i < lines->count; i++) {
        at_buffer_deinit(&lines->workers[i].text);
        at_buffer_deinit(&lines->workers[i].scratch);
        at_buffer_deinit(&lines->workers[i].held);
        at_arena_deinit(&lines->workers[i].notes);
        free(lines->workers[i].memos);
    }
    free(lines->workers);
}

struct at_line_field *at_lines_add_field(struct at_lines *lines, const char *name)
{
    struct at_line_field *field = &lines->fields[lines->field_count++];
    *field = (struct at_line_field){name, .first = field == lines->fields, .last = true};
    if (!field->first)
        field[-1].last = false;
    return field;
}

struct at_error *at_lines_write_header(struct at_lines *lines)
{
    const struct at_format *format = lines->output->format;
    if (format->header)
        format->header(&lines->workers[0].text, lines->output, lines->fields, lines->field_count);
    return at_lines_flush(lines, 0);
}

void at_lines_append(const struct at_lines *lines, struct at_buffer *out,
                     const struct at_value *values)
{
    const struct at_format *format = lines->output->format;
    for (size_t i = 0, start = 0; i < lines->field_count; i++)
        format->field(out, &lines->fields[i], values[i], &start);
    at_buffer_text(out, format->line_end);
}
