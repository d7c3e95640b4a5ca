#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "harness.h"
#include "report/format.h"

static const struct at_format *format_named(const char *name)
{
    size_t i = 0;
    while (strcmp(at_formats[i]->name, name) != 0)
        i++;
    return at_formats[i];
}

static void expect_field(const char *format, struct at_value value, const char *expected)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer out = {0};
    struct at_line_field field = {"a", .first = true, .last = true};
    format_named(format)->field(&out, &field, value, &(size_t){0});
    size_t name = strcmp(format, "jsonl") == 0 ? strlen("{\"a\":") : 0;
    ck_assert_str_eq(at_buffer_string(&out) + name, expected);
}

TEST(values_are_spelled_for_each_format)
{
    struct at_value time = at_number_if(true, AT_TYPE_TIME, 10000001830);
    expect_field("text", time, "10.000001830");
    expect_field("csv", time, "10000001830");
    expect_field("csv", at_address(0xabc), "0xabc");
    expect_field("jsonl", at_address(0), "\"0x0\"");
    expect_field("csv", at_id(-1), "");
    expect_field("jsonl", at_real(NAN), "null");
    expect_field("text", at_text(NULL), "-");
    expect_field("jsonl", (struct at_value){AT_TYPE_WORDS, .text = "A B"}, "[\"A\",\"B\"]");
    expect_field("jsonl", (struct at_value){AT_TYPE_WORDS, .text = ""}, "[]");
}

TEST(names_stay_text)
{
    expect_field("text", at_text("a\033[2J\xc2\x9b\xff\xc3\xa9"),
                 "a\\x1b[2J\\xc2\\x9b\\xff\xc3\xa9");
    expect_field("csv", at_text("=cmd()"), "'=cmd()");
    expect_field("csv", at_text("@a,\"b\"\n"), "\"'@a,\"\"b\"\"\\x0a\"");
    expect_field("jsonl", at_text("\"\\\n\xed\xa0\x80"),
                 "\"\\\"\\\\\\u000a\\ufffd\\ufffd\\ufffd\"");
    expect_field("jsonl", at_text("\xc2\x9b\xc2"), "\"\\u009b\\ufffd\"");
}

struct row {
    const char *name;
    uint64_t hits, tries;
    int32_t cpus[2];
};

static struct at_value get_cpus(const struct at_cell_ref *cell)
{
    return at_list(cell->item, 2);
}

static const struct at_column cpu[] = {{"", .type = AT_TYPE_COUNT, .size = sizeof(int32_t)}, {0}};
static const struct at_column inner[] = {{"tries", AT_MEMBER(COUNT, struct row, tries)}, {0}};
static const struct at_column columns[] = {
    {"name", "name", AT_LOOK_NAME, AT_MEMBER(TEXT, struct row, name), .is_key = true, .rank = 9},
    {"hits", "hits", AT_LOOK_COUNT, AT_MEMBER(COUNT, struct row, hits)},
    {"part", "part", AT_LOOK_PART, AT_MEMBER(COUNT, struct row, hits), .partner = "tries",
     .only = AT_FOR_PEOPLE},
    {"tries", AT_MEMBER(COUNT, struct row, tries)},
    {"never", "never", .optional = true},
    {"old", .get = at_get_object, .members = inner},
    {"cpus", .get = get_cpus, .offset = offsetof(struct row, cpus), .members = cpu,
     .stride = sizeof(int32_t)},
    {0},
};

/* Valid until the next call. */
static const char *write_report(const char *format, unsigned width)
{
    static const struct row rows[] = {
        {"std::vector<something long>::push_back", 1234567, 2469134, {0, 2}}};
    static const struct row rest = {NULL, 7, 70, {0, 0}};
    static char text[1 << 16];
    struct at_output output = {memfd_create("report", 0), "report", format_named(format), width,
                               false};
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, &output, "test");
    at_write_prose(&writer, AT_ROLE_VERDICT, "All <well>");
    at_write_row(&writer, AT_SHAPE_RECORD, "totals", inner, &rest);
    at_write(&writer, &(struct at_section){AT_SHAPE_TABLE, "rows", "Rows", 0, columns, rows, 1,
                                           sizeof(*rows), &rest, .folded = 3});
    at_write(&writer, &(struct at_section){.title = "Empty, and for people", .columns = columns});
    EXPECT_OK(at_writer_finish(&writer));
    ssize_t size = pread(output.fd, text, sizeof(text) - 1, 0);
    EXPECT(size >= 0);
    text[size] = '\0';
    close(output.fd);
    return text;
}

