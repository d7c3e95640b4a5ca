#include "report/statistics.h"

#include <math.h>

#include "support/base.h"

/* The standard normal's 97.5th, 80th and 99th percentiles. */
static const double z95 = AT_Z95, z80 = 0.8416212335729143, z99 = 2.326347874040841;

static struct at_estimate score_interval(struct at_weights counts, double z)
{
    double k = counts.events, n = counts.trials;
    double centre = (k + z * z / 2) / (n + z * z);
    double reach = z * sqrt(k * (n - k) / n + z * z / 4) / (n + z * z);
    /* Rounding must not move an end that is exactly 0 or 1. */
    return (struct at_estimate){k / n, k > 0 ? centre - reach : 0, k < n ? centre + reach : 1};
}

struct at_estimate at_wilson_weighted(struct at_weights counts)
{
    return counts.trials > 0 ? score_interval(counts, z95) : AT_NO_ESTIMATE;
}

struct at_estimate at_wilson(uint64_t events, uint64_t trials)
{
    return at_wilson_weighted((struct at_weights){(double)events, (double)trials});
}

/* Newcombe's interval for a difference, made of the two score intervals. */
static struct at_estimate difference(struct at_weights old, struct at_weights new, double z)
{
    struct at_estimate a = score_interval(old, z), b = score_interval(new, z);
    double change = b.value - a.value;
    return (struct at_estimate){change, change - hypot(b.value - b.low, a.high - a.value),
                                change + hypot(b.high - b.value, a.value - a.low)};
}

/* How the events could have been shared out, by how many fall on the old side. */
struct tables {
    double old, new, events;
    double least, most;
};

/* The chance of the table one step up or down, over that of table `k`. */
static double ratio(const struct tables *t, double k, double step)
{
    double lower = step > 0 ? k : k - 1;
    double above = (t->old - lower) * (t->events - lower);
    double below = (lower + 1) * (t->new - t->events + lower + 1);
    return step > 0 ? above / below : below / above;
}

/*
 * Chances are taken relative to the likeliest table's, step by step, which is exact for huge counts
 * too: factorials would cancel away their digits. Tables too unlikely for a double add nothing.
 */
static double chance_of(const struct tables *t, double mode, double k)
{
    double chance = 1, step = k > mode ? 1 : -1;
    for (uint64_t i = 0; (double)i < fabs(k - mode); i++) {
        chance *= ratio(t, mode + step * (double)i, step);
        if (chance < 1e-300)
            return 0;
    }
    return chance;
}

static double normal_score(struct at_weights old, struct at_weights new)
{
    double a = old.trials, b = new.trials;
    double pooled = (old.events + new.events) / (a + b);
    double spread = sqrt(pooled * (1 - pooled) * (1 / a + 1 / b));
    return spread > 0 ? fabs(new.events / b - old.events / a) / spread : 0;
}

double at_fisher(struct at_trials old, struct at_trials new)
{
    struct tables t = {(double)old.trials, (double)new.trials,
                       (double)old.events + (double)new.events, 0, 0};
    t.least = fmax(0, t.events - t.new);
    t.most = fmin(t.events, t.old);
    /* No capture has so many, and the normal curve is then as good and takes no time. */
    if (t.most - t.least > 1e11 || t.old + t.new > 1e15)
        return erfc(normal_score(at_weights_of(old, 1), at_weights_of(new, 1)) / M_SQRT2);
    double mode =
        fmin(fmax(floor((t.events + 1) * (t.old + 1) / (t.old + t.new + 2)), t.least), t.most);
    /* Tables as likely as the observed one count, whatever rounding does to them. */
    double bar = chance_of(&t, mode, (double)old.events) * (1 + 1e-9);
    double all = 1, extreme = bar >= 1;
    for (int step = -1; step <= 1 && bar > 0; step += 2) {
        double chance = 1, steps = step > 0 ? t.most - mode : mode - t.least;
        for (uint64_t i = 0; (double)i < steps && chance > fmax(bar * 1e-17, 1e-305); i++) {
            chance *= ratio(&t, mode + step * (double)i, step);
            all += chance;
            extreme += chance <= bar ? chance : 0;
        }
    }
    return fmin(extreme / all, 1);
}

