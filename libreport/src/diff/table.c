/* Rows of paired branches, and the verdict on each. */
#include <math.h>

#include "diff/matching.h"
#include "diff/rows.h"

static const double false_discovery_rate = 0.05;

const char *at_verdict_name(enum at_verdict verdict)
{
    static const char *const names[AT_VERDICTS] = {NULL,      "regressed", "improved", "added",
                                                   "removed", "unchanged", "too-few"};
    return names[verdict];
}

static size_t run_count(const struct at_diff *diff)
{
    return diff->runs[AT_OLD].count + diff->runs[AT_NEW].count;
}

static struct at_error *add_measure(struct at_diff_table *table, const struct at_diff *diff,
                                    struct at_diff_row *row, size_t run,
                                    const struct at_measure *measure)
{
    row->runs = row->runs ?: at_arena_alloc(&table->arena, run_count(diff) * sizeof(*row->runs));
    AT_TRY_ALLOC(row->runs);
    row->runs[run].events += measure->counts.misses;
    row->runs[run].trials += measure->counts.branches;
    at_measure_add(&row->sides[run < diff->runs[AT_OLD].count ? AT_OLD : AT_NEW], measure);
    return NULL;
}

static struct at_error *gather(struct at_diff_table *table, const struct at_diff *diff)
{
    bool by_branch = at_keys_have(&table->keys, AT_COLUMN_ADDRESS);
    /* Rows are large, and copying them as the map grew cost more than filling it. */
    AT_TRY_ALLOC(!by_branch || at_map_reserve(&table->storage, diff->matching->pair_count));
    at_vector_for_each (item, &diff->matching->items) {
        struct at_key key =
            at_keys_project(by_branch ? &item->branch : &item->coarse, &table->keys);
        struct at_diff_row *row = at_map_get(&table->storage, &key);
        AT_TRY_ALLOC(row);
        row->absence = row->runs ? AT_MIN(row->absence, item->absence) : item->absence;
        row->pairing = AT_MAX(row->pairing, item->pairing);
        AT_TRY(add_measure(table, diff, row, item->run, &item->cell->measure));
    }
    size_t run = 0;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (stats, &diff->runs[side]) {
            struct at_measure totals = (*stats)->totals;
            totals.used = true;
            AT_TRY(add_measure(table, diff, &table->total, run++, &totals));
        }
    }
    at_map_for_each (struct at_diff_row, row, &table->storage)
        AT_TRY_ALLOC(at_vector_push(&table->rows, row));
    return NULL;
}

static bool has_rates(const struct at_diff_table *table)
{
    const struct at_measure *sides = table->total.sides;
    return !sides[AT_OLD].biased && !sides[AT_NEW].biased && sides[AT_OLD].basis != AT_BASIS_TRACED;
}

static struct at_series series_of(const struct at_diff_row *row, const struct at_diff *diff,
                                  enum at_side side)
{
    return (struct at_series){row->runs + (side == AT_NEW ? diff->runs[AT_OLD].count : 0),
                              diff->runs[side].count};
}

