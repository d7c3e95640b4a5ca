/* What the branch view counts, and the rates that those counts give. */
#include "views/branches.h"

/* A rate is shown in red when even the low end of its interval is this bad. */
static const double alarming_rate = 0.1;

bool at_branches_merge(void *sum, const void *part)
{
    struct at_branch_counters *to = sum;
    const struct at_branch_counters *from = part;
    at_sampling_add(&to->sampling, &from->sampling);
    at_counts_add(&to->counts, &from->counts);
    return true;
}

struct at_estimate at_branches_rate(const struct at_branch_counters *counters)
{
    struct at_trials trials = {counters->counts.misses, counters->counts.branches};
    return at_sampling_rate(&counters->sampling, trials);
}

static struct at_value get_misses(const struct at_cell_ref *cell)
{
    const struct at_branch_counters *counters = cell->item;
    return at_count_if(counters->sampling.basis == AT_BASIS_SAMPLED, counters->counts.misses);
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
    return at_share(part->counts.misses, whole->counts.misses);
}

#define COUNT(member) AT_MEMBER(COUNT, struct at_branch_counters, counts.member), .sorts = true

const struct at_column at_branch_columns[] = {
    {"branches", "branches", AT_LOOK_COUNT, COUNT(branches), .rank = 3},
    {"misses", "misses", AT_LOOK_WEIGHT, get_misses, .sorts = true, .rank = 1, .optional = true},
    {"share", "share", AT_LOOK_SHARE, get_share, .only = AT_FOR_TEXT, .rank = 2,
     .needs = AT_HAS_MISSES},
    {"share", "share", AT_LOOK_SHARE, get_share, .only = AT_FOR_TEXT, .rank = 4,
     .needs = AT_IS_TRACED},
    {"taken", "taken", AT_LOOK_PART, COUNT(taken), .partner = "branches", .rank = 7},
    {"biased", AT_MEMBER(BOOL, struct at_sampling, biased)},
    {"sampling_interval", .get = get_interval},
    {"miss_rate", "rate", AT_LOOK_RATE, get_sampled_rate, .sorts = true, .sort_by = get_any_rate,
     .long_title = "miss rate", .rank = 5, .optional = true, .style_of = style_of_rate},
    {"miss_rate_low", "95% interval", AT_LOOK_RATE_INTERVAL, get_sampled_rate, .argument = 1,
     .partner = "miss_rate_high", .rank = 6, .optional = true, .style = AT_STYLE_DIM},
    {"miss_rate_high", .get = get_sampled_rate, .argument = 2},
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
