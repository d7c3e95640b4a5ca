/* The sections of a comparison: all rows for scripts, and for people those that matter. */
#include <ctype.h>
#include <math.h>

#include "annotate/page.h"
#include "diff/columns.h"
#include "diff/matching.h"
#include "diff/summary.h"
#include "report/numbers.h"
#include "stats/labels.h"

enum {
    MOST_PLOTTED = 600,
    LEAST_PLOTTED_SAMPLES = 30, /* a rate from fewer would only scatter the plot */
};

static int rank_by_size(const void *left, const void *right)
{
    const struct at_change *a = left, *b = right;
    return AT_COMPARE(fabs(b->weight), fabs(a->weight)) ?: AT_COMPARE(b->weight, a->weight);
}

static int rank_for_plot(const void *left, const void *right)
{
    const struct at_change *a = left, *b = right;
    return AT_COMPARE(b->is_notable, a->is_notable)
               ?: AT_COMPARE(at_change_fewer_trials(b), at_change_fewer_trials(a));
}

enum part {
    ALL_ROWS,
    NOTABLE_ROWS,
    QUIET_ROWS,
};

/* Some of a table's rows. It must not move. */
struct choice {
    struct at_counters_type counters;
    struct at_rollup rollup;
};

static void choice_deinit(struct choice *choice)
{
    at_rollup_deinit(&choice->rollup);
}

/* A row outside the part is only counted, and is not in the rest. */
static struct at_error *choose(struct choice *choice, const struct at_diff_table *table,
                               struct at_selection selection, enum part part,
                               int (*rank)(const void *, const void *))
{
    struct at_row_type type = table->ranked.type;
    choice->counters = table->counters;
    choice->counters.rank = selection.order.name ? table->counters.rank : rank;
    type.counters = &choice->counters;
    AT_TRY(at_rollup_init(&choice->rollup, type, table->key_columns.items, selection));
    at_vector_for_each (row, &table->ranked.rows) {
        bool notable = ((const struct at_diff_row *)*row)->change.is_notable;
        if (part == ALL_ROWS || notable == (part == NOTABLE_ROWS))
            AT_TRY(at_rollup_offer(&choice->rollup, *row));
        else
            choice->rollup.folded++;
    }
    return at_rollup_finish(&choice->rollup);
}

/* Most single branches have too few samples, so they are counted and not listed. */
static const char *describe_rest(struct at_writer *writer, const struct at_diff_table *table,
                                 uint64_t folded)
{
    const size_t *quiet = table->quiet;
    if (table->verdicts[AT_VERDICT_NONE] == table->rows.count)
        return folded ? at_writer_printf(writer, "%s more", at_format_count(folded).text) : NULL;
    size_t idle = quiet[AT_VERDICT_ADDED] + quiet[AT_VERDICT_REMOVED];
    size_t unlisted = folded - idle - quiet[AT_VERDICT_UNCHANGED] - quiet[AT_VERDICT_TOO_FEW];
    bool sampled = at_change_side(table->total, AT_OLD)->basis == AT_BASIS_SAMPLED;
    const char *text = "";
    if (unlisted)
        text = at_writer_printf(writer, "%s more not listed, ", at_format_count(unlisted).text);
    if (idle)
        text = at_writer_printf(writer, "%s%s added or removed with no misses, ", text,
                                at_format_count(idle).text);
    return at_writer_printf(writer, "%s%s unchanged, %s %s", text,
                            at_format_count(quiet[AT_VERDICT_UNCHANGED]).text,
                            at_format_count(quiet[AT_VERDICT_TOO_FEW]).text,
                            sampled ? "with too few samples to tell" : "too rare to judge");
}

/* The addresses of code that only the old side sampled are those of the old build. */
static bool is_in_new_build(const void *row)
{
    const struct at_change *change = &((const struct at_diff_row *)row)->change;
    return at_change_side(change, AT_NEW)->used || change->pairing == AT_PAIRED_BY_ADDRESS;
}

