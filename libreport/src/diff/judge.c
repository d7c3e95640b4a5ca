#include "diff/judge.h"

#include <math.h>

/* The share of the flagged rows that may be false. */
static const double false_discovery_rate = 0.05;

/* A row is worth a test only if its misses, all on one side, would be this unlikely. */
static const double testable_chance = 0.02;

/* The part of the false discovery rate that is spread evenly, so that cold code has its chance. */
static const double even_weight = 0.15;

/* What it takes to learn from many rows how much runs usually scatter. */
static const unsigned least_misses_per_run = 3;
static const double least_freedom = 30;

/* No row counts for more than this many times the usual dispersion, which is found in steps. */
static const double widest_dispersion = 12;
static const int dispersion_steps = 4;

/* The exposure of the side that did more work. It is so large that a miss is a rare event in it. */
static const double full_exposure = 1e12;

/* A row's misses are counted against its own trials, or against each run's work. */
enum test {
    TEST_RATE,
    TEST_WORK,
    TESTS,
};

struct judge {
    const struct at_diff *diff;
    const struct at_diff_table *table;
    double exposures[AT_SIDES * AT_MOST_RUNS];
    struct at_weights counts[AT_SIDES * AT_MOST_RUNS]; /* of the last series by work */
    double usual[TESTS];                               /* dispersion */
};

const char *at_verdict_name(enum at_verdict verdict)
{
    static const char *const names[AT_VERDICTS] = {NULL,      "regressed", "improved", "added",
                                                   "removed", "unchanged", "too-few"};
    return names[verdict];
}

bool at_diff_has_rates(const struct at_change *total)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        const struct at_sampling *sampling = at_change_side(total, side);
        if (sampling->biased || sampling->basis == AT_BASIS_TRACED ||
            sampling->intervals == AT_INTERVALS_DOUBTFUL)
            return false;
    }
    return true;
}

static void set_exposures(struct judge *judge)
{
    const struct at_diff *diff = judge->diff;
    double sums[AT_SIDES] = {0};
    for (size_t run = 0; run < at_diff_run_count(diff); run++)
        sums[at_diff_side_of(diff, run)] += diff->work.exposures[run];
    double old_exposure = full_exposure / fmax(diff->work.scale, 1);
    for (size_t run = 0; diff->work.basis && run < at_diff_run_count(diff); run++) {
        enum at_side side = at_diff_side_of(diff, run);
        double exposure = side == AT_OLD ? old_exposure : old_exposure * diff->work.scale;
        judge->exposures[run] = floor(exposure * diff->work.exposures[run] / sums[side]);
    }
}

static struct at_series series_of(struct judge *judge, const struct at_change *change,
                                  enum at_side side, enum test test)
{
    size_t first = side == AT_NEW ? judge->diff->runs[AT_OLD].count : 0;
    size_t count = judge->diff->runs[side].count;
    if (test == TEST_RATE)
        return (struct at_series){change->runs + first, count};
    for (size_t run = first; run < first + count; run++)
        judge->counts[run] = (struct at_weights){change->runs[run].events, judge->exposures[run]};
    return (struct at_series){judge->counts + first, count};
}

/* Of all well-sampled rows, with none counting for a dispersion above `widest`. */
static struct at_scatter scatter_of(struct judge *judge, enum test test, double widest)
{
    struct at_scatter all = {0};
    at_diff_table_for_each (row, judge->table) {
        for (enum at_side side = 0; side < AT_SIDES; side++) {
            struct at_series series = series_of(judge, &row->change, side, test);
            struct at_scatter own = {0};
            if (at_change_amounts(&row->change, side).events >=
                least_misses_per_run * (double)series.count)
                at_scatter_add(&own, series);
            /* Rounded, they add up to the same in any order of rows. */
            all.sum += round(1024 * fmin(own.sum, widest * own.freedom)) / 1024;
            all.freedom += own.freedom;
        }
    }
    return all;
}

/* A few runs say little about one row's spread, but many rows show how much is usual. */
static double usual_dispersion(struct judge *judge, enum test test)
{
    if (at_diff_run_count(judge->diff) == AT_SIDES)
        return 0;
    double usual = 1;
    /* A few wild rows must not speak for all, so the cap on each rises only with the mean. */
    for (int step = 0; step < dispersion_steps; step++) {
        struct at_scatter all = scatter_of(judge, test, widest_dispersion * usual);
        if (all.freedom < least_freedom)
            return 0;
        if (at_scatter_is_chance(all))
            return 1;
        usual = all.sum / all.freedom;
    }
    return usual;
}