/* Of all well-sampled rows, with none counting for a dispersion above `widest`. */
static struct at_scatter scatter_of(const struct at_diff_table *table, const struct at_diff *diff,
                                    double widest)
{
    const unsigned least_misses = 3; /* for each run */
    struct at_scatter all = {0};
    at_vector_for_each (row, &table->rows) {
        for (enum at_side side = 0; side < AT_SIDES; side++) {
            struct at_scatter own = {0};
            if ((*row)->sides[side].counts.misses >= least_misses * diff->runs[side].count)
                at_scatter_add(&own, series_of(*row, diff, side));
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
    const double least_freedom = 30;
    double usual = 1;
    /* A few wild rows must not speak for all, so the cap on each rises only with the mean. */
    for (int pass = 0; pass < 4; pass++) {
        struct at_scatter all = scatter_of(table, diff, 12 * usual);
        if (all.freedom < least_freedom)
            return 0;
        if (at_scatter_is_chance(all))
            return 1;
        usual = all.sum / all.freedom;
    }
    return usual;
}

static void compare(struct at_diff_row *row, const struct at_diff *diff, bool rated, double usual)
{
    struct at_series old = rated ? series_of(row, diff, AT_OLD) : (struct at_series){0};
    row->comparison = at_compare_rates(old, series_of(row, diff, AT_NEW), usual);
    row->q_value = row->comparison.p_value;
    row->cost = row->comparison.change.value * (double)row->sides[AT_NEW].counts.branches;
}

static bool is_absent(const struct at_diff_row *row, const struct at_keys *keys)
{
    if (row->sides[AT_OLD].used && row->sides[AT_NEW].used)
        return false;
    if (at_keys_have(keys, AT_COLUMN_ADDRESS))
        return row->absence >= AT_ABSENT_BRANCH;
    return row->absence == AT_ABSENT_FUNCTION &&
           (at_keys_have(keys, AT_COLUMN_SYMBOL) || at_keys_have(keys, AT_COLUMN_LINE));
}

static enum at_verdict verdict_of(const struct at_diff_row *row, const struct at_keys *keys,
                                  double min_change)
{
    const struct at_estimate *change = &row->comparison.change;
    if (is_absent(row, keys))
        return row->sides[AT_NEW].used ? AT_VERDICT_ADDED : AT_VERDICT_REMOVED;
    if (row->q_value <= false_discovery_rate && fabs(change->value) >= min_change)
        return change->value > 0 ? AT_VERDICT_REGRESSED : AT_VERDICT_IMPROVED;
    return change->low >= -min_change && change->high <= min_change ? AT_VERDICT_UNCHANGED
                                                                    : AT_VERDICT_TOO_FEW;
}

/*
 * The total is the sum of share x rate. Its change is the change of shares at the mean rates, plus
 * that of rates at the mean shares. A row with samples on one side alone has only a share to
 * change.
 */
static void split_change(struct at_diff_row *row, const struct at_diff_row *total)
{
    double shares[AT_SIDES], rates[AT_SIDES], overall = 0;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        shares[side] =
            (double)row->sides[side].counts.branches / (double)total->sides[side].counts.branches;
        rates[side] = at_measure_rate(&row->sides[row->sides[side].used ? side : !side]).value;
        overall += at_measure_rate(&total->sides[side]).value / 2;
    }
    row->mix = (shares[AT_NEW] - shares[AT_OLD]) * ((rates[AT_OLD] + rates[AT_NEW]) / 2 - overall);
    row->rate = (shares[AT_NEW] + shares[AT_OLD]) / 2 * (rates[AT_NEW] - rates[AT_OLD]);
    /* Code that came or went costs all its misses, counted as in a run of the new side's length. */
    if (row->verdict == AT_VERDICT_ADDED || row->verdict == AT_VERDICT_REMOVED)
        row->cost = (shares[AT_NEW] * rates[AT_NEW] - shares[AT_OLD] * rates[AT_OLD]) *
                    (double)total->sides[AT_NEW].counts.branches;
}

double at_diff_row_weight(const struct at_diff_row *row)
{
    const struct at_measure *old = &row->sides[AT_OLD], *new = &row->sides[AT_NEW];
    if ((old->used ? old : new)->basis != AT_BASIS_TRACED)
        return isnan(row->cost) ? 0 : row->cost;
    double executed = (double)new->counts.branches - (double)old->counts.branches;
    double taken = (double)new->counts.taken - (double)old->counts.taken;
    return fabs(taken) > fabs(executed) ? taken : executed;
}

static int compare_rows(const void *left, const void *right, void *keys)
{
    const struct at_diff_row *a = *(struct at_diff_row *const *)left;
    const struct at_diff_row *b = *(struct at_diff_row *const *)right;
    int order = AT_COMPARE(at_diff_row_weight(b), at_diff_row_weight(a));
    return order ? order : at_key_compare(&a->key, &b->key, keys);
}

static struct at_error *judge(struct at_diff_table *table, const struct at_diff *diff)
{
    bool rated = has_rates(table);
    double usual = usual_dispersion(table, diff);
    AT_AUTO(at_vector_deinit) AT_VECTOR(double *) tested = {0};
    at_vector_for_each (row, &table->rows) {
        compare(*row, diff, rated, usual);
        AT_TRY_ALLOC(isnan((*row)->q_value) || at_vector_push(&tested, &(*row)->q_value));
    }
    at_adjust_p_values(tested.items, tested.count);
    at_vector_for_each (row, &table->rows) {
        (*row)->verdict =
            rated ? verdict_of(*row, &table->keys, diff->min_change) : AT_VERDICT_NONE;
        table->verdicts[(*row)->verdict]++;
        split_change(*row, &table->total);
    }
    compare(&table->total, diff, rated, 0);
    table->total.verdict =
        rated ? verdict_of(&table->total, &table->keys, diff->min_change) : AT_VERDICT_NONE;
    return NULL;
}

struct at_error *at_diff_table_init(struct at_diff_table *table, const struct at_diff *diff,
                                    const struct at_keys *keys)
{
    *table = (struct at_diff_table){.keys = *keys,
                                    .storage = AT_MAP_INIT(struct at_key, struct at_diff_row)};
    AT_TRY(gather(table, diff));
    AT_TRY(judge(table, diff));
    if (table->rows.count)
        qsort_r(table->rows.items, table->rows.count, sizeof(struct at_diff_row *), compare_rows,
                &table->keys);
    /* In the rows' order, so that rounding does not depend on the threads. */
    struct at_diff_row *total = &table->total;
    total->rate = total->comparison.change.value * 0;
    at_vector_for_each (row, &table->rows)
        total->rate += (*row)->rate;
    total->mix = total->comparison.change.value - total->rate;
    return NULL;
}

void at_diff_table_deinit(struct at_diff_table *table)
{
    at_vector_deinit(&table->rows);
    at_map_deinit(&table->storage);
    at_arena_deinit(&table->arena);
}

double at_diff_reach(const struct at_diff_row *row)
{
    const struct at_estimate *change = &row->comparison.change;
    return fmax(change->high - change->value, change->value - change->low);
}

const char *at_diff_blindness(const struct at_diff *diff, const struct at_diff_table *table)
{
    const struct at_measure *sides = table->total.sides;
    if (sides[AT_OLD].biased || sides[AT_NEW].biased)
        return "a recording filter biased the samples, so there is no rate";
    if (sides[AT_OLD].basis == AT_BASIS_TRACED)
        return "ETM records no predictions, so there is no rate without --predictor";
    if (!sides[AT_OLD].counts.branches || !sides[AT_NEW].counts.branches)
        return "a side has no branches, so there is no rate";
    if (at_diff_reach(&table->total) > diff->min_change)
        return "the total's interval reaches further than the least change that counts";
    return NULL;
}

double at_diff_samples_needed(const struct at_diff *diff, const struct at_diff_row *row)
{
    double size = fmax(fabs(row->comparison.change.value), diff->min_change);
    if (row->verdict != AT_VERDICT_TOO_FEW || isnan(row->comparison.change.value) || size <= 0)
        return NAN;
    double needed = at_trials_needed(at_measure_rate(&row->sides[AT_OLD]).value,
                                     at_measure_rate(&row->sides[AT_NEW]).value, size);
    /* That was not enough if it is here already: the row is one of many, and the bar is higher. */
    uint64_t have = AT_MIN(row->sides[AT_OLD].counts.branches, row->sides[AT_NEW].counts.branches);
    return fmin(fmax(ceil(needed * row->comparison.dispersion), 2 * (double)have), 1e18);
}
