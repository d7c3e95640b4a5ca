#include "line.h"

#include <ctype.h>
#include <errno.h>

#include "support/file.h"

static const char blanks[] = " \t\r\n";

/* Ends the next word and drops its quotes. NULL at the line's end, or at a comment. */
static char *next_word(struct line *line, char **rest)
{
    char *word = *rest + strspn(*rest, blanks), *in = word, *out = word;
    if (!*word || *word == '#')
        return NULL;
    bool quoted = false;
    for (; *in && (quoted || !strchr(blanks, *in)); in++) {
        if (*in == '"')
            quoted = !quoted;
        else
            *out++ = *in;
    }
    if (quoted)
        line_fail(line, at_error_create("a quote is not closed"));
    *rest = *in ? in + 1 : in;
    *out = '\0';
    return word;
}

void line_init(struct line *line, char *text)
{
    *line = (struct line){0};
    line->word = next_word(line, &text);
    for (char *key; (key = next_word(line, &text));) {
        char *equals = strchr(key, '=');
        if (equals)
            *equals = '\0';
        if (line_has(line, key))
            line_fail(line, at_error_create("'%s' is given twice", key));
        struct argument argument = {.key = key, .value = equals ? equals + 1 : "1"};
        if (!at_vector_push(&line->arguments, argument))
            line_fail(line, at_error_no_memory());
    }
}

void line_deinit(struct line *line)
{
    at_vector_deinit(&line->arguments);
    at_error_destroy(line->error);
}

void line_fail(struct line *line, struct at_error *error)
{
    if (line->error)
        at_error_destroy(error);
    else
        line->error = error;
}

struct at_error *line_check(struct line *line)
{
    at_vector_for_each (argument, &line->arguments)
        if (!argument->used)
            line_fail(line, at_error_create("'%s' has no key '%s'", line->word, argument->key));
    return AT_TAKE(line->error);
}

static struct argument *find(const struct line *line, const char *key)
{
    at_vector_for_each (argument, &line->arguments)
        if (strcmp(argument->key, key) == 0)
            return argument;
    return NULL;
}

bool line_has(const struct line *line, const char *key)
{
    return find(line, key);
}

const char *line_text(struct line *line, const char *key, const char *fallback)
{
    struct argument *argument = find(line, key);
    if (!argument)
        return fallback;
    argument->used = true;
    return argument->value;
}

const char *line_required(struct line *line, const char *key)
{
    if (!line_has(line, key))
        line_fail(line, at_error_create("'%s' needs %s=", line->word, key));
    return line_text(line, key, "");
}

static uint64_t parse_number(struct line *line, const char *key, const char *text, size_t length)
{
    char *end;
    errno = 0;
    uint64_t value = strtoull(text, &end, 0);
    if (*end == '+' && end[1])
        value += line->turn * strtoull(end + 1, &end, 0);
    if (errno || !length || end != text + length)
        line_fail(line, at_error_create("%s: '%.*s' is not a number", key, (int)length, text));
    return value;
}

uint64_t line_number(struct line *line, const char *key, unsigned bits, uint64_t fallback)
{
    const char *text = line_text(line, key, NULL);
    if (!text)
        return fallback;
    uint64_t value = parse_number(line, key, text, strlen(text));
    uint64_t mask = UINT64_MAX >> (64 - bits);
    if (value > mask && ~value > mask >> 1)
        line_fail(line, at_error_create("%s: %s does not fit in %u bits", key, text, bits));
    return value & mask;
}

static const char *next_item(const char *item)
{
    item += strcspn(item, ",");
    return *item ? item + 1 : item;
}

static uint64_t parse_name(struct line *line, struct at_choices names, const char *text,
                           size_t length)
{
    size_t index = 0;
    line_fail(line, at_choose(names, text, length, &index));
    return ((const struct named_value *)names.table)[index].value;
}

uint64_t line_named(struct line *line, const char *key, struct at_choices names, uint64_t fallback)
{
    uint64_t value = line_has(line, key) ? 0 : fallback;
    for (const char *item = line_text(line, key, ""); *item; item = next_item(item)) {
        size_t length = strcspn(item, ",");
        value |= isdigit((unsigned char)*item) ? parse_number(line, key, item, length)
                                               : parse_name(line, names, item, length);
    }
    return value;
}

void line_numbers(struct line *line, const char *key, struct numbers *numbers)
{
    for (const char *item = line_text(line, key, ""); *item; item = next_item(item))
        if (!at_vector_push(numbers, parse_number(line, key, item, strcspn(item, ","))))
            line_fail(line, at_error_no_memory());
}

void line_hex(struct line *line, const char *key, struct at_buffer *bytes)
{
    const char *text = line_text(line, key, "");
    for (; *(text += strspn(text, blanks)); text += 2) {
        if (!isxdigit((unsigned char)text[0]) || !isxdigit((unsigned char)text[1])) {
            line_fail(line, at_error_create("%s: '%.2s' is not two hex digits", key, text));
            return;
        }
        const char pair[] = {text[0], text[1], '\0'};
        at_buffer_char(bytes, (char)strtoul(pair, NULL, 16));
    }
    line_fail(line, at_buffer_check(bytes));
}

void line_bytes(struct line *line, struct at_buffer *bytes)
{
    line_hex(line, "hex", bytes);
    at_buffer_text(bytes, line_text(line, "text", ""));
    const char *path = line_text(line, "file", NULL);
    if (path) {
        AT_AUTO(at_file_deinit) struct at_file file = {0};
        line_fail(line, at_file_init(&file, path));
        at_buffer_append(bytes, file.bytes.data, file.bytes.size);
    }
    line_fail(line, at_buffer_check(bytes));
}
