/* Text for people: prose, tables that fit the terminal, and labelled facts. */
#include "report/escape.h"
#include "report/numbers.h"
#include "write/cells.h"
#include "write/grid.h"
#include "write/text_lines.h"

enum {
    USUAL_WIDTH = 100, /* for facts, where there is no terminal to fit */
    INDENT = 2,
    VALUE_COLUMN = 24,
};

struct text {
    bool started;  /* something has been written */
    bool in_notes; /* and the last of it was a note */
    struct at_buffer cell;
};

static void deinit(void *state)
{
    at_buffer_deinit(&((struct text *)state)->cell);
}

/* A `quoted command` counts as one word where a line has room for it, so that it can be copied. */
static size_t word_length(const char *text, size_t room)
{
    const char *quote = *text == '`' ? strchr(text + 1, '`') : NULL;
    size_t whole = quote ? (size_t)(quote - text) + strcspn(quote, " ") : SIZE_MAX;
    return quote && whole <= room ? whole : strcspn(text, " ");
}

/* The line so far is `indent` wide. A word that is longer than a line stays whole. */
static void append_wrapped(struct at_buffer *out, const char *text, size_t indent, size_t width)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer safe = {0};
    at_escape_terminal(&safe, text, strlen(text));
    const char *word = at_buffer_string(&safe);
    for (size_t column = indent; *word; word += strspn(word, " ")) {
        size_t length = word_length(word, width - AT_MIN(indent, width));
        if (column > indent) {
            bool fits = column + 1 + length <= width;
            at_buffer_char(out, fits ? ' ' : '\n');
            at_buffer_fill(out, ' ', fits ? 0 : indent);
            column = fits ? column + 1 : indent;
        }
        at_buffer_append(out, word, length);
        column += length;
        word += length;
    }
    out->failed |= safe.failed;
}

static void append_line(struct at_writer *writer, size_t indent, const char *line)
{
    at_buffer_fill(&writer->out, ' ', indent);
    at_escape_terminal(&writer->out, line, strlen(line));
    at_buffer_char(&writer->out, '\n');
}

/* A terminal wraps a long line by itself, and a line that fits keeps its spacing. */
static void append_sentence(struct at_writer *writer, size_t indent, const char *line)
{
    if (writer->output->width || indent + strlen(line) <= AT_PIPED_WIDTH) {
        append_line(writer, indent, line);
        return;
    }
    at_buffer_fill(&writer->out, ' ', indent);
    append_wrapped(&writer->out, line, indent, AT_PIPED_WIDTH);
    at_buffer_char(&writer->out, '\n');
}

/* Leaves an empty line after what came before. `heading` may be NULL. */
static void begin_paragraph(struct at_writer *writer, const char *heading, enum at_style style)
{
    struct text *text = writer->state;
    at_buffer_text(&writer->out, text->started ? "\n" : "");
    text->started = true;
    text->in_notes = false;
    if (!heading)
        return;
    at_style_append(&writer->out, writer->output, style);
    if (writer->output->width || strlen(heading) > AT_PIPED_WIDTH)
        append_wrapped(&writer->out, heading, 0, at_output_limit(writer->output));
    else
        at_escape_terminal(&writer->out, heading, strlen(heading));
    at_style_append(&writer->out, writer->output, AT_STYLE_PLAIN);
    at_buffer_char(&writer->out, '\n');
}

static void write_prose(struct at_writer *writer, enum at_role role, const char *line)
{
    static const enum at_style styles[] = {AT_STYLE_BOLD, AT_STYLE_GOOD, AT_STYLE_BAD,
                                           AT_STYLE_BOLD};
    struct text *text = writer->state;
    if (role == AT_ROLE_VERDICT) {
        begin_paragraph(writer, line, styles[writer->tone]);
    } else if (role == AT_ROLE_DETAIL || role == AT_ROLE_CAVEAT) {
        append_sentence(writer, INDENT, line);
    } else if (role == AT_ROLE_NOTE) {
        if (!text->in_notes)
            begin_paragraph(writer, NULL, AT_STYLE_PLAIN);
        text->in_notes = true;
        append_sentence(writer, 0, line);
    }
}

