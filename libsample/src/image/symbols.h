/* Symbol tables, and the readers that fill them. */
#pragma once

#include "image/elf_file.h"
#include "sample/image.h"
#include "support/ranges.h"
#include "support/strings.h"

enum at_symbol_binding {
    AT_BINDING_GLOBAL,
    AT_BINDING_WEAK,
    AT_BINDING_LOCAL
};

/* A symbol as its source gives it. */
struct at_raw_symbol {
    const char *name;
    uint64_t address, size;
    uint64_t limit; /* how far it may extend if it has no size */
    enum at_symbol_binding binding;
    size_t order; /* set on adding */
};

/* A zeroed one is empty. A symbol's `name` is NULL until its user demangles it. */
struct at_symbol_table {
    AT_VECTOR(struct at_raw_symbol) raw; /* until it is finished */
    AT_VECTOR(struct at_symbol) list;
    AT_VECTOR(struct at_alias) aliases; /* the names that `list` passed over */
    struct at_address_ranges ranges;
    bool last_wins; /* a later symbol at an address replaces an earlier one */
};

struct at_symbols {
    struct at_symbol_table functions, variables;
    struct at_arena names;
    bool complete; /* they are not only the exported ones */
};

/* Those that return bool give false without memory. */
AT_MUST_USE bool at_symbol_table_add(struct at_symbol_table *table, struct at_raw_symbol symbol);

/* Chooses among aliases, gives sizes to symbols that have none, and sorts. */
AT_MUST_USE bool at_symbols_finish(struct at_symbols *symbols);
void at_symbols_deinit(struct at_symbols *symbols);

struct at_symbol *at_symbol_table_find(const struct at_symbol_table *table, uint64_t address);

/* A C++ or Rust name without its parameters; any other name as it is. NULL without memory. */
const char *at_demangle(struct at_arena *arena, const char *name);

/*
 * Reads .symtab, or else .dynsym, of `names`, and the PLT of `code`. They may be one file.
 * `minimal` adds the symbols that .dynsym lacks, unless it is closed.
 */
AT_MUST_USE bool at_symbols_read_elf(struct at_symbols *symbols, const struct at_elf *code,
                                     const struct at_elf *names, const struct at_elf *minimal);
