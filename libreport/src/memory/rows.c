/* The memory view's keys and orders, and choosing the rows to show. */
#include "memory/rows.h"

#include <math.h>

#include "support/choice.h"

void at_usage_deinit(struct at_usage *usage)
{
    at_latencies_deinit(&usage->latencies);
}

bool at_usage_merge(struct at_usage *sum, const struct at_usage *part)
{
    sum->loads += part->loads;
    sum->stores += part->stores;
    sum->biased |= part->biased;
    for (size_t i = 0; i < AT_CACHES; i++) {
        sum->accesses[i] += part->accesses[i];
        sum->misses[i] += part->misses[i];
    }
    return at_latencies_merge(&sum->latencies, &part->latencies);
}

double at_usage_miss_rate(const struct at_usage *usage, enum at_cache cache)
{
    if (usage->biased || !usage->accesses[cache])
        return NAN;
    return (double)usage->misses[cache] / (double)usage->accesses[cache];
}

struct at_error *at_memory_parse_keys(struct at_memory_request *request, const char *list)
{
    enum {
        DATA,
        SOURCE,
        SHARED_KEYS
    };
    static const char *const words[] = {
        [DATA] = "data",
        [SOURCE] = "source",
        [SHARED_KEYS + AT_WORD_LINE] = "line",
        [SHARED_KEYS + AT_WORD_FUNCTION] = "function",
        [SHARED_KEYS + AT_WORD_FILE] = "file",
        [SHARED_KEYS + AT_WORD_DSO] = "dso",
        [SHARED_KEYS + AT_WORD_CPU] = "cpu",
        [SHARED_KEYS + AT_WORD_PID] = "pid",
        [SHARED_KEYS + AT_WORD_TID] = "tid",
        [SHARED_KEYS + AT_WORD_COMM] = "comm",
        [SHARED_KEYS + AT_WORD_EL] = "el",
        [SHARED_KEYS + AT_WORD_INSTRUCTION] = "instruction",
    };
    do {
        size_t length = strcspn(list, ","), index;
        AT_TRY(at_choose(AT_CHOICES("key", words), list, length, &index));
        request->by_data |= index == DATA;
        request->by_source |= index == SOURCE;
        if (index >= SHARED_KEYS)
            at_keys_add(&request->keys, (enum at_by)(index - SHARED_KEYS));
        list += length;
    } while (*list++);
    return NULL;
}

enum order {
    ORDER_LATENCY,
    ORDER_LOADS,
    ORDER_STORES,
    ORDER_P50,
    ORDER_P90,
    ORDER_P99,
    ORDER_MISSES,                          /* plus a cache */
    ORDER_RATE = ORDER_MISSES + AT_CACHES, /* likewise */
    ORDER_DATA = ORDER_RATE + AT_CACHES,
    ORDER_SOURCE,
    ORDER_COLUMN, /* plus a column */
};

struct at_error *at_memory_parse_order(struct at_memory_request *request, const char *word)
{
    const char *words[ORDER_COLUMN + AT_COLUMNS] = {
        "latency_total", "loads",        "stores",        "latency_p50",
        "latency_p90",   "latency_p99",  "l1_misses",     "llc_misses",
        "tlb_misses",    "l1_miss_rate", "llc_miss_rate", "tlb_miss_rate",
    };
    words[ORDER_DATA] = request->by_data ? "data" : NULL;
    words[ORDER_SOURCE] = request->by_source ? "source" : NULL;
    for (size_t i = 0; i < request->keys.count; i++)
        words[ORDER_COLUMN + request->keys.columns[i]] = at_column_name(request->keys.columns[i]);
    return at_choose(AT_CHOICES("column", words), word, strlen(word), &request->order);
}

/* The number that an order goes by; negative when unknown, and 0 for a key. */
static double weight_of(const struct at_usage *usage, size_t order)
{
    static const unsigned percents[] = {[ORDER_P50] = 50, [ORDER_P90] = 90, [ORDER_P99] = 99};
    if (order >= ORDER_DATA)
        return 0;
    if (order >= ORDER_RATE)
        return fmax(at_usage_miss_rate(usage, (enum at_cache)(order - ORDER_RATE)), -1);
    if (order >= ORDER_MISSES)
        return (double)usage->misses[order - ORDER_MISSES];
    if (order >= ORDER_P50)
        return at_latencies_percentile(&usage->latencies, percents[order]).cycles;
    return (double)(order == ORDER_LOADS    ? usage->loads
                    : order == ORDER_STORES ? usage->stores
                                            : usage->latencies.total);
}

static int compare_first(const struct at_memory_row *a, const struct at_memory_row *b, size_t order)
{
    if (order >= ORDER_COLUMN)
        return at_key_compare_column(&a->key.code, &b->key.code,
                                     (enum at_column)(order - ORDER_COLUMN));
    if (order == ORDER_SOURCE)
        return at_compare_names(a->key.source, b->key.source);
    if (order == ORDER_DATA)
        return at_data_compare(&a->key.data, &b->key.data);
    double left = weight_of(&a->usage, order), right = weight_of(&b->usage, order);
    return AT_COMPARE(right, left);
}

/* No two rows are equal, so the order does not depend on which thread counted what. */
static int compare_rows(const void *left, const void *right, void *context)
{
    const struct at_memory_row *a = *(const struct at_memory_row *const *)left;
    const struct at_memory_row *b = *(const struct at_memory_row *const *)right;
    const struct at_memory_request *request = context;
    const size_t orders[] = {request->order, ORDER_LATENCY, ORDER_LOADS,
                             ORDER_STORES,   ORDER_DATA,    ORDER_SOURCE};
    int order = 0;
    for (size_t i = 0; !order && i < AT_COUNT(orders); i++)
        order = compare_first(a, b, orders[i]);
    return order ? order : at_key_compare(&a->key.code, &b->key.code, &request->keys);
}

static bool fold(struct at_memory_rows *rows, const struct at_memory_row *row)
{
    rows->folded++;
    return at_usage_merge(&rows->rest, &row->usage);
}

struct at_error *at_memory_rows_init(struct at_memory_rows *rows, const struct at_memory *memory)
{
    const struct at_memory_request *request = &memory->request;
    *rows = (struct at_memory_rows){.totals.biased = memory->inputs.biased};
    at_map_for_each (const struct at_memory_row, row, &memory->rows) {
        bool thin = row->usage.loads + row->usage.stores < request->min_samples;
        AT_TRY_ALLOC(at_usage_merge(&rows->totals, &row->usage));
        AT_TRY_ALLOC(thin ? fold(rows, row) : at_vector_push(&rows->shown, row));
    }
    if (rows->shown.count)
        qsort_r(rows->shown.items, rows->shown.count, sizeof(*rows->shown.items), compare_rows,
                (void *)request);
    while (request->top && rows->shown.count > request->top)
        AT_TRY_ALLOC(fold(rows, rows->shown.items[--rows->shown.count]));
    return NULL;
}

void at_memory_rows_deinit(struct at_memory_rows *rows)
{
    at_vector_deinit(&rows->shown);
    at_usage_deinit(&rows->rest);
    at_usage_deinit(&rows->totals);
}
