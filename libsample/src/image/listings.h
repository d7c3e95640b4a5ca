/* Symbols and addresses in text files: kallsyms, modules and perf maps. Bad lines are skipped. */
#pragma once

#include "image/symbols.h"

/*
 * The address of a symbol in a module, or in the kernel itself if `module` is NULL. A NULL `name`
 * matches any. Zero addresses, which the kernel shows to those who may not know, do not count.
 */
bool at_kallsyms_find(const char *path, const char *module, const char *name, uint64_t *ret);

/* The load address of a module, from a copy of /proc/modules. */
bool at_modules_find(const char *path, const char *module, uint64_t *ret);

/* The page of a module's first function, or 0. */
uint64_t at_kallsyms_module_start(const char *path, const char *module);

/* Each module, with that address. False without memory. */
AT_MUST_USE bool at_kallsyms_list_modules(const char *path, struct at_strings *strings,
                                          at_listed_modules *ret);

/* These give false without memory. `base` is taken off each address. */
AT_MUST_USE bool at_symbols_read_kallsyms(struct at_symbols *symbols, const char *path,
                                          const char *module, uint64_t base);
AT_MUST_USE bool at_symbols_read_perf_map(struct at_symbols *symbols, const char *path);
