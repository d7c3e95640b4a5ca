/* How sure a rate is, and whether two differ. docs/statistics.md has the methods. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The standard normal's 97.5th percentile. */
#define AT_Z95 1.959963984540054

/* A fraction with its 95% interval; all three are NaN when unknown. */
struct at_estimate {
    double value, low, high;
};

#define AT_NO_ESTIMATE                                                                             \
    ((struct at_estimate){__builtin_nan(""), __builtin_nan(""), __builtin_nan("")})

/* Wilson's score interval, which stays sound for few trials and for rates near 0 or 1. */
struct at_estimate at_wilson(uint64_t events, uint64_t trials);

struct at_trials {
    uint64_t events, trials;
};

/*
 * The weights of some trials, and of the events among them. Those of samples are whole numbers with
 * few significant bits, so they add up to the same in any order.
 */
struct at_weights {
    double events, trials;
};

static inline struct at_weights at_weights_of(struct at_trials counts, double weight)
{
    return (struct at_weights){weight * (double)counts.events, weight * (double)counts.trials};
}

static inline void at_weights_add(struct at_weights *sum, struct at_weights part)
{
    sum->events += part.events;
    sum->trials += part.trials;
}

/* Wilson's interval for counts that need not be whole. */
struct at_estimate at_wilson_weighted(struct at_weights counts);

/* The runs of one side. No sample weighs more than 1. */
struct at_series {
    const struct at_weights *runs;
    size_t count;
};

struct at_comparison {
    struct at_estimate change; /* the new rate less the old */
    double p_value;
    double dispersion; /* the spread between runs over that of sampling; at least 1 */
    double reach;      /* of the interval, in standard deviations of sampling alone */
};

/* Pearson's statistic for runs about their side's rate. A zeroed one is empty. */
struct at_scatter {
    double sum, freedom;
};

void at_scatter_add(struct at_scatter *scatter, struct at_series series);

/* Whether sampling alone would give this much, at least one time in a hundred. */
bool at_scatter_is_chance(struct at_scatter scatter);

/*
 * All NaN if a side has no trials. `usual` is the dispersion that many other rows show in these
 * runs: 1 if they scatter only by chance, and 0 if that is unknown.
 */
struct at_comparison at_compare_rates(struct at_series old, struct at_series new, double usual);

/* How many more events the new side has than the old would have had with the same exposure. */
struct at_growth {
    struct at_estimate extra;
    struct at_estimate share; /* of those that the old would have had; NaN if that is none */
    double p_value, dispersion;
};

#define AT_NO_GROWTH                                                                               \
    ((struct at_growth){AT_NO_ESTIMATE, AT_NO_ESTIMATE, __builtin_nan(""), __builtin_nan("")})

/*
 * The trials of the runs are their exposures, which far outnumber the events. `scale` is the new
 * side's exposure over the old side's, and `error` the standard deviation of its logarithm.
 */
struct at_growth at_compare_counts(struct at_series old, struct at_series new, double usual,
                                   double scale, double error);

/* Fisher's exact test, two-sided. */
double at_fisher(struct at_trials old, struct at_trials new);

/* The two-sided tail of Student's distribution; `freedom` need not be whole. */
double at_student_tail(double t, double freedom);

/* A p-value, and its share of the false discovery rate. */
struct at_test {
    double *value;
    double weight;
};

/*
 * Turns p-values into Benjamini and Hochberg's weighted q-values, in place. The weights are above
 * zero, and add up to one. It reorders the tests.
 */
void at_adjust_p_values(struct at_test *tests, size_t count);

/* How many times as long to record, for four chances in five of showing this change or `least`. */
double at_length_needed(struct at_estimate change, double least);

/* The trials that each side needs for four chances in five of showing a change of `size`. */
double at_trials_needed(double old_rate, double new_rate, double size);
