#include "stats/page.h"

#include <math.h>

#include "annotate/annotation.h"

enum {
    TIME_STEPS = 60,
    MOST_POINTS = 2000,
    MOST_SOURCES = 8,
};

void at_stats_prepare_page(struct at_stats *stats)
{
    stats->for_page = true;
    /* Rows by source count each instruction in its own line, which rows by branch cannot. */
    if (!at_keys_have(&stats->keys, AT_COLUMN_FILE))
        at_keys_add(&stats->keys, AT_WORD_BRANCH);
}

static uint64_t round_interval(struct at_window times)
{
    uint64_t wanted = (times.end - times.start) / TIME_STEPS, interval = 1;
    for (unsigned step = 0; interval < wanted; step++)
        interval = step % 3 == 1 ? interval / 2 * 5 : 2 * interval;
    return interval;
}

struct at_error *at_stats_add_series(struct at_stats *stats, struct at_session *session)
{
    const struct at_capture *capture = session->capture;
    if (!stats->series) {
        struct at_keys keys = at_keys_of(AT_WORD_CPU);
        if (capture->recording.times.end)
            at_keys_add(&keys, AT_WORD_TIME);
        stats->series = malloc(sizeof(*stats->series));
        AT_TRY_ALLOC(stats->series);
        at_stats_init(stats->series, &keys,
                      stats->interval ?: round_interval(capture->recording.times),
                      stats->predictor);
        stats->series->placeless = true;
    }
    return at_stats_add(stats->series, session, false);
}

void at_page_add_totals(struct at_page *page, const struct at_measure *totals)
{
    const struct at_counts *counts = &totals->counts;
    struct at_estimate rate = at_measure_rate(totals);
    bool sampled = totals->basis == AT_BASIS_SAMPLED, modelled = totals->basis == AT_BASIS_MODELLED;
    struct at_short_text detail;
    stpcpy(stpcpy(detail.text, "95% interval "), at_format_interval(rate.low, rate.high).text);
    if (!isnan(rate.value))
        at_page_fact(page, modelled ? "Modelled miss rate" : "Miss rate",
                     at_format_percent(rate.value).text,
                     modelled ? "not the real core's" : detail.text);
    if (totals->basis != AT_BASIS_TRACED)
        at_page_fact(page, modelled ? "Modelled misses" : "Misses",
                     at_format_count(counts->misses).text, NULL);
    at_page_fact(page, "Branches", at_format_count(counts->branches).text,
                 sampled ? "sampled and retired" : "traced");
    at_page_fact(page, "Taken",
                 at_format_percent((double)counts->taken / (double)counts->branches).text, NULL);
    if (!sampled)
        at_page_fact(page, "Instructions", at_format_count(counts->instructions).text, NULL);
}

struct at_error *at_page_add_table(struct at_page *page, const struct at_stats *stats,
                                   enum at_section type, const char *title,
                                   const struct at_selection *selection)
{
    AT_AUTO(at_rows_deinit) struct at_rows rows = {0};
    AT_TRY(at_rows_init(&rows, stats, selection));
    /* A chart needs two points that are known. Unknown keys sort last. */
    while (type != AT_SECTION_TABLE && rows.shown.count &&
           at_key_value(&(*at_vector_last(&rows.shown))->key, selection->column).type ==
               AT_TYPE_UNKNOWN)
        rows.shown.count--;
    if (type != AT_SECTION_TABLE && rows.shown.count < 2)
        return NULL;
    at_page_open_section(page, type, title, rows.folded);
    at_vector_for_each (shown, &rows.shown) {
        const struct at_measure *measure = &(*shown)->measure;
        struct at_row row = {0};
        at_key_add_to_row(&row, &(*shown)->key, &selection->keys);
        at_measure_add_to_row(&row, measure);
        if (measure->basis != AT_BASIS_SAMPLED && !at_keys_are_of_branches(&selection->keys))
            at_row_add(&row, "instructions", at_count(measure->counts.instructions));
        at_page_row(page, &row);
    }
    at_page_close_section(page);
    return NULL;
}

