#include "sample/outline.h"

#include "code/fingerprint.h"
#include "support/parallel.h"
#include "support/text.h"

enum {
    FUNCTIONS_PER_BATCH = 64
};

struct name_count {
    uint64_t name;
    size_t functions; /* without a compiler's copies and parts of them */
    bool is_sampled;
};

/* Spares hashing the same long names for each instruction. */
struct known_origin {
    struct origin_key {
        const char *linkage_name, *file;
        uint64_t line;
    } key;
    uint32_t index;
};

struct maker {
    struct at_outlines *outlines;
    struct at_image *image;
    bool with_accesses;
    struct at_map name_counts, origins;
    struct at_map seen;   /* the lists of inlined names, and the names in them, by their address */
    struct at_map scopes; /* those of the current function */
    AT_VECTOR(const struct at_symbol *) symbols; /* of the outlines, in their order */
    size_t taken;                                /* how many functions the workers have taken */
    size_t *batch_starts;                        /* the first function of each worker's batch */
};

static void maker_deinit(struct maker *maker)
{
    at_map_deinit(&maker->name_counts);
    at_map_deinit(&maker->origins);
    at_map_deinit(&maker->seen);
    at_map_deinit(&maker->scopes);
    at_vector_deinit(&maker->symbols);
    free(maker->batch_starts);
}

void at_outlines_init(struct at_outlines *outlines)
{
    *outlines = (struct at_outlines){.functions = AT_MAP_INIT(uint64_t, struct at_outline),
                                     .origins = AT_MAP_INIT(struct at_origin, struct at_origin)};
}

void at_outlines_deinit(struct at_outlines *outlines)
{
    at_map_for_each (struct at_outline, outline, &outlines->functions) {
        at_vector_deinit(&outline->aliases);
        at_vector_deinit(&outline->scopes);
        at_vector_deinit(&outline->instructions);
    }
    at_map_deinit(&outlines->functions);
    at_map_deinit(&outlines->origins);
    at_vector_deinit(&outlines->symbols);
    at_vector_deinit(&outlines->inlined);
    at_strings_deinit(&outlines->strings);
}

