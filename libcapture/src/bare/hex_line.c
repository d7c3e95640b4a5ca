#include "bare/hex_line.h"

#include <ctype.h>

#include "support/text.h"

enum {
    LONGEST_LINE = 4096,
    LEAST_ADDRESS_DIGITS = 4, /* unless it has 0x, so that a word such as "add" is none */
    LOG_ADDRESS_DIGITS = 8,
    WORD_DIGITS = 16,
    BYTES_IN_HALF_ROW = 8,
};

static const char hex_digits[] = "0123456789abcdefABCDEF";
static const char blanks[] = " \t";

/* Copies the line without a terminal's colours, other control characters and a byte-order mark. */
static void clean(struct at_span text, char ret[LONGEST_LINE])
{
    static const char mark[] = "\xef\xbb\xbf", hard_space[] = "\xc2\xa0";
    size_t size = 0;
    for (size_t i = 0; i < text.size && size + 1 < LONGEST_LINE; i++) {
        const uint8_t *at = text.data + i;
        if (*at == '\033') {
            while (i + 1 < text.size && !isalpha(text.data[i]))
                i++;
        } else if (at_fits(i, strlen(mark), text.size) && !memcmp(at, mark, strlen(mark))) {
            i += strlen(mark) - 1;
        } else if (at_fits(i, strlen(hard_space), text.size) &&
                   !memcmp(at, hard_space, strlen(hard_space))) {
            ret[size++] = ' ';
            i++;
        } else if (*at == '\t' || !iscntrl(*at)) {
            ret[size++] = (char)*at;
        }
    }
    ret[size] = '\0';
}

struct number {
    const char *digits, *end;
    size_t length;
    bool has_prefix;
};

static struct number scan_number(const char *text)
{
    bool has_prefix = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
    const char *digits = has_prefix ? text + 2 : text;
    size_t length = strspn(digits, hex_digits);
    return (struct number){digits, digits + length, length, has_prefix};
}

static bool is_address(struct number number)
{
    size_t least = number.has_prefix ? 1 : LEAST_ADDRESS_DIGITS;
    return number.length >= least && number.length <= WORD_DIGITS;
}

static uint8_t digit_value(char digit)
{
    return (uint8_t)(isdigit((unsigned char)digit) ? digit - '0'
                                                   : tolower((unsigned char)digit) - 'a' + 10);
}

/* Between values without 0x, a wider gap comes only in the middle of a row of bytes. */
static bool ends_values(const struct at_hex_line *line, struct number next, size_t gap)
{
    if (next.has_prefix || line->type == AT_HEX_PLAIN || gap <= 1)
        return false;
    return !(gap == 2 && line->width == 1 && line->size == BYTES_IN_HALF_ROW);
}

/* Reads values of one width, and returns what follows them. */
static const char *read_values(const char *text, struct at_hex_line *line)
{
    static const char separators[] = " \t,";
    for (;;) {
        size_t gap = strspn(text, separators);
        struct number value = scan_number(text + gap);
        size_t width = value.length / 2;
        if (!width || value.length % 2 || !strchr(separators, *value.end) ||
            line->size + width > AT_HEX_LINE_BYTES ||
            (line->size && (width != line->width || ends_values(line, value, gap))))
            return text + gap;
        for (const char *digit = value.digits; digit < value.end; digit += 2)
            line->bytes[line->size++] =
                (uint8_t)(digit_value(digit[0]) << 4 | digit_value(digit[1]));
        line->width = width;
        text = value.end;
    }
}

void at_hex_swap(uint8_t *bytes, size_t size, size_t width)
{
    for (uint8_t *value = bytes; value + width <= bytes + size; value += width) {
        for (size_t i = 0; i < width / 2; i++) {
            uint8_t byte = value[i];
            value[i] = value[width - 1 - i];
            value[width - 1 - i] = byte;
        }
    }
}

static const char *next_alphanumeric(const char *text)
{
    while (*text && !isalnum((unsigned char)*text))
        text++;
    return text;
}

/* Tools differ in how they show other characters, but not letters and digits. */
static bool spells(const char *column, const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (!isalnum(bytes[i]))
            continue;
        column = next_alphanumeric(column);
        if ((uint8_t)*column++ != bytes[i])
            return false;
    }
    return !*next_alphanumeric(column);
}

/* Whether what follows the values is nothing, or their column of characters. */
static bool read_column(const char *column, struct at_hex_line *line)
{
    if (!*next_alphanumeric(column))
        return !strstr(column, "??") || memchr(line->bytes, '?', line->size);
    uint8_t words[AT_HEX_LINE_BYTES];
    memcpy(words, line->bytes, line->size);
    at_hex_swap(words, line->size, line->width);
    bool as_bytes = spells(column, line->bytes, line->size);
    bool as_words = spells(column, words, line->size);
    line->shows_bytes = as_bytes && !as_words;
    line->shows_words = as_words && !as_bytes;
    return as_bytes || as_words;
}