/* "; route has 82.0% of the misses" */
static struct at_error *append_worst(struct at_buffer *out, const struct at_stats *stats)
{
    if (!stats->totals.counts.misses || !at_keys_have(&stats->keys, AT_COLUMN_ADDRESS))
        return NULL;
    AT_AUTO(at_rows_deinit) struct at_rows rows = {0};
    AT_TRY(at_rows_init(&rows, stats,
                        &(struct at_selection){.keys = at_keys_of(AT_WORD_FUNCTION), .top = 1}));
    const struct at_stats_row *worst = rows.shown.count ? rows.shown.items[0] : NULL;
    if (worst && worst->key.symbol)
        at_buffer_printf(out, "; %s has %s of the misses", worst->key.symbol,
                         at_format_percent((double)worst->measure.counts.misses /
                                           (double)stats->totals.counts.misses)
                             .text);
    return NULL;
}

static struct at_error *open_page(struct at_page *page, const struct at_stats *stats)
{
    const struct at_measure *totals = &stats->totals;
    double rate = at_measure_rate(totals).value;
    AT_AUTO(at_buffer_deinit) struct at_buffer verdict = {0};
    if (!totals->counts.branches)
        at_buffer_text(&verdict, "No branches were recorded");
    else if (totals->biased)
        at_buffer_text(&verdict, "No miss rate: a recording filter biased the samples");
    else if (totals->basis == AT_BASIS_TRACED)
        at_buffer_printf(&verdict, "%s instructions ran, with %s branches",
                         at_format_count(totals->counts.instructions).text,
                         at_format_count(totals->counts.branches).text);
    else
        at_buffer_printf(&verdict, "%s of branches miss%s", at_format_percent(rate).text,
                         stats->predictor ? " in the model" : "");
    if (!isnan(rate))
        AT_TRY(append_worst(&verdict, stats));
    bool unsure = !totals->counts.branches || totals->biased || stats->health.doubtful;
    at_page_open(page, "stats", at_buffer_string(&verdict),
                 unsure ? AT_TONE_UNSURE : AT_TONE_PLAIN);
    at_page_add_totals(page, totals);
    for (size_t i = 0; i < AT_MIN(stats->sources.count, MOST_SOURCES); i++)
        at_page_note(page, stats->sources.items[i]);
    if (stats->sources.count > MOST_SOURCES) {
        struct at_short_text rest;
        stpcpy(stpcpy(rest.text, at_format_count(stats->sources.count).text), " captures in all");
        at_page_note(page, rest.text);
    }
    return at_buffer_check(&verdict);
}

static struct at_error *add_charts(struct at_page *page, const struct at_stats *series)
{
    struct at_selection points = {at_keys_of(AT_WORD_TIME), AT_ORDER_COLUMN, AT_COLUMN_TIME,
                                  .top = MOST_POINTS};
    /* Several captures have clocks of their own. */
    if (series->sources.count == 1 && at_keys_have(&series->keys, AT_COLUMN_TIME))
        AT_TRY(at_page_add_table(page, series, AT_SECTION_TIME, "over time", &points));
    points.keys = at_keys_of(AT_WORD_CPU);
    points.column = AT_COLUMN_CPU;
    return at_page_add_table(page, series, AT_SECTION_CPUS, "by CPU", &points);
}

struct at_error *at_stats_write_page(struct at_stats *stats, const struct at_selection *selection,
                                     bool summary, const struct at_output *output)
{
    static const struct {
        const char *title;
        enum at_by by;
    } usual[] = {
        {"Functions", AT_WORD_FUNCTION}, {"Branches", AT_WORD_BRANCH}, {"Kinds", AT_WORD_KIND}};
    AT_AUTO(at_page_deinit) struct at_page page = {0};
    AT_TRY(open_page(&page, stats));
    if (stats->series)
        AT_TRY(add_charts(&page, stats->series));
    struct at_selection rows = *selection;
    for (size_t i = 0; i < (summary ? AT_COUNT(usual) : 1); i++) {
        rows.keys = summary ? at_keys_of(usual[i].by) : selection->keys;
        AT_TRY(at_page_add_table(&page, stats, AT_SECTION_TABLE, summary ? usual[i].title : "Rows",
                                 &rows));
    }
    AT_TRY(at_page_add_functions(&page, stats, NULL));
    at_page_health(&page, NULL, &stats->health);
    return at_page_write(&page, output);
}