static void add_columns(struct at_diff_columns *columns, const struct at_diff *diff,
                        struct at_writer *writer, const struct at_diff_table *table,
                        const struct at_rollup *rollup)
{
    columns->all = table->key_columns;
    /* A page leads from a row to the new build's code by this column. */
    const struct at_column *start = at_columns_find(columns->all.items, "function_address");
    if (start && at_output_serves(writer->output, AT_FOR_PAGES))
        columns->all.items[start - columns->all.items].applies = is_in_new_build;
    unsigned traits = table->keys.set & AT_DIM(ADDRESS) ? AT_IS_MATCHED : 0;
    at_diff_add_columns(columns, diff, writer, traits, at_rollup_folded_column(rollup));
    const struct at_matching *matching = diff->matching;
    at_labels_add_columns(&columns->all, traits ? matching->branch_labels : matching->labels,
                          table->keys);
}

static struct at_selection selection_of(const struct at_diff *diff)
{
    struct at_selection selection = diff->request.selection;
    selection.order = at_diff_order(diff);
    return selection;
}

/* Keeps the largest changes either way, and lists them from the worst to the best. */
static struct at_error *write_list(const struct at_diff *diff, struct at_writer *writer,
                                   const struct at_diff_table *table, const char *title)
{
    bool brief = at_output_serves(writer->output, AT_FOR_PEOPLE);
    struct at_selection selection = selection_of(diff);
    AT_AUTO(choice_deinit) struct choice choice = {0};
    AT_TRY(choose(&choice, table, selection, brief ? NOTABLE_ROWS : ALL_ROWS,
                  selection.top ? rank_by_size : table->counters.rank));
    choice.counters.rank = table->counters.rank;
    AT_TRY(at_rollup_finish(&choice.rollup));
    struct at_diff_columns columns = {0};
    add_columns(&columns, diff, writer, table, &choice.rollup);
    struct at_section section = {AT_SHAPE_TABLE, "rows", title, .columns = columns.all.items,
                                 AT_ROLLUP_ROWS(&choice.rollup)};
    if (brief) {
        section.rest = NULL;
        section.footer = describe_rest(writer, table, section.folded);
    }
    at_write(writer, &section);
    return NULL;
}

static struct at_error *write_plot(const struct at_diff *diff, struct at_writer *writer,
                                   const struct at_diff_table *table, struct at_section section)
{
    bool exact = at_diff_basis(diff) == AT_BASIS_TRACED;
    const char *trials = diff->metric->trials, *plotted = exact ? trials : "miss_rate";
    const char *names[] = {at_writer_printf(writer, "old_%s", plotted),
                           at_writer_printf(writer, "new_%s", plotted),
                           "verdict",
                           "extra_misses",
                           exact ? NULL : at_writer_printf(writer, "new_%s", trials),
                           NULL};
    struct at_columns columns = {0};
    while (columns.count < table->key_columns.count)
        at_columns_add(&columns, section.columns[columns.count]);
    at_columns_pick(&columns, section.columns + columns.count, names);
    AT_AUTO(choice_deinit) struct choice choice = {0};
    AT_TRY(choose(&choice, table, (struct at_selection){.top = MOST_PLOTTED}, ALL_ROWS,
                  rank_for_plot));
    section = (struct at_section){
        AT_SHAPE_SCATTER, .columns = columns.items, AT_ROLLUP_ROWS(&choice.rollup),
        .title = at_writer_printf(writer, "%s, old against new", section.title)};
    section.rest = NULL;
    for (; section.count && !exact; section.count--, section.folded++) {
        const struct at_diff_row *last = at_section_row(&section, section.count - 1);
        if (last->change.is_notable ||
            at_change_fewer_trials(&last->change) >= LEAST_PLOTTED_SAMPLES)
            break;
    }
    at_write(writer, &section);
    return NULL;
}

