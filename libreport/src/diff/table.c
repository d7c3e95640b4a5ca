/* Rows of paired code, and the verdict on each. */
#include "diff/table.h"

#include <math.h>

#include "diff/matching.h"

/* The share of the flagged rows that may be false. */
static const double false_discovery_rate = 0.05;

/* What it takes to learn from many rows how much runs usually scatter. */
static const unsigned least_misses_per_run = 3;
static const double least_freedom = 30;

/* No row counts for more than this many times the usual dispersion, which is found in steps. */
static const double widest_dispersion = 12;
static const int dispersion_steps = 4;

const char *at_verdict_name(enum at_verdict verdict)
{
    static const char *const names[AT_VERDICTS] = {NULL,      "regressed", "improved", "added",
                                                   "removed", "unchanged", "too-few"};
    return names[verdict];
}

struct at_trials at_change_counts(const struct at_change *change, enum at_side side)
{
    return change->metric->count(at_change_side(change, side));
}

double at_change_rate(const struct at_change *change, enum at_side side)
{
    return at_sampling_rate(at_change_side(change, side), at_change_counts(change, side)).value;
}

double at_change_growth(const struct at_change *change, const struct at_column *column)
{
    return at_value_as_real(at_column_sort_value(column, at_change_side(change, AT_NEW))) -
           at_value_as_real(at_column_sort_value(column, at_change_side(change, AT_OLD)));
}

static struct at_error *add_counters(struct at_diff_table *table, const struct at_diff *diff,
                                     struct at_change *change, size_t run, const void *counters)
{
    size_t old_runs = diff->runs[AT_OLD].count, runs = old_runs + diff->runs[AT_NEW].count;
    change->view = diff->request.view;
    change->metric = diff->metric;
    change->runs = change->runs ?: at_arena_alloc(&table->arena, runs * sizeof(*change->runs));
    AT_TRY_ALLOC(change->runs);
    struct at_trials counts = change->metric->count(counters);
    change->runs[run].events += counts.events;
    change->runs[run].trials += counts.trials;
    enum at_side side = run < old_runs ? AT_OLD : AT_NEW;
    AT_TRY_ALLOC(change->view->counters.merge(at_change_side(change, side), counters));
    return NULL;
}

static struct at_error *gather(struct at_diff_table *table, const struct at_diff *diff)
{
    bool finest = table->keys.set & AT_DIM(ADDRESS);
    /* Rows are large, and copying them as the map grew cost more than filling it. */
    AT_TRY_ALLOC(!finest || at_map_reserve(&table->rows, diff->matching->pair_count));
    at_vector_for_each (item, &diff->matching->items) {
        struct at_key key = finest ? item->branch : item->coarse;
        at_key_project(&key, table->keys.set);
        struct at_diff_row *row = at_map_get(&table->rows, &key);
        AT_TRY_ALLOC(row);
        struct at_change *change = &row->change;
        change->absence = change->runs ? AT_MIN(change->absence, item->absence) : item->absence;
        change->pairing = AT_MAX(change->pairing, item->pairing);
        AT_TRY(add_counters(table, diff, change, item->run, &item->cell->counters));
    }
    size_t run = 0;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (stats, &diff->runs[side]) {
            (*stats)->totals->used = true;
            AT_TRY(add_counters(table, diff, table->total, run++, (*stats)->totals));
        }
    }
    return NULL;
}

static bool has_rates(const struct at_change *total)
{
    const struct at_sampling *old = at_change_side(total, AT_OLD);
    return !old->biased && !at_change_side(total, AT_NEW)->biased && old->basis != AT_BASIS_TRACED;
}

static struct at_series series_of(const struct at_change *change, const struct at_diff *diff,
                                  enum at_side side)
{
    size_t first = side == AT_NEW ? diff->runs[AT_OLD].count : 0;
    return (struct at_series){change->runs + first, diff->runs[side].count};
}

