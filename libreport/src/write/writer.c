#include "support/short_names.h"
#include "write/cells.h"

void at_writer_init(struct at_writer *writer, const struct at_output *output, const char *command)
{
    const struct at_format *format = output->format;
    *writer = (struct at_writer){output, command, .state = calloc(1, format->state_size ?: 1)};
    writer->links = AT_MAP_INIT(struct at_code_address, struct at_page_link);
    if (!writer->state)
        writer->error = at_error_no_memory();
    else if (format->begin)
        format->begin(writer);
}

void at_writer_deinit(struct at_writer *writer)
{
    if (writer->state && writer->output->format->deinit)
        writer->output->format->deinit(writer->state);
    free(writer->state);
    at_buffer_deinit(&writer->out);
    at_buffer_deinit(&writer->scratch);
    at_arena_deinit(&writer->arena);
    at_map_deinit(&writer->links);
    at_error_destroy(writer->error);
}

bool at_output_serves(const struct at_output *output, unsigned audiences)
{
    return !audiences || audiences & output->format->audience;
}

bool at_writer_drain(struct at_writer *writer)
{
    writer->out.failed |= writer->scratch.failed;
    writer->error = writer->error ?: at_output_drain(writer->output, &writer->out);
    return !writer->error;
}

void at_write(struct at_writer *writer, const struct at_section *section)
{
    unsigned audiences = section->only;
    if (section->shape >= AT_SHAPE_FIGURE)
        audiences = AT_FOR_PAGES;
    else if (!audiences && !section->name && section->shape < AT_SHAPE_FACTS)
        audiences = AT_FOR_PEOPLE;
    if (!writer->error && at_output_serves(writer->output, audiences))
        writer->output->format->section(writer, section);
}

void at_write_row(struct at_writer *writer, enum at_shape shape, const char *name,
                  const struct at_column *columns, const void *row)
{
    at_write(writer,
             &(struct at_section){shape, name, .columns = columns, .rows = &row, .count = 1});
}

void at_write_figure(struct at_writer *writer, const char *label, const char *value,
                     const char *detail)
{
    at_write_row(writer, AT_SHAPE_FIGURE, NULL,
                 AT_COLUMNS(AT_DATUM("label", at_text(label)), AT_DATUM("value", at_text(value)),
                            AT_DATUM("detail", at_text(detail))),
                 NULL);
}

AT_PRINTF(2, 0) static const char *keep(struct at_writer *writer, const char *format, va_list list)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_buffer_vprintf(&text, format, list);
    const char *copy = at_arena_printf(&writer->arena, "%s", at_buffer_string(&text));
    writer->out.failed |= text.failed || !copy;
    return copy ?: "";
}

const char *at_writer_printf(struct at_writer *writer, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    const char *text = keep(writer, format, list);
    va_end(list);
    return text;
}

void at_write_prose(struct at_writer *writer, enum at_role role, const char *format, ...)
{
    if (writer->error || !writer->output->format->prose)
        return;
    va_list list;
    va_start(list, format);
    writer->output->format->prose(writer, role, keep(writer, format, list));
    va_end(list);
}

const char *at_writer_short_name(struct at_writer *writer, const char *name)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_append_short_name(&text, name, AT_NAME_IN_PROSE);
    const char *result = at_writer_printf(writer, "%s", at_buffer_string(&text));
    writer->out.failed |= text.failed;
    return result;
}

struct at_error *at_writer_finish(struct at_writer *writer)
{
    if (!writer->error && writer->output->format->end)
        writer->output->format->end(writer);
    if (!at_writer_drain(writer))
        return AT_TAKE(writer->error);
    return at_output_write(writer->output, &writer->out);
}
