#include "types/layout.h"

enum {
    /* How far into an array the constant part of an index may reach, as it does in `a[i + 2]`. */
    NEAR_ELEMENTS = 4
};

static bool member_holds(const struct at_member *member, int64_t offset)
{
    return offset >= member->offset && offset - member->offset < member->size;
}

bool at_type_holds(const struct at_data_type *type, int64_t offset)
{
    if (offset >= 0 && offset < type->size)
        return true;
    if (!at_type_has_members(type))
        return false;
    const struct at_member *last = &type->members[type->member_count - 1];
    return last->size == AT_UNBOUNDED && member_holds(last, offset);
}

/* Whether the byte at an offset is more than padding. */
static bool has_data_at(const struct at_data_type *type, int64_t offset)
{
    if (type->element)
        return has_data_at(type->element, offset % type->element->size);
    at_type_for_each_member (member, type) {
        if (member_holds(member, offset) && has_data_at(member->type, offset - member->offset))
            return true;
    }
    return !at_type_has_members(type);
}

static bool member_has_data_at(const struct at_member *member, int64_t offset)
{
    return member_holds(member, offset) && has_data_at(member->type, offset - member->offset);
}

/* NULL for padding, and where members overlap, as those of a union do. */
static const struct at_member *sole_member_at(const struct at_data_type *type, int64_t offset)
{
    const struct at_member *found = NULL;
    at_type_for_each_member (member, type) {
        if (!member_has_data_at(member, offset))
            continue;
        if (found)
            return NULL;
        found = member;
    }
    return found;
}

/* C's way to derive one struct from another is to repeat its members. */
static bool starts_with_members(const struct at_data_type *type, const struct at_data_type *header)
{
    if (!at_type_has_members(header) || header->member_count >= type->member_count)
        return false;
    for (size_t i = 0; i < header->member_count; i++) {
        const struct at_member *a = &type->members[i], *b = &header->members[i];
        if (!a->name || !b->name || strcmp(a->name, b->name) != 0 || a->offset != b->offset)
            return false;
    }
    return true;
}

bool at_type_contains(const struct at_data_type *outer, int64_t offset,
                      const struct at_data_type *inner)
{
    if (offset == 0 && (at_type_equals(outer, inner) || starts_with_members(outer, inner)))
        return true;
    if (outer->element)
        return at_type_contains(outer->element, at_modulo(offset, outer->element->size), inner);
    at_type_for_each_member (member, outer) {
        if (member_holds(member, offset) &&
            at_type_contains(member->type, offset - member->offset, inner))
            return true;
    }
    return false;
}

static bool is_near_start(const struct at_data_type *array, int64_t offset)
{
    int64_t index = offset / array->element->size;
    int64_t length = array->size / array->element->size;
    return index < NEAR_ELEMENTS && (length <= 1 || 2 * index < length);
}

bool at_type_is_indexed(const struct at_data_type *type, int64_t offset, int64_t stride)
{
    const struct at_data_type *element = type->element;
    if (element) {
        if (!is_near_start(type, offset))
            return false;
        return stride % element->size == 0 ||
               at_type_is_indexed(element, offset % element->size, stride);
    }
    const struct at_member *member = sole_member_at(type, offset);
    return member && at_type_is_indexed(member->type, offset - member->offset, stride);
}

const struct at_data_type *at_type_target_at(struct at_debug *debug,
                                             const struct at_data_type *type, int64_t offset)
{
    if (type->kind == AT_POINTER_TYPE && offset == 0) {
        Dwarf_Die pointer = type->die;
        const struct at_data_type *target = at_type_of(debug, &pointer);
        const struct at_data_type *object = target->element ?: target;
        bool can_lead_to_field = at_type_has_members(object) || object->kind == AT_POINTER_TYPE;
        return can_lead_to_field ? object : NULL;
    }
    if (type->element)
        return at_type_target_at(debug, type->element, offset % type->element->size);
    const struct at_data_type *agreed = NULL;
    at_type_for_each_member (member, type) {
        if (!member_has_data_at(member, offset))
            continue;
        const struct at_data_type *target =
            at_type_target_at(debug, member->type, offset - member->offset);
        if (!target || (agreed && !at_type_equals(agreed, target)))
            return NULL;
        agreed = target;
    }
    return agreed;
}

