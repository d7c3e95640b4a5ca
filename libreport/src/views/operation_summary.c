/*
 * The operations view's first sentence, and its totals. SPE does not record what a branch miss
 * costs, so branches and memory are each held against a threshold, and never against each other's
 * cycles. The thresholds are rules of thumb, and have not been tuned on hardware.
 *
 * Branches stand out if at least 5 in 1,000 operations are mispredicted branches. Memory stands out
 * if operations that missed a cache or the TLB have at least half of all the latency after issue.
 * Issue latency is left out, because an operation that waits for a slow load shows the wait as its
 * own. Either needs at least 10 sampled misses.
 *
 * If both stand out, one leads when it is three times as far past its threshold as the other. For
 * memory, that is measured by the ratio of the two parts of the latency. To say that neither stands
 * out takes 1,000 samples, with latencies.
 */
#include <math.h>

#include "report/numbers.h"
#include "views/operations.h"

enum {
    LEAST_MISSES = 10,       /* for either suspect to stand out */
    LEAST_OPERATIONS = 1000, /* to say that neither does */
    MANY_BRANCH_MISSES = 5,  /* in a thousand operations */
    CLEAR_LEAD = 3,          /* how many times as far past its threshold the first suspect is */
};

/* Branches, or memory. */
struct suspect {
    const char *name;
    const char *evidence;
    const char *options; /* that show more */
    double strength;     /* 1 at the threshold; NaN if it was not recorded */
    uint64_t misses;
};

static bool stands_out(const struct suspect *suspect)
{
    return suspect->strength >= 1 && suspect->misses >= LEAST_MISSES;
}

static struct suspect examine_branches(struct at_writer *writer,
                                       const struct at_operation_counters *totals)
{
    double misses = at_operations_per_thousand(totals, AT_BRANCH_MISSES);
    return (struct suspect){
        .name = "branches",
        .evidence =
            at_writer_printf(writer, "%.1f in 1,000 operations are mispredicted branches", misses),
        .options = "--by branch",
        .strength = misses / MANY_BRANCH_MISSES,
        .misses = totals->counts.of[AT_BRANCH_MISSES],
    };
}

/*
 * An operation that waits for a slow load shows that wait as its own issue latency. Only the cycles
 * after issue say which operations were slow in themselves.
 */
static struct suspect examine_memory(struct at_writer *writer,
                                     const struct at_operation_counters *totals)
{
    const double *weights = totals->weights;
    double missing = weights[AT_MISS_LATENCY];
    double others = fmax(weights[AT_LATENCY] - weights[AT_ISSUE_LATENCY] - missing, 0);
    struct suspect suspect = {
        .name = "memory",
        .evidence = "no latencies were recorded, so memory cannot be judged",
        .options = "--view memory --by instruction",
        .strength = NAN,
        .misses = totals->counts.of[AT_MISSED_ACCESSES],
    };
    if (!totals->counts.of[AT_LATENCY_SAMPLES])
        return suspect;
    double share = missing > 0 ? missing / (missing + others) : 0;
    suspect.strength = share < 1 ? share / (1 - share) : INFINITY;
    suspect.evidence =
        at_writer_printf(writer, "cache and TLB misses take %s of the latency after issue",
                         at_format_percent(share).text);
    return suspect;
}

static void write_command(const struct at_stats *stats, struct at_writer *writer,
                          const char *subject, const char *options)
{
    at_write_prose(writer, AT_ROLE_CAVEAT, "For more on %s: %s %s", subject,
                   stats->request.command ?: "armtrace stats", options);
}

static const char *accuse(const struct at_stats *stats, struct at_writer *writer,
                          const struct suspect *first, const struct suspect *second)
{
    bool is_close = stands_out(second) && first->strength < CLEAR_LEAD * second->strength;
    if (is_close)
        at_write_prose(writer, AT_ROLE_VERDICT, "Look at both %s and %s: %s, and %s", first->name,
                       second->name, first->evidence, second->evidence);
    else
        at_write_prose(writer, AT_ROLE_VERDICT, "Look at %s first: %s", first->name,
                       first->evidence);
    write_command(stats, writer, first->name, first->options);
    if (is_close)
        write_command(stats, writer, second->name, second->options);
    else if (stands_out(second))
        at_write_prose(writer, AT_ROLE_CAVEAT, "Then look at %s: %s", second->name,
                       second->evidence);
    else if (isnan(second->strength))
        at_write_prose(writer, AT_ROLE_CAVEAT, "However, %s", second->evidence);
    return is_close ? "both" : first->name;
}

