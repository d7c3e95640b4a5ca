#include "types/term.h"

static int64_t common_divisor(int64_t a, int64_t b)
{
    while (b) {
        int64_t remainder = a % b;
        a = b;
        b = remainder;
    }
    return llabs(a);
}

static bool is_small(int64_t number)
{
    return number > -AT_UNBOUNDED && number < AT_UNBOUNDED;
}

static struct at_term bounded(struct at_term term)
{
    return is_small(term.offset) && is_small(term.stride) ? term : AT_ANY_TERM;
}

struct at_term at_term_constant(int64_t number)
{
    return bounded((struct at_term){.offset = number});
}

struct at_term at_term_pointer(const struct at_data_type *type)
{
    return type ? (struct at_term){AT_FROM_OBJECT, .type = type} : AT_ANY_TERM;
}

static bool have_same_origin(struct at_term a, struct at_term b)
{
    return a.origin == b.origin && (a.type == b.type || at_type_equals(a.type, b.type));
}

struct at_term at_term_side(struct at_term term, unsigned side)
{
    if (!term.is_choice)
        return term;
    return bounded((struct at_term){term.origin, .type = side ? term.other_type : term.type,
                                    .offset = term.offset + side * term.stride});
}

static bool is_exact(struct at_term term)
{
    return !term.stride && !term.is_choice;
}

/* Whether every value that `b` allows is a side of `a`. */
static bool offers(struct at_term a, struct at_term b)
{
    if (b.is_choice)
        return offers(a, at_term_side(b, 0)) && offers(a, at_term_side(b, 1));
    return at_term_equals(at_term_side(a, 0), b) || at_term_equals(at_term_side(a, 1), b);
}

bool at_term_equals(struct at_term a, struct at_term b)
{
    if (a.is_choice || b.is_choice)
        return offers(a, b) && offers(b, a);
    return have_same_origin(a, b) && a.offset == b.offset && llabs(a.stride) == llabs(b.stride);
}

struct at_term at_term_add(struct at_term a, struct at_term b)
{
    if (a.origin != AT_FROM_ZERO && b.origin != AT_FROM_ZERO)
        return AT_ANY_TERM;
    struct at_term sum = a.origin == AT_FROM_ZERO ? b : a;
    sum.offset = a.offset + b.offset;
    if (sum.is_choice && sum.origin != AT_FROM_ZERO && !is_exact(a) && !is_exact(b))
        return AT_ANY_TERM;
    sum.is_choice = (a.is_choice && is_exact(b)) || (b.is_choice && is_exact(a));
    if (!sum.other_type)
        sum.other_type = sum.type;
    /* Compilers multiply by adding: i + 2 * i has a stride of 3, but i + 2 * j one of 1. */
    if (!a.stride || !b.stride || (a.unknown && a.unknown == b.unknown)) {
        sum.stride = a.stride + b.stride;
        sum.unknown = a.stride ? a.unknown : b.unknown;
    } else {
        sum.stride = common_divisor(a.stride, b.stride);
        sum.unknown = 0;
    }
    return bounded(sum);
}

struct at_term at_term_scale(struct at_term term, int64_t factor)
{
    if (factor == 1)
        return term;
    if (term.origin != AT_FROM_ZERO || __builtin_mul_overflow(term.offset, factor, &term.offset) ||
        __builtin_mul_overflow(term.stride, factor, &term.stride))
        return AT_ANY_TERM;
    return bounded(term);
}

/* Whether a pointer's possible values are all at the same place in objects of its type. */
static bool steps_by_objects(struct at_term term)
{
    return term.stride % term.type->size == 0;
}

bool at_term_encloses(struct at_term outer, struct at_term inner)
{
    if (outer.origin != AT_FROM_OBJECT || inner.origin != AT_FROM_OBJECT || inner.is_choice)
        return false;
    if (outer.is_choice)
        return at_term_encloses(at_term_side(outer, 0), inner) &&
               at_term_encloses(at_term_side(outer, 1), inner);
    int64_t start = outer.offset - inner.offset;
    if (!at_type_holds(outer.type, start) || !at_type_contains(outer.type, start, inner.type))
        return false;
    return steps_by_objects(outer) || at_type_is_indexed(outer.type, start, outer.stride);
}

static bool is_null(struct at_term term)
{
    return at_term_is_constant(term) && !term.offset;
}

static struct at_term choose(struct at_term a, struct at_term b)
{
    bool is_followed = a.origin == AT_FROM_ZERO || a.origin == AT_FROM_OBJECT;
    if (!is_followed || a.origin != b.origin || !is_exact(a) || !is_exact(b))
        return AT_ANY_TERM;
    return bounded((struct at_term){a.origin, .type = a.type, .offset = a.offset,
                                    .stride = b.offset - a.offset, .is_choice = true,
                                    .other_type = b.type});
}

static bool has_one_type(struct at_term term)
{
    return have_same_origin(at_term_side(term, 0), at_term_side(term, 1));
}

static bool is_stepping(struct at_term term)
{
    return term.stride && !term.is_choice;
}

/* Pointers into different types still agree on a part that both have there. */
static struct at_term join_origins(struct at_term a, struct at_term b)
{
    if (b.origin == AT_FROM_OBJECT && (is_null(a) || (!b.stride && at_term_encloses(a, b))))
        return b;
    if (a.origin == AT_FROM_OBJECT && (is_null(b) || (!a.stride && at_term_encloses(b, a))))
        return a;
    return choose(a, b);
}

struct at_term at_term_join(struct at_term first, struct at_term later, bool closes_loop)
{
    first.unknown = 0;
    later.unknown = 0;
    if (offers(first, later))
        return first;
    if (offers(later, first))
        return later;
    if (!have_same_origin(first, later) || !has_one_type(first) || !has_one_type(later))
        return join_origins(first, later);
    if (is_exact(first) && is_exact(later) && !closes_loop)
        return choose(first, later);
    int64_t distance = later.offset - first.offset;
    struct at_term joined = {first.origin, .type = first.type, .offset = first.offset};
    joined.stride = common_divisor(common_divisor(first.stride, later.stride), distance);
    /* A choice between members or variables must not pass for a step through an array. */
    bool has_choice = first.is_choice || later.is_choice;
    if (first.origin == AT_FROM_ZERO || (!has_choice && (!distance || closes_loop)))
        return bounded(joined);
    if (first.origin != AT_FROM_OBJECT || !steps_by_objects(joined))
        return AT_ANY_TERM;
    bool was_stepping = is_stepping(first) || is_stepping(later) || closes_loop;
    /* Three places that lie whole structs apart are where the peeled turns of a loop end. */
    bool was_peeled = has_choice && first.type->size > AT_POINTER_BYTES;
    return was_stepping || was_peeled ? bounded(joined) : AT_ANY_TERM;
}

struct at_term at_term_refine(struct at_term inferred, struct at_term declared)
{
    /* A null pointer may be said to be in any register that happens to hold zero. */
    if (is_null(inferred) || at_term_encloses(inferred, declared))
        return inferred;
    if (have_same_origin(inferred, declared) && !inferred.is_choice) {
        int64_t size = declared.type->size;
        bool has_stepped = (inferred.offset - declared.offset) % size == 0;
        declared.stride = has_stepped && steps_by_objects(inferred) ? size : 0;
        return declared;
    }
    /* A variable that is computed from a register says little of what the register points to. */
    bool is_indirect = declared.offset && !at_term_encloses(declared, inferred);
    return is_indirect && inferred.origin != AT_FROM_ZERO ? inferred : declared;
}
