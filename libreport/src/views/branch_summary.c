/* The branch view's verdict and totals, and the tables that people get if they ask for none. */
#include <math.h>

#include "report/numbers.h"
#include "views/branches.h"

enum {
    MOST_POINTS = 2000 /* of a chart */
};

void at_branches_write_figures(struct at_writer *writer, const struct at_branch_counters *totals)
{
    const struct at_counts *counts = &totals->counts;
    struct at_estimate rate = at_branches_rate(totals);
    bool sampled = totals->sampling.basis == AT_BASIS_SAMPLED;
    struct at_short_text interval =
        at_format_short("95%% interval %s", at_format_interval(rate.low, rate.high).text);
    if (!isnan(rate.value))
        at_write_figure(writer, sampled ? "Miss rate" : "Modelled miss rate",
                        at_format_percent(rate.value).text,
                        sampled ? interval.text : "not measured on the core");
    if (totals->sampling.basis != AT_BASIS_TRACED)
        at_write_figure(writer, sampled ? "Misses" : "Modelled misses",
                        at_format_count(counts->misses).text, NULL);
    at_write_figure(writer, "Branches", at_format_count(counts->branches).text,
                    sampled ? "sampled and retired" : "traced");
    at_write_figure(writer, "Taken", at_format_percent(at_branches_taken_share(totals)).text, NULL);
    if (!sampled)
        at_write_figure(writer, "Instructions", at_format_count(counts->instructions).text, NULL);
}

/* "3.62% of branches miss; route has 82.0% of the misses" */
static struct at_error *write_title(struct at_stats *stats, struct at_writer *writer,
                                    const struct at_branch_counters *totals)
{
    double rate = at_branches_rate(totals).value;
    if (isnan(rate) || !at_output_serves(writer->output, AT_FOR_PAGES))
        return NULL;
    AT_AUTO(at_stats_table_deinit) struct at_stats_table table = {0};
    AT_TRY(at_stats_table_init(&table, stats, at_keys_of(AT_BY_FUNCTION),
                               (struct at_selection){.top = 1}));
    const struct at_branch_row *worst = table.rollup.rows.count ? table.rollup.rows.items[0] : NULL;
    const char *culprit = "";
    if (worst && worst->key.symbol && totals->counts.misses)
        culprit = at_writer_printf(
            writer, "; %s has %s of the misses", at_writer_short_name(writer, worst->key.symbol),
            at_format_percent(at_branches_miss_share(&worst->counters, totals)).text);
    at_write_prose(writer, AT_ROLE_TITLE, "%s of branches miss%s%s", at_format_percent(rate).text,
                   stats->request.predictor ? " in the model" : "", culprit);
    return NULL;
}

static void describe_samples(const struct at_stats *stats, struct at_writer *writer,
                             const struct at_branch_counters *totals)
{
    const struct at_counts *counts = &totals->counts;
    struct at_estimate rate = at_branches_rate(totals);
    if (!counts->branches)
        at_write_prose(writer, AT_ROLE_VERDICT,
                       stats->filtered ? "No branch passes the filters" : "No branches recorded");
    else if (totals->sampling.biased)
        at_write_prose(writer, AT_ROLE_VERDICT,
                       "No miss rate: a recording filter biased the samples");
    else if (isnan(rate.value))
        at_write_prose(writer, AT_ROLE_VERDICT,
                       "No miss rate: the sampling intervals may differ, and some are unknown");
    else
        at_write_prose(writer, AT_ROLE_VERDICT, "Branch miss rate %s (95%% interval %s)",
                       at_format_percent(rate.value).text,
                       at_format_interval(rate.low, rate.high).text);
    uint64_t records = at_counts_records(counts);
    at_write_prose(writer, AT_ROLE_DETAIL, "%s branches, %s misses, %s taken, in %s record%s",
                   at_format_count(counts->branches).text, at_format_count(counts->misses).text,
                   at_format_count(counts->taken).text, at_format_count(records).text,
                   at_plural(records));
    if (counts->branches && !isnan(at_branches_per_thousand(totals, totals)))
        at_write_prose(writer, AT_ROLE_DETAIL,
                       "%.1f misses per 1,000 sampled operations (not the same as Arm's MPKI)",
                       at_branches_per_thousand(totals, totals));
    at_stats_write_weighting(stats, writer);
    if (counts->wrong_path_branches)
        at_write_prose(writer, AT_ROLE_DETAIL,
                       "%s wrong-path (speculated, not retired) branches are left out",
                       at_format_count(counts->wrong_path_branches).text);
}

static void describe_path(const struct at_stats *stats, struct at_writer *writer,
                          const struct at_branch_counters *totals)
{
    const struct at_counts *counts = &totals->counts;
    if (!counts->ranges)
        at_write_prose(writer, AT_ROLE_VERDICT,
                       stats->filtered ? "No decoded instruction passes the filters"
                                       : "No path could be followed");
    else
        at_write_prose(
            writer, AT_ROLE_VERDICT, "%s instructions and %s branches, %s taken, in %s ranges%s",
            at_format_count(counts->instructions).text, at_format_count(counts->branches).text,
            at_format_count(counts->taken).text, at_format_count(counts->ranges).text,
            stats->health.doubtful ? " (may be wrong: see the warnings)" : "");
    if (counts->branches && stats->request.predictor)
        at_write_prose(writer, AT_ROLE_DETAIL,
                       "Modelled miss rate %s: %s misses in the %s model, not on the real core",
                       at_format_percent(at_branches_rate(totals).value).text,
                       at_format_count(counts->misses).text,
                       at_predictor_names[stats->request.predictor]);
    else if (counts->branches)
        at_write_prose(
            writer, AT_ROLE_DETAIL,
            "CoreSight does not record mispredictions; --predictor estimates them with a model");
}

