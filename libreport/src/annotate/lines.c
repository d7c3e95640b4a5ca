#include "annotate/lines.h"

#include "support/text.h"

enum {
    MOST_FRAMES = 256,
    REACH = 64, /* instructions, within which a line counts as near */
};

static void locate(const struct at_annotation *annotation, struct at_instruction *instruction)
{
    struct at_key *key = &instruction->key;
    struct at_code_point point = at_annotation_code(annotation, key->address);
    point.isa = instruction->isa;
    if (!instruction->is_data && point.bytes && point.after >= instruction->size)
        key->kind = at_code_kind(&point) ?: key->kind;
    struct at_image *image = annotation->binary.image;
    if (!image)
        return;
    struct at_frame frame;
    if (at_image_line(image, key->address, &frame) && frame.line) {
        key->file = frame.file;
        key->line = frame.line;
    }
    const struct at_symbol *function =
        annotation->function ?: at_image_function(image, key->address);
    key->symbol = function ? function->name : NULL;
}

static bool falls_through(const struct at_instruction *instruction)
{
    enum at_kind kind = instruction->key.kind;
    return kind != AT_KIND_JUMP && kind != AT_KIND_INDIRECT_JUMP && kind != AT_KIND_RETURN;
}

static bool lends_line(const struct at_instruction *other, const struct at_instruction *branch)
{
    return other->key.file && other->key.symbol == branch->key.symbol;
}

/* The code that runs into a branch says more of it than what merely lies after it. */
static const struct at_instruction *find_near(const struct at_annotation *annotation, size_t index)
{
    const struct at_instruction *code = annotation->code.items, *branch = &code[index];
    for (size_t back = 1; back <= AT_MIN(index, REACH) && falls_through(branch - back); back++) {
        if (lends_line(branch - back, branch))
            return branch - back;
    }
    for (size_t distance = 1; distance <= REACH; distance++) {
        if (distance <= index && lends_line(branch - distance, branch))
            return branch - distance;
        if (index + distance < annotation->code.count && lends_line(branch + distance, branch))
            return branch + distance;
    }
    return NULL;
}

void at_annotation_locate(struct at_annotation *annotation)
{
    at_vector_for_each (instruction, &annotation->code)
        locate(annotation, instruction);
    for (size_t i = 0; i < annotation->code.count; i++) {
        struct at_instruction *branch = &annotation->code.items[i];
        const struct at_instruction *near =
            branch->key.kind && !branch->key.file ? find_near(annotation, i) : NULL;
        if (near)
            branch->near = (struct at_source_line){.file = near->key.file, .line = near->key.line};
    }
}

struct at_error *at_instruction_find_callers(struct at_instruction *instruction,
                                             struct at_image *image, struct at_arena *arena)
{
    if (!image || instruction->has_callers)
        return NULL;
    instruction->has_callers = true;
    struct at_frame frames[MOST_FRAMES];
    size_t count = at_image_frames(image, instruction->key.address, frames, MOST_FRAMES);
    if (count < 2)
        return NULL;
    AT_TRY_ALLOC(instruction->callers =
                     at_arena_alloc(arena, count * sizeof(struct at_source_line)));
    for (size_t i = count - 1; i > 0; i--) {
        if (!frames[i].file || !frames[i].line)
            continue;
        /* The library's own layers between a program's line and the innermost would bury both. */
        if (!instruction->caller_count || !strstr(frames[i].file, "/include/c++/"))
            instruction->callers[instruction->caller_count++] =
                (struct at_source_line){.file = frames[i].file, .line = frames[i].line};
    }
    return NULL;
}

static bool has_counts(const struct at_instruction *instruction)
{
    const struct at_counts *counts = &instruction->counters.counts;
    return counts->instructions || at_counts_records(counts);
}

static struct at_error *push_line(at_instructions *lines, struct at_source_line line,
                                  const struct at_instruction *instruction)
{
    if (!line.file)
        return NULL;
    struct at_instruction part = {.key = {.file = line.file, .line = line.line},
                                  .counters = instruction->counters};
    AT_TRY_ALLOC(at_vector_push(lines, part));
    struct at_instruction *copy = at_vector_last(lines);
    AT_TRY_ALLOC(at_latencies_merge(&copy->latencies, &instruction->latencies));
    AT_TRY_ALLOC(at_latencies_merge(&copy->all_latencies, &instruction->all_latencies));
    return NULL;
}

