#include "report/statistics.h"

#include <math.h>

#include "harness.h"

static struct at_comparison compare(struct at_trials old, struct at_trials new)
{
    struct at_weights runs[] = {at_weights_of(old, 1), at_weights_of(new, 1)};
    return at_compare_rates((struct at_series){&runs[0], 1}, (struct at_series){&runs[1], 1}, 0);
}

TEST(the_interval_is_that_of_newcombes_examples)
{
    struct at_estimate change =
        compare((struct at_trials){48, 80}, (struct at_trials){56, 70}).change;
    ck_assert_double_eq_tol(change.low, 0.0524, 1e-4);
    ck_assert_double_eq_tol(change.high, 0.3339, 1e-4);
    change = compare((struct at_trials){0, 20}, (struct at_trials){0, 10}).change;
    ck_assert_double_eq_tol(change.low, -0.1611, 1e-4);
    ck_assert_double_eq_tol(change.high, 0.2775, 1e-4);
}

TEST(fisher_counts_the_tables_that_are_no_likelier)
{
    /* Four of eight can be chosen in 70 ways: 1, 16, 36, 16 and 1 for each table. */
    ck_assert_double_eq_tol(at_fisher((struct at_trials){1, 4}, (struct at_trials){3, 4}),
                            34.0 / 70, 1e-12);
    ck_assert_double_eq_tol(at_fisher((struct at_trials){0, 4}, (struct at_trials){4, 4}), 2.0 / 70,
                            1e-12);
    ck_assert_double_eq(at_fisher((struct at_trials){0, 5}, (struct at_trials){0, 9}), 1);
}

TEST(huge_counts_reach_the_normal_curve)
{
    /* The rates are two standard errors apart. */
    for (uint64_t root = 10000; root <= 10000000; root *= 1000) {
        uint64_t half = root * root;
        double p = at_fisher((struct at_trials){half - root, 2 * half},
                             (struct at_trials){half + root, 2 * half});
        ck_assert_double_eq_tol(p, erfc(M_SQRT2), 1e-4);
    }
}

TEST(a_side_without_trials_gives_no_answer)
{
    struct at_comparison result = compare((struct at_trials){0, 0}, (struct at_trials){1, 2});
    ck_assert(isnan(result.change.value) && isnan(result.p_value));
}

TEST(students_tail_has_its_closed_forms)
{
    for (int t = 0; t < 40; t++) {
        ck_assert_double_eq_tol(at_student_tail(t, 1), 1 - 2 * atan(t) / M_PI, 1e-12);
        ck_assert_double_eq_tol(at_student_tail(t, 2), 1 - t / sqrt(2 + t * t), 1e-12);
    }
}

TEST(q_values_keep_the_order_of_p_values)
{
    double p[] = {0.04, 0.01, 0.9, 0.03};
    struct at_test tests[] = {{p, 0.25}, {p + 1, 0.25}, {p + 2, 0.25}, {p + 3, 0.25}};
    const double q[] = {0.16 / 3, 0.04, 0.9, 0.16 / 3};
    at_adjust_p_values(tests, 4);
    for (size_t i = 0; i < 4; i++)
        ck_assert_double_eq_tol(p[i], q[i], 1e-12);
}

TEST(a_weight_lowers_a_q_value_but_never_below_its_p_value)
{
    double p[] = {0.02, 0.02, 0.001};
    struct at_test tests[] = {{p, 0.9}, {p + 1, 0.05}, {p + 2, 0.05}};
    const double q[] = {0.02, 0.02 / 0.05 / 3, 0.02 / 0.9 / 2};
    at_adjust_p_values(tests, 3);
    for (size_t i = 0; i < 3; i++)
        ck_assert_double_eq_tol(p[i], q[i], 1e-12);
}

static uint64_t draw_events(uint64_t *seed, double mean)
{
    const uint64_t trials = 20000;
    uint64_t events = 0;
    for (uint64_t i = 0; i < trials; i++)
        events += (double)at_random_below(seed, 1000000 * trials) < 1e6 * mean;
    return events;
}

/* The new side does three times the work and has 1.2 times the events for it. */
TEST(the_interval_of_a_growth_covers_the_truth_when_the_scale_is_estimated)
{
    enum {
        DRAWS = 400
    };
    uint64_t seed = 1;
    int covered = 0, covered_without_error = 0;
    for (int i = 0; i < DRAWS; i++) {
        double old_work = (double)draw_events(&seed, 100),
               new_work = (double)draw_events(&seed, 300);
        double scale = new_work / old_work, error = sqrt(1 / old_work + 1 / new_work);
        struct at_weights old = {(double)draw_events(&seed, 150), 1e11},
                          new = {(double)draw_events(&seed, 540), 1e11 * scale};
        struct at_series sides[] = {{&old, 1}, {&new, 1}};
        struct at_estimate share = at_compare_counts(sides[0], sides[1], 0, scale, error).share;
        covered += share.low <= 0.2 && 0.2 <= share.high;
        share = at_compare_counts(sides[0], sides[1], 0, scale, 0).share;
        covered_without_error += share.low <= 0.2 && 0.2 <= share.high;
    }
    ck_assert_double_eq_tol((double)covered / DRAWS, 0.95, 0.03);
    ck_assert_double_lt((double)covered_without_error / DRAWS, 0.88);
}

TEST(samples_needed_grow_as_the_change_shrinks)
{
    ck_assert_double_eq_tol(at_trials_needed(0.05, 0.06, 0.01), 8200, 100);
    ck_assert_double_eq_tol(at_trials_needed(0.01, 0.011, 0.001), 163000, 1000);
}

TEST(a_side_that_never_misses_does_not_dilute_the_spread)
{
    const struct at_weights old[] = {{0, 100}, {0, 100}}, new[] = {{40, 100}, {60, 100}};
    struct at_comparison result =
        at_compare_rates((struct at_series){old, 2}, (struct at_series){new, 2}, 0);
    ck_assert_double_eq_tol(result.dispersion, 8, 1e-9);
}

TEST(scatter_is_chance_up_to_the_99th_percentile)
{
    /* For 10 degrees of freedom that is 23.2. */
    ck_assert(at_scatter_is_chance((struct at_scatter){23.0, 10}));
    ck_assert(!at_scatter_is_chance((struct at_scatter){23.5, 10}));
}

/* The expected values are SciPy's binomtest(k, n).proportion_ci(method="wilson"). */
TEST(wilson_intervals_equal_scipy)
{
    static const struct {
        uint64_t events, trials;
        double low, high;
    } cases[] = {
        {0, 1, 0, 0.793450685622763},
        {1, 2, 0.0945312057342307, 0.905468794265769},
        {50, 1000, 0.0381302623927488, 0.0653138202442508},
        {7, 7, 0.645669564933313, 1},
        {3, 1000000, 1.02027124096812e-06, 8.82114977431243e-06},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++) {
        struct at_estimate rate = at_wilson(cases[i].events, cases[i].trials);
        ck_assert_double_eq_tol(rate.low, cases[i].low, 1e-12);
        ck_assert_double_eq_tol(rate.high, cases[i].high, 1e-12);
    }
    ck_assert(isnan(at_wilson(0, 0).value));
}
