/* The sections of a comparison: all rows for scripts, and for people those that matter. */
#include <ctype.h>
#include <math.h>

#include "diff/columns.h"
#include "diff/summary.h"
#include "report/annotate.h"
#include "report/numbers.h"

enum {
    MOST_PLOTTED = 600,
    LEAST_PLOTTED_SAMPLES = 30, /* a rate from fewer would only scatter the plot */
};

/* Whether it certainly changed. Code that came or went without a miss is only counted. */
static bool is_notable(const struct at_change *change)
{
    return change->verdict < AT_VERDICT_UNCHANGED && change->weight != 0;
}

static uint64_t samples_on_both_sides(const struct at_change *change)
{
    return AT_MIN(at_change_counts(change, AT_OLD).trials, at_change_counts(change, AT_NEW).trials);
}

static int rank_by_size(const void *left, const void *right)
{
    const struct at_change *a = left, *b = right;
    return AT_COMPARE(fabs(b->weight), fabs(a->weight)) ?: AT_COMPARE(b->weight, a->weight);
}

static int rank_notable_first(const void *left, const void *right)
{
    return AT_COMPARE(is_notable(right), is_notable(left)) ?: rank_by_size(left, right);
}

static int rank_for_plot(const void *left, const void *right)
{
    return AT_COMPARE(is_notable(right), is_notable(left))
               ?: AT_COMPARE(samples_on_both_sides(right), samples_on_both_sides(left));
}

/* Some of a table's rows. It must not move. */
struct choice {
    struct at_counters_type counters;
    struct at_rollup rollup;
};

static void choice_deinit(struct choice *choice)
{
    at_rollup_deinit(&choice->rollup);
}