static int compare_names(const void *left, const void *right)
{
    return AT_COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

bool at_name_set_has(const at_name_set *set, uint64_t name)
{
    uint32_t key = (uint32_t)(name >> 32);
    return set->count && bsearch(&key, set->items, set->count, sizeof(key), compare_names);
}

static bool add_name(at_name_set *set, const char *name)
{
    return at_vector_push(set, (uint32_t)(at_base_name_hash(name) >> 32));
}

static void finish_names(at_name_set *set)
{
    size_t kept = 0;
    at_vector_sort(set, compare_names);
    at_vector_for_each (name, set) {
        if (!kept || set->items[kept - 1] != *name)
            set->items[kept++] = *name;
    }
    set->count = kept;
}

/* Link-time optimisation renames static functions; the other suffixes mark copies and parts. */
static bool is_original(const char *name)
{
    const char *suffix = name + at_base_name_length(name);
    return !strstr(suffix, ".constprop.") && !strstr(suffix, ".isra.") &&
           !strstr(suffix, ".part.") && !strstr(suffix, ".cold") &&
           !strstr(suffix, ".specialized.");
}

static struct at_error *list_symbols(struct maker *maker)
{
    for (size_t i = 0, count = at_image_function_count(maker->image); i < count; i++) {
        const char *text = at_image_linkage_name_at(maker->image, i);
        uint64_t name = at_base_name_hash(text);
        struct name_count *entry = at_map_get(&maker->name_counts, &name);
        AT_TRY_ALLOC(entry && add_name(&maker->outlines->symbols, text));
        entry->functions += is_original(text);
    }
    const struct at_alias *aliases;
    for (size_t i = 0, count = at_image_aliases(maker->image, &aliases); i < count; i++)
        AT_TRY_ALLOC(add_name(&maker->outlines->symbols, aliases[i].linkage_name));
    return NULL;
}

static struct at_error *list_inlined(struct maker *maker, uint64_t address)
{
    const char *const *names;
    size_t count = at_image_inlined_in_unit(maker->image, address, &names);
    if (!count || at_map_find(&maker->seen, &names))
        return NULL;
    AT_TRY_ALLOC(at_map_add(&maker->seen, &names));
    for (size_t i = 0; i < count; i++) {
        if (!at_map_find(&maker->seen, &names[i]))
            AT_TRY_ALLOC(at_map_add(&maker->seen, &names[i]) &&
                         add_name(&maker->outlines->inlined, names[i]));
    }
    return NULL;
}

static struct at_error *list_aliases(struct maker *maker, struct at_outline *outline)
{
    const struct at_alias *aliases;
    size_t count = at_image_aliases(maker->image, &aliases);
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (aliases[middle].address < outline->address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; low < count && aliases[low].address == outline->address; low++)
        AT_TRY_ALLOC(
            at_vector_push(&outline->aliases, at_base_name_hash(aliases[low].linkage_name)));
    return NULL;
}

/* Compilers spell template arguments differently, and all instances were written in one place. */
static uint64_t hash_plain_name(const char *name)
{
    size_t start = at_starts_with(name, "operator") ? strlen("operator") : 0;
    start += strspn(name + start, "<");
    size_t length = AT_MIN(start + strcspn(name + start, "<"), at_base_name_length(name));
    while (length && name[length - 1] == ' ')
        length--;
    return at_stable_hash(0, name, length);
}

/* Lambdas are numbered in order, so a new one takes the name of another. */
static bool names_a_lambda(const char *function)
{
    return strstr(function, "$_") || strstr(function, "{lambda") || strstr(function, "<lambda") ||
           at_starts_with(function, "operator()");
}

static struct at_error *find_origin(struct maker *maker, const struct at_frame *frame,
                                    uint32_t *ret)
{
    const struct at_declaration *declaration = &frame->declaration;
    struct origin_key key = {declaration->linkage_name, frame->file, declaration->line};
    struct known_origin *known = at_map_find(&maker->origins, &key);
    if (!known) {
        struct at_origin origin = {
            .function = frame->function,
            .file = frame->file,
            .name = hash_plain_name(declaration->name ?: declaration->linkage_name),
            .instance =
                names_a_lambda(frame->function) ? 0 : at_base_name_hash(declaration->linkage_name),
            .line = declaration->line,
        };
        const struct at_origin *entry = at_map_get(&maker->outlines->origins, &origin);
        AT_TRY_ALLOC(entry && (known = at_map_add(&maker->origins, &key)));
        known->index = (uint32_t)at_map_index(&maker->outlines->origins, entry);
    }
    *ret = known->index;
    return NULL;
}

/* Assembly and split DWARF have lines but no declarations, so the symbol stands in. */
static void declare_by_symbol(struct maker *maker, const struct at_symbol *symbol,
                              struct at_frame *frame)
{
    struct at_frame first;
    at_image_line(maker->image, symbol->address, &first);
    frame->function = symbol->name;
    frame->declaration = (struct at_declaration){symbol->name, symbol->linkage_name, first.line};
}

/* GCC splits a function, and may then inline the second part back into the first. */
static bool is_own_part(const struct at_frame *callee, const struct at_frame *caller)
{
    return callee->declaration.linkage_name == caller->declaration.linkage_name &&
           callee->declaration.line == caller->declaration.line &&
           (!caller->line || caller->line == caller->declaration.line);
}

static struct at_error *add_scope(struct maker *maker, struct at_outline *outline,
                                  const struct at_outline_scope *scope, uint32_t *ret)
{
    const struct at_outline_scope *entry = at_map_get(&maker->scopes, scope);
    AT_TRY_ALLOC(entry);
    if (maker->scopes.count > outline->scopes.count)
        AT_TRY_ALLOC(at_vector_push(&outline->scopes, *scope));
    *ret = (uint32_t)at_map_index(&maker->scopes, entry) + 1;
    return NULL;
}

static struct at_error *find_source(struct maker *maker, const struct at_symbol *symbol,
                                    struct at_outline *outline,
                                    struct at_outline_instruction *instruction)
{
    struct at_frame frames[AT_DEEPEST_INLINING];
    size_t depth = at_image_frames(maker->image, instruction->address, frames, AT_COUNT(frames));
    struct at_outline_scope scope = {0};
    for (size_t i = depth; i-- > 0;) {
        if (!frames[i].declaration.linkage_name)
            declare_by_symbol(maker, symbol, &frames[i]);
        if (i && is_own_part(&frames[i - 1], &frames[i]))
            continue;
        AT_TRY(find_origin(maker, &frames[i], &scope.origin));
        AT_TRY(add_scope(maker, outline, &scope, &instruction->scope));
        scope = (struct at_outline_scope){0, instruction->scope, frames[i].line, frames[i].column};
    }
    if (depth && frames[0].file) {
        instruction->line = frames[0].line;
        instruction->column = frames[0].column;
    }
    return NULL;
}

static struct at_error *add_function(struct maker *maker, const struct at_symbol *symbol)
{
    struct at_outline *outline = at_map_add(&maker->outlines->functions, &symbol->address);
    AT_TRY_ALLOC(outline);
    outline->size = symbol->size;
    outline->function = at_strings_intern(&maker->outlines->strings, symbol->name,
                                          at_base_name_length(symbol->name));
    AT_TRY_ALLOC(outline->function);
    outline->name = at_base_name_hash(symbol->linkage_name);
    struct name_count *count = at_map_find(&maker->name_counts, &outline->name);
    count->is_sampled = true;
    outline->has_namesakes = count->functions > 1;
    outline->is_part = strstr(symbol->linkage_name, ".part.");
    AT_TRY_ALLOC(at_vector_push(&maker->symbols, symbol));
    return list_aliases(maker, outline);
}

/* Without them, a cold part that only the other run sampled would look like new code. */
static struct at_error *add_unsampled_parts(struct maker *maker)
{
    for (size_t i = 0, count = at_image_function_count(maker->image); i < count; i++) {
        uint64_t name = at_base_name_hash(at_image_linkage_name_at(maker->image, i));
        const struct name_count *entry = at_map_find(&maker->name_counts, &name);
        if (!entry->is_sampled || entry->functions > 1)
            continue;
        const struct at_symbol *symbol = at_image_function_at(maker->image, i);
        if (!at_map_find(&maker->outlines->functions, &symbol->address))
            AT_TRY(add_function(maker, symbol));
    }
    return NULL;
}

static struct at_error *take_batch(void *context, unsigned worker, bool *ret_done)
{
    struct maker *maker = context;
    *ret_done = maker->taken >= maker->symbols.count;
    maker->batch_starts[worker] = maker->taken;
    maker->taken += FUNCTIONS_PER_BATCH;
    return NULL;
}

static size_t batch_end(const struct maker *maker, unsigned worker)
{
    return AT_MIN(maker->batch_starts[worker] + FUNCTIONS_PER_BATCH, maker->symbols.count);
}

static struct at_error *read_code(void *context, unsigned worker)
{
    struct maker *maker = context;
    for (size_t i = maker->batch_starts[worker]; i < batch_end(maker, worker); i++) {
        struct at_outline *outline = at_map_at(&maker->outlines->functions, i);
        AT_TRY(at_fingerprint_function(maker->image, maker->with_accesses, outline));
        at_vector_trim(&outline->instructions);
        /* The image keeps this list, so add_sources will not have to make it on one thread. */
        const char *const *names;
        at_image_inlined_in_unit(maker->image, outline->address, &names);
    }
    return NULL;
}

/* Origins are numbered as they are met, so this goes through the functions in order. */
static struct at_error *add_sources(void *context, unsigned worker)
{
    struct maker *maker = context;
    for (size_t i = maker->batch_starts[worker]; i < batch_end(maker, worker); i++) {
        struct at_outline *outline = at_map_at(&maker->outlines->functions, i);
        AT_TRY(list_inlined(maker, outline->address));
        at_map_deinit(&maker->scopes);
        at_vector_for_each (instruction, &outline->instructions)
            AT_TRY(find_source(maker, maker->symbols.items[i], outline, instruction));
        at_vector_trim(&outline->scopes);
    }
    return NULL;
}

static struct at_error *fill_outlines(struct maker *maker)
{
    size_t batches = maker->symbols.count / FUNCTIONS_PER_BATCH + 1;
    unsigned threads = (unsigned)AT_MIN(at_image_threads(maker->image), batches);
    AT_TRY_ALLOC(maker->batch_starts = calloc(threads, sizeof(*maker->batch_starts)));
    AT_AUTO(at_image_sharing_deinit) struct at_image_sharing sharing;
    at_image_sharing_init(&sharing, at_image_owner(maker->image), threads);
    return at_pipeline_run(threads,
                           &(struct at_pipeline){take_batch, read_code, add_sources, maker});
}

struct at_error *at_outlines_make(struct at_outlines *outlines, struct at_image *image,
                                  const uint64_t *addresses, size_t count, bool with_accesses)
{
    AT_AUTO(maker_deinit)
    struct maker maker = {
        .outlines = outlines,
        .image = image,
        .with_accesses = with_accesses,
        .name_counts = AT_MAP_INIT(uint64_t, struct name_count),
        .origins = AT_MAP_INIT(struct origin_key, struct known_origin),
        .seen = AT_MAP_INIT(void *, void *),
        .scopes = AT_MAP_INIT(struct at_outline_scope, struct at_outline_scope),
    };
    AT_TRY(list_symbols(&maker));
    for (size_t i = 0; i < count; i++) {
        const struct at_symbol *symbol = at_image_function(image, addresses[i]);
        if (symbol && !at_map_find(&outlines->functions, &symbol->address))
            AT_TRY(add_function(&maker, symbol));
    }
    AT_TRY(add_unsampled_parts(&maker));
    AT_TRY(fill_outlines(&maker));
    finish_names(&outlines->symbols);
    finish_names(&outlines->inlined);
    return NULL;
}