TEST(text_ranks_its_columns_and_shortens_names_to_fit)
{
    ck_assert_str_eq(write_report("text", 37), "All <well>\n\nRows\n"
                                               "       hits   part  name\n"
                                               "  1,234,567  50.0%  std::..:push_back\n"
                                               "          7  10.0%  (3 more)\n");
}

TEST(csv_flattens_objects_and_leaves_out_lists)
{
    ck_assert_str_eq(write_report("csv", 0),
                     "name,hits,tries,never,old_tries\n"
                     "std::vector<something long>::push_back,1234567,2469134,,2469134\n"
                     ",7,70,,70\n");
}

TEST(json_nests)
{
    ck_assert_str_eq(
        write_report("json", 0),
        "{\n  \"schema\": 1,\n  \"totals\": {\"tries\": 70},\n  \"rows\": [\n"
        "    {\"name\": \"std::vector<something long>::push_back\", \"hits\": 1234567, "
        "\"tries\": 2469134, \"never\": null, \"old\": {\"tries\": 2469134}, \"cpus\": [0, 2]},\n"
        "    {\"name\": null, \"hits\": 7, \"tries\": 70, \"never\": null, "
        "\"old\": {\"tries\": 70}, \"cpus\": [0, 0]}\n  ]\n}\n");
}

TEST(json_splits_no_character_of_a_long_text)
{
    /* The pattern's length is odd, so the ends of the parts fall all over it. */
    static const char pattern[] = "\"\u20ac\u20ac", escaped[] = "\\\"\u20ac\u20ac";
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0}, wanted = {0};
    at_buffer_text(&wanted, "{\n  \"schema\": 1,\n  \"text\": \"");
    for (size_t i = 0; i < 1000000; i++) {
        at_buffer_text(&text, pattern);
        at_buffer_text(&wanted, escaped);
    }
    at_buffer_text(&wanted, "\"\n}\n");
    struct at_output output = {memfd_create("report", 0), "report", .format = format_named("json")};
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, &output, "test");
    at_write_row(&writer, AT_SHAPE_FACTS, NULL,
                 AT_COLUMNS(AT_DATUM("text", at_text(at_buffer_string(&text)))), NULL);
    EXPECT_OK(at_writer_finish(&writer));
    AT_AUTO_FREE char *written = malloc(wanted.size + 1);
    EXPECT(written && pread(output.fd, written, wanted.size + 1, 0) == (ssize_t)wanted.size);
    ck_assert(memcmp(written, wanted.data, wanted.size) == 0);
    close(output.fd);
}

TEST(a_page_describes_its_columns_and_holds_no_markup_of_the_data)
{
    const char *page = write_report("html", 0);
    ck_assert(strstr(page, "\"verdict\": \"All \\u003cwell>\""));
    ck_assert(strstr(
        page,
        "{\"name\": \"part\", \"title\": \"part\", \"look\": \"part\", \"partner\": \"tries\""));
    ck_assert(strstr(page, "\"name\", \"tries\"], \"rows\": "));
    ck_assert(strstr(page, "{\"$\":0}, 2469134]"));
    ck_assert(strstr(page, "\"texts\": [\"std::vector\\u003csomething long>::push_back\"]"));
    ck_assert(!strstr(page, "\"never\""));
}

TEST(a_failed_write_is_reported)
{
    struct at_output output = {-1, "nowhere", .format = format_named("json")};
    AT_AUTO(at_writer_deinit) struct at_writer writer;
    at_writer_init(&writer, &output, "test");
    EXPECT_ERROR(at_writer_finish(&writer), "nowhere");
}
