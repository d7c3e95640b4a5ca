/* The memory view: loads and stores, with their miss rates and latencies. */
#include <math.h>

#include "report/numbers.h"
#include "views/accesses.h"
#include "views/latency.h"

enum cache {
    L1,
    LLC,
    TLB,
    CACHES,
};

static const struct {
    const char *title;
    uint64_t access, miss; /* its events */
} caches[CACHES] = {
    [L1] = {"L1", AT_EV_L1D_ACCESS, AT_EV_L1D_REFILL},
    [LLC] = {"LLC", AT_EV_LLC_ACCESS, AT_EV_LLC_MISS},
    [TLB] = {"TLB", AT_EV_TLB_ACCESS, AT_EV_TLB_WALK},
};

struct usage {
    struct at_sampling sampling;
    uint64_t loads, stores;
    struct at_trials misses[CACHES]; /* among the accesses */
    struct at_latencies latencies;   /* of the loads */
};

struct row {
    struct at_key key;
    struct usage usage;
};

static bool merge(void *to, const void *from)
{
    struct usage *sum = to;
    const struct usage *part = from;
    at_sampling_add(&sum->sampling, &part->sampling);
    sum->loads += part->loads;
    sum->stores += part->stores;
    for (enum cache cache = 0; cache < CACHES; cache++) {
        sum->misses[cache].events += part->misses[cache].events;
        sum->misses[cache].trials += part->misses[cache].trials;
    }
    return at_latencies_merge(&sum->latencies, &part->latencies);
}

static void deinit(void *usage)
{
    at_latencies_deinit(&((struct usage *)usage)->latencies);
}

static uint64_t count_accesses(const void *counters)
{
    const struct usage *usage = counters;
    return usage->loads + usage->stores;
}

static int rank(const void *left, const void *right)
{
    const struct usage *a = left, *b = right;
    int order = AT_COMPARE(b->latencies.total, a->latencies.total);
    order = order ?: AT_COMPARE(b->loads, a->loads);
    return order ?: AT_COMPARE(b->stores, a->stores);
}

struct collector {
    const struct at_stats *stats;
    struct at_map *rows; /* one for each worker, under the session's strings */
    unsigned workers;
    struct at_map copies;
};

static void collector_deinit(struct collector *collector)
{
    for (unsigned i = 0; collector->rows && i < collector->workers; i++) {
        at_map_for_each (struct row, row, &collector->rows[i])
            deinit(&row->usage);
        at_map_deinit(&collector->rows[i]);
    }
    free(collector->rows);
    at_map_deinit(&collector->copies);
}

static struct at_error *add_access(void *context, unsigned worker, const struct at_access *access)
{
    const struct collector *collector = context;
    const struct at_stats *stats = collector->stats;
    /* Only a load is served from somewhere. */
    if (access->store && stats->cell_keys & AT_DIM(DATA_SOURCE))
        return NULL;
    struct at_key key;
    AT_TRY(at_access_key(access, stats->cell_keys, &key));
    if (key.time != AT_TIME_UNKNOWN)
        key.time -= key.time % stats->request.interval;
    struct row *row = at_map_get(&collector->rows[worker], &key);
    AT_TRY_ALLOC(row);
    struct usage *usage = &row->usage;
    const struct at_record *record = access->record;
    struct at_sampling sampling = at_stats_sampling(stats, access->stream->spe);
    at_sampling_add(&usage->sampling, &sampling);
    usage->loads += !access->store;
    usage->stores += access->store;
    for (enum cache cache = 0; cache < CACHES; cache++) {
        usage->misses[cache].trials +=
            at_rec_saw(record, caches[cache].access | caches[cache].miss);
        usage->misses[cache].events += at_rec_saw(record, caches[cache].miss);
    }
    if (!access->store && at_rec_has(record, AT_REC_LATENCY))
        AT_TRY_ALLOC(at_latencies_add(&usage->latencies, record, access->stream->model));
    return NULL;
}

