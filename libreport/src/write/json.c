/* JSON for reports, and JSON Lines for listings. */
#include "write/json.h"

#include "report/escape.h"
#include "write/cells.h"

enum {
    SHORTEST_POOLED = 24,
    TEXT_PART = 1 << 20,
    FIRST_BYTE_PAST_ASCII = 0x80,
};

static void append_words(struct at_buffer *out, const char *words)
{
    at_buffer_char(out, '[');
    while (*words) {
        size_t length = strcspn(words, " ");
        at_escape_json(out, words, length);
        words += length + strspn(words + length, " ");
        if (*words)
            at_buffer_char(out, ',');
    }
    at_buffer_char(out, ']');
}

static void append_value(struct at_buffer *out, struct at_value value)
{
    if (value.type == AT_TYPE_UNKNOWN) {
        at_buffer_text(out, "null");
    } else if (value.type == AT_TYPE_TEXT) {
        at_escape_json(out, value.text, strlen(value.text));
    } else if (value.type == AT_TYPE_WORDS) {
        append_words(out, value.text);
    } else if (value.type == AT_TYPE_ADDRESS) {
        at_buffer_char(out, '"');
        at_append_plain(out, value);
        at_buffer_char(out, '"');
    } else {
        at_append_plain(out, value);
    }
}

static void break_line(struct at_json *json)
{
    at_buffer_char(json->out, '\n');
    at_buffer_fill(json->out, ' ', 2 * (size_t)json->depth);
}

static void begin_item(struct at_json *json, const char *name)
{
    if (json->has_items)
        at_buffer_char(json->out, ',');
    if (json->has_items && json->flat_from)
        at_buffer_char(json->out, ' ');
    if (json->depth && !json->flat_from)
        break_line(json);
    if (name && *name) {
        at_buffer_char(json->out, '"');
        at_buffer_text(json->out, name);
        at_buffer_text(json->out, "\": ");
    }
    json->has_items = true;
}

void at_json_open(struct at_json *json, const char *name, char bracket, bool flat)
{
    begin_item(json, name);
    at_buffer_char(json->out, bracket);
    json->depth++;
    json->has_items = false;
    if (flat && !json->flat_from)
        json->flat_from = json->depth;
}

void at_json_close(struct at_json *json, char bracket)
{
    json->depth--;
    if (json->has_items && !json->flat_from)
        break_line(json);
    if (json->depth < json->flat_from)
        json->flat_from = 0;
    at_buffer_char(json->out, bracket);
    json->has_items = true;
}

/* A baseline's outlines are one text of many megabytes, which is not worth a second copy. */
static void send_text(struct at_json *json, const char *text)
{
    at_buffer_char(json->out, '"');
    do {
        size_t length = strnlen(text, TEXT_PART);
        while ((uint8_t)text[length] >= FIRST_BYTE_PAST_ASCII)
            length++;
        at_escape_json_part(json->out, text, length);
        text += length;
    } while (*text && at_writer_drain(json->writer));
    at_buffer_char(json->out, '"');
}

void at_json_value(struct at_json *json, const char *name, struct at_value value)
{
    begin_item(json, name);
    if (json->writer && value.type == AT_TYPE_TEXT) {
        send_text(json, value.text);
        return;
    }
    if (!json->pool || value.type != AT_TYPE_TEXT || strlen(value.text) < SHORTEST_POOLED) {
        append_value(json->out, value);
        return;
    }
    size_t number;
    json->out->failed |= !at_text_pool_add(json->pool, value.text, &number);
    at_buffer_printf(json->out, "{\"$\":%zu}", number);
}

static bool has_containers(const struct at_column *columns)
{
    at_columns_for_each (column, columns) {
        if (column->members)
            return true;
    }
    return false;
}

static void append_list(struct at_json *json, const struct at_column *column, struct at_value list,
                        struct at_buffer *scratch)
{
    at_json_open(json, column->name, '[', false);
    for (size_t i = 0; i < list.length; i++) {
        const void *row = (const char *)list.rows + i * column->stride;
        if (*column->members->name)
            at_json_object(json, NULL, true, column->members, row, scratch);
        else
            at_json_members(json, column->members, row, scratch);
        if (json->writer && !at_writer_drain(json->writer))
            break;
    }
    at_json_close(json, ']');
}

void at_json_members(struct at_json *json, const struct at_column *columns, const void *row,
                     struct at_buffer *scratch)
{
    at_columns_for_each (column, columns) {
        if (!at_column_is_for(column, AT_FOR_SCRIPTS))
            continue;
        struct at_value value = at_column_value(column, row, scratch);
        if (value.type == AT_TYPE_OBJECT)
            at_json_object(json, column->name, !has_containers(column->members), column->members,
                           value.rows, scratch);
        else if (value.type == AT_TYPE_LIST)
            append_list(json, column, value, scratch);
        else
            at_json_value(json, column->name, value);
    }
}

void at_json_object(struct at_json *json, const char *name, bool flat,
                    const struct at_column *columns, const void *row, struct at_buffer *scratch)
{
    at_json_open(json, name, '{', flat);
    at_json_members(json, columns, row, scratch);
    at_json_close(json, '}');
}

static void begin(struct at_writer *writer)
{
    struct at_json *json = writer->state;
    json->out = &writer->out;
    json->writer = writer;
    at_json_open(json, NULL, '{', false);
    at_json_value(json, "schema", at_count(AT_SCHEMA));
}

static void write_section(struct at_writer *writer, const struct at_section *section)
{
    struct at_json *json = writer->state;
    const struct at_column *columns = section->columns;
    if (section->shape >= AT_SHAPE_FACTS) {
        const void *row = at_section_row(section, 0);
        if (section->name)
            at_json_object(json, section->name, section->shape == AT_SHAPE_RECORD, columns, row,
                           &writer->scratch);
        else
            at_json_members(json, columns, row, &writer->scratch);
        return;
    }
    at_json_open(json, section->name, '[', false);
    const void *row;
    for (size_t i = 0; at_section_next(section, &i, &row) && at_writer_drain(writer);)
        at_json_object(json, NULL, section->shape != AT_SHAPE_ITEMS, columns, row,
                       &writer->scratch);
    at_json_close(json, ']');
}

static void end(struct at_writer *writer)
{
    at_json_close(writer->state, '}');
    at_buffer_char(&writer->out, '\n');
}

const struct at_format at_json_format = {
    .name = "json",
    .audience = AT_FOR_SCRIPTS,
    .holds = AT_HOLDS_TABLES | AT_HOLDS_FACTS,
    .state_size = sizeof(struct at_json),
    .begin = begin,
    .section = write_section,
    .end = end,
};

static void append_field(struct at_buffer *out, const struct at_line_field *field,
                         struct at_value value, size_t *start)
{
    (void)start;
    at_buffer_append(out, field->first ? "{\"" : ",\"", 2);
    at_buffer_text(out, field->name);
    at_buffer_text(out, "\":");
    if (AT_LIKELY(value.type != AT_TYPE_LIST)) {
        append_value(out, value);
        return;
    }
    struct at_json json = {.out = out, .depth = 1, .flat_from = 1};
    struct at_column nameless = *field->column;
    nameless.name = NULL;
    append_list(&json, &nameless, value, NULL);
}

const struct at_format at_jsonl_format = {
    .name = "jsonl",
    .audience = AT_FOR_SCRIPTS,
    .holds = AT_HOLDS_LINES,
    .field = append_field,
    .line_end = "}\n",
    .has_list_fields = true,
};
