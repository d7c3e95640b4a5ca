/*
 * Keys of the code and the context come from a profile, which looks each place up once. Keys of the
 * data can differ for each access, so those are worked out record by record.
 */
#include "views/memory_counts.h"

#include "sample/memory.h"
#include "sample/profile.h"

struct row {
    struct at_key key;
    struct at_memory_counts counts;
};

/* What one worker counted of one SPE event, under the session's strings and without weights. */
struct tally {
    const struct at_spe_event *event;
    struct at_map cells, reference;
};

struct collector {
    struct at_stats *stats;
    struct at_session *session;
    at_memory_counts_fn *add;
    struct at_memory_counts cell_counts; /* reused for each cell of a profile */
    struct tally *tallies;               /* `events` of them for each worker */
    size_t events, tally_count;
    struct at_map copies;
    struct at_map binaries; /* of struct named_binary */
};

/* A key's strings are its binary's own until they are interned. */
struct named_binary {
    struct binary_name {
        const char *path, *build_id;
    } name;
    const struct at_binary *binary;
};

static void deinit_rows(struct at_map *rows)
{
    at_map_for_each (struct row, row, rows)
        at_latencies_deinit(&row->counts.latencies);
    at_map_deinit(rows);
}

static void collector_deinit(struct collector *collector)
{
    for (size_t i = 0; collector->tallies && i < collector->tally_count; i++) {
        deinit_rows(&collector->tallies[i].cells);
        deinit_rows(&collector->tallies[i].reference);
    }
    free(collector->tallies);
    at_latencies_deinit(&collector->cell_counts.latencies);
    at_map_deinit(&collector->copies);
    at_map_deinit(&collector->binaries);
}

static struct at_error *add_access(void *context, unsigned worker, const struct at_access *access)
{
    const struct collector *collector = context;
    const struct at_stats *stats = collector->stats;
    /* Only a load is served from somewhere. */
    if (access->store && stats->cell_keys & AT_DIM(DATA_SOURCE))
        return NULL;
    bool is_reference = !access->site->selected;
    if (is_reference &&
        !at_stats_is_reference(stats, collector->session->options.filter, access->site))
        return NULL;
    struct at_key key;
    AT_TRY(at_access_key(access, stats->cell_keys, &key));
    if (key.time != AT_TIME_UNKNOWN)
        key.time -= key.time % stats->request.interval;
    struct tally *tally = &collector->tallies[worker * collector->events];
    while (tally->event != access->stream->spe)
        tally++;
    struct row *row = at_map_get(is_reference ? &tally->reference : &tally->cells, &key);
    AT_TRY_ALLOC(row);
    const struct at_record *record = access->record;
    at_access_counts_add_record(&row->counts.accesses, record);
    if (!access->store && at_rec_has(record, AT_REC_LATENCY))
        AT_TRY_ALLOC(at_latencies_add(&row->counts.latencies, record, access->stream->model));
    return NULL;
}

static struct at_error *index_binaries(struct collector *collector)
{
    at_vector_for_each (binary, &collector->session->binaries) {
        struct binary_name name = {binary->path, binary->build_id};
        struct named_binary *entry = at_map_get(&collector->binaries, &name);
        AT_TRY_ALLOC(entry);
        if (!entry->binary || binary->consulted)
            entry->binary = binary;
    }
    return NULL;
}

static struct at_error *add_row(struct collector *collector, struct row *row,
                                const struct at_spe_event *event, bool is_reference)
{
    struct at_stats *stats = collector->stats;
    struct binary_name name = {row->key.dso, row->key.build_id};
    AT_TRY_ALLOC(at_key_intern(&row->key, &stats->strings, &collector->copies));
    AT_TRY(collector->add(stats, &row->key, event, &row->counts, is_reference));
    at_latencies_deinit(&row->counts.latencies);
    if (!(stats->cell_keys & AT_DIM(ADDRESS)))
        return NULL;
    const struct named_binary *found = at_map_find(&collector->binaries, &name);
    return at_builds_add(&stats->builds, &row->key, found ? found->binary : NULL);
}

static struct at_error *add_tally(struct collector *collector, struct tally *tally,
                                  bool is_reference)
{
    struct at_map *rows = is_reference ? &tally->reference : &tally->cells;
    at_map_for_each (struct row, row, rows)
        AT_TRY(add_row(collector, row, tally->event, is_reference));
    at_map_deinit(rows);
    return NULL;
}

static struct at_error *add_rows(struct collector *collector)
{
    AT_TRY(index_binaries(collector));
    for (size_t i = 0; i < collector->tally_count; i++) {
        AT_TRY(add_tally(collector, &collector->tallies[i], false));
        AT_TRY(add_tally(collector, &collector->tallies[i], true));
    }
    return NULL;
}