/* With `only_notable`, any other row is only counted, and is not in the rest. */
static struct at_error *choose(struct choice *choice, const struct at_diff_table *table,
                               struct at_selection selection, bool only_notable,
                               int (*rank)(const void *, const void *))
{
    struct at_row_type type = table->ranked.type;
    choice->counters = table->counters;
    choice->counters.rank = selection.order.name ? table->counters.rank : rank;
    type.counters = &choice->counters;
    AT_TRY(at_rollup_init(&choice->rollup, type, table->key_columns.items, selection));
    at_vector_for_each (row, &table->ranked.rows) {
        if (!only_notable || is_notable(&((const struct at_diff_row *)*row)->change))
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
    if (table->verdicts[AT_VERDICT_NONE] || !table->rows.count)
        return folded ? at_writer_printf(writer, "%s more", at_format_count(folded).text) : NULL;
    size_t unchanged = table->verdicts[AT_VERDICT_UNCHANGED],
           few = table->verdicts[AT_VERDICT_TOO_FEW];
    size_t idle = 0;
    if (table->verdicts[AT_VERDICT_ADDED] || table->verdicts[AT_VERDICT_REMOVED]) {
        at_diff_table_for_each (row, table)
            idle += row->change.verdict < AT_VERDICT_UNCHANGED && !is_notable(&row->change);
    }
    size_t unlisted = folded - unchanged - few - idle;
    const char *text = "";
    if (unlisted)
        text = at_writer_printf(writer, "%s more not listed, ", at_format_count(unlisted).text);
    if (idle)
        text = at_writer_printf(writer, "%s%s added or removed with no misses, ", text,
                                at_format_count(idle).text);
    return at_writer_printf(writer, "%s%s unchanged, %s with too few samples to tell", text,
                            at_format_count(unchanged).text, at_format_count(few).text);
}

/* Keeps the largest changes either way, and lists them from the worst to the best. */
static struct at_error *write_list(struct at_writer *writer, const struct at_diff_table *table,
                                   struct at_selection selection, struct at_section section)
{
    bool brief = section.only == AT_FOR_TEXT;
    if (!at_output_serves(writer->output, section.only))
        return NULL;
    AT_AUTO(choice_deinit) struct choice choice = {0};
    AT_TRY(choose(&choice, table, selection, brief,
                  selection.top ? rank_by_size : table->counters.rank));
    choice.counters.rank = table->counters.rank;
    AT_TRY(at_rollup_finish(&choice.rollup));
    struct at_columns columns = {0};
    at_columns_bind(&columns, section.columns, (struct at_binding){.traits = ~0U});
    at_columns_add(&columns, at_rollup_folded_column(&choice.rollup));
    at_write(writer, &(struct at_section){
                         AT_SHAPE_TABLE, section.name, section.title, .columns = columns.items,
                         .rows = choice.rollup.rows.items, .count = choice.rollup.rows.count,
                         .folded = choice.rollup.folded, .rest = brief ? NULL : choice.rollup.rest,
                         .footer = describe_rest(writer, table, choice.rollup.folded)});
    return NULL;
}

static struct at_error *write_plot(const struct at_diff *diff, struct at_writer *writer,
                                   const struct at_diff_table *table, struct at_section section)
{
    bool exact = at_diff_basis(diff) == AT_BASIS_TRACED;
    const char *trials = diff->metric->trials, *plotted = exact ? trials : "miss_rate";
    const char *names[] = {at_writer_printf(writer, "old_%s", plotted),
                           at_writer_printf(writer, "new_%s", plotted), "verdict",
                           exact ? NULL : at_writer_printf(writer, "new_%s", trials), NULL};
    struct at_columns columns = table->key_columns;
    at_columns_pick(&columns, section.columns, names);
    AT_AUTO(choice_deinit) struct choice choice = {0};
    AT_TRY(
        choose(&choice, table, (struct at_selection){.top = MOST_PLOTTED}, false, rank_for_plot));
    section = (struct at_section){
        AT_SHAPE_SCATTER, .columns = columns.items, AT_ROLLUP_ROWS(&choice.rollup),
        .title = at_writer_printf(writer, "%s, old against new", section.title)};
    section.rest = NULL;
    for (; section.count && !exact; section.count--, section.folded++) {
        const struct at_diff_row *last = at_section_row(&section, section.count - 1);
        if (is_notable(&last->change) ||
            samples_on_both_sides(&last->change) >= LEAST_PLOTTED_SAMPLES)
            break;
    }
    at_write(writer, &section);
    return NULL;
}

/* A page has room for all kinds of rows. Adds the functions to link to, by name, to `names`. */
static struct at_error *write_page_table(const struct at_diff *diff, struct at_writer *writer,
                                         const struct at_diff_table *table,
                                         struct at_selection selection, struct at_section section,
                                         struct at_map *names)
{
    AT_TRY(write_plot(diff, writer, table, section));
    AT_AUTO(choice_deinit) struct choice choice = {0};
    AT_TRY(choose(&choice, table, selection, false, rank_notable_first));
    at_write(writer, &(struct at_section){.title = section.title,
                                          .columns = section.columns,
                                          AT_ROLLUP_ROWS(&choice.rollup)});
    const struct at_diff_row *const *rows = (const void *)choice.rollup.rows.items;
    for (size_t i = 0; i < choice.rollup.rows.count; i++) {
        const char *name = rows[i]->key.symbol;
        if (name && (is_notable(&rows[i]->change) || !is_notable(&rows[0]->change)))
            AT_TRY_ALLOC(at_map_get(names, &(uint64_t){at_hash_bytes(name, strlen(name))}));
    }
    return NULL;
}

static struct at_error *write_table(const struct at_diff *diff, struct at_writer *writer,
                                    const struct at_diff_table *table, struct at_map *names)
{
    struct at_selection selection = diff->request.selection;
    selection.order = at_diff_order(diff);
    struct at_diff_columns columns = {.all = table->key_columns};
    unsigned traits = table->keys.set & AT_DIM(ADDRESS) ? AT_IS_MATCHED : 0;
    at_diff_add_columns(&columns, diff, writer, traits);
    struct at_short_text title = at_format_short("%s", at_diff_noun(table, 2));
    title.text[0] = (char)toupper((unsigned char)title.text[0]);
    struct at_section section = {.name = "rows", .title = title.text, .columns = columns.all.items};
    if (at_output_serves(writer->output, AT_FOR_PAGES))
        return write_page_table(diff, writer, table, selection, section, names);
    section.only = AT_FOR_TEXT;
    AT_TRY(write_list(writer, table, selection, section));
    section.only = AT_FOR_SCRIPTS;
    return table == diff->tables ? write_list(writer, table, selection, section) : NULL;
}

struct at_error *at_diff_write(const struct at_diff *diff, struct at_writer *writer)
{
    at_diff_write_verdict(diff, writer);
    struct at_diff_columns totals = {0};
    at_diff_add_columns(&totals, diff, writer, AT_IS_TOTAL | AT_HAS_ALL_CODE);
    at_write_row(writer, AT_SHAPE_RECORD, "totals", totals.all.items,
                 (const char *)diff->tables->total - offsetof(struct at_diff_row, change));
    AT_AUTO(at_map_deinit) struct at_map names = AT_MAP_INIT(uint64_t, uint64_t);
    for (size_t i = 0; i < diff->table_count; i++)
        AT_TRY(write_table(diff, writer, &diff->tables[i], &names));
    at_diff_write_notes(diff, writer);
    at_health_write_pair(writer, &diff->health[AT_OLD], &diff->health[AT_NEW]);
    return at_annotate_for_page(diff->runs[AT_NEW].items[0], &names, writer);
}
