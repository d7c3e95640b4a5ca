#include "diff/outcome.h"

#include <math.h>

#include "diff/judge.h"
#include "diff/matching.h"

/*
 * A gate runs on every change, so it asks for more evidence than a row does. Chance passes the
 * first bar in one direction once in a thousand comparisons. The rows that got worse were chosen
 * for it, so their sum has a higher bar, in standard deviations.
 */
static const double total_p_value = 0.002;
static const double worse_rows_score = 4;

/* Fewer misses than this share of the samples decide nothing, however few there were before. */
static const double negligible_rate = 0.0001;

/* A comparison passes only if it rules out this many times the least growth that counts. */
static const double ruled_out_growth = 2;

/* Misses that the new side has in addition, or with a negative sign that it was spared. */
struct part {
    double misses, variance;
};

/* The variance is that of a difference of two counts, one of which is scaled by an unsure ratio. */
static void add_part(struct part *part, double misses, const struct at_change *change,
                     const struct at_diff *diff)
{
    double expected = at_change_expected(change, diff);
    double counting = at_change_amounts(change, AT_NEW).events + diff->work.scale * expected;
    double scaling = diff->work.error * expected;
    part->misses += misses;
    part->variance += fmax(change->growth.dispersion, 1) * counting + scaling * scaling;
}

/* The one of two numbers that is nearer to zero, or zero if they lie on different sides of it. */
static double common_part(double a, double b)
{
    if ((a > 0) != (b > 0))
        return 0;
    return fabs(a) < fabs(b) ? a : b;
}

struct function {
    struct function_key {
        const char *dso, *symbol;
    } key;
    double extra;
    struct part fresh;
};

/*
 * The misses of new code, less those of removed code. Where a rewritten function only handed its
 * misses from matched branches to new ones, they are not new.
 */
static struct at_error *sum_new_code(const struct at_diff *diff, const struct at_diff_table *finest,
                                     struct part *ret)
{
    AT_AUTO(at_map_deinit)
    struct at_map functions = AT_MAP_INIT(struct function_key, struct function);
    at_vector_for_each (item, &finest->ranked.rows) {
        const struct at_diff_row *row = *item;
        if (row->change.weight == 0)
            continue;
        struct function_key key = {row->key.dso, row->key.symbol};
        struct function *function = at_map_get(&functions, &key);
        AT_TRY_ALLOC(function);
        function->extra += row->change.growth.extra.value;
        if (row->change.from_new_code != 0)
            add_part(&function->fresh, row->change.from_new_code, &row->change, diff);
    }
    at_map_for_each (const struct function, function, &functions) {
        ret->misses += common_part(function->fresh.misses, function->extra);
        ret->variance += function->fresh.variance;
    }
    return NULL;
}

/*
 * Matched code that is both predicted worse and misses more for the same work, and any new code;
 * or with AT_VERDICT_IMPROVED, the reverse.
 */
static struct part sum_changed(const struct at_diff *diff, const struct at_diff_table *finest,
                               enum at_verdict verdict, struct part new_code, double least_new)
{
    double sign = verdict == AT_VERDICT_REGRESSED ? 1 : -1;
    struct part sum = {0};
    if (sign * new_code.misses >= least_new)
        sum = new_code;
    at_vector_for_each (item, &finest->ranked.rows) {
        const struct at_change *change = &((const struct at_diff_row *)*item)->change;
        if (change->verdict != verdict || isnan(change->cost))
            continue;
        double misses = common_part(change->cost, change->growth.extra.value);
        if (sign * misses > 0)
            add_part(&sum, misses, change, diff);
    }
    sum.misses *= sign;
    return sum;
}

static void set_doubt(struct at_diff_outcome *outcome, const char *doubt, const char *cure)
{
    outcome->doubt = doubt;
    outcome->cure = cure;
}

/* Whether there is anything to judge. */
static bool check_measures(struct at_diff *diff, const struct at_change *total)
{
    struct at_diff_outcome *outcome = &diff->outcome;
    if (at_diff_basis(diff) == AT_BASIS_TRACED)
        set_doubt(outcome,
                  "CoreSight does not record mispredictions, so there is no miss rate without "
                  "--predictor",
                  "give --predictor gshare or tage, or record with SPE");
    else if (AT_MAX(diff->sampling[AT_OLD].intervals, diff->sampling[AT_NEW].intervals) ==
             AT_INTERVALS_DOUBTFUL)
        set_doubt(outcome,
                  "the sampling intervals on one side may differ and some are unknown, so it has "
                  "no miss rate",
                  "record with -c 4096 or more, and save any baseline again");
    else if (!at_diff_has_rates(total))
        set_doubt(outcome, "a recording filter biased the samples, so there is no rate",
                  "record both sides without that filter");
    else if (diff->matching->cannot_filter)
        set_doubt(outcome, "one side has no symbols for the binary that --symbol selects from",
                  "give each side its unstripped binaries, with --old-symfs and --new-symfs");
    else if (!at_change_counts(total, AT_OLD).trials && !at_change_counts(total, AT_NEW).trials)
        set_doubt(outcome, "neither side has any samples to compare",
                  "check the filters, and run `armtrace info` to see what was recorded");
    else if (!diff->work.basis)
        set_doubt(outcome,
                  "the amount of work that each side did cannot be inferred from these two builds",
                  "give --work same if every run did the same work, or else --work OLD,NEW with "
                  "the amounts in any one unit");
    return !outcome->doubt;
}

