#include "etm/functions.h"

#include <fnmatch.h>

#include "etm/stack_code.h"
#include "support/text.h"

struct table_entry {
    uint64_t binary;
    bool is_read;
    struct at_unwind_table table;
};

void at_function_table_init(struct at_function_table *functions, struct at_session *session)
{
    struct at_map empty = AT_MAP_INIT(struct at_function_key, struct at_function_entry);
    *functions = (struct at_function_table){session, empty, empty, empty,
                                            .tables = AT_MAP_INIT(uint64_t, struct table_entry)};
}

void at_function_table_deinit(struct at_function_table *functions)
{
    at_map_for_each (struct table_entry, entry, &functions->tables)
        at_unwind_table_deinit(&entry->table);
    at_map_deinit(&functions->tables);
    at_map_deinit(&functions->by_place);
    at_map_deinit(&functions->by_start);
    at_map_deinit(&functions->by_exception);
    at_arena_deinit(&functions->arena);
}

struct at_error *at_function_table_unwind_table(struct at_function_table *functions,
                                                uint32_t binary, const struct at_unwind_table **ret)
{
    uint64_t key = binary;
    struct table_entry *entry = at_map_get(&functions->tables, &key);
    AT_TRY_ALLOC(entry);
    struct at_image *image = at_session_image(functions->session, binary);
    if (image && !entry->is_read)
        AT_TRY_ALLOC(at_unwind_table_init(&entry->table, image));
    entry->is_read = true;
    *ret = &entry->table;
    return NULL;
}

/* A trace has no stack pointer, so the usual functions that set one are known by their names. */
static enum at_function_role role_of(const char *linkage_name)
{
    static const struct {
        const char *pattern;
        enum at_function_role role;
    } roles[] = {
        {"*.cold", AT_FUNCTION_PART},
        {"*.cold.*", AT_FUNCTION_PART},
        {"*setjmp", AT_FUNCTION_SAVES},
        {"*setjmp@*", AT_FUNCTION_SAVES},
        {"getcontext", AT_FUNCTION_SAVES},
        {"getcontext@*", AT_FUNCTION_SAVES},
        {"__getcontext", AT_FUNCTION_SAVES},
        {"*longjmp", AT_FUNCTION_JUMPS},
        {"_Unwind_RaiseException", AT_FUNCTION_THROWS},
        {"_Unwind_Resume", AT_FUNCTION_THROWS},
        {"_Unwind_Resume_or_Rethrow", AT_FUNCTION_THROWS},
        {"_Unwind_ForcedUnwind", AT_FUNCTION_THROWS},
        {"__libunwind_Registers_*_jumpto", AT_FUNCTION_THROWS},
        {"setcontext", AT_FUNCTION_SWITCHES},
        {"__setcontext", AT_FUNCTION_SWITCHES},
        {"swapcontext", AT_FUNCTION_SWITCHES},
        {"__swapcontext", AT_FUNCTION_SWITCHES},
        {"jump_fcontext", AT_FUNCTION_SWITCHES},
        {"cpu_switch_to", AT_FUNCTION_SWITCHES_TASK},
    };
    for (size_t i = 0; i < AT_COUNT(roles); i++) {
        if (fnmatch(roles[i].pattern, linkage_name, 0) == 0)
            return roles[i].role;
    }
    return AT_FUNCTION_PLAIN;
}

bool at_filter_keeps_function(const struct at_filter *filter, const struct at_callee *function)
{
    struct at_site site = function->site;
    struct at_symbol symbol = {.name = function->label, .linkage_name = function->label};
    if (function->is_exception)
        site.function = &symbol;
    return at_filter_keeps_site(filter, &site);
}

static const char *label_of(struct at_function_table *functions, const struct at_site *site)
{
    if (site->function)
        return site->function->name;
    const char *file = site->dso && *site->dso ? at_basename(site->dso) : "unknown";
    return *file == '[' ? file : at_arena_printf(&functions->arena, "[%s]", file);
}

/* Code without a symbol still has bounds if it has unwind information, as stripped files do. */
static struct at_error *describe(struct at_function_table *functions, struct at_place place,
                                 struct at_known_function *ret)
{
    *ret = (struct at_known_function){.start = {AT_NO_ADDRESS, place.binary}};
    struct at_site *site = &ret->public.site;
    AT_TRY(at_session_site(functions->session, place, AT_DETAIL_FUNCTION, site));
    uint64_t address = site->address;
    if (site->function) {
        site->address = site->function->address;
        ret->size = AT_MAX(site->function->size, 1);
    } else {
        const struct at_unwind_table *table = &(struct at_unwind_table){0};
        AT_TRY(at_function_table_unwind_table(functions, place.binary, &table));
        const struct at_unwind_entry *entry = at_unwind_table_find(table, address);
        site->address = entry ? entry->address : AT_NO_ADDRESS;
        ret->size = entry ? entry->size : 0;
        struct at_image *image = at_session_image(functions->session, place.binary);
        ret->fills_binary = !table->entries.count && !(image && at_image_function_count(image));
    }
    if (ret->size)
        ret->start.offset = place.offset - (address - site->address);
    return NULL;
}

