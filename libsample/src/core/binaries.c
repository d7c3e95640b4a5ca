#include "core/binaries.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "core/mapping.h"
#include "sample/archive.h"
#include "support/text.h"

/* NULL if the capture does not say where the kernel was. */
static const struct at_module *find_kernel(const struct at_history *history)
{
    for (uint32_t i = 0; i < at_history_module_count(history); i++) {
        const struct at_module *module = at_history_module(history, i);
        if (module->type == AT_MODULE_KERNEL)
            return module;
    }
    return NULL;
}

static struct at_image_machine describe_machine(const struct at_capture *capture)
{
    struct at_image_machine machine = {0};
    const struct at_module *kernel = find_kernel(capture->history);
    if (kernel)
        machine.kernel_id = kernel->build_id;
    struct utsname host;
    if (uname(&host) == 0) {
        machine.is_this_host = !at_compare_strings(capture->recording.hostname, host.nodename);
        machine.has_this_release = !at_compare_strings(capture->recording.os_release, host.release);
    }
    struct stat status;
    if (stat(capture->name, &status) == 0 && S_ISREG(status.st_mode) && status.st_mtime > 0)
        machine.written = (uint64_t)status.st_mtime;
    return machine;
}

static bool image_type(enum at_module_type type, enum at_image_type *ret)
{
    static const enum at_image_type types[] = {
        [AT_MODULE_FILE] = AT_IMAGE_FILE,     [AT_MODULE_VDSO] = AT_IMAGE_VDSO,
        [AT_MODULE_KERNEL] = AT_IMAGE_KERNEL, [AT_MODULE_KERNEL_OBJECT] = AT_IMAGE_KERNEL_OBJECT,
        [AT_MODULE_JIT] = AT_IMAGE_JIT,       [AT_MODULE_KERNEL_SYMBOL] = AT_IMAGE_KERNEL_SYMBOL,
    };
    if (type == AT_MODULE_DATA)
        return false;
    *ret = types[type];
    return true;
}

/* The state while a session's binaries are listed. */
struct lister {
    struct at_session *session;
    struct at_image_request common; /* what all requests share */
    struct at_image *kernel;        /* or NULL */
};

static struct at_image_request request_for(const struct lister *lister, enum at_image_type type,
                                           const char *path)
{
    struct at_image_request request = lister->common;
    request.type = type;
    request.path = path;
    /* Only a path needs the targets of calls, and finding them loads the kernel's symbols. */
    if (type == AT_IMAGE_KERNEL_OBJECT && request.needs_code)
        request.kernel = lister->kernel;
    return request;
}

static struct at_error *find_binary(const struct lister *lister, const struct at_module *module,
                                    struct at_binary *ret)
{
    *ret = (struct at_binary){.path = module->path};
    enum at_image_type type;
    if (!image_type(module->type, &type))
        return NULL;
    struct at_image_request request = request_for(lister, type, module->path);
    request.build_id = module->build_id;
    request.anchor = module->anchor;
    request.load_address = module->load_address;
    request.size = module->size;
    request.is_compat = module->is_compat;
    request.inode = module->inode;
    request.provenance = module->provenance;
    AT_AUTO_FREE char *archived = at_archive_find_module(lister->session->archive, module);
    request.archived = archived;
    struct at_image_set *images = lister->session->options.images;
    if (module->zip_offset)
        AT_TRY(at_image_set_enter_zip(images, &request, module->zip_offset, &ret->zip_start));
    ret->path = request.path;
    return at_image_set_get(images, &request, &ret->image);
}

static struct at_error *add_module(const struct lister *lister, const struct at_module *module)
{
    struct at_binary binary;
    AT_TRY(find_binary(lister, module, &binary));
    AT_TRY_ALLOC(at_vector_push(&lister->session->binaries, binary));
    return NULL;
}

/* Places bytes of the binary that will be added next. */
static struct at_error *place(struct at_session *session, uint64_t start, uint64_t size,
                              uint64_t offset, bool overrides)
{
    struct at_placement placement = {
        .addresses = {start, start + AT_MIN(size, UINT64_MAX - start)},
        .bias = start - offset,
        .binary = (uint32_t)session->binaries.count,
        .overrides = overrides,
    };
    AT_TRY_ALLOC(at_vector_push(&session->placements, placement));
    return NULL;
}

static struct at_error *add_file(const struct lister *lister, const struct at_image_file *file)
{
    struct at_session *session = lister->session;
    struct at_image_request request = request_for(lister, AT_IMAGE_FILE, file->path);
    const char *name = at_basename(file->path);
    if (file->placed && (at_ends_with(name, ".ko") || strstr(name, ".ko."))) {
        request = request_for(lister, AT_IMAGE_KERNEL_OBJECT, file->path);
        request.load_address = file->bias;
    }
    struct at_binary binary = {.path = file->path,
                               .yields_to_dumps = request.type == AT_IMAGE_KERNEL_OBJECT};
    AT_TRY(at_image_set_get(session->options.images, &request, &binary.image));
    const struct at_segment *segments;
    size_t count = at_image_segments(binary.image, &segments);
    for (const struct at_segment *segment = segments; count--; segment++) {
        if (segment->executable)
            AT_TRY(place(session, segment->address + file->bias,
                         segment->size ?: segment->memory_size, segment->offset, file->placed));
    }
    AT_TRY_ALLOC(at_vector_push(&session->binaries, binary));
    return NULL;
}

