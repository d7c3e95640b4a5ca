#include "report/rollup.h"

#include "support/sort.h"

static void *counters_of(const struct at_rollup *rollup, const void *row)
{
    return (char *)row + rollup->type.key_size;
}

struct at_error *at_rollup_init(struct at_rollup *rollup, struct at_row_type type,
                                const struct at_column *keys, struct at_selection selection)
{
    static const struct at_column no_keys;
    size_t row_size = type.key_size + type.counters->size;
    *rollup = (struct at_rollup){
        .type = type,
        .keys = keys ?: &no_keys,
        .selection = selection,
        .threads = 1,
        .rest = calloc(1, row_size),
        .groups = {.key_size = type.key_size, .entry_size = row_size},
        .key = malloc(row_size),
    };
    AT_TRY_ALLOC(rollup->rest && rollup->key);
    if (type.key_size) {
        memcpy(rollup->rest, type.unknown_key, type.key_size);
        memcpy(rollup->key, type.unknown_key, type.key_size);
    }
    /* The caller's may be a temporary. */
    rollup->type.unknown_key = rollup->rest;
    return NULL;
}

void at_rollup_deinit(struct at_rollup *rollup)
{
    if (rollup->rest && rollup->type.counters->deinit) {
        rollup->type.counters->deinit(counters_of(rollup, rollup->rest));
        for (size_t i = 0; i < rollup->groups.count; i++)
            rollup->type.counters->deinit(counters_of(rollup, at_map_at(&rollup->groups, i)));
    }
    for (size_t i = 0; rollup->type.destroy && i < rollup->rows.count; i++)
        rollup->type.destroy((void *)rollup->rows.items[i]);
    at_vector_deinit(&rollup->rows);
    at_map_deinit(&rollup->groups);
    free(rollup->rest);
    free(rollup->key);
}

static bool merge(const struct at_rollup *rollup, void *sum, const void *row)
{
    return rollup->type.counters->merge(counters_of(rollup, sum), counters_of(rollup, row));
}

struct at_error *at_rollup_group(struct at_rollup *rollup, const void *row)
{
    size_t size = rollup->type.key_size;
    at_columns_for_each (key, rollup->keys)
        memcpy((char *)rollup->key + key->offset, (const char *)row + key->offset, key->size);
    /* Rows tend to come in the order of their addresses, so neighbours mostly share a group. */
    if (!rollup->last_group || memcmp(rollup->last_group, rollup->key, size) != 0)
        rollup->last_group = at_map_get_sized(&rollup->groups, rollup->key, size);
    AT_TRY_ALLOC(rollup->last_group && merge(rollup, rollup->last_group, row));
    return NULL;
}

struct at_error *at_rollup_fold(struct at_rollup *rollup, const void *row)
{
    bool merged = merge(rollup, rollup->rest, row);
    rollup->folded++;
    if (rollup->type.destroy)
        rollup->type.destroy((void *)row);
    return merged ? NULL : at_error_no_memory();
}

/* No two rows are equal, so the order does not depend on which thread counted what. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct at_rollup *rollup = context;
    const void *a = *(const void *const *)left, *b = *(const void *const *)right;
    const struct at_column *first = &rollup->selection.order;
    int order = first->name ? at_column_compare(first, a, b) : 0;
    if (!order)
        order = rollup->type.counters->rank(counters_of(rollup, a), counters_of(rollup, b));
    return order ?: at_columns_compare(rollup->keys, a, b);
}

static struct at_error *sort_and_cut(struct at_rollup *rollup)
{
    AT_TRY(at_sort_pointers(rollup->rows.items, rollup->rows.count, compare_rows, rollup,
                            rollup->threads));
    while (rollup->selection.top && rollup->rows.count > rollup->selection.top) {
        AT_TRY(at_rollup_fold(rollup, rollup->rows.items[--rollup->rows.count]));
        rollup->bar = *at_vector_last(&rollup->rows);
    }
    return NULL;
}

struct at_error *at_rollup_offer(struct at_rollup *rollup, const void *row)
{
    const struct at_selection *selection = &rollup->selection;
    if (selection->min_samples &&
        rollup->type.counters->samples(counters_of(rollup, row)) < selection->min_samples)
        return at_rollup_fold(rollup, row);
    /* Cutting as the rows come spares sorting those that will not be shown. */
    if (rollup->bar && compare_rows(&row, &rollup->bar, rollup) > 0)
        return at_rollup_fold(rollup, row);
    if (!at_vector_push(&rollup->rows, row))
        return at_rollup_fold(rollup, row) ?: at_error_no_memory();
    if (selection->top && rollup->rows.count / 2 > selection->top)
        return sort_and_cut(rollup);
    return NULL;
}

struct at_error *at_rollup_finish(struct at_rollup *rollup)
{
    for (size_t i = 0; i < rollup->groups.count; i++)
        AT_TRY(at_rollup_offer(rollup, at_map_at(&rollup->groups, i)));
    return sort_and_cut(rollup);
}

static struct at_value get_folded(const struct at_cell_ref *cell)
{
    const struct at_rollup *rollup = cell->column->context;
    return at_count_if(cell->row == rollup->rest, rollup->folded);
}

struct at_column at_rollup_folded_column(const struct at_rollup *rollup)
{
    return (struct at_column){.name = "folded", .get = get_folded, .context = rollup};
}
