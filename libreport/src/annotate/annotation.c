#include "annotate/annotation.h"

#include <inttypes.h>

#include "annotate/excerpt.h"
#include "annotate/lines.h"
#include "annotate/regions.h"
#include "annotate/source.h"
#include "annotate/survey.h"
#include "support/text.h"

struct candidate {
    struct candidate_key {
        const void *owner; /* an image, or a memory dump's bytes */
        uint64_t start;
    } key;
    struct at_annotation annotation;
    size_t first_row; /* of those on a page that lead to it */
    AT_VECTOR(const struct at_stats_row *) cells;
};

struct chooser {
    const struct at_view *view;
    const struct at_map *links; /* or NULL */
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
    const struct candidate *first = *(struct candidate *const *)left,
                           *second = *(struct candidate *const *)right;
    const struct at_annotation *a = &first->annotation, *b = &second->annotation;
    const struct at_counts *x = &a->counters.counts, *y = &b->counters.counts;

    int order = AT_COMPARE(first->first_row, second->first_row);
    order = order ?: at_branch_view.counters.rank(&a->counters, &b->counters);
    order =
        order ?: AT_COMPARE(y->instructions + y->other_records, x->instructions + x->other_records);
    order = order ?: at_compare_strings(a->names.dso, b->names.dso);
    return order ?: AT_COMPARE(a->addresses.start, b->addresses.start);
}

/* NULL unless a table's row leads to this address in the key's binary. */
static const struct at_page_link *find_link(const struct chooser *chooser, const struct at_key *key,
                                            uint64_t address)
{
    if (!chooser->links)
        return NULL;
    struct at_code_address target = at_code_address_in(key, address);
    const struct at_page_link *link = at_map_find(chooser->links, &target);
    return link && link->first_row != SIZE_MAX ? link : NULL;
}

/* NULL in any other view. */
static const struct at_branch_counters *branches_of(const struct chooser *chooser,
                                                    const struct at_stats_row *cell)
{
    return chooser->view == &at_branch_view ? (const void *)&cell->counters : NULL;
}

static struct at_error *add_candidate(struct chooser *chooser, const struct at_annotation *found,
                                      const struct at_stats_row *cell, size_t first_row)
{
    const void *dump = found->binary.dump.data;
    struct candidate_key key = {dump ?: found->binary.image, found->addresses.start};
    struct candidate *candidate = at_map_get(&chooser->candidates, &key);
    AT_TRY_ALLOC(candidate);
    if (!candidate->cells.count)
        candidate->annotation = *found;
    candidate->first_row = first_row;
    if (branches_of(chooser, cell))
        at_branches_merge(&candidate->annotation.counters, &cell->counters);
    AT_TRY_ALLOC(at_vector_push(&candidate->cells, cell));
    return NULL;
}

static struct at_error *choose(struct chooser *chooser, struct at_stats *stats,
                               const struct at_annotation_request *request)
{
    at_stats_for_each (cell, stats) {
        const struct at_page_link *link =
            find_link(chooser, &cell->key, cell->key.function_address);
        struct at_annotation found;
        if ((link || !chooser->links) &&
            at_excerpt_find(stats, request->session, &cell->key, &found))
            AT_TRY(add_candidate(chooser, &found, cell, link ? link->first_row : 0));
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
        const struct at_branch_counters *branches = branches_of(chooser, *cell);
        if (branches && branches->counts.instructions)
            AT_TRY_ALLOC(
                at_vector_push(landmarks, (struct at_landmark){.address = (*cell)->key.address}));
    }
    return NULL;
}

static int compare_cells(const void *left, const void *right, void *view)
{
    const struct at_stats_row *a = *(const struct at_stats_row *const *)left,
                              *b = *(const struct at_stats_row *const *)right;
    int order = ((const struct at_view *)view)->counters.rank(&a->counters, &b->counters);
    return order ?: AT_COMPARE(a->key.address, b->key.address);
}

