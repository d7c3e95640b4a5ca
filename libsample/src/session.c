#include "sample/session.h"

#include "core/binaries.h"
#include "core/field.h"
#include "core/locator.h"
#include "etm/etm.h"
#include "sample/archive.h"
#include "spe/spe.h"

const struct at_trace_source *at_trace_source_of(const struct at_capture *capture)
{
    static const struct at_trace_source *const sources[] = {
        [AT_TRACE_SPE] = &at_spe_source,
        [AT_TRACE_ETM] = &at_etm_source,
    };
    return sources[capture->trace];
}

struct at_error *at_session_create(struct at_capture *capture,
                                   const struct at_session_options *options,
                                   struct at_session **ret)
{
    AT_AUTO(at_session_destroyp) struct at_session *session = malloc(sizeof(*session));
    AT_TRY_ALLOC(session);
    *session = (struct at_session){
        .capture = capture,
        .options = *options,
        .source = at_trace_source_of(capture),
        .duration = {.window = capture->recording.times},
        .worker_arenas = calloc(options->threads, sizeof(struct at_arena)),
        .sites = AT_MAP_INIT(struct at_site_key, struct at_site_entry),
        .fields = AT_MAP_INIT(void *, struct at_image_fields),
    };
    pthread_mutex_init(&session->lock, NULL);
    AT_TRY_ALLOC(session->worker_arenas);

    session->archive =
        at_image_set_find_cached(options->images, at_archive_capture_folder(capture).text);
    AT_TRY(at_session_add_binaries(session));
    if (capture->sink_dump.guessed_units)
        AT_TRY(session->source->ops->choose_units(session, capture));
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
    free(session->archive);
    at_map_deinit(&session->sites);
    at_session_forget_fields(session);
    at_arena_deinit(&session->arena);
    pthread_mutex_destroy(&session->lock);
    free(session);
}
