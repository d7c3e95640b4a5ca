#include "diff/table.h"

#include <math.h>

#include "diff/judge.h"
#include "match/placement.h"

/* Code without samples on one side is not there, if it should have had at least this many. */
static const double telling_samples = 5;

static struct at_error *add_counters(struct at_diff_table *table, const struct at_diff *diff,
                                     struct at_change *change, size_t run, const void *counters)
{
    change->view = diff->request.view;
    change->metric = diff->metric;
    change->units = diff->units;
    if (!change->runs)
        change->runs =
            at_arena_alloc(&table->arena, at_diff_run_count(diff) * sizeof(*change->runs));
    AT_TRY_ALLOC(change->runs);
    enum at_side side = at_diff_side_of(diff, run);
    at_weights_add(&change->runs[run], at_diff_misses(diff, side, counters));
    AT_TRY_ALLOC(change->view->counters.merge(at_change_side(change, side), counters));
    return NULL;
}

/* A saved report cannot tell what its binary lacked, so the samples have a say too. */
static bool is_on_one_side(const struct at_pair *pair, double scale)
{
    double old = pair->samples[AT_OLD], new = pair->samples[AT_NEW];
    if (old > 0 && new > 0)
        return false;
    return pair->absent ||
           (pair->pairing != AT_PAIRED_BY_ADDRESS && old * scale + new / scale >= telling_samples);
}

/* Rounded, the parts add up to the same in any order, which the threads decide. */
static double round_part(double misses)
{
    return round(1024 * misses) / 1024;
}

static void add_causes(struct at_change *change, const struct at_item *item,
                       const struct at_pair *pair, const struct at_diff *diff)
{
    struct at_weights own = at_diff_misses(diff, item->side, &item->cell->counters);
    struct at_weights old = pair->misses[AT_OLD];
    double misses = own.events, scale = diff->work.scale;
    if (is_on_one_side(pair, scale))
        change->from_new_code += round_part(item->side == AT_NEW ? misses : -scale * misses);
    else if (item->side == AT_NEW && old.trials > 0)
        change->from_rates += round_part(misses - own.trials * old.events / old.trials);
}

/* The filter on symbols left it out of its run's totals, but not the code that it is paired with.
 */
static bool is_reference(const struct at_item *item, const struct at_stats *stats)
{
    return stats->filtered && at_map_find(&stats->reference, &item->cell->key) == item->cell;
}

static struct at_error *add_item(struct at_diff_table *table, const struct at_diff *diff,
                                 const struct at_item *item, const struct at_pair *pair)
{
    bool finest = table->keys.set & AT_DIM(ADDRESS);
    struct at_key key = finest ? item->branch : item->coarse;
    at_key_project(&key, table->keys.set);
    struct at_diff_row *row = at_map_get(&table->rows, &key);
    AT_TRY_ALLOC(row);
    struct at_change *change = &row->change;
    bool single = finest && !item->several && item->pairing < AT_PAIRED_AS_FUNCTION;
    change->is_single = single && (!change->runs || change->is_single);
    change->absence = change->runs ? AT_MIN(change->absence, item->absence) : item->absence;
    change->pairing = AT_MAX(change->pairing, item->pairing);
    AT_TRY(add_counters(table, diff, change, item->run, &item->cell->counters));
    add_causes(change, item, pair, diff);
    if (is_reference(item, at_diff_run(diff, item->run)))
        AT_TRY(add_counters(table, diff, table->total, item->run, &item->cell->counters));
    return NULL;
}

static bool lacks_rows(const struct at_diff *diff, enum at_side side)
{
    at_vector_for_each (run, &diff->runs[side]) {
        if ((*run)->lacks_rows)
            return true;
    }
    return false;
}

/* Code whose partner may have been folded away would look as if it had only now begun to run. */
static bool can_be_compared(const struct at_diff *diff, const struct at_item *item,
                            const struct at_pair *pair)
{
    enum at_side other = at_other_side(item->side);
    return pair->samples[other] > 0 || pair->absent || !lacks_rows(diff, other);
}

