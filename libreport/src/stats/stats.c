/* Adding captures to a report. The view counts them, and what is the same for all views is here. */
#include "report/stats.h"

#include "health/describe.h"
#include "stats/labels.h"
#include "support/text.h"

unsigned at_basis_traits(enum at_basis basis)
{
    static const unsigned traits[] = {
        [AT_BASIS_SAMPLED] = AT_HAS_MISSES,
        [AT_BASIS_TRACED] = AT_IS_EXACT | AT_IS_TRACED,
        [AT_BASIS_MODELLED] = AT_IS_EXACT | AT_IS_MODELLED | AT_HAS_MISSES,
    };
    return traits[basis] | AT_IS_UNWEIGHTED;
}

unsigned at_sampling_traits(const struct at_sampling *sampling)
{
    unsigned traits = at_basis_traits(sampling->basis);
    if (sampling->intervals == AT_INTERVALS_EQUAL)
        return traits;
    return (traits & ~(unsigned)AT_IS_UNWEIGHTED) | AT_IS_WEIGHTED;
}

struct at_value at_get_weight(const struct at_cell_ref *cell)
{
    return at_real(*(const double *)((const char *)cell->item + cell->column->argument));
}

struct at_error *at_stats_create(const struct at_stats_request *request, struct at_stats **ret)
{
    size_t size = request->view->counters.size;
    AT_AUTO_FREE struct at_sampling *totals = calloc(1, size);
    AT_TRY_ALLOC(totals && (*ret = malloc(sizeof(**ret))));
    **ret = (struct at_stats){
        .request = *request,
        .cell_keys = request->keys.set,
        .cells = {.key_size = sizeof(struct at_key), .entry_size = sizeof(struct at_key) + size},
        .totals = AT_TAKE(totals),
    };
    (*ret)->reference = (*ret)->cells;
    at_builds_init(&(*ret)->builds);
    return NULL;
}

static void deinit_cells(const struct at_counters_type *type, struct at_map *cells)
{
    if (type->deinit) {
        at_map_for_each_sized (struct at_stats_row, cell, cells)
            type->deinit(&cell->counters);
    }
    at_map_deinit(cells);
}

void at_stats_destroy(struct at_stats *stats)
{
    if (!stats)
        return;
    const struct at_view *view = stats->request.view;
    if (stats->own)
        view->destroy(stats->own);
    at_stats_destroy(stats->breakdown);
    if (view->counters.deinit)
        view->counters.deinit(stats->totals);
    free(stats->totals);
    deinit_cells(&view->counters, &stats->cells);
    deinit_cells(&view->counters, &stats->reference);
    at_vector_for_each (run, &stats->runs) {
        if (view->counters.deinit)
            view->counters.deinit(run->totals);
        free(run->totals);
        deinit_cells(&view->counters, &run->cells);
    }
    at_vector_deinit(&stats->runs);
    at_vector_deinit(&stats->terms);
    at_labels_destroy(stats->labels);
    at_builds_deinit(&stats->builds);
    at_strings_deinit(&stats->strings);
    at_health_deinit(&stats->health);
    at_vector_deinit(&stats->captures);
    free(stats);
}

static struct at_error *add_to_cell(const struct at_stats *stats, struct at_map *cells,
                                    const struct at_key *key, const void *counters)
{
    struct at_stats_row *cell = at_map_get(cells, key);
    AT_TRY_ALLOC(cell && stats->request.view->counters.merge(&cell->counters, counters));
    return NULL;
}

struct at_error *at_stats_count(struct at_stats *stats, const struct at_key *key,
                                const void *counters)
{
    const struct at_counters_type *type = &stats->request.view->counters;
    AT_TRY(add_to_cell(stats, &stats->cells, key, counters));
    AT_TRY_ALLOC(type->merge(stats->totals, counters));
    if (!stats->runs.count)
        return NULL;
    struct at_stats_run *run = at_vector_last(&stats->runs);
    AT_TRY_ALLOC(type->merge(run->totals, counters));
    return add_to_cell(stats, &run->cells, key, counters);
}

struct at_error *at_stats_count_reference(struct at_stats *stats, const struct at_key *key,
                                          const void *counters)
{
    AT_TRY(add_to_cell(stats, &stats->reference, key, counters));
    if (!stats->runs.count)
        return NULL;
    return add_to_cell(stats, &at_vector_last(&stats->runs)->cells, key, counters);
}

bool at_stats_is_reference(const struct at_stats *stats, const struct at_filter *filter,
                           const struct at_site *site)
{
    if (!stats->request.with_reference || site->selected)
        return false;
    const char *file_name = site->dso ? at_basename(site->dso) : NULL;
    return at_filter_keeps_name(filter, AT_DIM_DSO, site->dso, file_name);
}

struct at_sampling at_stats_sampling(const struct at_stats *stats, const struct at_spe_event *event)
{
    struct at_sampling sampling =
        at_sampling_of(event, at_event_biases(event, stats->request.view->concern));
    sampling.basis = stats->totals->basis;
    return sampling;
}

