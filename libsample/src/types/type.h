/* The layout of C and C++ types, without their typedefs and qualifiers. */
#pragma once

#include "types/debug.h"

/* No object is this large, and sums of a few such numbers cannot overflow. */
#define AT_UNBOUNDED (INT64_C(1) << 56)

enum {
    AT_POINTER_BYTES = 8
};

enum at_type_kind {
    AT_SCALAR_TYPE, /* or any other whose inside is unknown */
    AT_POINTER_TYPE,
    AT_ARRAY_TYPE,
    AT_STRUCT_TYPE,
    AT_UNION_TYPE,
};

struct at_member {
    const char *name; /* NULL for a base class, and for an anonymous struct or union */
    const struct at_data_type *type;
    int64_t offset;
    int64_t size; /* the bytes that hold a bit field; AT_UNBOUNDED for a flexible array */
};

/* It does not change once it is read, and lives as long as its at_debug. */
struct at_data_type {
    enum at_type_kind kind;
    int64_t size;                       /* 0 when unknown */
    const struct at_data_type *element; /* of an array, and never of size 0 */
    Dwarf_Die die;    /* of a pointer, whose target is read only when it is needed */
    const char *name; /* of a struct or union, interned: "struct node" */
    bool is_anonymous;
    const struct at_member *members; /* only those that take up room */
    size_t member_count;
};

/* An entry of at_debug's table of types. */
struct at_known_type {
    const void *key;
    const struct at_data_type *type;
};

/* The type that a DIE's DW_AT_type names. It is never NULL: an unknown one is a scalar. */
const struct at_data_type *at_type_of(struct at_debug *debug, Dwarf_Die *die);

static inline bool at_type_has_members(const struct at_data_type *type)
{
    return type->member_count > 0;
}

/* Each unit has its own copy of a type. All pointers count as one type here. */
bool at_type_equals(const struct at_data_type *a, const struct at_data_type *b);

#define at_type_for_each_member(member, type)                                                      \
    for (const struct at_member *member = (type)->members;                                         \
         (member) && (member) < (type)->members + (type)->member_count; (member)++)
