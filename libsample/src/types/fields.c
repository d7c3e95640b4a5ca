#include "types/fields.h"

#include "image/internal.h"
#include "types/flow.h"

struct at_field_reader {
    struct at_image *image;
    struct at_debug debug;  /* zeroed until it is first needed */
    struct at_map followed; /* the functions whose loads and stores are in `spots` */
    struct at_map spots;
};

struct at_field_reader *at_field_reader_create(struct at_image *image)
{
    struct at_field_reader *fields = malloc(sizeof(*fields));
    if (fields)
        *fields =
            (struct at_field_reader){image, .followed = AT_MAP_INIT(const void *, const void *),
                                     .spots = AT_MAP_INIT(uint64_t, struct at_known_spot)};
    return fields;
}

void at_field_reader_destroy(struct at_field_reader *fields)
{
    if (!fields)
        return;
    at_debug_deinit(&fields->debug);
    at_map_deinit(&fields->followed);
    at_map_deinit(&fields->spots);
    free(fields);
}

/* Takes the lock, unless the image has no debug information. */
static bool enter(struct at_field_reader *fields)
{
    /* Loading takes the lock too, so both the symbols and the DWARF are loaded first. */
    Dwarf *dwarf = at_image_function_count(fields->image) ? at_image_dwarf(fields->image) : NULL;
    if (!dwarf || !at_image_is_64_bit(fields->image))
        return false;
    pthread_mutex_lock(&fields->image->lock);
    if (!fields->debug.dwarf)
        at_debug_init(&fields->debug, fields->image, dwarf);
    return true;
}

static struct at_error *leave(struct at_field_reader *fields)
{
    bool starved = fields->debug.starved;
    pthread_mutex_unlock(&fields->image->lock);
    return starved ? at_error_no_memory() : NULL;
}

static struct at_field_name name_spot(struct at_debug *debug, struct at_spot spot, unsigned width)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    if (!at_spot_append_fields(spot, width, &text))
        return (struct at_field_name){0};
    return (struct at_field_name){spot.type->name, at_debug_intern(debug, &text)};
}

/* "left|right" */
static const char *either(struct at_debug *debug, const char *first, const char *second)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_buffer_printf(&text, "%s|%s", first, second);
    return at_debug_intern(debug, &text);
}

static struct at_field_name name_sides(struct at_debug *debug, const struct at_known_spot *known,
                                       unsigned width)
{
    struct at_field_name a = name_spot(debug, at_spot_simplify(known->sides[0], width), width);
    struct at_field_name b = name_spot(debug, at_spot_simplify(known->sides[1], width), width);
    if (!a.name || !b.name)
        return (struct at_field_name){0};
    if (a.type == b.type && a.name == b.name)
        return a;
    /* One order, so that equal choices share a row. */
    bool is_in_order = (strcmp(a.type, b.type) ?: strcmp(a.name, b.name)) < 0;
    struct at_field_name first = is_in_order ? a : b, second = is_in_order ? b : a;
    const char *type = a.type == b.type ? a.type : either(debug, first.type, second.type);
    return (struct at_field_name){type, either(debug, first.name, second.name)};
}

static const struct at_known_spot *find_spot(struct at_field_reader *fields, uint64_t address)
{
    Dwarf_Die function;
    if (!at_debug_function(&fields->debug, address, &function))
        return NULL;
    if (!at_map_find(&fields->followed, &function.addr)) {
        fields->debug.starved |= !at_map_add(&fields->followed, &function.addr);
        at_flow_find_spots(&fields->debug, &function, &fields->spots);
    }
    return at_map_find(&fields->spots, &address);
}

struct at_error *at_field_reader_of_code(struct at_field_reader *fields, uint64_t address,
                                         unsigned width, struct at_field_name *ret)
{
    *ret = (struct at_field_name){0};
    if (!enter(fields))
        return NULL;
    const struct at_known_spot *known = find_spot(fields, address);
    if (known)
        *ret = name_sides(&fields->debug, known, width);
    return leave(fields);
}

struct at_error *at_field_reader_find_global(struct at_field_reader *fields, uint64_t address,
                                             struct at_typed_global *ret)
{
    *ret = (struct at_typed_global){0};
    if (!enter(fields))
        return NULL;
    struct at_global global;
    if (at_debug_global(&fields->debug, address, &global)) {
        ret->type = at_type_of(&fields->debug, &global.variable);
        ret->origin = global.address - global.offset;
    }
    return leave(fields);
}

struct at_error *at_field_reader_of_spot(struct at_field_reader *fields, struct at_spot spot,
                                         unsigned width, struct at_field_name *ret)
{
    *ret = (struct at_field_name){0};
    if (!enter(fields))
        return NULL;
    *ret = name_spot(&fields->debug, spot, width);
    return leave(fields);
}
