/* Every place where a binary, its debug file or a list of its symbols is looked for. */
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "image/host.h"
#include "image/internal.h"
#include "image/listings.h"
#include "support/file.h"
#include "support/text.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* One search. The functions that take it return true when it is over. */
struct hunt {
    struct at_image *image;
    bool (*accept)(struct hunt *hunt, const char *path);
    struct at_build_id id;      /* of the file wanted, if known */
    char hex[AT_BUILD_ID_TEXT]; /* the same */
    const char *root;           /* --symfs, or empty */
    const char *path;           /* on the traced machine */
    const char *link;           /* from .gnu_debuglink, with the CRC of the file that it names */
    uint32_t crc;
    bool takes_hollow; /* a debug file may stand in for the binary */
};

static const char *keep(struct at_image *image, const char *text, size_t length)
{
    const char *copy = at_arena_string(&image->arena, text, length);
    if (!copy)
        image->set->starved = true;
    return copy ? copy : "";
}

static struct hunt start_hunt(struct at_image *image, const struct at_build_id *id,
                              bool (*accept)(struct hunt *, const char *))
{
    const char *symfs = image->set->search.symfs, *path = image->request.path;
    struct hunt hunt = {image, accept, *id, .root = symfs ? symfs : "", .path = path};
    at_build_id_format(id, hunt.hex);
    if (at_ends_with(path, AT_DELETED_SUFFIX))
        hunt.path = keep(image, path, strlen(path) - strlen(AT_DELETED_SUFFIX));
    return hunt;
}

AT_PRINTF(2, 3) static bool try_path(struct hunt *hunt, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof(path), format, arguments);
    va_end(arguments);
    return length > 0 && length < PATH_MAX && hunt->accept(hunt, path);
}

/* The length of a path's folder, with the slash. */
static int folder_length(const char *path)
{
    return (int)AT_MIN(at_basename(path) - path, PATH_MAX);
}

/* Keeps the first refusal, though a wrong build id says more than a bad file. Returns false. */
static bool refuse(struct hunt *hunt, enum at_image_state state, const char *path,
                   const char *reason)
{
    struct at_image_status *status = &hunt->image->status;
    if (status->state == AT_IMAGE_MISSING ||
        (status->state == AT_IMAGE_UNUSABLE && state == AT_IMAGE_MISMATCH)) {
        status->state = state;
        status->found_path = keep(hunt->image, path, strlen(path));
        status->reason = keep(hunt->image, reason, strlen(reason));
    }
    return false;
}

/* Whether there was no error. A file that is absent is not a refusal. */
static bool opened(struct hunt *hunt, const char *path, struct at_error *error)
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

static bool succeeded(struct at_error *error)
{
    bool success = !error;
    at_error_destroy(error);
    return success;
}

