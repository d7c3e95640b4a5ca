/* The verdict of `diff` in sentences. */
#include <math.h>

#include "diff/rows.h"

const char *at_diff_noun(const struct at_keys *keys, uint64_t count)
{
    static const struct {
        enum at_by by;
        const char *one, *many;
    } nouns[] = {{AT_WORD_BRANCH, "branch", "branches"},
                 {AT_WORD_FUNCTION, "function", "functions"},
                 {AT_WORD_LINE, "line", "lines"},
                 {AT_WORD_DSO, "binary", "binaries"}};
    for (size_t i = 0; i < AT_COUNT(nouns); i++) {
        if (keys->mask == at_keys_of(nouns[i].by).mask)
            return count == 1 ? nouns[i].one : nouns[i].many;
    }
    return count == 1 ? "row" : "rows";
}

/* "; 2 functions and 10 branches regressed" */
static void append_counted(struct at_buffer *out, const struct at_diff_report *report,
                           enum at_verdict verdict)
{
    const char *joint = "; ";
    for (const struct at_diff_table *table = report->tables;
         table < report->tables + report->table_count; table++) {
        size_t count = table->verdicts[verdict];
        if (!count)
            continue;
        at_buffer_printf(out, "%s%s %s", joint, at_format_count(count).text,
                         at_diff_noun(&table->keys, count));
        joint = " and ";
    }
    if (*joint == ' ')
        at_buffer_printf(out, " %s", at_verdict_name(verdict));
}

static bool any_row(const struct at_diff_report *report, enum at_verdict verdict)
{
    size_t count = 0;
    for (size_t i = 0; i < report->table_count; i++)
        count += report->tables[i].verdicts[verdict];
    return count;
}

static void append_counts_verdict(struct at_buffer *out, const struct at_diff_report *report)
{
    const struct at_diff_table *finest = &report->tables[report->table_count - 1];
    size_t changed = 0;
    at_vector_for_each (row, &finest->rows)
        changed += at_diff_row_weight(*row) != 0;
    const struct at_measure *sides = finest->total.sides;
    if (changed)
        at_buffer_printf(
            out, "The paths differ: %s branches ran, then %s, and the counts of %s %s changed.",
            at_format_count(sides[AT_OLD].counts.branches).text,
            at_format_count(sides[AT_NEW].counts.branches).text, at_format_count(changed).text,
            at_diff_noun(&finest->keys, changed));
    else
        at_buffer_printf(out, "No count changed: %s branches ran on each side.",
                         at_format_count(sides[AT_NEW].counts.branches).text);
}

void at_diff_append_verdict(struct at_buffer *out, const struct at_diff_report *report)
{
    const struct at_diff_row *total = &report->tables->total;
    if (total->sides[AT_OLD].basis == AT_BASIS_TRACED) {
        append_counts_verdict(out, report);
        return;
    }
    if (isnan(total->comparison.change.value)) {
        at_buffer_printf(out, "No verdict: %s.", at_diff_blindness(report->diff, report->tables));
        return;
    }
    bool worse = total->verdict == AT_VERDICT_REGRESSED || any_row(report, AT_VERDICT_REGRESSED);
    bool better = total->verdict == AT_VERDICT_IMPROVED || any_row(report, AT_VERDICT_IMPROVED);
    at_buffer_printf(out, "%s: the %smiss rate %s from %s to %s",
                     worse                                    ? "Regressed"
                     : better                                 ? "Improved"
                     : total->verdict == AT_VERDICT_UNCHANGED ? "Unchanged"
                                                              : "Too few samples to tell",
                     total->sides[AT_OLD].basis == AT_BASIS_MODELLED ? "modelled " : "",
                     total->verdict == AT_VERDICT_REGRESSED  ? "rose"
                     : total->verdict == AT_VERDICT_IMPROVED ? "fell"
                                                             : "went",
                     at_format_percent(at_measure_rate(&total->sides[AT_OLD]).value).text,
                     at_format_percent(at_measure_rate(&total->sides[AT_NEW]).value).text);
    append_counted(out, report, AT_VERDICT_REGRESSED);
    append_counted(out, report, AT_VERDICT_IMPROVED);
    at_buffer_char(out, '.');
}

/* Two digits are all that such an estimate has. */
static struct at_short_text roughly(double count)
{
    double unit = pow(10, fmax(floor(log10(count)) - 1, 0));
    return at_format_count((uint64_t)(ceil(count / unit) * unit));
}

static void append_need(struct at_buffer *out, const struct at_diff *diff,
                        const struct at_diff_row *row, const char *subject)
{
    double have =
        (double)AT_MIN(row->sides[AT_OLD].counts.branches, row->sides[AT_NEW].counts.branches);
    double needed = at_diff_samples_needed(diff, row);
    if (!isnan(needed))
        at_buffer_printf(out, "%s needs about %s more samples a side: record %s times as long.\n",
                         subject, roughly(needed - have).text, roughly(needed / have).text);
}

void at_diff_append_basis(struct at_buffer *out, const struct at_diff_report *report)
{
    const struct at_diff *diff = report->diff;
    const struct at_diff_table *finest = &report->tables[report->table_count - 1];
    const struct at_estimate *change = &finest->total.comparison.change;
    if (isnan(change->value))
        return;
    at_buffer_printf(out,
                     "The change is %+.2f points (95%% interval %+.2f to %+.2f): %+.2f from rates, "
                     "and %+.2f from the mix of %s.\n",
                     100 * change->value, 100 * change->low, 100 * change->high,
                     100 * finest->total.rate, 100 * finest->total.mix,
                     at_diff_noun(&finest->keys, 2));
    if (diff->runs[AT_OLD].count + diff->runs[AT_NEW].count > 2)
        at_buffer_printf(out, "The spread between runs (%zu old, %zu new) is accounted for.\n",
                         diff->runs[AT_OLD].count, diff->runs[AT_NEW].count);
    else
        at_buffer_text(out,
                       "With one run a side, only sampling noise is accounted for; repeat --old "
                       "and --new for more.\n");
    append_need(out, diff, &finest->total, "The total");
    const struct at_diff_row *worst = NULL;
    at_vector_for_each (row, &finest->rows) {
        uint64_t misses = (*row)->sides[AT_NEW].counts.misses;
        if (misses > (worst ? worst->sides[AT_NEW].counts.misses : 0) &&
            !isnan(at_diff_samples_needed(diff, *row)))
            worst = *row;
    }
    if (worst)
        append_need(out, diff, worst, "Of the undecided rows, the one that misses most");
}
