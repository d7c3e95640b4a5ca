#include "dwarf/scopes.h"

#include <dwarf.h>

#include "dwarf/declarations.h"

enum {
    DEEPEST_ENTRY = 512, /* below a function's own */
    NO_SCOPE = -1,
};

struct scope_entry {
    uint64_t address;
    size_t scope;
};

struct function {
    const uint8_t *entry;
    struct at_once reading;
    AT_VECTOR(struct at_dwarf_scope) scopes; /* its body first */
    struct at_address_ranges ranges;         /* of those */
    bool has_call_sites;
    struct at_once sorting;
    AT_VECTOR(struct scope_entry) entries; /* in rising order */
};

struct at_unit_index {
    struct at_once search;
    AT_VECTOR(struct function) functions;
    struct at_address_ranges ranges; /* of those */
    struct at_once naming;
    AT_VECTOR(const char *) inlined;
};

void at_dwarf_scopes_deinit(struct at_dwarf_scopes *scopes)
{
    for (size_t i = 0; scopes->indexes && i < scopes->units->list.count; i++) {
        struct at_unit_index *index = &scopes->indexes[i];
        at_vector_for_each (function, &index->functions) {
            at_vector_deinit(&function->scopes);
            at_vector_deinit(&function->entries);
            at_address_ranges_deinit(&function->ranges);
        }
        at_vector_deinit(&index->functions);
        at_address_ranges_deinit(&index->ranges);
        at_vector_deinit(&index->inlined);
    }
    free(scopes->indexes);
}

/* A function with code may lie within a namespace, a class or another function, so all are read. */
static bool find_functions(const struct at_dwarf_scopes *scopes, const struct at_dwarf_unit *unit,
                           struct at_unit_index *index)
{
    const struct at_abbreviations *table = unit->abbreviations;
    for (struct at_cursor cursor = unit->entries; at_cursor_left(&cursor);) {
        const uint8_t *entry = at_cursor_here(&cursor);
        const struct at_abbreviation *abbreviation = at_entry_begin(table, &cursor);
        if (!abbreviation)
            continue;
        if (abbreviation->tag != DW_TAG_subprogram || !abbreviation->has_code) {
            at_entry_skip(table, abbreviation, &cursor);
            continue;
        }
        struct at_attributes attributes;
        at_entry_read(table, abbreviation, &cursor, &attributes);
        size_t ranges_before = index->ranges.list.count;
        if (!at_vector_reserve(&index->functions, index->functions.count + 1) ||
            !at_unit_add_ranges(unit, &attributes, scopes->text_start, &index->ranges,
                                index->functions.count))
            return false;
        /* In C++, the linker discards most copies of most functions. */
        if (index->ranges.list.count > ranges_before)
            index->functions.items[index->functions.count++] = (struct function){.entry = entry};
    }
    return true;
}

/* `caller` is the index of the enclosing scope, or NO_SCOPE for the function's body. */
static bool add_scope(const struct at_dwarf_scopes *scopes, struct function *function,
                      struct at_entry_ref entry, const struct at_attributes *attributes,
                      ptrdiff_t caller)
{
    const struct at_form_value *values = attributes->values;
    struct at_dwarf_scope scope = {.origin = entry};
    size_t index = function->scopes.count;
    if (caller != NO_SCOPE) {
        /* All copies of a function then have one origin, which is looked up once. */
        struct at_entry_ref origin =
            at_unit_reference(entry.unit, values[AT_ATTRIBUTE_ABSTRACT_ORIGIN]);
        scope.origin = origin.unit ? origin : entry;
        scope.depth = function->scopes.items[caller].depth + 1;
        scope.caller_distance = (uint32_t)(index - (size_t)caller);
        scope.call = (struct at_line_position){
            .file = (uint32_t)values[AT_ATTRIBUTE_CALL_FILE].number,
            .line = (uint32_t)values[AT_ATTRIBUTE_CALL_LINE].number,
            .column = (uint32_t)values[AT_ATTRIBUTE_CALL_COLUMN].number,
            .discriminator = (uint32_t)values[AT_ATTRIBUTE_DISCRIMINATOR].number,
        };
        if (!at_form_is_constant(values[AT_ATTRIBUTE_ENTRY_PC].form))
            scope.entry = at_unit_address(entry.unit, values[AT_ATTRIBUTE_ENTRY_PC]);
    }
    return at_vector_push(&function->scopes, scope) &&
           at_unit_add_ranges(entry.unit, attributes, scopes->text_start, &function->ranges, index);
}