/* Each worker's last tally is for streams without an event, such as raw buffers. */
static struct at_error *make_tallies(struct collector *collector)
{
    const struct at_capture *capture = collector->session->capture;
    collector->events = capture->spe_events.count + 1;
    collector->tally_count = collector->events * collector->session->options.threads;
    AT_TRY_ALLOC(collector->tallies = calloc(collector->tally_count, sizeof(struct tally)));
    const struct at_map empty = AT_MAP_INIT(struct at_key, struct row);
    for (size_t i = 0; i < collector->tally_count; i++) {
        size_t index = i % collector->events;
        const struct at_spe_event *event =
            index < capture->spe_events.count ? &capture->spe_events.items[index] : NULL;
        collector->tallies[i] = (struct tally){event, empty, empty};
    }
    return NULL;
}

static struct at_error *count_each_access(struct collector *collector, struct at_pass_account *ret)
{
    struct at_session *session = collector->session;
    AT_TRY(make_tallies(collector));
    enum at_detail detail = at_dimensions_detail(collector->stats->cell_keys);
    if (collector->stats->request.with_reference)
        AT_TRY(at_session_accesses_of_all_code(session, detail, add_access, collector, ret));
    else
        AT_TRY(at_session_accesses(session, detail, add_access, collector, ret));
    return add_rows(collector);
}

static struct at_error *add_cell(struct collector *collector, const struct at_access_cell *cell,
                                 const struct at_group *group, const struct at_site *site)
{
    struct at_stats *stats = collector->stats;
    struct at_key key = AT_UNKNOWN_KEY;
    at_site_fill_key(site, &key);
    at_group_fill_key(group, &key);
    at_key_project(&key, stats->cell_keys);
    AT_TRY_ALLOC(at_key_intern(&key, &stats->strings, &collector->copies));

    struct at_memory_counts *counts = &collector->cell_counts;
    counts->accesses = *cell->counts;
    AT_TRY_ALLOC(at_latencies_set(&counts->latencies, cell->latencies, cell->latency_count));
    AT_TRY(collector->add(stats, &key, group->event, counts, !site->selected));
    if (!(stats->cell_keys & AT_DIM(ADDRESS)))
        return NULL;
    uint32_t binary = cell->place.binary;
    const struct at_binary *binaries = collector->session->binaries.items;
    return at_builds_add(&stats->builds, &key, binary == AT_NO_BINARY ? NULL : &binaries[binary]);
}

static struct at_error *count_by_place(struct collector *collector, struct at_pass_account *ret)
{
    struct at_stats *stats = collector->stats;
    struct at_session *session = collector->session;
    struct at_profile_request wanted = {
        .splits = stats->cell_keys,
        .interval = stats->request.interval,
        .by_function = at_dimensions_fit_function(stats->cell_keys),
        .accesses = true,
    };
    AT_AUTO(at_profile_deinit) struct at_profile profile = {0};
    AT_TRY(at_profile_init(&profile, session, &wanted, ret));
    enum at_detail detail = at_dimensions_detail(stats->cell_keys);
    AT_TRY(at_profile_preload(&profile, session, detail));
    if (stats->cell_keys & AT_DIM(ADDRESS) && !at_filter_has_code(session->options.filter))
        AT_TRY_ALLOC(
            at_map_prepare(&stats->cells, profile.accesses.count, session->options.threads));

    struct at_site site;
    const struct at_place *last = NULL;
    at_vector_for_each (cell, &profile.accesses) {
        if (!last || last->offset != cell->place.offset || last->binary != cell->place.binary)
            AT_TRY(at_session_site(session, cell->place, detail, &site));
        last = &cell->place;
        if (site.selected || at_stats_is_reference(stats, session->options.filter, &site))
            AT_TRY(add_cell(collector, cell, &profile.groups.items[cell->group], &site));
    }
    return NULL;
}

struct at_error *at_memory_count(struct at_stats *stats, struct at_session *session,
                                 at_memory_counts_fn *add, struct at_pass_account *ret_account)
{
    AT_AUTO(collector_deinit)
    struct collector collector = {stats, session, add, .copies = AT_COPIES_INIT,
                                  .binaries = AT_MAP_INIT(struct binary_name, struct named_binary)};
    /* The pass over each access is also the one that explains a trace without any. */
    bool has_data_keys = at_dimensions_of_scope(stats->cell_keys, AT_OF_ACCESS);
    if (has_data_keys || !at_session_gives(session, AT_GIVES_MEMORY))
        return count_each_access(&collector, ret_account);
    return count_by_place(&collector, ret_account);
}