/* NULL if there is nothing to say. */
static struct at_error *describe(struct at_stats *stats, struct at_buffer *text, const char **ret)
{
    AT_TRY(at_buffer_check(text));
    *ret = NULL;
    if (text->size)
        AT_TRY_ALLOC(*ret = at_strings_intern(&stats->strings, text->data, text->size));
    text->size = 0;
    return NULL;
}

static struct at_error *add_description(struct at_stats *stats, const struct at_session *session,
                                        const struct at_pass_account *pass)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    const char *line, *models, *filters;
    at_describe_capture(&text, session->capture, pass->traced_cpus);
    AT_TRY(describe(stats, &text, &line));
    at_describe_models(&text, session->capture);
    AT_TRY(describe(stats, &text, &models));
    at_describe_filters(&text, session->capture);
    AT_TRY(describe(stats, &text, &filters));
    bool first = !stats->captures.count;
    stats->models = first || stats->models == models ? models : "several";
    stats->filters = first || stats->filters == filters ? filters : "several";
    AT_TRY_ALLOC(at_vector_push(&stats->captures, line));
    if (stats->runs.count) {
        at_vector_last(&stats->runs)->models = models;
        at_vector_last(&stats->runs)->filters = filters;
    }
    return NULL;
}

static struct at_error *describe_filter(struct at_stats *stats, const struct at_filter *filter)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    stats->filtered |= !at_filter_is_empty(filter);
    stats->terms.count = 0;
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        at_vector_for_each (term, &filter->terms[dimension]) {
            struct at_stats_term described = {.option = at_dimensions[dimension].filter};
            at_filter_append_term(&text, dimension, term);
            AT_TRY(describe(stats, &text, &described.value));
            AT_TRY_ALLOC(at_vector_push(&stats->terms, described));
        }
    }
    return NULL;
}

static struct at_error *begin_run(struct at_stats *stats, const struct at_capture *capture)
{
    struct at_stats_run run = {
        .name = at_strings_intern(&stats->strings, capture->name, strlen(capture->name)),
        .cells = {.key_size = stats->cells.key_size, .entry_size = stats->cells.entry_size},
        .cut_off = capture->recording.incomplete,
    };
    AT_TRY_ALLOC(run.name && at_vector_reserve(&stats->runs, stats->runs.count + 1));
    AT_TRY_ALLOC(run.totals = calloc(1, stats->request.view->counters.size));
    stats->runs.items[stats->runs.count++] = run;
    return NULL;
}

/* Even a capture that gave no sample decides the totals' bias and interval. */
static void add_sampling(const struct at_stats *stats, const struct at_session *session,
                         struct at_sampling *totals)
{
    at_vector_for_each (stream, &session->capture->streams) {
        struct at_sampling sampling = at_stats_sampling(stats, stream->spe);
        if (at_filter_keeps_id(session->options.filter, AT_DIM_CPU, stream->cpu))
            at_sampling_add(totals, &sampling);
    }
}

static void end_run(struct at_stats *stats, const struct at_session *session,
                    const struct at_pass_account *pass)
{
    struct at_stats_run *run = at_vector_last(&stats->runs);
    add_sampling(stats, session, run->totals);
    run->totals->basis = stats->totals->basis;
    run->lost_share = at_lost_share(session->capture, &pass->total);
}

static const struct at_binary *binary_of(const struct at_session *session, const struct at_key *key)
{
    at_vector_for_each (binary, &session->binaries) {
        if (binary->consulted && at_compare_strings(binary->path, key->dso) == 0 &&
            at_compare_strings(binary->build_id, key->build_id) == 0)
            return binary;
    }
    return NULL;
}

/* Telling functions of one name apart takes their binary, whichever view counted them. */
static struct at_error *add_builds(struct at_stats *stats, const struct at_session *session)
{
    at_stats_for_each (cell, stats) {
        struct at_build_name name = {cell->key.dso, cell->key.build_id};
        if (cell->key.symbol && !at_map_find(&stats->builds.list, &name))
            AT_TRY(at_builds_add(&stats->builds, &cell->key, binary_of(session, &cell->key)));
    }
    return NULL;
}

struct at_error *at_stats_add(struct at_stats *stats, struct at_session *session, bool named)
{
    const struct at_view *view = stats->request.view;
    stats->threads = session->options.threads;
    bool was_doubtful = stats->totals->intervals == AT_INTERVALS_DOUBTFUL;
    if (stats->request.keeps_runs)
        AT_TRY(begin_run(stats, session->capture));
    AT_AUTO(at_pass_account_deinit) struct at_pass_account pass = {0};
    AT_TRY(view->collect(stats, session, &pass));
    AT_TRY(add_builds(stats, session));
    add_sampling(stats, session, stats->totals);
    if (stats->request.keeps_runs)
        end_run(stats, session, &pass);
    if (!was_doubtful && stats->totals->intervals == AT_INTERVALS_DOUBTFUL)
        at_warn_unequal_intervals(&stats->health);
    AT_TRY(describe_filter(stats, session->options.filter));
    AT_TRY(add_description(stats, session, &pass));
    AT_TRY(at_health_add(&stats->health, session, &pass, view->concern, named));
    stats->cut_off = stats->health.cut_off;
    stats->lost_share = stats->health.lost_share;
    return NULL;
}
