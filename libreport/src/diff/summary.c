#include "diff/summary.h"

#include <math.h>

#include "diff/judge.h"
#include "report/numbers.h"

static const char *const side_titles[AT_SIDES] = {"Old", "New"};

const char *at_diff_noun(const struct at_diff_table *table, uint64_t count)
{
    static const struct {
        unsigned keys;
        const char *one, *many;
    } nouns[] = {{AT_BY_BRANCH, "branch", "branches"},
                 {AT_BY_INSTRUCTION, "instruction", "instructions"},
                 {AT_BY_FUNCTION, "function", "functions"},
                 {AT_BY_LINE, "line", "lines"},
                 {AT_BY_OUTER_LINE, "line", "lines"},
                 {AT_BY_OWN_LINE, "line", "lines"},
                 {AT_BY_DSO, "binary", "binaries"}};
    for (size_t i = 0; i < AT_COUNT(nouns); i++) {
        if (table->keys.set == nouns[i].keys)
            return count == 1 ? nouns[i].one : nouns[i].many;
    }
    return count == 1 ? "row" : "rows";
}

static bool is_sampled(const struct at_diff *diff)
{
    return at_diff_basis(diff) == AT_BASIS_SAMPLED;
}

/* "; 2 functions and 10 branches regressed", or nothing. */
static const char *count_rows(const struct at_diff *diff, struct at_writer *writer,
                              enum at_verdict verdict)
{
    const char *text = "";
    for (size_t i = 0; i < diff->table_count; i++) {
        size_t count = diff->tables[i].verdicts[verdict];
        if (count)
            text = at_writer_printf(writer, "%s%s%s %s", text, *text ? " and " : "; ",
                                    at_format_count(count).text,
                                    at_diff_noun(&diff->tables[i], count));
    }
    return *text ? at_writer_printf(writer, "%s %s", text, at_verdict_name(verdict)) : "";
}

static void write_counts_verdict(const struct at_diff *diff, struct at_writer *writer)
{
    const struct at_diff_table *finest = &diff->tables[diff->table_count - 1];
    size_t changed = finest->rows.count - finest->quiet[AT_VERDICT_NONE];
    struct at_short_text old = at_format_count(at_change_counts(finest->total, AT_OLD).trials);
    struct at_short_text new = at_format_count(at_change_counts(finest->total, AT_NEW).trials);
    size_t old_runs = diff->runs[AT_OLD].count, new_runs = diff->runs[AT_NEW].count;
    if (old_runs != new_runs)
        at_write_prose(writer, AT_ROLE_VERDICT,
                       "The sides have unequal numbers of runs: %s branches ran in %zu old, and %s "
                       "in %zu new.",
                       old.text, old_runs, new.text, new_runs);
    else if (changed)
        at_write_prose(writer, AT_ROLE_VERDICT,
                       "The paths differ: %s branches ran on the old side and %s on the new, and "
                       "the counts of %s %s changed.",
                       old.text, new.text, at_format_count(changed).text,
                       at_diff_noun(finest, changed));
    else
        at_write_prose(writer, AT_ROLE_VERDICT, "No count changed: %s branches ran on each side.",
                       new.text);
}

static struct at_short_text format_interval(struct at_estimate growth)
{
    return at_format_short("95%% interval %s to %s", at_format_growth(growth.low).text,
                           at_format_growth(growth.high).text);
}

/* "misses rose 12.0% for the same work (95% interval +9.10% to +14.9%)" */
static const char *describe_total(const struct at_diff *diff, struct at_writer *writer,
                                  bool decided)
{
    const struct at_change *total = diff->tables->total;
    struct at_estimate growth = total->growth.share;
    const char *misses =
        at_writer_printf(writer, "%s%s", is_sampled(diff) ? "" : "modelled ", diff->metric->title);
    const char *measure = diff->work.basis == AT_WORK_SAMPLES
                              ? at_writer_printf(writer, "as many %s", diff->request.view->samples)
                              : "the same work";
    if (isnan(growth.value))
        return at_writer_printf(writer, "%s went from none to %s", misses,
                                at_format_count(at_change_counts(total, AT_NEW).events).text);
    const char *interval =
        is_sampled(diff) ? at_writer_printf(writer, " (%s)", format_interval(growth).text) : "";
    if (!decided)
        return at_writer_printf(writer, "%s changed by %s for %s%s", misses,
                                at_format_growth(growth.value).text, measure, interval);
    return at_writer_printf(writer, "%s %s %s for %s%s", misses, growth.value > 0 ? "rose" : "fell",
                            at_format_percent(fabs(growth.value)).text, measure, interval);
}

