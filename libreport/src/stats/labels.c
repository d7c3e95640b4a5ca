#include "stats/labels.h"

#include <inttypes.h>

#include "sample/qualifiers.h"
#include "support/map.h"
#include "support/short_names.h"
#include "support/strings.h"
#include "support/text.h"

enum {
    USUALLY_WHOLE = 64, /* the length up to which a table of functions shows a name in full */
    LONGEST_BESIDE_ADDRESS = 24, /* of a qualifier, in a row that its address tells apart */
    MOST_BY_FILE = 8,            /* each namesake's file costs reading a compilation unit */
    BUILD_ID_DIGITS = 8,
    INSTRUCTION_SIZE = 4,
    FARTHEST_LINE = 256, /* in bytes of code */
};

struct function {
    struct function_key {
        const char *dso, *build_id, *symbol;
        uint64_t address;
    } key;
    struct at_image *image;
    uint64_t start;
    const char *parameters, *file; /* once they were needed; empty if unknown */
    size_t next;                   /* index + 1 of another of its family, or 0 */
    size_t family;
};

/* The functions of one binary whose names are the same, or could be once they are shortened. */
struct family {
    struct family_key {
        const char *dso, *build_id;
        uint64_t name_hash;
    } key;
    size_t first, count; /* index + 1 of a function */
};

struct binary {
    struct binary_key {
        const char *dso, *build_id;
    } key;
};

struct at_labels {
    struct at_map functions, families, binaries;
    size_t grouped; /* the functions that are in a family so far */
    struct at_arena arena;
};

struct at_error *at_labels_create(struct at_labels **ret)
{
    AT_TRY_ALLOC(*ret = malloc(sizeof(**ret)));
    **ret = (struct at_labels){.functions = AT_MAP_INIT(struct function_key, struct function),
                               .families = AT_MAP_INIT(struct family_key, struct family),
                               .binaries = AT_MAP_INIT(struct binary_key, struct binary)};
    return NULL;
}

void at_labels_destroy(struct at_labels *labels)
{
    if (!labels)
        return;
    at_map_deinit(&labels->functions);
    at_map_deinit(&labels->families);
    at_map_deinit(&labels->binaries);
    at_arena_deinit(&labels->arena);
    free(labels);
}

static struct function_key function_key_of(const struct at_key *key)
{
    return (struct function_key){key->dso, key->build_id, key->symbol, key->function_address};
}

struct at_error *at_labels_add(struct at_labels *labels, const struct at_key *key,
                               struct at_image *image, uint64_t start)
{
    struct function_key wanted = function_key_of(key);
    if (at_map_find(&labels->functions, &wanted))
        return NULL;
    struct function *function = at_map_add(&labels->functions, &wanted);
    struct binary_key binary = {key->dso, key->build_id};
    AT_TRY_ALLOC(function && at_map_get(&labels->binaries, &binary));
    function->image = image;
    function->start = start;
    return NULL;
}

struct at_error *at_labels_add_cells(struct at_labels *labels, struct at_stats *stats)
{
    const struct at_key *last = &AT_UNKNOWN_KEY;
    at_stats_for_each (cell, stats) {
        const struct at_key *key = &cell->key;
        if (key->function_address == last->function_address && key->dso == last->dso &&
            key->build_id == last->build_id)
            continue;
        struct at_build_name name = {key->dso, key->build_id};
        const struct at_build *build = at_map_find(&stats->builds.list, &name);
        AT_TRY(at_labels_add(labels, key, build ? build->image : NULL, key->function_address));
        last = key;
    }
    return NULL;
}

/* Those that return bool give false without memory. */
static bool join_family(struct at_labels *labels, struct function *function, struct at_buffer *name)
{
    name->size = 0;
    at_append_short_name(name, function->key.symbol, USUALLY_WHOLE);
    struct family_key key = {function->key.dso, function->key.build_id,
                             at_hash_bytes(at_buffer_string(name), name->size)};
    struct family *family = at_map_get(&labels->families, &key);
    if (!family || name->failed)
        return false;
    function->family = at_map_index(&labels->families, family);
    function->next = family->first;
    family->first = at_map_index(&labels->functions, function) + 1;
    family->count++;
    return true;
}

static bool form_families(struct at_labels *labels)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer name = {0};
    for (; labels->grouped < labels->functions.count; labels->grouped++) {
        struct function *function = at_map_at(&labels->functions, labels->grouped);
        if (function->key.symbol && !join_family(labels, function, &name))
            return false;
    }
    return true;
}

/* One thing that may tell a function from its namesakes. It is empty if it is unknown. */
typedef const char *trait_reader(struct at_labels *labels, struct function *function);

static const char *parameters_of(struct at_labels *labels, struct function *function)
{
    if (function->parameters)
        return function->parameters;
    const struct at_symbol *symbol =
        function->image ? at_image_function(function->image, function->start) : NULL;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    if (symbol)
        at_append_parameters(&text, symbol->linkage_name);
    function->parameters = at_arena_printf(&labels->arena, "%s", at_buffer_string(&text)) ?: "";
    return function->parameters;
}

