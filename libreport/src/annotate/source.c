#include "annotate/source.h"

enum {
    CONTEXT = 2
};

static int compare_lines(const void *left, const void *right)
{
    const struct at_source_line *a = left, *b = right;
    return strcmp(a->file, b->file) ?: AT_COMPARE(a->line, b->line);
}

static struct at_error *add_context(struct at_annotation *annotation, struct at_source_lines *lines,
                                    const struct at_key *key)
{
    uint64_t first = AT_MAX(key->line, CONTEXT + 1) - CONTEXT;
    for (uint64_t line = first; line <= (uint64_t)key->line + CONTEXT; line++) {
        struct at_source_line found = {key->file, NULL, (uint32_t)line};
        AT_TRY(at_source_lines_get(lines, annotation->binary.image, found.file, found.line,
                                   &found.text));
        AT_TRY_ALLOC(!found.text || at_vector_push(&annotation->source, found));
    }
    return NULL;
}

static void remove_repeats(struct at_annotation *annotation)
{
    at_vector_sort(&annotation->source, compare_lines);
    size_t kept = 0;
    at_vector_for_each (line, &annotation->source) {
        if (!kept || compare_lines(line, &annotation->source.items[kept - 1]) != 0)
            annotation->source.items[kept++] = *line;
    }
    annotation->source.count = kept;
}

struct at_error *at_annotation_read_source(struct at_annotation *annotation,
                                           struct at_source_lines *lines)
{
    const struct at_instruction *before = NULL;
    at_vector_for_each (instruction, &annotation->code) {
        const struct at_key *key = &instruction->key;
        if (before && key->file == before->key.file && key->line == before->key.line) {
            instruction->source = before->source;
        } else if (key->file) {
            AT_TRY(at_source_lines_get(lines, annotation->binary.image, key->file, key->line,
                                       &instruction->source));
            AT_TRY(add_context(annotation, lines, key));
        }
        before = instruction;
    }
    remove_repeats(annotation);
    return NULL;
}
