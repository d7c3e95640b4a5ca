/* The branch view: how often branches ran, were taken and missed. */
#include "views/branches.h"

#include "stats/saved.h"

enum {
    TIME_STEPS = 60 /* of a chart, at most */
};

static uint64_t count_branches(const void *counters)
{
    return ((const struct at_branch_counters *)counters)->counts.branches;
}

static struct at_trials count_misses(const void *counters)
{
    const struct at_counts *counts = &((const struct at_branch_counters *)counters)->counts;
    return (struct at_trials){counts->misses, counts->branches};
}

static struct at_weights weigh_misses(const void *counters)
{
    return ((const struct at_branch_counters *)counters)->weights;
}

static double weigh_branches(const void *counters)
{
    return weigh_misses(counters).trials;
}

static int rank(const void *left, const void *right)
{
    struct at_weights a = weigh_misses(left), b = weigh_misses(right);
    return AT_COMPARE(b.events, a.events) ?: AT_COMPARE(b.trials, a.trials);
}

static struct at_error *set_basis(struct at_stats *stats, const struct at_session *session)
{
    const char *name = session->capture->name;
    bool exact = at_session_gives(session, AT_GIVES_EXACT_COUNTS);
    if (stats->captures.count && exact != (stats->totals->basis != AT_BASIS_SAMPLED))
        return at_error_with_hint(
            at_error_create("%s: SPE's samples and CoreSight's exact counts cannot be added up",
                            name),
            "report on the SPE and CoreSight captures separately");
    if (stats->request.predictor && !at_session_gives(session, AT_GIVES_PATH))
        return at_error_with_hint(
            at_error_create("%s: --predictor needs a CoreSight trace to replay; SPE already "
                            "records the core's own mispredictions",
                            name),
            "leave out --predictor");
    if (exact)
        stats->totals->basis = stats->request.predictor ? AT_BASIS_MODELLED : AT_BASIS_TRACED;
    return NULL;
}

struct collector {
    struct at_stats *stats;
    struct at_session *session;
    struct at_map copies; /* from the session's strings, by address, to the interned ones */
    struct at_site site;
    bool has_build; /* of this binary */
    uint32_t binary;
};

static struct at_error *add_cell(struct collector *collector, const struct at_cell *cell,
                                 const struct at_group *group)
{
    struct at_stats *stats = collector->stats;
    struct at_branch_counters counters =
        at_branches_weigh(at_stats_sampling(stats, group->event), cell->counts);
    bool selected = collector->site.selected;
    if (!selected && !cell->counts.branches)
        return NULL;
    if (!cell->counts.branches && !cell->counts.instructions && !stats->request.each_instruction) {
        at_branches_merge(stats->totals, &counters);
        return NULL;
    }
    struct at_key key = AT_UNKNOWN_KEY;
    at_site_fill_key(&collector->site, &key);
    at_group_fill_key(group, &key);
    key.kind = at_kind_refine(cell->kind, collector->site.opcode);
    at_key_project(&key, stats->cell_keys);
    AT_TRY_ALLOC(at_key_intern(&key, &stats->strings, &collector->copies));
    if (selected)
        AT_TRY(at_stats_count(stats, &key, &counters));
    else
        AT_TRY(at_stats_count_reference(stats, &key, &counters));
    uint32_t binary = cell->place.binary;
    /* Cells come in the order of their binaries. */
    if (collector->has_build && binary == collector->binary)
        return NULL;
    collector->has_build = true;
    collector->binary = binary;
    const struct at_binary *binaries = collector->session->binaries.items;
    return at_builds_add(&stats->builds, &key, binary == AT_NO_BINARY ? NULL : &binaries[binary]);
}

static struct at_error *add_profile(struct collector *collector, const struct at_profile *profile)
{
    struct at_stats *stats = collector->stats;
    const struct at_filter *filter = collector->session->options.filter;
    enum at_detail detail = at_dimensions_detail(stats->cell_keys);
    unsigned threads = collector->session->options.threads;
    if (stats->cell_keys & AT_DIM(ADDRESS) && !at_filter_has_code(filter))
        AT_TRY_ALLOC(at_map_prepare(&stats->cells, profile->cells.count, threads));
    /* A baseline's identities need inline stacks, although its keys do not. */
    AT_TRY(at_profile_preload(profile, collector->session,
                              stats->request.is_baseline ? AT_DETAIL_INLINED : detail));
    const struct at_place *last = NULL;
    at_vector_for_each (cell, &profile->cells) {
        if (!last || last->offset != cell->place.offset || last->binary != cell->place.binary)
            AT_TRY(at_session_site(collector->session, cell->place, detail, &collector->site));
        last = &cell->place;
        if (collector->site.selected || at_stats_is_reference(stats, filter, &collector->site))
            AT_TRY(add_cell(collector, cell, &profile->groups.items[cell->group]));
    }
    ((struct at_branch_counters *)stats->totals)->counts.other_records += profile->unplaced_records;
    return NULL;
}

/* Unless `all_records`, the operations that are not branches are in no cell, but in the account. */
static void add_other_operations(struct at_stats *stats, const struct at_session *session,
                                 const struct at_pass_account *account, bool all_records)
{
    struct at_branch_counters *totals = (void *)stats->totals;
    totals->lacks_operations |= !at_session_gives(session, AT_GIVES_OPERATIONS);
    for (size_t i = 0; i < session->capture->streams.count; i++) {
        const struct at_stream *stream = &session->capture->streams.items[i];
        if (at_filter_keeps_id(session->options.filter, AT_DIM_CPU, stream->cpu))
            totals->lacks_operations |= at_event_biases(stream->spe, AT_CONCERN_OPERATIONS);
        uint64_t others = all_records ? 0 : account->streams.items[i].other_operations;
        totals->other_weight += at_stream_weight(stream) * (double)others;
    }
}

