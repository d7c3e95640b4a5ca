/*
 * Every place where a binary or a list of its symbols is looked for. The first file that can be
 * used is taken, and an unpacked archive of the capture comes ahead of all others.
 *
 * - Programs, libraries and modules: the --elf files; the recorded path, under --symfs if that is
 *   given; perf's build-id cache; for a module, /usr/lib/debug/.build-id; debuginfod; for a module,
 *   kallsyms; and for SPE, a debug file alone, which gives no code.
 * - The kernel: --vmlinux, an --elf file, or vmlinux in the --symfs folder; the build-id cache and
 *   /usr/lib/debug/.build-id; this machine's vmlinux, if it runs that kernel; debuginfod;
 *   --kallsyms, the capture's kallsyms or the cache's; and /proc/kallsyms, if this machine runs
 *   that kernel.
 * - The vDSO: --elf, the build-id cache, this machine if it runs that kernel, --vmlinux, or
 *   debuginfod.
 */
#include <errno.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "image/host.h"
#include "image/hunt.h"
#include "image/listings.h"
#include "image/zip.h"
#include "support/file.h"
#include "support/text.h"

/* Keeps the first refusal, though a wrong build id says more than a bad file. Returns false. */
static bool refuse(struct at_hunt *hunt, enum at_image_state state, const char *path,
                   const char *reason)
{
    struct at_image_status *status = &hunt->image->status;
    if (status->state == AT_IMAGE_MISSING ||
        (status->state == AT_IMAGE_UNUSABLE && state == AT_IMAGE_MISMATCH)) {
        status->state = state;
        status->found_path = at_image_keep(hunt->image, path, strlen(path));
        status->reason = at_image_keep(hunt->image, reason, strlen(reason));
    }
    return false;
}

/* Whether there was no error. A file that is absent is not a refusal. */
static bool opened(struct at_hunt *hunt, const char *path, struct at_error *error)
{
    if (!error)
        return true;
    int number = at_error_errno(error);
    if (error == at_error_no_memory())
        hunt->image->set->starved = true;
    else if (number != ENOENT && number != ENOTDIR && number != ENAMETOOLONG)
        refuse(hunt, AT_IMAGE_UNUSABLE, path, at_error_message(error));
    at_error_destroy(error);
    return false;
}

static bool settle(struct at_hunt *hunt, const char *path)
{
    struct at_image_status *status = &hunt->image->status;
    status->state = AT_IMAGE_FOUND;
    status->found_path = at_image_keep(hunt->image, path, strlen(path));
    status->reason = NULL;
    return true;
}

static bool is_named_by_user(const struct at_image_search *search, const char *path)
{
    for (size_t i = 0; i < search->file_count; i++)
        if (path == search->files[i].path)
            return true;
    return path == search->vmlinux;
}

static bool has_wanted_id(struct at_hunt *hunt, const char *path, const struct at_elf *elf)
{
    if (!hunt->id.size || at_build_id_equal(&hunt->id, &elf->build_id))
        return true;
    if (is_named_by_user(&hunt->image->set->search, path))
        hunt->image->status.ignored = path;
    char found[AT_BUILD_ID_TEXT], reason[2 * AT_BUILD_ID_TEXT + 64];
    snprintf(reason, sizeof(reason), "its build id is %s, but the capture has %s",
             elf->build_id.size ? at_build_id_format(&elf->build_id, found) : "absent", hunt->hex);
    return refuse(hunt, AT_IMAGE_MISMATCH, path, reason);
}

static const char *anchor_of(const struct at_image *image)
{
    return image->request.anchor && *image->request.anchor ? image->request.anchor : "_text";
}

/* A kernel is moved at boot, by as much as its anchor symbol has moved. */
static bool place_vmlinux(struct at_hunt *hunt, const char *path, const struct at_elf *elf)
{
    struct at_image *image = hunt->image;
    uint64_t anchor;
    if (image->request.type != AT_IMAGE_KERNEL || !image->load_address)
        return true;
    if (!at_elf_find_symbol(elf, anchor_of(image), &anchor))
        return refuse(hunt, AT_IMAGE_UNUSABLE, path,
                      "lacks the symbol that gives the kernel's load address");
    image->slide = image->load_address - anchor;
    return true;
}

