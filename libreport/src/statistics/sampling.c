#include "report/sampling.h"

#include <math.h>

static bool is_unknown(const struct at_sampling *sampling)
{
    return sampling->intervals == AT_INTERVALS_EQUAL && !sampling->interval;
}

static enum at_intervals intervals_of_sum(const struct at_sampling *a, const struct at_sampling *b)
{
    if (is_unknown(a) && is_unknown(b)) {
        bool alike = !a->setup || !b->setup || a->setup == b->setup;
        return alike ? AT_INTERVALS_EQUAL : AT_INTERVALS_DOUBTFUL;
    }
    if (is_unknown(a) || is_unknown(b))
        return AT_INTERVALS_DOUBTFUL;
    enum at_intervals worst = AT_MAX(a->intervals, b->intervals);
    if (worst == AT_INTERVALS_EQUAL && a->interval != b->interval)
        return AT_INTERVALS_UNEQUAL;
    return worst;
}

void at_sampling_add(struct at_sampling *sum, const struct at_sampling *part)
{
    if (!part->used)
        return;
    sum->intervals = sum->used ? intervals_of_sum(sum, part) : part->intervals;
    sum->interval = sum->intervals == AT_INTERVALS_EQUAL ? part->interval : 0;
    sum->longest = AT_MAX(sum->longest, part->longest);
    sum->setup = sum->setup ?: part->setup;
    sum->biased |= part->biased;
    sum->basis = part->basis;
    sum->used = true;
}

double at_sampling_share(const struct at_sampling *sampling, double part, double whole)
{
    return whole > 0 && sampling->intervals != AT_INTERVALS_DOUBTFUL ? part / whole : NAN;
}

double at_sampling_rate(const struct at_sampling *sampling, struct at_weights weights)
{
    if (sampling->biased || sampling->basis == AT_BASIS_TRACED)
        return NAN;
    return at_sampling_share(sampling, weights.events, weights.trials);
}

/* The number of equal samples that would give the weighted rate's variance. */
static double samples_by_variance(struct at_weights weights, struct at_weights squares)
{
    double rate = weights.events / weights.trials;
    double of_events = squares.events * (1 - rate) * (1 - rate);
    double of_others = (squares.trials - squares.events) * rate * rate;
    double variance = (of_events + of_others) / (weights.trials * weights.trials);
    return variance > 0 ? rate * (1 - rate) / variance : INFINITY;
}

/*
 * The interval that holds if the next sample were a sparse one with this outcome. The few sparse
 * samples may well lack an outcome, and their own variance then says nothing of it.
 */
static struct at_estimate interval_towards(bool event, double longest, struct at_weights weights,
                                           struct at_weights squares)
{
    double rate = weights.events / weights.trials;
    double kish_samples = weights.trials * weights.trials / squares.trials;
    double square = longest * longest;
    at_weights_add(&weights, (struct at_weights){event ? longest : 0, longest});
    at_weights_add(&squares, (struct at_weights){event ? square : 0, square});
    double samples = fmin(kish_samples, samples_by_variance(weights, squares));
    return at_wilson_weighted((struct at_weights){rate * samples, samples});
}

static struct at_estimate weighted_estimate(double longest, struct at_trials counts,
                                            struct at_weights weights, struct at_weights squares)
{
    double rate = weights.events / weights.trials;
    double jittered_events = weights.events + AT_MEAN_JITTER * (double)counts.events;
    double jittered_trials = weights.trials + AT_MEAN_JITTER * (double)counts.trials;
    double shift = jittered_events / jittered_trials - rate;
    double low = interval_towards(false, longest, weights, squares).low + fmin(shift, 0);
    double high = interval_towards(true, longest, weights, squares).high + fmax(shift, 0);
    return (struct at_estimate){rate, fmax(low, 0), fmin(high, 1)};
}

struct at_estimate at_sampling_estimate(const struct at_sampling *sampling, struct at_trials counts,
                                        struct at_weights weights, struct at_weights squares)
{
    double rate = at_sampling_rate(sampling, weights);
    if (isnan(rate))
        return AT_NO_ESTIMATE;
    if (sampling->basis == AT_BASIS_MODELLED)
        return (struct at_estimate){rate, rate, rate};
    if (sampling->intervals == AT_INTERVALS_EQUAL)
        return at_wilson(counts.events, counts.trials);
    return weighted_estimate((double)sampling->longest, counts, weights, squares);
}
