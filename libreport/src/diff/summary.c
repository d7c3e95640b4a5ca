#include "diff/summary.h"

#include <math.h>

#include "report/numbers.h"

static const char *const side_titles[AT_SIDES] = {"Old", "New"};

const char *at_diff_noun(const struct at_diff_table *table, uint64_t count)
{
    static const struct {
        unsigned keys;
        const char *one, *many;
    } nouns[] = {{AT_BY_BRANCH, "branch", "branches"},
                 {AT_BY_FUNCTION, "function", "functions"},
                 {AT_BY_LINE, "line", "lines"},
                 {AT_BY_DSO, "binary", "binaries"}};
    for (size_t i = 0; i < AT_COUNT(nouns); i++) {
        if (table->keys.set == nouns[i].keys)
            return count == 1 ? nouns[i].one : nouns[i].many;
    }
    return count == 1 ? "row" : "rows";
}

bool at_diff_found(const struct at_diff *diff, enum at_verdict verdict)
{
    bool found = diff->tables->total->verdict == verdict;
    for (size_t i = 0; i < diff->table_count; i++)
        found |= diff->tables[i].verdicts[verdict] > 0;
    return found;
}

const char *at_diff_blindness(const struct at_diff *diff)
{
    const struct at_change *total = diff->tables->total;
    const struct at_estimate *change = &total->comparison.change;
    if (at_change_side(total, AT_OLD)->biased || at_change_side(total, AT_NEW)->biased)
        return "a recording filter biased the samples, so there is no rate";
    if (at_diff_basis(diff) == AT_BASIS_TRACED)
        return "ETM records no predictions, so there is no rate without --predictor";
    if (isnan(change->value))
        return "a side has no branches, so there is no rate";
    if (fmax(change->high - change->value, change->value - change->low) > diff->min_change)
        return "the total's interval reaches further than the least change that counts";
    return NULL;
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
    size_t changed = 0;
    at_diff_table_for_each (row, finest)
        changed += row->change.weight != 0;
    struct at_short_text old = at_format_count(at_change_counts(finest->total, AT_OLD).trials);
    struct at_short_text new = at_format_count(at_change_counts(finest->total, AT_NEW).trials);
    if (changed)
        at_write_prose(
            writer, AT_ROLE_VERDICT,
            "The paths differ: %s branches ran, then %s, and the counts of %s %s changed.",
            old.text, new.text, at_format_count(changed).text, at_diff_noun(finest, changed));
    else
        at_write_prose(writer, AT_ROLE_VERDICT, "No count changed: %s branches ran on each side.",
                       new.text);
}

static void write_rates_verdict(const struct at_diff *diff, struct at_writer *writer)
{
    static const char *const openings[] = {[AT_TONE_PLAIN] = "Unchanged",
                                           [AT_TONE_GOOD] = "Improved",
                                           [AT_TONE_BAD] = "Regressed",
                                           [AT_TONE_UNSURE] = "Too few samples to tell"};
    static const char *const moves[AT_VERDICTS] = {
        [AT_VERDICT_REGRESSED] = "rose", [AT_VERDICT_IMPROVED] = "fell"};
    const struct at_change *total = diff->tables->total;
    if (at_diff_found(diff, AT_VERDICT_REGRESSED))
        writer->tone = AT_TONE_BAD;
    else if (at_diff_found(diff, AT_VERDICT_IMPROVED))
        writer->tone = AT_TONE_GOOD;
    else if (total->verdict != AT_VERDICT_UNCHANGED)
        writer->tone = AT_TONE_UNSURE;
    if (isnan(total->comparison.change.value))
        at_write_prose(writer, AT_ROLE_VERDICT, "No verdict: %s.", at_diff_blindness(diff));
    else
        at_write_prose(
            writer, AT_ROLE_VERDICT, "%s: the %smiss rate %s from %s to %s%s%s.",
            openings[writer->tone], at_diff_basis(diff) == AT_BASIS_MODELLED ? "modelled " : "",
            moves[total->verdict] ?: "went", at_format_percent(at_change_rate(total, AT_OLD)).text,
            at_format_percent(at_change_rate(total, AT_NEW)).text,
            count_rows(diff, writer, AT_VERDICT_REGRESSED),
            count_rows(diff, writer, AT_VERDICT_IMPROVED));
}

