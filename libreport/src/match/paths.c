/* Each old and new file of one name vote for the two folders in which their paths begin to agree.
 */
#include "match/paths.h"

#include "match/buckets.h"
#include "support/text.h"

enum {
    MOST_VOTES_OF_A_NAME = 1024
};

struct file {
    struct file_key {
        uint64_t side;
        const char *path;
    } key;
    const char *normal; /* each component follows a slash, and none is "." or ".." */
    uint64_t hash;
};

struct roots {
    uint64_t hash;
    const char *paths[AT_SIDES]; /* that start with them */
    size_t lengths[AT_SIDES];
    size_t votes;
};

void at_paths_init(struct at_paths *paths)
{
    *paths = (struct at_paths){.files = AT_MAP_INIT(struct file_key, struct file)};
}

void at_paths_deinit(struct at_paths *paths)
{
    at_map_deinit(&paths->files);
    at_arena_deinit(&paths->arena);
}

/* `out` has room for one more character than the path. */
static void normalise(const char *path, char *out)
{
    size_t size = 0;
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (length == 2 && at_starts_with(path, "..")) {
            while (size && out[--size] != '/')
                continue;
        } else if (length != 1 || *path != '.') {
            out[size++] = '/';
            memcpy(out + size, path, length);
            size += length;
        }
        path += length;
    }
    out[size] = '\0';
}

struct at_error *at_paths_add(struct at_paths *paths, enum at_side side, const char *path)
{
    struct file_key key = {side, path};
    if (!path || at_map_find(&paths->files, &key))
        return NULL;
    char *normal = at_arena_alloc(&paths->arena, strlen(path) + 2);
    struct file *file = normal ? at_map_add(&paths->files, &key) : NULL;
    AT_TRY_ALLOC(file);
    normalise(path, normal);
    file->normal = normal;
    return NULL;
}

static struct at_error *vote(struct at_map *tally, const char *old, const char *new)
{
    /* Such as the system's headers, which say nothing of the project's root. */
    if (strcmp(old, new) == 0 && at_starts_with(old, "/usr/"))
        return NULL;
    struct roots roots = {.paths = {old, new}, .lengths = {strlen(old), strlen(new)}};
    for (size_t i = strlen(old), j = strlen(new); i && j && old[--i] == new[--j];) {
        if (old[i] == '/') {
            roots.lengths[AT_OLD] = i;
            roots.lengths[AT_NEW] = j;
        }
    }
    roots.hash = at_join_keys(at_hash_bytes(old, roots.lengths[AT_OLD]),
                              at_hash_bytes(new, roots.lengths[AT_NEW]));
    struct roots *entry = at_map_get(tally, &roots.hash);
    AT_TRY_ALLOC(entry);
    roots.votes = entry->votes + 1;
    *entry = roots;
    return NULL;
}

static struct at_error *vote_by_name(const struct at_paths *paths, const struct at_bucket *name,
                                     struct at_map *tally)
{
    if (name->counts[AT_OLD] * name->counts[AT_NEW] > MOST_VOTES_OF_A_NAME)
        return NULL;
    for (size_t i = 0; i < name->counts[AT_OLD]; i++) {
        const struct file *old = at_map_at(&paths->files, name->entries[i].index);
        for (size_t j = name->counts[AT_OLD]; j < name->count; j++) {
            const struct file *new = at_map_at(&paths->files, name->entries[j].index);
            AT_TRY(vote(tally, old->normal, new->normal));
        }
    }
    return NULL;
}

static bool is_likelier(const struct roots *roots, const struct roots *other)
{
    if (roots->votes != other->votes)
        return roots->votes > other->votes;
    return roots->lengths[AT_OLD] + roots->lengths[AT_NEW] <
           other->lengths[AT_OLD] + other->lengths[AT_NEW];
}

static struct at_error *elect_roots(const struct at_paths *paths, struct roots *ret)
{
    AT_AUTO(at_vector_deinit) at_keyed_list names = {0};
    at_map_for_each (const struct file, file, &paths->files) {
        const char *name = at_basename(file->normal);
        struct at_keyed entry = {at_hash_bytes(name, strlen(name)), (enum at_side)file->key.side,
                                 (uint32_t)names.count};
        AT_TRY_ALLOC(at_vector_push(&names, entry));
    }
    at_keyed_sort(names.items, names.count);
    AT_AUTO(at_map_deinit) struct at_map tally = AT_MAP_INIT(uint64_t, struct roots);
    at_for_each_bucket (name, names.items, names.count)
        AT_TRY(vote_by_name(paths, &name, &tally));
    at_map_for_each (const struct roots, roots, &tally) {
        if (is_likelier(roots, ret))
            *ret = *roots;
    }
    return NULL;
}

struct at_error *at_paths_finish(struct at_paths *paths)
{
    struct roots roots = {.paths = {"", ""}};
    AT_TRY(elect_roots(paths, &roots));
    at_map_for_each (struct file, file, &paths->files) {
        const char *path = file->normal;
        size_t length = roots.lengths[file->key.side];
        if (strncmp(path, roots.paths[file->key.side], length) == 0 && path[length] == '/')
            path += length;
        file->hash = at_hash_bytes(path, strlen(path)) ?: 1;
    }
    return NULL;
}

uint64_t at_paths_key(const struct at_paths *paths, enum at_side side, const char *path)
{
    struct file_key key = {side, path};
    const struct file *file = at_map_find(&paths->files, &key);
    return file ? file->hash : 0;
}
