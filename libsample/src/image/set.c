/* The set of images: one for each distinct request. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "image/host.h"
#include "image/internal.h"
#include "image/listings.h"
#include "image/zip.h"
#include "support/file.h"
#include "support/text.h"

/* A request with interned strings and no padding. */
struct key {
    const char *path, *anchor, *kcore_dir, *archived;
    const struct at_image *kernel;
    uint64_t load_address, size;
    uint16_t type, provenance, is_compat, needs_code;
    struct at_build_id build_id;
    /* Without a build id, the choice of a file depends on these. */
    struct at_build_id kernel_id;
    struct at_inode inode;
    uint64_t written;
};

struct entry {
    struct key key;
    struct at_image *image;
};

static struct at_error *check_elf(const char *path, struct at_build_id *ret)
{
    AT_AUTO(at_elf_deinit) struct at_elf elf = {0};
    struct at_error *error = at_elf_init(&elf, path, strstr(path, ".ko."));
    if (error)
        return at_error_with_hint(at_error_with_place(error, "%s", path),
                                  "name an ELF file built for the machine that was traced");
    *ret = elf.build_id;
    return NULL;
}

static struct at_error *check_folder(const char *path, const char *hint)
{
    struct stat status;
    int number = stat(path, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? 0 : ENOTDIR;
    if (!number)
        return NULL;
    return at_error_with_hint(at_error_from_errno(number, "%s", path), "%s", hint);
}

static struct at_error *check_search(struct at_image_set *set)
{
    const struct at_image_search *search = &set->search;
    AT_TRY_ALLOC(set->file_ids = calloc(search->file_count + 1, sizeof(*set->file_ids)));
    for (size_t i = 0; i < search->file_count; i++)
        AT_TRY(check_elf(search->files[i].path, &set->file_ids[i]));
    if (search->vmlinux)
        AT_TRY(check_elf(search->vmlinux, &(struct at_build_id){0}));
    AT_AUTO(at_closep) int fd = -1;
    if (search->kallsyms)
        AT_TRY(at_open_regular(search->kallsyms, &fd));
    for (size_t i = 0; i < search->source_dir_count; i++)
        AT_TRY(
            check_folder(search->source_dirs[i], "--source-dir takes a folder that holds source"));
    if (search->symfs)
        AT_TRY(check_folder(search->symfs,
                            "--symfs takes the folder that holds the traced machine's files"));
    if (search->buildid_dir)
        AT_TRY(check_folder(search->buildid_dir,
                            "--buildid-dir takes a cache of binaries, such as ~/.debug"));
    return NULL;
}

static struct at_error *choose_caches(struct at_image_set *set)
{
    set->caches[0] = set->search.buildid_dir;
    if (set->caches[0])
        return NULL;
    const char *parents[] = {set->search.symfs, getenv("HOME")};
    for (size_t i = 0; i < AT_COUNT(parents); i++)
        if (parents[i])
            AT_TRY_ALLOC(set->caches[i] =
                             at_arena_printf(&set->strings.arena, "%s/.debug", parents[i]));
    return NULL;
}

static const char *unless_empty(const char *text)
{
    return text && *text ? text : NULL;
}

struct at_error *at_image_set_create(const struct at_image_search *search,
                                     struct at_image_set **ret)
{
    AT_AUTO(at_image_set_destroyp) struct at_image_set *set = calloc(1, sizeof(*set));
    AT_TRY_ALLOC(set);
    pthread_mutex_init(&set->lock, NULL);
    set->images = AT_MAP_INIT(struct key, struct entry);
    if (search)
        set->search = *search;
    set->threads = AT_MAX(set->search.threads, 1);
    set->search.symfs = unless_empty(set->search.symfs);
    set->search.vmlinux = unless_empty(set->search.vmlinux);
    set->search.kallsyms = unless_empty(set->search.kallsyms);
    set->search.buildid_dir = unless_empty(set->search.buildid_dir);
    elf_version(EV_CURRENT);
    AT_TRY(check_search(set));
    AT_TRY(choose_caches(set));
    AT_TRY(at_debuginfod_create(&set->debuginfod));
    *ret = AT_TAKE(set);
    return NULL;
}

void at_image_sharing_init(struct at_image_sharing *sharing, struct at_image_set *set,
                           unsigned workers)
{
    *sharing = (struct at_image_sharing){set, set->threads};
    if (workers > 1)
        set->threads = 1;
}

void at_image_sharing_deinit(struct at_image_sharing *sharing)
{
    sharing->set->threads = sharing->earlier_threads;
}

void at_image_set_destroy(struct at_image_set *set)
{
    if (!set)
        return;
    at_map_for_each (struct entry, entry, &set->images)
        at_image_destroy(entry->image);
    at_map_deinit(&set->images);
    at_debuginfod_destroy(set->debuginfod);
    at_strings_deinit(&set->strings);
    pthread_mutex_destroy(&set->lock);
    free(set->file_ids);
    free(set);
}

static bool intern(struct at_image_set *set, const char **text)
{
    return !*text || (*text = at_strings_intern(&set->strings, *text, strlen(*text)));
}

static struct key key_of(const struct at_image_request *request)
{
    struct key key = {.path = request->path,
                      .anchor = request->anchor,
                      .kcore_dir = request->kcore_dir,
                      .archived = request->archived,
                      .load_address = request->load_address,
                      .size = request->size,
                      .kernel = request->kernel,

