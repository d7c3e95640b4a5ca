#include "types/debug.h"

#include <dwarf.h>

#include "image/internal.h"
#include "support/text.h"
#include "types/location.h"
#include "types/type.h"

/* A DIE is known by where its bytes lie, which also tells apart those of different sections. */
struct unit {
    const void *key;
    Dwarf_Die die;
    bool has_globals, has_scopes;
    struct at_address_ranges functions; /* whose values are indexes into the image's functions */
};

struct scope {
    const void *key;
    Dwarf_Die parent;
};

struct walk {
    struct at_debug *debug;
    struct at_address_ranges *functions; /* NULL when only global variables are wanted */
};

/* The linker leaves the entries of discarded code, at addresses where no function is. */
static void add_ranges(struct at_debug *debug, struct at_address_ranges *ranges, Dwarf_Die *die,
                       size_t value)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        if (at_symbol_table_find(&debug->image->symbols.functions, start))
            debug->starved |= !at_address_ranges_add(ranges, start, end, value);
    }
}

static struct unit *get_unit(struct at_debug *debug, const Dwarf_Die *die)
{
    struct unit *unit = at_map_get(&debug->units, &die->addr);
    if (unit)
        unit->die = *die;
    else
        debug->starved = true;
    return unit;
}

/*
 * Where several units describe one inline function, the linker kept the first one's code. A search
 * of ranges prefers the highest value, so units are numbered downwards. This also undoes itself.
 */
static size_t reverse_index(size_t index)
{
    return UINT32_MAX - 1 - index;
}

void at_debug_init(struct at_debug *debug, struct at_image *image, Dwarf *dwarf)
{
    *debug = (struct at_debug){
        .image = image,
        .dwarf = dwarf,
        .units = AT_MAP_INIT(const void *, struct unit),
        .scopes = AT_MAP_INIT(const void *, struct scope),
        .globals = AT_MAP_INIT(uint64_t, struct at_global),
        .types = AT_MAP_INIT(const void *, struct at_known_type),
    };
    Dwarf_Die die;
    uint8_t type;
    for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;) {
        if (type == DW_UT_compile && get_unit(debug, &die))
            add_ranges(debug, &debug->unit_ranges, &die, reverse_index(debug->units.count - 1));
    }
    at_address_ranges_sort(&debug->unit_ranges);
}

void at_debug_deinit(struct at_debug *debug)
{
    at_map_for_each (struct unit, unit, &debug->units)
        at_address_ranges_deinit(&unit->functions);
    at_map_deinit(&debug->units);
    at_map_deinit(&debug->scopes);
    at_map_deinit(&debug->globals);
    at_map_deinit(&debug->types);
    at_vector_deinit(&debug->functions);
    at_address_ranges_deinit(&debug->unit_ranges);
    at_strings_deinit(&debug->strings);
    at_arena_deinit(&debug->arena);
}

const char *at_debug_intern(struct at_debug *debug, struct at_buffer *text)
{
    const char *string = at_buffer_string(text);
    const char *interned = at_strings_intern(&debug->strings, string, strlen(string));
    debug->starved |= text->failed || !interned;
    return interned ?: "";
}

static void add_global(struct at_debug *debug, Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    struct at_expression expression = {.attribute = &attribute};
    if (!dwarf_attr(variable, DW_AT_location, &attribute) ||
        dwarf_getlocation(&attribute, &expression.operations, &expression.count) != 0)
        return;
    for (struct at_piece piece = {0}; at_expression_next_piece(&expression, &piece);) {
        uint64_t address = (uint64_t)piece.displacement;
        if (piece.place != AT_PIECE_AT_ADDRESS || at_map_find(&debug->globals, &address))
            continue;
        struct at_global *global = at_map_add(&debug->globals, &address);
        if (global)
            *global = (struct at_global){address, piece.size, piece.offset, *variable};
        else
            debug->starved = true;
    }
}