/* Why a figure that looks large did not decide, or nothing. */
static const char *excuse_total(const struct at_diff *diff)
{
    const struct at_growth *growth = &diff->tables->total->growth;
    if (fabs(growth->share.value) < diff->min_growth || growth->extra.value == 0)
        return "";
    if (at_change_by_jitter(diff->tables->total, diff) > 0)
        return ", which jitter could explain because the sampling intervals differ";
    if (is_sampled(diff) && fabs(growth->extra.value) >= diff->outcome.least_misses)
        return ", which sampling noise could explain";
    return ", but that is too few misses to matter";
}

static const char *describe_outcome(const struct at_diff *diff, struct at_writer *writer)
{
    const struct at_diff_outcome *outcome = &diff->outcome;
    bool worse = outcome->verdict == AT_VERDICT_REGRESSED;
    if (outcome->verdict == AT_VERDICT_NONE)
        return outcome->doubt;
    if (outcome->verdict == AT_VERDICT_TOO_FEW)
        return describe_total(diff, writer, false);
    if (outcome->verdict == AT_VERDICT_UNCHANGED)
        return at_writer_printf(writer, "%s%s", describe_total(diff, writer, false),
                                excuse_total(diff));
    const char *rows = count_rows(diff, writer, outcome->verdict);
    if (outcome->part_misses == 0)
        return at_writer_printf(writer, "%s%s", describe_total(diff, writer, true), rows);
    double share = outcome->part_misses / at_change_expected(diff->tables->total, diff);
    return at_writer_printf(writer,
                            "some code got %s by %s of all the old misses, while overall %s%s",
                            worse ? "worse" : "better", at_format_percent(share).text,
                            describe_total(diff, writer, false), rows);
}

static void write_figures(const struct at_diff *diff, struct at_writer *writer)
{
    const struct at_change *total = diff->tables->total;
    const struct at_growth *growth = &total->growth;
    if (!isnan(growth->share.value))
        at_write_figure(writer, "Growth in misses", at_format_growth(growth->share.value).text,
                        is_sampled(diff) ? format_interval(growth->share).text : "modelled");
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        double rate = at_change_rate(total, side);
        struct at_short_text count = at_format_count(at_change_counts(total, side).trials);
        const char *samples = diff->request.view->samples;
        if (isnan(rate))
            at_write_figure(writer, at_format_short("%s %s", side_titles[side], samples).text,
                            count.text, NULL);
        else
            at_write_figure(writer, at_format_short("%s miss rate", side_titles[side]).text,
                            at_format_percent(rate).text,
                            at_format_short("of %s %s", count.text, samples).text);
    }
}

static void write_data(const struct at_diff *diff, struct at_writer *writer)
{
    const struct at_work *work = &diff->work;
    const char *bases[] = {[AT_WORK_INFERRED] = "inferred",
                           [AT_WORK_GIVEN] = "given",
                           [AT_WORK_SAMPLES] = diff->request.view->samples};
    const struct at_column *members = AT_COLUMNS(AT_DATUM("ratio", at_real(work->ratio.value)),
                                                 AT_DATUM("ratio_low", at_real(work->ratio.low)),
                                                 AT_DATUM("ratio_high", at_real(work->ratio.high)),
                                                 AT_DATUM("basis", at_text(bases[work->basis])));
    at_write_row(writer, AT_SHAPE_RECORD, NULL,
                 AT_COLUMNS(AT_DATUM("view", at_text(diff->request.view->name)),
                            AT_DATUM("metric", at_text(diff->metric->misses)),
                            AT_DATUM("verdict", at_text(at_verdict_name(diff->outcome.verdict))),
                            {"work", .value = at_object(work), .members = members}),
                 NULL);
}

void at_diff_write_verdict(const struct at_diff *diff, struct at_writer *writer)
{
    static const struct {
        const char *opening;
        enum at_tone tone;
    } styles[AT_VERDICTS] = {
        [AT_VERDICT_NONE] = {"No verdict", AT_TONE_UNSURE},
        [AT_VERDICT_REGRESSED] = {"Regressed", AT_TONE_BAD},
        [AT_VERDICT_IMPROVED] = {"Improved", AT_TONE_GOOD},
        [AT_VERDICT_UNCHANGED] = {"Unchanged", AT_TONE_PLAIN},
        [AT_VERDICT_TOO_FEW] = {"Too few samples to tell", AT_TONE_UNSURE},
    };
    const struct at_diff_outcome *outcome = &diff->outcome;
    if (at_diff_basis(diff) == AT_BASIS_TRACED) {
        write_counts_verdict(diff, writer);
    } else {
        writer->tone = styles[outcome->verdict].tone;
        at_write_prose(writer, AT_ROLE_VERDICT, "%s: %s.", styles[outcome->verdict].opening,
                       describe_outcome(diff, writer));
        if (outcome->verdict == AT_VERDICT_NONE)
            at_write_prose(writer, AT_ROLE_CAVEAT, "To get a verdict, %s.", outcome->cure);
    }
    write_figures(diff, writer);
    write_data(diff, writer);
}

