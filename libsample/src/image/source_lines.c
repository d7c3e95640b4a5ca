#include "sample/source_lines.h"

enum {
    LONGEST_LINE = 240,
    TAB = 8,
};

struct line {
    size_t start;
    const char *text; /* once it has been asked for */
};

struct source_file {
    const uint8_t *bytes; /* the key */
    AT_VECTOR(struct line) lines;
};

void at_source_lines_init(struct at_source_lines *lines)
{
    *lines = (struct at_source_lines){.files = AT_MAP_INIT(const uint8_t *, struct source_file)};
}

void at_source_lines_deinit(struct at_source_lines *lines)
{
    at_map_for_each (struct source_file, file, &lines->files)
        at_vector_deinit(&file->lines);
    at_map_deinit(&lines->files);
    at_arena_deinit(&lines->arena);
}

static struct at_error *find_lines(struct source_file *file, struct at_span text)
{
    for (size_t start = 0; start < text.size;) {
        AT_TRY_ALLOC(at_vector_push(&file->lines, (struct line){start, NULL}));
        const uint8_t *newline = memchr(text.data + start, '\n', text.size - start);
        start = newline ? (size_t)(newline - text.data) + 1 : text.size;
    }
    return NULL;
}

/* Tabs become spaces, since any other control character is shown escaped. */
static const char *copy_line(struct at_arena *arena, const uint8_t *bytes, size_t length)
{
    char text[LONGEST_LINE + TAB];
    size_t size = 0;
    for (size_t i = 0; i < length && size < LONGEST_LINE && bytes[i] && bytes[i] != '\n'; i++) {
        size_t spaces = bytes[i] == '\t' ? TAB - size % TAB : bytes[i] == '\r' || bytes[i] == '\f';
        text[size] = (char)bytes[i];
        memset(text + size, ' ', spaces);
        size += AT_MAX(spaces, 1);
    }
    while (size && text[size - 1] == ' ')
        size--;
    return at_arena_string(arena, text, size);
}

struct at_error *at_source_lines_get(struct at_source_lines *lines, struct at_image *image,
                                     const char *file, uint32_t line, const char **ret)
{
    *ret = NULL;
    struct at_span text = at_image_source(image, file);
    if (!text.size)
        return NULL;
    struct source_file *known = at_map_get(&lines->files, &text.data);
    AT_TRY_ALLOC(known);
    if (!known->lines.count)
        AT_TRY(find_lines(known, text));
    if (!line || line > known->lines.count)
        return NULL;
    struct line *found = &known->lines.items[line - 1];
    if (!found->text)
        found->text = copy_line(&lines->arena, text.data + found->start, text.size - found->start);
    AT_TRY_ALLOC(*ret = found->text);
    return NULL;
}

void at_warn_of_source(struct at_warnings *warnings, struct at_image *image, const char *file)
{
    bool withheld = at_image_withholds_source(image, file);
    if (withheld && !at_warnings_find(warnings, "withheld-source"))
        at_warn(warnings, "withheld-source", "if it is source, name its folder with --source-dir",
                "%s is not shown, because its name does not have the extension of a source file",
                file);
    if (!withheld && !at_warnings_find(warnings, "missing-source"))
        at_warn(warnings, "missing-source", "give the folder that holds it with --source-dir DIR",
                "%s was not found, or has fewer lines than the debug information refers to", file);
}
