#include "stats/identities.h"

#include <jansson.h>

#include "stats/outline_text.h"
#include "stats/saved.h"
#include "support/text.h"

static struct at_value get_identity(const struct at_cell_ref *cell)
{
    const struct at_key *key = cell->row;
    char *text = at_buffer_reserve(cell->scratch, AT_IDENTITY_TEXT);
    if (!text || key->address == AT_NO_ADDRESS)
        return AT_UNKNOWN;
    struct at_identity identity = {0};
    struct at_error *error = at_builds_identify((void *)cell->column->context, key, &identity);
    cell->scratch->failed |= error != NULL;
    at_error_destroy(error);
    return at_text(at_identity_format(&identity, text));
}

void at_identities_add_columns(struct at_columns *list, struct at_stats *stats)
{
    at_columns_add(list,
                   (struct at_column){"identity", .get = get_identity, .context = &stats->builds});
}

typedef AT_VECTOR(uint64_t) address_list;

static int compare_addresses(const void *left, const void *right)
{
    return AT_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool is_in_build(const struct at_key *key, const struct at_build *build)
{
    return key->dso == build->name.dso && key->build_id == build->name.build_id;
}

/* The addresses of one build's rows. */
struct build_rows {
    struct at_build_name name;
    address_list addresses;
};

static void build_rows_deinit(struct at_map *builds)
{
    at_map_for_each (struct build_rows, rows, builds)
        at_vector_deinit(&rows->addresses);
    at_map_deinit(builds);
}

struct at_error *at_identities_prepare(struct at_stats *stats, const struct at_rollup *rollup)
{
    AT_AUTO(build_rows_deinit)
    struct at_map builds = AT_MAP_INIT(struct at_build_name, struct build_rows);
    at_vector_for_each (row, &rollup->rows) {
        const struct at_key *key = *row;
        if (key->address == AT_NO_ADDRESS)
            continue;
        struct at_build_name name = {key->dso, key->build_id};
        struct build_rows *rows = at_map_get(&builds, &name);
        AT_TRY_ALLOC(rows && at_vector_push(&rows->addresses, key->address));
    }
    at_map_for_each (struct build_rows, rows, &builds) {
        struct at_build *build = at_map_find(&stats->builds.list, &rows->name);
        if (!build || !build->image)
            continue;
        /* Neighbouring functions share their debug information, which then stays in the cache. */
        address_list *addresses = &rows->addresses;
        at_vector_sort(addresses, compare_addresses);
        AT_TRY(at_identifier_prepare(&build->identifier, addresses->items, addresses->count));
    }
    return NULL;
}

static struct at_error *list_addresses(const struct at_stats *stats, const struct at_map *cells,
                                       const struct at_build *build, address_list *addresses)
{
    at_map_for_each_sized (const struct at_stats_row, cell, cells) {
        if (is_in_build(&cell->key, build) && cell->key.symbol &&
            stats->request.view->counters.samples(&cell->counters))
            AT_TRY_ALLOC(at_vector_push(addresses, cell->key.address));
    }
    return NULL;
}

struct at_error *at_stats_outline(const struct at_stats *stats, struct at_build *build)
{
    if (build->is_outlined || !build->image)
        return NULL;
    build->is_outlined = true;
    AT_AUTO(at_vector_deinit) address_list addresses = {0};
    AT_TRY(list_addresses(stats, &stats->cells, build, &addresses));
    AT_TRY(list_addresses(stats, &stats->reference, build, &addresses));
    at_vector_sort(&addresses, compare_addresses);
    bool with_accesses = !(stats->request.view->finest_keys & AT_DIM(KIND));
    return at_outlines_make(&build->outlines, build->image, addresses.items, addresses.count,
                            with_accesses);
}

struct packed_build {
    struct at_build_name name;
    at_outline_strings strings;
    struct at_buffer data;
    const char *text; /* of `data` */
};

typedef AT_VECTOR(struct packed_build) packed_builds;

static void packed_builds_deinit(packed_builds *list)
{
    at_vector_for_each (packed, list) {
        at_vector_deinit(&packed->strings);
        at_buffer_deinit(&packed->data);
    }
    at_vector_deinit(list);
}

static int compare_builds(const void *left, const void *right)
{
    const struct packed_build *a = left, *b = right;
    return at_compare_strings(a->name.dso, b->name.dso)
               ?: at_compare_strings(a->name.build_id, b->name.build_id);
}

static struct at_error *pack_build(struct at_stats *stats, struct at_build_name name,
                                   packed_builds *list)
{
    struct at_build *build = at_builds_find(
        &stats->builds, &(struct at_key){.dso = name.dso, .build_id = name.build_id});
    if (build->naming == AT_NAMES_NONE)
        return NULL;
    /* The rows have been written, so the outlines can have the memory of their identities. */
    at_identifier_forget(&build->identifier);
    AT_TRY(at_stats_outline(stats, build));
    AT_TRY_ALLOC(at_vector_push(list, (struct packed_build){.name = name}));
    struct packed_build *packed = at_vector_last(list);
    AT_TRY(at_outlines_pack(build, &packed->strings, &packed->data));
    packed->text = at_buffer_string(&packed->data);
    return at_buffer_check(&packed->data);
}

struct at_error *at_identities_write(struct at_stats *stats, struct at_writer *writer)
{
    if (!stats->request.is_baseline)
        return NULL;
    AT_AUTO(packed_builds_deinit) packed_builds list = {0};
    at_map_for_each (struct at_build, build, &stats->builds.list)
        AT_TRY(pack_build(stats, build->name, &list));
    at_vector_sort(&list, compare_builds);
    const struct at_column *columns = AT_COLUMNS(
        {"dso", AT_MEMBER(TEXT, struct packed_build, name.dso)},
        {"build_id", AT_MEMBER(TEXT, struct packed_build, name.build_id)},
        {"version", .value = at_count(AT_OUTLINE_VERSION)},
        {"strings", .get = at_get_vector, .offset = offsetof(struct packed_build, strings),
         .members = AT_COLUMNS({"", .type = AT_TYPE_TEXT}), .stride = sizeof(const char *)},
        {"data", AT_MEMBER(TEXT, struct packed_build, text)});
    at_write(writer, &(struct at_section){AT_SHAPE_ITEMS, "outlines", .only = AT_FOR_SCRIPTS,
                                          .columns = columns, AT_ROWS(&list)});
    return NULL;
}

static struct at_error *read_strings(struct at_stats *stats, const json_t *list,
                                     at_outline_strings *ret)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *text = json_string_value(json_array_get(list, i));
        if (!text)
            return at_error_create("'strings' holds a value that is not a string");
        text = at_strings_intern(&stats->strings, text, strlen(text));
        AT_TRY_ALLOC(text && at_vector_push(ret, text));
    }
    return NULL;
}