/* A page has room for all kinds of rows. */
static struct at_error *write_page_table(const struct at_diff *diff, struct at_writer *writer,
                                         const struct at_diff_table *table, const char *title)
{
    AT_AUTO(choice_deinit) struct choice notable = {0};
    AT_AUTO(choice_deinit) struct choice quiet = {0};
    AT_TRY(choose(&notable, table, selection_of(diff), NOTABLE_ROWS, rank_by_size));
    AT_TRY(choose(&quiet, table, selection_of(diff), QUIET_ROWS, rank_by_size));
    quiet.counters.rank = table->counters.rank;
    AT_TRY(at_rollup_finish(&quiet.rollup));
    /* What certainly changed comes first, however the rest is sorted. */
    at_vector_for_each (row, &quiet.rollup.rows)
        AT_TRY_ALLOC(at_vector_push(&notable.rollup.rows, *row));
    struct at_diff_columns columns = {0};
    add_columns(&columns, diff, writer, table, &notable.rollup);
    struct at_section section = {.title = title,
                                 .columns = columns.all.items,
                                 .rows = notable.rollup.rows.items,
                                 .count = notable.rollup.rows.count};
    section.folded = table->rows.count - section.count;
    AT_TRY(write_plot(diff, writer, table, section));
    at_write(writer, &section);
    return NULL;
}

static struct at_error *write_table(const struct at_diff *diff, struct at_writer *writer,
                                    const struct at_diff_table *table)
{
    struct at_short_text title = at_format_short("%s", at_diff_noun(table, 2));
    title.text[0] = (char)toupper((unsigned char)title.text[0]);
    if (at_output_serves(writer->output, AT_FOR_PAGES))
        return write_page_table(diff, writer, table, title.text);
    return write_list(diff, writer, table, title.text);
}

/* The new side's code, with the comparison of each instruction in it. */
static struct at_error *write_code(const struct at_diff *diff, struct at_writer *writer)
{
    AT_AUTO(at_page_code_deinit) struct at_page_code code = {0};
    AT_TRY(at_page_code_write(&code, diff->runs[AT_NEW].items[0], writer));
    const struct at_diff_table *table = &diff->tables[diff->table_count - 1];
    if (!code.annotations.list.count || !(table->keys.set & AT_DIM(ADDRESS)))
        return NULL;
    AT_AUTO(at_vector_deinit) AT_VECTOR(const void *) rows = {0};
    at_vector_for_each (row, &table->ranked.rows) {
        if (is_in_new_build(*row) && at_page_code_lists(&code, *row))
            AT_TRY_ALLOC(at_vector_push(&rows, *row));
    }
    struct at_diff_columns columns = {0};
    add_columns(&columns, diff, writer, table, &table->ranked);
    at_write(writer, &(struct at_section){AT_SHAPE_DETAILS, .title = "instructions",
                                          .columns = columns.all.items, .rows = rows.items,
                                          .count = rows.count});
    return NULL;
}

/* A capture's run names the filter, which a saved report's does not. */
static void write_filter(const struct at_diff *diff, struct at_writer *writer)
{
    size_t run = 0;
    while (run + 1 < at_diff_run_count(diff) && !at_diff_run(diff, run)->terms.count)
        run++;
    at_stats_write_filter(at_diff_run(diff, run), writer);
}

struct at_error *at_diff_write(const struct at_diff *diff, struct at_writer *writer)
{
    at_diff_write_verdict(diff, writer);
    struct at_diff_columns totals = {0};
    at_diff_add_columns(&totals, diff, writer, AT_IS_TOTAL | AT_HAS_ALL_CODE,
                        (struct at_column){0});
    at_write_row(writer, AT_SHAPE_RECORD, "totals", totals.all.items,
                 (const char *)diff->tables->total - offsetof(struct at_diff_row, change));
    write_filter(diff, writer);
    for (size_t i = 0; i < diff->table_count; i++)
        AT_TRY(write_table(diff, writer, &diff->tables[i]));
    at_diff_write_notes(diff, writer);
    at_health_write_pair(writer, &diff->health[AT_OLD], &diff->health[AT_NEW]);
    return write_code(diff, writer);
}
