#include "sample/session.h"

#include "core/locator.h"
#include "etm/etm.h"
#include "spe/spe.h"

const struct at_trace_source *at_trace_source_of(const struct at_capture *capture)
{
    static const struct at_trace_source *const sources[] = {
        [AT_TRACE_SPE] = &at_spe_source,
        [AT_TRACE_ETM] = &at_etm_source,
    };
    return sources[capture->trace];
}

static bool image_type(enum at_module_type type, enum at_image_type *ret)
{
    static const enum at_image_type types[] = {
        [AT_MODULE_FILE] = AT_IMAGE_FILE,     [AT_MODULE_VDSO] = AT_IMAGE_VDSO,
        [AT_MODULE_KERNEL] = AT_IMAGE_KERNEL, [AT_MODULE_KERNEL_OBJECT] = AT_IMAGE_KERNEL_OBJECT,
        [AT_MODULE_JIT] = AT_IMAGE_JIT,
    };
    if (type == AT_MODULE_DATA)
        return false;
    *ret = types[type];
    return true;
}

static struct at_error *add_module(struct at_session *session, const struct at_module *module)
{
    struct at_binary binary = {.path = module->path};
    struct at_image_request request = {
        .path = module->path,
        .build_id = module->build_id,
        .anchor = module->anchor,
        .load_address = module->load_address,
        .kcore_dir = session->capture->recording.kcore_dir,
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

struct at_error *at_session_create(const struct at_capture *capture,
                                   const struct at_session_options *options,
                                   struct at_session **ret)
{
    AT_AUTO(at_session_destroyp) struct at_session *session = malloc(sizeof(*session));
    AT_TRY_ALLOC(session);
    *session = (struct at_session){
        .capture = capture,
        .options = *options,
        .source = at_trace_source_of(capture),
        .worker_arenas = calloc(options->threads, sizeof(struct at_arena)),
        .sites = AT_MAP_INIT(struct at_site_key, struct at_site_entry),
    };
    pthread_mutex_init(&session->lock, NULL);
    AT_TRY_ALLOC(session->worker_arenas);

    for (uint32_t i = 0; i < at_history_module_count(capture->history); i++)
        AT_TRY(add_module(session, at_history_module(capture->history, i)));
    /* Placements are tried in order, and those with an address of the user's come first. */
    AT_TRY(add_files(session, true));
    AT_TRY(add_files(session, false));
    at_vector_for_each (dump, &capture->memory)
        AT_TRY(add_dump(session, dump));
    if (session->source->ops->prepare)
        AT_TRY(session->source->ops->prepare(session));
    *ret = AT_TAKE(session);
    return NULL;
}

void at_session_destroy(struct at_session *session)
{
    if (!session)
        return;
    at_vector_deinit(&session->binaries);
    at_vector_deinit(&session->placements);
    for (unsigned i = 0; session->worker_arenas && i < session->options.threads; i++)
        at_arena_deinit(&session->worker_arenas[i]);
    free(session->worker_arenas);
    at_map_deinit(&session->sites);
    at_arena_deinit(&session->arena);
    pthread_mutex_destroy(&session->lock);
    free(session);
}
