/* Folding cells into rows, and choosing the rows to show. */
#include "report/stats.h"
#include "support/choice.h"
#include "support/text.h"

struct at_error *at_selection_parse_order(struct at_selection *selection, const char *word)
{
    const char *words[AT_ORDER_COLUMN + AT_COLUMNS] = {
        [AT_ORDER_DEFAULT] = "misses",
        [AT_ORDER_BRANCHES] = "branches",
        [AT_ORDER_TAKEN] = "taken",
        [AT_ORDER_RATE] = "miss_rate",
        [AT_ORDER_INSTRUCTIONS] = "instructions",
    };
    for (size_t i = 0; i < selection->keys.count; i++) {
        enum at_column column = selection->keys.columns[i];
        words[AT_ORDER_COLUMN + column] = at_column_name(column);
    }
    size_t index;
    word += at_starts_with(word, "modelled_") ? strlen("modelled_") : 0;
    AT_TRY(at_choose(AT_CHOICES("column", words), word, strlen(word), &index));
    selection->order = (enum at_order)AT_MIN(index, AT_ORDER_COLUMN);
    selection->column = (enum at_column)(index - selection->order);
    return NULL;
}

static int compare_rates(const struct at_measure *a, const struct at_measure *b)
{
    if (a->biased || b->biased)
        return AT_COMPARE(a->biased, b->biased);
    return AT_COMPARE((unsigned __int128)b->counts.misses * a->counts.branches,
                      (unsigned __int128)a->counts.misses * b->counts.branches);
}

static int compare_first(const struct at_stats_row *a, const struct at_stats_row *b,
                         const struct at_selection *selection)
{
    switch (selection->order) {
    case AT_ORDER_BRANCHES:
        return AT_COMPARE(b->measure.counts.branches, a->measure.counts.branches);
    case AT_ORDER_TAKEN:
        return AT_COMPARE(b->measure.counts.taken, a->measure.counts.taken);
    case AT_ORDER_INSTRUCTIONS:
        return AT_COMPARE(b->measure.counts.instructions, a->measure.counts.instructions);
    case AT_ORDER_RATE:
        return compare_rates(&a->measure, &b->measure);
    case AT_ORDER_COLUMN:
        return at_key_compare_column(&a->key, &b->key, selection->column);
    default:
        return 0;
    }
}

/* No two rows are equal, so the order does not depend on which thread counted what. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct at_stats_row *a = *(const struct at_stats_row *const *)left;
    const struct at_stats_row *b = *(const struct at_stats_row *const *)right;
    const struct at_selection *selection = context;
    int order = compare_first(a, b, selection);
    if (!order)
        order = AT_COMPARE(b->measure.counts.misses, a->measure.counts.misses);
    if (!order)
        order = AT_COMPARE(b->measure.counts.branches, a->measure.counts.branches);
    return order ? order : at_key_compare(&a->key, &b->key, &selection->keys);
}

static struct at_error *regroup(struct at_map *rows, const struct at_map *cells,
                                const struct at_keys *keys)
{
    *rows = AT_MAP_INIT(struct at_key, struct at_stats_row);
    struct at_stats_row *row = NULL;
    at_map_for_each (const struct at_stats_row, cell, cells) {
        struct at_key key = at_keys_project(&cell->key, keys);
        /* Cells come in the order of their addresses, so neighbours mostly share a row. */
        if (!row || memcmp(&row->key, &key, sizeof(key)) != 0)
            row = at_map_get(rows, &key);
        AT_TRY_ALLOC(row);
        at_measure_add(&row->measure, &cell->measure);
    }
    return NULL;
}

static void fold(struct at_rows *rows, const struct at_stats_row *row)
{
    at_measure_add(&rows->rest, &row->measure);
    rows->folded++;
}

static void sort_and_cut(struct at_rows *rows, const struct at_selection *selection)
{
    if (rows->shown.count)
        qsort_r(rows->shown.items, rows->shown.count, sizeof(*rows->shown.items), compare_rows,
                (void *)selection);
    while (selection->top && rows->shown.count > selection->top)
        fold(rows, rows->shown.items[--rows->shown.count]);
}

struct at_error *at_rows_init(struct at_rows *rows, const struct at_stats *stats,
                              const struct at_selection *selection)
{
    *rows = (struct at_rows){.rest.basis = stats->totals.basis};
    const struct at_map *all = &stats->cells;
    if (selection->keys.mask != stats->keys.mask) {
        AT_TRY(regroup(&rows->storage, all, &selection->keys));
        all = &rows->storage;
    }
    /* Cutting as we go, with the last row kept as the bar, spares sorting what is not shown. */
    const struct at_stats_row *bar = NULL;
    at_map_for_each (const struct at_stats_row, row, all) {
        if (!row->measure.counts.branches && at_keys_are_of_branches(&selection->keys))
            continue;
        if (row->measure.counts.branches < selection->min_samples ||
            (bar && compare_rows(&row, &bar, (void *)selection) > 0)) {
            fold(rows, row);
            continue;
        }
        AT_TRY_ALLOC(at_vector_push(&rows->shown, row));
        if (selection->top && rows->shown.count / 2 > selection->top) {
            sort_and_cut(rows, selection);
            bar = *at_vector_last(&rows->shown);
        }
    }
    sort_and_cut(rows, selection);
    return NULL;
}

void at_rows_deinit(struct at_rows *rows)
{
    at_vector_deinit(&rows->shown);
    at_map_deinit(&rows->storage);
}
