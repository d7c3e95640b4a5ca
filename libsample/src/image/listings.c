#include "image/listings.h"

#include <ctype.h>
#include <stdio.h>

#include "support/file.h"
#include "support/map.h"
#include "support/text.h"

enum {
    LINE_LIMIT = 8192, /* the rest of a longer line is dropped */
    PAGE = 4096,
};

/* Files in /proc cannot be mapped, so these are read as streams. */
struct lines {
    FILE *stream;
    char text[LINE_LIMIT];
};

struct kernel_symbol {
    uint64_t address;
    char type;
    const char *name;
    const char *tag; /* "[MODULE]", or NULL */
};

/* A file that cannot be opened has no lines. */
static void lines_open(struct lines *lines, const char *path)
{
    int fd = -1;
    at_error_destroy(at_open_regular(path, &fd));
    lines->stream = fd < 0 ? NULL : fdopen(fd, "r");
    if (!lines->stream)
        at_closep(&fd);
}

static void lines_close(struct lines *lines)
{
    if (lines->stream)
        fclose(lines->stream);
}

/* A NUL ends the file: it is not text, or is a hole of any size. */
static char *lines_next(struct lines *lines)
{
    if (!lines->stream)
        return NULL;
    size_t length = 0;
    int c;
    while ((c = getc_unlocked(lines->stream)) > 0 && c != '\n')
        if (length + 1 < sizeof(lines->text) && c != '\r')
            lines->text[length++] = (char)c;
    lines->text[length] = '\0';
    return c == '\n' || (c == EOF && length) ? lines->text : NULL;
}

/* Takes a hex number and the blanks after it. */
static bool take_hex(char **text, uint64_t *ret)
{
    if (!isxdigit((unsigned char)**text))
        return false;
    *ret = strtoull(*text, text, 16);
    size_t blanks = strspn(*text, " \t");
    *text += blanks;
    return blanks || !**text;
}

/* Code that the kernel generates is tagged like a module's, but lies scattered among others. */
static bool is_generated(const char *tag)
{
    return strcmp(tag, "[bpf]") == 0 || at_starts_with(tag, "[__builtin__");
}

static bool is_tag_of(const char *tag, const char *module)
{
    if (!tag || !module)
        return !tag && !module;
    return tag[0] == '[' && at_starts_with(tag + 1, module) && tag[1 + strlen(module)] == ']';
}

/* "ADDRESS TYPE NAME", then "[MODULE]" unless it is the kernel's own. */
static bool next_symbol(struct lines *lines, struct kernel_symbol *ret)
{
    for (char *text; (text = lines_next(lines));) {
        if (!take_hex(&text, &ret->address) || !ret->address || !text[0] || text[1] != ' ')
            continue;
        char *rest;
        ret->type = text[0];
        ret->name = strtok_r(text + 2, " \t", &rest);
        if (!ret->name)
            continue;
        ret->tag = strtok_r(NULL, " \t", &rest);
        return true;
    }
    return false;
}

static bool next_kernel_symbol(struct lines *lines, const char *module, struct kernel_symbol *ret)
{
    while (next_symbol(lines, ret)) {
        if (is_tag_of(ret->tag, module))
            return true;
    }
    return false;
}

/* A module starts on a page, and its first function may come after some padding. */
static void lower_start(uint64_t *start, uint64_t function)
{
    uint64_t page = function - function % PAGE;
    if (!*start || page < *start)
        *start = page;
}

uint64_t at_kallsyms_module_start(const char *path, const char *module)
{
    AT_AUTO(lines_close) struct lines lines;
    lines_open(&lines, path);
    uint64_t start = 0;
    for (struct kernel_symbol symbol; next_kernel_symbol(&lines, module, &symbol);) {
        if (strchr("tTwW", symbol.type))
            lower_start(&start, symbol.address);
    }
    return start;
}

