#include "support/sort.h"

#include "harness.h"

static int compare_numbers(const void *left, const void *right, void *context)
{
    const int *direction = context;
    const size_t *a = *(const void *const *)left, *b = *(const void *const *)right;
    return *direction * AT_COMPARE(*a, *b);
}

static void check_sort(size_t count, unsigned threads)
{
    /* A prime that divides no count, so its multiples visit every number once. */
    const size_t step = 1000003;
    AT_AUTO_FREE size_t *numbers = calloc(count + 1, sizeof(*numbers));
    AT_AUTO_FREE const void **items = calloc(count + 1, sizeof(void *));
    ck_assert(numbers && items);
    for (size_t i = 0; i < count; i++) {
        numbers[i] = i * step % count;
        items[i] = &numbers[i];
    }
    int falling = -1;
    ck_assert_ptr_null(at_sort_pointers(items, count, compare_numbers, &falling, threads));
    size_t misplaced = 0;
    for (size_t i = 0; i < count; i++)
        misplaced += *(const size_t *)items[i] != count - 1 - i;
    ck_assert_uint_eq(misplaced, 0);
}

TEST(any_number_of_threads_sorts_any_number_of_items)
{
    static const size_t counts[] = {0, 1, 100, 16384, 16385, 60001};
    static const unsigned threads[] = {1, 2, 3, 5, 64};
    for (size_t i = 0; i < AT_COUNT(counts); i++) {
        for (size_t j = 0; j < AT_COUNT(threads); j++)
            check_sort(counts[i], threads[j]);
    }
}
