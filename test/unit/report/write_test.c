#include <math.h>

#include "harness.h"
#include "report/json.h"
#include "report/statistics.h"
#include "report/table.h"

static void expect_value(enum at_format format, struct at_value value, const char *expected)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    at_value_append(&out, format, value);
    ck_assert_str_eq(at_buffer_string(&out), expected);
}

TEST(values_are_spelled_for_each_format)
{
    struct at_value time = at_number_if(true, AT_TYPE_TIME, 10000001830);
    expect_value(AT_FORMAT_TEXT, time, "10.000001830");
    expect_value(AT_FORMAT_CSV, time, "10000001830");
    expect_value(AT_FORMAT_CSV, at_address(0xabc), "0xabc");
    expect_value(AT_FORMAT_JSON, at_address(0), "\"0x0\"");
    expect_value(AT_FORMAT_CSV, at_id(-1), "");
    expect_value(AT_FORMAT_JSON, at_real(NAN), "null");
    expect_value(AT_FORMAT_TEXT, at_text(NULL), "-");
    expect_value(AT_FORMAT_JSONL, (struct at_value){AT_TYPE_WORDS, .text = "A B"}, "[\"A\",\"B\"]");
    expect_value(AT_FORMAT_JSONL, (struct at_value){AT_TYPE_WORDS, .text = ""}, "[]");
}

TEST(names_stay_text)
{
    expect_value(AT_FORMAT_TEXT, at_text("a\033[2J\xc2\x9b\xff\xc3\xa9"),
                 "a\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9");
    expect_value(AT_FORMAT_CSV, at_text("=cmd()"), "'=cmd()");
    expect_value(AT_FORMAT_CSV, at_text("@a,\"b\"\n"), "\"'@a,\"\"b\"\"\\x0a\"");
    expect_value(AT_FORMAT_JSON, at_text("\"\\\n\xed\xa0\x80"),
                 "\"\\\"\\\\\\u000a\\ufffd\\ufffd\\ufffd\"");
    expect_value(AT_FORMAT_JSON, at_text("\xc2\x9b\xc2"), "\"\\u009b\\ufffd\"");
}

TEST(json_nests)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    struct at_json json = {.out = &out};
    struct at_row row = {0};
    at_row_add(&row, "a", at_count(1));
    at_row_add(&row, "b", at_bool(false));
    at_json_open(&json, NULL, '{');
    at_json_open(&json, "none", '[');
    at_json_close(&json, ']');
    at_json_row(&json, "row", &row);
    at_json_close(&json, '}');
    ck_assert_str_eq(at_buffer_string(&out),
                     "{\n  \"none\": [],\n  \"row\": {\"a\": 1, \"b\": false}\n}\n");
}

TEST(a_table_shortens_names_to_fit)
{
    AT_AUTO(at_table_deinit) struct at_table table = {0};
    at_table_column(&table, "count", AT_ALIGN_RIGHT);
    at_table_column(&table, "name", AT_ALIGN_NAME);
    at_table_cell(&table, AT_STYLE_BAD, at_format_count(1234567).text);
    at_table_cell(&table, AT_STYLE_PLAIN, "std::vector<something long>::push_back");
    at_table_cell(&table, AT_STYLE_PLAIN, "7");
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    at_table_append(&out, &(struct at_output){.width = 30}, &table);
    ck_assert_str_eq(at_buffer_string(&out), "      count  name\n"
                                             "  1,234,567  std::..:push_back\n"
                                             "          7\n");
}

/* The expected values are SciPy's binomtest(k, n).proportion_ci(method="wilson"). */
TEST(wilson_intervals_equal_scipy)
{
    static const struct {
        uint64_t events, trials;
        double low, high;
    } cases[] = {
        {0, 1, 0, 0.793450685622763},
        {1, 2, 0.0945312057342307, 0.905468794265769},
        {50, 1000, 0.0381302623927488, 0.0653138202442508},
        {7, 7, 0.645669564933313, 1},
        {3, 1000000, 1.02027124096812e-06, 8.82114977431243e-06},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++) {
        struct at_estimate rate = at_wilson(cases[i].events, cases[i].trials);
        ck_assert_double_eq_tol(rate.low, cases[i].low, 1e-12);
        ck_assert_double_eq_tol(rate.high, cases[i].high, 1e-12);
    }
    ck_assert(isnan(at_wilson(0, 0).value));
}