static bool take_binary(struct at_hunt *hunt, const char *path, struct at_elf *elf)
{
    struct at_image *image = hunt->image;
    if (!has_wanted_id(hunt, path, elf))
        return false;
    const char *fault = at_image_unfit(image->request.type, elf, !hunt->takes_hollow);
    if (fault)
        return refuse(hunt, AT_IMAGE_UNUSABLE, path, fault);
    if (!place_vmlinux(hunt, path, elf))
        return false;
    if (!hunt->id.size)
        image->status.build_id = elf->build_id;
    image->elf = *elf;
    *elf = (struct at_elf){0};
    return settle(hunt, path);
}

static bool accept_binary(struct at_hunt *hunt, const char *path)
{
    AT_AUTO(at_elf_deinit) struct at_elf elf = {0};
    bool packed = hunt->image->request.type == AT_IMAGE_KERNEL_OBJECT;
    bool is_member = strstr(path, AT_ZIP_SEPARATOR) && access(path, F_OK) != 0;
    struct at_error *error =
        is_member ? at_elf_init_member(&elf, path) : at_elf_init(&elf, path, packed);
    return opened(hunt, path, error) && take_binary(hunt, path, &elf);
}

/* Distributions publish the kernel and its modules whole, as debug files. */
static bool try_server_for_kernel(struct at_hunt *hunt)
{
    return at_hunt_server(hunt, AT_DEBUGINFOD_EXECUTABLE) ||
           at_hunt_server(hunt, AT_DEBUGINFOD_DEBUG);
}

static bool is_named_after(const char *name, const char *binary, bool as_debug_file)
{
    if (!at_starts_with(name, binary))
        return false;
    const char *suffix = name + strlen(binary);
    return !*suffix || (as_debug_file && strcmp(suffix, ".debug") == 0);
}

static bool stands_in_by_name(const struct at_hunt *hunt, const char *file)
{
    const char *name = at_basename(file);
    char module[AT_MODULE_NAME_MAX];
    switch (hunt->image->request.type) {
    case AT_IMAGE_KERNEL:
        return at_starts_with(name, "vmlinux");
    case AT_IMAGE_KERNEL_OBJECT:
        at_module_name(name, module);
        return strstr(name, ".ko") && strcmp(module, hunt->image->module) == 0;
    case AT_IMAGE_VDSO:
        return at_starts_with(name + (*name == '['), "vdso");
    default:
        return is_named_after(name, at_basename(hunt->path), hunt->takes_hollow);
    }
}

/* The files named with --elf: by build id, then by whole path, then by name. */
static bool try_files(struct at_hunt *hunt)
{
    const struct at_image_search *search = &hunt->image->set->search;
    if (at_hunt_files_by_id(hunt))
        return true;
    for (size_t i = 0; i < search->file_count; i++)
        if (strcmp(search->files[i].path, hunt->path) == 0 &&
            hunt->accept(hunt, search->files[i].path))
            return true;
    for (size_t i = 0; i < search->file_count; i++)
        if (stands_in_by_name(hunt, search->files[i].path) &&
            hunt->accept(hunt, search->files[i].path))
            return true;
    return false;
}

/* Under --symfs, a file may lie at its full path or straight in the folder. */
static bool try_recorded_path(struct at_hunt *hunt)
{
    const char *path = hunt->path;
    if (!*path || *path == '[' || at_starts_with(path, "//"))
        return false;
    if (!*hunt->root)
        return hunt->accept(hunt, path);
    if (at_hunt_path(hunt, "%s/%s", hunt->root, path + (*path == '/')) ||
        at_hunt_path(hunt, "%s/%s", hunt->root, at_basename(path)))
        return true;
    /* So may the zip file that holds it. */
    const char *zip = strstr(path, AT_ZIP_SEPARATOR);
    while (zip && zip > path && zip[-1] != '/')
        zip--;
    return zip && at_hunt_path(hunt, "%s/%s", hunt->root, zip);
}

