/*
 * How much work each side did. Captures differ in length, but most matched code runs equally often
 * for each unit of work in both builds, so the ratio that most of it agrees on is that of the work.
 */
#include <math.h>

#include "diff/pairs.h"
#include "match/placement.h"

enum {
    LEAST_SAMPLES = 20,  /* on both sides together, for a pair to count by itself */
    VOTER_SAMPLES = 100, /* for it to have a say in which ratio is the common one */
    LEAST_VOTERS = 3,    /* with fewer, as in a short capture, every pair that counts has a say */
    LEAST_RIVALS = 5,    /* that agree on another ratio, for it to be worth a mention */
};

/* They must also be this share of the voters. */
static const double rival_share = 0.15;

/* Code runs nearly, and not exactly, as often in each run. This is the usual difference. */
static const double usual_drift = 0.01;

/* A pair agrees with a ratio if it lies within this many standard deviations of it. */
static const double widest_agreement = 3;

/* The ratio is found again from the pairs that agree with it, this many times. */
static const int refinements = 3;

/* Two sides are one build if less than this share of the samples is in code that differs. */
static const double negligible_share = 0.001;

struct vote {
    double old, new;
    size_t pair; /* SIZE_MAX for the sum of the rare ones */
    bool decides;
};

typedef AT_VECTOR(struct vote) vote_list;

static int compare_votes(const void *left, const void *right)
{
    const struct vote *a = left, *b = right;
    return AT_COMPARE(a->new / a->old, b->new / b->old) ?: AT_COMPARE(a->old, b->old);
}

/*
 * What a sample is worth beside one from two sides of equal size. If a side is far shorter, only
 * the hottest code has samples enough there, and to choose code for having any would bias the
 * ratio.
 */
static double worth_of_sample(const at_pairs *pairs)
{
    double old = 0, new = 0;
    at_vector_for_each (pair, pairs) {
        old += pair->absent ? 0 : pair->samples[AT_OLD];
        new += pair->absent ? 0 : pair->samples[AT_NEW];
    }
    double old_share = old / fmax(old + new, 1);
    return 4 * old_share * (1 - old_share);
}

/*
 * In rising order of their ratios. Rare code counts as one vote, but only where the build is the
 * same: elsewhere, code without samples on one side may not be there at all.
 */
static struct at_error *collect_votes(const at_pairs *pairs, vote_list *ret, size_t *ret_voters)
{
    struct vote rare = {.pair = SIZE_MAX};
    size_t voters = 0;
    double worth = worth_of_sample(pairs);
    at_vector_for_each (pair, pairs) {
        struct vote vote = {pair->samples[AT_OLD], pair->samples[AT_NEW],
                            .pair = (size_t)(pair - pairs->items)};
        double samples = worth * (vote.old + vote.new);
        bool is_rare = samples < LEAST_SAMPLES;
        bool ran_on_both = vote.old > 0 && vote.new > 0;
        vote.decides = samples >= VOTER_SAMPLES;
        if (is_rare && pair->pairing == AT_PAIRED_BY_ADDRESS && !pair->absent) {
            rare.old += vote.old;
            rare.new += vote.new;
        } else if (!is_rare && ran_on_both && pair->pairing < AT_PAIRED_AS_FUNCTION) {
            AT_TRY_ALLOC(at_vector_push(ret, vote));
            voters += vote.decides;
        }
    }
    *ret_voters = voters < LEAST_VOTERS ? ret->count : voters;
    at_vector_for_each (vote, ret)
        vote->decides |= voters < LEAST_VOTERS;
    if (rare.old > 0 && rare.new > 0)
        AT_TRY_ALLOC(at_vector_push(ret, rare));
    at_vector_sort(ret, compare_votes);
    return NULL;
}

static double median_ratio(const vote_list *votes, size_t voters)
{
    size_t below = 0;
    at_vector_for_each (vote, votes) {
        if (vote->decides && below++ == voters / 2)
            return vote->new / vote->old;
    }
    return NAN;
}

/*
 * How much of a vote's samples count towards the ratio: none if it disagrees, and so few of a very
 * hot one that its drift cannot pull the ratio along.
 */
static double weight_of(const struct vote *vote, double ratio)
{
    double samples = vote->old + vote->new;
    double sampling = (1 + ratio) * (1 + ratio) / (ratio * samples);
    double variance = sampling + usual_drift * usual_drift;
    double distance = log(vote->new / vote->old / ratio);
    return fabs(distance) <= widest_agreement * sqrt(variance) ? sampling / variance : 0;
}

