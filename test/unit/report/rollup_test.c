#include "harness.h"
#include "report/rollup.h"

struct sale {
    struct place {
        const char *town;
        int32_t shop, till;
    } key;
    struct takings {
        uint64_t count, money;
    } takings;
};

static bool merge(void *sum, const void *part)
{
    ((struct takings *)sum)->count += ((const struct takings *)part)->count;
    ((struct takings *)sum)->money += ((const struct takings *)part)->money;
    return true;
}

static uint64_t count_sales(const void *takings)
{
    return ((const struct takings *)takings)->count;
}

static int rank(const void *left, const void *right)
{
    const struct takings *a = left, *b = right;
    return AT_COMPARE(b->money, a->money);
}

static const struct place nowhere = {NULL, -1, -1};
static const struct at_counters_type counters = {sizeof(struct takings), merge, NULL, count_sales,
                                                 rank};
static const struct at_row_type type = {sizeof(struct place), &nowhere, &counters, NULL};
static const struct at_column town = {"town", AT_MEMBER(TEXT, struct sale, key.town),
                                      .is_key = true};
static const struct at_column shop = {"shop", AT_MEMBER(COUNT, struct sale, key.shop),
                                      .is_key = true};
static const struct at_column count = {"count", AT_MEMBER(COUNT, struct sale, takings.count)};

static const char north[] = "north", south[] = "south";
static const struct sale sales[] = {
    {{south, 1, 1}, {1, 10}}, {{north, 2, 1}, {2, 30}}, {{NULL, 3, 1}, {9, 30}},
    {{south, 4, 1}, {4, 20}}, {{north, 2, 2}, {1, 5}},
};

static const char *describe(struct at_buffer *out, const struct at_column *keys,
                            struct at_selection selection)
{
    AT_AUTO(at_rollup_deinit) struct at_rollup rollup;
    EXPECT_OK(at_rollup_init(&rollup, type, keys, selection));
    for (size_t i = 0; i < AT_COUNT(sales); i++)
        EXPECT_OK(at_rollup_group(&rollup, &sales[i]));
    EXPECT_OK(at_rollup_finish(&rollup));
    out->size = 0;
    at_vector_for_each (row, &rollup.rows) {
        const struct sale *sale = *row;
        at_buffer_printf(out, "%s/%d:%d ", sale->key.town ?: "?", sale->key.shop,
                         (int)sale->takings.money);
    }
    const struct sale *rest = rollup.rest;
    EXPECT(!rest->key.town && rest->key.shop == -1);
    at_buffer_printf(out, "+%d:%d", (int)rollup.folded, (int)rest->takings.money);
    return at_buffer_string(out);
}

TEST(rows_are_grouped_and_ties_go_by_key_with_unknown_last)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    ck_assert_str_eq(describe(&out, AT_COLUMNS(town), (struct at_selection){0}),
                     "north/-1:35 south/-1:30 ?/-1:30 +0:0");
    ck_assert_str_eq(describe(&out, AT_COLUMNS(shop), (struct at_selection){0}),
                     "?/2:35 ?/3:30 ?/4:20 ?/1:10 +0:0");
}

TEST(measures_sort_downwards_and_keys_upwards)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    ck_assert_str_eq(describe(&out, AT_COLUMNS(town), (struct at_selection){.order = count}),
                     "?/-1:30 south/-1:30 north/-1:35 +0:0");
    ck_assert_str_eq(describe(&out, AT_COLUMNS(town, shop), (struct at_selection){.order = town}),
                     "north/2:35 south/4:20 south/1:10 ?/3:30 +0:0");
}

TEST(what_is_cut_or_thin_is_folded)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    ck_assert_str_eq(describe(&out, AT_COLUMNS(shop), (struct at_selection){.top = 1}),
                     "?/2:35 +3:60");
    ck_assert_str_eq(
        describe(&out, AT_COLUMNS(shop), (struct at_selection){.top = 1, .min_samples = 4}),
        "?/3:30 +3:65");
}

/* The sanitizers see to it that each row is freed once. */
TEST(cutting_as_rows_come_keeps_the_true_top_and_the_total)
{
    enum {
        ROWS = 1000,
        TOP = 7
    };
    struct at_row_type owning = type;
    owning.destroy = free;
    const struct at_column *keys = AT_COLUMNS(shop);
    AT_AUTO(at_rollup_deinit) struct at_rollup rollup;
    EXPECT_OK(at_rollup_init(&rollup, owning, keys, (struct at_selection){.top = TOP}));
    for (int32_t i = 0; i < ROWS; i++) {
        struct sale *sale = malloc(sizeof(*sale));
        /* 377 is prime to 1,000, so each amount comes once. */
        *sale = (struct sale){{NULL, i, 0}, {1, (uint64_t)i * 377 % ROWS}};
        EXPECT_OK(at_rollup_offer(&rollup, sale));
        EXPECT(rollup.rows.count < 3 * TOP);
    }
    EXPECT_OK(at_rollup_finish(&rollup));
    ck_assert_uint_eq(rollup.rows.count, TOP);
    for (size_t i = 0; i < TOP; i++)
        ck_assert_uint_eq(((const struct sale *)rollup.rows.items[i])->takings.money, ROWS - 1 - i);
    const struct sale *rest = rollup.rest;
    ck_assert_uint_eq(rest->takings.money, (ROWS - TOP) * (ROWS - TOP - 1) / 2);
    ck_assert_uint_eq(rollup.folded, ROWS - TOP);
}
