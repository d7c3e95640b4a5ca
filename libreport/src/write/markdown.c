/*
 * GitHub's Markdown, for a pull-request comment. GitHub finds mentions, issue numbers and emoji
 * after it has parsed the text, so a backslash does not stop them. Only a code span does, and every
 * word that is not plainly prose goes in one.
 */
#include <ctype.h>

#include "report/escape.h"
#include "report/numbers.h"
#include "support/short_names.h"
#include "write/cells.h"

enum {
    LONGEST_NAME = 60,   /* in a table, in bytes */
    LONGEST_WORD = 120,  /* in prose */
    SHORTEST_COMMIT = 7, /* hex digits that GitHub takes for a commit */
    MOST_WARNINGS = 10,
};

enum block {
    NO_BLOCK,
    PARAGRAPH,
    DETAILS,
    NOTES,
    WARNINGS,
};

struct markdown {
    enum block last;
    size_t warnings;
    struct at_buffer cell, safe;
};

/* A part of a string. */
struct words {
    const char *text;
    size_t length;
};

static void deinit(void *state)
{
    struct markdown *markdown = state;
    at_buffer_deinit(&markdown->cell);
    at_buffer_deinit(&markdown->safe);
}

/* The result lasts until the next call, and has no line break or other control character. */
static const char *make_safe(struct at_writer *writer, const char *text)
{
    struct at_buffer *safe = &((struct markdown *)writer->state)->safe;
    safe->size = 0;
    at_escape_terminal(safe, text, strlen(text));
    const char *result = at_buffer_string(safe);
    writer->out.failed |= safe->failed;
    return result;
}

static size_t longest_backtick_run(struct words words)
{
    size_t longest = 0, run = 0;
    for (size_t i = 0; i < words.length; i++) {
        run = words.text[i] == '`' ? run + 1 : 0;
        longest = AT_MAX(longest, run);
    }
    return longest;
}

/* A table's row is split at its bars before any code span is seen. */
static void append_verbatim(struct at_buffer *out, const char *text, const char *end, bool in_table)
{
    for (; text < end; text++) {
        if (*text == '|' && in_table)
            at_buffer_char(out, '\\');
        at_buffer_char(out, *text);
    }
}

static const char *start_of_character(const char *text)
{
    while ((*text & 0xc0) == 0x80)
        text--;
    return text;
}

/* Text that is longer than `longest` loses its middle, since both ends tell it from others. */
static void append_span(struct at_buffer *out, struct words words, size_t longest, bool in_table)
{
    const char *text = words.text, *end = text + words.length;
    size_t fence = longest_backtick_run(words) + 1;
    bool padded = fence > 1 || *text == ' ';
    at_buffer_fill(out, '`', fence);
    at_buffer_fill(out, ' ', padded);
    if (words.length > longest) {
        append_verbatim(out, text, start_of_character(text + longest / 2), in_table);
        at_buffer_text(out, "...");
        text = start_of_character(end - longest / 2 + strlen("..."));
    }
    append_verbatim(out, text, end, in_table);
    at_buffer_fill(out, ' ', padded);
    at_buffer_fill(out, '`', fence);
}

static void append_code(struct at_buffer *out, struct words words, bool in_table)
{
    append_span(out, words, in_table ? LONGEST_NAME : LONGEST_WORD, in_table);
}

/* A function's own name may take more room than other names. */
static void append_function(struct at_buffer *out, const char *name, bool in_table)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer brief = {0};
    at_append_short_name(&brief, name, LONGEST_NAME);
    const char *text = at_buffer_string(&brief);
    append_span(out, (struct words){text, strlen(text)}, LONGEST_WORD, in_table);
    out->failed |= brief.failed;
}

static bool may_be_commit(struct words word)
{
    size_t digits = 0;
    for (size_t i = 0; i < word.length && digits < SHORTEST_COMMIT; i++)
        digits = isxdigit((unsigned char)word.text[i]) ? digits + 1 : 0;
    return digits == SHORTEST_COMMIT;
}

