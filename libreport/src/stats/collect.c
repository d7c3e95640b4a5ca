/* From a session's profile to cells under names, which outlive the session. */
#include "report/stats.h"

#include "health/describe.h"
#include "stats/binaries.h"
#include "stats/page.h"

void at_stats_init(struct at_stats *stats, const struct at_keys *keys, uint64_t interval,
                   enum at_predictor_type predictor)
{
    *stats = (struct at_stats){
        .keys = *keys,
        .interval = interval,
        .predictor = predictor,
        .cells = AT_MAP_INIT(struct at_key, struct at_stats_row),
    };
    at_stats_binaries_init(stats);
}

void at_stats_deinit(struct at_stats *stats)
{
    if (stats->series)
        at_stats_deinit(stats->series);
    free(stats->series);
    at_map_deinit(&stats->cells);
    at_stats_binaries_deinit(stats);
    at_strings_deinit(&stats->strings);
    at_health_deinit(&stats->health);
    at_vector_deinit(&stats->sources);
}

struct collector {
    struct at_stats *stats;
    struct at_session *session;
    enum at_detail detail;
    struct at_map copies; /* from the session's strings, by address, to the interned ones */
    bool failed;
};

static const char *intern(struct collector *collector, const char *text)
{
    if (!text)
        return NULL;
    const char *copy = at_strings_copy(&collector->stats->strings, &collector->copies, text);
    collector->failed |= !copy;
    return copy;
}

static struct at_measure measure_of(const struct at_stats *stats, const struct at_counts *counts,
                                    const struct at_spe_event *event)
{
    return (struct at_measure){
        .counts = *counts,
        .sampling_interval = event ? event->interval : 0,
        .basis = stats->totals.basis,
        .biased = at_event_is_biased(event),
        .used = true,
    };
}

static struct at_error *add_cell(struct collector *collector, const struct at_cell *cell,
                                 const struct at_group *group, const struct at_site *site)
{
    struct at_stats *stats = collector->stats;
    struct at_measure measure = measure_of(stats, &cell->counts, group->event);
    at_measure_add(&stats->totals, &measure);
    if (!cell->counts.branches && !cell->counts.instructions && !stats->each_instruction)
        return NULL;
    struct at_key key = {
        .dso = intern(collector, site->dso),
        .build_id = intern(collector, site->build_id),
        .symbol = intern(collector, site->function ? site->function->name : NULL),
        .file = intern(collector, site->file),
        .comm = intern(collector, group->who.comm),
        .address = site->address,
        .time = group->time,
        .line = site->line,
        .kind = at_kind_refine(cell->kind, site->opcode),
        .cpu = group->who.cpu,
        .pid = group->who.pid,
        .tid = group->who.tid,
        .el = group->who.el,
    };
    key = at_keys_project(&key, &stats->keys);
    struct at_stats_row *row = at_map_get(&stats->cells, &key);
    AT_TRY_ALLOC(row && !collector->failed);
    at_measure_add(&row->measure, &measure);
    uint32_t binary = cell->place.binary;
    return at_stats_add_binary(
        stats, &key, binary == AT_NO_BINARY ? NULL : &collector->session->binaries.items[binary]);
}

static struct at_error *add_profile(struct collector *collector, const struct at_profile *profile)
{
    struct at_site site = {0};
    const struct at_place *last = NULL;
    struct at_stats *stats = collector->stats;
    if (at_keys_have(&stats->keys, AT_COLUMN_ADDRESS))
        AT_TRY_ALLOC(at_map_reserve(&stats->cells, profile->cells.count));
    at_vector_for_each (cell, &profile->cells) {
        if (!last || last->offset != cell->place.offset || last->binary != cell->place.binary)
            AT_TRY(at_session_site(collector->session, cell->place, collector->detail, &site));
        last = &cell->place;
        if (site.selected)
            AT_TRY(add_cell(collector, cell, &profile->groups.items[cell->group], &site));
    }
    collector->stats->totals.counts.other_records += profile->unplaced_records;
    return NULL;
}