static bool settle(struct hunt *hunt, const char *path)
{
    struct at_image_status *status = &hunt->image->status;
    status->state = AT_IMAGE_FOUND;
    status->found_path = keep(hunt->image, path, strlen(path));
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

static bool has_wanted_id(struct hunt *hunt, const char *path, const struct at_elf *elf)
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
static bool place_vmlinux(struct hunt *hunt, const char *path, const struct at_elf *elf)
{
    struct at_image *image = hunt->image;
    uint64_t anchor;
    if (image->request.type != AT_IMAGE_KERNEL || !image->load_address)
        return true;
    if (!at_elf_find_symbol(elf, anchor_of(image), &anchor))
        return refuse(hunt, AT_IMAGE_UNUSABLE, path, "lacks the symbol that places the kernel");
    image->slide = image->load_address - anchor;
    return true;
}

static bool take_binary(struct hunt *hunt, const char *path, struct at_elf *elf)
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

static bool accept_binary(struct hunt *hunt, const char *path)
{
    AT_AUTO(at_elf_deinit) struct at_elf elf = {0};
    bool packed = hunt->image->request.type == AT_IMAGE_KERNEL_OBJECT;
    return opened(hunt, path, at_elf_init(&elf, path, packed)) && take_binary(hunt, path, &elf);
}

/* In old caches the link leads to the file itself, and in newer ones to a folder. */
static bool try_old_cache(struct hunt *hunt, const char *cache)
{
    char inside[PATH_MAX];
    int length =
        snprintf(inside, sizeof(inside), "%s/.build-id/%.2s/%s/", cache, hunt->hex, hunt->hex + 2);
    return length < PATH_MAX && access(inside, F_OK) != 0 &&
           try_path(hunt, "%.*s", length - 1, inside);
}

/* A cache that was copied may have lost its links, so the entry is also sought by its path. */
static bool try_caches(struct hunt *hunt, const char *owner, const char *name)
{
    for (size_t i = 0; hunt->id.size && i < AT_COUNT(hunt->image->set->caches); i++) {
        const char *cache = hunt->image->set->caches[i];
        if (cache &&
            (try_path(hunt, "%s/.build-id/%.2s/%s/%s", cache, hunt->hex, hunt->hex + 2, name) ||
             try_path(hunt, "%s/%s/%s/%s", cache, owner + (*owner == '/'), hunt->hex, name) ||
             try_old_cache(hunt, cache)))
            return true;
    }
    return false;
}

static bool try_debug_root(struct hunt *hunt)
{
    const char *hex = hunt->hex;
    return hunt->id.size &&
           (try_path(hunt, "%s" DEBUG_ROOT "/.build-id/%.2s/%s.debug", hunt->root, hex, hex + 2) ||
            (*hunt->root && try_path(hunt, DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2)));
}

static bool try_server(struct hunt *hunt, enum at_debuginfod_kind kind)
{
    struct at_image *image = hunt->image;
    struct at_debuginfod_answer answer;
    if (!at_debuginfod_ask(image->set->debuginfod, kind, &hunt->id, "", &answer))
        image->set->starved = true;
    if (answer.fault && image->status.state == AT_IMAGE_MISSING)
        image->status.reason = answer.fault;
    return answer.path && hunt->accept(hunt, answer.path);
}

/* Distributions publish the kernel and its modules whole, as debug files. */
static bool try_server_for_kernel(struct hunt *hunt)
{
    return try_server(hunt, AT_DEBUGINFOD_EXECUTABLE) || try_server(hunt, AT_DEBUGINFOD_DEBUG);
}

static bool try_files_by_id(struct hunt *hunt)
{
    const struct at_image_set *set = hunt->image->set;
    for (size_t i = 0; hunt->id.size && i < set->search.file_count; i++)
        if (at_build_id_equal(&hunt->id, &set->file_ids[i]) &&
            hunt->accept(hunt, set->search.files[i].path))
            return true;
    return false;
}

static bool is_named_after(const char *name, const char *binary, bool as_debug_file)
{
    if (!at_starts_with(name, binary))
        return false;
    const char *suffix = name + strlen(binary);
    return !*suffix || (as_debug_file && strcmp(suffix, ".debug") == 0);
}

static bool stands_in_by_name(const struct hunt *hunt, const char *file)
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
static bool try_files(struct hunt *hunt)
{
    const struct at_image_search *search = &hunt->image->set->search;
    if (try_files_by_id(hunt))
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
static bool try_recorded_path(struct hunt *hunt)
{
    const char *path = hunt->path;
    if (!*path || *path == '[' || at_starts_with(path, "//"))
        return false;
    if (!*hunt->root)
        return hunt->accept(hunt, path);
    return try_path(hunt, "%s/%s", hunt->root, path + (*path == '/')) ||
           try_path(hunt, "%s/%s", hunt->root, at_basename(path));
}

/* The bytes are copied, since libelf wants to write to them. */
static bool try_vdso_bytes(struct hunt *hunt, const char *path, struct at_span bytes)
{
    void *copy = bytes.size ? at_arena_alloc(&hunt->image->arena, bytes.size) : NULL;
    if (!copy)
        return false;
    memcpy(copy, bytes.data, bytes.size);
    AT_AUTO(at_elf_deinit) struct at_elf elf = {0};
    if (!succeeded(at_elf_init_memory(&elf, copy, bytes.size)))
        return false;
    if (hunt->id.size && !at_build_id_equal(&hunt->id, &elf.build_id))
        return false;
    return take_binary(hunt, path, &elf);
}

/* A vDSO is part of its kernel, so one without a build id goes by the kernel's. */
static bool try_own_vdso(struct hunt *hunt)
{
    const struct at_image_machine *machine = &hunt->image->request.machine;
    bool same_kernel = machine->kernel_id.size ? at_host_runs_kernel(&machine->kernel_id)
                                               : machine->is_this_host && machine->has_this_release;
    return (hunt->id.size || same_kernel) && try_vdso_bytes(hunt, "[vdso]", at_host_vdso());
}

static bool try_vdso_in_vmlinux(struct hunt *hunt)
{
    const char *path = hunt->image->set->search.vmlinux;
    const struct at_build_id *kernel_id = &hunt->image->request.machine.kernel_id;
    AT_AUTO(at_elf_deinit) struct at_elf kernel = {0};
    if (!path || !succeeded(at_elf_init(&kernel, path, false)))
        return false;
    if (kernel_id->size && !at_build_id_equal(kernel_id, &kernel.build_id))
        return false;
    uint64_t start, end;
    return at_elf_find_symbol(&kernel, "vdso_start", &start) &&
           at_elf_find_symbol(&kernel, "vdso_end", &end) &&
           try_vdso_bytes(hunt, path, at_elf_bytes_at(&kernel, start, end - start));
}

static bool find_vdso(struct hunt *hunt)
{
    if (try_files(hunt) || try_caches(hunt, "[vdso]", "vdso"))
        return true;
    if (!hunt->image->request.is_compat && (try_own_vdso(hunt) || try_vdso_in_vmlinux(hunt)))
        return true;
    return try_server(hunt, AT_DEBUGINFOD_EXECUTABLE);
}

static bool accept_kallsyms(struct hunt *hunt, const char *path)
{
    struct at_image *image = hunt->image;
    AT_AUTO(at_closep) int fd = -1;
    uint64_t address;
    if (!opened(hunt, path, at_open_regular(path, &fd)))
        return false;
    if (image->request.type == AT_IMAGE_KERNEL_OBJECT) {
        if (!image->load_address || !at_kallsyms_find(path, image->module, NULL, &address))
            return false;
    } else if (!at_kallsyms_find(path, NULL, NULL, &address)) {
        return refuse(hunt, AT_IMAGE_UNUSABLE, path, "lists no addresses; copy it as root");
    } else if (image->load_address && at_kallsyms_find(path, NULL, anchor_of(image), &address)) {
        image->slide = image->load_address - address;
    }
    settle(hunt, path);
    image->listing = image->status.found_path;
    return true;
}

static bool try_running_vmlinux(struct hunt *hunt)
{
    static const char *const places[][2] = {{"/boot/vmlinux-", ""},
                                            {DEBUG_ROOT "/boot/vmlinux-", ""},
                                            {DEBUG_ROOT "/lib/modules/", "/vmlinux"},
                                            {"/lib/modules/", "/build/vmlinux"}};
    struct utsname host;
    if (!at_host_runs_kernel(&hunt->id) || uname(&host) != 0)
        return false;
    for (size_t i = 0; i < AT_COUNT(places); i++)
        if (try_path(hunt, "%s%s%s", places[i][0], host.release, places[i][1]))
            return true;
    return false;
}

/* The lists that can be taken to come from the boot that was traced. */
static bool try_given_kallsyms(struct hunt *hunt)
{
    const char *given = hunt->image->set->search.kallsyms, *folder = hunt->image->request.kcore_dir;
    hunt->accept = accept_kallsyms;
    return (given && accept_kallsyms(hunt, given)) ||
           (folder && try_path(hunt, "%s/kallsyms", folder));
}

static bool find_kernel(struct hunt *hunt)
{
    const char *vmlinux = hunt->image->set->search.vmlinux;
    if ((vmlinux && accept_binary(hunt, vmlinux)) || try_files(hunt) || try_recorded_path(hunt) ||
        (*hunt->root && try_path(hunt, "%s/vmlinux", hunt->root)) ||
        try_caches(hunt, hunt->path, "elf") || try_debug_root(hunt) || try_running_vmlinux(hunt) ||
        try_server_for_kernel(hunt))
        return true;
    return try_given_kallsyms(hunt) || try_caches(hunt, "[kernel.kallsyms]", "kallsyms") ||
           (at_host_runs_kernel(&hunt->id) && accept_kallsyms(hunt, "/proc/kallsyms"));
}

static bool find_file(struct hunt *hunt)
{
    return try_files(hunt) || try_recorded_path(hunt) || try_caches(hunt, hunt->path, "elf");
}

/* Why the file at the recorded path may not be the one that ran, or NULL. */
static const char *doubt_about_path(const struct hunt *hunt)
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
static bool find_unidentified_file(struct hunt *hunt)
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

static bool find_mapped_file(struct hunt *hunt)
{
    if (!hunt->id.size)
        return find_unidentified_file(hunt);
    return find_file(hunt) || try_server(hunt, AT_DEBUGINFOD_EXECUTABLE);
}

/* Names and lines need no code. */
static bool find_debug_file_alone(struct hunt *hunt)
{
    if (hunt->image->request.needs_code)
        return false;
    hunt->takes_hollow = true;
    if (!hunt->id.size)
        return find_unidentified_file(hunt);
    return find_file(hunt) || try_debug_root(hunt) ||
           try_path(hunt, "%s" DEBUG_ROOT "%s.debug", hunt->root, hunt->path) ||
           try_caches(hunt, hunt->path, "debug") || try_server(hunt, AT_DEBUGINFOD_DEBUG);
}

static bool accept_perf_map(struct hunt *hunt, const char *path)
{
    AT_AUTO(at_closep) int fd = -1;
    if (!opened(hunt, path, at_open_regular(path, &fd)))
        return false;
    settle(hunt, path);
    hunt->image->listing = hunt->image->status.found_path;
    return true;
}

static bool find_by_type(struct hunt *hunt)
{
    switch (hunt->image->request.type) {
    case AT_IMAGE_FILE:
        return find_mapped_file(hunt) || find_debug_file_alone(hunt);
    case AT_IMAGE_VDSO:
        return find_vdso(hunt);
    case AT_IMAGE_KERNEL:
        return find_kernel(hunt);
    case AT_IMAGE_KERNEL_OBJECT:
        return find_file(hunt) || try_debug_root(hunt) || try_server_for_kernel(hunt) ||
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

static bool accept_kcore(struct hunt *hunt, const char *path)
{
    return opened(hunt, path, at_elf_init(&hunt->image->kcore, path, false));
}

static bool accept_load_address(struct hunt *hunt, const char *path)
{
    struct at_image *image = hunt->image;
    return image->request.type == AT_IMAGE_KERNEL
               ? at_kallsyms_find(path, NULL, anchor_of(image), &image->load_address)
               : at_modules_find(path, image->module, &image->load_address);
}

static void open_kcore_dir(struct hunt hunt, const char *folder)
{
    bool is_kernel = hunt.image->request.type == AT_IMAGE_KERNEL;
    hunt.accept = accept_load_address;
    if (!hunt.image->load_address)
        try_path(&hunt, "%s/%s", folder, is_kernel ? "kallsyms" : "modules");
    hunt.accept = accept_kcore;
    try_path(&hunt, "%s/kcore", folder);
}

void at_image_find(struct at_image *image)
{
    const struct at_image_request *request = &image->request;
    image->status = (struct at_image_status){
        .state = AT_IMAGE_MISSING, .path = request->path, .build_id = request->build_id};
    image->load_address = request->load_address;
    if (request->type == AT_IMAGE_KERNEL_OBJECT)
        at_module_name(request->path, image->module);
    struct hunt hunt = start_hunt(image, &request->build_id, accept_binary);
    if (request->kcore_dir && at_image_is_in_kernel(request->type))
        open_kcore_dir(hunt, request->kcore_dir);
    find_by_type(&hunt);
}

/* The CRC-32 of zlib, which .gnu_debuglink uses. */
static uint32_t checksum(struct at_span bytes)
{
    uint32_t table[256], crc = UINT32_MAX;
    for (uint32_t i = 0; i < AT_COUNT(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; i < bytes.size; i++)
        crc = crc >> 8 ^ table[(crc ^ bytes.data[i]) & 0xff];
    return ~crc;
}

/* A file with symbols alone is kept, but the search goes on for one with DWARF. */
static bool accept_debug(struct hunt *hunt, const char *path)
{
    struct at_image *image = hunt->image;
    AT_AUTO(at_elf_deinit) struct at_elf elf = {0};
    if (!succeeded(at_elf_init(&elf, path, image->request.type == AT_IMAGE_KERNEL_OBJECT)))
        return false;
    bool complete = at_elf_has_dwarf(&elf);
    if (!complete && (image->debug.handle || !at_elf_has_symtab(&elf)))
        return false;
    if (hunt->id.size ? !at_build_id_equal(&hunt->id, &elf.build_id)
                      : !hunt->link || checksum(elf.bytes) != hunt->crc)
        return false;
    struct at_elf replaced = image->debug;
    image->debug = elf;
    elf = replaced;
    image->debug_path = keep(image, path, strlen(path));
    return complete;
}

static bool try_link_beside(struct hunt *hunt, const char *root, const char *binary)
{
    int length = folder_length(binary);
    return try_path(hunt, "%s%.*s%s", root, length, binary, hunt->link) ||
           try_path(hunt, "%s%.*s.debug/%s", root, length, binary, hunt->link);
}

static bool try_link(struct hunt *hunt)
{
    const char *path = hunt->path;
    return hunt->link && (try_link_beside(hunt, "", hunt->image->status.found_path) ||
                          try_link_beside(hunt, hunt->root, path) ||
                          try_path(hunt, "%s" DEBUG_ROOT "%.*s%s", hunt->root, folder_length(path),
                                   path, hunt->link));
}

static bool find_debug(struct hunt *hunt)
{
    return try_files_by_id(hunt) || try_link(hunt) || try_debug_root(hunt) ||
           try_path(hunt, "%s" DEBUG_ROOT "%s.debug", hunt->root, hunt->path) ||
           try_path(hunt, "%s" DEBUG_ROOT "%s", hunt->root, hunt->path) ||
           try_caches(hunt, hunt->path, "debug") || try_caches(hunt, hunt->path, "elf") ||
           try_server(hunt, AT_DEBUGINFOD_DEBUG);
}

void at_image_find_debug(struct at_image *image)
{
    struct hunt hunt = start_hunt(image, &image->elf.build_id, accept_debug);
    hunt.link = dwelf_elf_gnu_debuglink(image->elf.handle, &hunt.crc);
    /* A server offers a binary that has symbols but no DWARF only as an executable. */
    if (!find_debug(&hunt) && !image->debug.handle && !at_elf_has_symtab(&image->elf))
        try_server(&hunt, AT_DEBUGINFOD_EXECUTABLE);
}

static bool accept_supplement(struct hunt *hunt, const char *path)
{
    struct at_elf *elf = &hunt->image->supplement;
    if (succeeded(at_elf_init(elf, path, false)) && !at_build_id_equal(&hunt->id, &elf->build_id))
        at_elf_deinit(elf);
    return elf->handle;
}

void at_image_find_supplement(struct at_image *image, const char *owner, const char *link,
                              const struct at_build_id *id)
{
    struct hunt hunt = start_hunt(image, id, accept_supplement);
    if (try_files_by_id(&hunt) || try_debug_root(&hunt))
        return;
    /* A relative link starts from the file itself, and not from a .build-id link to it. */
    AT_AUTO_FREE char *real = realpath(owner, NULL);
    if (*link == '/')
        try_path(&hunt, "%s%s", hunt.root, link);
    else if (real)
        try_path(&hunt, "%.*s%s", folder_length(real), real, link);
    if (!image->supplement.handle)
        try_server(&hunt, AT_DEBUGINFOD_DEBUG);
}
