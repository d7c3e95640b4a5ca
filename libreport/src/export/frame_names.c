#include "export/frame_names.h"

#include <inttypes.h>

#include "sample/qualifiers.h"
#include "stats/labels.h"
#include "support/text.h"

/* What is known of the functions that have one name. */
struct namesakes {
    const char *name;
    size_t first;    /* index + 1 of a function */
    const char *dso; /* of the first that has one */
    bool differ_in_source, differ_in_binary;
};

struct at_frame_names {
    struct at_strings *strings;
    struct at_map functions, namesakes;
    struct at_labels *labels; /* of the functions that have symbols */
};

struct at_error *at_frame_names_create(struct at_strings *strings, struct at_frame_names **ret)
{
    AT_TRY_ALLOC(*ret = malloc(sizeof(**ret)));
    **ret = (struct at_frame_names){
        .strings = strings,
        .functions = AT_MAP_INIT(struct at_frame_function, struct at_frame_function),
        .namesakes = AT_MAP_INIT(const char *, struct namesakes)};
    return at_labels_create(&(*ret)->labels);
}

void at_frame_names_destroy(struct at_frame_names *names)
{
    if (!names)
        return;
    at_map_deinit(&names->functions);
    at_map_deinit(&names->namesakes);
    at_labels_destroy(names->labels);
    free(names);
}

/* The debug information has a copy of a name in each unit, and the profile needs only one. */
static struct at_error *intern(struct at_frame_names *names, const char *text, const char **ret)
{
    if (text)
        AT_TRY_ALLOC(*ret = at_strings_intern(names->strings, text, strlen(text)));
    return NULL;
}

/* Only a mangled name that is not a static function's is the same function in every file. */
static bool has_global_name(const struct at_frame_function *function)
{
    const char *name = function->linkage_name;
    return name && at_starts_with(name, "_Z") && !at_starts_with(name, "_ZL") &&
           !strstr(name, "_GLOBAL__N");
}

static bool have_one_source(const struct at_frame_function *a, const struct at_frame_function *b)
{
    if (has_global_name(a) && has_global_name(b))
        return a->linkage_name == b->linkage_name;
    return a->file == b->file && a->line == b->line;
}

static struct at_key key_of(const struct at_frame_function *function)
{
    return (struct at_key){
        .dso = function->dso, .symbol = function->name, .function_address = function->start};
}

static struct at_error *note(struct at_frame_names *names, const struct at_frame_function *function)
{
    struct namesakes *namesakes = at_map_get(&names->namesakes, &function->name);
    AT_TRY_ALLOC(namesakes);
    if (!namesakes->first)
        namesakes->first = at_map_index(&names->functions, function) + 1;
    const struct at_frame_function *first = at_map_at(&names->functions, namesakes->first - 1);
    namesakes->differ_in_source |= !have_one_source(first, function);
    if (!function->dso)
        return NULL;
    namesakes->dso = namesakes->dso ?: function->dso;
    namesakes->differ_in_binary |= namesakes->dso != function->dso;
    struct at_key key = key_of(function);
    return at_labels_add(names->labels, &key, function->image, function->start);
}

struct at_error *at_frame_names_add(struct at_frame_names *names, const struct at_frame *frame,
                                    const struct at_site *site, size_t *ret_index)
{
    struct at_frame_function key = {.line = frame->function_line ?: frame->declaration.line};
    AT_TRY(intern(names, frame->function ?: "[unknown]", &key.name));
    AT_TRY(intern(names, frame->declaration.linkage_name, &key.linkage_name));
    AT_TRY(intern(names, frame->file, &key.file));
    if (site && site->function) {
        AT_TRY(intern(names, site->dso, &key.dso));
        key.image = site->image;
        key.start = site->function->address;
    }
    const struct at_frame_function *function = at_map_get(&names->functions, &key);
    AT_TRY_ALLOC(function);
    *ret_index = at_map_index(&names->functions, function);
    return note(names, function);
}

size_t at_frame_names_count(const struct at_frame_names *names)
{
    return names->functions.count;
}

/* Inlined code has no address of its own, and a lambda often has no mangled name. */
static void append_source(struct at_buffer *out, const struct at_frame_function *function)
{
    if (has_global_name(function))
        at_append_full_parameters(out, function->linkage_name);
    else if (function->file)
        at_buffer_printf(out, " (%s:%" PRIu64 ")", at_basename(function->file), function->line);
}

const struct at_frame_function *at_frame_names_get(struct at_frame_names *names, size_t index,
                                                   struct at_buffer *ret_label)
{
    const struct at_frame_function *function = at_map_at(&names->functions, index);
    const struct namesakes *namesakes = at_map_find(&names->namesakes, &function->name);
    at_buffer_text(ret_label, function->name);
    if (function->dso) {
        struct at_key key = key_of(function);
        at_labels_append_qualifier(ret_label, names->labels, &key);
        if (namesakes->differ_in_binary)
            at_buffer_printf(ret_label, " in %s", at_basename(function->dso));
    } else if (namesakes->differ_in_source && *function->name != '[') {
        append_source(ret_label, function);
    }
    return function;
}
