#include "stats/text.h"

#include <math.h>

#include "report/escape.h"
#include "stats/page.h"

enum {
    LISTED_SOURCES = 4
};

struct page {
    const struct at_stats *stats;
    const struct at_output *output;
    struct at_buffer *out;
};

static struct at_short_text share(uint64_t part, uint64_t whole)
{
    return at_format_percent(whole ? (double)part / (double)whole : NAN);
}

void at_sources_append(struct at_buffer *out, const char *const *lines, size_t count)
{
    size_t listed = count > LISTED_SOURCES ? LISTED_SOURCES - 1 : count;
    for (size_t i = 0; i < listed; i++) {
        const char *line = lines[i];
        at_escape_terminal(out, line, strlen(line));
        at_buffer_char(out, '\n');
    }
    if (listed < count)
        at_buffer_printf(out, "and %zu more captures\n", count - listed);
    at_buffer_char(out, '\n');
}

static void append_rate(const struct page *page, const struct at_measure *totals)
{
    struct at_estimate rate = at_measure_rate(totals);
    at_style_append(page->out, page->output, AT_STYLE_BOLD);
    if (!totals->counts.branches)
        at_buffer_text(page->out, page->stats->filtered ? "No branch passes the filters"
                                                        : "No branches recorded");
    else if (totals->biased)
        at_buffer_text(page->out, "No miss rate: a recording filter biased the samples");
    else
        at_buffer_printf(page->out, "Branch miss rate %s", at_format_percent(rate.value).text);
    at_style_append(page->out, page->output, AT_STYLE_PLAIN);
    if (!isnan(rate.value))
        at_buffer_printf(page->out, " (95%% interval %s)",
                         at_format_interval(rate.low, rate.high).text);
    at_buffer_char(page->out, '\n');
}

static void append_path_totals(const struct page *page)
{
    const struct at_stats *stats = page->stats;
    const struct at_counts *counts = &stats->totals.counts;
    at_style_append(page->out, page->output, AT_STYLE_BOLD);
    if (!counts->ranges)
        at_buffer_text(page->out, stats->filtered
                                      ? "No path that could be followed passes the filters"
                                      : "No path could be followed");
    else
        at_buffer_printf(page->out, "%s instructions and %s branches",
                         at_format_count(counts->instructions).text,
                         at_format_count(counts->branches).text);
    at_style_append(page->out, page->output, AT_STYLE_PLAIN);
    if (counts->ranges)
        at_buffer_printf(page->out, ", %s taken, in %s ranges%s",
                         at_format_count(counts->taken).text, at_format_count(counts->ranges).text,
                         stats->health.doubtful ? " (may be wrong: see the warnings)" : "");
    if (counts->branches && stats->predictor)
        at_buffer_printf(
            page->out, "\n  Modelled miss rate %s: %s misses by %s, not by the real core",
            at_format_percent(at_measure_rate(&stats->totals).value).text,
            at_format_count(counts->misses).text, at_predictor_names[stats->predictor]);
    else if (counts->branches)
        at_buffer_text(page->out, "\n  The trace records no predictions; --predictor models them");
    at_buffer_char(page->out, '\n');
}

static void append_totals(const struct page *page)
{
    const struct at_counts *counts = &page->stats->totals.counts;
    uint64_t records = at_counts_records(counts);
    at_sources_append(page->out, page->stats->sources.items, page->stats->sources.count);
    if (page->stats->totals.basis != AT_BASIS_SAMPLED) {
        append_path_totals(page);
        return;
    }
    append_rate(page, &page->stats->totals);
    at_buffer_printf(page->out, "  %s branches, %s misses, %s taken, in %s record%s\n",
                     at_format_count(counts->branches).text, at_format_count(counts->misses).text,
                     at_format_count(counts->taken).text, at_format_count(records).text,
                     at_plural(records));
    if (counts->wrong_path_branches)
        at_buffer_printf(page->out, "  %s wrong-path branches are left out\n",
                         at_format_count(counts->wrong_path_branches).text);
}

static void add_measure_columns(struct at_table *table, enum at_basis basis, bool instructions)
{
    static const char *const titles[][7] = {
        [AT_BASIS_SAMPLED] = {"misses", "share", "branches", "rate", "95% interval", "taken"},
        [AT_BASIS_TRACED] = {"branches", "share", "taken"},
        [AT_BASIS_MODELLED] = {"modelled misses", "share", "branches", "modelled rate", "taken"},
    };
    for (const char *const *title = titles[basis]; *title; title++)
        at_table_column(table, *title, AT_ALIGN_RIGHT);
    if (instructions)
        at_table_column(table, "instructions", AT_ALIGN_RIGHT);
}

