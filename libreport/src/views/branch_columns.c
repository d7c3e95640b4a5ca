/* What the branch view counts, and the rates that those counts give. */
#include <math.h>

#include "views/branches.h"

/* A rate is shown in red when even the low end of its interval is this bad. */
static const double alarming_rate = 0.1;

struct at_branch_counters at_branches_weigh(struct at_sampling sampling, struct at_counts counts)
{
    double weight = at_sampling_weight(&sampling);
    struct at_weights weights =
        at_weights_of((struct at_trials){counts.misses, counts.branches}, weight);
    struct at_weights squares = {weight * weights.events, weight * weights.trials};
    return (struct at_branch_counters){sampling,
                                       counts,
                                       weights,
                                       squares,
                                       weight * (double)counts.taken,
                                       .other_weight = weight * (double)counts.other_operations};
}

bool at_branches_merge(void *sum, const void *part)
{
    struct at_branch_counters *to = sum;
    const struct at_branch_counters *from = part;
    at_sampling_add(&to->sampling, &from->sampling);
    at_counts_add(&to->counts, &from->counts);
    at_weights_add(&to->weights, from->weights);
    at_weights_add(&to->squares, from->squares);
    to->taken_weight += from->taken_weight;
    to->other_weight += from->other_weight;
    to->lacks_operations |= from->lacks_operations;
    return true;
}

struct at_estimate at_branches_rate(const struct at_branch_counters *counters)
{
    struct at_trials trials = {counters->counts.misses, counters->counts.branches};
    return at_sampling_estimate(&counters->sampling, trials, counters->weights, counters->squares);
}

double at_branches_taken_share(const struct at_branch_counters *counters)
{
    return at_sampling_share(&counters->sampling, counters->taken_weight, counters->weights.trials);
}

double at_branches_miss_share(const struct at_branch_counters *part,
                              const struct at_branch_counters *whole)
{
    return at_sampling_share(&whole->sampling, part->weights.events, whole->weights.events);
}

double at_branches_per_thousand(const struct at_branch_counters *part,
                                const struct at_branch_counters *totals)
{
    if (totals->lacks_operations)
        return NAN;
    struct at_weights weights = {part->weights.events,
                                 totals->weights.trials + totals->other_weight};
    return AT_THOUSAND * at_sampling_rate(&totals->sampling, weights);
}

static struct at_value get_misses(const struct at_cell_ref *cell)
{
    const struct at_branch_counters *counters = cell->item;
    return at_count_if(counters->sampling.basis == AT_BASIS_SAMPLED, counters->counts.misses);
}

static struct at_value get_miss_weight(const struct at_cell_ref *cell)
{
    const struct at_branch_counters *counters = cell->item;
    return counters->sampling.basis == AT_BASIS_SAMPLED ? at_real(counters->weights.events)
                                                        : AT_UNKNOWN;
}

static struct at_value get_taken_share(const struct at_cell_ref *cell)
{
    return at_real(at_branches_taken_share(cell->item));
}

static struct at_value get_interval(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_sampling *)cell->item)->interval);
}

static struct at_value get_any_rate(const struct at_cell_ref *cell)
{
    return at_real(at_branches_rate(cell->item).value);
}

/* The argument is 0 for the rate, 1 for the low end of its interval, and 2 for the high end. */
static struct at_value get_sampled_rate(const struct at_cell_ref *cell)
{
    const struct at_branch_counters *counters = cell->item;
    if (counters->sampling.basis != AT_BASIS_SAMPLED)
        return AT_UNKNOWN;
    struct at_estimate rate = at_branches_rate(counters);
    const double parts[] = {rate.value, rate.low, rate.high};
    return at_real(parts[cell->column->argument]);
}

static enum at_style style_of_rate(const struct at_cell_ref *cell)
{
    return at_branches_rate(cell->item).low >= alarming_rate ? AT_STYLE_BAD : AT_STYLE_PLAIN;
}

/* Of the misses, or where there are none to count, of the branches. */
static struct at_value get_share(const struct at_cell_ref *cell)
{
    const struct at_stats *stats = cell->column->context;
    const struct at_branch_counters *part = cell->item, *whole = (const void *)stats->totals;
    if (whole->sampling.basis == AT_BASIS_TRACED)
        return at_share(part->counts.branches, whole->counts.branches);
    return at_real(at_branches_miss_share(part, whole));
}

