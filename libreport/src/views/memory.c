/* The memory view: loads and stores, with their miss rates and latencies. */
#include <math.h>

#include "report/numbers.h"
#include "stats/saved.h"
#include "views/accesses.h"
#include "views/memory_counts.h"

static const struct {
    const char *title;
    const char *accesses, *misses; /* its columns */
} caches[AT_CACHES] = {
    [AT_CACHE_L1] = {"L1", "l1_accesses", "l1_misses"},
    [AT_CACHE_LLC] = {"LLC", "llc_accesses", "llc_misses"},
    [AT_CACHE_TLB] = {"TLB", "tlb_accesses", "tlb_misses"},
};

struct usage {
    struct at_sampling sampling;
    uint64_t loads, stores;
    uint64_t named; /* those of both whose field is known, if rows go by field */
    struct at_trials misses[AT_CACHES]; /* among the accesses */
    struct at_latencies latencies;      /* of the loads */
    double load_weight, store_weight;
    struct at_weights weights[AT_CACHES];
};

/* Completes counts whose samples have one interval. */
static void weigh(struct usage *usage, struct at_sampling sampling)
{
    double weight = at_sampling_weight(&sampling);
    usage->sampling = sampling;
    usage->load_weight = weight * (double)usage->loads;
    usage->store_weight = weight * (double)usage->stores;
    for (enum at_cache cache = 0; cache < AT_CACHES; cache++)
        usage->weights[cache] = at_weights_of(usage->misses[cache], weight);
    at_latencies_weigh(&usage->latencies, weight);
}

static bool merge(void *to, const void *from)
{
    struct usage *sum = to;
    const struct usage *part = from;
    at_sampling_add(&sum->sampling, &part->sampling);
    sum->loads += part->loads;
    sum->stores += part->stores;
    sum->named += part->named;
    sum->load_weight += part->load_weight;
    sum->store_weight += part->store_weight;
    for (enum at_cache cache = 0; cache < AT_CACHES; cache++) {
        sum->misses[cache].events += part->misses[cache].events;
        sum->misses[cache].trials += part->misses[cache].trials;
        at_weights_add(&sum->weights[cache], part->weights[cache]);
    }
    sum->latencies.is_doubtful = sum->sampling.intervals == AT_INTERVALS_DOUBTFUL;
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

static double weigh_accesses(const void *counters)
{
    const struct usage *usage = counters;
    return usage->load_weight + usage->store_weight;
}

static int rank(const void *left, const void *right)
{
    const struct usage *a = left, *b = right;
    int order = AT_COMPARE(b->latencies.weighted_total, a->latencies.weighted_total);
    order = order ?: AT_COMPARE(b->load_weight, a->load_weight);
    return order ?: AT_COMPARE(b->store_weight, a->store_weight);
}

static struct at_error *add_counts(struct at_stats *stats, const struct at_key *key,
                                   const struct at_spe_event *event,
                                   struct at_memory_counts *counts, bool is_reference)
{
    const struct at_access_counts *accesses = &counts->accesses;
    struct usage usage = {
        .loads = accesses->loads, .stores = accesses->stores, .latencies = counts->latencies};
    usage.named = key->field ? count_accesses(&usage) : 0;
    for (enum at_cache cache = 0; cache < AT_CACHES; cache++)
        usage.misses[cache] =
            (struct at_trials){accesses->misses[cache], accesses->accesses[cache]};
    weigh(&usage, at_stats_sampling(stats, event));
    if (is_reference)
        return at_stats_count_reference(stats, key, &usage);
    return at_stats_count(stats, key, &usage);
}

/* Only loads have a source, so a page's counts by source take a pass of their own. */
static struct at_error *add_breakdown(struct at_stats *stats, struct at_session *session)
{
    struct at_stats_request request = {.view = stats->request.view,
                                       .keys = at_keys_of(AT_BY_INSTRUCTION | AT_DIM(DATA_SOURCE))};
    if (!stats->breakdown)
        AT_TRY(at_stats_create(&request, &stats->breakdown));
    return at_stats_add(stats->breakdown, session, false);
}

static struct at_error *collect(struct at_stats *stats, struct at_session *session,
                                struct at_pass_account *ret)
{
    bool leads_to_code = stats->request.with_charts && stats->cell_keys & AT_DIM(SYMBOL);
    if (leads_to_code)
        stats->cell_keys |= AT_BY_INSTRUCTION;
    uint64_t before = count_accesses(stats->totals);
    AT_TRY(at_memory_count(stats, session, add_counts, ret));
    at_check_accesses(stats, session, before, count_accesses(stats->totals));
    return leads_to_code ? add_breakdown(stats, session) : NULL;
}

/* The context is missing while rows are sorted. */
static struct at_value get_stores(const struct at_cell_ref *cell)
{
    const struct at_stats *stats = cell->column->context;
    bool counted = !stats || !(stats->cell_keys & AT_DIM(DATA_SOURCE));
    return at_count_if(counted, ((const struct usage *)cell->item)->stores);
}

static struct at_value get_store_weight(const struct at_cell_ref *cell)
{
    return at_real(((const struct usage *)cell->item)->store_weight);
}

static double miss_rate(const struct usage *usage, unsigned cache)
{
    return at_sampling_rate(&usage->sampling, usage->weights[cache]);
}

static struct at_value get_miss_rate(const struct at_cell_ref *cell)
{
    return at_real(miss_rate(cell->item, cell->column->argument));
}

static struct at_value get_latency_share(const struct at_cell_ref *cell)
{
    const struct at_stats *stats = cell->column->context;
    const struct usage *part = cell->item, *whole = (const void *)stats->totals;
    if (!part->latencies.count)
        return AT_UNKNOWN;
    return at_real(at_sampling_share(&whole->sampling, part->latencies.weighted_total,
                                     whole->latencies.weighted_total));
}

static struct at_value get_interval(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_sampling *)cell->item)->interval);
}