/* Whether the runs hold all that a regression could lie in. */
static bool check_coverage(struct at_diff *diff, const struct at_change *total)
{
    struct at_diff_outcome *outcome = &diff->outcome;
    for (size_t run = 0; run < at_diff_run_count(diff); run++) {
        const struct at_stats *stats = at_diff_run(diff, run);
        if (stats->cut_off)
            set_doubt(outcome, "a capture is cut off",
                      "let perf finish writing the file, and copy all of it");
        else if (stats->lost_share > 0 && stats->lost_share >= diff->min_growth)
            set_doubt(outcome, "a capture lost enough trace to hide a regression",
                      "record with a larger buffer or a longer period (see the warnings)");
    }
    if (!at_change_fewer_trials(total))
        set_doubt(outcome, "one side has no samples to compare",
                  "check the filters, and run `armtrace info` to see what was recorded");
    if (diff->unknown_name)
        set_doubt(outcome, "a name given to --symbol, --dso or --comm exists on neither side",
                  "correct the name that the warning gives");
    return !outcome->doubt;
}

/* Whether the total or the changed code shows this verdict, beyond noise and by enough. */
static bool shows(struct at_diff *diff, const struct at_diff_table *finest, struct part new_code,
                  enum at_verdict verdict)
{
    const struct at_change *total = finest->total;
    struct at_diff_outcome *outcome = &diff->outcome;
    double extra = total->growth.extra.value;
    double certain = fabs(extra) - at_change_by_jitter(total, diff);
    if (total->p_value <= total_p_value && certain >= outcome->least_misses &&
        (extra > 0) == (verdict == AT_VERDICT_REGRESSED))
        return true;
    double loosened = diff->has_min_change ? outcome->least_misses : 0;
    struct part sum = sum_changed(diff, finest, verdict, new_code, loosened);
    double least = fmax(diff->min_growth * at_change_expected(total, diff),
                        negligible_rate * at_change_amounts(total, AT_NEW).trials);
    if (sum.misses < least || sum.misses <= worse_rows_score * sqrt(sum.variance))
        return false;
    outcome->part_misses = sum.misses;
    return true;
}

static enum at_verdict decide(struct at_diff *diff, const struct at_diff_table *finest,
                              struct part new_code)
{
    struct at_diff_outcome *outcome = &diff->outcome;
    const struct at_estimate *extra = &finest->total->growth.extra;
    if (shows(diff, finest, new_code, AT_VERDICT_REGRESSED))
        return AT_VERDICT_REGRESSED;
    if (!check_coverage(diff, finest->total))
        return AT_VERDICT_NONE;
    if (shows(diff, finest, new_code, AT_VERDICT_IMPROVED))
        return AT_VERDICT_IMPROVED;
    bool suspect = extra->value >= outcome->least_misses && extra->low > 0;
    bool ruled_out = extra->high < ruled_out_growth * outcome->least_misses;
    if (at_diff_basis(diff) != AT_BASIS_SAMPLED || (ruled_out && !suspect))
        return AT_VERDICT_UNCHANGED;
    double by_jitter = at_change_by_jitter(finest->total, diff);
    if (suspect && extra->value - by_jitter < outcome->least_misses) {
        set_doubt(outcome,
                  "jitter could explain the growth, since the sides' sampling intervals differ",
                  "leave out --work, or record both sides with one period");
        return AT_VERDICT_NONE;
    }
    set_doubt(outcome, "there are too few samples", "record for longer, or raise --min-growth");
    return AT_VERDICT_TOO_FEW;
}

/* A gate that passes says so if another measure of the work would have failed it. */
static void check_rival_work(struct at_diff *diff, const struct at_change *total)
{
    const struct at_work *work = &diff->work;
    double expected = at_change_expected(total, diff) * work->rival_scale / work->scale;
    if (!work->rival_agreeing || diff->outcome.verdict == AT_VERDICT_REGRESSED || expected <= 0)
        return;
    double misses = (double)at_change_counts(total, AT_NEW).events;
    if (misses < (1 + ruled_out_growth * diff->min_growth) * expected)
        return;
    at_warn(&diff->health[AT_NEW].warnings, "doubtful-work",
            work->basis == AT_WORK_GIVEN ? "check that each run did the work that --work says"
                                         : "say how much work each side did with --work",
            "%zu of %zu well-sampled %s ran only %.2f times as often as the ratio of work "
            "predicts; if they are the true measure of the work, misses grew by %.0f%%",
            work->rival_agreeing, work->voters, diff->request.view->samples,
            work->rival_scale / work->scale, 100 * (misses / expected - 1));
}

struct at_error *at_diff_decide(struct at_diff *diff, const struct at_diff_table *finest)
{
    struct at_diff_outcome *outcome = &diff->outcome;
    const struct at_change *total = finest->total;
    if (!check_measures(diff, total))
        return NULL;
    double least_rate = fmax(diff->has_min_change ? diff->min_change : 0, negligible_rate);
    outcome->least_misses = fmax(diff->min_growth * at_change_expected(total, diff),
                                 least_rate * at_change_amounts(total, AT_NEW).trials);
    struct part new_code = {0};
    AT_TRY(sum_new_code(diff, finest, &new_code));
    outcome->verdict = decide(diff, finest, new_code);
    check_rival_work(diff, total);
    AT_TRY_ALLOC(!diff->health[AT_NEW].warnings.failed);
    for (size_t i = 0; i < diff->table_count; i++)
        diff->tables[i].total->verdict = outcome->verdict;
    return NULL;
}
