/* Sorting on several threads. */
#pragma once

#include "support/error.h"

/* As qsort_r's: it gets the addresses of two pointers. Several threads call it at once. */
typedef int at_pointer_order(const void *left, const void *right, void *context);

/* If no two items are equal, the result does not depend on the number of threads. */
AT_MUST_USE struct at_error *at_sort_pointers(const void **items, size_t count,
                                              at_pointer_order *compare, void *context,
                                              unsigned threads);