static void add_measure_cells(struct at_table *table, const struct at_measure *measure,
                              const struct at_measure *totals, enum at_style style,
                              bool instructions)
{
    const struct at_counts *counts = &measure->counts;
    struct at_estimate rate = at_measure_rate(measure);
    if (measure->basis == AT_BASIS_TRACED) {
        at_table_cell(table, style, at_format_count(counts->branches).text);
        at_table_cell(table, style, share(counts->branches, totals->counts.branches).text);
    } else {
        at_table_cell(table, style, at_format_count(counts->misses).text);
        at_table_cell(table, style, share(counts->misses, totals->counts.misses).text);
        at_table_cell(table, style, at_format_count(counts->branches).text);
        at_table_cell(table, rate.low >= AT_ALARMING_RATE ? AT_STYLE_BAD : style,
                      at_format_percent(rate.value).text);
    }
    if (measure->basis == AT_BASIS_SAMPLED)
        at_table_cell(table, AT_STYLE_DIM, at_format_interval(rate.low, rate.high).text);
    at_table_cell(table, style, share(counts->taken, counts->branches).text);
    if (instructions)
        at_table_cell(table, style, at_format_count(counts->instructions).text);
}

static struct at_error *append_table(const struct page *page, const char *title,
                                     const struct at_selection *selection)
{
    AT_AUTO(at_rows_deinit) struct at_rows rows = {0};
    AT_TRY(at_rows_init(&rows, page->stats, selection));
    if (!rows.shown.count && !rows.folded)
        return NULL;
    bool has_source = false;
    at_vector_for_each (row, &rows.shown)
        has_source |= (*row)->key.file != NULL;
    struct at_keys keys = at_keys_to_show(&selection->keys, has_source);
    AT_AUTO(at_table_deinit) struct at_table table = {0};
    enum at_basis basis = page->stats->totals.basis;
    bool instructions = basis != AT_BASIS_SAMPLED && !at_keys_are_of_branches(&keys);
    add_measure_columns(&table, basis, instructions);
    at_keys_add_columns(&table, &keys);
    at_vector_for_each (row, &rows.shown) {
        add_measure_cells(&table, &(*row)->measure, &page->stats->totals, AT_STYLE_PLAIN,
                          instructions);
        at_key_add_cells(&table, &(*row)->key, &keys);
    }
    if (rows.folded) {
        add_measure_cells(&table, &rows.rest, &page->stats->totals, AT_STYLE_DIM, instructions);
        at_table_printf(&table, AT_STYLE_DIM, "(%s more)", at_format_count(rows.folded).text);
    }
    if (title)
        at_heading_append(page->out, page->output, title);
    else
        at_buffer_char(page->out, '\n');
    at_table_append(page->out, page->output, &table);
    return NULL;
}

struct at_error *at_stats_write_text(const struct at_stats *stats,
                                     const struct at_selection *selection,
                                     const struct at_output *output)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    struct page page = {stats, output, &out};
    append_totals(&page);
    AT_TRY(append_table(&page, NULL, selection));
    return at_output_write(output, &out);
}

struct at_error *at_stats_write_summary(struct at_stats *stats,
                                        const struct at_selection *selection,
                                        const struct at_output *output)
{
    if (output->format == AT_FORMAT_HTML)
        return at_stats_write_page(stats, selection, true, output);
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    struct page page = {stats, output, &out};
    append_totals(&page);
    AT_TRY(append_table(&page, "Kinds", &(struct at_selection){.keys = at_keys_of(AT_WORD_KIND)}));
    if (at_keys_have(&stats->keys, AT_COLUMN_TIME)) {
        struct at_selection times = {
            .keys = at_keys_of(AT_WORD_TIME), .order = AT_ORDER_COLUMN, .column = AT_COLUMN_TIME};
        AT_TRY(append_table(&page, "Over time", &times));
    }
    struct at_selection worst = *selection;
    worst.keys = at_keys_of(AT_WORD_FUNCTION);
    AT_TRY(append_table(&page, "Functions", &worst));
    worst.keys = at_keys_of(AT_WORD_BRANCH);
    AT_TRY(append_table(&page, "Branches", &worst));
    return at_output_write(output, &out);
}