/* Even a capture that gave no branch decides whether the totals are biased, and their interval. */
static void add_events(struct at_stats *stats, const struct at_session *session)
{
    at_vector_for_each (stream, &session->capture->streams) {
        struct at_measure none = measure_of(stats, &(struct at_counts){0}, stream->spe);
        if (at_filter_keeps_id(session->options.filter, AT_DIM_CPU, stream->cpu))
            at_measure_add(&stats->totals, &none);
    }
}

/* NULL if there is nothing to say. */
static struct at_error *describe(struct at_stats *stats, const struct at_capture *capture,
                                 void (*append)(struct at_buffer *, const struct at_capture *),
                                 const char **ret)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    append(&text, capture);
    AT_TRY(at_buffer_check(&text));
    *ret = text.size ? at_strings_intern(&stats->strings, text.data, text.size) : NULL;
    return text.size && !*ret ? at_error_no_memory() : NULL;
}

static struct at_error *add_source(struct at_stats *stats, const struct at_capture *capture)
{
    const char *line, *models, *filters;
    AT_TRY(describe(stats, capture, at_describe_capture, &line));
    AT_TRY(describe(stats, capture, at_describe_models, &models));
    AT_TRY(describe(stats, capture, at_describe_filters, &filters));
    stats->models = !stats->sources.count || stats->models == models ? models : "several";
    stats->filters = !stats->sources.count || stats->filters == filters ? filters : "several";
    AT_TRY_ALLOC(at_vector_push(&stats->sources, line));
    return NULL;
}

static struct at_error *set_basis(struct at_stats *stats, const struct at_session *session)
{
    const struct at_capture *capture = session->capture;
    bool sampled = !at_session_gives(session, AT_GIVES_EXACT_COUNTS);
    if (stats->sources.count && sampled != (stats->totals.basis == AT_BASIS_SAMPLED))
        return at_error_with_hint(
            at_error_create("%s: SPE's samples and CoreSight's exact counts cannot be added up",
                            capture->name),
            "report on each kind by itself");
    if (stats->predictor && !at_session_gives(session, AT_GIVES_PATH))
        return at_error_with_hint(
            at_error_create("%s: %s has the core's own predictions, and no path to replay",
                            capture->name, session->source->title),
            "leave out --predictor");
    stats->totals.basis = sampled            ? AT_BASIS_SAMPLED
                          : stats->predictor ? AT_BASIS_MODELLED
                                             : AT_BASIS_TRACED;
    return NULL;
}

struct at_error *at_stats_add(struct at_stats *stats, struct at_session *session, bool named)
{
    AT_TRY(set_basis(stats, session));
    const struct at_filter *filter = session->options.filter;
    struct at_profile_request request = {
        .splits = at_keys_splits(&stats->keys),
        .interval = stats->interval,
        .each_instruction =
            stats->each_instruction ||
            (at_keys_have(&stats->keys, AT_COLUMN_FILE) && !at_keys_are_of_branches(&stats->keys)),
        .placeless = stats->placeless && !at_filter_has(filter, AT_DIM_DSO) &&
                     !at_filter_has(filter, AT_DIM_SYMBOL),
        .predictor = stats->predictor,
        .all_records = stats->each_instruction || !at_filter_is_empty(filter),
    };
    AT_AUTO(at_profile_deinit) struct at_profile profile = {0};
    AT_AUTO(at_pass_account_deinit) struct at_pass_account account = {0};
    AT_TRY(at_profile_init(&profile, session, &request, &account));

    struct collector collector = {
        .stats = stats,
        .session = session,
        .detail = at_keys_detail(&stats->keys),
        .copies = AT_COPIES_INIT,
    };
    bool had_interval = stats->totals.sampling_interval;
    struct at_error *error = add_profile(&collector, &profile);
    at_map_deinit(&collector.copies);
    AT_TRY(error);

    add_events(stats, session);
    if (named && had_interval && !stats->totals.sampling_interval)
        at_warn_unequal_intervals(&stats->health);
    AT_TRY(add_source(stats, session->capture));
    stats->filtered |= !at_filter_is_empty(filter);
    AT_TRY(at_health_add(&stats->health, session, &account, AT_CONCERN_RATES, named));
    return stats->for_page ? at_stats_add_series(stats, session) : NULL;
}