static void write_totals(const struct at_stats *stats, struct at_writer *writer,
                         const struct at_branch_counters *totals)
{
    const struct at_counts *counts = &totals->counts;
    bool sampled = totals->sampling.basis == AT_BASIS_SAMPLED;
    struct at_binding binding = {.traits = at_basis_traits(totals->sampling.basis)};
    struct at_columns columns = {0};
    at_columns_add(&columns, AT_DATUM("records", at_count_if(sampled, at_counts_records(counts))));
    at_columns_bind(&columns, at_branch_columns, binding);
    at_columns_add(&columns, AT_DATUM("wrong_path_branches",
                                      at_count_if(sampled, counts->wrong_path_branches)));
    at_columns_add(&columns, AT_DATUM("misses_per_thousand",
                                      at_real(at_branches_per_thousand(totals, totals))));
    const char *predictor = at_predictor_names[stats->request.predictor];
    if (!sampled)
        at_columns_bind(&columns,
                        AT_COLUMNS(AT_DATUM("ranges", at_count(counts->ranges)),
                                   AT_DATUM("instructions", at_count(counts->instructions)),
                                   AT_DATUM("exact", at_bool(at_health_is_exact(&stats->health))),
                                   AT_DATUM("predictor", at_text(predictor))),
                        binding);
    at_write_row(writer, AT_SHAPE_RECORD, "totals", columns.items, totals);
    at_stats_write_recording(stats, writer);
}

struct at_error *at_branches_summarise(struct at_stats *stats, struct at_writer *writer)
{
    const struct at_branch_counters *totals = (const void *)stats->totals;
    if (!totals->counts.branches || totals->sampling.biased || stats->health.doubtful ||
        totals->sampling.intervals == AT_INTERVALS_DOUBTFUL)
        writer->tone = AT_TONE_UNSURE;
    AT_TRY(write_title(stats, writer, totals));
    if (totals->sampling.basis == AT_BASIS_SAMPLED)
        describe_samples(stats, writer, totals);
    else
        describe_path(stats, writer, totals);
    at_branches_write_figures(writer, totals);
    write_totals(stats, writer, totals);
    return NULL;
}

/* Selects up to `top` rows in the order of one dimension. */
static struct at_selection in_order_of(unsigned dimension, uint64_t top)
{
    struct at_columns columns = {0};
    at_keys_add_columns(&columns, at_keys_of(dimension), 0);
    return (struct at_selection){.order = columns.items[0], .top = top};
}

static struct at_error *write_chart(struct at_stats *series, struct at_writer *writer,
                                    enum at_shape shape, const char *title, unsigned dimension)
{
    AT_AUTO(at_stats_table_deinit) struct at_stats_table table = {0};
    AT_TRY(at_stats_table_init(&table, series, at_keys_of(dimension),
                               in_order_of(dimension, MOST_POINTS)));
    struct at_section chart = {shape, .title = title, .columns = table.columns.items,
                               AT_ROLLUP_ROWS(&table.rollup)};
    /* A chart needs two points whose place is known. A row without one sorts last. */
    const void *last = chart.count ? at_section_row(&chart, chart.count - 1) : NULL;
    if (last && at_column_value(table.keys.items, last, NULL).type == AT_TYPE_UNKNOWN)
        chart.count--;
    if (chart.count >= 2)
        at_write(writer, &chart);
    return NULL;
}

static struct at_error *write_tables(struct at_stats *stats, struct at_writer *writer)
{
    const struct at_stats_request *request = &stats->request;
    struct at_stats *series = stats->own;
    /* Several captures have clocks of their own. */
    if (series && series->captures.count == 1)
        AT_TRY(write_chart(series, writer, AT_SHAPE_CURVE, "over time", AT_DIM(TIME)));
    if (series)
        AT_TRY(write_chart(series, writer, AT_SHAPE_BARS, "by CPU", AT_DIM(CPU)));
    if (!request->usual_keys || !at_output_serves(writer->output, AT_FOR_PEOPLE))
        return at_stats_write_table(stats, writer, (struct at_section){.name = "rows"},
                                    request->keys, request->selection);
    /* Text ends with what matters most, and a page starts with it. */
    const struct {
        struct at_section section;
        unsigned keys;
        struct at_selection selection;
    } usual[] = {
        {{.title = "Kinds", .only = AT_FOR_TEXT}, AT_DIM(KIND), {.top = 0}},
        {{.title = "Over time", .only = AT_FOR_TEXT}, AT_DIM(TIME), in_order_of(AT_DIM(TIME), 0)},
        {{.title = "Functions"}, AT_BY_FUNCTION, request->selection},
        {{.title = "Branches"}, AT_BY_BRANCH, request->selection},
        {{.title = "Kinds", .only = AT_FOR_PAGES}, AT_DIM(KIND), {.top = 0}},
    };
    for (size_t i = 0; i < AT_COUNT(usual); i++) {
        if (!(usual[i].keys & ~stats->cell_keys))
            AT_TRY(at_stats_write_table(stats, writer, usual[i].section, at_keys_of(usual[i].keys),
                                        usual[i].selection));
    }
    return NULL;
}

struct at_error *at_branches_write_tables(struct at_stats *stats, struct at_writer *writer)
{
    AT_TRY(write_tables(stats, writer));
    at_branches_write_header_advice(stats, writer);
    return NULL;
}
