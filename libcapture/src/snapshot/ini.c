#include "snapshot/ini.h"

#include <ctype.h>
#include <ini.h>

#include "support/file.h"
#include "support/text.h"
#include "utf16.h"

enum {
    MOST_BYTES = 4 << 20,
    MOST_ENTRIES = 1 << 14,
};

struct ini_parser {
    struct at_ini *ini;
    const char *next, *end;
    struct at_span line;
    unsigned number;
    bool clipped; /* the line was too long for inih */
    struct at_error *error;
};

static struct at_span trim(struct at_span text)
{
    while (text.size && isspace(text.data[0]))
        text = (struct at_span){text.data + 1, text.size - 1};
    while (text.size && isspace(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* Without its indentation, inih does not take a line for the rest of the previous value. */
static char *next_line(char *room, int size, void *context)
{
    struct ini_parser *parser = context;
    if (parser->next == parser->end || parser->error)
        return NULL;
    const char *start = parser->next, *at = start;
    while (at < parser->end && *at != '\n' && *at != '\r')
        at++;
    parser->line = trim((struct at_span){(const uint8_t *)start, (size_t)(at - start)});
    at += at + 1 < parser->end && at[0] == '\r' && at[1] == '\n';
    parser->next = at + (at < parser->end);
    parser->number++;
    size_t length = AT_MIN(parser->line.size, (size_t)size - 3);
    parser->clipped = length < parser->line.size;
    memcpy(room, parser->line.data, length);
    memcpy(room + length, "\n", 2);
    return room;
}

static const char *keep(struct at_ini *ini, const char *text, size_t length)
{
    struct at_span kept = trim((struct at_span){(const uint8_t *)text, length});
    if (kept.size >= 2 && kept.data[0] == '"' && kept.data[kept.size - 1] == '"')
        kept = (struct at_span){kept.data + 1, kept.size - 2};
    return at_arena_string(&ini->arena, (const char *)kept.data, kept.size);
}

static size_t length_before_comment(const char *text, size_t size)
{
    for (size_t i = 1; i < size; i++) {
        if ((text[i] == ';' || text[i] == '#') && isspace((unsigned char)text[i - 1]))
            return i;
    }
    return size;
}

static struct at_error *add_entry(struct ini_parser *parser, const char *section, const char *key,
                                  const char *value)
{
    struct at_ini *ini = parser->ini;
    if (ini->entries.count == MOST_ENTRIES)
        return at_error_create("%s: more than %d keys, which is the limit", ini->path,
                               MOST_ENTRIES);
    /* inih clips a long value, and splits "PC(size:64)=0" at the colon. */
    size_t length = strlen(value);
    const uint8_t *equals = memchr(parser->line.data, '=', parser->line.size);
    if (equals && (parser->clipped || strchr(key, '('))) {
        value = (const char *)equals + 1;
        length = (size_t)(parser->line.data + parser->line.size - equals - 1);
    }
    bool is_register = strcasecmp(section, "regs") == 0;
    struct at_ini_entry entry = {
        .section = keep(ini, section, strlen(section)),
        .key = keep(ini, key, is_register ? strcspn(key, "(") : strlen(key)),
        .value = keep(ini, value, length_before_comment(value, length)),
        .line = parser->number,
    };
    AT_TRY_ALLOC(entry.section && entry.key && entry.value && at_vector_push(&ini->entries, entry));
    return NULL;
}

static int on_entry(void *context, const char *section, const char *key, const char *value)
{
    struct ini_parser *parser = context;
    parser->error = add_entry(parser, section, key, value ?: "");
    return !parser->error;
}

struct at_error *at_ini_init(struct at_ini *ini, const char *path)
{
    *ini = (struct at_ini){.path = path};
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    AT_TRY(at_file_init(&file, path));
    struct at_span text = file.bytes;
    if (text.size > MOST_BYTES)
        return at_error_create("%s: over %d MiB, which is the limit", path, MOST_BYTES >> 20);
    AT_TRY(at_utf16_convert(&ini->arena, ini->path, &text));
    if (!text.size)
        return NULL;
    if (memchr(text.data, 0, text.size))
        return at_error_with_hint(at_error_create("%s: not text: it has zero bytes", path),
                                  "save it as UTF-8");
    const char *start = (const char *)text.data;
    struct ini_parser parser = {.ini = ini, .next = start, .end = start + text.size};
    int bad_line = ini_parse_stream(next_line, &parser, on_entry, &parser);
    AT_TRY(parser.error);
    AT_TRY_ALLOC(bad_line >= 0);
    if (bad_line)
        return at_error_with_hint(
            at_error_create("%s: line %d: expected [section] or key=value", path, bad_line),
            "start a comment with ; or #");
    return NULL;
}

void at_ini_deinit(struct at_ini *ini)
{
    at_vector_deinit(&ini->entries);
    at_arena_deinit(&ini->arena);
}

bool at_ini_in(const struct at_ini_entry *entry, const char *section)
{
    return strcasecmp(entry->section, section) == 0;
}

const struct at_ini_entry *at_ini_find(const struct at_ini *ini, const char *section,
                                       const char *key)
{
    at_vector_for_each (entry, &ini->entries) {
        if (at_ini_in(entry, section) && strcasecmp(entry->key, key) == 0)
            return entry;
    }
    return NULL;
}

const char *at_ini_text(const struct at_ini *ini, const char *section, const char *key)
{
    const struct at_ini_entry *entry = at_ini_find(ini, section, key);
    return entry && *entry->value ? entry->value : NULL;
}

struct at_error *at_ini_number(const struct at_ini *ini, const struct at_ini_entry *entry,
                               uint64_t *ret)
{
    if (!entry || at_parse_u64(entry->value, ret))
        return NULL;
    return at_error_with_hint(at_error_create("%s: line %u: %s: expected a number, found '%.60s'",
                                              ini->path, entry->line, entry->key, entry->value),
                              "write it in decimal, or 0x and hex");
}