static bool try_vdso_bytes(struct at_hunt *hunt, const char *path, struct at_span bytes)
{
    AT_AUTO(at_elf_deinit) struct at_elf elf = {0};
    if (!at_succeeded(at_elf_init_copy(&elf, bytes)))
        return false;
    if (hunt->id.size && !at_build_id_equal(&hunt->id, &elf.build_id))
        return false;
    return take_binary(hunt, path, &elf);
}

/* A vDSO is part of its kernel, so one without a build id goes by the kernel's. */
static bool try_own_vdso(struct at_hunt *hunt)
{
    const struct at_image_machine *machine = &hunt->image->request.machine;
    bool same_kernel = machine->kernel_id.size ? at_host_runs_kernel(&machine->kernel_id)
                                               : machine->is_this_host && machine->has_this_release;
    return (hunt->id.size || same_kernel) && try_vdso_bytes(hunt, "[vdso]", at_host_vdso());
}

static bool try_vdso_in_vmlinux(struct at_hunt *hunt)
{
    const char *path = hunt->image->set->search.vmlinux;
    const struct at_build_id *kernel_id = &hunt->image->request.machine.kernel_id;
    AT_AUTO(at_elf_deinit) struct at_elf kernel = {0};
    if (!path || !at_succeeded(at_elf_init(&kernel, path, false)))
        return false;
    if (kernel_id->size && !at_build_id_equal(kernel_id, &kernel.build_id))
        return false;
    uint64_t start, end;
    return at_elf_find_symbol(&kernel, "vdso_start", &start) &&
           at_elf_find_symbol(&kernel, "vdso_end", &end) &&
           try_vdso_bytes(hunt, path, at_elf_bytes_at(&kernel, start, end - start));
}

static bool find_vdso(struct at_hunt *hunt)
{
    if (try_files(hunt) || at_hunt_caches(hunt, "[vdso]", "vdso"))
        return true;
    if (!hunt->image->request.is_compat && (try_own_vdso(hunt) || try_vdso_in_vmlinux(hunt)))
        return true;
    return at_hunt_server(hunt, AT_DEBUGINFOD_EXECUTABLE);
}

static bool accept_kallsyms(struct at_hunt *hunt, const char *path)
{
    struct at_image *image = hunt->image;
    AT_AUTO(at_closep) int fd = -1;
    uint64_t address;
    if (!opened(hunt, path, at_open_regular(path, &fd)))
        return false;
    if (image->request.type == AT_IMAGE_KERNEL_OBJECT) {
        address = at_kallsyms_module_start(path, image->module);
        if (!image->load_address || !address)
            return false;
        /* The capture's own list is of the right boot, however the module begins. */
        if (path == image->set->search.kallsyms && address != image->load_address)
            return refuse(
                hunt, AT_IMAGE_UNUSABLE, path,
                "has the module at another address; copy it during the same boot as the trace");
    } else if (!at_kallsyms_find(path, NULL, NULL, &address)) {
        return refuse(hunt, AT_IMAGE_UNUSABLE, path, "lists no addresses; copy it as root");
    } else if (image->load_address && at_kallsyms_find(path, NULL, anchor_of(image), &address)) {
        image->slide = image->load_address - address;
    }
    settle(hunt, path);
    image->listing = image->status.found_path;
    return true;
}

static bool try_running_vmlinux(struct at_hunt *hunt)
{
    static const char *const places[][2] = {{"/boot/vmlinux-", ""},
                                            {AT_DEBUG_ROOT "/boot/vmlinux-", ""},
                                            {AT_DEBUG_ROOT "/lib/modules/", "/vmlinux"},
                                            {"/lib/modules/", "/build/vmlinux"}};
    struct utsname host;
    if (!at_host_runs_kernel(&hunt->id) || uname(&host) != 0)
        return false;
    for (size_t i = 0; i < AT_COUNT(places); i++)
        if (at_hunt_path(hunt, "%s%s%s", places[i][0], host.release, places[i][1]))
            return true;
    return false;
}

