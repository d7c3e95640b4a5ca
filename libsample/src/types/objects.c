#include "types/objects.h"

#include "image/internal.h"

static bool is_array_element(const struct at_objects *objects, const struct at_data_type *type)
{
    at_vector_for_each (element, &objects->arrays) {
        if (at_type_equals(*element, type))
            return true;
    }
    return false;
}

static bool steps_over_objects(struct at_term address)
{
    return address.stride && address.stride % address.type->size == 0;
}

static bool starts_inside(struct at_term address)
{
    return address.offset >= 0 && address.offset < address.type->size;
}

/*
 * What lies beyond an object is not always another like it: it may be a header's payload, or the
 * rest of a derived class. Steps that start inside the object show that there is an array.
 */
void at_objects_note_access(struct at_objects *objects, struct at_term address)
{
    if (address.origin != AT_FROM_OBJECT || address.is_choice || !steps_over_objects(address))
        return;
    if (starts_inside(address) && !is_array_element(objects, address.type))
        objects->debug->starved |= !at_vector_push(&objects->arrays, address.type);
}

void at_objects_note_state(struct at_objects *objects, const struct at_state *state)
{
    for (unsigned i = 0; i < AT_REGISTERS; i++) {
        const struct at_term *term = &state->registers[i];
        if (term->origin != AT_FROM_FRAME || i == AT_FRAME_POINTER)
            continue;
        int64_t *lowest = i == AT_STACK_POINTER ? &objects->lowest_sp : &objects->lowest_exposed;
        *lowest = AT_MIN(*lowest, term->offset);
    }
}

static struct at_spot find_inside(const struct at_data_type *type, int64_t offset, int64_t stride)
{
    if (!at_type_holds(type, offset) || (stride && !at_type_is_indexed(type, offset, stride)))
        return (struct at_spot){0};
    return (struct at_spot){type, .offset = offset};
}

static struct at_spot find_by_pointer(const struct at_objects *objects, struct at_term address)
{
    const struct at_data_type *type = address.type;
    bool is_in_array =
        steps_over_objects(address) && (starts_inside(address) || is_array_element(objects, type));
    struct at_spot inside = find_inside(type, address.offset, address.stride);
    if (inside.type || !is_in_array)
        return inside;
    return (struct at_spot){type, at_modulo(address.offset, type->size), .in_array = true};
}

static struct at_spot find_global(struct at_debug *debug, struct at_term address)
{
    /* The addresses in a kernel object's code are not filled in until it is loaded. */
    bool is_linked = debug->image->elf.header.e_type != ET_REL;
    struct at_global global;
    if (!is_linked || !at_debug_global(debug, (uint64_t)address.offset, &global))
        return (struct at_spot){0};
    uint64_t offset = (uint64_t)address.offset - global.address + global.offset;
    return find_inside(at_type_of(debug, &global.variable), (int64_t)offset, address.stride);
}

/* False unless the variable's piece holds this offset from SP on entry. */
static bool offset_in_local(const struct at_objects *objects, const struct at_state *state,
                            const struct at_local *local, int64_t frame_offset, int64_t *ret)
{
    const struct at_piece *piece = &local->piece;
    struct at_term base = {.origin = AT_FROM_FRAME};
    if (piece->base != AT_FRAME_BASE)
        base = state->registers[piece->base];
    /* Locations that count from SP do not hold while the frame is being made or given up. */
    bool is_settled = piece->base != AT_STACK_POINTER || base.offset == objects->lowest_sp;
    uint64_t within = (uint64_t)(frame_offset - base.offset - piece->displacement);
    *ret = (int64_t)(piece->offset + within);
    return base.origin == AT_FROM_FRAME && !base.stride && is_settled && within < piece->size;
}

/*
 * Variables share room on the stack, and code moves across their scopes. So all that are ever at
 * an address must agree on what it is.
 */
static struct at_spot find_local(const struct at_objects *objects, const struct at_state *state,
                                 uint64_t pc, struct at_term address)
{
    const struct at_data_type *type = NULL;
    int64_t offset = 0, other;
    bool is_in_scope = false;
    at_vector_for_each (local, &objects->variables->locals) {
        if (!offset_in_local(objects, state, local, address.offset, &other))
            continue;
        if (type && (other != offset || !at_type_equals(type, local->type)))
            return (struct at_spot){0};
        type = local->type;
        offset = other;
        is_in_scope |= pc >= local->start && pc < local->end;
    }
    if (!is_in_scope || (objects->variables->has_temporaries && at_type_has_members(type)))
        return (struct at_spot){0};
    return find_inside(type, offset, address.stride);
}

struct at_spot at_objects_find(const struct at_objects *objects, const struct at_state *state,
                               uint64_t pc, struct at_term address)
{
    switch (address.origin) {
    case AT_FROM_OBJECT:
        return find_by_pointer(objects, address);
    case AT_FROM_IMAGE:
        return find_global(objects->debug, address);
    case AT_FROM_FRAME:
        return find_local(objects, state, pc, address);
    default:
        return (struct at_spot){0};
    }
}