/* A frame of the function before such a one would end in the middle of it. */
static bool straddles_another(struct at_image *image, const struct at_symbol *symbol)
{
    const struct at_symbol *before = at_image_function(image, symbol->address - 1);
    uint64_t end = before ? before->address + before->size : 0;
    return end > symbol->address && end - symbol->address < symbol->size;
}

uint64_t at_function_table_identify(struct at_function_table *functions, struct at_place place)
{
    const uint64_t no_function = 1;
    struct at_image *image = at_session_image(functions->session, place.binary);
    if (!image)
        return no_function;
    uint64_t address;
    if (!at_image_address(image, place.offset, &address))
        return 0;
    const struct at_symbol *symbol = at_image_function(image, address);
    if (symbol)
        return straddles_another(image, symbol) ? 0 : (uintptr_t)symbol;
    const struct at_unwind_table *table = &(struct at_unwind_table){0};
    struct at_error *error = at_function_table_unwind_table(functions, place.binary, &table);
    uint64_t number = error ? 0 : (uintptr_t)at_unwind_table_find(table, address) ?: no_function;
    at_error_destroy(error);
    return number;
}

static struct at_error *keep(struct at_function_table *functions, struct at_known_function function,
                             const struct at_known_function **ret)
{
    struct at_known_function *copy = at_arena_alloc(&functions->arena, sizeof(*copy));
    AT_TRY_ALLOC(copy && function.public.label);
    *copy = function;
    *ret = copy;
    return NULL;
}

static enum at_function_role role_by_code(struct at_image *image,
                                          const struct at_known_function *function)
{
    struct at_span code = at_image_code(image, function->start.offset);
    code.size = AT_MIN(code.size, function->size);
    return at_role_of_code(code, at_image_is_64_bit(image));
}

static struct at_error *add_function(struct at_function_table *functions,
                                     struct at_known_function function,
                                     const struct at_known_function **ret)
{
    const struct at_site *site = &function.public.site;
    struct at_image *image = at_session_image(functions->session, function.start.binary);
    uint64_t entry_point = image ? at_image_entry_point(image) : 0;
    if (entry_point && site->address == entry_point)
        function.role = AT_FUNCTION_STARTS;
    else if (site->function)
        function.role = role_of(site->function->linkage_name);
    if (function.role == AT_FUNCTION_PLAIN && image && function.size)
        function.role = role_by_code(image, &function);
    function.public.label = label_of(functions, site);
    return keep(functions, function, ret);
}

static struct at_error *add_place(struct at_function_table *functions, struct at_point *point)
{
    struct at_known_function function;
    AT_TRY(describe(functions, point->place, &function));
    /* A binary's code without known bounds counts as one function for each role that it has. */
    struct at_image *image = at_session_image(functions->session, point->place.binary);
    if (!function.size && image && at_image_is_64_bit(image))
        function.role = at_role_of_first_block(at_image_code(image, point->place.offset));
    struct at_function_key key = {function.start.offset - function.role, function.start.binary};
    struct at_function_entry *entry = at_map_get(&functions->by_start, &key);
    AT_TRY_ALLOC(entry);
    if (!entry->function)
        AT_TRY(add_function(functions, function, &entry->function));
    point->function = entry->function;

    key.offset = point->place.offset;
    AT_TRY_ALLOC(entry = at_map_get(&functions->by_place, &key));
    entry->function = point->function;
    return NULL;
}

struct at_error *at_function_table_look_up(struct at_function_table *functions,
                                           struct at_point *point)
{
    struct at_function_key key = {point->place.offset, point->place.binary};
    const struct at_function_entry *entry = at_map_find(&functions->by_place, &key);
    if (entry)
        point->function = entry->function;
    else
        AT_TRY(add_place(functions, point));
    *at_function_table_recent(functions, point->place) =
        (struct at_function_entry){key, point->function};
    return NULL;
}

struct at_error *at_function_table_of_exception(struct at_function_table *functions,
                                                enum at_exception exception,
                                                const struct at_known_function **ret)
{
    struct at_function_key key = {.offset = exception};
    struct at_function_entry *entry = at_map_get(&functions->by_exception, &key);
    AT_TRY_ALLOC(entry);
    if (!entry->function) {
        char text[AT_EXCEPTION_TEXT];
        const char *name = at_exception_name(exception, text) ?: "exception";
        const char *label = at_arena_printf(&functions->arena, "[%s]", name);
        AT_TRY_ALLOC(label);
        struct at_known_function function = {
            .public = {label, {.address = AT_NO_ADDRESS}, true, exception, NULL},
            .start = {AT_NO_ADDRESS, AT_NO_BINARY},
        };
        AT_TRY(keep(functions, function, &entry->function));
    }
    *ret = entry->function;
    return NULL;
}