/* The lists that can be taken to come from the boot that was traced. */
static bool try_given_kallsyms(struct at_hunt *hunt)
{
    const char *given = hunt->image->set->search.kallsyms, *folder = hunt->image->request.kcore_dir;
    hunt->accept = accept_kallsyms;
    return (given && accept_kallsyms(hunt, given)) ||
           (folder && at_hunt_path(hunt, "%s/kallsyms", folder));
}

static bool find_kernel(struct at_hunt *hunt)
{
    const char *vmlinux = hunt->image->set->search.vmlinux;
    if ((vmlinux && accept_binary(hunt, vmlinux)) || try_files(hunt) || try_recorded_path(hunt) ||
        (*hunt->root && at_hunt_path(hunt, "%s/vmlinux", hunt->root)) ||
        at_hunt_caches(hunt, hunt->path, "elf") || at_hunt_debug_root(hunt) ||
        try_running_vmlinux(hunt) || try_server_for_kernel(hunt))
        return true;
    return try_given_kallsyms(hunt) || at_hunt_caches(hunt, "[kernel.kallsyms]", "kallsyms") ||
           (at_host_runs_kernel(&hunt->id) && accept_kallsyms(hunt, "/proc/kallsyms"));
}

static bool find_file(struct at_hunt *hunt)
{
    return try_files(hunt) || try_recorded_path(hunt) || at_hunt_caches(hunt, hunt->path, "elf");
}

/* Why the file at the recorded path may not be the one that ran, or NULL. */
static const char *doubt_about_path(const struct at_hunt *hunt)
{
    const struct at_image_request *request = &hunt->image->request;
    /* A copy under --symfs has an inode of its own. */
    enum at_file_match match =
        *hunt->root ? AT_FILE_UNKNOWN : at_host_match_file(request, hunt->path);
    switch (request->provenance) {
    case AT_PROVENANCE_DELETED:
        return "it was deleted while it ran";
    case AT_PROVENANCE_REPLACED:
        return "it was replaced during the recording";
    case AT_PROVENANCE_CONTESTED:
        return match == AT_FILE_SAME ? NULL : "different files ran at this path";
    case AT_PROVENANCE_CLEAR:
        break;
    }
    return match == AT_FILE_CHANGED ? "it has changed since the recording" : NULL;
}

/* A file that the user names by a path cannot be right for all the builds that ran there. */
static bool find_unidentified_file(struct at_hunt *hunt)
{
    const struct at_image_request *request = &hunt->image->request;
    bool has_rivals = request->provenance == AT_PROVENANCE_CONTESTED ||
                      request->provenance == AT_PROVENANCE_REPLACED;
    if ((!has_rivals || request->is_singled_out) && try_files(hunt))
        return true;
    const char *doubt = doubt_about_path(hunt);
    if (!doubt)
        return try_recorded_path(hunt);
    hunt->image->status.state = AT_IMAGE_UNCERTAIN;
    hunt->image->status.reason = doubt;
    return false;
}

static bool find_mapped_file(struct at_hunt *hunt)
{
    if (!hunt->id.size)
        return find_unidentified_file(hunt);
    return find_file(hunt) || at_hunt_server(hunt, AT_DEBUGINFOD_EXECUTABLE);
}

/* Names and lines need no code. */
static bool find_debug_file_alone(struct at_hunt *hunt)
{
    if (hunt->image->request.needs_code)
        return false;
    hunt->takes_hollow = true;
    if (!hunt->id.size)
        return find_unidentified_file(hunt);
    return find_file(hunt) || at_hunt_debug_root(hunt) ||
           at_hunt_path(hunt, "%s" AT_DEBUG_ROOT "%s.debug", hunt->root, hunt->path) ||
           at_hunt_caches(hunt, hunt->path, "debug") || at_hunt_server(hunt, AT_DEBUGINFOD_DEBUG);
}

