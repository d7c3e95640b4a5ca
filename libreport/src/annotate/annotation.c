#include "annotate/annotation.h"

#include "annotate/source.h"
#include "sample/disassembler.h"
#include "support/file.h"
#include "support/text.h"

enum {
    LONGEST_FUNCTION = 1 << 20, /* instructions; a symbol without a size can reach far */
    LONGEST_WHOLE = 400,        /* that a brief listing shows all of */
    LONGEST_BRIEF = 600,
    CONTEXT = 4,
    DISASSEMBLER_SIZE = 32 << 20, /* more than its library, which does not say why it cannot load */
};

struct candidate {
    const struct at_symbol *function;
    struct at_image *image;
    struct at_key names;
    struct at_branch_counters counters;
    size_t rank; /* from 1 if it was chosen */
};

static const struct at_symbol *function_of(struct at_stats *stats, const struct at_key *key,
                                           struct at_image **ret_image)
{
    *ret_image = key->symbol ? at_builds_find(&stats->builds, key)->image : NULL;
    return *ret_image ? at_image_function(*ret_image, key->address) : NULL;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = *(struct candidate *const *)left,
                           *b = *(struct candidate *const *)right;
    const struct at_counts *x = &a->counters.counts, *y = &b->counters.counts;
    int order = AT_COMPARE(y->misses, x->misses) ?: AT_COMPARE(y->branches, x->branches)
                ?: AT_COMPARE(y->instructions + y->other_records, x->instructions + x->other_records);
    return order ?: at_compare_strings(a->names.dso, b->names.dso) ?: AT_COMPARE(a->function->address, b->function->address);
}

static bool is_wanted(const struct at_annotation_request *request, const char *name)
{
    uint64_t hash = request->only ? at_hash_bytes(name, strlen(name)) : 0;
    return !request->only || at_map_find(request->only, &hash);
}

static struct at_error *choose(struct at_annotations *annotations, struct at_stats *stats,
                               const struct at_annotation_request *request,
                               struct at_map *candidates)
{
    at_map_for_each (const struct at_branch_row, cell, &stats->cells) {
        struct at_image *image;
        const struct at_symbol *function = function_of(stats, &cell->key, &image);
        if (!function || !is_wanted(request, cell->key.symbol))
            continue;
        struct candidate *candidate = at_map_get(candidates, &function);
        AT_TRY_ALLOC(candidate);
        candidate->image = image;
        candidate->names = cell->key;
        at_key_project(&candidate->names, AT_BY_FUNCTION);
        at_branches_merge(&candidate->counters, &cell->counters);
    }
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct candidate *) order = {0};
    at_map_for_each (struct candidate, candidate, candidates)
        AT_TRY_ALLOC(at_vector_push(&order, candidate));
    at_vector_sort(&order, compare_candidates);
    for (size_t i = 0; i < AT_MIN(order.count, request->functions); i++) {
        struct candidate *candidate = order.items[i];
        candidate->rank = i + 1;
        struct at_annotation annotation = {candidate->names, candidate->image, candidate->function,
                                           .counters = candidate->counters};
        AT_TRY_ALLOC(at_vector_push(&annotations->list, annotation));
    }
    return NULL;
}

static struct at_error *lay_out(struct at_annotation *annotation)
{
    size_t count = AT_MIN((annotation->function->size + 3) / 4, LONGEST_FUNCTION);
    AT_TRY_ALLOC(at_vector_reserve(&annotation->code, count));
    struct at_instruction instruction = {.key = annotation->names};
    instruction.counters.sampling.basis = annotation->counters.sampling.basis;
    for (size_t i = 0; i < count; i++) {
        instruction.key.address = annotation->function->address + 4 * i;
        annotation->code.items[annotation->code.count++] = instruction;
    }
    return NULL;
}

