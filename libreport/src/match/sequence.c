#include "match/sequence.h"

/* A feature has its type in the high half, and its value in the low. */
enum feature_type {
    OPCODE,
    ACTION,
    OPERANDS,
    SUCCESSOR,
    COLUMN,
    FEATURE_TYPES,
};

void at_sequence_deinit(struct at_sequence *sequence)
{
    at_vector_deinit(&sequence->elements);
    at_vector_deinit(&sequence->features);
}

static void add_feature(struct at_sequence *sequence, enum feature_type type, uint32_t value)
{
    if (value && !at_vector_push(&sequence->features, (uint64_t)type << 32 | value))
        sequence->failed = true;
}

void at_sequence_add(struct at_sequence *sequence, enum at_opcode_class opcode,
                     const struct at_fingerprint *fingerprint)
{
    add_feature(sequence, OPCODE, opcode);
    add_feature(sequence, ACTION, fingerprint->action);
    add_feature(sequence, OPERANDS, fingerprint->operands);
    add_feature(sequence, SUCCESSOR, fingerprint->successors[0]);
    add_feature(sequence, SUCCESSOR, fingerprint->successors[1]);
}

void at_sequence_add_column(struct at_sequence *sequence, uint32_t column)
{
    add_feature(sequence, COLUMN, column);
}

static int compare_features(const void *left, const void *right)
{
    return AT_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

void at_sequence_end_element(struct at_sequence *sequence, int64_t position)
{
    struct at_element element = {.position = position, .signature = 1};
    if (sequence->elements.count)
        element.first =
            at_vector_last(&sequence->elements)->first + at_vector_last(&sequence->elements)->count;
    size_t added = sequence->features.count - element.first;
    uint64_t *features = added ? sequence->features.items + element.first : NULL;
    if (added)
        qsort(features, added, sizeof(*features), compare_features);
    for (size_t i = 0; i < added; i++) {
        if (i && features[i] == features[element.count - 1])
            continue;
        features[element.count++] = features[i];
        element.signature = at_hash_mix(element.signature, features[i]);
    }
    sequence->features.count = element.first + element.count;
    sequence->failed |= !at_vector_push(&sequence->elements, element);
}

uint64_t at_element_anchor(const struct at_sequence *sequence, size_t index)
{
    const struct at_element *element = &sequence->elements.items[index];
    uint64_t hash = 1;
    for (size_t i = element->first; i < element->first + element->count; i++) {
        if (sequence->features.items[i] >> 32 <= OPERANDS)
            hash = at_hash_mix(hash, sequence->features.items[i]);
    }
    return hash;
}

struct feature_counts {
    int old, new, shared;
};

/* A line has the features of all of its copies, so those of the side with fewer are enough. */
static int score_containment(struct feature_counts counts, int most)
{
    return counts.shared ? most * counts.shared / AT_MIN(counts.old, counts.new) : 0;
}

static int score_of(const struct feature_counts counts[FEATURE_TYPES])
{
    if (!counts[OPCODE].shared)
        return 0;
    int score = AT_SCORE_OPCODE;
    if (counts[ACTION].shared)
        score += AT_SCORE_ACTIONS * 2 * counts[ACTION].shared /
                 (counts[ACTION].old + counts[ACTION].new);
    score += score_containment(counts[OPERANDS], AT_SCORE_OPERANDS);
    /* A single successor is half the evidence of a conditional branch's two. */
    score += AT_MIN(score_containment(counts[SUCCESSOR], AT_SCORE_SUCCESSORS),
                    counts[SUCCESSOR].shared * AT_SCORE_SUCCESSORS / 2);
    return score + score_containment(counts[COLUMN], AT_SCORE_COLUMNS);
}

static uint64_t feature_at(const struct at_sequence *sequence, const struct at_element *element,
                           size_t index)
{
    return index < element->count ? sequence->features.items[element->first + index] : UINT64_MAX;
}

struct at_likeness at_compare_elements(const struct at_sequence *old_sequence, size_t old_index,
                                       const struct at_sequence *new_sequence, size_t new_index)
{
    const struct at_element *old = &old_sequence->elements.items[old_index];
    const struct at_element *new = &new_sequence->elements.items[new_index];
    struct feature_counts counts[FEATURE_TYPES] = {0};
    struct at_likeness likeness = {0};
    size_t shared = 0;
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        uint64_t a = feature_at(old_sequence, old, i), b = feature_at(new_sequence, new, j);
        uint64_t type = AT_MIN(a, b) >> 32;
        counts[type].old += a <= b;
        counts[type].new += b <= a;
        counts[type].shared += a == b;
        likeness.distinctive |= a == b && type == ACTION && at_action_is_distinctive((uint32_t)a);
        shared += a == b;
        i += a <= b;
        j += b <= a;
    }
    struct feature_counts actions = counts[ACTION];
    likeness.score = score_of(counts);
    likeness.same_actions = actions.shared && actions.shared == AT_MAX(actions.old, actions.new);
    likeness.shares_operands = counts[OPERANDS].shared;
    likeness.shared_successors = (unsigned)counts[SUCCESSOR].shared;
    likeness.overlap = shared ? 2 * (double)shared / (double)(old->count + new->count) : 0;
    return likeness;
}
