#include "annotate/source.h"

enum {
    CONTEXT = 2
};

/* Reads a line's text. Unless `is_listed` is false, the function's source gets it with its context.
 */
static struct at_error *read_line(struct at_annotation *annotation, struct at_source_lines *lines,
                                  struct at_source_line *line, bool is_listed)
{
    struct at_image *image = annotation->binary.image;
    if (!line->file)
        return NULL;
    AT_TRY(at_source_lines_get(lines, image, line->file, line->line, &line->text));
    uint64_t first = AT_MAX(line->line, CONTEXT + 1) - CONTEXT;
    for (uint64_t number = first; is_listed && number <= (uint64_t)line->line + CONTEXT; number++) {
        struct at_source_line found = {line->file, NULL, (uint32_t)number};
        AT_TRY(at_source_lines_get(lines, image, found.file, found.line, &found.text));
        AT_TRY_ALLOC(!found.text || at_vector_push(&annotation->source, found));
    }
    return NULL;
}

static void remove_repeats(struct at_annotation *annotation)
{
    at_vector_sort(&annotation->source, at_source_line_compare);
    size_t kept = 0;
    at_vector_for_each (line, &annotation->source) {
        if (!kept || !at_source_line_equals(*line, annotation->source.items[kept - 1]))
            annotation->source.items[kept++] = *line;
    }
    annotation->source.count = kept;
}

/* `before` is the instruction above, whose lines are listed already. */
static struct at_error *read_lines(struct at_annotation *annotation, struct at_source_lines *lines,
                                   struct at_instruction *instruction,
                                   const struct at_instruction *before)
{
    struct at_source_line own = at_instruction_line(instruction);
    AT_TRY(read_line(annotation, lines, &own,
                     !at_source_line_equals(own, at_instruction_line(before))));
    instruction->source = own.text;
    for (size_t i = 0; i < instruction->caller_count; i++) {
        struct at_source_line *caller = &instruction->callers[i];
        bool is_new = i == 0 && !at_source_line_equals(*caller, at_instruction_outer_line(before));
        AT_TRY(read_line(annotation, lines, caller, is_new));
    }
    at_vector_for_each (target, &instruction->target_lines)
        AT_TRY(read_line(annotation, lines, &target->place, false));
    return read_line(annotation, lines, &instruction->near, true);
}

struct at_error *at_annotation_read_source(struct at_annotation *annotation,
                                           struct at_source_lines *lines)
{
    const struct at_instruction *before = &(struct at_instruction){0};
    at_vector_for_each (instruction, &annotation->code) {
        AT_TRY(read_lines(annotation, lines, instruction, before));
        before = instruction;
    }
    remove_repeats(annotation);
    return NULL;
}
