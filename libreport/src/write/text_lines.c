#include "write/text_lines.h"

#include "report/escape.h"
#include "support/short_names.h"
#include "write/cells.h"
#include "write/digits.h"

enum {
    WIDEST_NUMBER = 32, /* of a field that the fast path takes, with the space ahead of it */
    FRACTION_LENGTH = 10,
    LONGEST_IN_CHAIN = 40,
};

/* 0 unless the value is a whole number or unknown. */
AT_INLINE size_t number_length(struct at_value value)
{
    if (value.type == AT_TYPE_ADDRESS)
        return strlen("0x") + 16 - (size_t)__builtin_clzll(value.number | 1) / 4;
    if (value.type == AT_TYPE_TIME)
        return at_decimal_length(value.number / AT_NANOSECONDS) + FRACTION_LENGTH;
    if (value.type == AT_TYPE_COUNT)
        return at_decimal_length(value.number);
    return value.type == AT_TYPE_UNKNOWN ? strlen("-") : 0;
}

/* Its length is known before its digits are, so it is written once, in its place. */
AT_INLINE void append_number(struct at_buffer *out, struct at_value value, size_t spaces)
{
    char *at = at_buffer_reserve(out, WIDEST_NUMBER + AT_NUMBER_ROOM);
    if (AT_UNLIKELY(!at))
        return;
    memset(at, ' ', WIDEST_NUMBER);
    at += spaces;
    if (value.type == AT_TYPE_UNKNOWN)
        *at++ = '-';
    else
        at = value.type == AT_TYPE_TIME ? at_put_seconds(at, value.number)
                                        : at_put_number(at, value);
    at_buffer_commit(out, at);
}

/* Pads what was appended since `start`. */
static void pad(struct at_buffer *out, size_t start, int width)
{
    size_t length = out->size - start, room = (size_t)abs(width);
    if (length >= room)
        return;
    at_buffer_fill(out, ' ', room - length);
    if (width > 0 && !out->failed) {
        memmove(out->data + start + room - length, out->data + start, length);
        memset(out->data + start, ' ', room - length);
    }
}

static bool continues_character(char c)
{
    return (c & 0xc0) == 0x80;
}

/* Shortens each function that was appended since `start`. */
static void shorten_functions(struct at_buffer *out, size_t start, size_t room)
{
    const char *separator = " < ";
    AT_AUTO_FREE char *names = strndup(out->data + start, out->size - start);
    out->failed |= !names;
    out->size = start;
    for (char *name = names, *end; name; name = end ? end + strlen(separator) : NULL) {
        end = strstr(name, separator);
        if (end)
            *end = '\0';
        at_append_short_name(out, name, room);
        at_buffer_text(out, end ? separator : "");
    }
}

/* The end of a name says more than its start, so it keeps more. */
static void cut(struct at_buffer *out, size_t start, const struct at_line_field *field)
{
    const size_t dots = strlen("..");
    bool is_chain = field->cut == AT_CUT_CHAIN;
    size_t room = is_chain ? LONGEST_IN_CHAIN : (size_t)abs(field->width) + field->overrun;
    if (out->size - start > room && !out->failed && (is_chain || field->cut == AT_CUT_FUNCTION))
        shorten_functions(out, start, room);
    size_t length = out->size - start;
    if (length <= room || out->failed || is_chain)
        return;
    char *text = out->data + start;
    size_t head = field->cut == AT_CUT_END ? room - dots : (room - dots) / 3;
    size_t tail = length - (room - dots - head);
    while (head && continues_character(text[head]))
        head--;
    while (tail < length && continues_character(text[tail]))
        tail++;
    memset(text + head, '.', dots);
    memmove(text + head + dots, text + tail, length - tail);
    out->size = start + head + dots + length - tail;
}

__attribute__((noinline)) static void append_padded(struct at_buffer *out,
                                                    const struct at_line_field *field,
                                                    struct at_value value, size_t *start)
{
    if (!field->joint) {
        at_buffer_text(out, field->first ? "" : " ");
        *start = out->size;
    } else if (value.type != AT_TYPE_UNKNOWN) {
        at_buffer_char(out, field->joint);
    }
    if (value.type == AT_TYPE_TEXT || value.type == AT_TYPE_WORDS)
        at_escape_terminal(out, value.text, strlen(value.text));
    else if (!number_length(value))
        at_append_plain(out, value);
    else if (!field->joint || value.type != AT_TYPE_UNKNOWN)
        append_number(out, value, 0);
    if (field->cut)
        cut(out, *start, field);
    if (!field->last || field->width > 0)
        pad(out, *start, field->width);
}

/* Nearly all fields that are made for each line are numbers, aligned to the right. */
void at_text_append_field(struct at_buffer *out, const struct at_line_field *field,
                          struct at_value value, size_t *start)
{
    size_t length = number_length(value), gap = field->first ? 0 : 1;
    if (AT_LIKELY(length && field->width > 0))
        append_number(out, value, gap + AT_MAX((size_t)field->width, length) - length);
    else
        append_padded(out, field, value, start);
}

void at_text_append_titles(struct at_buffer *out, const struct at_output *output,
                           const struct at_line_field *fields, size_t count)
{
    at_style_append(out, output, AT_STYLE_DIM);
    for (size_t i = 0, start = 0; i < count; i++)
        at_text_append_field(out, &fields[i], at_text(fields[i].name), &start);
    at_style_append(out, output, AT_STYLE_PLAIN);
    at_buffer_char(out, '\n');
}