/* Letters and numbers as people write them: "wrong-path", "CPU's", "+1,200", "3.5-4.1%". */
static bool is_prose(struct words word)
{
    for (size_t i = 0; i < word.length; i++) {
        unsigned char c = (unsigned char)word.text[i];
        bool after_letter = i > 0 && isalpha((unsigned char)word.text[i - 1]);
        bool before_digit = i + 1 < word.length && isdigit((unsigned char)word.text[i + 1]);
        bool in_number = strchr("+-.,", c) && before_digit && !after_letter;
        bool in_word = strchr("-'", c) && after_letter && !before_digit;
        if (!isalnum(c) && c != '%' && !in_number && !in_word)
            return false;
    }
    return word.length <= LONGEST_WORD && !may_be_commit(word);
}

static const char closing_marks[] = ".,;:?)";

/* At the start of a line, "1." would open a list. */
static void append_word(struct at_buffer *out, struct words word, bool is_first, bool in_table)
{
    size_t start = word.text[0] == '(', end = word.length;
    while (end > start && strchr(closing_marks, word.text[end - 1]))
        end--;
    struct words core = {word.text + start, end - start};
    bool opens_list = is_first && end < word.length && strspn(word.text, "0123456789") == end;
    if (!core.length || opens_list) {
        append_code(out, word, in_table);
    } else if (is_prose(core)) {
        at_buffer_append(out, word.text, word.length);
    } else {
        at_buffer_append(out, word.text, start);
        append_code(out, core, in_table);
        at_buffer_append(out, word.text + end, word.length - end);
    }
}

/* Warnings put a command in backticks. Returns the end of one that starts here, or NULL.
 */
static const char *append_command(struct at_buffer *out, const char *text)
{
    const char *quote = text[0] == '`' ? strchr(text + 1, '`') : NULL;
    if (!quote || quote == text + 1)
        return NULL;
    size_t marks = strspn(quote + 1, closing_marks);
    const char *end = quote + 1 + marks;
    if (*end && *end != ' ')
        return NULL;
    append_code(out, (struct words){text + 1, (size_t)(quote - text - 1)}, false);
    at_buffer_append(out, quote + 1, marks);
    return end;
}

static void append_prose(struct at_writer *writer, const char *line, bool in_table)
{
    bool has_commands = ((const struct markdown *)writer->state)->last == WARNINGS;
    const char *text = make_safe(writer, line);
    for (bool is_first = true; *(text += strspn(text, " ")); is_first = false) {
        at_buffer_fill(&writer->out, ' ', !is_first);
        const char *end = has_commands ? append_command(&writer->out, text) : NULL;
        if (!end) {
            end = text + strcspn(text, " ");
            append_word(&writer->out, (struct words){text, (size_t)(end - text)}, is_first,
                        in_table);
        }
        text = end;
    }
}

/* Lines of one kind are one list, and anything else starts after an empty line. */
static void begin_block(struct at_writer *writer, enum block block)
{
    struct markdown *markdown = writer->state;
    if (markdown->last != NO_BLOCK && (block != markdown->last || block == PARAGRAPH))
        at_buffer_char(&writer->out, '\n');
    if (block == WARNINGS && markdown->last != WARNINGS)
        at_buffer_text(&writer->out, "#### Warnings\n\n");
    markdown->last = block;
}

static void write_line(struct at_writer *writer, enum block block, const char *opening,
                       const char *line, const char *closing)
{
    begin_block(writer, block);
    at_buffer_text(&writer->out, opening);
    append_prose(writer, line, false);
    at_buffer_printf(&writer->out, "%s\n", closing);
}

static void write_prose(struct at_writer *writer, enum at_role role, const char *line)
{
    struct markdown *markdown = writer->state;
    if (role == AT_ROLE_VERDICT)
        write_line(writer, PARAGRAPH, "**", line, "**");
    else if (role == AT_ROLE_DETAIL || role == AT_ROLE_CAVEAT)
        write_line(writer, DETAILS, "- ", line, "");
    else if (role == AT_ROLE_NOTE) /* Another bullet keeps them a list of their own. */
        write_line(writer, NOTES, "* ", line, "");
    else if (role == AT_ROLE_WARNING && markdown->warnings++ < MOST_WARNINGS)
        write_line(writer, WARNINGS, "- ", line, "");
}

static void end(struct at_writer *writer)
{
    size_t warnings = ((const struct markdown *)writer->state)->warnings;
    if (warnings > MOST_WARNINGS)
        write_line(writer, WARNINGS, "- ",
                   at_writer_printf(writer, "and %zu more", warnings - MOST_WARNINGS), "");
}

