#include "match/model.h"

#include "match/paths.h"
#include "support/text.h"

struct function_key {
    uint64_t side, name, file, detail;
};

/* The file of the functions with one name and line, or NULL if they are in several. */
struct usual_file {
    struct function_key key;
    const char *path;
};

struct loader {
    struct at_model *model;
    struct at_paths paths;
    struct at_map usual_files;
    struct at_map sources, compiled; /* of their keys, in the order of the model's lists */
};

static void loader_deinit(struct loader *loader)
{
    at_paths_deinit(&loader->paths);
    at_map_deinit(&loader->usual_files);
    at_map_deinit(&loader->sources);
    at_map_deinit(&loader->compiled);
}

bool at_model_has_symbol(const struct at_model *model, enum at_side side, uint64_t name)
{
    at_vector_for_each (outlines, &model->builds[side]->outlines) {
        if (at_name_set_has(&(*outlines)->symbols, name))
            return true;
    }
    return false;
}

bool at_model_has_function(const struct at_model *model, enum at_side side, uint64_t name)
{
    at_vector_for_each (outlines, &model->builds[side]->outlines) {
        if (at_name_set_has(&(*outlines)->inlined, name))
            return true;
    }
    return at_model_has_symbol(model, side, name);
}

void at_model_join(struct at_model *model, uint32_t first, uint32_t second, enum at_pairing pairing)
{
    struct at_model_node *a = &model->nodes.items[first], *b = &model->nodes.items[second];
    at_sets_unite(&model->same_nodes, first, second);
    a->pairing = AT_MAX(a->pairing, pairing);
    b->pairing = AT_MAX(b->pairing, pairing);
    if (a->side != b->side || a->is_paired || b->is_paired)
        a->is_paired = b->is_paired = true;
}

