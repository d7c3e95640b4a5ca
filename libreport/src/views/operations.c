/* The operations view: a profile of every retired operation, with its latency and its misses. */
#include "views/operations.h"

#include "sample/profile.h"

static bool merge(void *to, const void *from)
{
    struct at_operation_counters *sum = to;
    const struct at_operation_counters *part = from;
    at_sampling_add(&sum->sampling, &part->sampling);
    at_operation_measures_add(&sum->counts, &part->counts);
    for (enum at_operation_measure measure = 0; measure < AT_OPERATION_MEASURES; measure++)
        sum->weights[measure] += part->weights[measure];
    return true;
}

static uint64_t count_operations(const void *counters)
{
    return ((const struct at_operation_counters *)counters)->counts.of[AT_OPERATIONS];
}

static int rank(const void *left, const void *right)
{
    const struct at_operation_counters *a = left, *b = right;
    int order = AT_COMPARE(b->weights[AT_OPERATIONS], a->weights[AT_OPERATIONS]);
    return order ?: AT_COMPARE(b->weights[AT_LATENCY], a->weights[AT_LATENCY]);
}

struct collector {
    struct at_stats *stats;
    struct at_map copies; /* from the session's strings, by address, to the interned ones */
    struct at_site site;
};

static struct at_error *add_cell(struct collector *collector, const struct at_operation_cell *cell,
                                 const struct at_group *group)
{
    struct at_stats *stats = collector->stats;
    struct at_operation_counters counters = {at_stats_sampling(stats, group->event),
                                             .counts = *cell->measures};
    double weight = at_sampling_weight(&counters.sampling);
    for (enum at_operation_measure measure = 0; measure < AT_OPERATION_MEASURES; measure++)
        counters.weights[measure] = weight * (double)counters.counts.of[measure];

    struct at_key key = AT_UNKNOWN_KEY;
    at_site_fill_key(&collector->site, &key);
    at_group_fill_key(group, &key);
    at_operation_fill_key(cell->type, &key);
    at_key_project(&key, stats->cell_keys);
    AT_TRY_ALLOC(at_key_intern(&key, &stats->strings, &collector->copies));
    return at_stats_count(stats, &key, &counters);
}

static struct at_error *add_profile(struct collector *collector, struct at_session *session,
                                    const struct at_profile *profile)
{
    enum at_detail detail = at_dimensions_detail(collector->stats->cell_keys);
    AT_TRY(at_profile_preload(profile, session, detail));
    const struct at_place *last = NULL;
    at_vector_for_each (cell, &profile->operations) {
        if (!last || last->offset != cell->place.offset || last->binary != cell->place.binary)
            AT_TRY(at_session_site(session, cell->place, detail, &collector->site));
        last = &cell->place;
        if (collector->site.selected)
            AT_TRY(add_cell(collector, cell, &profile->groups.items[cell->group]));
    }
    return NULL;
}

static struct at_error *collect(struct at_stats *stats, struct at_session *session,
                                struct at_pass_account *ret)
{
    if (!at_session_gives(session, AT_GIVES_OPERATIONS))
        return at_error_with_hint(
            at_error_create("%s: %s has no sampled operations and no latencies",
                            session->capture->name, session->source->title),
            "for a CoreSight trace, `armtrace stats --view calls` shows what each function cost");
    if (stats->request.usual_keys)
        stats->cell_keys |= AT_BY_OP;
    if (stats->request.with_charts && stats->cell_keys & AT_DIM(SYMBOL))
        stats->cell_keys |= AT_BY_INSTRUCTION;
    struct at_profile_request wanted = {
        .splits = stats->cell_keys,
        .interval = stats->request.interval,
        .by_function = at_dimensions_fit_function(stats->cell_keys),
        .operations = true,
    };
    AT_AUTO(at_profile_deinit) struct at_profile profile = {0};
    AT_TRY(at_profile_init(&profile, session, &wanted, ret));
    struct collector collector = {stats, .copies = AT_COPIES_INIT};
    struct at_error *error = add_profile(&collector, session, &profile);
    at_map_deinit(&collector.copies);
    return error;
}

static struct at_error *write_tables(struct at_stats *stats, struct at_writer *writer)
{
    const struct at_stats_request *request = &stats->request;
    struct at_section rows = {.name = "rows"};
    if (request->usual_keys) {
        struct at_section mix = {.title = "Types of operation", .only = AT_FOR_PEOPLE};
        AT_TRY(at_stats_write_table(stats, writer, mix, at_keys_of(AT_BY_OP),
                                    (struct at_selection){0}));
        rows.title = "Functions";
    }
    AT_TRY(at_stats_write_table(stats, writer, rows, request->keys, request->selection));
    struct at_section finest = {.title = "Hot instructions", .only = AT_FOR_PAGES};
    if (!request->usual_keys)
        return NULL;
    return at_stats_write_table(stats, writer, finest, at_keys_of(AT_BY_INSTRUCTION),
                                request->selection);
}

const struct at_view at_operation_view = {
    .name = "operations",
    .scopes = 1U << AT_OF_CONTEXT | 1U << AT_OF_CODE | 1U << AT_OF_OPERATION,
    .samples = "operations",
    .concern = AT_CONCERN_OPERATIONS,
    .counters = {sizeof(struct at_operation_counters), merge, NULL, count_operations, rank},
    .columns = at_operation_columns,
    .collect = collect,
    .summarise = at_operations_summarise,
    .write_tables = write_tables,
    .finest_keys = AT_BY_FUNCTION,
};
