#include "report/sampling.h"

#include <math.h>

#include "harness.h"
#include "support/random.h"

struct sum {
    struct at_sampling sampling;
    struct at_trials counts;
    struct at_weights weights, squares;
};

static struct at_sampling sampled(uint64_t interval, uint32_t setup)
{
    struct at_spe_event event = {.interval = interval, .setup = setup};
    return at_sampling_of(&event, false);
}

static double uniform(uint64_t *seed)
{
    return (double)((at_random(seed) >> 11) + 1) / 0x1p53;
}

/* A Poisson count, for which the normal curve stands in where the mean is large. */
static uint64_t draw_count(double mean, uint64_t *seed)
{
    if (mean > 50) {
        double radius = sqrt(-2 * log(uniform(seed)));
        double normal = radius * cos(2 * M_PI * uniform(seed));
        return (uint64_t)fmax(round(mean + sqrt(mean) * normal), 0);
    }
    uint64_t count = 0;
    double least = exp(-mean), product = uniform(seed);
    while (product > least) {
        product *= uniform(seed);
        count++;
    }
    return count;
}

/* Samples arrive at random, `expected` of them on average. */
static void simulate(struct sum *sum, uint64_t interval, double expected, double rate,
                     uint64_t *seed)
{
    uint64_t misses = draw_count(expected * rate, seed);
    struct at_trials counts = {misses, misses + draw_count(expected * (1 - rate), seed)};
    if (!counts.trials)
        return;
    struct at_sampling sampling = sampled(interval, 1);
    at_sampling_add(&sum->sampling, &sampling);
    double weight = (double)interval;
    sum->counts.events += counts.events;
    sum->counts.trials += counts.trials;
    at_weights_add(&sum->weights, at_weights_of(counts, weight));
    at_weights_add(&sum->squares, at_weights_of(counts, weight * weight));
}

struct mix {
    uint64_t ratio;                      /* of the two intervals */
    double sparse_samples, sparse_share; /* expected; and its share of the operations */
    double dense_rate, sparse_rate;
};

struct outcome {
    double coverage;
    double width; /* over that of a 95% interval which knew the estimate's true spread */
};

static struct outcome try_mix(struct mix mix, uint64_t *seed)
{
    const uint64_t dense = 1 << 20; /* so long that the allowance for jitter hides nothing */
    const int draws = 1000;
    double share = mix.sparse_share;
    double truth = share * mix.sparse_rate + (1 - share) * mix.dense_rate;
    double dense_samples = mix.sparse_samples * (double)mix.ratio * (1 - share) / share;
    double covered = 0, widths = 0, errors = 0;
    for (int draw = 0; draw < draws; draw++) {
        struct sum sum = {0};
        simulate(&sum, dense, dense_samples, mix.dense_rate, seed);
        simulate(&sum, dense * mix.ratio, mix.sparse_samples, mix.sparse_rate, seed);
        struct at_estimate rate =
            at_sampling_estimate(&sum.sampling, sum.counts, sum.weights, sum.squares);
        if (isnan(rate.value))
            continue;
        covered += rate.low <= truth && truth <= rate.high;
        widths += rate.high - rate.low;
        errors += (rate.value - truth) * (rate.value - truth);
    }
    return (struct outcome){covered / draws, widths / draws / (2 * AT_Z95 * sqrt(errors / draws))};
}

static int compare_reals(const void *left, const void *right)
{
    return AT_COMPARE(*(const double *)left, *(const double *)right);
}

/* docs/statistics.md quotes these bounds. */
TEST(a_weighted_interval_covers_the_true_rate_without_being_idly_wide)
{
    static const uint64_t ratios[] = {2, 8, 64};
    static const double samples[] = {5, 30, 300}, shares[] = {0.1, 0.5, 0.9},
                        rates[] = {0.01, 0.1, 0.5};
    enum {
        MIXES = 3 * 3 * 3 * 3 * 3
    };
    double coverages[MIXES], widths[MIXES];
    uint64_t seed = 1;
    for (size_t i = 0; i < MIXES; i++) {
        struct mix mix = {ratios[i % 3], samples[i / 3 % 3], shares[i / 9 % 3], rates[i / 27 % 3],
                          rates[i / 81]};
        struct outcome outcome = try_mix(mix, &seed);
        coverages[i] = outcome.coverage;
        widths[i] = outcome.width;
    }
    qsort(coverages, MIXES, sizeof(double), compare_reals);
    qsort(widths, MIXES, sizeof(double), compare_reals);
    ck_assert_double_ge(coverages[0], 0.9);
    ck_assert_double_ge(coverages[MIXES / 2], 0.95);
    ck_assert_double_lt(widths[MIXES / 2], 1.1);
}

static enum at_intervals add_up(struct at_sampling a, struct at_sampling b)
{
    at_sampling_add(&a, &b);
    return a.intervals;
}

TEST(unknown_intervals_are_equal_only_if_they_were_set_up_alike)
{
    EXPECT(add_up(sampled(4096, 1), sampled(4096, 3)) == AT_INTERVALS_EQUAL);
    EXPECT(add_up(sampled(4096, 1), sampled(8192, 1)) == AT_INTERVALS_UNEQUAL);
    EXPECT(add_up(sampled(0, 1), sampled(0, 1)) == AT_INTERVALS_EQUAL);
    EXPECT(add_up(sampled(0, 1), sampled(0, 3)) == AT_INTERVALS_DOUBTFUL);
    EXPECT(add_up(sampled(0, 1), sampled(4096, 1)) == AT_INTERVALS_DOUBTFUL);
    EXPECT(add_up(sampled(4096, 1), sampled(0, 1)) == AT_INTERVALS_DOUBTFUL);
}