static struct at_error *add_files(const struct lister *lister, bool placed)
{
    const struct at_image_search *search = lister->session->options.search;
    for (size_t i = 0; i < search->file_count; i++) {
        if (search->files[i].placed == placed)
            AT_TRY(add_file(lister, &search->files[i]));
    }
    return NULL;
}

/* Adds the kernel or a module. It lies where its file has code, or else where it has functions. */
static struct at_error *add_kernel_code(struct at_session *session, struct at_image *image,
                                        const char *path, uint64_t base)
{
    size_t placed = session->placements.count;
    const struct at_segment *segments;
    size_t count = at_image_segments(image, &segments);
    for (const struct at_segment *segment = segments; count--; segment++) {
        if (segment->executable)
            AT_TRY(place(session, base + segment->offset, segment->memory_size, segment->offset,
                         false));
    }
    size_t functions = session->placements.count == placed ? at_image_function_count(image) : 0;
    const struct at_symbol *first = functions ? at_image_function_at(image, 0) : NULL;
    uint64_t offset;
    if (first && at_image_offset(image, first->address, &offset)) {
        const struct at_symbol *last = at_image_function_at(image, functions - 1);
        AT_TRY(place(session, base + offset, last->address + last->size - first->address, offset,
                     false));
    }
    AT_TRY_ALLOC(
        at_vector_push(&session->binaries,
                       (struct at_binary){.path = path, .image = image, .yields_to_dumps = true}));
    return NULL;
}

/* A snapshot or a raw buffer has no record of the kernel, so the user's files say where it lay. */
static struct at_error *find_unrecorded_kernel(struct lister *lister,
                                               at_listed_modules *ret_modules)
{
    struct at_image_set *images = lister->session->options.images;
    struct at_image_request request = request_for(lister, AT_IMAGE_KERNEL, "[kernel.kallsyms]");
    AT_TRY(at_image_set_read_kallsyms(images, &request, ret_modules));
    return at_image_set_get(images, &request, &lister->kernel);
}

static struct at_error *add_unrecorded_kernel(const struct lister *lister,
                                              const at_listed_modules *modules)
{
    struct at_session *session = lister->session;
    at_vector_for_each (module, modules) {
        struct at_image_request request = request_for(lister, AT_IMAGE_KERNEL_OBJECT, module->path);
        request.load_address = module->address;
        struct at_image *image;
        AT_TRY(at_image_set_get(session->options.images, &request, &image));
        AT_TRY(add_kernel_code(session, image, module->path, module->address));
    }
    return add_kernel_code(session, lister->kernel, at_image_status(lister->kernel)->path, 0);
}

static struct at_error *add_dump(struct at_session *session, const struct at_memory_dump *dump)
{
    AT_TRY(place(session, dump->address, dump->bytes.size, dump->address, false));
    struct at_binary binary = {
        .path = dump->path, .dump = dump->bytes, .dump_address = dump->address};
    AT_TRY_ALLOC(at_vector_push(&session->binaries, binary));
    return NULL;
}

static struct at_image_request common_request(const struct at_session *session)
{
    const struct at_filter *filter = session->options.filter;
    return (struct at_image_request){
        .kcore_dir = session->capture->recording.kcore_dir,
        .is_singled_out = at_filter_has(filter, AT_DIM_PID) || at_filter_has(filter, AT_DIM_TID),
        .machine = describe_machine(session->capture),
        .needs_code = at_session_gives(session, AT_GIVES_PATH),
    };
}

struct at_error *at_session_add_binaries(struct at_session *session)
{
    const struct at_capture *capture = session->capture;
    const struct at_image_search *search = session->options.search;
    struct lister lister = {.session = session, .common = common_request(session)};
    const struct at_module *kernel = find_kernel(capture->history);
    AT_AUTO(at_vector_deinit) at_listed_modules modules = {0};
    if (kernel) {
        struct at_binary binary;
        AT_TRY(find_binary(&lister, kernel, &binary));
        lister.kernel = binary.image;
    } else if (search->vmlinux || search->kallsyms) {
        AT_TRY(find_unrecorded_kernel(&lister, &modules));
    }

    for (uint32_t i = 0; i < at_history_module_count(capture->history); i++)
        AT_TRY(add_module(&lister, at_history_module(capture->history, i)));
    /* Placements are tried in order, and those with an address of the user's come first. */
    AT_TRY(add_files(&lister, true));
    if (!kernel && lister.kernel)
        AT_TRY(add_unrecorded_kernel(&lister, &modules));
    AT_TRY(add_files(&lister, false));
    at_vector_for_each (dump, &capture->memory)
        AT_TRY(add_dump(session, dump));
    return NULL;
}
