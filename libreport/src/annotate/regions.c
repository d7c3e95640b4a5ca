#include "annotate/regions.h"

enum {
    LONGEST_WHOLE =
        400,     /* instructions of a function that is not cut, unless under half are wanted */
    CONTEXT = 4, /* instructions on either side of a hot one */
};

struct spot {
    size_t index;
    double heat;
    bool is_linked;
};

typedef AT_VECTOR(struct spot) spot_list;

static double share_of(double part, double whole)
{
    return whole > 0 ? part / whole : 0;
}

static double weigh_runs(const struct at_branch_counters *counters)
{
    uint64_t executed = counters->counts.instructions;
    return executed ? (double)executed : counters->weights.trials + counters->other_weight;
}

/* An instruction is hot for its share of the function's runs, of its misses or of its latency. */
static struct at_error *find_spots(const struct at_annotation *annotation, spot_list *ret)
{
    const struct at_branch_counters *whole = &annotation->counters;
    double latency = 0;
    at_vector_for_each (instruction, &annotation->code)
        latency += instruction->all_latencies.weighted_total;
    for (size_t i = 0; i < annotation->code.count; i++) {
        const struct at_instruction *instruction = &annotation->code.items[i];
        double heat = share_of(weigh_runs(&instruction->counters), weigh_runs(whole));
        heat += share_of(instruction->counters.weights.events, whole->weights.events);
        heat += share_of(instruction->all_latencies.weighted_total, latency);
        heat += instruction->interest;
        if (heat > 0 || instruction->is_linked)
            AT_TRY_ALLOC(at_vector_push(ret, (struct spot){i, heat, instruction->is_linked}));
    }
    return NULL;
}

static int compare_spots(const void *left, const void *right)
{
    const struct spot *a = left, *b = right;
    int order = AT_COMPARE(b->is_linked, a->is_linked) ?: AT_COMPARE(b->heat, a->heat);
    return order ?: AT_COMPARE(a->index, b->index);
}

static void mark_regions(const spot_list *spots, size_t most, bool *is_kept, size_t count)
{
    size_t kept = 0;
    at_vector_for_each (spot, spots) {
        /* The region could add this many. */
        if (!spot->is_linked && kept && kept + 2 * CONTEXT + 1 > most)
            return;
        size_t end = AT_MIN(spot->index + CONTEXT + 1, count);
        for (size_t i = spot->index - AT_MIN(spot->index, CONTEXT); i < end; i++) {
            kept += !is_kept[i];
            is_kept[i] = true;
        }
    }
}

static void remove_others(struct at_annotation *annotation, const bool *is_kept)
{
    struct at_instruction *code = annotation->code.items;
    size_t kept = 0, skipped = 0;
    for (size_t i = 0; i < annotation->code.count; i++) {
        if (is_kept[i]) {
            code[i].skipped = skipped;
            code[kept++] = code[i];
            skipped = 0;
            continue;
        }
        skipped++;
        at_branches_merge(&annotation->left_out_counters, &code[i].counters);
        at_instruction_deinit(&code[i]);
    }
    annotation->left_out = annotation->code.count - kept;
    annotation->code.count = kept;
}

struct at_error *at_annotation_keep_hot(struct at_annotation *annotation, size_t most)
{
    if (annotation->code.count <= AT_MIN(2 * most, (size_t)LONGEST_WHOLE))
        return NULL;
    AT_AUTO(at_vector_deinit) spot_list spots = {0};
    AT_TRY(find_spots(annotation, &spots));
    at_vector_sort(&spots, compare_spots);
    AT_AUTO_FREE bool *is_kept = calloc(annotation->code.count, sizeof(*is_kept));
    AT_TRY_ALLOC(is_kept);
    mark_regions(&spots, most, is_kept, annotation->code.count);
    remove_others(annotation, is_kept);
    return NULL;
}