static struct at_value get_per_thousand(const struct at_cell_ref *cell)
{
    const struct at_stats *stats = cell->column->context;
    return at_real(at_branches_per_thousand(cell->item, (const void *)stats->totals));
}

static struct at_value get_branch_share(const struct at_cell_ref *cell)
{
    const struct at_stats *stats = cell->column->context;
    const struct at_branch_counters *part = cell->item, *whole = (const void *)stats->totals;
    return at_real(
        at_sampling_share(&whole->sampling, part->weights.trials, whole->weights.trials));
}

#define COUNT(member) AT_MEMBER(COUNT, struct at_branch_counters, counts.member), .sorts = true
#define WEIGHT(count, weight) AT_SORT_BY_WEIGHT(struct at_branch_counters, count, weight)

const struct at_column at_branch_columns[] = {
    {"branches", "branches", AT_LOOK_COUNT, COUNT(branches),
     WEIGHT(counts.branches, weights.trials), .rank = 3},
    {"misses", "misses", AT_LOOK_WEIGHT, get_misses, .sorts = true, .sort_by = get_miss_weight,
     .rank = 1, .optional = true},
    {"share", "share", AT_LOOK_SHARE, get_share, .only = AT_FOR_TEXT, .rank = 2,
     .needs = AT_HAS_MISSES},
    {"share", "share", AT_LOOK_SHARE, get_share, .only = AT_FOR_TEXT, .rank = 4,
     .needs = AT_IS_TRACED},
    {"taken", "taken", AT_LOOK_PART, COUNT(taken), .partner = "branches", .rank = 7,
     .needs = AT_IS_UNWEIGHTED, WEIGHT(counts.taken, taken_weight)},
    {"taken", AT_MEMBER(COUNT, struct at_branch_counters, counts.taken), .needs = AT_IS_WEIGHTED},
    {"taken_share", "taken", AT_LOOK_SHARE, get_taken_share, .only = AT_FOR_PEOPLE, .rank = 7,
     .needs = AT_IS_WEIGHTED},
    {"share", "share", AT_LOOK_PORTION, get_share, .only = AT_FOR_PAGES,
     .long_title = "share of misses", .rank = 2, .needs = AT_IS_WEIGHTED},
    /* A page weighs the rates of a line's branches by it. */
    {"branch_share", .get = get_branch_share, .only = AT_FOR_PAGES, .needs = AT_IS_WEIGHTED},
    {"biased", AT_MEMBER(BOOL, struct at_sampling, biased)},
    {"sampling_interval", .get = get_interval},
    {"miss_rate", "rate", AT_LOOK_RATE, get_sampled_rate, .sorts = true, .sort_by = get_any_rate,
     .long_title = "miss rate", .rank = 5, .optional = true, .style_of = style_of_rate},
    {"miss_rate_low", "95% interval", AT_LOOK_RATE_INTERVAL, get_sampled_rate, .argument = 1,
     .partner = "miss_rate_high", .rank = 6, .optional = true, .style = AT_STYLE_DIM},
    {"miss_rate_high", .get = get_sampled_rate, .argument = 2},
    {"misses_per_thousand", .get = get_per_thousand, .only = AT_FOR_SCRIPTS, .needs = AT_IS_PART},
    {"modelled_misses", "modelled misses", AT_LOOK_WEIGHT, COUNT(misses), .rank = 1,
     .needs = AT_IS_MODELLED},
    {"modelled_miss_rate", "modelled rate", AT_LOOK_RATE, get_any_rate, .sorts = true, .rank = 5,
     .style_of = style_of_rate, .needs = AT_IS_MODELLED},
    {"ranges", AT_MEMBER(COUNT, struct at_branch_counters, counts.ranges),
     .needs = AT_IS_EXACT | AT_IS_TOTAL},
    {"instructions", "instructions", AT_LOOK_WEIGHT, COUNT(instructions), .rank = 8,
     .needs = AT_IS_EXACT | AT_HAS_ALL_CODE},
    {0},
};