static struct at_short_text format_ratio(double ratio)
{
    return at_format_short(ratio < 0.1 ? "%.2g" : "%.2f", ratio);
}

static void write_work(const struct at_diff *diff, struct at_writer *writer)
{
    const struct at_work *work = &diff->work;
    const char *samples = diff->request.view->samples,
               *counted = is_sampled(diff) ? "well-sampled " : "";
    const char *amount = at_writer_printf(writer, "did %s times the work of the old",
                                          format_ratio(work->ratio.value).text);
    if (isnan(work->ratio.value))
        amount =
            at_writer_printf(writer, "has %s times as many samples as the old for the same code",
                             format_ratio(work->scale).text);
    if (work->basis == AT_WORK_INFERRED)
        at_write_prose(writer, AT_ROLE_NOTE, "The new side %s; %s of %s %s%s agree on that ratio.",
                       amount, at_format_count(work->agreeing).text,
                       at_format_count(work->voters).text, counted, samples);
    else if (work->basis == AT_WORK_GIVEN && diff->runs[AT_OLD].count != diff->runs[AT_NEW].count)
        at_write_prose(writer, AT_ROLE_NOTE,
                       "Over all its runs, the new side %s, according to --work.", amount);
    else if (work->basis == AT_WORK_GIVEN)
        at_write_prose(writer, AT_ROLE_NOTE, "The new side %s, according to --work.", amount);
    else if (work->basis == AT_WORK_SAMPLES)
        at_write_prose(writer, AT_ROLE_NOTE,
                       "The ratio of work could not be inferred, so the total number of %s is used "
                       "as the measure of work. Give --work if you know the ratio.",
                       samples);
}

/* Two digits are all that such an estimate has. */
static struct at_short_text roughly(double count)
{
    double unit = pow(10, fmax(floor(log10(count)) - 1, 0));
    return at_format_count((uint64_t)(ceil(count / unit) * unit));
}

static void write_need(const struct at_diff *diff, struct at_writer *writer,
                       const struct at_change *change, const char *subject)
{
    double have = (double)at_change_fewer_trials(change),
           needed = at_change_samples_needed(change, diff);
    if (!isnan(needed))
        at_write_prose(
            writer, AT_ROLE_NOTE,
            "%s needs about %s more samples on each side for a verdict: record %s times as long.",
            subject, roughly(needed - have).text, roughly(needed / have).text);
}

static void write_noise(const struct at_diff *diff, struct at_writer *writer,
                        const struct at_diff_table *finest)
{
    if (at_diff_run_count(diff) > AT_SIDES)
        at_write_prose(writer, AT_ROLE_NOTE,
                       "The spread between runs (%zu old, %zu new) is accounted for.",
                       diff->runs[AT_OLD].count, diff->runs[AT_NEW].count);
    else
        at_write_prose(writer, AT_ROLE_NOTE,
                       "With one run on each side, only sampling noise is accounted for. To "
                       "include run-to-run variation, repeat --old and --new.");
    write_need(diff, writer, finest->total, "The total");
    const struct at_change *worst = NULL;
    const uint64_t telling_trials = 20; /* fewer say nothing of how many are needed */
    uint64_t most = 0;
    at_vector_for_each (row, &finest->ranked.rows) {
        const struct at_change *other = &((const struct at_diff_row *)*row)->change;
        uint64_t misses = at_change_counts(other, AT_NEW).events;
        if (misses > most && at_change_fewer_trials(other) >= telling_trials &&
            !isnan(at_change_samples_needed(other, diff))) {
            worst = other;
            most = misses;
        }
    }
    if (worst)
        write_need(diff, writer, worst, "The undecided row with the most misses");
}

void at_diff_write_notes(const struct at_diff *diff, struct at_writer *writer)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        size_t more = diff->runs[side].count - 1;
        at_write_prose(writer, AT_ROLE_NOTE, "%s: %s%s", side_titles[side],
                       diff->runs[side].items[0]->captures.items[0],
                       more ? at_format_short(", and %zu more", more).text : "");
    }
    const struct at_diff_table *finest = &diff->tables[diff->table_count - 1];
    const struct at_change *total = finest->total;
    if (isnan(total->rates.change.value))
        return;
    write_work(diff, writer);
    at_write_prose(writer, AT_ROLE_NOTE,
                   "The miss rate went from %s to %s: %+.2f points from changed miss rates, and "
                   "%+.2f from a changed mix of %s.",
                   at_format_percent(at_change_rate(total, AT_OLD)).text,
                   at_format_percent(at_change_rate(total, AT_NEW)).text, 100 * total->rate,
                   100 * total->mix, at_diff_noun(finest, 2));
    if (is_sampled(diff))
        write_noise(diff, writer, finest);
}
