#include "core/binaries.h"

#include <sys/stat.h>
#include <sys/utsname.h>

#include "core/mapping.h"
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

static struct at_error *add_module(struct at_session *session,
                                   const struct at_image_machine *machine,
                                   const struct at_module *module)
{
    const struct at_filter *filter = session->options.filter;
    struct at_binary binary = {.path = module->path};
    struct at_image_request request = {
        .path = module->path,
        .build_id = module->build_id,
        .anchor = module->anchor,
        .load_address = module->load_address,
        .kcore_dir = session->capture->recording.kcore_dir,
        .size = module->size,
        .is_compat = module->is_compat,
        .inode = module->inode,
        .provenance = module->provenance,
        .is_singled_out = at_filter_has(filter, AT_DIM_PID) || at_filter_has(filter, AT_DIM_TID),
        .machine = *machine,
    };
    if (image_type(module->type, &request.type))
        AT_TRY(at_image_set_get(session->options.images, &request, &binary.image));
    AT_TRY_ALLOC(at_vector_push(&session->binaries, binary));
    return NULL;
}

static struct at_error *add_file(struct at_session *session, const struct at_image_file *file)
{
    struct at_binary binary = {.path = file->path};
    struct at_image_request request = {.type = AT_IMAGE_FILE, .path = file->path};
    AT_TRY(at_image_set_get(session->options.images, &request, &binary.image));
    const struct at_segment *segments;
    size_t count = at_image_segments(binary.image, &segments);
    for (size_t i = 0; i < count; i++) {
        uint64_t start = segments[i].address + file->bias;
        struct at_placement placement = {
            .addresses = {start, start + AT_MIN(segments[i].size, UINT64_MAX - start)},
            .bias = start - segments[i].offset,
            .binary = (uint32_t)session->binaries.count,
            .overrides = file->placed,
        };
        if (segments[i].executable)
            AT_TRY_ALLOC(at_vector_push(&session->placements, placement));
    }
    AT_TRY_ALLOC(at_vector_push(&session->binaries, binary));
    return NULL;
}

static struct at_error *add_files(struct at_session *session, bool placed)
{
    const struct at_image_search *search = session->options.search;
    for (size_t i = 0; i < search->file_count; i++) {
        if (search->files[i].placed == placed)
            AT_TRY(add_file(session, &search->files[i]));
    }
    return NULL;
}

static struct at_error *add_dump(struct at_session *session, const struct at_memory_dump *dump)
{
    uint64_t size = AT_MIN(dump->bytes.size, UINT64_MAX - dump->address);
    struct at_placement placement = {.addresses = {dump->address, dump->address + size},
                                     .binary = (uint32_t)session->binaries.count};
    struct at_binary binary = {
        .path = dump->path, .dump = dump->bytes, .dump_address = dump->address};
    AT_TRY_ALLOC(at_vector_push(&session->placements, placement) &&
                 at_vector_push(&session->binaries, binary));
    return NULL;
}

struct at_error *at_session_add_binaries(struct at_session *session)
{
    const struct at_capture *capture = session->capture;
    struct at_image_machine machine = describe_machine(capture);
    for (uint32_t i = 0; i < at_history_module_count(capture->history); i++)
        AT_TRY(add_module(session, &machine, at_history_module(capture->history, i)));
    /* Placements are tried in order, and those with an address of the user's come first. */
    AT_TRY(add_files(session, true));
    AT_TRY(add_files(session, false));
    at_vector_for_each (dump, &capture->memory)
        AT_TRY(add_dump(session, dump));
    return NULL;
}