static struct at_error *collect(struct at_stats *stats, struct at_session *session,
                                struct at_pass_account *ret)
{
    unsigned workers = session->options.threads;
    AT_AUTO(collector_deinit)
    struct collector collector = {stats, calloc(workers, sizeof(struct at_map)), workers,
                                  AT_COPIES_INIT};
    AT_TRY_ALLOC(collector.rows);
    for (unsigned i = 0; i < workers; i++)
        collector.rows[i] = AT_MAP_INIT(struct at_key, struct row);
    enum at_detail detail = at_dimensions_detail(stats->cell_keys);
    AT_TRY(at_session_accesses(session, detail, add_access, &collector, ret));
    uint64_t before = count_accesses(stats->totals);
    for (unsigned i = 0; i < workers; i++) {
        at_map_for_each (struct row, row, &collector.rows[i]) {
            AT_TRY_ALLOC(at_key_intern(&row->key, &stats->strings, &collector.copies));
            AT_TRY(at_stats_count(stats, &row->key, &row->usage));
            deinit(&row->usage);
        }
        at_map_deinit(&collector.rows[i]);
    }
    at_check_accesses(stats, session, before, count_accesses(stats->totals));
    return NULL;
}

/* The context is missing while rows are sorted. */
static struct at_value get_stores(const struct at_cell_ref *cell)
{
    const struct at_stats *stats = cell->column->context;
    bool counted = !stats || !(stats->cell_keys & AT_DIM(DATA_SOURCE));
    return at_count_if(counted, ((const struct usage *)cell->item)->stores);
}

static double miss_rate(const struct usage *usage, unsigned cache)
{
    return at_sampling_rate(&usage->sampling, usage->misses[cache]).value;
}

static struct at_value get_miss_rate(const struct at_cell_ref *cell)
{
    return at_real(miss_rate(cell->item, cell->column->argument));
}

static struct at_value get_latency_share(const struct at_cell_ref *cell)
{
    const struct at_stats *stats = cell->column->context;
    const struct usage *part = cell->item, *whole = (const void *)stats->totals;
    return at_share(part->latencies.total, part->latencies.count ? whole->latencies.total : 0);
}

static struct at_value get_interval(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_stats *)cell->column->context)->totals->interval);
}

#define COUNT(member) AT_MEMBER(COUNT, struct usage, member)
#define LATENCIES .offset = offsetof(struct usage, latencies)

#define CACHE_COLUMNS(prefix, cache)                                                               \
    {prefix "_accesses", COUNT(misses[cache].trials)},                                             \
        {prefix "_misses", COUNT(misses[cache].events), .sorts = true},                            \
    {                                                                                              \
        prefix "_miss_rate", #cache " miss", AT_LOOK_SHARE, get_miss_rate,                         \
            .argument = (cache), .sorts = true, .long_title = #cache " miss rate", .rank = 3       \
    }

#define PERCENTILE_COLUMNS(percent)                                                                \
    {"latency_p" #percent,                                                                         \
     "p" #percent,                                                                                 \
     AT_LOOK_COUNT,                                                                                \
     at_get_percentile,                                                                            \
     LATENCIES,                                                                                    \
     .argument = (percent),                                                                        \
     .sorts = true,                                                                                \
     .partner = "latency_p" #percent "_at_least",                                                  \
     .long_title = "latency p" #percent,                                                           \
     .rank = 1},                                                                                   \
    {                                                                                              \
        "latency_p" #percent "_at_least", .get = at_get_percentile_is_bound, LATENCIES,            \
                                          .argument = (percent)                                    \
    }