struct consensus {
    double ratio;
    double variance; /* of the ratio's logarithm */
    size_t agreeing; /* of the votes that decide */
};

static struct consensus pool(const vote_list *votes, double ratio, bool sampled)
{
    struct consensus result = {0};
    double old = 0, new = 0, sampling = 0, scatter = 0, pooled = 0;
    at_vector_for_each (vote, votes) {
        double weight = weight_of(vote, ratio), excess = weight * (vote->new - ratio * vote->old);
        result.agreeing += weight > 0 && vote->decides;
        pooled += weight > 0;
        old += weight * vote->old;
        new += weight * vote->new;
        sampling += weight * weight * (vote->new + ratio *ratio * vote->old);
        scatter += excess * excess;
    }
    /* The ratio is as unsure as sampling makes it, or as the votes' own scatter shows. */
    if (pooled > 1)
        scatter *= pooled / (pooled - 1);
    result.ratio = new / old;
    result.variance = fmax(sampled ? sampling : 0, scatter) / (new *new);
    return result;
}

/* Sets each run's exposure to its weighted samples of the code that agrees with the ratio. */
static struct at_error *expose_runs(struct at_diff *diff, const vote_list *votes, double ratio)
{
    AT_AUTO_FREE double *weights = calloc(diff->matching->pair_count, sizeof(*weights));
    AT_TRY_ALLOC(weights);
    at_vector_for_each (vote, votes) {
        if (vote->pair != SIZE_MAX)
            weights[vote->pair] = weight_of(vote, ratio);
    }
    /* Whole numbers add up to the same in any order, which the threads decide. */
    const double unit = 1024;
    at_vector_for_each (item, &diff->matching->items) {
        double samples = at_diff_samples(diff, item->side, &item->cell->counters);
        diff->work.exposures[item->run] += round(round(unit * weights[item->pair]) * samples);
    }
    return NULL;
}

/* `voters` counts the votes that decide. `ret_centre` is the ratio that the pool was chosen by.
 */
static struct consensus find_consensus(const struct at_diff *diff, const vote_list *votes,
                                       size_t voters, double *ret_centre)
{
    struct consensus found = {median_ratio(votes, voters), .agreeing = 1};
    for (int i = 0; i < refinements && found.agreeing; i++) {
        *ret_centre = found.ratio;
        found = pool(votes, found.ratio, at_diff_basis(diff) == AT_BASIS_SAMPLED);
    }
    return found;
}

/*
 * A program that does most of its work twice looks like a longer run, and a run that ended early
 * looks like a program that does less. The trace cannot tell these apart, but it can show that
 * another reading exists.
 */
static struct at_error *find_rival(struct at_diff *diff, const vote_list *votes)
{
    struct at_work *work = &diff->work;
    AT_AUTO(at_vector_deinit) vote_list lower = {0};
    at_vector_for_each (vote, votes) {
        bool is_lower = vote->new / vote->old < work->scale &&weight_of(vote, work->scale) == 0;
        if (vote->decides && is_lower)
            AT_TRY_ALLOC(at_vector_push(&lower, *vote));
    }
    double least = fmax(LEAST_RIVALS, rival_share * (double)work->voters);
    if ((double)lower.count < least)
        return NULL;
    double centre;
    struct consensus rival = find_consensus(diff, &lower, lower.count, &centre);
    work->rival_scale = rival.ratio;
    work->rival_agreeing = (double)rival.agreeing < least ? 0 : rival.agreeing;
    return NULL;
}

static struct at_error *infer(struct at_diff *diff, const vote_list *votes)
{
    struct at_work *work = &diff->work;
    if (!work->voters)
        return NULL;
    double centre;
    struct consensus found = find_consensus(diff, votes, work->voters, &centre);
    work->agreeing = found.agreeing;
    if (2 * found.agreeing <= work->voters)
        return NULL;
    work->basis = AT_WORK_INFERRED;
    work->scale = found.ratio;
    work->error = sqrt(found.variance);
    return expose_runs(diff, votes, centre);
}

static bool is_in_unpaired_binary(const struct at_matching *matching, const struct at_item *item)
{
    return at_binary_of(matching, item)->sides != AT_BOTH_SIDES;
}

/*
 * Whether each side mostly ran binaries that the other did not, as when two builds of a program
 * have different names. What they share is then a library or the start-up code, and how often that
 * ran says nothing sure about the work.
 */