static void test_change(struct judge *judge, struct at_change *change)
{
    const struct at_diff *diff = judge->diff;
    change->rates = (struct at_comparison){AT_NO_ESTIMATE, NAN, NAN, NAN};
    change->growth = AT_NO_GROWTH;
    if (at_diff_has_rates(judge->table->total)) {
        change->rates =
            at_compare_rates(series_of(judge, change, AT_OLD, TEST_RATE),
                             series_of(judge, change, AT_NEW, TEST_RATE), judge->usual[TEST_RATE]);
        if (diff->work.basis)
            change->growth =
                at_compare_counts(series_of(judge, change, AT_OLD, TEST_WORK),
                                  series_of(judge, change, AT_NEW, TEST_WORK),
                                  judge->usual[TEST_WORK], diff->work.scale, diff->work.error);
    }
    change->p_value = change->is_single ? change->rates.p_value : change->growth.p_value;
    change->dispersion = change->is_single ? change->rates.dispersion : change->growth.dispersion;
    change->q_value = change->p_value;
    change->cost = change->rates.change.value * at_change_amounts(change, AT_NEW).trials;
}

/* A test's weight may rest on the two sides' sums, since the test takes those as given. */
static struct at_test weigh(struct at_change *change, double scale)
{
    struct at_weights old = at_change_amounts(change, AT_OLD),
                      new = at_change_amounts(change, AT_NEW);
    double samples = old.trials + new.trials;
    double old_share = change->is_single ? old.trials / samples : 1 / (1 + scale);
    double misses = old.events + new.events;
    bool testable = misses > 0 && pow(fmin(old_share, 1 - old_share), misses) <= testable_chance;
    return (struct at_test){&change->q_value, testable ? samples : 0};
}

static struct at_error *adjust(struct at_diff_table *table, double scale)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(struct at_test) tests = {0};
    double total = 0;
    at_diff_table_for_each (row, table) {
        struct at_test test = weigh(&row->change, scale);
        if (isnan(row->change.p_value))
            continue;
        row->change.q_value = test.weight > 0 ? row->change.p_value : 1;
        total += test.weight;
        AT_TRY_ALLOC(test.weight == 0 || at_vector_push(&tests, test));
    }
    at_vector_for_each (test, &tests)
        test->weight = (1 - even_weight) * test->weight / total + even_weight / (double)tests.count;
    at_adjust_p_values(tests.items, tests.count);
    return NULL;
}

static bool is_absent(const struct at_change *change, unsigned keys)
{
    if (at_change_side(change, AT_OLD)->used && at_change_side(change, AT_NEW)->used)
        return false;
    if (keys & AT_DIM(ADDRESS))
        return change->absence >= AT_ABSENT_BRANCH;
    return change->absence == AT_ABSENT_FUNCTION &&
           keys & (AT_DIM(SYMBOL) | AT_DIM(LINE) | AT_DIM(OUTER_LINE) | AT_DIM(OWN_LINE));
}

static enum at_verdict verdict_by(struct at_estimate change, double q_value, double least,
                                  double tolerated)
{
    if (q_value <= false_discovery_rate && fabs(change.value) >= least)
        return change.value > 0 ? AT_VERDICT_REGRESSED : AT_VERDICT_IMPROVED;
    bool within = change.low >= -tolerated && change.high <= tolerated;
    return within ? AT_VERDICT_UNCHANGED : AT_VERDICT_TOO_FEW;
}

/* Code that ran often and hardly ever missed is unchanged, although its growth is unknown. */
static double tolerated_misses(const struct at_change *change, const struct at_diff *diff)
{
    return fmax(diff->min_growth * at_change_expected(change, diff),
                diff->min_change * at_change_amounts(change, AT_NEW).trials);
}

static double least_misses(const struct at_change *change, const struct at_diff *diff)
{
    return diff->min_growth * at_change_expected(change, diff) + at_change_by_jitter(change, diff);
}

/*
 * A rebuild changes which branches share a predictor's entries. That shifts a high rate by a point
 * or two although the branch itself only moved.
 */
static double least_rate_change(const struct at_change *change, const struct at_diff *diff)
{
    if (diff->has_min_change || change->pairing == AT_PAIRED_BY_ADDRESS)
        return diff->min_change;
    return fmax(diff->min_change, diff->min_growth * at_change_rate(change, AT_OLD));
}

static enum at_verdict verdict_of(const struct at_change *change, const struct at_diff *diff,
                                  unsigned keys)
{
    if (is_absent(change, keys))
        return at_change_side(change, AT_NEW)->used ? AT_VERDICT_ADDED : AT_VERDICT_REMOVED;
    if (change->is_single) {
        double least = least_rate_change(change, diff);
        return verdict_by(change->rates.change, change->q_value, least, least);
    }
    if (!diff->work.basis)
        return AT_VERDICT_NONE;
    return verdict_by(change->growth.extra, change->q_value, least_misses(change, diff),
                      tolerated_misses(change, diff));
}