/* xxd ends a dump of an odd length with a shorter group. */
static const char *read_last_group(const char *text, struct at_hex_line *line)
{
    struct number group = scan_number(text);
    bool is_group = group.length == 2 && line->width == 2 && text[-2] != ' ' && *group.end == ' ';
    if (!is_group || line->size == AT_HEX_LINE_BYTES)
        return text;
    line->bytes[line->size++] = (uint8_t)(digit_value(text[0]) << 4 | digit_value(text[1]));
    return group.end;
}

static void read_addressed(struct number address, const char *values, struct at_hex_line *line)
{
    line->type = AT_HEX_ADDRESSED;
    line->address = strtoull(address.digits, NULL, 16);
    const char *rest = read_last_group(read_values(values, line), line);
    if (!line->size || !read_column(rest, line))
        line->type = AT_HEX_BAD_ADDRESSED;
}

/* Lauterbach's "SD:80000000|>00000021 ...", whose characters include names of control codes. */
static bool read_trace32(char *text, struct at_hex_line *line)
{
    char *bar = strchr(text, '|');
    char *colon = bar ? memrchr(text, ':', (size_t)(bar - text)) : NULL;
    if (!colon || !isalpha((unsigned char)text[strspn(text, "_")]))
        return false;
    struct number address = scan_number(colon + 1);
    if (!is_address(address) || address.end + strspn(address.end, blanks) != bar)
        return false;
    for (char *at = bar; (at = strpbrk(at, "_>"));)
        *at = ' ';
    line->type = AT_HEX_ADDRESSED;
    line->address = strtoull(address.digits, NULL, 16);
    const char *rest = read_values(bar + 1 + strspn(bar + 1, blanks), line);
    if (!line->size || strstr(rest, "????????"))
        line->type = AT_HEX_BAD_ADDRESSED;
    return true;
}

/* What follows an address and its separator, or NULL if the first number is a value. */
static const char *after_address(struct number first)
{
    const char *next = first.end + strspn(first.end, blanks);
    const char *symbol_end = *next == '<' ? strstr(next, ">:") : NULL;
    while (symbol_end && symbol_end[2] == ':')
        symbol_end = strstr(symbol_end + 2, ">:");
    if (symbol_end)
        return symbol_end + 2;
    if (*next == ':' || *next == '=')
        return next + 1;
    /* hexdump and od have no separator, but their addresses are not as wide as their values. */
    struct number second = scan_number(next);
    bool is_narrower = second.length == 2 || second.length == 4;
    bool is_odd = first.length != 4 && first.length != 8 && first.length != WORD_DIGITS;
    return second.length && second.length != first.length && (is_narrower || is_odd) ? next : NULL;
}

static void read_plain(const char *text, struct number first, struct at_hex_line *line)
{
    line->type = AT_HEX_PLAIN;
    line->address = strtoull(first.digits, NULL, 16);
    if (!*read_values(text, line) && line->size)
        return;
    size_t word = strcspn(text, blanks), digits = 0;
    for (size_t i = 0; i < word; i++)
        digits += isxdigit((unsigned char)text[i]) != 0;
    bool is_number =
        first.has_prefix || line->size || !*first.end || (digits > 4 && digits + 2 >= word);
    line->type = is_number ? AT_HEX_BAD_PLAIN : AT_HEX_OTHER;
}

/* The kernel's log puts a time such as "[   12.000004]" ahead of each line, and may add a caller.
 */
static char *skip_log_stamps(char *text)
{
    for (char *end; *text == '[' && (end = strchr(text, ']'));)
        text = end + 1 + strspn(end + 1, blanks);
    return text;
}

/* A driver starts the lines of its dump with a prefix such as "etr: ". */
static char *skip_log_prefix(char *text)
{
    for (char *word = text; *word; word += strspn(word, blanks)) {
        struct number number = scan_number(word);
        if (number.length >= LOG_ADDRESS_DIGITS && *number.end == ':')
            return word;
        word += strcspn(word, blanks);
    }
    return text;
}

void at_hex_line_parse(struct at_span text, struct at_hex_line *ret)
{
    static const char prompt[] = "(gdb) "; /* comes ahead of output when commands are piped in */
    char copy[LONGEST_LINE];
    clean(text, copy);
    char *start = copy + strspn(copy, blanks);
    while (at_starts_with(start, prompt))
        start += strlen(prompt);
    if (*start == '[')
        start = skip_log_prefix(skip_log_stamps(start));
    ret->address = ret->width = ret->size = 0;
    ret->shows_bytes = ret->shows_words = false;

    struct number first = scan_number(start);
    const char *values = is_address(first) ? after_address(first) : NULL;
    if (!*start || *start == '#')
        ret->type = AT_HEX_BLANK;
    else if (*start == '*' && !start[1 + strspn(start + 1, blanks)])
        ret->type = AT_HEX_REPEAT;
    else if (values)
        read_addressed(first, values, ret);
    else if (!read_trace32(start, ret))
        read_plain(start, first, ret);
}
