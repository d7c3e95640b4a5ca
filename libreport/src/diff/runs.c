/* The runs of a comparison, and whether they can be compared. */
#include "diff/outcome.h"
#include "diff/table.h"
#include "report/numbers.h"
#include "support/parallel.h"
#include "support/text.h"

struct at_error *at_diff_add_run(struct at_diff *diff, enum at_side side, struct at_stats **ret)
{
    if (diff->runs[side].count == AT_MOST_RUNS)
        return at_error_with_hint(
            at_error_create("one side has more than %d runs, which is the limit", AT_MOST_RUNS),
            "combine several captures into one baseline with `armtrace stats --by branch --format "
            "json`");
    AT_TRY_ALLOC(at_vector_reserve(&diff->runs[side], diff->runs[side].count + 1));
    /* Every row is made of paired code. */
    struct at_stats_request request = diff->request;
    at_keys_add(&request.keys, request.view->finest_keys);
    AT_TRY(at_stats_create(&request, ret));
    diff->runs[side].items[diff->runs[side].count++] = *ret;
    return NULL;
}

void at_diff_deinit(struct at_diff *diff)
{
    for (size_t i = 0; i < diff->table_count; i++)
        at_diff_table_deinit(&diff->tables[i]);
    at_matching_destroy(diff->matching);
    at_warnings_deinit(&diff->warnings);
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_health_deinit(&diff->health[side]);
        at_vector_for_each (stats, &diff->runs[side])
            at_stats_destroy(*stats);
        at_vector_deinit(&diff->runs[side]);
    }
}

static struct at_error *check_run(struct at_diff *diff, const struct at_stats *run)
{
    const struct at_stats *first = diff->runs[AT_OLD].items[0];
    if ((run->totals->basis == AT_BASIS_SAMPLED) != (first->totals->basis == AT_BASIS_SAMPLED))
        return at_error_with_hint(
            at_error_create("SPE cannot be compared with CoreSight: SPE samples the core's real "
                            "mispredictions, while CoreSight counts every branch and records no "
                            "mispredictions (%s; %s)",
                            first->captures.items[0], run->captures.items[0]),
            "record both sides in the same way");
    if (run->request.predictor != first->request.predictor)
        return at_error_with_hint(
            at_error_create("the runs were replayed through different predictors"),
            "give the --predictor that the report was saved with");
    if (run->models && first->models && strcmp(run->models, first->models) != 0)
        at_warn(&diff->warnings, "different-cpus", "record both sides on one kind of machine",
                "the runs are from different CPU models (%s; %s), which predict differently",
                first->models, run->models);
    if (run->filters && first->filters && strcmp(run->filters, first->filters) != 0)
        at_warn(&diff->warnings, "different-filters", "record both sides with the same event",
                "the runs were recorded with different filters (%s; %s)", first->filters,
                run->filters);
    return NULL;
}

static void add_health(struct at_health *sum, const struct at_health *part)
{
    sum->bytes += part->bytes;
    sum->decoded_bytes += part->decoded_bytes;
    sum->padding_bytes += part->padding_bytes;
    sum->skipped_bytes += part->skipped_bytes;
    sum->lossy |= part->lossy;
    sum->damaged |= part->damaged;
    sum->cut_off |= part->cut_off;
    sum->lost_share = AT_MAX(sum->lost_share, part->lost_share);
    sum->doubtful |= part->doubtful;
    sum->lacks_code |= part->lacks_code;
    at_warnings_append(&sum->warnings, &part->warnings, NULL);
}

static struct at_keys keys_of_table(const struct at_diff *diff, size_t index)
{
    if (!diff->request.usual_keys)
        return diff->request.keys;
    struct at_keys keys = at_keys_of(index ? diff->request.view->finest_keys : AT_BY_FUNCTION);
    at_keys_add(&keys, diff->request.keys.set & AT_DIM(TIME));
    return keys;
}

/* Tables do not depend on each other, so they are made side by side. */
struct table_plan {
    const struct at_diff *diff;
    at_pairs pairs;
    struct at_diff_table *tables[3]; /* up to two are shown, and one more may decide */
    struct at_keys keys[3];
    size_t count;
};

static void table_plan_deinit(struct table_plan *plan)
{
    at_vector_deinit(&plan->pairs);
}

static void plan_table(struct table_plan *plan, struct at_diff_table *table, struct at_keys keys)
{
    plan->tables[plan->count] = table;
    plan->keys[plan->count++] = keys;
}

static struct at_error *make_table(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct table_plan *plan = context;
    /* The last table is the largest, so it gets the threads that the others leave. */
    bool has_spare = index == plan->count - 1 && plan->diff->threads > plan->count;
    unsigned threads = has_spare ? plan->diff->threads - (unsigned)index : 1;
    return at_diff_table_init(plan->tables[index], plan->diff, &plan->pairs, plan->keys[index],
                              threads);
}

static struct at_error *judge_tables(struct at_diff *diff)
{
    AT_AUTO(table_plan_deinit) struct table_plan plan = {.diff = diff};
    AT_TRY(at_pairs_count(diff, &plan.pairs));
    AT_TRY(at_work_find(diff, &plan.pairs));
    diff->table_count = diff->request.usual_keys && diff->shows_finest ? 2 : 1;
    for (size_t i = 0; i < diff->table_count; i++)
        plan_table(&plan, &diff->tables[i], keys_of_table(diff, i));
    /* The finest rows decide the outcome, even if they are not shown. */
    AT_AUTO(at_diff_table_deinit) struct at_diff_table unshown = {0};
    unsigned finest = diff->request.view->finest_keys;
    if (plan.keys[plan.count - 1].set != finest)
        plan_table(&plan, &unshown, at_keys_of(finest));
    AT_TRY(at_parallel_for(diff->threads, plan.count, make_table, &plan));
    return at_diff_decide(diff, plan.tables[plan.count - 1]);
}

struct at_error *at_diff_compare(struct at_diff *diff)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (stats, &diff->runs[side]) {
            AT_TRY(check_run(diff, *stats));
            add_health(&diff->health[side], &(*stats)->health);
            (*stats)->totals->used = true;
            at_sampling_add(&diff->sampling[side], (*stats)->totals);
        }
        diff->units[side] = (double)(diff->sampling[side].longest ?: 1);
    }
    AT_TRY(at_matching_create(diff, &diff->matching));
    at_matching_check(diff);
    at_warnings_append(&diff->health[AT_NEW].warnings, &diff->warnings, NULL);
    AT_TRY_ALLOC(!diff->health[AT_OLD].warnings.failed && !diff->health[AT_NEW].warnings.failed);
    return judge_tables(diff);
}
