/* What lies at an offset in a type. None but at_type_target_at needs the image's lock. */
#pragma once

#include "support/buffer.h"
#include "types/type.h"

/* A place in an object. A NULL type means that it is unknown. */
struct at_spot {
    const struct at_data_type *type;
    int64_t offset;
    bool in_array; /* another object of its type may follow this one */
};

/* The remainder that is never negative. */
static inline int64_t at_modulo(int64_t number, int64_t divisor)
{
    int64_t remainder = number % divisor;
    return remainder < 0 ? remainder + divisor : remainder;
}

/* Whether an object has a byte at this offset. Those of a flexible array count. */
bool at_type_holds(const struct at_data_type *type, int64_t offset);

/* Whether an `inner` starts at this offset, or a struct that starts with all of its members. */
bool at_type_contains(const struct at_data_type *outer, int64_t offset,
                      const struct at_data_type *inner);

/*
 * Whether adding any multiple of `stride` to this offset would be indexing an array. The offset
 * must be near the array's start, since one near its end may be `next[i - 1]`.
 */
bool at_type_is_indexed(const struct at_data_type *type, int64_t offset, int64_t stride);

/* What the pointer at this offset points to. NULL if there is none, or a union leaves it open. */
const struct at_data_type *at_type_target_at(struct at_debug *debug,
                                             const struct at_data_type *type, int64_t offset);

/* The same bytes as a place in the innermost array of structs, and else in each first element. */
struct at_spot at_spot_simplify(struct at_spot spot, int64_t width);

/* Appends the names of the members that some bytes overlap: "key+next". False if unknown. */
bool at_spot_append_fields(struct at_spot spot, int64_t width, struct at_buffer *out);
