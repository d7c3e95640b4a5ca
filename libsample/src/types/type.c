#include "types/type.h"

#include <dwarf.h>
#include <limits.h>

#include "support/buffer.h"
#include "support/text.h"

static const struct at_data_type unknown_type = {.kind = AT_SCALAR_TYPE};

static const struct at_data_type *read_referenced(struct at_debug *debug, Dwarf_Die *die,
                                                  unsigned depth);

/* False unless the attribute is a constant that could be a size or an offset. */
static bool read_number(Dwarf_Die *die, unsigned name, int64_t *ret)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    if (dwarf_formudata(dwarf_attr(die, name, &attribute), &value) != 0 || value >= AT_UNBOUNDED)
        return false;
    *ret = (int64_t)value;
    return true;
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *ret)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), ret);
}

static const struct at_data_type *keep(struct at_debug *debug, struct at_data_type type)
{
    struct at_data_type *kept = at_arena_alloc(&debug->arena, sizeof(*kept));
    if (!kept) {
        debug->starved = true;
        return &unknown_type;
    }
    *kept = type;
    return kept;
}

/* "outer::inner::" */
static void append_scopes(struct at_debug *debug, struct at_buffer *out, Dwarf_Die *die,
                          unsigned depth)
{
    Dwarf_Die declaration, scope;
    if (!follow(die, DW_AT_specification, &declaration))
        declaration = *die;
    if (depth > AT_DEEPEST_NESTING || !at_debug_scope(debug, &declaration, &scope))
        return;
    append_scopes(debug, out, &scope, depth + 1);
    const char *name = dwarf_diename(&scope);
    if (name)
        at_buffer_printf(out, "%s::", name);
}

static const char *keyword_of(int tag)
{
    switch (tag) {
    case DW_TAG_structure_type:
        return "struct ";
    case DW_TAG_class_type:
        return "class ";
    case DW_TAG_union_type:
        return "union ";
    default:
        return "";
    }
}

static const char *read_name(struct at_debug *debug, Dwarf_Die *die)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer name = {0};
    at_buffer_text(&name, keyword_of(dwarf_tag(die)));
    append_scopes(debug, &name, die, 0);
    int line;
    if (dwarf_diename(die))
        at_buffer_text(&name, dwarf_diename(die));
    else if (dwarf_decl_line(die, &line) == 0)
        at_buffer_printf(&name, "(anonymous, line %d)", line);
    else
        at_buffer_text(&name, "(anonymous)");
    return at_debug_intern(debug, &name);
}

/* DWARF 4 may count from the top bit of a unit of storage, which is last in little-endian order. */
static bool read_first_bit(Dwarf_Die *die, const struct at_member *member, int64_t bits,
                           int64_t *ret)
{
    if (read_number(die, DW_AT_data_bit_offset, ret))
        return true;
    Dwarf_Attribute attribute;
    Dwarf_Sword from_top;
    if (dwarf_formsdata(dwarf_attr(die, DW_AT_bit_offset, &attribute), &from_top) != 0)
        return false;
    int64_t storage = member->type->size;
    read_number(die, DW_AT_byte_size, &storage);
    *ret = (member->offset + storage) * CHAR_BIT - (int32_t)from_top - bits;
    return *ret >= 0;
}

static bool place_member(Dwarf_Die *die, struct at_member *member)
{
    /* That of a virtual base is an expression, since it depends on the most derived class. */
    if (dwarf_hasattr(die, DW_AT_data_member_location) &&
        !read_number(die, DW_AT_data_member_location, &member->offset))
        return false;
    int64_t bits, first;
    if (!read_number(die, DW_AT_bit_size, &bits))
        return true;
    if (!read_first_bit(die, member, bits, &first))
        return false;
    member->offset = first / CHAR_BIT;
    member->size = (first % CHAR_BIT + bits + CHAR_BIT - 1) / CHAR_BIT;
    return true;
}

static bool read_member(struct at_debug *debug, Dwarf_Die *die, unsigned depth,
                        struct at_member *ret)
{
    int tag = dwarf_tag(die);
    bool is_static = dwarf_hasattr(die, DW_AT_declaration);
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || is_static)
        return false;
    const struct at_data_type *type = read_referenced(debug, die, depth);
    *ret = (struct at_member){dwarf_diename(die), type, .size = type->size};
    /* GCC and clang each add the class's name to this one in their own way. */
    if (ret->name && at_starts_with(ret->name, "_vptr") && dwarf_hasattr(die, DW_AT_artificial))
        ret->name = "_vptr";
    bool is_empty_class = type->name && !at_type_has_members(type);
    bool can_be_named = ret->name || at_type_has_members(type);
    return !is_empty_class && can_be_named && place_member(die, ret);
}

static void fill_in_sizes(const struct at_data_type *type, struct at_member *members, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct at_member *member = &members[i];
        bool is_last = i + 1 == count;
        const struct at_data_type *element = member->type->element;
        /* Older code declares a flexible array with one element. */
        if (element && is_last && type->kind == AT_STRUCT_TYPE && member->size <= element->size)
            member->size = AT_UNBOUNDED;
        /* A class may be only declared in this unit. It then reaches to the next member. */
        if (!member->size && !element) {
            int64_t end = is_last ? type->size : members[i + 1].offset;
            member->size = AT_MAX(end - member->offset, 0);
        }
    }
}