#define COUNT(member) AT_MEMBER(COUNT, struct usage, member)
#define WEIGHT(member) AT_MEMBER(REAL, struct usage, member)
#define SORTS_BY(count, weight) .sorts = true, AT_SORT_BY_WEIGHT(struct usage, count, weight)
#define LATENCIES .offset = offsetof(struct usage, latencies)

#define CACHE_COLUMNS(prefix, cache)                                                               \
    {prefix "_accesses", COUNT(misses[AT_CACHE_##cache].trials)},                                  \
        {prefix "_misses", COUNT(misses[AT_CACHE_##cache].events),                                 \
         SORTS_BY(misses[AT_CACHE_##cache].events, weights[AT_CACHE_##cache].events)},             \
    {                                                                                              \
        prefix "_miss_rate", #cache " miss", AT_LOOK_SHARE, get_miss_rate,                         \
            .argument = AT_CACHE_##cache, .sorts = true, .long_title = #cache " miss rate",        \
            .rank = 3                                                                              \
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
    {"loads", "loads", AT_LOOK_COUNT, COUNT(loads), SORTS_BY(loads, load_weight), .rank = 2},
    {"stores", "stores", AT_LOOK_COUNT, get_stores, .sorts = true, .sort_by = get_store_weight,
     .rank = 2, .optional = true},
    CACHE_COLUMNS("l1", L1),
    CACHE_COLUMNS("llc", LLC),
    CACHE_COLUMNS("tlb", TLB),
    {"latency_total", .get = at_get_total_latency, LATENCIES, .sorts = true,
     .sort_by = at_get_latency_weight},
    {"latency_share", "latency", AT_LOOK_PORTION, get_latency_share, .only = AT_FOR_PEOPLE,
     .long_title = "share of latency"},
    PERCENTILE_COLUMNS(50),
    PERCENTILE_COLUMNS(90),
    PERCENTILE_COLUMNS(99),
    {"latency_samples", COUNT(latencies.count)},
    {"latency_saturated", COUNT(latencies.saturated)},
    {"biased", AT_MEMBER(BOOL, struct at_sampling, biased)},
    {"sampling_interval", .get = get_interval},
    {"latency_mean", "mean latency", AT_LOOK_MEAN, at_get_mean_latency, LATENCIES, .sorts = true,
     .only = AT_FOR_SCRIPTS},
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
    for (enum at_cache cache = 0; cache < AT_CACHES; cache++) {
        if (isnan(miss_rate(totals, cache)))
            continue;
        struct at_short_text rate = at_format_percent(miss_rate(totals, cache));
        line = at_writer_printf(writer, "%s, %s miss %s", line, caches[cache].title, rate.text);
        if (cache == AT_CACHE_LLC)
            line = at_writer_printf(writer, "%s (of accesses that reach it)", line);
        at_write_figure(writer, at_format_short("%s miss rate", caches[cache].title).text,
                        rate.text, "of its accesses");
    }
    at_write_prose(writer, AT_ROLE_DETAIL, "%s", line);
}

static void write_named_share(struct at_writer *writer, const struct usage *totals)
{
    uint64_t accesses = count_accesses(totals);
    double share = accesses ? (double)totals->named / (double)accesses : NAN;
    if (totals->named) {
        at_write_prose(writer, AT_ROLE_DETAIL, "The struct field is known for %s of these samples",
                       at_format_percent(share).text);
        at_write_figure(writer, "Field known", at_format_percent(share).text, "of the samples");
    } else if (accesses) {
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "No field is known: fields are found only in code that uses structs and was "
                       "built with -g");
    }
    at_write_row(writer, AT_SHAPE_RECORD, "fields",
                 AT_COLUMNS(AT_DATUM("resolved", at_count(totals->named)),
                            AT_DATUM("resolved_share", at_real(share))),
                 NULL);
}

static struct at_error *summarise(struct at_stats *stats, struct at_writer *writer)
{
    const struct usage *totals = (const void *)stats->totals;
    bool is_doubtful = totals->latencies.is_doubtful;
    writer->tone = totals->sampling.biased || is_doubtful ? AT_TONE_UNSURE : AT_TONE_PLAIN;
    if (!totals->loads && stats->filtered)
        at_write_prose(writer, AT_ROLE_VERDICT, "No load passes the filters");
    else if (!totals->latencies.count)
        at_write_prose(writer, AT_ROLE_VERDICT,
                       totals->loads ? "No load latencies recorded" : "No loads recorded");
    else if (is_doubtful)
        at_write_prose(writer, AT_ROLE_VERDICT,
                       "No latencies: the sampling intervals may differ, and some are unknown");
    else
        at_write_prose(writer, AT_ROLE_VERDICT,
                       "Load latency %s cycles at the median, %s at p90, %s at p99",
                       format_percentile(totals, 50).text, format_percentile(totals, 90).text,
                       format_percentile(totals, 99).text);
    write_counts(stats, writer, totals);
    if (stats->cell_keys & AT_DIM(FIELD))
        write_named_share(writer, totals);
    at_stats_write_weighting(stats, writer);
    if (totals->sampling.biased)
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "No miss rates: a recording filter biased the samples, so the latencies are "
                       "biased too");
    uint64_t saturated = totals->latencies.saturated;
    if (saturated)
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "The latency counter saturated in %s load%s; >= marks a lower bound",
                       at_format_count(saturated).text, at_plural(saturated));
    struct at_columns bound = {0};
    at_columns_bind(&bound, columns, (struct at_binding){.context = stats});
    at_write_row(writer, AT_SHAPE_RECORD, NULL, AT_COLUMNS(AT_DATUM("view", at_text("memory"))),
                 NULL);
    at_write_row(writer, AT_SHAPE_RECORD, "totals", bound.items, totals);
    at_write_row(writer, AT_SHAPE_RECORD, "recording",
                 AT_COLUMNS(AT_DATUM("cpu_models", at_text(stats->models)),
                            AT_DATUM("filters", at_text(stats->filters))),
                 NULL);
    return NULL;
}

static bool knows_sources(const struct at_stats *breakdown)
{
    at_stats_for_each (cell, breakdown) {
        if (cell->key.data_source)
            return true;
    }
    return false;
}

/* A page starts with the functions, and with where the loads were served from. */
static struct at_error *write_overview(struct at_stats *stats, struct at_writer *writer)
{
    AT_TRY(at_stats_write_table(stats, writer, (struct at_section){.title = "Functions"},
                                at_keys_of(AT_BY_FUNCTION), stats->request.selection));
    if (!knows_sources(stats->breakdown))
        return NULL;
    return at_stats_write_table(stats->breakdown, writer,
                                (struct at_section){.title = "Served from"},
                                at_keys_of(AT_DIM(DATA_SOURCE)), (struct at_selection){0});
}

static void explain_missing_line(struct at_stats *stats, struct at_writer *writer)
{
    unsigned keys = stats->request.keys.set;
    if (!(keys & AT_BY_ANY_LINE) || keys & AT_DIM(ADDRESS) ||
        !at_output_serves(writer->output, AT_FOR_TEXT))
        return;
    at_stats_for_each (cell, stats) {
        if (!cell->key.file && !cell->key.outer_file && !cell->key.own_file) {
            at_write_prose(writer, AT_ROLE_NOTE,
                           "Rows whose source is - are code without line information; --by "
                           "function names that code.");
            return;
        }
    }
}

static struct at_error *write_tables(struct at_stats *stats, struct at_writer *writer)
{
    struct at_section section = {.name = "rows"};
    if (at_output_serves(writer->output, AT_FOR_PAGES))
        section.title = "Loads and stores";
    if (stats->request.usual_keys && stats->breakdown)
        AT_TRY(write_overview(stats, writer));
    AT_TRY(at_stats_write_table(stats, writer, section, stats->request.keys,
                                stats->request.selection));
    explain_missing_line(stats, writer);
    return NULL;
}

static const struct at_column saved_weights[] = {
    {"loads", WEIGHT(load_weight)},
    {"stores", WEIGHT(store_weight)},
    {"l1_accesses", WEIGHT(weights[AT_CACHE_L1].trials)},
    {"l1_misses", WEIGHT(weights[AT_CACHE_L1].events)},
    {"llc_accesses", WEIGHT(weights[AT_CACHE_LLC].trials)},
    {"llc_misses", WEIGHT(weights[AT_CACHE_LLC].events)},
    {"tlb_accesses", WEIGHT(weights[AT_CACHE_TLB].trials)},
    {"tlb_misses", WEIGHT(weights[AT_CACHE_TLB].events)},
    {"latency_samples", WEIGHT(latencies.weight)},
    {"latency_total", WEIGHT(latencies.weighted_total)},
    {0},
};

static bool is_possible(const struct usage *usage)
{
    if (AT_MAX(usage->loads, usage->stores) > AT_LARGEST_SAVED_COUNT)
        return false;
    for (enum at_cache cache = 0; cache < AT_CACHES; cache++) {
        struct at_trials counts = usage->misses[cache];
        if (counts.events > counts.trials || counts.trials > count_accesses(usage))
            return false;
    }
    return usage->latencies.count <= usage->loads &&
           usage->latencies.total <= AT_LARGEST_SAVED_COUNT;
}

/* The rows have all the counts, so this takes only the sampling of the totals. */
static struct at_error *load(const struct json_t *row, bool is_total, void *ret_counters)
{
    const uint64_t missing = UINT64_MAX;
    struct usage usage = {
        .loads = at_saved_count(row, "loads", missing),
        .stores = at_saved_count(row, "stores", 0),
        .latencies = {.count = at_saved_count(row, "latency_samples", 0),
                      .saturated = at_saved_count(row, "latency_saturated", 0),
                      .total = at_saved_count(row, "latency_total", 0)},
    };
    usage.latencies.sums_only = usage.latencies.count > 0;
    for (enum at_cache cache = 0; cache < AT_CACHES; cache++) {
        usage.misses[cache].events = at_saved_count(row, caches[cache].misses, missing);
        usage.misses[cache].trials = at_saved_count(row, caches[cache].accesses, missing);
    }
    if (!is_possible(&usage))
        return at_error_create(
            "the counts of loads, accesses and misses are missing or impossible");
    weigh(&usage, at_saved_sampling(row));
    *(struct usage *)ret_counters = is_total ? (struct usage){.sampling = usage.sampling} : usage;
    return NULL;
}

static struct at_trials count_l1(const void *counters)
{
    return ((const struct usage *)counters)->misses[AT_CACHE_L1];
}

static struct at_trials count_llc(const void *counters)
{
    return ((const struct usage *)counters)->misses[AT_CACHE_LLC];
}

static struct at_trials count_tlb(const void *counters)
{
    return ((const struct usage *)counters)->misses[AT_CACHE_TLB];
}

static struct at_weights weigh_l1(const void *counters)
{
    return ((const struct usage *)counters)->weights[AT_CACHE_L1];
}

static struct at_weights weigh_llc(const void *counters)
{
    return ((const struct usage *)counters)->weights[AT_CACHE_LLC];
}

static struct at_weights weigh_tlb(const void *counters)
{
    return ((const struct usage *)counters)->weights[AT_CACHE_TLB];
}

static const struct at_metric metrics[] = {
    {"l1", "L1 misses", "l1_misses", "l1_accesses", count_l1, weigh_l1},
    {"llc", "LLC misses", "llc_misses", "llc_accesses", count_llc, weigh_llc},
    {"tlb", "TLB misses", "tlb_misses", "tlb_accesses", count_tlb, weigh_tlb},
    {0},
};

const struct at_view at_memory_view = {
    .name = "memory",
    .scopes = 1U << AT_OF_CONTEXT | 1U << AT_OF_CODE | 1U << AT_OF_ACCESS,
    .samples = "accesses",
    .concern = AT_CONCERN_MEMORY,
    .counters = {sizeof(struct usage), merge, deinit, count_accesses, rank},
    .columns = columns,
    .collect = collect,
    .summarise = summarise,
    .write_tables = write_tables,
    .metrics = metrics,
    .finest_keys = AT_BY_INSTRUCTION,
    .companion = "latency_mean",
    .saved_counts =
        (const char *const[]){"loads", "stores", "l1_accesses", "l1_misses", "llc_accesses",
                              "llc_misses", "tlb_accesses", "tlb_misses", "latency_total",
                              "latency_samples", "latency_saturated", NULL},
    .saved_weights = saved_weights,
    .weigh = weigh_accesses,
    .load = load,
};
