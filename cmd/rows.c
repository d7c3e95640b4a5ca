#include "rows.h"

#include "report/format.h"

static struct at_error *read_view(const struct options *options, const struct at_view **ret)
{
    const char *names[MOST_CHOICES] = {0};
    for (size_t i = 0; at_views[i]; i++)
        names[i] = at_views[i]->name;
    size_t index = 0;
    AT_TRY(option_choice(options, OPTION_VIEW, AT_CHOICES("view", names), &index));
    *ret = at_views[index];
    return NULL;
}

static struct at_error *refuse(const struct options *options, enum option_id id,
                               const struct at_view *view)
{
    if (!option_value(options, id))
        return NULL;
    return at_error_with_hint(
        at_error_create("--%s does not apply to --view %s", option_table[id].name, view->name),
        "leave it out");
}

static struct at_error *read_keys(const struct invocation *invocation, struct at_stats_request *ret)
{
    const struct options *options = invocation->options;
    const struct at_view *view = ret->view;
    if (!view->scopes)
        return refuse(options, OPTION_BY, view) ?: refuse(options, OPTION_INTERVAL, view);
    at_vector_for_each (list, &options->values[OPTION_BY])
        AT_TRY(option_blame(OPTION_BY, at_keys_parse(&ret->keys, view->scopes, *list)));
    ret->usual_keys = !ret->keys.count;
    /* People are shown several tables, down to the finest. */
    bool has_tables = view->write_tables || options->command == COMMAND_DIFF;
    bool several = has_tables && at_output_serves(invocation->output, AT_FOR_PEOPLE);
    if (ret->usual_keys)
        at_keys_add(&ret->keys, several ? view->finest_keys : AT_BY_FUNCTION);
    const char *interval = option_value(options, OPTION_INTERVAL);
    if (!interval)
        return NULL;
    at_keys_add(&ret->keys, AT_DIM(TIME));
    return option_blame(OPTION_INTERVAL, at_parse_duration(interval, &ret->interval));
}

struct at_error *rows_read_request(const struct invocation *invocation,
                                   struct at_stats_request *ret)
{
    const struct options *options = invocation->options;
    *ret = (struct at_stats_request){.selection.top = invocation->output->format->usual_rows,
                                     .predictor = invocation->predictor};
    AT_TRY(read_view(options, &ret->view));
    if (options->command == COMMAND_DIFF && !ret->view->metrics)
        return at_error_with_hint(
            at_error_create("--view %s has no misses to compare", ret->view->name),
            "use --view branch or memory, or run `armtrace stats --view %s` on each capture",
            ret->view->name);
    if (!ret->view->exact_counts)
        AT_TRY(refuse(options, OPTION_PREDICTOR, ret->view));
    AT_TRY(read_keys(invocation, ret));
    const char *order = option_value(options, OPTION_SORT);
    if (order)
        AT_TRY(option_blame(OPTION_SORT, at_stats_parse_order(ret, order)));
    AT_TRY(option_number(options, OPTION_TOP, 0, UINT64_MAX, &ret->selection.top));
    return option_number(options, OPTION_MIN_SAMPLES, 0, UINT64_MAX, &ret->selection.min_samples);
}

/* Why the report has no values in the column that it is to be sorted by, or NULL. */
static const char *why_unsorted(const struct at_stats *stats)
{
    const struct at_stats_request *request = &stats->request;
    const struct at_column *order = &request->selection.order;
    enum at_basis basis = stats->totals->basis;
    bool is_rate = strcmp(order->name, "miss_rate") == 0;
    if (order->needs & AT_IS_EXACT && basis == AT_BASIS_SAMPLED)
        return "SPE takes samples, and does not count instructions";
    if (order->needs & AT_IS_MODELLED && basis != AT_BASIS_MODELLED)
        return "modelled misses need a CoreSight trace and --predictor";
    if (order->needs & AT_HAS_ALL_CODE && request->keys.set & AT_DIM(KIND) && !request->usual_keys)
        return "rows by branch or by kind do not have that column";
    if (basis == AT_BASIS_TRACED && (is_rate || strcmp(order->name, "misses") == 0))
        return "CoreSight does not record misses, and --predictor was not given to estimate them";
    if (is_rate && stats->totals->biased)
        return "a recording filter biased the samples, so there is no miss rate";
    return NULL;
}

void rows_check_order(struct invocation *invocation, const struct at_stats *stats)
{
    const char *reason = stats->request.selection.order.name ? why_unsorted(stats) : NULL;
    if (reason)
        effects_ignore(&invocation->effects, invocation->options, OPTION_SORT, reason);
}