static int compare_address(const void *address, const void *instruction)
{
    uint64_t wanted = *(const uint64_t *)address,
             start = ((const struct at_instruction *)instruction)->key.address;
    return wanted < start ? -1 : wanted - start >= 4;
}

struct at_instruction *at_annotation_find(const struct at_annotation *annotation, uint64_t address)
{
    return annotation->code.items
               ? bsearch(&address, annotation->code.items, annotation->code.count,
                         sizeof(struct at_instruction), compare_address)
               : NULL;
}

static void add_counts(struct at_annotations *annotations, struct at_stats *stats,
                       const struct at_map *candidates)
{
    at_map_for_each (const struct at_branch_row, cell, &stats->cells) {
        struct at_image *image;
        const struct at_symbol *function = function_of(stats, &cell->key, &image);
        const struct candidate *candidate = function ? at_map_find(candidates, &function) : NULL;
        struct at_instruction *instruction =
            candidate && candidate->rank && annotations->list.items
                ? at_annotation_find(&annotations->list.items[candidate->rank - 1],
                                     cell->key.address)
                : NULL;
        if (instruction) {
            at_branches_merge(&instruction->counters, &cell->counters);
            instruction->key.kind = AT_MAX(instruction->key.kind, cell->key.kind);
        }
    }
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

static struct at_error *describe(struct at_arena *arena, struct at_disassembler *disassembler,
                                 const struct at_annotation *annotation,
                                 struct at_instruction *instruction)
{
    struct at_frame frame;
    if (at_image_line(annotation->image, instruction->key.address, &frame) && frame.line) {
        instruction->key.file = frame.file;
        instruction->key.line = frame.line;
    }
    uint64_t offset;
    struct at_span code = {0};
    if (at_image_offset(annotation->image, instruction->key.address, &offset))
        code = at_image_code(annotation->image, offset);
    if (code.size < 4)
        return NULL;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    bool a64 = at_image_is_64_bit(annotation->image);
    at_disassemble(a64 ? disassembler : NULL, &text, at_load32(code.data),
                   instruction->key.address);
    struct at_a64_instruction decoded = at_a64_classify(a64 ? at_load32(code.data) : 0);
    instruction->key.kind = at_kind_of_a64(decoded.type) ?: instruction->key.kind;
    uint64_t target = instruction->key.address + (uint64_t)(int64_t)decoded.displacement;
    const struct at_symbol *callee =
        at_a64_is_direct(decoded.type) ? at_image_function(annotation->image, target) : NULL;
    if (callee && callee != annotation->function)
        at_buffer_printf(&text, " <%s>", callee->name);
    AT_TRY(at_buffer_check(&text));
    instruction->text = at_arena_string(arena, text.data, text.size);
    return instruction->text ? NULL : at_error_no_memory();
}

struct at_error *at_annotations_init(struct at_annotations *annotations, struct at_stats *stats,
                                     const struct at_annotation_request *request)
{
    *annotations = (struct at_annotations){0};
    AT_AUTO(at_map_deinit)
    struct at_map candidates = AT_MAP_INIT(const struct at_symbol *, struct candidate);
    AT_TRY(choose(annotations, stats, request, &candidates));
    at_vector_for_each (annotation, &annotations->list)
        AT_TRY(lay_out(annotation));
    add_counts(annotations, stats, &candidates);
    AT_AUTO(at_disassembler_destroyp)
    struct at_disassembler *disassembler = at_disassembler_create();
    AT_TRY_ALLOC(disassembler || at_can_map(DISASSEMBLER_SIZE));
    annotations->disassembled = disassembler;
    at_vector_for_each (annotation, &annotations->list) {
        if (request->brief)
            shorten(annotation);
        at_vector_for_each (instruction, &annotation->code)
            AT_TRY(describe(&annotations->arena, disassembler, annotation, instruction));
        AT_TRY(at_annotation_read_source(annotation, &annotations->arena));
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
    at_arena_deinit(&annotations->arena);
}
