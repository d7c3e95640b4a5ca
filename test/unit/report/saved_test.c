#include "harness.h"
#include "report/baseline.h"

#define COUNTS "\"branches\": 10, \"misses\": 3, \"taken\": 5"

static struct at_span report_of(struct at_buffer *out, const char *symbol, const char *comm,
                                const char *counts)
{
    out->size = 0;
    at_buffer_printf(
        out,
        "{\"schema\": 1, \"totals\": {" COUNTS "},\n\"rows\": [{\"dso\": \"/app\", "
        "\"build_id\": null, \"symbol\": \"%s\", \"address\": \"0x40\", \"file\": null, "
        "\"line\": 7, \"kind\": \"call\", \"comm\": \"%s\", %s}]}",
        symbol, comm, counts);
    return (struct at_span){(const uint8_t *)out->data, out->size};
}

static struct at_error *load(struct at_span bytes, const struct at_filter *filter,
                             struct at_stats **ret)
{
    struct at_stats_request request = {at_views[0], .keys = at_keys_of(AT_BY_BRANCH)};
    AT_TRY(at_stats_create(&request, ret));
    ck_assert(at_stats_is_saved(bytes));
    return at_stats_load(*ret, "base.json", bytes, filter);
}

static void expect_symbol(struct at_span bytes, const char *symbol)
{
    AT_AUTO(at_stats_destroyp) struct at_stats *stats = NULL;
    EXPECT_OK(load(bytes, &(struct at_filter){0}, &stats));
    ck_assert_uint_eq(stats->cells.count, 1);
    const struct at_stats_row *cell = stats->cells.entries;
    ck_assert_str_eq(cell->key.symbol, symbol);
    ck_assert(cell->key.address == 0x40 && cell->key.line == 7 && cell->key.kind == AT_KIND_CALL);
    struct at_trials counts = at_views[0]->metrics->count(stats->totals);
    ck_assert(counts.events == 3 && counts.trials == 10);
}

static void expect_refusal(struct at_span bytes, const char *message)
{
    AT_AUTO(at_stats_destroyp) struct at_stats *stats = NULL;
    EXPECT_ERROR(load(bytes, &(struct at_filter){0}, &stats), message);
}

TEST(every_character_of_json_is_read)
{
    static const char *const names[][2] = {
        {"\\ud83d\\ude00", "\xf0\x9f\x98\x80"},
        {"\xef\xbf\xbf", "\xef\xbf\xbf"},
        {"a \xe2\x80\xa8 b", "a \xe2\x80\xa8 b"},
        {"a\\/b", "a/b"},
    };
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    for (size_t i = 0; i < AT_COUNT(names); i++)
        expect_symbol(report_of(&text, names[i][0], "app", COUNTS), names[i][1]);
}

TEST(a_count_may_have_a_decimal_point)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    expect_symbol(report_of(&text, "f", "app", "\"branches\": 10.0, \"misses\": 3.0, \"taken\": 5"),
                  "f");
    expect_refusal(report_of(&text, "f", "app", "\"branches\": 10.5, \"misses\": 3, \"taken\": 5"),
                   "row 1: 'branches'");
}

TEST(marks_and_utf16_are_read)
{
    static const struct {
        const char *mark;
        size_t before, after; /* zero bytes around each character */
    } encodings[] = {{"\xef\xbb\xbf", 0, 0}, {"\xff\xfe", 0, 1}, {"\xfe\xff", 1, 0}};
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    struct at_span plain = report_of(&text, "f", "app", COUNTS);
    for (size_t i = 0; i < AT_COUNT(encodings); i++) {
        AT_AUTO(at_buffer_deinit) struct at_buffer file = {0};
        at_buffer_text(&file, encodings[i].mark);
        for (size_t at = 0; at < plain.size; at++) {
            at_buffer_fill(&file, 0, encodings[i].before);
            at_buffer_char(&file, (char)plain.data[at]);
            at_buffer_fill(&file, 0, encodings[i].after);
        }
        expect_symbol((struct at_span){(const uint8_t *)file.data, file.size}, "f");
    }
}

TEST(a_filter_finds_a_name_that_was_cut_inside_a_character)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    const char *const names[] = {"caf\xc3", "caf"};
    for (size_t i = 0; i < AT_COUNT(names); i++) {
        AT_AUTO(at_filter_deinit) struct at_filter filter = {0};
        EXPECT_OK(at_filter_add(&filter, AT_DIM_COMM, names[i]));
        AT_AUTO(at_stats_destroyp) struct at_stats *stats = NULL;
        EXPECT_OK(load(report_of(&text, "f", "caf\\ufffd", COUNTS), &filter, &stats));
        ck_assert_uint_eq(stats->cells.count, i == 0);
    }
}

TEST(damage_is_named_with_its_place)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    struct at_span cut = report_of(&text, "f", "app", COUNTS);
    cut.size -= 10;
    expect_refusal(cut, "base.json: line 2: the JSON is damaged or cut off");
    expect_refusal(report_of(&text, "f", "app", "\"branches\": 1, \"misses\": 2, \"taken\": 0"),
                   "row 1: 'branches'");
    expect_refusal(report_of(&text, "f", "app", COUNTS ", \"identity\": \"v1:\""),
                   "row 1: 'identity'");
}