/* Of all well-sampled rows, with none counting for a dispersion above `widest`. */
static struct at_scatter scatter_of(const struct at_diff_table *table, const struct at_diff *diff,
                                    double widest)
{
    struct at_scatter all = {0};
    at_diff_table_for_each (row, table) {
        for (enum at_side side = 0; side < AT_SIDES; side++) {
            struct at_series series = series_of(&row->change, diff, side);
            struct at_scatter own = {0};
            if (at_change_counts(&row->change, side).events >= least_misses_per_run * series.count)
                at_scatter_add(&own, series);
            /* Rounded, they add up to the same in any order of rows. */
            all.sum += round(1024 * fmin(own.sum, widest * own.freedom)) / 1024;
            all.freedom += own.freedom;
        }
    }
    return all;
}

/* A few runs say little about one row's spread, but many rows show how much is usual. */
static double usual_dispersion(const struct at_diff_table *table, const struct at_diff *diff)
{
    if (diff->runs[AT_OLD].count == 1 && diff->runs[AT_NEW].count == 1)
        return 0;
    double usual = 1;
    /* A few wild rows must not speak for all, so the cap on each rises only with the mean. */
    for (int step = 0; step < dispersion_steps; step++) {
        struct at_scatter all = scatter_of(table, diff, widest_dispersion * usual);
        if (all.freedom < least_freedom)
            return 0;
        if (at_scatter_is_chance(all))
            return 1;
        usual = all.sum / all.freedom;
    }
    return usual;
}

static void compare(struct at_change *change, const struct at_diff *diff, bool rated, double usual)
{
    struct at_series old = rated ? series_of(change, diff, AT_OLD) : (struct at_series){0};
    change->comparison = at_compare_rates(old, series_of(change, diff, AT_NEW), usual);
    change->q_value = change->comparison.p_value;
    change->cost =
        change->comparison.change.value * (double)at_change_counts(change, AT_NEW).trials;
}

static bool is_absent(const struct at_change *change, unsigned keys)
{
    if (at_change_side(change, AT_OLD)->used && at_change_side(change, AT_NEW)->used)
        return false;
    if (keys & AT_DIM(ADDRESS))
        return change->absence >= AT_ABSENT_BRANCH;
    return change->absence == AT_ABSENT_FUNCTION && keys & (AT_DIM(SYMBOL) | AT_DIM(LINE));
}

static enum at_verdict verdict_of(const struct at_change *change, unsigned keys, double min_change)
{
    const struct at_estimate *estimate = &change->comparison.change;
    if (is_absent(change, keys))
        return at_change_side(change, AT_NEW)->used ? AT_VERDICT_ADDED : AT_VERDICT_REMOVED;
    if (change->q_value <= false_discovery_rate && fabs(estimate->value) >= min_change)
        return estimate->value > 0 ? AT_VERDICT_REGRESSED : AT_VERDICT_IMPROVED;
    bool within = estimate->low >= -min_change && estimate->high <= min_change;
    return within ? AT_VERDICT_UNCHANGED : AT_VERDICT_TOO_FEW;
}

/*
 * The total is the sum of share x rate. Its change is the change of shares at the mean rates, plus
 * that of rates at the mean shares. A row with samples on one side alone has only a share to
 * change.
 */
static void split_change(struct at_change *change, const struct at_change *total)
{
    double shares[AT_SIDES], rates[AT_SIDES], overall = 0;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        shares[side] = (double)at_change_counts(change, side).trials /
                       (double)at_change_counts(total, side).trials;
        rates[side] = at_change_rate(change, at_change_side(change, side)->used ? side : !side);
        overall += at_change_rate(total, side) / 2;
    }
    double mean_rate = (rates[AT_OLD] + rates[AT_NEW]) / 2;
    change->mix = (shares[AT_NEW] - shares[AT_OLD]) * (mean_rate - overall);
    change->rate = (shares[AT_NEW] + shares[AT_OLD]) / 2 * (rates[AT_NEW] - rates[AT_OLD]);
    /* Code that came or went costs all its misses, counted as in a run of the new side's length. */
    if (change->verdict == AT_VERDICT_ADDED || change->verdict == AT_VERDICT_REMOVED)
        change->cost = (shares[AT_NEW] * rates[AT_NEW] - shares[AT_OLD] * rates[AT_OLD]) *
                       (double)at_change_counts(total, AT_NEW).trials;
}