static bool are_mostly_unpaired(const struct at_matching *matching)
{
    uint64_t all[AT_SIDES] = {0}, unpaired[AT_SIDES] = {0};
    at_vector_for_each (item, &matching->items) {
        all[item->side] += item->samples;
        unpaired[item->side] += is_in_unpaired_binary(matching, item) ? item->samples : 0;
    }
    return 2 * unpaired[AT_OLD] > all[AT_OLD] && 2 * unpaired[AT_NEW] > all[AT_NEW];
}

/* In one build the same work means the same branches, so their number can stand for it. */
static void count_samples(struct at_diff *diff)
{
    struct at_work *work = &diff->work;
    double samples[AT_SIDES] = {0}, rebuilt = 0;
    at_vector_for_each (item, &diff->matching->items) {
        double own = at_diff_samples(diff, item->side, &item->cell->counters);
        work->exposures[item->run] += own;
        samples[item->side] += own;
        if (item->pairing != AT_PAIRED_BY_ADDRESS || is_in_unpaired_binary(diff->matching, item))
            rebuilt += own;
    }
    if (samples[AT_OLD] == 0 || samples[AT_NEW] == 0 ||
        rebuilt > negligible_share * (samples[AT_OLD] + samples[AT_NEW]))
        return;
    work->basis = AT_WORK_SAMPLES;
    work->scale = samples[AT_NEW] / samples[AT_OLD];
    if (at_diff_basis(diff) == AT_BASIS_SAMPLED)
        work->error = sqrt(1 / samples[AT_OLD] + 1 / samples[AT_NEW]);
}

/* Whether samples can be turned into work. Sides whose intervals are all unknown, or that count
 * exactly, are taken to be alike unless they were set up differently. */
static bool are_comparable(const struct at_diff *diff)
{
    struct at_sampling both = diff->sampling[AT_OLD];
    at_sampling_add(&both, &diff->sampling[AT_NEW]);
    return both.intervals != AT_INTERVALS_DOUBTFUL;
}

/* The share by which jitter may have made a side's intervals longer than they are taken to be. */
static double jitter_of(const struct at_diff *diff, enum at_side side)
{
    const struct at_view *view = diff->request.view;
    double samples = 0, weight = 0;
    at_vector_for_each (run, &diff->runs[side]) {
        samples += (double)view->counters.samples((*run)->totals);
        weight += view->weigh((*run)->totals);
    }
    return AT_MEAN_JITTER * (weight > 0 ? samples / weight : 1 / diff->units[side]);
}

/* The runs of one side are taken to have done equal parts of its work. */
static void take_given(struct at_diff *diff)
{
    struct at_work *work = &diff->work;
    for (size_t run = 0; run < at_diff_run_count(diff); run++)
        work->exposures[run] = 1;
    work->basis = AT_WORK_GIVEN;
    double ratio = diff->given_work[AT_NEW] / diff->given_work[AT_OLD];
    work->scale = ratio * (diff->units[AT_OLD] / diff->units[AT_NEW]);
    work->ratio = (struct at_estimate){ratio, ratio, ratio};
    /* Jitter lengthens a short interval by a larger share, so that side has too few samples. */
    work->jitter = (1 + jitter_of(diff, AT_OLD)) / (1 + jitter_of(diff, AT_NEW)) - 1;
}

/* The scale is one of samples. The work's own ratio allows for the sampling intervals. */
static struct at_estimate ratio_of(const struct at_diff *diff)
{
    const struct at_work *work = &diff->work;
    double ratio = work->scale * (diff->units[AT_NEW] / diff->units[AT_OLD]);
    return (struct at_estimate){ratio, ratio * exp(-AT_Z95 * work->error),
                                ratio * exp(AT_Z95 * work->error)};
}

struct at_error *at_work_find(struct at_diff *diff, const at_pairs *pairs)
{
    struct at_work *work = &diff->work;
    bool comparable = are_comparable(diff);
    *work = (struct at_work){.scale = NAN, .ratio = AT_NO_ESTIMATE};
    if (diff->given_work[AT_OLD] > 0 && !comparable)
        return at_error_with_hint(
            at_error_create("--work needs the sampling interval of every run, and some have none"),
            "leave out --work, so that it is inferred from the samples");
    AT_AUTO(at_vector_deinit) vote_list votes = {0};
    AT_TRY(collect_votes(pairs, &votes, &work->voters));
    if (diff->given_work[AT_OLD] > 0) {
        take_given(diff);
        return find_rival(diff, &votes);
    }
    if (are_mostly_unpaired(diff->matching))
        return NULL;
    AT_TRY(infer(diff, &votes));
    if (work->basis)
        AT_TRY(find_rival(diff, &votes));
    else
        count_samples(diff);
    if (work->basis && comparable)
        work->ratio = ratio_of(diff);
    return NULL;
}