/* The continued fraction of the incomplete beta function, by Lentz's method. */
static double beta_fraction(double a, double b, double x)
{
    double c = 1, d = 1 / (1 - (a + b) * x / (a + 1)), result = d;
    for (int i = 2; i < 20000; i++) {
        int half = i / 2;
        double m = half;
        double term = i % 2 ? -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1))
                            : m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
        d = 1 / (1 + term * d);
        c = 1 + term / c;
        result *= c * d;
        if (i % 2 && fabs(c * d - 1) < 1e-14)
            break;
    }
    return result;
}

static double log_gamma(double x)
{
    int sign;
    return lgamma_r(x, &sign);
}

double at_student_tail(double t, double freedom)
{
    if (freedom > 1e6 || t == 0)
        return erfc(fabs(t) / M_SQRT2);
    double a = freedom / 2, b = 0.5, x = freedom / (freedom + t * t), y = t * t / (freedom + t * t);
    double front = exp(log_gamma(a + b) - log_gamma(a) - log_gamma(b) + a * log(x) + b * log(y));
    return x < (a + 1) / (a + b + 2) ? front * beta_fraction(a, b, x) / a
                                     : 1 - front * beta_fraction(b, a, y) / b;
}

static double student_95(double freedom)
{
    if (isinf(freedom))
        return z95;
    double low = z95, high = 13; /* with one degree of freedom it is 12.7 */
    for (int i = 0; i < 40; i++) {
        double middle = (low + high) / 2;
        if (at_student_tail(middle, freedom) > 0.05)
            low = middle;
        else
            high = middle;
    }
    return high;
}

static struct at_weights pool(struct at_series series)
{
    struct at_weights sum = {0};
    for (size_t i = 0; i < series.count; i++)
        at_weights_add(&sum, series.runs[i]);
    return sum;
}

static struct at_trials round_counts(struct at_weights counts)
{
    return (struct at_trials){(uint64_t)round(counts.events), (uint64_t)round(counts.trials)};
}

void at_scatter_add(struct at_scatter *scatter, struct at_series series)
{
    struct at_weights all = pool(series);
    /* Runs that never miss, or always do, cannot scatter, and so say nothing about it. */
    if (all.events == 0 || all.events == all.trials)
        return;
    double rate = all.events / all.trials;
    scatter->freedom -= 1;
    for (const struct at_weights *run = series.runs; run < series.runs + series.count; run++) {
        double expected = rate * run->trials, excess = run->events - expected;
        scatter->freedom += run->trials > 0;
        scatter->sum += run->trials > 0 ? excess * excess / (expected * (1 - rate)) : 0;
    }
}

/* By Wilson and Hilferty's approximation of the chi-squared distribution. */
bool at_scatter_is_chance(struct at_scatter scatter)
{
    if (scatter.freedom < 1)
        return true;
    double variance = 2 / (9 * scatter.freedom);
    return cbrt(scatter.sum / scatter.freedom) <= 1 - variance + z99 * sqrt(variance);
}

struct at_comparison at_compare_rates(struct at_series old, struct at_series new, double usual)
{
    struct at_weights a = pool(old), b = pool(new);
    if (a.trials == 0 || b.trials == 0)
        return (struct at_comparison){AT_NO_ESTIMATE, NAN, NAN, NAN};
    struct at_scatter scatter = {0};
    at_scatter_add(&scatter, old);
    at_scatter_add(&scatter, new);
    double known = fmax(usual, 1);
    double dispersion = fmax(scatter.freedom < 1 ? 0 : scatter.sum / scatter.freedom, known);
    double exact = at_fisher(round_counts(a), round_counts(b));
    if (dispersion <= 1)
        return (struct at_comparison){difference(a, b, z95), exact, 1, z95};
    /* Only the spread beyond what is known already is estimated from this row's runs. */
    bool certain = dispersion <= known || (usual == 1 && at_scatter_is_chance(scatter));
    double freedom =
        certain ? INFINITY : scatter.freedom * pow(dispersion / (dispersion - known), 2);
    double tail = at_student_tail(normal_score(a, b) / sqrt(dispersion), freedom);
    double reach = student_95(freedom) * sqrt(dispersion);
    return (struct at_comparison){difference(a, b, reach), fmax(tail, exact), dispersion, reach};
}