/*
 * A single branch is judged by its rate, but it also matters if it only ran more often. That is no
 * test of the table's, so it takes Bonferroni's stricter bar.
 */
static bool is_notable(const struct at_change *change, const struct at_diff *diff, size_t rows)
{
    bool is_claim = change->verdict < AT_VERDICT_UNCHANGED && change->weight != 0;
    if (change->verdict == AT_VERDICT_NONE)
        return is_claim && at_diff_basis(diff) == AT_BASIS_TRACED;
    return is_claim || (change->growth.p_value * (double)rows <= false_discovery_rate &&
                        fabs(change->weight) >= least_misses(change, diff));
}

/*
 * The total rate is the sum of share x rate. Its change is the change of shares at the mean rates,
 * plus that of rates at the mean shares. A row with samples on one side alone has only a share to
 * change.
 */
static void split_change(struct at_change *change, const struct at_change *total)
{
    double shares[AT_SIDES], rates[AT_SIDES], overall = 0;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        double trials = at_change_amounts(change, side).trials;
        shares[side] = trials / at_change_amounts(total, side).trials;
        rates[side] = at_change_rate(change, trials > 0 ? side : !side);
        overall += at_change_rate(total, side) / 2;
    }
    double mean_rate = (rates[AT_OLD] + rates[AT_NEW]) / 2;
    /* A row of loads can have samples, and no access to the cache that is judged. */
    if (shares[AT_OLD] + shares[AT_NEW] == 0)
        return;
    change->mix = (shares[AT_NEW] - shares[AT_OLD]) * (mean_rate - overall);
    change->rate = (shares[AT_NEW] + shares[AT_OLD]) / 2 * (rates[AT_NEW] - rates[AT_OLD]);
    /* Code that came or went costs all its misses, counted as in a run of the new side's length. */
    if (change->verdict == AT_VERDICT_ADDED || change->verdict == AT_VERDICT_REMOVED)
        change->cost = (shares[AT_NEW] * rates[AT_NEW] - shares[AT_OLD] * rates[AT_OLD]) *
                       at_change_amounts(total, AT_NEW).trials;
}

static double weight_of(const struct at_change *change, const struct at_diff *diff)
{
    if (!isnan(change->growth.extra.value))
        return change->growth.extra.value;
    if (at_diff_basis(diff) != AT_BASIS_TRACED)
        return isnan(change->cost) ? 0 : change->cost;
    double largest = 0;
    for (const char *const *name = change->view->exact_counts; *name; name++) {
        double rise = at_change_rise(change, at_columns_find(change->view->columns, *name));
        largest = fabs(rise) > fabs(largest) ? rise : largest;
    }
    return largest;
}

struct at_error *at_diff_judge(struct at_diff_table *table, const struct at_diff *diff)
{
    struct judge judge = {.diff = diff, .table = table};
    set_exposures(&judge);
    /* The total comes first, since what is usual for a row says nothing of it. */
    test_change(&judge, table->total);
    for (enum test test = 0; test < TESTS; test++)
        judge.usual[test] = usual_dispersion(&judge, test);
    at_diff_table_for_each (row, table)
        test_change(&judge, &row->change);
    AT_TRY(adjust(table, diff->work.scale));
    at_diff_table_for_each (row, table) {
        struct at_change *change = &row->change;
        if (at_diff_has_rates(table->total))
            change->verdict = verdict_of(change, diff, table->keys.set);
        split_change(change, table->total);
        change->weight = weight_of(change, diff);
        change->is_notable = is_notable(change, diff, table->rows.count);
        table->verdicts[change->verdict]++;
        table->quiet[change->verdict] += !change->is_notable;
    }
    return NULL;
}

double at_change_samples_needed(const struct at_change *change, const struct at_diff *diff)
{
    const double most = 1e18;
    double have = (double)at_change_fewer_trials(change), needed;
    if (change->verdict != AT_VERDICT_TOO_FEW || have == 0 ||
        at_diff_basis(diff) != AT_BASIS_SAMPLED)
        return NAN;
    if (change->is_single) {
        double size = fmax(fabs(change->rates.change.value), least_rate_change(change, diff));
        double amount = fmin(at_change_amounts(change, AT_OLD).trials,
                             at_change_amounts(change, AT_NEW).trials);
        needed =
            have / amount * change->dispersion *
            at_trials_needed(at_change_rate(change, AT_OLD), at_change_rate(change, AT_NEW), size);
    } else {
        double least = diff->min_growth * at_change_expected(change, diff);
        needed = have * at_length_needed(change->growth.extra, least);
    }
    /* That was not enough if it is here already: the row is one of many, and the bar is higher. */
    return isfinite(needed) ? fmin(fmax(ceil(needed), 2 * have), most) : NAN;
}
