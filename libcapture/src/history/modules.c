/*
 * Decides which recorded mappings are of one file, and whether a path still leads to that file.
 *
 * A mapping's record has either a build id or an inode. For the latter, the recorder lists build
 * ids by path, and reads them from whichever files have those paths when it finishes.
 */
#include "history/state.h"
#include "support/text.h"

/* What the mappings of one path say together. */
struct path_evidence {
    const char *path;
    struct at_build_id build_id; /* that a mapping carried */
    bool several_ids;
    struct at_inode inode; /* of a file that was not replaced */
    bool several_files;
};

/* The last file to appear at a path on one device. */
struct newest_file {
    struct newest_key {
        const char *path;
        uint32_t major, minor;
    } key;
    const struct at_recorded_module *module;
};

struct evidence {
    struct at_map paths, newest;
};

struct settled_key {
    struct at_module_key module;
    uint64_t provenance;
};

static void evidence_deinit(struct evidence *evidence)
{
    at_map_deinit(&evidence->paths);
    at_map_deinit(&evidence->newest);
}

static struct newest_key newest_key_of(const struct at_module_key *key)
{
    return (struct newest_key){key->path, key->inode.major, key->inode.minor};
}

static struct at_error *note_newest(struct evidence *evidence,
                                    const struct at_recorded_module *recorded)
{
    struct newest_key key = newest_key_of(&recorded->key);
    struct newest_file *newest = at_map_get(&evidence->newest, &key);
    AT_TRY_ALLOC(newest);
    if (!newest->module || recorded->first_mapped > newest->module->first_mapped)
        newest->module = recorded;
    return NULL;
}

static bool was_replaced(const struct evidence *evidence, const struct at_recorded_module *recorded)
{
    struct newest_key key = newest_key_of(&recorded->key);
    const struct newest_file *newest = at_map_find(&evidence->newest, &key);
    return at_inodes_differ(&recorded->key.inode, &newest->module->key.inode) &&
           newest->module->first_mapped > recorded->last_mapped;
}

static struct at_error *note_path(struct evidence *evidence,
                                  const struct at_recorded_module *recorded)
{
    const struct at_module_key *key = &recorded->key;
    struct path_evidence *path = at_map_get(&evidence->paths, &key->path);
    AT_TRY_ALLOC(path);
    if (key->build_id.size) {
        if (path->build_id.size && !at_build_id_equal(&path->build_id, &key->build_id))
            path->several_ids = true;
        path->build_id = key->build_id;
    } else if (key->inode.number && !was_replaced(evidence, recorded)) {
        /* Containers of one image show a file on different devices, under one number. */
        path->several_files |= at_inodes_differ(&path->inode, &key->inode);
        path->inode = key->inode;
    }
    return NULL;
}

/* Gives a module that has no build id the one of its path, if that can only be its own. */
static enum at_provenance identify(const struct at_history_builder *builder,
                                   const struct evidence *evidence,
                                   const struct at_recorded_module *recorded,
                                   struct at_build_id *ret_id)
{
    const struct at_module_key *key = &recorded->key;
    const struct at_path_build_id *listed = at_map_find(&builder->build_ids, &key->path);
    const struct path_evidence *path = at_map_find(&evidence->paths, &key->path);
    if (was_replaced(evidence, recorded))
        return AT_PROVENANCE_REPLACED;
    if (path->several_ids || (listed && listed->several))
        return AT_PROVENANCE_CONTESTED;
    if (listed) {
        *ret_id = listed->build_id;
        return AT_PROVENANCE_CLEAR;
    }
    if (at_ends_with(key->path, AT_DELETED_SUFFIX))
        return AT_PROVENANCE_DELETED;
    if (path->several_files)
        return AT_PROVENANCE_CONTESTED;
    *ret_id = path->build_id;
    return AT_PROVENANCE_CLEAR;
}

static struct at_module module_of(const struct at_module_key *key)
{
    return (struct at_module){.type = (enum at_module_type)key->type,
                              .path = key->path,
                              .build_id = key->build_id,
                              .anchor = key->anchor,
                              .load_address = key->load_address,
                              .size = key->size,
                              .zip_offset = key->zip_offset,
                              .is_compat = key->is_compat,
                              .inode = key->inode};
}

/* Modules with equal keys become one. Only files in doubt are kept apart by their inodes. */
static struct settled_key settled_key_of(const struct at_recorded_module *recorded,
                                         const struct at_module *module)
{
    struct settled_key key = {recorded->key, module->provenance};
    key.module.build_id = module->build_id;
    key.module.build_id.size = 0; /* as in at_build_id_equal */
    key.module.inode.generation = 0;
    if (module->provenance == AT_PROVENANCE_CLEAR)
        key.module.inode = (struct at_inode){0};
    return key;
}

struct at_error *at_history_settle_modules(struct at_history_builder *builder)
{
    AT_AUTO(evidence_deinit)
    struct evidence evidence = {AT_MAP_INIT(const char *, struct path_evidence),
                                AT_MAP_INIT(struct newest_key, struct newest_file)};
    at_map_for_each (struct at_recorded_module, recorded, &builder->modules)
        AT_TRY(note_newest(&evidence, recorded));
    at_map_for_each (struct at_recorded_module, recorded, &builder->modules)
        AT_TRY(note_path(&evidence, recorded));

    AT_AUTO(at_map_deinit)
    struct at_map settled = AT_MAP_INIT(struct settled_key, struct settled_key);
    struct at_history *history = builder->history;
    at_map_for_each (struct at_recorded_module, recorded, &builder->modules) {
        struct at_module module = module_of(&recorded->key);
        if (!module.build_id.size)
            module.provenance = identify(builder, &evidence, recorded, &module.build_id);
        struct settled_key key = settled_key_of(recorded, &module);
        const struct settled_key *entry = at_map_get(&settled, &key);
        AT_TRY_ALLOC(entry);
        recorded->final = (uint32_t)at_map_index(&settled, entry);
        if (recorded->final == history->modules.count)
            AT_TRY_ALLOC(at_vector_push(&history->modules, module));
    }
    return NULL;
}
