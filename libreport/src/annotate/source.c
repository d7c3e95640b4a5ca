#include "annotate/source.h"

enum {
    CONTEXT = 2,
    LONGEST_LINE = 240,
    TAB = 8,
};

static int compare_lines(const void *left, const void *right)
{
    const struct at_source_line *a = left, *b = right;
    return strcmp(a->file, b->file) ?: AT_COMPARE(a->line, b->line);
}

/* Tabs become spaces, since any other control character is shown escaped. */
static const char *copy_line(struct at_arena *arena, const uint8_t *bytes, size_t length)
{
    char text[LONGEST_LINE + TAB];
    size_t size = 0;
    for (size_t i = 0; i < length && size < LONGEST_LINE && bytes[i]; i++) {
        size_t spaces = bytes[i] == '\t' ? TAB - size % TAB : bytes[i] == '\r' || bytes[i] == '\f';
        text[size] = (char)bytes[i];
        memset(text + size, ' ', spaces);
        size += AT_MAX(spaces, 1);
    }
    while (size && text[size - 1] == ' ')
        size--;
    return at_arena_string(arena, text, size);
}

/* `wanted` is sorted, and all of one file. */
static struct at_error *read_file(struct at_annotation *annotation, struct at_arena *arena,
                                  const struct at_source_line *wanted,
                                  const struct at_source_line *end)
{
    struct at_span rest = at_image_source(annotation->binary.image, wanted->file);
    for (uint32_t line = 1; rest.size && wanted < end; line++) {
        const uint8_t *newline = memchr(rest.data, '\n', rest.size);
        size_t length = newline ? (size_t)(newline - rest.data) : rest.size;
        if ((uint64_t)line + CONTEXT >= wanted->line) {
            struct at_source_line found = {wanted->file, copy_line(arena, rest.data, length), line};
            AT_TRY_ALLOC(found.text && at_vector_push(&annotation->source, found));
        }
        while (wanted < end && (uint64_t)wanted->line + CONTEXT <= line)
            wanted++;
        length += newline != NULL;
        rest = (struct at_span){rest.data + length, rest.size - length};
    }
    return NULL;
}

struct at_error *at_annotation_read_source(struct at_annotation *annotation, struct at_arena *arena)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct at_source_line) wanted = {0};
    at_vector_for_each (instruction, &annotation->code) {
        if (instruction->key.file)
            AT_TRY_ALLOC(
                at_vector_push(&wanted, (struct at_source_line){instruction->key.file, NULL,
                                                                instruction->key.line}));
    }
    at_vector_sort(&wanted, compare_lines);
    for (size_t first = 0, end = 0; first < wanted.count; first = end) {
        while (end < wanted.count && strcmp(wanted.items[end].file, wanted.items[first].file) == 0)
            end++;
        AT_TRY(read_file(annotation, arena, wanted.items + first, wanted.items + end));
    }
    at_vector_for_each (instruction, &annotation->code) {
        struct at_source_line own = {instruction->key.file, NULL, instruction->key.line};
        const struct at_source_line *found = NULL;
        if (own.file && annotation->source.count)
            found = bsearch(&own, annotation->source.items, annotation->source.count, sizeof(own),
                            compare_lines);
        instruction->source = found ? found->text : NULL;
    }
    return NULL;
}