bool at_kallsyms_list_modules(const char *path, struct at_strings *strings, at_listed_modules *ret)
{
    AT_AUTO(at_map_deinit)
    struct at_map modules = AT_MAP_INIT(const char *, struct at_listed_module);
    AT_AUTO(lines_close) struct lines lines;
    lines_open(&lines, path);
    for (struct kernel_symbol symbol; next_symbol(&lines, &symbol);) {
        if (!symbol.tag || !strchr("tTwW", symbol.type) || is_generated(symbol.tag))
            continue;
        const char *tag = at_strings_intern(strings, symbol.tag, strlen(symbol.tag));
        struct at_listed_module *module = tag ? at_map_get(&modules, &tag) : NULL;
        if (!module)
            return false;
        lower_start(&module->address, symbol.address);
    }
    at_map_for_each (struct at_listed_module, module, &modules) {
        if (!at_vector_push(ret, *module))
            return false;
    }
    return true;
}

bool at_kallsyms_find(const char *path, const char *module, const char *name, uint64_t *ret)
{
    AT_AUTO(lines_close) struct lines lines;
    lines_open(&lines, path);
    for (struct kernel_symbol symbol; next_kernel_symbol(&lines, module, &symbol);) {
        if (!name || strcmp(symbol.name, name) == 0) {
            *ret = symbol.address;
            return true;
        }
    }
    return false;
}

bool at_modules_find(const char *path, const char *module, uint64_t *ret)
{
    AT_AUTO(lines_close) struct lines lines;
    lines_open(&lines, path);
    for (char *text; (text = lines_next(&lines));) {
        if (!at_starts_with(text, module) || text[strlen(module)] != ' ')
            continue;
        char *address = strstr(text, " 0x");
        if (address && (address++, take_hex(&address, ret)))
            return true;
    }
    return false;
}

static int compare_addresses(const void *left, const void *right)
{
    return AT_COMPARE(at_load64(left), at_load64(right));
}

/* kallsyms has no sizes. A symbol ends at the next of any kind, and the last with its page. */
static void set_limits(struct at_symbol_table *table, const uint64_t *starts, size_t count)
{
    at_vector_for_each (symbol, &table->raw) {
        size_t next = at_count_up_to(starts, count, sizeof(*starts), symbol->address);
        symbol->limit = next < count ? starts[next] : (symbol->address | (PAGE - 1)) + 1;
    }
}

static bool add_kernel_symbol(struct at_symbols *symbols, const struct kernel_symbol *symbol)
{
    bool is_function = strchr("tTwW", symbol->type);
    if (!is_function && !strchr("bBdDrR", symbol->type))
        return true;
    struct at_raw_symbol raw = {
        .name = at_arena_string(&symbols->names, symbol->name, strlen(symbol->name)),
        .address = symbol->address,
        .binding = strchr("wW", symbol->type)     ? AT_BINDING_WEAK
                   : strchr("TBDR", symbol->type) ? AT_BINDING_GLOBAL
                                                  : AT_BINDING_LOCAL};
    return raw.name &&
           at_symbol_table_add(is_function ? &symbols->functions : &symbols->variables, raw);
}

bool at_symbols_read_kallsyms(struct at_symbols *symbols, const char *path, const char *module,
                              uint64_t base)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(uint64_t) starts = {0};
    AT_AUTO(lines_close) struct lines lines;
    lines_open(&lines, path);
    for (struct kernel_symbol symbol; next_kernel_symbol(&lines, module, &symbol);) {
        if (symbol.address < base || symbol.name[0] == '$')
            continue;
        symbol.address -= base;
        if (!at_vector_push(&starts, symbol.address) || !add_kernel_symbol(symbols, &symbol))
            return false;
    }
    at_vector_sort(&starts, compare_addresses);
    set_limits(&symbols->functions, starts.items, starts.count);
    set_limits(&symbols->variables, starts.items, starts.count);
    return true;
}

/* "START SIZE NAME", where the name may hold blanks. */
bool at_symbols_read_perf_map(struct at_symbols *symbols, const char *path)
{
    AT_AUTO(lines_close) struct lines lines;
    lines_open(&lines, path);
    symbols->functions.last_wins = true;
    for (char *text; (text = lines_next(&lines));) {
        struct at_raw_symbol raw = {0};
        if (!take_hex(&text, &raw.address) || !take_hex(&text, &raw.size) || !raw.size || !*text)
            continue;
        raw.name = at_arena_string(&symbols->names, text, strlen(text));
        if (!raw.name || !at_symbol_table_add(&symbols->functions, raw))
            return false;
    }
    return true;
}
