/*
 * What qualifies a set of counts, and how samples of unequal intervals add up. A sample's weight is
 * its interval, or 1 where that is unknown. docs/statistics.md has the method.
 */
#pragma once

#include "capture/capture.h"
#include "report/statistics.h"

/* On some cores, jitter makes the mean interval this much longer. A capture does not say on which.
 */
#define AT_MEAN_JITTER 128

/* Misses are also given for each this many operations. */
#define AT_THOUSAND 1000

/* Where counts come from. */
enum at_basis {
    AT_BASIS_SAMPLED,
    AT_BASIS_TRACED,   /* exact, and without misses */
    AT_BASIS_MODELLED, /* exact, with a model's misses */
};

enum at_intervals {
    AT_INTERVALS_EQUAL, /* even if unknown */
    AT_INTERVALS_UNEQUAL,
    AT_INTERVALS_DOUBTFUL, /* some are unknown and may differ, so the weights mean nothing */
};

/* The counters of every view start with it. */
struct at_sampling {
    uint64_t interval; /* 0 when unknown or unequal */
    uint64_t longest;  /* of the known intervals */
    uint32_t setup;    /* tells unknown intervals apart, unless it is 0 */
    enum at_basis basis;
    enum at_intervals intervals;
    bool biased;
    bool used; /* anything was added */
};

/* Of the samples of one SPE event, or of none. */
static inline struct at_sampling at_sampling_of(const struct at_spe_event *event, bool biased)
{
    if (!event)
        return (struct at_sampling){.biased = biased, .used = true};
    return (struct at_sampling){event->interval, event->interval, event->setup, .biased = biased,
                                .used = true};
}

void at_sampling_add(struct at_sampling *sum, const struct at_sampling *part);

/* The weight of each sample, where they have one interval. */
static inline double at_sampling_weight(const struct at_sampling *sampling)
{
    return (double)(sampling->interval ?: 1);
}

/* One weight over another, where `sampling` is that of the whole. NaN when unknown. */
double at_sampling_share(const struct at_sampling *sampling, double part, double whole);

/* NaN also if a filter biased the samples, or the source has no misses. */
double at_sampling_rate(const struct at_sampling *sampling, struct at_weights weights);

/*
 * The same with its 95% interval, of which a model's rate has none. `squares` has the sums of the
 * squared weights.
 */
struct at_estimate at_sampling_estimate(const struct at_sampling *sampling, struct at_trials counts,
                                        struct at_weights weights, struct at_weights squares);
