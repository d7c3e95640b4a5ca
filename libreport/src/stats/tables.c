/* From a report's cells to its tables, in any view and any format. */
#include "report/stats.h"
#include "stats/identities.h"
#include "stats/labels.h"
#include "stats/saving.h"
#include "support/choice.h"
#include "support/text.h"

enum {
    LISTED_CAPTURES = 4
};

struct at_error *at_stats_parse_order(struct at_stats_request *request, const char *word)
{
    /* Any of the view's columns will do, even one that these captures turn out to lack. */
    struct at_columns columns = {0};
    struct at_binding binding = {offsetof(struct at_stats_row, counters), .traits = ~0U};
    at_columns_bind(&columns, request->view->columns, binding);
    at_keys_add_columns(&columns, request->keys, 0);
    const char *names[AT_MOST_COLUMNS] = {0};
    for (size_t i = 0; i < columns.count; i++)
        names[i] = columns.items[i].sorts ? columns.items[i].name : NULL;
    size_t index;
    AT_TRY(at_choose(AT_CHOICES("column", names), word, strlen(word), &index));
    request->selection.order = columns.items[index];
    return NULL;
}

static bool has_identities(const struct at_stats *stats, struct at_keys keys)
{
    return stats->request.view->metrics && keys.set & AT_DIM(ADDRESS);
}

static void add_columns(struct at_stats_table *table, struct at_stats *stats, struct at_keys keys)
{
    const struct at_view *view = stats->request.view;
    struct at_binding binding = {offsetof(struct at_stats_row, counters), stats,
                                 at_sampling_traits(stats->totals) | AT_IS_PART, NULL};
    if (!(keys.set & AT_DIM(KIND)))
        binding.traits |= AT_HAS_ALL_CODE;
    at_keys_add_columns(&table->keys, keys, 0);
    table->columns = table->keys;
    at_columns_bind(&table->columns, view->columns, binding);
    at_columns_add(&table->columns, at_rollup_folded_column(&table->rollup));
    if (has_identities(stats, keys))
        at_identities_add_columns(&table->columns, stats);
    at_labels_add_columns(&table->columns, stats->labels, keys);
}

struct at_error *at_stats_table_init(struct at_stats_table *table, struct at_stats *stats,
                                     struct at_keys keys, struct at_selection selection)
{
    const struct at_counters_type *counters = &stats->request.view->counters;
    struct at_row_type type = {sizeof(struct at_key), &AT_UNKNOWN_KEY, counters, NULL};
    if (!stats->labels) {
        AT_TRY(at_labels_create(&stats->labels));
        AT_TRY(at_labels_add_cells(stats->labels, stats));
    }
    add_columns(table, stats, keys);
    /* The column that orders the rows is never spared. */
    for (size_t i = 0; selection.order.name && i < table->columns.count; i++) {
        if (at_compare_strings(table->columns.items[i].name, selection.order.name) == 0)
            table->columns.items[i].spare = 0;
    }
    /* The column to sort by was chosen before there was a report for it to read. */
    selection.order.context = stats;
    AT_TRY(at_rollup_init(&table->rollup, type, table->keys.items, selection));
    table->rollup.threads = AT_MAX(stats->threads, 1);
    at_stats_for_each (cell, stats) {
        /* Other instructions have no place among rows of branches. */
        if (keys.set & AT_DIM(KIND) && !counters->samples(&cell->counters))
            continue;
        if (keys.set == stats->cell_keys)
            AT_TRY(at_rollup_offer(&table->rollup, cell));
        else
            AT_TRY(at_rollup_group(&table->rollup, cell));
    }
    return at_rollup_finish(&table->rollup);
}

void at_stats_table_deinit(struct at_stats_table *table)
{
    at_rollup_deinit(&table->rollup);
}

struct at_error *at_stats_write_table(struct at_stats *stats, struct at_writer *writer,
                                      struct at_section section, struct at_keys keys,
                                      struct at_selection selection)
{
    if (!at_output_serves(writer->output, section.only))
        return NULL;
    AT_AUTO(at_stats_table_deinit) struct at_stats_table table = {0};
    AT_TRY(at_stats_table_init(&table, stats, keys, selection));
    if (has_identities(stats, keys) && at_output_serves(writer->output, AT_FOR_SCRIPTS))
        AT_TRY(at_identities_prepare(stats, &table.rollup));
    at_write(writer,
             &(struct at_section){AT_SHAPE_TABLE, section.name, section.title,
                                  .columns = table.columns.items, AT_ROLLUP_ROWS(&table.rollup)});
    return NULL;
}

void at_stats_write_weighting(const struct at_stats *stats, struct at_writer *writer)
{
    if (stats->totals->intervals == AT_INTERVALS_UNEQUAL)
        at_write_prose(
            writer, AT_ROLE_DETAIL,
            "The sampling intervals differ, so rates, shares and the order are weighted by them");
}

void at_stats_write_filter(const struct at_stats *stats, struct at_writer *writer)
{
    if (!stats->filtered || !at_output_serves(writer->output, AT_FOR_PAGES))
        return;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_vector_for_each (term, &stats->terms) {
        if (text.size && term->option == term[-1].option)
            at_buffer_printf(&text, ",%s", term->value);
        else
            at_buffer_printf(&text, "%s--%s %s", text.size ? " " : "", term->option, term->value);
    }
    writer->out.failed |= text.failed;
    const char *filter = text.size ? at_buffer_string(&text) : "the saved reports' filter";
    at_write_row(writer, AT_SHAPE_FACTS, NULL, AT_COLUMNS(AT_DATUM("filter", at_text(filter))),
                 NULL);
}

void at_stats_write_recording(const struct at_stats *stats, struct at_writer *writer)
{
    at_write_row(writer, AT_SHAPE_RECORD, "recording",
                 AT_COLUMNS(AT_DATUM("cpu_models", at_text(stats->models)),
                            AT_DATUM("filters", at_text(stats->filters))),
                 NULL);
}

static struct at_error *write_baseline(struct at_stats *stats, struct at_writer *writer)
{
    AT_AUTO(at_stats_table_deinit) struct at_stats_table table = {0};
    AT_TRY(at_stats_table_init(&table, stats, stats->request.keys, stats->request.selection));
    AT_TRY(at_identities_prepare(stats, &table.rollup));
    return at_saving_write(stats, &table, writer);
}

struct at_error *at_stats_write(struct at_stats *stats, struct at_writer *writer)
{
    const struct at_stats_request *request = &stats->request;
    size_t count = stats->captures.count;
    size_t listed = count > LISTED_CAPTURES ? LISTED_CAPTURES - 1 : count;
    for (size_t i = 0; i < listed; i++)
        at_write_prose(writer, AT_ROLE_NOTE, "%s", stats->captures.items[i]);
    if (listed < count)
        at_write_prose(writer, AT_ROLE_NOTE, "and %zu more captures", count - listed);
    at_stats_write_filter(stats, writer);
    AT_TRY(request->view->summarise(stats, writer));
    if (request->is_baseline)
        AT_TRY(write_baseline(stats, writer));
    else if (request->view->write_tables)
        AT_TRY(request->view->write_tables(stats, writer));
    else
        AT_TRY(at_stats_write_table(stats, writer, (struct at_section){.name = "rows"},
                                    request->keys, request->selection));
    if (has_identities(stats, request->keys))
        AT_TRY(at_identities_write(stats, writer));
    at_health_write(writer, &stats->health);
    return NULL;
}
