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

bool at_term_equals(struct at_term a, struct at_term b)
{
    return have_same_origin(a, b) && a.offset == b.offset && llabs(a.stride) == llabs(b.stride);
}

struct at_term at_term_add(struct at_term a, struct at_term b)
{
    if (a.origin != AT_FROM_ZERO && b.origin != AT_FROM_ZERO)
        return AT_ANY_TERM;
    struct at_term sum = a.origin == AT_FROM_ZERO ? b : a;
    sum.offset = a.offset + b.offset;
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
    if (outer.origin != AT_FROM_OBJECT || inner.origin != AT_FROM_OBJECT)
        return false;
    int64_t start = outer.offset - inner.offset;
    if (!at_type_holds(outer.type, start) || !at_type_contains(outer.type, start, inner.type))
        return false;
    return steps_by_objects(outer) || at_type_is_indexed(outer.type, start, outer.stride);
}

static bool is_null(struct at_term term)
{
    return at_term_is_constant(term) && !term.offset;
}

/* Pointers into different types still agree on a part that both have there. */
static struct at_term join_origins(struct at_term a, struct at_term b)
{
    if (b.origin == AT_FROM_OBJECT && (is_null(a) || (!b.stride && at_term_encloses(a, b))))
        return b;
    if (a.origin == AT_FROM_OBJECT && (is_null(b) || (!a.stride && at_term_encloses(b, a))))
        return a;
    return AT_ANY_TERM;
}

struct at_term at_term_join(struct at_term first, struct at_term later, bool closes_loop)
{
    if (!have_same_origin(first, later))
        return join_origins(first, later);
    struct at_term joined = first;
    int64_t distance = later.offset - first.offset;
    joined.stride = common_divisor(common_divisor(first.stride, later.stride), distance);
    joined.unknown = 0;
    if (!distance || closes_loop || first.origin == AT_FROM_ZERO)
        return bounded(joined);
    /* A choice between two members or variables must not pass for a step through an array. */
    bool was_stepping = first.stride || later.stride;
    if (first.origin == AT_FROM_OBJECT && was_stepping && steps_by_objects(joined))
        return bounded(joined);
    return AT_ANY_TERM;
}

struct at_term at_term_refine(struct at_term inferred, struct at_term declared)
{
    /* A null pointer may be said to be in any register that happens to hold zero. */
    if (is_null(inferred) || at_term_encloses(inferred, declared))
        return inferred;
    if (have_same_origin(inferred, declared)) {
        int64_t size = declared.type->size;
        bool has_stepped = (inferred.offset - declared.offset) % size == 0;
        declared.stride = has_stepped && steps_by_objects(inferred) ? size : 0;
        return declared;
    }
    /* A variable that is computed from a register says little of what the register points to. */
    bool is_indirect = declared.offset && !at_term_encloses(declared, inferred);
    return is_indirect && inferred.origin != AT_FROM_ZERO ? inferred : declared;
}
