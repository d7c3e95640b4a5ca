/*
 * The binaries and debug files that a capture needs, as a tar in the layout of perf's build-id
 * cache:
 *
 *   PATH/BUILD-ID/elf          or vdso or kallsyms, and perhaps debug
 *   .build-id/XX/REST          a link to that folder, by the two parts of the build id
 *   .armtrace/CAPTURE/MODULE   another link to it (sample/archive.h)
 *
 * A file without a build id has no place in that layout, and lies in the capture's own folder.
 */
#include "sample/archive.h"

#include <inttypes.h>

#include "export/exporter.h"
#include "export/tar.h"
#include "sample/profile.h"
#include "support/file.h"
#include "support/text.h"

/* Something that has been packed: a build id in hex, or the path of a file that has none. */
struct packed {
    const char *identity; /* interned */
    const char *folder;
};

struct packer {
    struct at_exporter *exporter;
    struct at_archive_name own_folder;
    struct at_tar tar;
    struct at_map packed;
    struct at_arena arena;
    bool *needed; /* at the indices of the session's binaries */
};

static void packer_deinit(struct packer *packer)
{
    at_tar_deinit(&packer->tar);
    at_map_deinit(&packer->packed);
    at_arena_deinit(&packer->arena);
    free(packer->needed);
}

static struct at_error *find_needed(struct packer *packer)
{
    struct at_exporter *exporter = packer->exporter;
    struct at_session *session = exporter->session;
    AT_TRY_ALLOC(packer->needed = calloc(session->binaries.count + 1, sizeof(bool)));
    AT_AUTO(at_profile_deinit) struct at_profile profile = {0};
    AT_TRY(at_profile_init(&profile, session, &(struct at_profile_request){.all_records = true},
                           exporter->account));
    at_vector_for_each (cell, &profile.cells) {
        exporter->saw_code = true;
        if (cell->place.binary == AT_NO_BINARY || packer->needed[cell->place.binary])
            continue;
        struct at_site site;
        AT_TRY(at_session_site(session, cell->place, AT_DETAIL_FUNCTION, &site));
        packer->needed[cell->place.binary] = at_filter_keeps_site(exporter->request->code, &site);
    }
    return NULL;
}

static struct at_error *add_bytes(struct packer *packer, const char *folder, const char *name,
                                  struct at_span bytes)
{
    const char *member = at_arena_printf(&packer->arena, "%s/%s", folder, name);
    AT_TRY_ALLOC(member);
    return at_tar_add_file(&packer->tar, member, bytes);
}

/* `path` may be NULL. */
static struct at_error *add_file(struct packer *packer, const char *folder, const char *name,
                                 const char *path)
{
    if (!path)
        return NULL;
    AT_AUTO(at_closep) int fd = -1;
    AT_TRY(at_open_regular(path, &fd));
    AT_AUTO(at_file_deinit) struct at_file file;
    AT_TRY(at_file_init_fd(&file, fd, path));
    /* /proc/kallsyms claims to be empty. */
    if (!file.bytes.size)
        AT_TRY(at_file_init_pipe(&file, fd, path));
    return add_bytes(packer, folder, name, file.bytes);
}

/* Every link lies two folders down. */
static struct at_error *add_link(struct packer *packer, const char *name, const char *folder)
{
    const char *target = at_arena_printf(&packer->arena, "../../%s", folder);
    AT_TRY_ALLOC(name && target);
    return at_tar_add_link(&packer->tar, name, target);
}

/* A capture can name any path, and none may lead out of the cache or through one of its links. */
static bool is_plain_path(const char *path)
{
    return *path && *path != '.' && !strstr(path, "/.") && !strstr(path, "//") &&
           !at_ends_with(path, "/");
}

static struct at_error *place_by_id(struct packer *packer, const char *owner, const char *hex,
                                    const char **ret_folder)
{
    owner += strspn(owner, "/");
    *ret_folder =
        at_arena_printf(&packer->arena, "%s/%s", is_plain_path(owner) ? owner : "other", hex);
    AT_TRY_ALLOC(*ret_folder);
    const char *link = at_arena_printf(&packer->arena, ".build-id/%.2s/%s", hex, hex + 2);
    return add_link(packer, link, *ret_folder);
}