/* libstdc++ keeps the value in a container's node as raw bytes, in a class that names its type. */
static const struct at_data_type *read_buffered(struct at_debug *debug, Dwarf_Die *die,
                                                unsigned depth)
{
    const char *name = dwarf_diename(die) ?: "";
    if (!at_starts_with(name, "__aligned_membuf<") && !at_starts_with(name, "__aligned_buffer<"))
        return &unknown_type;
    at_die_for_each_child (child, die) {
        if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
            return read_referenced(debug, &child, depth);
    }
    return &unknown_type;
}

static const struct at_data_type *read_class(struct at_debug *debug, Dwarf_Die *die, unsigned depth)
{
    bool is_union = dwarf_tag(die) == DW_TAG_union_type;
    struct at_data_type type = {.kind = is_union ? AT_UNION_TYPE : AT_STRUCT_TYPE};
    if (!read_number(die, DW_AT_byte_size, &type.size) || !type.size)
        return &unknown_type;
    const struct at_data_type *buffered = read_buffered(debug, die, depth);
    if (buffered->size == type.size)
        return buffered;
    type.name = read_name(debug, die);
    type.is_anonymous = !dwarf_diename(die);
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct at_member) members = {0};
    at_die_for_each_child (child, die) {
        struct at_member member;
        if (read_member(debug, &child, depth, &member))
            debug->starved |= !at_vector_push(&members, member);
    }
    if (!members.count)
        return keep(debug, type);
    fill_in_sizes(&type, members.items, members.count);
    size_t bytes = members.count * sizeof(*members.items);
    void *kept = at_arena_alloc(&debug->arena, bytes);
    debug->starved |= !kept;
    if (debug->starved)
        return &unknown_type;
    type.members = memcpy(kept, members.items, bytes);
    type.member_count = members.count;
    return keep(debug, type);
}

/* 0 when unknown. */
static int64_t read_length(Dwarf_Die *subrange)
{
    int64_t length = 0;
    if (read_number(subrange, DW_AT_upper_bound, &length))
        return length + 1;
    read_number(subrange, DW_AT_count, &length);
    return length;
}

/* An array of several dimensions is read as one long one. */
static const struct at_data_type *read_array(struct at_debug *debug, Dwarf_Die *die, unsigned depth)
{
    const struct at_data_type *element = read_referenced(debug, die, depth);
    if (!element->size)
        return &unknown_type;
    int64_t size = element->size;
    at_die_for_each_child (child, die) {
        if (__builtin_mul_overflow(size, read_length(&child), &size) || size >= AT_UNBOUNDED)
            return &unknown_type;
    }
    return keep(debug,
                (struct at_data_type){AT_ARRAY_TYPE, size, .element = element->element ?: element});
}

/* A struct without a tag goes by the name of its typedef. */
static const struct at_data_type *read_typedef(struct at_debug *debug, Dwarf_Die *die,
                                               unsigned depth)
{
    const struct at_data_type *target = read_referenced(debug, die, depth);
    if (!target->is_anonymous)
        return target;
    struct at_data_type named = *target;
    named.name = read_name(debug, die);
    named.is_anonymous = false;
    return keep(debug, named);
}

static const struct at_data_type *read_type(struct at_debug *debug, Dwarf_Die *die, unsigned depth)
{
    struct at_data_type scalar = {.kind = AT_SCALAR_TYPE};
    switch (dwarf_tag(die)) {
    case DW_TAG_structure_type:
    case DW_TAG_class_type:
    case DW_TAG_union_type:
        return read_class(debug, die, depth);
    case DW_TAG_array_type:
        return read_array(debug, die, depth);
    case DW_TAG_typedef:
        return read_typedef(debug, die, depth);
    case DW_TAG_const_type:
    case DW_TAG_volatile_type:
    case DW_TAG_restrict_type:
    case DW_TAG_atomic_type:
        return read_referenced(debug, die, depth);
    case DW_TAG_pointer_type:
    case DW_TAG_reference_type:
    case DW_TAG_rvalue_reference_type:
        return keep(debug, (struct at_data_type){AT_POINTER_TYPE, AT_POINTER_BYTES, .die = *die});
    default:
        read_number(die, DW_AT_byte_size, &scalar.size);
        return keep(debug, scalar);
    }
}

static const struct at_data_type *read_referenced(struct at_debug *debug, Dwarf_Die *die,
                                                  unsigned depth)
{
    Dwarf_Die target, definition;
    if (depth > AT_DEEPEST_NESTING || !follow(die, DW_AT_type, &target))
        return &unknown_type;
    if (follow(&target, DW_AT_signature, &definition))
        target = definition;
    struct at_known_type *known = at_map_get(&debug->types, &target.addr);
    debug->starved |= !known;
    if (!known || known->type)
        return known ? known->type : &unknown_type;
    /* A damaged type that contains itself finds this. */
    known->type = &unknown_type;
    size_t index = at_map_index(&debug->types, known);
    const struct at_data_type *type = read_type(debug, &target, depth + 1);
    known = at_map_at(&debug->types, index);
    known->type = type;
    return type;
}

const struct at_data_type *at_type_of(struct at_debug *debug, Dwarf_Die *die)
{
    return read_referenced(debug, die, 0);
}

bool at_type_equals(const struct at_data_type *a, const struct at_data_type *b)
{
    if (a->kind != b->kind || a->size != b->size)
        return false;
    if (a->kind == AT_ARRAY_TYPE)
        return at_type_equals(a->element, b->element);
    return a->members == b->members || (a->name == b->name && !a->is_anonymous);
}
