/*
 * An image's table of symbols. Among names for one address, one with a size wins, then global over
 * weak over local, then the one with the fewest leading underscores. A symbol without a size
 * extends to the next, except in a stripped file.
 */
#include "image/symbols.h"

#include <libiberty/demangle.h>

#include "support/text.h"

bool at_symbol_table_add(struct at_symbol_table *table, struct at_raw_symbol symbol)
{
    symbol.order = table->raw.count;
    return at_vector_push(&table->raw, symbol);
}

static int compare_raw(const void *left, const void *right)
{
    const struct at_raw_symbol *a = left, *b = right;
    return a->address != b->address ? AT_COMPARE(a->address, b->address)
                                    : AT_COMPARE(a->order, b->order);
}

static bool is_better_alias(const struct at_raw_symbol *later, const struct at_raw_symbol *best)
{
    /* Markers such as _stext share an address with the function that comes first. */
    if (!later->size != !best->size)
        return later->size;
    if (later->binding != best->binding)
        return later->binding < best->binding;
    return strspn(later->name, "_") < strspn(best->name, "_");
}

static bool merge_aliases(struct at_symbol_table *table)
{
    size_t kept = 0;
    at_vector_sort(&table->raw, compare_raw);
    struct at_raw_symbol *raw = table->raw.items;
    for (size_t i = 0; raw && i < table->raw.count; i++) {
        const struct at_raw_symbol *symbol = &raw[i];
        struct at_raw_symbol *best = kept ? &raw[kept - 1] : NULL;
        if (!best || best->address != symbol->address) {
            raw[kept++] = *symbol;
            continue;
        }
        struct at_raw_symbol other = *symbol;
        if (table->last_wins || is_better_alias(symbol, best)) {
            other = *best;
            *best = *symbol;
        }
        /* Neither a marker nor code that was replaced is another name for the function. */
        bool is_alias = !table->last_wins && other.size == best->size;
        if (is_alias &&
            !at_vector_push(&table->aliases, (struct at_alias){other.address, other.name}))
            return false;
    }
    table->raw.count = kept;
    return true;
}

static uint64_t end_of(const struct at_symbol_table *table, size_t index)
{
    const struct at_raw_symbol *symbol = &table->raw.items[index];
    if (symbol->size)
        return symbol->address + AT_MIN(symbol->size, UINT64_MAX - symbol->address);
    return index + 1 < table->raw.count ? AT_MIN(symbol[1].address, symbol->limit) : symbol->limit;
}

static bool finish_table(struct at_symbol_table *table)
{
    if (!merge_aliases(table))
        return false;
    uint64_t covered = 0;
    for (size_t i = 0; i < table->raw.count; i++) {
        const struct at_raw_symbol *raw = &table->raw.items[i];
        uint64_t end = end_of(table, i);
        bool is_inner_label = !raw->size && raw->address < covered;
        if (is_inner_label || end <= raw->address)
            continue;
        covered = AT_MAX(covered, end);
        struct at_symbol symbol = {NULL, raw->name, raw->address, end - raw->address};
        if (!at_address_ranges_add(&table->ranges, raw->address, end, table->list.count) ||
            !at_vector_push(&table->list, symbol))
            return false;
    }
    at_vector_deinit(&table->raw);
    at_address_ranges_sort(&table->ranges);
    return true;
}

bool at_symbols_finish(struct at_symbols *symbols)
{
    return finish_table(&symbols->functions) && finish_table(&symbols->variables);
}

static void deinit_table(struct at_symbol_table *table)
{
    at_vector_deinit(&table->raw);
    at_vector_deinit(&table->list);
    at_vector_deinit(&table->aliases);
    at_address_ranges_deinit(&table->ranges);
}

void at_symbols_deinit(struct at_symbols *symbols)
{
    deinit_table(&symbols->functions);
    deinit_table(&symbols->variables);
    at_arena_deinit(&symbols->names);
    *symbols = (struct at_symbols){0};
}

struct at_symbol *at_symbol_table_find(const struct at_symbol_table *table, uint64_t address)
{
    const struct at_address_range *range = at_address_ranges_find(&table->ranges, address);
    return range ? &table->list.items[range->value] : NULL;
}

const char *at_demangle(struct at_arena *arena, const char *name)
{
    if (!at_starts_with(name, "_Z") && !at_starts_with(name, "_R"))
        return name;
    /* "@plt" and symbol versions are no part of the mangling. */
    size_t length = strcspn(name, "@");
    AT_AUTO_FREE char *mangled = strndup(name, length);
    if (!mangled)
        return NULL;
    AT_AUTO_FREE char *plain = cplus_demangle(mangled, DMGL_AUTO);
    return plain ? at_arena_printf(arena, "%s%s", plain, name + length) : name;
}
