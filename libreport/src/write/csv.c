/* CSV: a report's table, or a listing. An object's members become columns under its name. */
#include "report/escape.h"
#include "write/cells.h"

static void append_value(struct at_buffer *out, struct at_value value)
{
    if (value.type == AT_TYPE_TEXT || value.type == AT_TYPE_WORDS)
        at_escape_csv(out, value.text, strlen(value.text));
    else if (value.type != AT_TYPE_UNKNOWN)
        at_append_plain(out, value);
}

static bool is_written(const struct at_column *column)
{
    return at_column_is_for(column, AT_FOR_SCRIPTS) && (!column->stride || column->flatten);
}

/* Here and below, every field is followed by a comma, and the last then becomes the line's end. */
static void end_line(struct at_buffer *out)
{
    if (out->size)
        out->data[out->size - 1] = '\n';
}

static void append_names(struct at_buffer *out, const struct at_column *columns, const char *object)
{
    at_columns_for_each (column, columns) {
        if (is_written(column) && column->members && !column->stride)
            append_names(out, column->members, column->name);
        else if (is_written(column))
            at_buffer_printf(out, "%s%s%s,", object ?: "", object ? "_" : "", column->name);
    }
}

/* Without a row, every field is empty. */
static void append_fields(struct at_writer *writer, const struct at_column *columns,
                          const void *row)
{
    at_columns_for_each (column, columns) {
        if (!is_written(column))
            continue;
        struct at_value value = row ? at_column_value(column, row, &writer->scratch) : AT_UNKNOWN;
        if (column->members && !column->stride) {
            append_fields(writer, column->members, value.rows);
            continue;
        }
        if (value.type == AT_TYPE_LIST)
            value = column->flatten(&(struct at_cell_ref){column, row, row, &writer->scratch});
        append_value(&writer->out, value);
        at_buffer_char(&writer->out, ',');
    }
}

static void write_section(struct at_writer *writer, const struct at_section *section)
{
    if (section->shape != AT_SHAPE_TABLE)
        return;
    append_names(&writer->out, section->columns, NULL);
    end_line(&writer->out);
    const void *row;
    for (size_t i = 0; at_section_next(section, &i, &row) && at_writer_drain(writer);) {
        append_fields(writer, section->columns, row);
        end_line(&writer->out);
    }
}

static void append_header(struct at_buffer *out, const struct at_output *output,
                          const struct at_line_field *fields, size_t count)
{
    (void)output;
    for (size_t i = 0; i < count; i++)
        at_buffer_printf(out, "%s,", fields[i].name);
    end_line(out);
}

static void append_field(struct at_buffer *out, const struct at_line_field *field,
                         struct at_value value, size_t *start)
{
    (void)start;
    if (!field->first)
        at_buffer_char(out, ',');
    append_value(out, value);
}

const struct at_format at_csv_format = {
    .name = "csv",
    .audience = AT_FOR_SCRIPTS,
    .holds = AT_HOLDS_TABLES | AT_HOLDS_LINES,
    .section = write_section,
    .header = append_header,
    .field = append_field,
    .line_end = "\n",
};
