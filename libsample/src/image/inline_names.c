#include "image/inline_names.h"

#include "dwarf/declarations.h"
#include "image/symbols.h"

struct origin {
    const uint8_t *entry; /* the key */
    struct at_dwarf_declaration declaration;
    const char *function;
};

/* Each unit declares a function anew, but they share the string of its name. */
struct demangled_name {
    const char *mangled, *plain;
};

void at_inline_names_init(struct at_inline_names *names)
{
    for (size_t i = 0; i < AT_NAME_SHARDS; i++) {
        names->origins[i].known = AT_MAP_INIT(const uint8_t *, struct origin);
        names->demangled[i].known = AT_MAP_INIT(const char *, struct demangled_name);
    }
}

static void deinit_shard(struct at_name_shard *shard)
{
    at_map_deinit(&shard->known);
    at_arena_deinit(&shard->arena);
}

void at_inline_names_deinit(struct at_inline_names *names)
{
    for (size_t i = 0; i < AT_NAME_SHARDS; i++) {
        deinit_shard(&names->origins[i]);
        deinit_shard(&names->demangled[i]);
    }
}

static struct at_name_shard *shard_of(struct at_name_shard *shards, const void *key)
{
    /* The maps use the low bits of the same hash. */
    return &shards[(at_map_hash(&key) >> 32) % AT_NAME_SHARDS];
}

/* NULL without memory. */
static const char *demangle_once(struct at_inline_names *names, const char *mangled)
{
    struct at_name_shard *shard = shard_of(names->demangled, mangled);
    pthread_mutex_lock(&shard->lock);
    struct demangled_name *name = at_map_get(&shard->known, &mangled);
    if (name && !name->plain)
        name->plain = at_demangle(&shard->arena, mangled);
    const char *plain = name ? name->plain : NULL;
    pthread_mutex_unlock(&shard->lock);
    return plain;
}

/* NULL without memory. The caller holds the shard's lock. */
static const struct origin *find_origin(struct at_inline_names *names, struct at_name_shard *shard,
                                        struct at_entry_ref entry)
{
    struct origin *origin = at_map_find(&shard->known, &entry.start);
    if (origin)
        return origin;
    origin = at_map_add(&shard->known, &entry.start);
    if (!origin)
        return NULL;
    origin->declaration = at_dwarf_declaration_of(entry);
    if (!origin->declaration.linkage_name)
        return origin;
    origin->function = demangle_once(names, origin->declaration.linkage_name);
    return origin->function ? origin : NULL;
}

bool at_inline_names_fill(struct at_inline_names *names, struct at_entry_ref entry,
                          struct at_frame *frame)
{
    /* Threads mostly work in different units. */
    struct at_name_shard *shard = shard_of(names->origins, entry.unit);
    pthread_mutex_lock(&shard->lock);
    const struct origin *origin = find_origin(names, shard, entry);
    if (origin) {
        struct at_dwarf_declaration declared = origin->declaration;
        frame->function = origin->function;
        frame->function_line = declared.line;
        frame->declaration = (struct at_declaration){declared.name, declared.linkage_name,
                                                     declared.line ?: declared.class_line};
    }
    pthread_mutex_unlock(&shard->lock);
    return origin;
}
