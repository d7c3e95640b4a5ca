/* Sequences of lines or instructions, and how alike two of their elements are. */
#pragma once

#include "sample/outline.h"

/* A set of features: the parts of the fingerprints of some instructions. */
struct at_element {
    int64_t position;    /* a line or an index; it rises along the sequence */
    size_t first, count; /* in the sequence's features, which are sorted and distinct */
    uint64_t signature;  /* a hash of them all */
};

/* A zeroed one is empty. It remembers running out of memory, as a buffer does. */
struct at_sequence {
    AT_VECTOR(struct at_element) elements;
    AT_VECTOR(uint64_t) features;
    bool failed;
};

void at_sequence_deinit(struct at_sequence *sequence);

/* These two add features to the next element. */
void at_sequence_add(struct at_sequence *sequence, enum at_opcode_class opcode,
                     const struct at_fingerprint *fingerprint);
void at_sequence_add_column(struct at_sequence *sequence, uint32_t column);

void at_sequence_end_element(struct at_sequence *sequence, int64_t position);

/* The scale of a likeness, whose score is the sum of what two elements share of each of these. */
enum {
    AT_SCORE_OPCODE = 20,
    AT_SCORE_ACTIONS = 40,
    AT_SCORE_OPERANDS = 40,
    AT_SCORE_SUCCESSORS = 20, /* least, since an edit to a neighbour changes them */
    AT_SCORE_COLUMNS = 10,
};

struct at_likeness {
    int score;         /* 0 if they have no class of opcode in common */
    bool same_actions; /* and at least one */
    bool distinctive;  /* some action that they share is */
    bool shares_operands;
    unsigned shared_successors;
    double overlap; /* Dice's coefficient of all their features */
};

struct at_likeness at_compare_elements(const struct at_sequence *old_sequence, size_t old_index,
                                       const struct at_sequence *new_sequence, size_t new_index);

/* A hash of an element's actions and operands, which edits to its neighbours leave alone. */
uint64_t at_element_anchor(const struct at_sequence *sequence, size_t index);