struct at_spot at_spot_simplify(struct at_spot spot, int64_t width)
{
    const struct at_data_type *type = spot.type;
    int64_t offset = spot.offset;
    while (type) {
        if (type->element) {
            int64_t within = offset % type->element->size;
            spot.offset -= offset - within;
            offset = within;
            bool is_outermost = type == spot.type;
            type = type->element;
            if (at_type_has_members(type) && (is_outermost || width < type->size))
                spot = (struct at_spot){type, offset, .in_array = true};
        }
        const struct at_member *member = sole_member_at(type, offset);
        if (!member || !member_holds(member, offset + width - 1))
            break;
        type = member->type;
        offset -= member->offset;
    }
    return spot;
}

/* The way from the outermost struct to a member, from its end. */
struct path {
    const struct path *outer;
    const char *name; /* NULL for an element of an array */
};

struct listing {
    struct at_buffer *out;
    const char *separator; /* that goes ahead of the next name */
};

static void append_path(struct at_buffer *out, const struct path *path)
{
    if (path->outer)
        append_path(out, path->outer);
    if (path->name)
        at_buffer_printf(out, "%s%s", path->outer ? "." : "", path->name);
    else
        at_buffer_text(out, "[]");
}

static void list_path(struct listing *listing, const struct path *path)
{
    at_buffer_text(listing->out, listing->separator);
    append_path(listing->out, path);
    listing->separator = "+";
}

static void list_members(struct listing *listing, const struct path *path,
                         const struct at_data_type *type, int64_t start, int64_t end);

/* The bytes may run on into the next element. */
static void list_elements(struct listing *listing, const struct path *path,
                          const struct at_data_type *element, int64_t start, int64_t width)
{
    if (width >= element->size) {
        list_members(listing, path, element, 0, element->size);
        return;
    }
    int64_t end = start + width;
    list_members(listing, path, element, start, AT_MIN(end, element->size));
    if (end > element->size)
        list_members(listing, path, element, 0, end - element->size);
}

/* `start` and `end` are offsets in the member. */
static void list_member(struct listing *listing, const struct path *outer,
                        const struct at_member *member, int64_t start, int64_t end)
{
    const struct at_data_type *type = member->type, *element = type->element;
    struct path path = {outer, member->name}, indexed = {&path, NULL};
    bool is_whole = start == 0 && end == member->size;
    /* Nothing tells which member of a union the code meant. */
    bool is_undecided = type->kind == AT_UNION_TYPE && !sole_member_at(type, start);
    if (!member->name)
        list_members(listing, outer, type, start, end);
    else if (element && at_type_has_members(element) && end - start < element->size)
        list_elements(listing, &indexed, element, start % element->size, end - start);
    else if (element)
        list_path(listing, &indexed);
    else if (is_whole || is_undecided || !at_type_has_members(type))
        list_path(listing, &path);
    else
        list_members(listing, &path, type, start, end);
}

static void list_members(struct listing *listing, const struct path *path,
                         const struct at_data_type *type, int64_t start, int64_t end)
{
    size_t size_before = listing->out->size;
    at_type_for_each_member (member, type) {
        int64_t low = AT_MAX(start - member->offset, 0);
        int64_t high = AT_MIN(end - member->offset, member->size);
        if (low >= high)
            continue;
        if (type->kind == AT_UNION_TYPE && listing->out->size > size_before)
            listing->separator = "|";
        list_member(listing, path, member, low, high);
    }
    if (listing->out->size > size_before)
        listing->separator = "+";
}

bool at_spot_append_fields(struct at_spot spot, int64_t width, struct at_buffer *out)
{
    /* Code that starts in padding, or runs over the end, takes the bytes for some other type. */
    if (!at_type_has_members(spot.type) || !has_data_at(spot.type, spot.offset))
        return false;
    struct listing listing = {out, ""};
    if (at_type_holds(spot.type, spot.offset + width - 1))
        list_members(&listing, NULL, spot.type, spot.offset, spot.offset + width);
    else if (spot.in_array)
        list_elements(&listing, NULL, spot.type, spot.offset, width);
    return out->size > 0;
}
