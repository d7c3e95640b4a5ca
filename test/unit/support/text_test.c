#include "harness.h"
#include "support/a64.h"
#include "support/choice.h"
#include "support/text.h"
#include "support/warnings.h"

TEST(numbers_are_whole_strings)
{
    uint64_t value;
    ck_assert(at_parse_u64("0X1f", &value) && value == 31);
    ck_assert(at_parse_u64("010", &value) && value == 10);
    ck_assert(at_parse_u64("18446744073709551615", &value) && value == UINT64_MAX);
    const char *const bad[] = {"", "-1", " 1", "1x", "0x", "0x0x1", "18446744073709551616"};
    for (size_t i = 0; i < AT_COUNT(bad); i++)
        ck_assert_msg(!at_parse_u64(bad[i], &value), "%s", bad[i]);
}

static void expect_hint(const char *word, const char *hint)
{
    static const char *const words[] = {"stats", NULL, "decode", "dump"};
    size_t index;
    struct at_error *error = at_choose(AT_CHOICES("command", words), word, strlen(word), &index);
    ck_assert_ptr_nonnull(error);
    ck_assert_str_eq(at_error_hint(error), hint);
    at_error_destroy(error);
}

TEST(a_wrong_word_gets_the_nearest_or_all)
{
    expect_hint("stast", "did you mean 'stats'?");
    expect_hint("DUMP", "did you mean 'dump'?");
    expect_hint("dec", "did you mean 'decode'?");
    expect_hint("frobnicate", "choose from stats, decode, dump");
}

TEST(errors_gather_places_and_hints)
{
    struct at_error *error = at_error_with_place(at_error_from_errno(2, "f%d", 1), "line %d", 3);
    ck_assert_str_eq(at_error_message(error), "line 3: f1: No such file or directory");
    ck_assert_int_eq(at_error_errno(error), 2);
    at_error_destroy(error);
    error = at_error_with_hint(at_error_with_place(at_error_no_memory(), "x"), "y");
    ck_assert_str_eq(at_error_message(error), "out of memory");
    at_error_destroy(error);
}

TEST(a_warning_is_kept_once)
{
    AT_AUTO(at_warnings_deinit) struct at_warnings warnings = {0};
    for (int i = 0; i < 4; i++)
        at_warn(&warnings, "code", "hint", "fault %d", i % 2);
    ck_assert_uint_eq(warnings.list.count, 2);
    ck_assert_str_eq(at_warnings_find(&warnings, "code")->message, "fault 0");
    ck_assert_ptr_null(at_warnings_find(&warnings, "other"));
}

/* The words are GNU as's, apart from the last two, which are newer than it. */
TEST(a64_branches_are_classified)
{
    static const struct {
        uint32_t word;
        enum at_a64_class type;
        int32_t displacement;
    } cases[] = {
        {0x17ffffff, AT_A64_JUMP, -4},         {0x94000003, AT_A64_CALL, 12},
        {0x54ffffc1, AT_A64_CONDITIONAL, -8},  {0xb4000040, AT_A64_CONDITIONAL, 8},
        {0x371fffe0, AT_A64_CONDITIONAL, -4},  {0xd61f0220, AT_A64_INDIRECT_JUMP, 0},
        {0xd63f0040, AT_A64_INDIRECT_CALL, 0}, {0xd73f0822, AT_A64_INDIRECT_CALL, 0},
        {0xd61f083f, AT_A64_INDIRECT_JUMP, 0}, {0xd65f03c0, AT_A64_RETURN, 0},
        {0xd65f0fff, AT_A64_RETURN, 0},        {0xd69f03e0, AT_A64_EXCEPTION_RETURN, 0},
        {0xd5033fdf, AT_A64_ISB, 0},           {0xd503207f, AT_A64_WAIT, 0},
        {0xd4000001, AT_A64_SVC, 0},           {0xd503201f, AT_A64_OTHER, 0},
        {0xf9400020, AT_A64_OTHER, 0},         {0x5500003f, AT_A64_RETURN, 0},
        {0x75003fe0, AT_A64_CONDITIONAL, -4},  {0xd4000022, AT_A64_HVC, 0},
        {0xd4000003, AT_A64_SMC, 0},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++) {
        struct at_a64_instruction found = at_a64_classify(cases[i].word);
        ck_assert_msg(found.type == cases[i].type && found.displacement == cases[i].displacement,
                      "%08x", cases[i].word);
    }
}