static const struct at_column columns[] = {
    {"loads", "loads", AT_LOOK_COUNT, COUNT(loads), .sorts = true, .rank = 2},
    {"stores", "stores", AT_LOOK_COUNT, get_stores, .sorts = true, .rank = 2, .optional = true},
    CACHE_COLUMNS("l1", L1),
    CACHE_COLUMNS("llc", LLC),
    CACHE_COLUMNS("tlb", TLB),
    {"latency_total", .get = at_get_total_latency, LATENCIES, .sorts = true},
    {"latency_share", "latency", AT_LOOK_SHARE, get_latency_share, .only = AT_FOR_PEOPLE,
     .long_title = "share of latency"},
    PERCENTILE_COLUMNS(50),
    PERCENTILE_COLUMNS(90),
    PERCENTILE_COLUMNS(99),
    {"latency_samples", COUNT(latencies.count)},
    {"latency_saturated", COUNT(latencies.saturated)},
    {"biased", AT_MEMBER(BOOL, struct at_sampling, biased)},
    {"sampling_interval", .get = get_interval},
    {0},
};

static struct at_short_text format_percentile(const struct usage *usage, unsigned percent)
{
    struct at_percentile value = at_latencies_percentile(&usage->latencies, percent);
    return at_format_short("%s%s", value.at_least ? ">=" : "", at_format_count(value.cycles).text);
}

static void write_counts(const struct at_stats *stats, struct at_writer *writer,
                         const struct usage *totals)
{
    const char *line = at_writer_printf(writer, "%s load%s", at_format_count(totals->loads).text,
                                        at_plural(totals->loads));
    at_write_figure(writer, "Loads", at_format_count(totals->loads).text, "sampled and retired");
    if (!(stats->cell_keys & AT_DIM(DATA_SOURCE))) {
        line = at_writer_printf(writer, "%s, %s store%s", line,
                                at_format_count(totals->stores).text, at_plural(totals->stores));
        at_write_figure(writer, "Stores", at_format_count(totals->stores).text, NULL);
    }
    for (enum cache cache = 0; cache < CACHES; cache++) {
        if (isnan(miss_rate(totals, cache)))
            continue;
        struct at_short_text rate = at_format_percent(miss_rate(totals, cache));
        line = at_writer_printf(writer, "%s, %s miss %s", line, caches[cache].title, rate.text);
        at_write_figure(writer, at_format_short("%s miss rate", caches[cache].title).text,
                        rate.text, "of its accesses");
    }
    at_write_prose(writer, AT_ROLE_DETAIL, "%s", line);
}

static struct at_error *summarise(struct at_stats *stats, struct at_writer *writer)
{
    const struct usage *totals = (const void *)stats->totals;
    writer->tone = totals->sampling.biased ? AT_TONE_UNSURE : AT_TONE_PLAIN;
    if (!totals->latencies.count)
        at_write_prose(writer, AT_ROLE_VERDICT,
                       totals->loads ? "No load latencies recorded" : "No loads recorded");
    else
        at_write_prose(writer, AT_ROLE_VERDICT,
                       "Load latency %s cycles at the median, %s at p90, %s at p99",
                       format_percentile(totals, 50).text, format_percentile(totals, 90).text,
                       format_percentile(totals, 99).text);
    write_counts(stats, writer, totals);
    if (totals->sampling.biased)
        at_write_prose(
            writer, AT_ROLE_CAVEAT,
            "No miss rates: a recording filter biased the samples, and so the latencies");
    uint64_t saturated = totals->latencies.saturated;
    if (saturated)
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "The latency counter saturated in %s load%s; >= means at least",
                       at_format_count(saturated).text, at_plural(saturated));
    struct at_columns bound = {0};
    at_columns_bind(&bound, columns, (struct at_binding){.context = stats});
    at_write_row(writer, AT_SHAPE_RECORD, NULL, AT_COLUMNS(AT_DATUM("view", at_text("memory"))),
                 NULL);
    at_write_row(writer, AT_SHAPE_RECORD, "totals", bound.items, totals);
    return NULL;
}

const struct at_view at_memory_view = {
    .name = "memory",
    .scopes = 1U << AT_OF_CONTEXT | 1U << AT_OF_CODE | 1U << AT_OF_ACCESS,
    .concern = AT_CONCERN_MEMORY,
    .counters = {sizeof(struct usage), merge, deinit, count_accesses, rank},
    .columns = columns,
    .collect = collect,
    .summarise = summarise,
};
