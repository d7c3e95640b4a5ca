/* A line is described by all copies of its instructions, and by the calls that were inlined there.
 */
#include "match/alignment.h"
#include "match/steps.h"

/* Something that was compiled from a line. */
struct content {
    uint32_t function; /* equal for a source function and its partner */
    enum at_side side;
    uint32_t number, line;
    enum at_opcode_class opcode;
    uint32_t column;
    struct at_fingerprint fingerprint;
};

typedef AT_VECTOR(struct content) content_list;

struct listing {
    struct at_sequence sequences[AT_SIDES];
    AT_VECTOR(uint32_t) lines[AT_SIDES]; /* the line of each element */
};

static void listing_deinit(struct listing *listing)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_sequence_deinit(&listing->sequences[side]);
        at_vector_deinit(&listing->lines[side]);
    }
}

static struct at_error *add_content(const struct at_model *model, content_list *list,
                                    struct content content)
{
    if (content.line == AT_NO_INDEX)
        return NULL;
    struct at_model_line_key key = at_model_line(model, content.line)->key;
    const struct at_model_function *source = &model->sources.list.items[key.source];
    content.function = at_sets_find(&model->sources.same, key.source);
    content.side = source->side;
    content.number = key.number;
    AT_TRY_ALLOC(!source->is_paired || at_vector_push(list, content));
    return NULL;
}

static int compare_contents(const void *left, const void *right)
{
    const struct content *a = left, *b = right;
    return AT_COMPARE(a->function, b->function) ?: AT_COMPARE(a->side, b->side) ?: AT_COMPARE(a->number, b->number);
}

static struct at_error *list_contents(const struct at_model *model, content_list *list)
{
    at_vector_for_each (node, &model->nodes) {
        const struct at_outline_instruction *instruction = node->instruction;
        struct content content = {.line = node->line, .opcode = instruction->opcode};
        /* Plain jumps and returns come of the layout, and say little of what a line does. */
        if (instruction->fingerprint.action) {
            content.column = instruction->column;
            content.fingerprint = instruction->fingerprint;
        }
        AT_TRY(add_content(model, list, content));
    }
    at_vector_for_each (scope, &model->scopes) {
        struct content content = {
            .line = scope->call_line, .opcode = AT_OPCODE_CALL, .column = scope->call_column};
        content.fingerprint.action =
            at_action_of_call(scope->origin->instance ?: scope->origin->name);
        AT_TRY(add_content(model, list, content));
    }
    at_vector_sort(list, compare_contents);
    return NULL;
}

static struct at_error *fill_listing(const struct at_model *model, const struct content *contents,
                                     size_t count, struct listing *listing)
{
    for (const struct content *content = contents; content < contents + count; content++) {
        struct at_sequence *sequence = &listing->sequences[content->side];
        at_sequence_add(sequence, content->opcode, &content->fingerprint);
        at_sequence_add_column(sequence, content->column);
        if (content + 1 < contents + count && content[1].line == content->line)
            continue;
        uint32_t source = at_model_line(model, content->line)->key.source;
        at_sequence_end_element(sequence,
                                (int64_t)content->number - model->sources.list.items[source].line);
        AT_TRY_ALLOC(at_vector_push(&listing->lines[content->side], content->line));
    }
    return NULL;
}

static struct at_error *align_function(struct at_model *model, const struct content *contents,
                                       size_t count)
{
    AT_AUTO(listing_deinit) struct listing listing = {0};
    AT_AUTO(at_vector_deinit) at_aligned_pairs links = {0};
    AT_TRY(fill_listing(model, contents, count, &listing));
    AT_TRY(at_align(listing.sequences, AT_ALIGN_LINES, &links));
    at_vector_for_each (link, &links) {
        uint32_t lines[AT_SIDES];
        for (enum at_side side = 0; side < AT_SIDES; side++) {
            lines[side] = listing.lines[side].items[link->index[side]];
            at_model_line(model, lines[side])->is_paired = true;
            at_model_line(model, lines[side])->is_ambiguous |= !link->certain;
        }
        at_sets_unite(&model->same_lines, lines[AT_OLD], lines[AT_NEW]);
    }
    return NULL;
}

struct at_error *at_match_lines(struct at_model *model)
{
    AT_AUTO(at_vector_deinit) content_list contents = {0};
    AT_TRY(list_contents(model, &contents));
    for (size_t first = 0, end = 0; first < contents.count; first = end) {
        while (end < contents.count &&
               contents.items[end].function == contents.items[first].function)
            end++;
        AT_TRY(align_function(model, &contents.items[first], end - first));
    }
    return NULL;
}
