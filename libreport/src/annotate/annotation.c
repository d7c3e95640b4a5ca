#include "annotate/annotation.h"

#include <inttypes.h>

#include "annotate/excerpt.h"
#include "annotate/source.h"
#include "annotate/survey.h"
#include "support/text.h"

enum {
    LONGEST_WHOLE = 400, /* that a brief listing shows all of */
    LONGEST_BRIEF = 600,
    CONTEXT = 4,
};

struct candidate {
    struct candidate_key {
        const void *owner; /* an image, or a memory dump's bytes */
        uint64_t start;
    } key;
    struct at_annotation annotation;
    AT_VECTOR(const struct at_branch_row *) cells;
};

struct chooser {
    struct at_map candidates;
    AT_VECTOR(struct candidate *) chosen; /* the worst first */
    AT_VECTOR(at_landmarks) landmarks;    /* of each of those */
};

static void chooser_deinit(struct chooser *chooser)
{
    at_map_for_each (struct candidate, candidate, &chooser->candidates)
        at_vector_deinit(&candidate->cells);
    at_map_deinit(&chooser->candidates);
    at_vector_deinit(&chooser->chosen);
    at_vector_for_each (landmarks, &chooser->landmarks)
        at_vector_deinit(landmarks);
    at_vector_deinit(&chooser->landmarks);
}

static int compare_candidates(const void *left, const void *right)
{
    const struct at_annotation *a = &(*(struct candidate *const *)left)->annotation,
                               *b = &(*(struct candidate *const *)right)->annotation;
    const struct at_counts *x = &a->counters.counts, *y = &b->counters.counts;

    int order =
        at_branch_view.counters.rank(&a->counters, &b->counters)
            ?: AT_COMPARE(y->instructions + y->other_records, x->instructions + x->other_records);
    return order ?: at_compare_strings(a->names.dso, b->names.dso) ?: AT_COMPARE(a->addresses.start, b->addresses.start);
}

static bool is_wanted(const struct at_annotation_request *request, const char *name)
{
    uint64_t hash = request->only ? at_hash_bytes(name, strlen(name)) : 0;
    return !request->only || at_map_find(request->only, &hash);
}

static struct at_error *add_candidate(struct chooser *chooser, const struct at_annotation *found,
                                      const struct at_branch_row *cell)
{
    const void *dump = found->binary.dump.data;
    struct candidate_key key = {dump ?: found->binary.image, found->addresses.start};
    struct candidate *candidate = at_map_get(&chooser->candidates, &key);
    AT_TRY_ALLOC(candidate);
    if (!candidate->cells.count)
        candidate->annotation = *found;
    at_branches_merge(&candidate->annotation.counters, &cell->counters);
    AT_TRY_ALLOC(at_vector_push(&candidate->cells, cell));
    return NULL;
}

static struct at_error *choose(struct chooser *chooser, struct at_stats *stats,
                               const struct at_annotation_request *request)
{
    at_map_for_each (const struct at_branch_row, cell, &stats->cells) {
        struct at_annotation found;
        if (at_excerpt_find(stats, request->session, &cell->key, &found) &&
            is_wanted(request, cell->key.symbol))
            AT_TRY(add_candidate(chooser, &found, cell));
    }
    at_map_for_each (struct candidate, candidate, &chooser->candidates)
        AT_TRY_ALLOC(at_vector_push(&chooser->chosen, candidate));
    at_vector_sort(&chooser->chosen, compare_candidates);
    chooser->chosen.count = AT_MIN(chooser->chosen.count, request->functions);
    return NULL;
}

static struct at_error *add_annotation(struct at_annotations *annotations, struct chooser *chooser,
                                       const struct candidate *candidate)
{
    struct at_annotation annotation = candidate->annotation;
    annotation.title = annotation.names.symbol;
    if (!annotation.function)
        annotation.title = at_arena_printf(&annotations->arena, "0x%" PRIx64 "-0x%" PRIx64,
                                           annotation.addresses.start, annotation.addresses.end);
    AT_TRY_ALLOC(annotation.title && at_vector_push(&annotations->list, annotation));
    AT_TRY_ALLOC(at_vector_push(&chooser->landmarks, (at_landmarks){0}));
    at_landmarks *landmarks = at_vector_last(&chooser->landmarks);
    at_vector_for_each (cell, &candidate->cells) {
        /* A sampled address may be of a wrong path, or of another build, so it proves nothing. */
        if ((*cell)->counters.counts.instructions)
            AT_TRY_ALLOC(
                at_vector_push(landmarks, (struct at_landmark){.address = (*cell)->key.address}));
    }
    return NULL;
}

static int compare_address(const void *address, const void *row)
{
    const struct at_instruction *instruction = row;
    uint64_t wanted = *(const uint64_t *)address;
    if (wanted < instruction->key.address)
        return -1;
    return wanted - instruction->key.address >= instruction->size;
}

struct at_instruction *at_annotation_find(const struct at_annotation *annotation, uint64_t address)
{
    return annotation->code.items
               ? bsearch(&address, annotation->code.items, annotation->code.count,
                         sizeof(struct at_instruction), compare_address)
               : NULL;
}

static void add_counts(struct at_annotation *annotation, const struct candidate *candidate)
{
    at_vector_for_each (cell, &candidate->cells) {
        struct at_instruction *instruction = at_annotation_find(annotation, (*cell)->key.address);
        if (instruction) {
            at_branches_merge(&instruction->counters, &(*cell)->counters);
            instruction->key.kind = AT_MAX(instruction->key.kind, (*cell)->key.kind);
        }
    }
}