/* The least of 1, 2, 5, 10, 20 and so on that needs no more steps than a chart has. */
static uint64_t round_interval(struct at_window times)
{
    uint64_t wanted = (times.end - times.start) / TIME_STEPS, interval = 1;
    for (unsigned step = 0; interval < wanted; step++)
        interval = step % 3 == 1 ? interval / 2 * 5 : 2 * interval;
    return interval;
}

/* Counts by CPU and time take a pass of their own: by branch as well, there would be too many. */
static struct at_error *add_series(struct at_stats *stats, struct at_session *session)
{
    struct at_window times = session->capture->recording.times;
    struct at_stats_request request = {
        .view = stats->request.view,
        .keys = at_keys_of(times.end ? AT_DIM(CPU) | AT_DIM(TIME) : AT_DIM(CPU)),
        .interval = stats->request.interval ?: round_interval(times),
        .predictor = stats->request.predictor,
        .placeless = true,
    };
    struct at_stats *series = stats->own;
    if (!series)
        AT_TRY(at_stats_create(&request, &series));
    stats->own = series;
    return at_stats_add(series, session, false);
}

static void destroy_series(void *series)
{
    at_stats_destroy(series);
}

static struct at_error *collect(struct at_stats *stats, struct at_session *session,
                                struct at_pass_account *ret)
{
    const struct at_stats_request *request = &stats->request;
    const struct at_filter *filter = session->options.filter;
    AT_TRY(set_basis(stats, session));
    /* Rows by source count each instruction in its own line, which cells by branch cannot. */
    bool by_source = request->keys.set & AT_BY_ANY_LINE && !(request->keys.set & AT_DIM(KIND));
    if (request->with_charts && !by_source)
        stats->cell_keys |= AT_BY_BRANCH;
    bool filters_code = at_filter_has(filter, AT_DIM_DSO) || at_filter_has(filter, AT_DIM_SYMBOL);
    struct at_profile_request wanted = {
        .splits = at_dimensions_of_scope(stats->cell_keys, AT_OF_CONTEXT),
        .interval = request->interval,
        .each_instruction = request->each_instruction || by_source,
        .placeless = request->placeless && !filters_code,
        .predictor = request->predictor,
        .all_records = request->each_instruction || !at_filter_is_empty(filter),
    };
    AT_AUTO(at_profile_deinit) struct at_profile profile = {0};
    AT_TRY(at_profile_init(&profile, session, &wanted, ret));
    add_other_operations(stats, session, ret, wanted.all_records);
    struct collector collector = {stats, session, .copies = AT_COPIES_INIT};
    struct at_error *error = add_profile(&collector, &profile);
    at_map_deinit(&collector.copies);
    return error ?: request->with_charts ? add_series(stats, session) : NULL;
}

#define WEIGHT(member) AT_MEMBER(REAL, struct at_branch_counters, member)

static const struct at_column saved_weights[] = {
    {"branches", WEIGHT(weights.trials)},
    {"misses", WEIGHT(weights.events)},
    {"taken", WEIGHT(taken_weight)},
    {"branches_squared", WEIGHT(squares.trials)},
    {"misses_squared", WEIGHT(squares.events)},
    {0},
};

/* Of the totals, this takes only what no row has. */
static struct at_error *load(const struct json_t *row, bool is_total, void *ret_counters)
{
    const uint64_t missing = UINT64_MAX;
    struct at_sampling sampling = at_saved_sampling(row);
    struct at_counts counts = {.branches = at_saved_count(row, "branches", missing),
                               .misses = at_saved_count(row, "misses", missing),
                               .taken = at_saved_count(row, "taken", missing)};
    if (counts.misses == missing) {
        bool modelled = at_saved_count(row, "modelled_misses", missing) != missing;
        sampling.basis = modelled ? AT_BASIS_MODELLED : AT_BASIS_TRACED;
        counts.misses = at_saved_count(row, "modelled_misses", 0);
    }
    if (counts.branches > AT_LARGEST_SAVED_COUNT ||
        AT_MAX(counts.misses, counts.taken) > counts.branches)
        return at_error_create("'branches', 'misses' and 'taken' are missing or impossible");
    if (is_total)
        counts = (struct at_counts){.ranges = at_saved_count(row, "ranges", 0),
                                    .instructions = at_saved_count(row, "instructions", 0)};
    *(struct at_branch_counters *)ret_counters = at_branches_weigh(sampling, counts);
    return NULL;
}

const struct at_view at_branch_view = {
    .name = "branch",
    .scopes = 1U << AT_OF_CONTEXT | 1U << AT_OF_CODE | 1U << AT_OF_BRANCH,
    .samples = "branches",
    .concern = AT_CONCERN_RATES,
    .counters = {sizeof(struct at_branch_counters), at_branches_merge, NULL, count_branches, rank},
    .columns = at_branch_columns,
    .collect = collect,
    .summarise = at_branches_summarise,
    .write_tables = at_branches_write_tables,
    .destroy = destroy_series,
    .metrics =
        (const struct at_metric[]){
            {"branch", "misses", "misses", "branches", count_misses, weigh_misses}, {0}},
    .finest_keys = AT_BY_BRANCH,
    .exact_counts = (const char *const[]){"branches", "taken", NULL},
    .saved_counts = (const char *const[]){"branches", "misses", "modelled_misses", "taken",
                                          "ranges", "instructions", NULL},
    .saved_weights = saved_weights,
    .weigh = weigh_branches,
    .load = load,
};