static bool read_scopes(const struct at_dwarf_scopes *scopes, const struct at_dwarf_unit *unit,
                        struct function *function)
{
    const struct at_abbreviations *table = unit->abbreviations;
    struct at_cursor cursor = at_entry_cursor((struct at_entry_ref){unit, function->entry});
    /* The scope at each depth of entries. Within a nested function there is none. */
    ptrdiff_t enclosing[DEEPEST_ENTRY] = {NO_SCOPE};
    size_t depth = 0;
    do {
        struct at_entry_ref entry = {unit, at_cursor_here(&cursor)};
        const struct at_abbreviation *abbreviation = at_entry_begin(table, &cursor);
        if (!abbreviation) {
            depth -= depth > 0;
            continue;
        }
        ptrdiff_t scope = enclosing[depth];
        bool is_inlined = abbreviation->tag == DW_TAG_inlined_subroutine && scope != NO_SCOPE;
        if (!depth || (is_inlined && abbreviation->has_code)) {
            struct at_attributes attributes;
            at_entry_read(table, abbreviation, &cursor, &attributes);
            if (!add_scope(scopes, function, entry, &attributes, scope))
                return false;
            scope = (ptrdiff_t)function->scopes.count - 1;
        } else {
            at_entry_skip(table, abbreviation, &cursor);
            scope = abbreviation->tag == DW_TAG_subprogram ? NO_SCOPE : scope;
            function->has_call_sites |=
                abbreviation->tag == DW_TAG_call_site || abbreviation->tag == DW_TAG_GNU_call_site;
        }
        if (abbreviation->has_children && ++depth < DEEPEST_ENTRY)
            enclosing[depth] = scope;
    } while (depth && depth < DEEPEST_ENTRY && at_cursor_left(&cursor));
    return true;
}

static struct function *find_in_unit(struct at_dwarf_scopes *scopes, size_t number,
                                     uint64_t address)
{
    const struct at_dwarf_unit *unit = &scopes->units->list.items[number];
    struct at_unit_index *index = &scopes->indexes[number];
    if (at_once_begin(&index->search)) {
        if (!find_functions(scopes, unit, index))
            *scopes->units->sections->starved = true;
        at_vector_trim(&index->functions);
        at_address_ranges_sort(&index->ranges);
        at_once_end(&index->search);
    }
    const struct at_address_range *range = at_address_ranges_find(&index->ranges, address);
    if (!range)
        return NULL;
    struct function *function = &index->functions.items[range->value];
    if (at_once_begin(&function->reading)) {
        if (!read_scopes(scopes, unit, function))
            *scopes->units->sections->starved = true;
        at_vector_trim(&function->scopes);
        at_vector_trim(&function->ranges.list);
        at_address_ranges_sort(&function->ranges);
        at_once_end(&function->reading);
    }
    return function;
}

/* None without memory. */
static size_t owners_of(struct at_dwarf_scopes *scopes, uint64_t program,
                        const struct at_program_owner **ret)
{
    size_t count = at_dwarf_units_of_program(scopes->units, program, ret);
    if (count && at_once_begin(&scopes->start)) {
        scopes->indexes = calloc(scopes->units->list.count, sizeof(*scopes->indexes));
        if (!scopes->indexes)
            *scopes->units->sections->starved = true;
        at_once_end(&scopes->start);
    }
    return count && scopes->indexes ? count : 0;
}

static struct function *find_function(struct at_dwarf_scopes *scopes, uint64_t program,
                                      uint64_t address)
{
    const struct at_program_owner *owners;
    struct function *function = NULL;
    for (size_t i = 0, count = owners_of(scopes, program, &owners); i < count && !function; i++)
        function = find_in_unit(scopes, owners[i].unit, address);
    return function;
}