static struct at_error *gather(struct at_diff_table *table, const struct at_diff *diff,
                               const at_pairs *pairs, unsigned threads)
{
    /* Rows are large, and copying them as the map grew cost more than filling it. */
    if (table->keys.set & AT_DIM(ADDRESS))
        AT_TRY_ALLOC(at_map_prepare(&table->rows, pairs->count, threads));
    at_vector_for_each (item, &diff->matching->items) {
        const struct at_pair *pair = &pairs->items[item->pair];
        if (item->selected && can_be_compared(diff, item, pair))
            AT_TRY(add_item(table, diff, item, pair));
    }
    for (size_t run = 0; run < at_diff_run_count(diff); run++)
        AT_TRY(add_counters(table, diff, table->total, run, at_diff_run(diff, run)->totals));
    return NULL;
}

static bool merge(void *to, const void *from)
{
    struct at_change *sum = to;
    const struct at_change *part = from;
    sum->view = part->view;
    sum->metric = part->metric;
    sum->units = part->units;
    sum->growth.extra.value += part->growth.extra.value;
    sum->mix += part->mix;
    sum->rate += part->rate;
    bool (*merge_side)(void *, const void *) = part->view->counters.merge;
    return merge_side(at_change_side(sum, AT_OLD), at_change_side(part, AT_OLD)) &&
           merge_side(at_change_side(sum, AT_NEW), at_change_side(part, AT_NEW));
}

static void deinit(void *counters)
{
    const struct at_change *change = counters;
    for (enum at_side side = 0; change->view && side < AT_SIDES; side++)
        change->view->counters.deinit(at_change_side(change, side));
}

static uint64_t count_samples(const void *change)
{
    return AT_MAX(at_change_counts(change, AT_OLD).trials, at_change_counts(change, AT_NEW).trials);
}

static int rank(const void *left, const void *right)
{
    const struct at_change *a = left, *b = right;
    return AT_COMPARE(b->weight, a->weight);
}

struct at_error *at_diff_table_init(struct at_diff_table *table, const struct at_diff *diff,
                                    const at_pairs *pairs, struct at_keys keys, unsigned threads)
{
    size_t size = sizeof(struct at_change) + AT_SIDES * diff->request.view->counters.size;
    *table = (struct at_diff_table){
        .keys = keys,
        .rows = {.key_size = sizeof(struct at_key), .entry_size = sizeof(struct at_key) + size}};
    struct at_diff_row *total_row = at_arena_alloc(&table->arena, table->rows.entry_size);
    AT_TRY_ALLOC(total_row);
    table->total = &total_row->change;
    bool owns_memory = diff->request.view->counters.deinit;
    table->counters =
        (struct at_counters_type){size, merge, owns_memory ? deinit : NULL, count_samples, rank};
    AT_TRY(gather(table, diff, pairs, threads));
    AT_TRY(at_diff_judge(table, diff));
    at_keys_add_columns(&table->key_columns, keys, 0);
    struct at_row_type type = {sizeof(struct at_key), &AT_UNKNOWN_KEY, &table->counters, NULL};
    AT_TRY(
        at_rollup_init(&table->ranked, type, table->key_columns.items, (struct at_selection){0}));
    table->ranked.threads = threads;
    AT_TRY_ALLOC(at_vector_reserve(&table->ranked.rows, table->rows.count));
    at_diff_table_for_each (row, table)
        AT_TRY(at_rollup_offer(&table->ranked, row));
    AT_TRY(at_rollup_finish(&table->ranked));
    /* In the rows' order, so that rounding does not depend on the threads. */
    struct at_change *total = table->total;
    total->rate = isnan(total->rates.change.value) ? NAN : 0;
    at_vector_for_each (row, &table->ranked.rows)
        total->rate += ((const struct at_diff_row *)*row)->change.rate;
    total->mix = total->rates.change.value - total->rate;
    return NULL;
}

void at_diff_table_deinit(struct at_diff_table *table)
{
    at_rollup_deinit(&table->ranked);
    if (table->counters.deinit) {
        at_diff_table_for_each (row, table)
            deinit(&row->change);
        deinit(table->total);
    }
    at_map_deinit(&table->rows);
    at_arena_deinit(&table->arena);
}
