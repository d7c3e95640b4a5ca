#include "report/escape.h"

/* The length of the UTF-8 character at `text`; 0 if it is invalid. */
static size_t character_length(const uint8_t *text, size_t left)
{
    uint8_t first = text[0];
    if (first < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~((unsigned)first << 24));
    if (first < 0xc2 || first > 0xf4 || length > left)
        return 0;
    uint32_t code = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3fU);
    }
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

/* The same, and 0 for a control character too. */
static size_t printable_length(const uint8_t *text, size_t left)
{
    size_t length = character_length(text, left);
    bool c1_control = length == 2 && text[0] == 0xc2 && text[1] < 0xa0;
    return text[0] < ' ' || text[0] == 0x7f || c1_control ? 0 : length;
}

/* Whether the text is all printable ASCII that no format treats specially: nearly every name. */
static bool is_plain(const char *text, size_t length)
{
    uint8_t special = 0;
    for (size_t i = 0; i < length; i++) {
        uint8_t c = (uint8_t)text[i];
        special |= (uint8_t)(((uint8_t)(c - ' ') > '~' - ' ') | (c == '"') | (c == '\\'));
    }
    return !special;
}

static void append_visible(struct at_buffer *out, const char *text, size_t length, bool quoted)
{
    if (is_plain(text, length)) {
        at_buffer_append(out, text, length);
        return;
    }
    for (size_t at = 0; at < length;) {
        size_t size = printable_length((const uint8_t *)text + at, length - at);
        if (quoted && text[at] == '"')
            at_buffer_char(out, '"');
        if (size)
            at_buffer_append(out, text + at, size);
        else
            at_buffer_printf(out, "\\x%02x", (uint8_t)text[at]);
        at += AT_MAX(size, 1);
    }
}

void at_escape_terminal(struct at_buffer *out, const char *text, size_t length)
{
    append_visible(out, text, length, false);
}

void at_escape_csv(struct at_buffer *out, const char *text, size_t length)
{
    bool quoted = memchr(text, ',', length) || memchr(text, '"', length);
    if (quoted)
        at_buffer_char(out, '"');
    if (length && (*text == '=' || *text == '+' || *text == '-' || *text == '@'))
        at_buffer_char(out, '\'');
    append_visible(out, text, length, quoted);
    if (quoted)
        at_buffer_char(out, '"');
}

static void append_json_characters(struct at_buffer *out, const char *text, size_t length)
{
    for (size_t at = 0; at < length;) {
        uint8_t c = (uint8_t)text[at];
        size_t size = printable_length((const uint8_t *)text + at, length - at);
        if (c == '"' || c == '\\')
            at_buffer_char(out, '\\');
        bool c1_control = c == 0xc2 && at + 1 < length && (text[at + 1] & 0xe0) == 0x80;
        if (size)
            at_buffer_append(out, text + at, size);
        else if (c1_control)
            at_buffer_printf(out, "\\u%04x", (uint8_t)text[++at]);
        else
            at_buffer_printf(out, "\\u%04x", c < 0x80 ? c : 0xfffdU);
        at += AT_MAX(size, 1);
    }
}

void at_escape_json_part(struct at_buffer *out, const char *text, size_t length)
{
    if (is_plain(text, length))
        at_buffer_append(out, text, length);
    else
        append_json_characters(out, text, length);
}

void at_escape_json(struct at_buffer *out, const char *text, size_t length)
{
    at_buffer_char(out, '"');
    at_escape_json_part(out, text, length);
    at_buffer_char(out, '"');
}

bool at_intern_as_saved(struct at_strings *strings, const char **text)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer valid = {0};
    if (!*text)
        return true;
    for (size_t at = 0, length = strlen(*text); at < length;) {
        size_t size = character_length((const uint8_t *)*text + at, length - at);
        if (size)
            at_buffer_append(&valid, *text + at, size);
        else
            at_buffer_text(&valid, "\ufffd");
        at += AT_MAX(size, 1);
    }
    *text = at_strings_intern(strings, at_buffer_string(&valid), valid.size);
    return *text && !valid.failed;
}
