/* Leads from branches in system headers to the user's own lines. */
#include "report/numbers.h"
#include "sample/system_headers.h"
#include "views/branches.h"

/* A smaller share is worth a word only if it holds the worst row. */
static const double telling_share = 0.25;

/* What a table by one kind of line leaves its reader to try. The first that applies is taken. */
static const struct advice {
    enum at_dimension file;
    const char *place, *next_step;
} advices[] = {
    {AT_DIM_OWN_FILE, "in library functions into which none of your code was inlined",
     "--by function,own-line shows which functions those are"},
    {AT_DIM_OUTER_FILE, "in functions that are themselves in system headers",
     "--by own-line finds your code inlined into them"},
    {AT_DIM_FILE, "in system headers",
     "--by outer-line gives their callers. If the function is a library's, like std::sort, use "
     "--by own-line"},
};

/* The share of the misses, or else of the branches, whose file is a header; 0 if it is too small.
 */
static double share_in_headers(const struct at_stats *stats, enum at_dimension dimension,
                               bool of_misses)
{
    double all = 0, in_headers = 0, worst[2] = {0};
    const char *last_file = NULL;
    bool is_header = false;
    at_map_for_each (const struct at_branch_row, cell, &stats->cells) {
        double weight = of_misses ? cell->counters.weights.events : cell->counters.weights.trials;
        if (weight == 0)
            continue;
        const char *file =
            *(const char *const *)((const char *)&cell->key + at_dimensions[dimension].offset);
        if (file != last_file)
            is_header = at_is_system_header(file);
        last_file = file;
        all += weight;
        in_headers += is_header ? weight : 0;
        worst[is_header] = AT_MAX(worst[is_header], weight);
    }
    bool is_telling = worst[true] > worst[false] || in_headers > telling_share * all;
    return is_telling ? in_headers / all : 0;
}

void at_branches_write_header_advice(const struct at_stats *stats, struct at_writer *writer)
{
    const struct advice *advice = advices, *end = advices + AT_COUNT(advices);
    while (advice < end && !(stats->request.keys.set & 1U << advice->file))
        advice++;
    if (advice == end || !at_output_serves(writer->output, AT_FOR_TEXT))
        return;
    if (advice->file == AT_DIM_OWN_FILE && stats->request.keys.set & AT_DIM(SYMBOL))
        return;
    bool has_misses = ((const struct at_branch_counters *)stats->totals)->counts.misses;
    double share = share_in_headers(stats, advice->file, has_misses);
    if (share > 0)
        at_write_prose(writer, AT_ROLE_NOTE, "%s of the %s are %s; %s.",
                       at_format_percent(share).text, has_misses ? "misses" : "branches",
                       advice->place, advice->next_step);
}