/* Gives the folder for a file with this build id, or else this path. `*ret_new` says to fill it. */
static struct at_error *place(struct packer *packer, const char *owner,
                              const struct at_build_id *id, const char *path,
                              const char **ret_folder, bool *ret_new)
{
    char hex[AT_BUILD_ID_TEXT];
    bool has_id = id->size > 1;
    const char *identity =
        at_exporter_name(packer->exporter, has_id ? at_build_id_format(id, hex) : path);
    struct packed *packed = identity ? at_map_get(&packer->packed, &identity) : NULL;
    AT_TRY_ALLOC(packed);
    *ret_new = !packed->folder;
    if (*ret_new && has_id)
        AT_TRY(place_by_id(packer, owner, hex, &packed->folder));
    else if (*ret_new)
        AT_TRY_ALLOC(packed->folder = at_arena_printf(&packer->arena, "%s/file-%016" PRIx64,
                                                      packer->own_folder.text,
                                                      at_hash_bytes(identity, strlen(identity))));
    *ret_folder = packed->folder;
    return NULL;
}

static struct at_error *add_supplement(struct packer *packer, const struct at_image_files *files)
{
    if (!files->supplement)
        return NULL;
    const char *folder = NULL;
    bool is_new = false;
    AT_TRY(place(packer, "dwz", &files->supplement_id, files->supplement, &folder, &is_new));
    return is_new ? add_file(packer, folder, "debug", files->supplement) : NULL;
}

static struct at_error *fill_folder(struct packer *packer, const char *folder,
                                    const struct at_image_files *files)
{
    if (files->vdso.size)
        AT_TRY(add_bytes(packer, folder, "vdso", files->vdso));
    AT_TRY(add_file(packer, folder, "elf", files->binary));
    AT_TRY(add_file(packer, folder, "debug", files->debug));
    AT_TRY(
        add_file(packer, folder, files->type == AT_IMAGE_JIT ? "map" : "kallsyms", files->listing));
    return add_supplement(packer, files);
}

static struct at_error *add_files(struct packer *packer, const struct at_binary *binary,
                                  const struct at_image_files *files, const char **ret_folder)
{
    struct at_build_id id = at_image_status(binary->image)->build_id;
    /* The modules' lines of kallsyms hold for one boot only, so they stay with their capture. */
    if (files->listing && files->type != AT_IMAGE_KERNEL)
        id = (struct at_build_id){0};
    const char *path = files->binary ?: files->listing ?: binary->path;
    bool is_new = false;
    AT_TRY(place(packer, binary->path, &id, path, ret_folder, &is_new));
    return is_new ? fill_folder(packer, *ret_folder, files) : NULL;
}

/* A capture gives offsets in the zip file, so all of it is needed to tell which library ran. */
static struct at_error *add_zip(struct packer *packer, const struct at_binary *binary,
                                struct at_image_files files, const char **ret_folder)
{
    const char *path = at_arena_string(&packer->arena, files.binary, files.zip_length);
    AT_TRY_ALLOC(path);
    bool is_new = false;
    AT_TRY(place(packer, binary->path, &(struct at_build_id){0}, path, ret_folder, &is_new));
    if (is_new)
        AT_TRY(add_file(packer, *ret_folder, "zip", path));
    files.binary = NULL;
    const char *debug_folder = NULL;
    return files.debug ? add_files(packer, binary, &files, &debug_folder) : NULL;
}

static struct at_error *add_binary(struct packer *packer, uint32_t index)
{
    const struct at_session *session = packer->exporter->session;
    const struct at_binary *binary = &session->binaries.items[index];
    struct at_image_files files = at_image_files(binary->image);
    if (!files.binary && !files.listing && !files.vdso.size)
        return NULL;
    const char *folder = NULL;
    if (files.zip_length)
        AT_TRY(add_zip(packer, binary, files, &folder));
    else
        AT_TRY(add_files(packer, binary, &files, &folder));

    const struct at_history *history = session->capture->history;
    if (index >= at_history_module_count(history))
        return NULL;
    struct at_archive_name link = at_archive_module_link(at_history_module(history, index));
    const char *name = at_arena_printf(&packer->arena, "%s/%s", packer->own_folder.text, link.text);
    return add_link(packer, name, folder);
}

struct at_error *at_export_archive(struct at_exporter *exporter)
{
    struct at_session *session = exporter->session;
    AT_AUTO(packer_deinit)
    struct packer packer = {.exporter = exporter,
                            .own_folder = at_archive_capture_folder(session->capture),
                            .tar.output = exporter->output,
                            .packed = AT_MAP_INIT(const char *, struct packed)};
    AT_TRY(find_needed(&packer));
    for (uint32_t i = 0; i < session->binaries.count; i++) {
        if (packer.needed[i] && session->binaries.items[i].image)
            AT_TRY(add_binary(&packer, i));
    }
    if (!packer.packed.count)
        return at_exporter_empty(exporter, "none of its binaries was found");
    return at_tar_finish(&packer.tar);
}
