/* Each thread sorts one run of the items, and then neighbouring runs are merged until one is left.
 */
#include "support/sort.h"

#include "support/parallel.h"

enum {
    SHORTEST_RUN = 1 << 13 /* a shorter one is sorted before a thread has started */
};

struct sorter {
    const void **items, **merged;
    size_t count, run_length;
    at_pointer_order *compare;
    void *context;
};

/* The last run may be short, or missing. */
static size_t run_start(const struct sorter *sorter, size_t run)
{
    return AT_MIN(run * sorter->run_length, sorter->count);
}

static struct at_error *sort_run(void *context, unsigned worker, size_t run)
{
    (void)worker;
    const struct sorter *sorter = context;
    size_t start = run_start(sorter, run), end = run_start(sorter, run + 1);
    qsort_r(sorter->items + start, end - start, sizeof(void *), sorter->compare, sorter->context);
    return NULL;
}

static struct at_error *merge_pair(void *context, unsigned worker, size_t pair)
{
    (void)worker;
    const struct sorter *sorter = context;
    const void **items = sorter->items;
    size_t start = run_start(sorter, 2 * pair), middle = run_start(sorter, 2 * pair + 1);
    size_t end = run_start(sorter, 2 * pair + 2), left = start, right = middle;
    for (size_t next = start; next < end; next++) {
        bool takes_left = right == end;
        if (left < middle && right < end)
            takes_left = sorter->compare(&items[left], &items[right], sorter->context) <= 0;
        sorter->merged[next] = takes_left ? items[left++] : items[right++];
    }
    memcpy(items + start, sorter->merged + start, (end - start) * sizeof(void *));
    return NULL;
}

struct at_error *at_sort_pointers(const void **items, size_t count, at_pointer_order *compare,
                                  void *context, unsigned threads)
{
    size_t runs = AT_MIN(threads, count / SHORTEST_RUN);
    if (runs < 2) {
        if (count)
            qsort_r(items, count, sizeof(void *), compare, context);
        return NULL;
    }
    AT_AUTO_FREE const void **merged = calloc(count, sizeof(void *));
    AT_TRY_ALLOC(merged);
    struct sorter sorter = {items, merged, count, (count + runs - 1) / runs, compare, context};
    AT_TRY(at_parallel_for(threads, runs, sort_run, &sorter));
    while (runs > 1) {
        runs = (runs + 1) / 2;
        AT_TRY(at_parallel_for(threads, runs, merge_pair, &sorter));
        sorter.run_length *= 2;
    }
    return NULL;
}