void at_diff_write_verdict(const struct at_diff *diff, struct at_writer *writer)
{
    const struct at_change *total = diff->tables->total;
    const char *trials = diff->metric->trials;
    if (at_diff_basis(diff) == AT_BASIS_TRACED)
        write_counts_verdict(diff, writer);
    else
        write_rates_verdict(diff, writer);
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        double rate = at_change_rate(total, side);
        struct at_short_text count = at_format_count(at_change_counts(total, side).trials);
        const char *kind = at_diff_basis(diff) == AT_BASIS_MODELLED ? "modelled, " : "";
        if (isnan(rate))
            at_write_figure(writer, at_format_short("%s %s", side_titles[side], trials).text,
                            count.text, NULL);
        else
            at_write_figure(writer, at_format_short("%s miss rate", side_titles[side]).text,
                            at_format_percent(rate).text,
                            at_format_short("%sof %s %s", kind, count.text, trials).text);
    }
    const struct at_estimate *change = &total->comparison.change;
    if (!isnan(change->value))
        at_write_figure(
            writer, "Change", at_format_short("%+.2f points", 100 * change->value).text,
            at_format_short("95%% interval %+.2f to %+.2f", 100 * change->low, 100 * change->high)
                .text);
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
    double have = (double)AT_MIN(at_change_counts(change, AT_OLD).trials,
                                 at_change_counts(change, AT_NEW).trials);
    double needed = at_change_samples_needed(change, diff->min_change);
    if (!isnan(needed))
        at_write_prose(writer, AT_ROLE_NOTE,
                       "%s needs about %s more samples a side: record %s times as long.", subject,
                       roughly(needed - have).text, roughly(needed / have).text);
}

void at_diff_write_notes(const struct at_diff *diff, struct at_writer *writer)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        size_t more = diff->runs[side].count - 1;
        at_write_prose(writer, AT_ROLE_NOTE, "%s  %s%s", side_titles[side],
                       diff->runs[side].items[0]->captures.items[0],
                       more ? at_format_short(", and %zu more", more).text : "");
    }
    const struct at_diff_table *finest = &diff->tables[diff->table_count - 1];
    const struct at_estimate *change = &finest->total->comparison.change;
    if (isnan(change->value))
        return;
    at_write_prose(writer, AT_ROLE_NOTE,
                   "The change is %+.2f points (95%% interval %+.2f to %+.2f): %+.2f from rates, "
                   "and %+.2f from the mix of %s.",
                   100 * change->value, 100 * change->low, 100 * change->high,
                   100 * finest->total->rate, 100 * finest->total->mix, at_diff_noun(finest, 2));
    if (diff->runs[AT_OLD].count + diff->runs[AT_NEW].count > 2)
        at_write_prose(writer, AT_ROLE_NOTE,
                       "The spread between runs (%zu old, %zu new) is accounted for.",
                       diff->runs[AT_OLD].count, diff->runs[AT_NEW].count);
    else
        at_write_prose(writer, AT_ROLE_NOTE,
                       "With one run a side, only sampling noise is accounted for; repeat --old "
                       "and --new for more.");
    write_need(diff, writer, finest->total, "The total");
    const struct at_change *worst = NULL;
    at_vector_for_each (row, &finest->ranked.rows) {
        const struct at_change *other = &((const struct at_diff_row *)*row)->change;
        uint64_t most = worst ? at_change_counts(worst, AT_NEW).events : 0;
        if (at_change_counts(other, AT_NEW).events > most &&
            !isnan(at_change_samples_needed(other, diff->min_change)))
            worst = other;
    }
    if (worst)
        write_need(diff, writer, worst, "Of the undecided rows, the one that misses most");
}