static const char *file_of(struct at_labels *labels, struct function *function)
{
    if (function->file)
        return function->file;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_append_file_qualifier(&text, function->image, function->start);
    function->file = at_arena_printf(&labels->arena, "%s", at_buffer_string(&text)) ?: "";
    return function->file;
}

/* NULL unless the trait is known, and no other of the function's family shares it. */
static const char *unique_trait(struct at_labels *labels, struct function *function,
                                trait_reader *read)
{
    const struct family *family = at_map_at(&labels->families, function->family);
    const char *own = read(labels, function);
    for (size_t next = family->first; next && *own;) {
        struct function *other = at_map_at(&labels->functions, next - 1);
        if (other != function && strcmp(read(labels, other), own) == 0)
            return NULL;
        next = other->next;
    }
    return *own ? own : NULL;
}

static struct at_labels *labels_of(const struct at_cell_ref *cell)
{
    return (struct at_labels *)cell->column->context;
}

/* `has_address` says that the row shows an address of its own. */
static void append_qualifier(struct at_buffer *out, struct at_labels *labels,
                             const struct at_key *key, bool has_address)
{
    struct function_key wanted = function_key_of(key);
    struct function *function = key->symbol ? at_map_find(&labels->functions, &wanted) : NULL;
    out->failed |= !form_families(labels);
    if (!function || out->failed)
        return;
    const struct family *family = at_map_at(&labels->families, function->family);
    if (family->count == 1)
        return;
    const char *trait = unique_trait(labels, function, parameters_of);
    /* Long names are of templates, whose instances share a file. */
    if (!trait && family->count <= MOST_BY_FILE && strlen(key->symbol) <= USUALLY_WHOLE)
        trait = unique_trait(labels, function, file_of);
    if (trait && (!has_address || strlen(trait) <= LONGEST_BESIDE_ADDRESS))
        at_buffer_text(out, trait);
    else if (!has_address && function->start != AT_NO_ADDRESS)
        at_buffer_printf(out, " at 0x%" PRIx64, function->start);
}

void at_labels_append_qualifier(struct at_buffer *out, struct at_labels *labels,
                                const struct at_key *key)
{
    append_qualifier(out, labels, key, false);
}

static struct at_value get_function_qualifier(const struct at_cell_ref *cell)
{
    append_qualifier(cell->scratch, labels_of(cell), cell->row, cell->column->argument);
    return cell->scratch->size ? at_text(at_buffer_string(cell->scratch)) : AT_UNKNOWN;
}

static struct at_value get_build_qualifier(const struct at_cell_ref *cell)
{
    const struct at_key *key = cell->row;
    if (!key->dso || !key->build_id)
        return AT_UNKNOWN;
    at_map_for_each (const struct binary, other, &labels_of(cell)->binaries) {
        if (other->key.dso && at_compare_strings(other->key.build_id, key->build_id) != 0 &&
            strcmp(at_basename(other->key.dso), at_basename(key->dso)) == 0) {
            at_buffer_printf(cell->scratch, " (%.*s)", BUILD_ID_DIGITS, key->build_id);
            return at_text(at_buffer_string(cell->scratch));
        }
    }
    return AT_UNKNOWN;
}

/* Of two lines that are equally close, the earlier has the code that leads here. */
static bool find_closest_line(struct at_image *image, const struct at_symbol *function,
                              uint64_t address, struct at_frame *ret)
{
    uint64_t before = address - function->address, after = function->size - before;
    for (uint64_t step = INSTRUCTION_SIZE; step <= FARTHEST_LINE; step += INSTRUCTION_SIZE) {
        if (step <= before && at_image_line(image, address - step, ret))
            return true;
        if (step < after && at_image_line(image, address + step, ret))
            return true;
    }
    return false;
}

static struct at_value get_near_line(const struct at_cell_ref *cell)
{
    const struct at_key *key = cell->row;
    struct function_key wanted = function_key_of(key);
    const struct function *function = at_map_find(&labels_of(cell)->functions, &wanted);
    if (key->file || !function || !function->image || function->start != key->function_address)
        return AT_UNKNOWN;
    const struct at_symbol *symbol = at_image_function(function->image, key->address);
    struct at_frame line;
    if (!symbol || !find_closest_line(function->image, symbol, key->address, &line))
        return AT_UNKNOWN;
    at_buffer_printf(cell->scratch, "near %s:%" PRIu32, at_basename(line.file), line.line);
    return at_text(at_buffer_string(cell->scratch));
}

void at_labels_add_columns(struct at_columns *list, struct at_labels *labels, struct at_keys keys)
{
    static const struct at_column columns[] = {
        {AT_FUNCTION_QUALIFIER, .get = get_function_qualifier, .needs = AT_DIM(SYMBOL)},
        {AT_BUILD_QUALIFIER, .get = get_build_qualifier, .needs = AT_DIM(DSO)},
        {AT_NEAR_LINE, .get = get_near_line, .needs = AT_DIM(ADDRESS)},
        {0},
    };
    size_t first = list->count;
    at_columns_bind(list, columns, (struct at_binding){.context = labels, .traits = keys.set});
    for (size_t i = first; i < list->count; i++) {
        list->items[i].only = AT_FOR_PEOPLE;
        list->items[i].argument = keys.set & AT_DIM(ADDRESS);
    }
}
