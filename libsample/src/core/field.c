#include "core/field.h"

#include "support/text.h"
#include "types/fields.h"

struct code_field {
    struct code_key {
        const struct at_site *site;
        uint64_t width;
    } key;
    struct at_field_name field;
};

struct global {
    const struct at_symbol *variable;
    struct at_typed_global typed;
};

struct global_field {
    struct spot_key {
        const struct at_data_type *type;
        int64_t offset;
        uint32_t width, in_array;
    } key;
    struct at_field_name field;
};

void at_field_finder_init(struct at_field_finder *finder, struct at_session *session)
{
    *finder = (struct at_field_finder){
        session,
        .of_code = AT_MAP_INIT(struct code_key, struct code_field),
        .globals = AT_MAP_INIT(const void *, struct global),
        .of_globals = AT_MAP_INIT(struct spot_key, struct global_field),
    };
}

void at_field_finder_deinit(struct at_field_finder *finder)
{
    at_map_deinit(&finder->of_code);
    at_map_deinit(&finder->globals);
    at_map_deinit(&finder->of_globals);
}

static struct at_error *get_fields(struct at_session *session, struct at_image *image,
                                   struct at_field_reader **ret)
{
    pthread_mutex_lock(&session->lock);
    struct at_image_fields *entry = at_map_get_sized(&session->fields, &image, sizeof(void *));
    if (entry && !entry->fields)
        entry->fields = at_field_reader_create(image);
    *ret = entry ? entry->fields : NULL;
    pthread_mutex_unlock(&session->lock);
    return *ret ? NULL : at_error_no_memory();
}

void at_session_forget_fields(struct at_session *session)
{
    at_map_for_each (struct at_image_fields, entry, &session->fields)
        at_field_reader_destroy(entry->fields);
    at_map_deinit(&session->fields);
}

static struct at_error *find_by_code(struct at_field_finder *finder,
                                     const struct at_field_query *query, struct at_field_name *ret)
{
    struct code_key key = {query->site, query->width};
    struct code_field *known = at_map_find(&finder->of_code, &key);
    if (!known) {
        struct at_field_reader *fields;
        AT_TRY(get_fields(finder->session, query->site->image, &fields));
        AT_TRY_ALLOC(known = at_map_add(&finder->of_code, &key));
        AT_TRY(at_field_reader_of_code(fields, query->site->address, query->width, &known->field));
    }
    *ret = known->field;
    return NULL;
}

static struct at_error *find_global(struct at_field_finder *finder,
                                    const struct at_field_query *query, struct at_typed_global *ret)
{
    struct global *known = at_map_find(&finder->globals, &query->variable);
    if (!known) {
        struct at_field_reader *fields;
        AT_TRY(get_fields(finder->session, query->data_image, &fields));
        AT_TRY_ALLOC(known = at_map_add(&finder->globals, &query->variable));
        AT_TRY(at_field_reader_find_global(fields, query->variable->address, &known->typed));
    }
    *ret = known->typed;
    return NULL;
}

static struct at_error *find_by_address(struct at_field_finder *finder,
                                        const struct at_field_query *query,
                                        struct at_field_name *ret)
{
    struct at_typed_global global = {0};
    AT_TRY(find_global(finder, query, &global));
    uint64_t offset = query->data_address - global.origin;
    if (!global.type || offset >= AT_UNBOUNDED)
        return NULL;
    /* All the elements of an array share their entries. */
    struct at_spot spot = {global.type, .offset = (int64_t)offset};
    spot = at_spot_simplify(spot, query->width);
    struct spot_key key = {spot.type, spot.offset, query->width, spot.in_array};
    struct global_field *known = at_map_find(&finder->of_globals, &key);
    if (!known) {
        struct at_field_reader *fields;
        AT_TRY(get_fields(finder->session, query->data_image, &fields));
        AT_TRY_ALLOC(known = at_map_add(&finder->of_globals, &key));
        AT_TRY(at_field_reader_of_spot(fields, spot, query->width, &known->field));
    }
    *ret = known->field;
    return NULL;
}

struct at_error *at_field_finder_fill_key(struct at_field_finder *finder,
                                          const struct at_field_query *query, struct at_key *key)
{
    if (!query->width)
        return NULL;
    struct at_field_name by_address = {0}, by_code = {0};
    if (query->variable)
        AT_TRY(find_by_address(finder, query, &by_address));
    /* A global array may be an allocator's pool, and then only the code knows what it holds. */
    bool is_decided = by_address.name && !at_ends_with(by_address.name, "[]");
    if (!is_decided && query->site->image)
        AT_TRY(find_by_code(finder, query, &by_code));
    struct at_field_name field = by_code.name ? by_code : by_address;
    key->type = field.type;
    key->field = field.name;
    return NULL;
}

struct at_error *at_session_field(struct at_session *session, const struct at_field_query *query,
                                  struct at_key *key)
{
    AT_AUTO(at_field_finder_deinit) struct at_field_finder finder;
    at_field_finder_init(&finder, session);
    return at_field_finder_fill_key(&finder, query, key);
}