/* NULL if the value is unknown. */
static const char *spell(struct at_writer *writer, const struct at_section *section,
                         const struct at_column *column, const void *row)
{
    struct at_buffer *cell = &((struct text *)writer->state)->cell;
    cell->size = 0;
    const char *text =
        at_append_look(cell, writer, section, column, row) ? at_buffer_string(cell) : NULL;
    writer->out.failed |= cell->failed;
    return text;
}

/* A fact that is unknown is left out. */
static void write_facts(struct at_writer *writer, const struct at_section *section, const void *row)
{
    struct at_buffer *out = &writer->out;
    const char *title = section->title;
    at_columns_for_each (column, section->columns) {
        bool shown = at_column_is_for(column, AT_FOR_TEXT);
        const char *text = shown ? spell(writer, section, column, row) : NULL;
        if (!text || !*text)
            continue;
        if (title)
            begin_paragraph(writer, AT_TAKE(title), AT_STYLE_BOLD);
        if (column->look == AT_LOOK_COMMAND) {
            at_buffer_printf(out, "%*s%s:\n", INDENT, "", column->title);
            append_line(writer, 2 * INDENT, text);
            continue;
        }
        at_buffer_printf(out, "%*s%-*s ", INDENT, "", VALUE_COLUMN - INDENT - 1, column->title);
        append_wrapped(out, text, VALUE_COLUMN, writer->output->width ?: USUAL_WIDTH);
        at_buffer_char(out, '\n');
    }
}

static void add_row(struct at_grid *grid, struct at_writer *writer,
                    const struct at_section *section, const void *row)
{
    bool is_rest = row == section->rest;
    const char *label =
        is_rest ? at_writer_printf(writer, "(%s more)", at_format_count(section->folded).text)
                : NULL;
    at_columns_for_each (column, grid->columns->items) {
        const char *text = spell(writer, section, column, row);
        if (is_rest && column->is_key)
            text = AT_TAKE(label) ?: "";
        else if (section->shape == AT_SHAPE_LISTING)
            text = text ?: "";
        at_grid_add(grid, is_rest ? AT_STYLE_DIM : at_column_style(column, row), text ?: "-");
    }
}

static void write_table(struct at_writer *writer, const struct at_section *section)
{
    struct at_columns chosen;
    at_choose_columns(writer, section, &chosen);
    bool has_rows = chosen.count && (section->count || (section->rest && section->folded));
    if (!has_rows && !section->footer)
        return;
    begin_paragraph(writer, section->title, AT_STYLE_BOLD);
    if (has_rows) {
        AT_AUTO(at_grid_deinit) struct at_grid grid = {.columns = &chosen};
        at_columns_for_each (column, chosen.items)
            at_grid_add(&grid, AT_STYLE_DIM, column->title);
        const void *row;
        for (size_t i = 0; at_section_next(section, &i, &row);)
            add_row(&grid, writer, section, row);
        at_grid_append(&writer->out, writer->output, &grid);
    }
    if (section->footer)
        append_sentence(writer, INDENT, section->footer);
}

static void write_section(struct at_writer *writer, const struct at_section *section)
{
    at_write_for_reading(writer, section, write_table, write_facts);
}

const struct at_format at_text_format = {
    .name = "text",
    .audience = AT_FOR_TEXT,
    .holds = AT_HOLDS_TABLES | AT_HOLDS_FACTS | AT_HOLDS_LINES | AT_HOLDS_FOREIGN,
    .usual_rows = 20,
    .state_size = sizeof(struct text),
    .section = write_section,
    .prose = write_prose,
    .deinit = deinit,
    .header = at_text_append_titles,
    .field = at_text_append_field,
    .line_end = "\n",
};