/* Returns the word that scripts get, which is NULL if nothing can be said. */
static const char *write_advice(const struct at_stats *stats, struct at_writer *writer,
                                const struct at_operation_counters *totals)
{
    struct suspect branches = examine_branches(writer, totals);
    struct suspect memory = examine_memory(writer, totals);
    if (stands_out(&memory) && !(stands_out(&branches) && branches.strength > memory.strength))
        return accuse(stats, writer, &memory, &branches);
    if (stands_out(&branches))
        return accuse(stats, writer, &branches, &memory);
    bool is_undecided = branches.strength >= 1 || memory.strength >= 1;
    if (is_undecided || totals->counts.of[AT_OPERATIONS] < LEAST_OPERATIONS) {
        writer->tone = AT_TONE_UNSURE;
        at_write_prose(writer, AT_ROLE_VERDICT, "Too few samples to say where to look first");
        return NULL;
    }
    at_write_prose(writer, AT_ROLE_VERDICT, "Look at the hottest code first: only %s, and %s",
                   branches.evidence, memory.evidence);
    write_command(stats, writer, "that code", "--view operations --by line");
    return isnan(memory.strength) ? NULL : "neither";
}

/* Why no rates are known, or NULL. */
static const char *find_obstacle(const struct at_stats *stats,
                                 const struct at_operation_counters *totals)
{
    if (!totals->counts.of[AT_OPERATIONS])
        return stats->filtered ? "No operation passes the filters" : "No operations recorded";
    if (totals->sampling.biased)
        return "No rates and no advice: a recording filter biased the samples";
    if (totals->sampling.intervals == AT_INTERVALS_DOUBTFUL)
        return "No rates and no advice: the sampling intervals may differ, and some are unknown";
    return NULL;
}

static void write_misses(struct at_writer *writer, const struct at_operation_counters *totals)
{
    static const struct {
        const char *title;
        enum at_operation_measure measure;
    } kinds[] = {{"Branch", AT_BRANCH_MISSES},
                 {"L1", AT_L1_MISSES},
                 {"LLC", AT_LLC_MISSES},
                 {"TLB", AT_TLB_MISSES}};
    double rates[AT_COUNT(kinds)];
    for (size_t i = 0; i < AT_COUNT(kinds); i++) {
        rates[i] = at_operations_per_thousand(totals, kinds[i].measure);
        at_write_figure(writer, at_format_short("%s misses", kinds[i].title).text,
                        at_format_short("%.1f", rates[i]).text, "per 1,000 operations");
    }
    at_write_prose(writer, AT_ROLE_DETAIL,
                   "Misses per 1,000 sampled operations (/k, not the same as Arm's MPKI): %.1f "
                   "branch, %.1f L1, %.1f LLC, %.1f TLB",
                   rates[0], rates[1], rates[2], rates[3]);
}

static void write_counts(struct at_writer *writer, const struct at_operation_counters *totals)
{
    const uint64_t *counts = totals->counts.of;
    struct at_short_text operations = at_format_count(counts[AT_OPERATIONS]);
    at_write_figure(writer, "Operations", operations.text, "sampled and retired");
    const char *key =
        "; mean latency in cycles is split into issue, translation (xlat) and the rest";
    at_write_prose(writer, AT_ROLE_DETAIL, "%s retired operation%s%s", operations.text,
                   at_plural(counts[AT_OPERATIONS]), counts[AT_ISSUE_SAMPLES] ? key : "");
    if (counts[AT_SATURATED])
        at_write_prose(writer, AT_ROLE_CAVEAT,
                       "The latency counter saturated in %s operation%s, so their latencies are "
                       "too low",
                       at_format_count(counts[AT_SATURATED]).text, at_plural(counts[AT_SATURATED]));
}

struct at_error *at_operations_summarise(struct at_stats *stats, struct at_writer *writer)
{
    const struct at_operation_counters *totals = (const void *)stats->totals;
    const char *obstacle = find_obstacle(stats, totals);
    const char *advice = NULL;
    if (obstacle) {
        writer->tone = AT_TONE_UNSURE;
        at_write_prose(writer, AT_ROLE_VERDICT, "%s", obstacle);
    } else {
        advice = write_advice(stats, writer, totals);
    }
    write_counts(writer, totals);
    if (!obstacle)
        write_misses(writer, totals);
    at_stats_write_weighting(stats, writer);

    struct at_columns bound = {0};
    at_columns_bind(&bound, at_operation_columns, (struct at_binding){.context = stats});
    at_write_row(
        writer, AT_SHAPE_RECORD, NULL,
        AT_COLUMNS(AT_DATUM("view", at_text("operations")), AT_DATUM("look_at", at_text(advice))),
        NULL);
    at_write_row(writer, AT_SHAPE_RECORD, "totals", bound.items, totals);
    at_stats_write_recording(stats, writer);
    return NULL;
}
