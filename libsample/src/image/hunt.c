#include "image/hunt.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "support/text.h"

const char *at_image_keep(struct at_image *image, const char *text, size_t length)
{
    const char *copy = at_arena_string(&image->arena, text, length);
    if (!copy)
        image->set->starved = true;
    return copy ? copy : "";
}

struct at_hunt at_hunt_start(struct at_image *image, const struct at_build_id *id,
                             bool (*accept)(struct at_hunt *, const char *))
{
    const char *symfs = image->set->search.symfs, *path = image->request.path;
    struct at_hunt hunt = {image, accept, *id, .root = symfs ? symfs : "", .path = path};
    at_build_id_format(id, hunt.hex);
    if (at_ends_with(path, AT_DELETED_SUFFIX))
        hunt.path = at_image_keep(image, path, strlen(path) - strlen(AT_DELETED_SUFFIX));
    return hunt;
}

bool at_hunt_path(struct at_hunt *hunt, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    return length > 0 && length < PATH_MAX && hunt->accept(hunt, path);
}

/* In old caches the link leads to the file itself, and in newer ones to a folder. */
static bool try_old_cache(struct at_hunt *hunt, const char *cache)
{
    char inside[PATH_MAX];
    int length =
        snprintf(inside, sizeof(inside), "%s/.build-id/%.2s/%s/", cache, hunt->hex, hunt->hex + 2);
    return length < PATH_MAX && access(inside, F_OK) != 0 &&
           at_hunt_path(hunt, "%.*s", length - 1, inside);
}

/* A cache that was copied may have lost its links, so the entry is also sought by its path. */
bool at_hunt_caches(struct at_hunt *hunt, const char *owner, const char *name)
{
    for (size_t i = 0; hunt->id.size && i < AT_COUNT(hunt->image->set->caches); i++) {
        const char *cache = hunt->image->set->caches[i];
        if (cache &&
            (at_hunt_path(hunt, "%s/.build-id/%.2s/%s/%s", cache, hunt->hex, hunt->hex + 2, name) ||
             at_hunt_path(hunt, "%s/%s/%s/%s", cache, owner + (*owner == '/'), hunt->hex, name) ||
             try_old_cache(hunt, cache)))
            return true;
    }
    return false;
}

bool at_hunt_archived(struct at_hunt *hunt, const char *name)
{
    const char *folder = hunt->image->request.archived;
    return folder && at_hunt_path(hunt, "%s/%s", folder, name);
}

bool at_hunt_debug_root(struct at_hunt *hunt)
{
    const char *hex = hunt->hex;
    return hunt->id.size &&
           (at_hunt_path(hunt, "%s" AT_DEBUG_ROOT "/.build-id/%.2s/%s.debug", hunt->root, hex,
                         hex + 2) ||
            (*hunt->root &&
             at_hunt_path(hunt, AT_DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2)));
}

bool at_hunt_server(struct at_hunt *hunt, enum at_debuginfod_kind kind)
{
    struct at_image *image = hunt->image;
    struct at_debuginfod_answer answer;
    if (!at_debuginfod_ask(image->set->debuginfod, kind, &hunt->id, "", &answer))
        image->set->starved = true;
    if (answer.fault && image->status.state == AT_IMAGE_MISSING)
        image->status.reason = answer.fault;
    return answer.path && hunt->accept(hunt, answer.path);
}

bool at_hunt_files_by_id(struct at_hunt *hunt)
{
    const struct at_image_set *set = hunt->image->set;
    for (size_t i = 0; hunt->id.size && i < set->search.file_count; i++)
        if (at_build_id_equal(&hunt->id, &set->file_ids[i]) &&
            hunt->accept(hunt, set->search.files[i].path))
            return true;
    return false;
}

bool at_succeeded(struct at_error *error)
{
    bool success = !error;
    at_error_destroy(error);
    return success;
}