/* Gives each chosen candidate an annotation, with a row for each instruction and its counts. */
static struct at_error *lay_out(struct at_annotations *annotations, struct chooser *chooser,
                                struct at_session *session)
{
    bool lacks_isa = false;
    at_vector_for_each (candidate, &chooser->chosen) {
        AT_TRY(add_annotation(annotations, chooser, *candidate));
        lacks_isa |= at_annotation_lacks_isa(&(*candidate)->annotation);
    }
    if (lacks_isa && session)
        AT_TRY(at_annotations_survey(annotations, session, chooser->landmarks.items));
    for (size_t i = 0; i < chooser->chosen.count; i++) {
        AT_TRY(at_annotation_sweep(&annotations->list.items[i], &chooser->landmarks.items[i]));
        add_counts(&annotations->list.items[i], chooser->chosen.items[i]);
    }
    return NULL;
}

static uint64_t weight_of(const struct at_instruction *instruction)
{
    const struct at_counts *counts = &instruction->counters.counts;
    return counts->misses << 20 | AT_MIN(counts->branches, at_low_bits(20));
}

/* How many instructions lie near one of at least this weight. With `keep`, the others go. */
static size_t near_weight(struct at_annotation *annotation, uint64_t least, bool keep)
{
    struct at_instruction *code = annotation->code.items;
    size_t kept = 0, until = 0;
    for (size_t ahead = 0; ahead < annotation->code.count + CONTEXT; ahead++) {
        until =
            ahead < annotation->code.count && weight_of(&code[ahead]) >= least ? ahead + 2 : until;
        if (ahead < CONTEXT || ahead - CONTEXT >= until)
            continue;
        if (keep)
            code[kept] = code[ahead - CONTEXT];
        kept++;
    }
    return kept;
}

static void shorten(struct at_annotation *annotation)
{
    if (annotation->code.count <= LONGEST_WHOLE)
        return;
    uint64_t least = 1;
    while (least < UINT64_MAX / 2 && near_weight(annotation, least, false) > LONGEST_BRIEF &&
           near_weight(annotation, 2 * least, false))
        least *= 2;
    size_t kept = near_weight(annotation, least, true);
    kept = AT_MIN(kept, LONGEST_BRIEF);
    annotation->left_out = annotation->code.count - kept;
    annotation->code.count = kept;
}

static void append_data(struct at_buffer *out, const uint8_t *bytes, uint32_t size)
{
    if (size == sizeof(uint32_t))
        at_buffer_printf(out, ".word   0x%08x", at_load32(bytes));
    else if (size == sizeof(uint16_t))
        at_buffer_printf(out, ".short  0x%04x", at_load16(bytes));
    else
        at_buffer_printf(out, ".byte   0x%02x", *bytes);
}

static void locate(const struct at_annotation *annotation, struct at_key *key)
{
    struct at_image *image = annotation->binary.image;
    struct at_frame frame;
    if (at_image_line(image, key->address, &frame) && frame.line) {
        key->file = frame.file;
        key->line = frame.line;
    }
    const struct at_symbol *function =
        annotation->function ?: at_image_function(image, key->address);
    key->symbol = function ? function->name : NULL;
}

static struct at_error *describe(struct at_annotations *annotations,
                                 const struct at_annotation *annotation,
                                 struct at_instruction *instruction)
{
    if (annotation->binary.image)
        locate(annotation, &instruction->key);
    struct at_code_point point = at_annotation_code(annotation, instruction->key.address);
    point.isa = instruction->isa;
    if (!point.bytes || point.after < instruction->size)
        return NULL;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    if (instruction->is_data) {
        append_data(&text, point.bytes, instruction->size);
    } else {
        at_disassemble(annotations->disassembler, &text, &point);
        instruction->key.kind = at_code_kind(&point) ?: instruction->key.kind;
    }
    AT_TRY(at_buffer_check(&text));
    instruction->text = at_arena_string(&annotations->arena, text.data, text.size);
    return instruction->text ? NULL : at_error_no_memory();
}

struct at_error *at_annotations_init(struct at_annotations *annotations, struct at_stats *stats,
                                     const struct at_annotation_request *request)
{
    *annotations = (struct at_annotations){0};
    at_source_lines_init(&annotations->lines);
    AT_AUTO(chooser_deinit)
    struct chooser chooser = {.candidates = AT_MAP_INIT(struct candidate_key, struct candidate)};
    AT_TRY(choose(&chooser, stats, request));
    if (!chooser.chosen.count)
        return NULL;
    AT_TRY(lay_out(annotations, &chooser, request->session));
    const struct at_capture *capture = request->session ? request->session->capture : NULL;
    AT_TRY(at_disassembler_create(capture, &annotations->disassembler));
    at_vector_for_each (annotation, &annotations->list) {
        if (request->brief)
            shorten(annotation);
        at_vector_for_each (instruction, &annotation->code)
            AT_TRY(describe(annotations, annotation, instruction));
        AT_TRY(at_annotation_read_source(annotation, &annotations->lines));
    }
    return NULL;
}

void at_annotations_deinit(struct at_annotations *annotations)
{
    at_vector_for_each (annotation, &annotations->list) {
        at_vector_for_each (instruction, &annotation->code) {
            at_vector_deinit(&instruction->targets);
            at_latencies_deinit(&instruction->latencies);
        }
        at_vector_deinit(&annotation->code);
        at_vector_deinit(&annotation->source);
    }
    at_vector_deinit(&annotations->list);
    at_disassembler_destroy(annotations->disassembler);
    at_source_lines_deinit(&annotations->lines);
    at_arena_deinit(&annotations->arena);
}