static void add_function(const struct walk *walk, Dwarf_Die *function)
{
    struct at_debug *debug = walk->debug;
    if (!dwarf_hasattr(function, DW_AT_low_pc) && !dwarf_hasattr(function, DW_AT_ranges))
        return;
    if (at_vector_push(&debug->functions, *function))
        add_ranges(debug, walk->functions, function, debug->functions.count - 1);
    else
        debug->starved = true;
}

static bool is_class(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static bool is_scope(int tag)
{
    return tag == DW_TAG_namespace || is_class(tag);
}

static void add_scope(struct at_debug *debug, const Dwarf_Die *die, const Dwarf_Die *parent)
{
    struct scope *scope = at_map_get(&debug->scopes, &die->addr);
    if (scope)
        scope->parent = *parent;
    else
        debug->starved = true;
}

/* No class holds the definition of a variable, but a local one may hold that of a function. */
static bool may_hold_wanted(const struct walk *walk, Dwarf_Die *die, int tag)
{
    if (tag == DW_TAG_subprogram)
        return !dwarf_hasattr(die, DW_AT_declaration);
    return tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
           (walk->functions && is_class(tag));
}

static void walk_children(const struct walk *walk, Dwarf_Die *parent, unsigned depth)
{
    bool names_children = walk->functions && is_scope(dwarf_tag(parent));
    at_die_for_each_child (child, parent) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable)
            add_global(walk->debug, &child);
        if (tag == DW_TAG_subprogram && walk->functions)
            add_function(walk, &child);
        if (names_children && (is_scope(tag) || tag == DW_TAG_typedef))
            add_scope(walk->debug, &child, parent);
        if (depth < AT_DEEPEST_NESTING && may_hold_wanted(walk, &child, tag))
            walk_children(walk, &child, depth + 1);
    }
}

static void read_unit(struct at_debug *debug, struct unit *unit)
{
    if (unit->has_scopes)
        return;
    walk_children(&(struct walk){debug, &unit->functions}, &unit->die, 0);
    at_address_ranges_sort(&unit->functions);
    unit->has_scopes = true;
    unit->has_globals = true;
}

bool at_debug_function(struct at_debug *debug, uint64_t address, Dwarf_Die *ret)
{
    const struct at_address_range *range = at_address_ranges_find(&debug->unit_ranges, address);
    if (!range)
        return false;
    struct unit *unit = at_map_at(&debug->units, reverse_index(range->value));
    read_unit(debug, unit);
    range = at_address_ranges_find(&unit->functions, address);
    if (range)
        *ret = debug->functions.items[range->value];
    return range;
}

/* Virtual tables, type information, guards and GCC's tables for switches are in no unit. */
static bool is_made_by_compiler(const struct at_symbol *symbol)
{
    const char *name = symbol->linkage_name;
    return at_starts_with(name, "_ZT") || at_starts_with(name, "_ZG") ||
           at_starts_with(name, "CSWTCH.");
}

bool at_debug_global(struct at_debug *debug, uint64_t address, struct at_global *ret)
{
    const struct at_symbol *symbol =
        at_symbol_table_find(&debug->image->symbols.variables, address);
    if (!symbol || is_made_by_compiler(symbol))
        return false;
    const struct at_global *global = at_map_find(&debug->globals, &symbol->address);
    while (!global && debug->searched_units < debug->units.count) {
        struct unit *unit = at_map_at(&debug->units, debug->searched_units++);
        if (!unit->has_globals)
            walk_children(&(struct walk){debug, NULL}, &unit->die, 0);
        unit->has_globals = true;
        global = at_map_find(&debug->globals, &symbol->address);
    }
    if (!global)
        return false;
    *ret = *global;
    ret->size = AT_MIN(global->size, symbol->size);
    return address - ret->address < ret->size;
}

bool at_debug_scope(struct at_debug *debug, Dwarf_Die *type, Dwarf_Die *ret)
{
    Dwarf_Die unit_die;
    struct unit *unit =
        dwarf_diecu(type, &unit_die, NULL, NULL) ? get_unit(debug, &unit_die) : NULL;
    if (!unit)
        return false;
    read_unit(debug, unit);
    const struct scope *scope = at_map_find(&debug->scopes, &type->addr);
    if (scope)
        *ret = scope->parent;
    return scope;
}