/* Widens an interval by an error that is independent of it. */
static struct at_estimate widen(struct at_estimate estimate, double reach)
{
    return (struct at_estimate){estimate.value,
                                estimate.value - hypot(estimate.value - estimate.low, reach),
                                estimate.value + hypot(estimate.high - estimate.value, reach)};
}

/* Given their sum, the new side's share of the events is binomial, and its odds are their ratio. */
static struct at_estimate ratio_of(double old, double new, double z, double error)
{
    struct at_estimate share = score_interval((struct at_weights){new, old + new}, z);
    struct at_estimate odds = {new / old, share.low / (1 - share.low),
                               share.high / (1 - share.high)};
    if (new == 0)
        return odds;
    struct at_estimate logs =
        widen((struct at_estimate){log(odds.value), log(odds.low), log(odds.high)}, z95 * error);
    return (struct at_estimate){odds.value, exp(logs.low), exp(logs.high)};
}

struct at_growth at_compare_counts(struct at_series old, struct at_series new, double usual,
                                   double scale, double error)
{
    struct at_weights a = pool(old), b = pool(new);
    struct at_comparison rates = at_compare_rates(old, new, usual);
    double expected = scale * a.events, extra = b.events - expected;
    struct at_growth growth = {
        .extra = {extra, rates.change.low * b.trials, rates.change.high * b.trials},
        .share = AT_NO_ESTIMATE,
        .p_value = rates.p_value,
        .dispersion = rates.dispersion,
    };
    if (a.events == 0)
        return growth;
    struct at_estimate ratio = ratio_of(a.events, b.events, rates.reach, error);
    growth.share = (struct at_estimate){ratio.value / scale - 1, ratio.low / scale - 1,
                                        ratio.high / scale - 1};
    growth.extra =
        (struct at_estimate){extra, growth.share.low * expected, growth.share.high * expected};
    /* The exact test takes the scale as certain, so the test that allows for its error must agree.
     */
    double variance = rates.dispersion * scale * (a.events + b.events);
    double score = fabs(extra) / hypot(sqrt(variance), error * expected);
    growth.p_value = fmax(growth.p_value, erfc(score / M_SQRT2));
    return growth;
}

static int compare_tests(const void *left, const void *right)
{
    const struct at_test *a = left, *b = right;
    return AT_COMPARE(*a->value / a->weight, *b->value / b->weight);
}

void at_adjust_p_values(struct at_test *tests, size_t count)
{
    if (count)
        qsort(tests, count, sizeof(*tests), compare_tests);
    double least = 1;
    for (size_t rank = count; rank; rank--) {
        struct at_test *test = &tests[rank - 1];
        least = fmin(least, *test->value / test->weight / (double)rank);
        /* A large weight must not make a discovery of what is not even significant alone. */
        *test->value = fmax(least, *test->value);
    }
}

double at_length_needed(struct at_estimate change, double least)
{
    double deviation = (change.high - change.low) / (2 * z95);
    return pow((z95 + z80) * deviation / fmax(fabs(change.value), least), 2);
}

double at_trials_needed(double old_rate, double new_rate, double size)
{
    /* A rate of 0 would have to become `size`. */
    double spread = fmax(old_rate * (1 - old_rate) + new_rate * (1 - new_rate), size * (1 - size));
    return ceil(pow((z95 + z80) / size, 2) * spread);
}