                      .type = (uint16_t)request->type,
                      .provenance = (uint16_t)request->provenance,
                      .is_compat = request->is_compat,
                      .needs_code = request->needs_code,
                      .build_id = request->build_id};
    if (request->build_id.size)
        return key;
    if (request->type == AT_IMAGE_VDSO)
        key.kernel_id = request->machine.kernel_id;
    if (request->machine.is_this_host && request->inode.number) {
        key.inode = request->inode;
        key.written = request->machine.written;
    }
    return key;
}

static struct at_image *get_locked(struct at_image_set *set, struct at_image_request request)
{
    request.path = request.path ? request.path : "";
    if (!intern(set, &request.path) || !intern(set, &request.anchor) ||
        !intern(set, &request.kcore_dir) || !intern(set, &request.archived))
        return NULL;
    struct key key = key_of(&request);
    struct entry *entry = at_map_get(&set->images, &key);
    if (entry && !entry->image)
        entry->image = at_image_create(set, &request);
    return entry ? entry->image : NULL;
}

struct at_error *at_image_set_get(struct at_image_set *set, const struct at_image_request *request,
                                  struct at_image **ret)
{
    pthread_mutex_lock(&set->lock);
    *ret = get_locked(set, *request);
    pthread_mutex_unlock(&set->lock);
    return *ret ? NULL : at_error_no_memory();
}

/* The file stays empty if it is not found, or is not the one that was mapped. */
static void open_zip(const struct at_image_set *set, const struct at_image_request *request,
                     struct at_file *ret)
{
    const char *symfs = set->search.symfs;
    char path[PATH_MAX];
    if (request->archived && snprintf(path, sizeof(path), "%s/zip", request->archived) < PATH_MAX)
        at_error_destroy(at_file_init(ret, path));
    if (ret->bytes.size || request->provenance != AT_PROVENANCE_CLEAR)
        return;
    if (!symfs) {
        if (at_host_match_file(request, request->path) != AT_FILE_CHANGED)
            at_error_destroy(at_file_init(ret, request->path));
        return;
    }
    const char *tails[] = {request->path, at_basename(request->path)};
    for (size_t i = 0; i < AT_COUNT(tails) && !ret->bytes.size; i++) {
        if (snprintf(path, sizeof(path), "%s/%s", symfs, tails[i]) < PATH_MAX)
            at_error_destroy(at_file_init(ret, path));
    }
}

struct at_error *at_image_set_enter_zip(struct at_image_set *set, struct at_image_request *request,
                                        uint64_t offset, uint64_t *ret_start)
{
    AT_AUTO(at_file_deinit) struct at_file zip = {0};
    open_zip(set, request, &zip);
    struct at_zip_member member;
    AT_TRY_ALLOC(at_zip_find(zip.bytes, NULL, offset, &member));
    *ret_start = member.start;
    if (!member.name)
        return NULL;
    pthread_mutex_lock(&set->lock);
    request->path = at_arena_printf(&set->strings.arena, "%s" AT_ZIP_SEPARATOR "%s", request->path,
                                    member.name);
    pthread_mutex_unlock(&set->lock);
    free(member.name);
    AT_TRY_ALLOC(request->path);
    return NULL;
}

struct at_error *at_image_set_read_kallsyms(struct at_image_set *set,
                                            struct at_image_request *kernel,
                                            at_listed_modules *ret_modules)
{
    static const char *const anchors[] = {"_text", "_stext"};
    const char *path = set->search.kallsyms;
    if (!path)
        return NULL;
    for (size_t i = 0; i < AT_COUNT(anchors) && !kernel->anchor; i++) {
        if (at_kallsyms_find(path, NULL, anchors[i], &kernel->load_address))
            kernel->anchor = anchors[i];
    }
    pthread_mutex_lock(&set->lock);
    bool listed = at_kallsyms_list_modules(path, &set->strings, ret_modules);
    pthread_mutex_unlock(&set->lock);
    return listed ? NULL : at_error_no_memory();
}

char *at_image_set_find_cached(const struct at_image_set *set, const char *name)
{
    char *found = NULL;
    for (size_t i = 0; i < AT_COUNT(set->caches) && !found; i++) {
        char path[PATH_MAX];
        if (set->caches[i] &&
            snprintf(path, sizeof(path), "%s/%s", set->caches[i], name) < PATH_MAX)
            found = realpath(path, NULL);
    }
    return found;
}

struct at_error *at_image_set_check(struct at_image_set *set)
{
    return set->starved ? at_error_no_memory() : NULL;
}