static void add_counts(struct at_annotation *annotation, const struct chooser *chooser,
                       struct candidate *candidate)
{
    const struct at_stats_row **cells = candidate->cells.items;
    if (chooser->view != &at_branch_view)
        qsort_r(cells, candidate->cells.count, sizeof(*cells), compare_cells,
                (void *)chooser->view);
    for (size_t i = 0; i < candidate->cells.count; i++) {
        const struct at_key *key = &cells[i]->key;
        struct at_instruction *instruction = at_annotation_find(annotation, key->address);
        if (!instruction)
            continue;
        instruction->key.kind = AT_MAX(instruction->key.kind, key->kind);
        if (branches_of(chooser, cells[i]))
            at_branches_merge(&instruction->counters, &cells[i]->counters);
        else
            instruction->interest = AT_MAX(instruction->interest, 1 / (double)(i + 1));
    }
    at_vector_for_each (instruction, &annotation->code)
        instruction->is_linked = find_link(chooser, &annotation->names, instruction->key.address);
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
        add_counts(&annotations->list.items[i], chooser, chooser->chosen.items[i]);
    }
    return NULL;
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

static struct at_error *describe(struct at_annotations *annotations,
                                 const struct at_annotation *annotation,
                                 struct at_instruction *instruction)
{
    AT_TRY(at_instruction_find_callers(instruction, annotation->binary.image, &annotations->arena));
    struct at_code_point point = at_annotation_code(annotation, instruction->key.address);
    point.isa = instruction->isa;
    if (!point.bytes || point.after < instruction->size)
        return NULL;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    if (instruction->is_data)
        append_data(&text, point.bytes, instruction->size);
    else
        at_disassemble(annotations->disassembler, &text, &point);
    AT_TRY(at_buffer_check(&text));
    instruction->text = at_arena_string(&annotations->arena, text.data, text.size);
    return instruction->text ? NULL : at_error_no_memory();
}

/* What adds up several instructions comes first, so that it also counts those that are left out. */
static struct at_error *complete(struct at_annotations *annotations,
                                 struct at_annotation *annotation, size_t most_instructions)
{
    at_annotation_locate(annotation);
    AT_TRY(at_annotation_add_up_lines(annotation, &annotations->arena));
    AT_TRY(at_annotation_find_target_lines(annotation, &annotations->arena));
    if (most_instructions && annotation->function)
        AT_TRY(at_annotation_keep_hot(annotation, most_instructions));
    at_vector_for_each (instruction, &annotation->code)
        AT_TRY(describe(annotations, annotation, instruction));
    return at_annotation_read_source(annotation, &annotations->lines);
}

struct at_error *at_annotations_init(struct at_annotations *annotations, struct at_stats *stats,
                                     const struct at_annotation_request *request)
{
    *annotations = (struct at_annotations){0};
    at_source_lines_init(&annotations->lines);
    AT_AUTO(chooser_deinit)
    struct chooser chooser = {stats->request.view, request->links,
                              .candidates = AT_MAP_INIT(struct candidate_key, struct candidate)};
    AT_TRY(choose(&chooser, stats, request));
    annotations->has_more = chooser.candidates.count > chooser.chosen.count;
    if (!chooser.chosen.count)
        return NULL;
    AT_TRY(lay_out(annotations, &chooser, request->session));
    const struct at_capture *capture = request->session ? request->session->capture : NULL;
    AT_TRY(at_disassembler_create(capture, &annotations->disassembler));
    if (request->with_details)
        AT_TRY(at_annotations_add_details(annotations, request->session));
    for (size_t i = 0; i < annotations->list.count; i++) {
        bool is_later = request->fuller_functions && i >= request->fuller_functions;
        AT_TRY(complete(annotations, &annotations->list.items[i],
                        is_later ? request->later_instructions : request->most_instructions));
    }
    return NULL;
}

static void deinit_instructions(at_instructions *list)
{
    at_vector_for_each (instruction, list)
        at_instruction_deinit(instruction);
    at_vector_deinit(list);
}

void at_annotations_deinit(struct at_annotations *annotations)
{
    at_vector_for_each (annotation, &annotations->list) {
        deinit_instructions(&annotation->code);
        deinit_instructions(&annotation->lines);
        deinit_instructions(&annotation->calling_lines);
        at_vector_deinit(&annotation->source);
    }
    at_vector_deinit(&annotations->list);
    at_disassembler_destroy(annotations->disassembler);
    at_source_lines_deinit(&annotations->lines);
    at_arena_deinit(&annotations->arena);
}