static int compare_lines(const void *left, const void *right)
{
    const struct at_key *a = left, *b = right;
    return strcmp(a->file, b->file) ?: AT_COMPARE(a->line, b->line);
}

/* A line ran as often as its busiest instruction did. */
static bool merge_line(struct at_instruction *sum, struct at_instruction *part)
{
    uint64_t executed =
        AT_MAX(sum->counters.counts.instructions, part->counters.counts.instructions);
    at_branches_merge(&sum->counters, &part->counters);
    sum->counters.counts.instructions = executed;
    bool is_merged = at_latencies_merge(&sum->latencies, &part->latencies) &&
                     at_latencies_merge(&sum->all_latencies, &part->all_latencies);
    at_instruction_deinit(part);
    return is_merged;
}

static struct at_error *merge_lines(at_instructions *lines)
{
    at_vector_sort(lines, compare_lines);
    size_t kept = 0;
    bool is_merged = true;
    at_vector_for_each (line, lines) {
        if (kept && compare_lines(line, &lines->items[kept - 1]) == 0)
            is_merged &= merge_line(&lines->items[kept - 1], line);
        else
            lines->items[kept++] = *line;
    }
    lines->count = kept;
    return is_merged ? NULL : at_error_no_memory();
}

struct at_error *at_annotation_add_up_lines(struct at_annotation *annotation,
                                            struct at_arena *arena)
{
    at_vector_for_each (instruction, &annotation->code) {
        if (!has_counts(instruction))
            continue;
        AT_TRY(at_instruction_find_callers(instruction, annotation->binary.image, arena));
        AT_TRY(push_line(&annotation->lines, at_instruction_line(instruction), instruction));
        if (instruction->caller_count)
            AT_TRY(push_line(&annotation->calling_lines, instruction->callers[0], instruction));
    }
    return merge_lines(&annotation->lines) ?: merge_lines(&annotation->calling_lines);
}

/* A target without a line stands for the first line that it runs into. NULL if there is none. */
static struct at_instruction *find_landing(const struct at_annotation *annotation,
                                           const struct at_target *target)
{
    if (at_compare_strings(target->dso, annotation->names.dso))
        return NULL;
    struct at_instruction *landing = at_annotation_find(annotation, target->address);
    for (size_t step = 0; landing && !landing->key.file; step++, landing++) {
        if (step == REACH || !falls_through(landing) ||
            landing == at_vector_last(&annotation->code))
            return NULL;
    }
    return landing;
}

static struct at_error *add_target(struct at_instruction *jump, struct at_source_line line,
                                   const struct at_target *target)
{
    at_vector_for_each (known, &jump->target_lines) {
        if (at_source_line_equals(known->place, line)) {
            known->count += target->count;
            known->share += target->share;
            return NULL;
        }
    }
    struct at_target_line added = {line, target->count, target->share};
    AT_TRY_ALLOC(at_vector_push(&jump->target_lines, added));
    return NULL;
}

/* The shares are unknown where the samples cannot be weighted, and then compare as equal. */
static int compare_target_lines(const void *left, const void *right)
{
    const struct at_target_line *a = left, *b = right;
    int order = AT_COMPARE(b->share, a->share) ?: AT_COMPARE(b->count, a->count);
    return order ?: at_source_line_compare(&a->place, &b->place);
}

struct at_error *at_annotation_find_target_lines(struct at_annotation *annotation,
                                                 struct at_arena *arena)
{
    at_vector_for_each (jump, &annotation->code) {
        if (jump->key.kind != AT_KIND_INDIRECT_JUMP)
            continue;
        at_vector_for_each (target, &jump->targets) {
            struct at_instruction *landing = find_landing(annotation, target);
            if (!landing)
                continue;
            AT_TRY(at_instruction_find_callers(landing, annotation->binary.image, arena));
            AT_TRY(add_target(jump, at_instruction_outer_line(landing), target));
        }
        at_vector_sort(&jump->target_lines, compare_target_lines);
    }
    return NULL;
}