static double weight_of(const struct at_change *change, enum at_basis basis)
{
    if (basis != AT_BASIS_TRACED)
        return isnan(change->cost) ? 0 : change->cost;
    double largest = 0;
    for (const char *const *name = change->view->exact_counts; *name; name++) {
        double growth = at_change_growth(change, at_columns_find(change->view->columns, *name));
        largest = fabs(growth) > fabs(largest) ? growth : largest;
    }
    return largest;
}

static struct at_error *judge(struct at_diff_table *table, const struct at_diff *diff)
{
    struct at_change *total = table->total;
    bool rated = has_rates(total);
    double usual = usual_dispersion(table, diff);
    AT_AUTO(at_vector_deinit) AT_VECTOR(double *) tested = {0};
    at_diff_table_for_each (row, table) {
        compare(&row->change, diff, rated, usual);
        AT_TRY_ALLOC(isnan(row->change.q_value) || at_vector_push(&tested, &row->change.q_value));
    }
    at_adjust_p_values(tested.items, tested.count);
    compare(total, diff, rated, 0);
    total->verdict = rated ? verdict_of(total, table->keys.set, diff->min_change) : AT_VERDICT_NONE;
    at_diff_table_for_each (row, table) {
        struct at_change *change = &row->change;
        if (rated)
            change->verdict = verdict_of(change, table->keys.set, diff->min_change);
        table->verdicts[change->verdict]++;
        split_change(change, total);
        change->weight = weight_of(change, at_diff_basis(diff));
    }
    return NULL;
}

static bool merge(void *to, const void *from)
{
    struct at_change *sum = to;
    const struct at_change *part = from;
    sum->view = part->view;
    sum->metric = part->metric;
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
                                    struct at_keys keys)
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
    AT_TRY(gather(table, diff));
    AT_TRY(judge(table, diff));
    at_keys_add_columns(&table->key_columns, keys, 0);
    struct at_row_type type = {sizeof(struct at_key), &AT_UNKNOWN_KEY, &table->counters, NULL};
    AT_TRY(
        at_rollup_init(&table->ranked, type, table->key_columns.items, (struct at_selection){0}));
    AT_TRY_ALLOC(at_vector_reserve(&table->ranked.rows, table->rows.count));
    at_diff_table_for_each (row, table)
        AT_TRY(at_rollup_offer(&table->ranked, row));
    AT_TRY(at_rollup_finish(&table->ranked));
    /* In the rows' order, so that rounding does not depend on the threads. */
    struct at_change *total = table->total;
    total->rate = isnan(total->comparison.change.value) ? NAN : 0;
    at_vector_for_each (row, &table->ranked.rows)
        total->rate += ((const struct at_diff_row *)*row)->change.rate;
    total->mix = total->comparison.change.value - total->rate;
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

double at_change_samples_needed(const struct at_change *change, double min_change)
{
    const double most = 1e18;
    double observed = change->comparison.change.value, size = fmax(fabs(observed), min_change);
    if (change->verdict != AT_VERDICT_TOO_FEW || isnan(observed) || size <= 0)
        return NAN;
    double needed =
        at_trials_needed(at_change_rate(change, AT_OLD), at_change_rate(change, AT_NEW), size);
    /* That was not enough if it is here already: the row is one of many, and the bar is higher. */
    uint64_t have =
        AT_MIN(at_change_counts(change, AT_OLD).trials, at_change_counts(change, AT_NEW).trials);
    return fmin(fmax(ceil(needed * change->comparison.dispersion), 2 * (double)have), most);
}