static struct at_error *read_build(struct at_stats *stats, const json_t *object)
{
    struct at_key key = AT_UNKNOWN_KEY;
    AT_TRY(at_saved_text(&stats->strings, object, "dso", &key.dso));
    AT_TRY(at_saved_text(&stats->strings, object, "build_id", &key.build_id));
    AT_TRY(at_builds_add(&stats->builds, &key, NULL));
    struct at_build *build = at_builds_find(&stats->builds, &key);
    if (build->is_outlined)
        return at_error_create("its build is listed twice");
    build->is_outlined = true;
    AT_AUTO(at_vector_deinit) at_outline_strings strings = {0};
    AT_TRY(read_strings(stats, json_object_get(object, "strings"), &strings));
    return at_outlines_unpack(&strings, json_string_value(json_object_get(object, "data")) ?: "",
                              build);
}

struct at_error *at_identities_read(struct at_stats *stats, const json_t *report)
{
    const json_t *list = json_object_get(report, "outlines");
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *object = json_array_get(list, i);
        /* The rows' identities still serve where outlines are of another version. */
        if (at_saved_count(object, "version", 0) != AT_OUTLINE_VERSION)
            continue;
        struct at_error *error = read_build(stats, object);
        if (error)
            return at_error_with_place(error, "outline %zu", i + 1);
    }
    return NULL;
}

struct at_error *at_identities_read_row(struct at_stats *stats, const json_t *row,
                                        const struct at_key *key)
{
    const char *text = json_string_value(json_object_get(row, "identity"));
    struct at_identity identity = {.function = key->symbol ? at_function_hash(key->symbol) : 0,
                                   .offset = key->address,
                                   .naming = key->symbol ? AT_NAMES_SOME : AT_NAMES_NONE};
    if (text && !at_identity_parse(text, &identity))
        return at_error_create("'identity' is damaged, or from a newer armtrace");
    AT_TRY(at_builds_add(&stats->builds, key, NULL));
    return at_builds_remember(&stats->builds, key, &identity);
}