const struct at_dwarf_scope *at_dwarf_scopes_find(struct at_dwarf_scopes *scopes, uint64_t program,
                                                  uint64_t address)
{
    const struct function *function = find_function(scopes, program, address);
    const struct at_address_range *range =
        function ? at_address_ranges_find(&function->ranges, address) : NULL;
    return range ? &function->scopes.items[range->value] : NULL;
}

static int compare_entries(const void *left, const void *right)
{
    const struct scope_entry *a = left, *b = right;
    return AT_COMPARE(a->address, b->address) ?: AT_COMPARE(a->scope, b->scope);
}

/* False without memory. */
static bool sort_entries(struct function *function)
{
    if (!at_vector_reserve(&function->entries, function->scopes.count))
        return false;
    for (size_t i = 0; i < function->scopes.count; i++) {
        struct scope_entry entry = {function->scopes.items[i].entry, i};
        if (entry.address)
            function->entries.items[function->entries.count++] = entry;
    }
    at_vector_sort(&function->entries, compare_entries);
    return true;
}

const struct at_dwarf_scope *at_dwarf_scopes_entered(struct at_dwarf_scopes *scopes,
                                                     uint64_t program, uint64_t address,
                                                     size_t index)
{
    struct function *function = find_function(scopes, program, address);
    if (!function)
        return NULL;
    if (at_once_begin(&function->sorting)) {
        if (!sort_entries(function))
            *scopes->units->sections->starved = true;
        at_once_end(&function->sorting);
    }
    const struct scope_entry *entries = function->entries.items;
    size_t end = at_count_up_to(entries, function->entries.count, sizeof(*entries), address);
    if (index >= end || entries[end - 1 - index].address != address)
        return NULL;
    return &function->scopes.items[entries[end - 1 - index].scope];
}

bool at_dwarf_scopes_has_call_sites(struct at_dwarf_scopes *scopes, uint64_t program,
                                    uint64_t address)
{
    const struct function *function = find_function(scopes, program, address);
    return function && function->has_call_sites;
}

static bool name_inlined(const struct at_dwarf_unit *unit, struct at_unit_index *index)
{
    const struct at_abbreviations *table = unit->abbreviations;
    AT_AUTO(at_map_deinit) struct at_map seen = AT_MAP_INIT(const uint8_t *, const uint8_t *);
    for (struct at_cursor cursor = unit->entries; at_cursor_left(&cursor);) {
        const struct at_abbreviation *abbreviation = at_entry_begin(table, &cursor);
        if (!abbreviation)
            continue;
        if (abbreviation->tag != DW_TAG_inlined_subroutine || !abbreviation->has_code) {
            at_entry_skip(table, abbreviation, &cursor);
            continue;
        }
        struct at_entry_ref origin = at_unit_reference(
            unit, at_entry_pick(table, abbreviation, &cursor, AT_ATTRIBUTE_ABSTRACT_ORIGIN));
        if (!origin.unit || at_map_find(&seen, &origin.start))
            continue;
        const char *name = at_dwarf_declaration_of(origin).linkage_name;
        if (!at_map_add(&seen, &origin.start) || (name && !at_vector_push(&index->inlined, name)))
            return false;
    }
    return true;
}

size_t at_dwarf_scopes_inlined(struct at_dwarf_scopes *scopes, uint64_t program,
                               const char *const **ret)
{
    const struct at_program_owner *owners;
    size_t count = owners_of(scopes, program, &owners);
    *ret = NULL;
    if (!count)
        return 0;
    struct at_unit_index *index = &scopes->indexes[owners->unit];
    if (at_once_begin(&index->naming)) {
        for (size_t i = 0; i < count; i++) {
            if (!name_inlined(&scopes->units->list.items[owners[i].unit], index))
                *scopes->units->sections->starved = true;
        }
        at_vector_trim(&index->inlined);
        at_once_end(&index->naming);
    }
    *ret = index->inlined.items;
    return index->inlined.count;
}
