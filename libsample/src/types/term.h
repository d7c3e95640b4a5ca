/* What is known of a value in a register: origin + offset + stride * n, for some integer n. */
#pragma once

#include "types/layout.h"

enum at_term_origin {
    AT_FROM_ZERO,   /* a plain number, or anything at all if the stride is 1 */
    AT_FROM_OBJECT, /* the start of some object of `type` */
    AT_FROM_IMAGE,  /* where the image was loaded, so the offset is an address in its file */
    AT_FROM_FRAME,  /* the stack pointer on entry to the function */
};

struct at_term {
    enum at_term_origin origin;
    uint32_t unknown; /* terms of one block that share this, unless it is 0, have the same n */
    const struct at_data_type *type;
    int64_t offset, stride; /* both smaller than AT_UNBOUNDED, and either may be negative */
    bool is_choice;         /* n is 0 or 1, as after `less ? &node->left : &node->right` */
    const struct at_data_type *other_type; /* of a choice between objects: the type if n is 1 */
};

#define AT_ANY_TERM ((struct at_term){.stride = 1})

struct at_term at_term_constant(int64_t number);

/* A pointer to the start of an object. A NULL type gives AT_ANY_TERM. */
struct at_term at_term_pointer(const struct at_data_type *type);

static inline bool at_term_is_constant(struct at_term term)
{
    return term.origin == AT_FROM_ZERO && !term.stride;
}

static inline bool at_term_is_unknown(struct at_term term)
{
    return term.origin == AT_FROM_ZERO && llabs(term.stride) == 1;
}

/* One side of a choice, 0 or 1. Any other term is both its sides. */
struct at_term at_term_side(struct at_term term, unsigned side);

bool at_term_equals(struct at_term a, struct at_term b);

struct at_term at_term_add(struct at_term a, struct at_term b);
struct at_term at_term_scale(struct at_term term, int64_t factor);

/* A term that covers both. `closes_loop` says that `later` is what a loop made of `first`. */
struct at_term at_term_join(struct at_term first, struct at_term later, bool closes_loop);

/* Whether `outer` points into an object that has the object of `inner` as a part. */
bool at_term_encloses(struct at_term outer, struct at_term inner);

/* The better of what was inferred for a register, and what a variable in it is declared to be. */
struct at_term at_term_refine(struct at_term inferred, struct at_term declared);
