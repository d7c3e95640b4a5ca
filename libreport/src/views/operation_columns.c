/* The operations view's counts, and the shares, means and rates that they give. */
#include <math.h>

#include "views/operations.h"

/* The argument of each column below is an enum at_operation_measure. */
static const struct at_operation_counters *counters_of(const struct at_cell_ref *cell)
{
    return cell->item;
}

/* The operations that could have added to a measure. Without any, the measure is unknown. */
static enum at_operation_measure samples_of(enum at_operation_measure measure)
{
    switch (measure) {
    case AT_LATENCY:
    case AT_ISSUE_LATENCY:
    case AT_TRANSLATION_LATENCY:
        return measure + 1;
    case AT_PARTIAL_PREDICATES:
    case AT_EMPTY_PREDICATES:
        return AT_SCALABLE_OPERATIONS;
    default:
        return AT_OPERATIONS;
    }
}

static bool is_known(const struct at_operation_counters *counters,
                     enum at_operation_measure measure)
{
    enum at_operation_measure samples = samples_of(measure);
    return samples == AT_OPERATIONS || counters->counts.of[samples];
}

static struct at_value get_count(const struct at_cell_ref *cell)
{
    enum at_operation_measure measure = cell->column->argument;
    return at_count_if(is_known(cell->item, measure), counters_of(cell)->counts.of[measure]);
}

static struct at_value get_weight(const struct at_cell_ref *cell)
{
    enum at_operation_measure measure = cell->column->argument;
    return is_known(cell->item, measure) ? at_real(counters_of(cell)->weights[measure])
                                         : AT_UNKNOWN;
}

/* Of the whole report's. */
static struct at_value get_share(const struct at_cell_ref *cell)
{
    const struct at_stats *stats = cell->column->context;
    const struct at_operation_counters *whole = (const void *)stats->totals;
    double part = at_value_as_real(get_weight(cell));
    return at_real(
        at_sampling_share(&whole->sampling, part, whole->weights[cell->column->argument]));
}

/* The parts are averaged over the same operations as the total, so that they add up to it. */
static struct at_value mean_of(const struct at_operation_counters *counters, double cycles)
{
    return at_real(
        at_sampling_share(&counters->sampling, cycles, counters->weights[AT_LATENCY_SAMPLES]));
}

static struct at_value get_mean(const struct at_cell_ref *cell)
{
    return mean_of(cell->item, at_value_as_real(get_weight(cell)));
}

/* Where the counters saturate, the parts can exceed the total. */
static struct at_value get_mean_rest(const struct at_cell_ref *cell)
{
    const double *weights = counters_of(cell)->weights;
    if (!is_known(cell->item, AT_ISSUE_LATENCY))
        return AT_UNKNOWN;
    double rest = weights[AT_LATENCY] - weights[AT_ISSUE_LATENCY] - weights[AT_TRANSLATION_LATENCY];
    return mean_of(cell->item, fmax(rest, 0));
}

static double rate_of(const struct at_operation_counters *counters,
                      enum at_operation_measure measure)
{
    struct at_weights weights = {counters->weights[measure],
                                 counters->weights[samples_of(measure)]};
    return at_sampling_rate(&counters->sampling, weights);
}

double at_operations_per_thousand(const struct at_operation_counters *counters,
                                  enum at_operation_measure measure)
{
    return AT_THOUSAND * rate_of(counters, measure);
}

static struct at_value get_per_thousand(const struct at_cell_ref *cell)
{
    return at_real(at_operations_per_thousand(cell->item, cell->column->argument));
}

static struct at_value get_rate(const struct at_cell_ref *cell)
{
    return at_real(rate_of(cell->item, cell->column->argument));
}

static struct at_value get_interval(const struct at_cell_ref *cell)
{
    return at_nonzero(counters_of(cell)->sampling.interval);
}

#define COUNT(measure)                                                                             \
    .get = get_count, .argument = AT_##measure, .sorts = true, .sort_by = get_weight
#define SHARE(measure) .get = get_share, .argument = AT_##measure
#define MEAN(getter, measure) AT_LOOK_MEAN, getter, .argument = AT_##measure, .sorts = true
#define PER_THOUSAND(measure) MEAN(get_per_thousand, measure), .optional = true
#define OF_PREDICATES(measure) AT_LOOK_SHARE, get_rate, .argument = AT_##measure, .optional = true

const struct at_column at_operation_columns[] = {
    {"operations", "operations", AT_LOOK_COUNT, COUNT(OPERATIONS)},
    {"operation_share", "share", AT_LOOK_PORTION, SHARE(OPERATIONS),
     .long_title = "share of operations"},
    {"latency_total", COUNT(LATENCY)},
    {"issue_latency_total", COUNT(ISSUE_LATENCY)},
    {"translation_latency_total", COUNT(TRANSLATION_LATENCY)},
    {"latency_share", "latency", AT_LOOK_SHARE, SHARE(LATENCY), .optional = true,
     .long_title = "share of latency"},
    {"latency_mean", NULL, MEAN(get_mean, LATENCY)},
    {"issue_latency_mean", "issue", MEAN(get_mean, ISSUE_LATENCY), .optional = true,
     .long_title = "cycles to issue"},
    {"translation_latency_mean", "xlat", MEAN(get_mean, TRANSLATION_LATENCY), .optional = true,
     .long_title = "cycles to translate"},
    {"rest_latency_mean", "rest", MEAN(get_mean_rest, LATENCY), .optional = true,
     .long_title = "other cycles"},
    {"latency_samples", COUNT(LATENCY_SAMPLES)},
    {"latency_saturated", COUNT(SATURATED)},
    {"branch_misses", COUNT(BRANCH_MISSES)},
    {"l1_misses", COUNT(L1_MISSES)},
    {"llc_misses", COUNT(LLC_MISSES)},
    {"tlb_misses", COUNT(TLB_MISSES)},
    {"branch_misses_per_thousand", "branch/k", PER_THOUSAND(BRANCH_MISSES),
     .long_title = "branch misses per 1,000"},
    {"l1_misses_per_thousand", "L1/k", PER_THOUSAND(L1_MISSES),
     .long_title = "L1 misses per 1,000"},
    {"llc_misses_per_thousand", "LLC/k", PER_THOUSAND(LLC_MISSES),
     .long_title = "LLC misses per 1,000"},
    {"tlb_misses_per_thousand", "TLB/k", PER_THOUSAND(TLB_MISSES),
     .long_title = "TLB misses per 1,000"},
    {"sve_operations", COUNT(SCALABLE_OPERATIONS)},
    {"partial_predicates", COUNT(PARTIAL_PREDICATES)},
    {"empty_predicates", COUNT(EMPTY_PREDICATES)},
    {"partial_predicate_rate", "partial", OF_PREDICATES(PARTIAL_PREDICATES),
     .long_title = "partial predicates"},
    {"empty_predicate_rate", "empty", OF_PREDICATES(EMPTY_PREDICATES),
     .long_title = "empty predicates"},
    {"biased", AT_MEMBER(BOOL, struct at_sampling, biased)},
    {"sampling_interval", .get = get_interval},
    {0},
};
