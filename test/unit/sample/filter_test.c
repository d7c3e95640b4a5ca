#include "sample/filter.h"

#include "harness.h"

#define FILTER AT_AUTO(at_filter_deinit) struct at_filter

static const uint64_t second = 1000000000;

static struct at_filter filter_of(enum at_dimension field, const char *text)
{
    struct at_filter filter = {0};
    EXPECT_OK(at_filter_add(&filter, field, text));
    return filter;
}

/* In a capture that lasts from 1000 to 2000. */
static bool keeps_time(const char *text, uint64_t time)
{
    FILTER filter = filter_of(AT_DIM_TIME, text);
    return at_filter_keeps_time(&filter, &(struct at_duration){.window = {1000, 2000}},
                                (struct at_instant){.time = time});
}

/* Likewise, where the capture has only ticks. */
static bool keeps_ticks(const char *text, uint64_t ticks)
{
    FILTER filter = filter_of(AT_DIM_TIME, text);
    return at_filter_keeps_time(&filter, &(struct at_duration){{1000, 2000}, true},
                                (struct at_instant){AT_TIME_UNKNOWN, ticks});
}

TEST(an_empty_filter_keeps_even_what_is_unknown)
{
    struct at_filter filter = {0};
    EXPECT(at_filter_is_empty(&filter));
    EXPECT(at_filter_keeps_id(&filter, AT_DIM_CPU, AT_NONE));
    EXPECT(at_filter_keeps_name(&filter, AT_DIM_DSO, NULL, NULL));
    EXPECT(at_filter_keeps_time(&filter, &(struct at_duration){0},
                                (struct at_instant){.time = AT_TIME_UNKNOWN}));
}

TEST(numbers_come_in_lists_and_ranges_that_add_up)
{
    FILTER filter = filter_of(AT_DIM_CPU, "0,2-4");
    EXPECT_OK(at_filter_add(&filter, AT_DIM_CPU, "7"));
    for (int32_t cpu = AT_NONE; cpu < 9; cpu++)
        EXPECT(at_filter_keeps_id(&filter, AT_DIM_CPU, cpu) == ("-+-+++--+-"[cpu + 1] == '+'));
    EXPECT(!at_filter_is_empty(&filter) && at_filter_keeps_id(&filter, AT_DIM_PID, 1));
}

TEST(commas_in_brackets_belong_to_the_name)
{
    static const char *const names[] = {"pair<int, int>::swap", "a::operator<", "operator->",
                                        "f(int, char)",         "operator<<",   "map<a, b>::at"};
    FILTER filter = filter_of(AT_DIM_SYMBOL, "pair<int, int>::swap,a::operator<,operator->, "
                                             "f(int, char),operator<<,map<a, b>::at");
    ck_assert_uint_eq(filter.terms[AT_DIM_SYMBOL].count, AT_COUNT(names));
    for (size_t i = 0; i < AT_COUNT(names); i++) {
        EXPECT(at_filter_keeps_name(&filter, AT_DIM_SYMBOL, names[i], NULL));
        EXPECT(at_filter_keeps_name(&filter, AT_DIM_SYMBOL, "_Z1f", names[i]));
    }
    EXPECT(!at_filter_keeps_name(&filter, AT_DIM_SYMBOL, "char)", NULL));
    EXPECT(!at_filter_keeps_name(&filter, AT_DIM_SYMBOL, NULL, NULL));
}

TEST(seconds_are_exact_and_include_both_ends)
{
    const char *span = "100000.000000001,100000.5";
    uint64_t start = 100000 * second + 1, stop = 100000 * second + second / 2;
    EXPECT(!keeps_time(span, start - 1) && keeps_time(span, start));
    EXPECT(keeps_time(span, stop) && !keeps_time(span, stop + 1));
    EXPECT(keeps_time(",2", 0) && !keeps_time(",2", 3 * second));
    EXPECT(keeps_time("2,", 9 * second) && !keeps_time("2,", AT_TIME_UNKNOWN));
    EXPECT(keeps_time("1,2 5,6", 5 * second) && !keeps_time("1,2 5,6", 3 * second));
}

TEST(ticks_are_selected_by_ticks_and_shares_but_not_by_seconds)
{
    EXPECT(!keeps_ticks("5t,9t", 4) && keeps_ticks("5t,9t", 5));
    EXPECT(keeps_ticks("5t,9t", 9) && !keeps_ticks("5t,9t", 10));
    EXPECT(keeps_ticks(",9t", 1) && !keeps_ticks(",9t", 0) && !keeps_time(",9t", 1));
    EXPECT(keeps_ticks("18000000000000000000t,", 18000000000000000001U));
    EXPECT(keeps_ticks("10%/2", 1100) && !keeps_ticks("10%/2", 1200) && !keeps_ticks("0,", 5));
}

TEST(shares_divide_the_capture_without_overlap)
{
    EXPECT(!keeps_time("10%/2", 1099) && keeps_time("10%/2", 1100));
    EXPECT(keeps_time("10%/2", 1199) && !keeps_time("10%/2", 1200));
    EXPECT(keeps_time("10%/1,10%/3", 1250) && !keeps_time("10%/1,10%/3", 1150));
    EXPECT(keeps_time("0%-50%", 5) && !keeps_time("0%-50%", 1500));
    EXPECT(keeps_time("50%-100%", 9000) && !keeps_time("50%-100%", AT_TIME_UNKNOWN));
}

TEST(a_bad_list_is_quoted_back)
{
    static const struct {
        enum at_dimension field;
        const char *text;
    } cases[] = {
        {AT_DIM_CPU, ""},         {AT_DIM_CPU, "5-2"},      {AT_DIM_CPU, "1x"},
        {AT_DIM_PID, "-1"},       {AT_DIM_EL, "4"},         {AT_DIM_TID, "2147483648"},
        {AT_DIM_TIME, "2,1"},     {AT_DIM_TIME, "10%/0"},   {AT_DIM_TIME, "10%/11"},
        {AT_DIM_TIME, "30%-20%"}, {AT_DIM_TIME, "0%-101%"}, {AT_DIM_TIME, "99999999999999999999,"},
        {AT_DIM_TIME, "5t,9"},    {AT_DIM_TIME, "1.5t,"},   {AT_DIM_TIME, "99999999999999999999t,"},
    };
    FILTER filter = {0};
    for (size_t i = 0; i < AT_COUNT(cases); i++)
        EXPECT_ERROR(at_filter_add(&filter, cases[i].field, cases[i].text), cases[i].text);
    EXPECT_ERROR(at_filter_add(&filter, AT_DIM_COMM, "a,,b"), "empty");
}

TEST(a_duration_needs_a_unit_and_a_length)
{
    static const char *const good[] = {"1500000000ns", "1500000us", "1500ms", "1.5s"};
    static const char *const bad[] = {"", "100", "0s", "0.1ns", "1m", "-1s", "99999999999s"};
    uint64_t length;
    for (size_t i = 0; i < AT_COUNT(good); i++) {
        EXPECT_OK(at_parse_duration(good[i], &length));
        ck_assert_uint_eq(length, 1500000000);
    }
    for (size_t i = 0; i < AT_COUNT(bad); i++)
        EXPECT_ERROR(at_parse_duration(bad[i], &length), "length of time");
}