static bool accept_perf_map(struct at_hunt *hunt, const char *path)
{
    AT_AUTO(at_closep) int fd = -1;
    if (!opened(hunt, path, at_open_regular(path, &fd)))
        return false;
    settle(hunt, path);
    hunt->image->listing = hunt->image->status.found_path;
    return true;
}

static bool find_by_type(struct at_hunt *hunt)
{
    switch (hunt->image->request.type) {
    case AT_IMAGE_FILE:
        return find_mapped_file(hunt) || find_debug_file_alone(hunt);
    case AT_IMAGE_VDSO:
        return find_vdso(hunt);
    case AT_IMAGE_KERNEL:
        return find_kernel(hunt);
    case AT_IMAGE_KERNEL_OBJECT:
        return find_file(hunt) || at_hunt_debug_root(hunt) || try_server_for_kernel(hunt) ||
               try_given_kallsyms(hunt);
    case AT_IMAGE_JIT:
        hunt->accept = accept_perf_map;
        return try_recorded_path(hunt);
    case AT_IMAGE_KERNEL_SYMBOL:
        hunt->image->status.state = AT_IMAGE_FOUND;
        return true;
    }
    return false;
}

/* An archive holds the very files that served on the machine that made it, so it comes first. */
static bool find_archived(struct at_hunt hunt)
{
    const struct at_image_request *request = &hunt.image->request;
    if (request->type == AT_IMAGE_JIT) {
        hunt.accept = accept_perf_map;
        return at_hunt_archived(&hunt, "map");
    }
    const char *member = strstr(request->path, AT_ZIP_SEPARATOR);
    if (member && request->archived && at_hunt_path(&hunt, "%s/zip%s", request->archived, member))
        return true;
    hunt.takes_hollow = !request->needs_code;
    return at_hunt_archived(&hunt, request->type == AT_IMAGE_VDSO ? "vdso" : "elf");
}

/* A list of names is the last resort, since any vmlinux gives more. */
static void find_archived_kallsyms(struct at_hunt hunt)
{
    hunt.accept = accept_kallsyms;
    if (at_image_is_in_kernel(hunt.image->request.type))
        at_hunt_archived(&hunt, "kallsyms");
}

static bool accept_kcore(struct at_hunt *hunt, const char *path)
{
    return opened(hunt, path, at_elf_init(&hunt->image->kcore, path, false));
}

static bool accept_load_address(struct at_hunt *hunt, const char *path)
{
    struct at_image *image = hunt->image;
    return image->request.type == AT_IMAGE_KERNEL
               ? at_kallsyms_find(path, NULL, anchor_of(image), &image->load_address)
               : at_modules_find(path, image->module, &image->load_address);
}

static void open_kcore_dir(struct at_hunt hunt, const char *folder)
{
    bool is_kernel = hunt.image->request.type == AT_IMAGE_KERNEL;
    hunt.accept = accept_load_address;
    if (!hunt.image->load_address)
        at_hunt_path(&hunt, "%s/%s", folder, is_kernel ? "kallsyms" : "modules");
    hunt.accept = accept_kcore;
    at_hunt_path(&hunt, "%s/kcore", folder);
}

void at_image_find(struct at_image *image)
{
    const struct at_image_request *request = &image->request;
    image->status = (struct at_image_status){
        .state = AT_IMAGE_MISSING, .path = request->path, .build_id = request->build_id};
    image->load_address = request->load_address;
    if (request->type == AT_IMAGE_KERNEL_OBJECT)
        at_module_name(request->path, image->module);
    struct at_hunt hunt = at_hunt_start(image, &request->build_id, accept_binary);
    if (request->kcore_dir && at_image_is_in_kernel(request->type))
        open_kcore_dir(hunt, request->kcore_dir);
    if (!find_archived(hunt) && !find_by_type(&hunt))
        find_archived_kallsyms(hunt);
}