void at_model_join_all(struct at_model *model, const struct at_bucket *nodes,
                       enum at_pairing pairing)
{
    /* The second round tells the early nodes what the first node learnt from the late ones. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 1; i < nodes->count; i++)
            at_model_join(model, nodes->entries[0].index, nodes->entries[i].index, pairing);
    }
}

static int compare_symbols(const void *left, const void *right)
{
    const struct at_model_symbol *a = left, *b = right;
    return AT_COMPARE(a->side, b->side) ?: AT_COMPARE(a->outline->address, b->outline->address);
}

static struct at_error *add_file(struct loader *loader, enum at_side side,
                                 const struct at_origin *origin)
{
    if (!origin->file)
        return NULL;
    struct function_key key = {side, origin->name, 0, origin->line};
    struct usual_file *usual = at_map_find(&loader->usual_files, &key);
    if (!usual) {
        AT_TRY_ALLOC(usual = at_map_add(&loader->usual_files, &key));
        usual->path = origin->file;
    } else if (at_compare_strings(usual->path, origin->file) != 0) {
        usual->path = NULL;
    }
    return at_paths_add(&loader->paths, side, origin->file);
}

/* Code without a line has no file either, but the rest of its function has. */
static const char *file_of(const struct loader *loader, const struct at_model_scope *scope)
{
    struct function_key key = {scope->side, scope->origin->name, 0, scope->origin->line};
    const struct usual_file *usual = at_map_find(&loader->usual_files, &key);
    return scope->origin->file ?: usual ? usual->path : NULL;
}

/* Several runs of a build may have sampled the same function. */
static struct at_error *list_symbols(struct loader *loader, enum at_side side)
{
    AT_AUTO(at_map_deinit) struct at_map seen = AT_MAP_INIT(uint64_t, uint64_t);
    at_vector_for_each (owner, &loader->model->builds[side]->outlines) {
        at_map_for_each (const struct at_origin, origin, &(*owner)->origins)
            AT_TRY(add_file(loader, side, origin));
        at_map_for_each (const struct at_outline, outline, &(*owner)->functions) {
            if (at_map_find(&seen, &outline->address))
                continue;
            struct at_model_symbol symbol = {.outline = outline, .owner = *owner, .side = side};
            AT_TRY_ALLOC(at_map_add(&seen, &outline->address));
            AT_TRY_ALLOC(at_vector_push(&loader->model->symbols, symbol));
        }
    }
    return NULL;
}

/* Adds the function unless it is there. `detail` tells apart those of one name and file. */
static struct at_error *find_function(struct at_model_functions *functions, struct at_map *keys,
                                      const struct at_model_function *function, uint64_t detail,
                                      uint32_t *ret)
{
    struct function_key key = {function->side, function->name, function->file, detail};
    const void *entry = at_map_get(keys, &key);
    AT_TRY_ALLOC(entry);
    if (keys->count > functions->list.count)
        AT_TRY_ALLOC(at_vector_push(&functions->list, *function));
    *ret = (uint32_t)at_map_index(keys, entry);
    return NULL;
}

static struct at_error *find_source(struct loader *loader, struct at_model_scope *scope)
{
    struct at_model *model = loader->model;
    const struct at_origin *origin = scope->origin;
    struct at_model_function function = {
        .side = scope->side,
        .text = origin->function,
        .path = file_of(loader, scope),
        .name = origin->name,
        .file = at_paths_key(&loader->paths, scope->side, file_of(loader, scope)),
        .instance = origin->instance,
        .line = (uint32_t)origin->line,
    };
    AT_TRY(
        find_function(&model->sources, &loader->sources, &function, origin->line, &scope->source));
    struct at_model_function *source = &model->sources.list.items[scope->source];
    source->instance = AT_MIN(source->instance, origin->instance);
    if (origin->instance && !source->is_in_other_build)
        source->is_in_other_build =
            at_model_has_function(model, at_other_side(scope->side), origin->instance);
    return NULL;
}

static struct at_error *find_line(struct at_model *model, uint32_t scope, uint32_t number,
                                  uint32_t *ret)
{
    *ret = AT_NO_INDEX;
    if (!number)
        return NULL;
    struct at_model_line_key key = {model->scopes.items[scope].source, number};
    const void *line = at_map_get(&model->lines, &key);
    AT_TRY_ALLOC(line);
    *ret = (uint32_t)at_map_index(&model->lines, line);
    return NULL;
}

static struct at_error *add_scopes(struct loader *loader, const struct at_model_symbol *symbol)
{
    struct at_model *model = loader->model;
    uint32_t first = (uint32_t)model->scopes.count;
    at_vector_for_each (saved, &symbol->outline->scopes) {
        struct at_model_scope scope = {.origin = at_map_at(&symbol->owner->origins, saved->origin),
                                       .side = symbol->side,
                                       .caller = AT_NO_INDEX,
                                       .call_line = AT_NO_INDEX,
                                       .call_column = saved->call_column};
        AT_TRY(find_source(loader, &scope));
        if (saved->caller) {
            scope.caller = first + saved->caller - 1;
            scope.depth = model->scopes.items[scope.caller].depth + 1;
            AT_TRY(find_line(model, scope.caller, saved->call_line, &scope.call_line));
        } else {
            model->sources.list.items[scope.source].has_namesakes |= symbol->outline->has_namesakes;
            model->sources.list.items[scope.source].is_split |= symbol->outline->is_part;
        }
        AT_TRY_ALLOC(at_vector_push(&model->scopes, scope));
    }
    return NULL;
}

/* The outermost scope of the first instruction that has a file, or NULL. */
static const struct at_model_scope *body_of(const struct at_model *model, size_t first_scope)
{
    for (size_t i = first_scope; i < model->scopes.count; i++) {
        const struct at_model_scope *scope = &model->scopes.items[i];
        if (!scope->depth && scope->origin->file)
            return scope;
    }
    return NULL;
}

static struct at_error *find_compiled(struct loader *loader, struct at_model_symbol *symbol,
                                      const struct at_model_scope *body)
{
    struct at_model *model = loader->model;
    const struct at_outline *outline = symbol->outline;
    enum at_side other = at_other_side(symbol->side);
    struct at_model_function function = {.side = symbol->side,
                                         .text = outline->function,
                                         .name = outline->name,
                                         .source = AT_NO_INDEX,
                                         .has_namesakes = outline->has_namesakes};
    function.is_in_other_build = at_model_has_function(model, other, outline->name);
    at_vector_for_each (alias, &outline->aliases)
        function.is_in_other_build |= at_model_has_function(model, other, *alias);
    if (body) {
        function.source = body->source;
        function.file = model->sources.list.items[body->source].file;
        function.instance = body->origin->instance;
        function.has_lines = true;
        function.is_in_other_build |=
            function.instance && at_model_has_function(model, other, function.instance);
    }
    /* Without files, nothing says which of the symbols of one name belong together. */
    uint64_t detail = !body && outline->has_namesakes ? outline->address : 0;
    AT_TRY(
        find_function(&model->compiled, &loader->compiled, &function, detail, &symbol->compiled));
    model->compiled.list.items[symbol->compiled].has_code |= outline->instructions.count > 0;
    return NULL;
}

static struct at_error *add_symbol(struct loader *loader, struct at_model_symbol *symbol)
{
    struct at_model *model = loader->model;
    uint32_t first_scope = (uint32_t)model->scopes.count;
    AT_TRY(add_scopes(loader, symbol));
    AT_TRY(find_compiled(loader, symbol, body_of(model, first_scope)));
    symbol->first_node = (uint32_t)model->nodes.count;
    at_vector_for_each (instruction, &symbol->outline->instructions) {
        struct at_model_node node = {
            .instruction = instruction,
            .side = symbol->side,
            .symbol = (uint32_t)(symbol - model->symbols.items),
            .scope = instruction->scope ? first_scope + instruction->scope - 1 : AT_NO_INDEX};
        AT_TRY(find_line(model, node.scope, instruction->line, &node.line));
        AT_TRY_ALLOC(at_vector_push(&model->nodes, node));
    }
    return NULL;
}

struct at_error *at_model_init(struct at_model *model)
{
    const struct at_map keys = AT_MAP_INIT(struct function_key, struct function_key);
    AT_AUTO(loader_deinit)
    struct loader loader = {.model = model, .sources = keys, .compiled = keys};
    at_paths_init(&loader.paths);
    loader.usual_files = AT_MAP_INIT(struct function_key, struct usual_file);
    model->lines = AT_MAP_INIT(struct at_model_line_key, struct at_model_line);
    for (enum at_side side = 0; side < AT_SIDES; side++)
        AT_TRY(list_symbols(&loader, side));
    AT_TRY(at_paths_finish(&loader.paths));
    at_vector_sort(&model->symbols, compare_symbols);
    at_vector_for_each (symbol, &model->symbols)
        AT_TRY(add_symbol(&loader, symbol));
    AT_TRY(at_sets_init(&model->sources.same, model->sources.list.count));
    AT_TRY(at_sets_init(&model->compiled.same, model->compiled.list.count));
    AT_TRY(at_sets_init(&model->same_lines, model->lines.count));
    return at_sets_init(&model->same_nodes, model->nodes.count);
}

void at_model_deinit(struct at_model *model)
{
    at_vector_deinit(&model->symbols);
    at_vector_deinit(&model->scopes);
    at_vector_deinit(&model->nodes);
    at_vector_deinit(&model->sources.list);
    at_vector_deinit(&model->compiled.list);
    at_map_deinit(&model->lines);
    at_sets_deinit(&model->sources.same);
    at_sets_deinit(&model->compiled.same);
    at_sets_deinit(&model->same_lines);
    at_sets_deinit(&model->same_nodes);
}