/* NULL if the value is unknown. */
static const char *spell(struct at_writer *writer, const struct at_section *section,
                         const struct at_column *column, const void *row)
{
    struct at_buffer *cell = &((struct markdown *)writer->state)->cell;
    cell->size = 0;
    bool known = at_append_look(cell, writer, section, column, row);
    const char *text = at_buffer_string(cell);
    writer->out.failed |= cell->failed;
    return known ? text : NULL;
}

static void append_value(struct at_writer *writer, const struct at_column *column, const char *text,
                         bool in_table)
{
    if (column->look == AT_LOOK_WORD || column->look >= AT_LOOK_ID) {
        append_prose(writer, text, in_table);
    } else if (*text && column->look == AT_LOOK_FUNCTION) {
        append_function(&writer->out, make_safe(writer, text), in_table);
    } else if (*text) {
        const char *safe = make_safe(writer, text);
        append_code(&writer->out, (struct words){safe, strlen(safe)}, in_table);
    }
}

static void append_heading(struct at_writer *writer, const struct at_columns *columns)
{
    at_columns_for_each (column, columns->items) {
        at_buffer_text(&writer->out, "| ");
        append_prose(writer, column->title, true);
        at_buffer_char(&writer->out, ' ');
    }
    at_buffer_text(&writer->out, "|\n");
    at_columns_for_each (column, columns->items)
        at_buffer_text(&writer->out, column->look >= AT_LOOK_ID ? "|--:" : "|---");
    at_buffer_text(&writer->out, "|\n");
}

static void append_row(struct at_writer *writer, const struct at_section *section,
                       const struct at_columns *columns, const void *row)
{
    bool is_rest = row == section->rest, is_labelled = false;
    at_columns_for_each (column, columns->items) {
        at_buffer_text(&writer->out, "| ");
        if (is_rest && column->is_key) {
            if (!is_labelled)
                at_buffer_printf(&writer->out, "(%s more)", at_format_count(section->folded).text);
            is_labelled = true;
        } else {
            append_value(writer, column, spell(writer, section, column, row) ?: "", true);
        }
        at_buffer_char(&writer->out, ' ');
    }
    at_buffer_text(&writer->out, "|\n");
}

static void write_table(struct at_writer *writer, const struct at_section *section)
{
    struct at_columns chosen;
    at_choose_columns(writer, section, &chosen);
    bool has_rows = chosen.count && (section->count || (section->rest && section->folded));
    if (section->title && (has_rows || section->footer))
        write_line(writer, PARAGRAPH, "#### ", section->title, "");
    if (has_rows) {
        begin_block(writer, PARAGRAPH);
        append_heading(writer, &chosen);
        const void *row;
        for (size_t i = 0; at_section_next(section, &i, &row);)
            append_row(writer, section, &chosen, row);
    }
    if (section->footer)
        write_line(writer, PARAGRAPH, "", section->footer, "");
}

/* A fact that is unknown is left out. */
static void write_facts(struct at_writer *writer, const struct at_section *section, const void *row)
{
    const char *title = section->title;
    at_columns_for_each (column, section->columns) {
        bool shown = at_column_is_for(column, AT_FOR_TEXT);
        const char *text = shown ? spell(writer, section, column, row) : NULL;
        if (!text || !*text)
            continue;
        if (title)
            write_line(writer, PARAGRAPH, "#### ", AT_TAKE(title), "");
        begin_block(writer, DETAILS);
        at_buffer_text(&writer->out, "- ");
        append_prose(writer, column->title, false);
        at_buffer_text(&writer->out, ": ");
        append_value(writer, column, text, false);
        at_buffer_char(&writer->out, '\n');
    }
}

static void write_section(struct at_writer *writer, const struct at_section *section)
{
    at_write_for_reading(writer, section, write_table, write_facts);
}

const struct at_format at_markdown_format = {
    .name = "markdown",
    .audience = AT_FOR_TEXT,
    .holds = AT_HOLDS_SUMMARY,
    .usual_rows = 10,
    .state_size = sizeof(struct markdown),
    .section = write_section,
    .prose = write_prose,
    .end = end,
    .deinit = deinit,
};
