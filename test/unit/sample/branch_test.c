/* Flags and kinds, against tables written out by hand. */
#include "harness.h"
#include "spe/convert.h"

/* `letters` are perf's: branch, call, return, conditional. */
static const struct {
    uint8_t payload;
    const char *letters, *kind;
} branches[] = {
    {0x00, "b", "direct"},         {0x01, "bo", "conditional"},
    {0x02, "br", "indirect"},      {0x03, "bro", "indirect"},
    {0x08, "bc", "call"},          {0x09, "bco", "call"},
    {0x0a, "bc", "indirect-call"}, {0x0b, "bco", "indirect-call"},
    {0x10, "br", "return"},        {0x11, "bro", "return"},
    {0x12, "br", "return"},        {0x13, "bro", "return"},
    {0x18, "b", "jump"},           {0x19, "bo", "conditional"},
    {0x1a, "br", "indirect-jump"}, {0x1b, "bro", "indirect-jump"},
};

static const struct {
    uint64_t events;
    const char *letters;
} outcomes[] = {
    {0x00000, ""},  {0x00040, "n"},  {0x00080, "m"},  {0x000c0, "mn"},
    {0x10000, "x"}, {0x10040, "xn"}, {0x10080, "xm"}, {0x100c0, "xmn"},
};

static uint32_t flags_of(const char *letters)
{
    static const char order[] = "bcrosyiABExghDtmn";
    uint32_t flags = 0;
    for (; *letters; letters++)
        flags |= 1U << (strchr(order, *letters) - order);
    return flags;
}

TEST(every_branch_and_outcome_has_its_flags_and_kind)
{
    for (size_t i = 0; i < AT_COUNT(branches); i++) {
        for (size_t j = 0; j < 4 * AT_COUNT(outcomes); j++) {
            struct at_record record = {0};
            uint8_t payload = branches[i].payload | (j & 1 ? AT_BRANCH_GCS : 0);
            at_rec_set_operation(&record, AT_CLASS_BRANCH, payload);
            at_rec_set(&record, AT_REC_EVENTS, outcomes[j / 4].events | (j & 2 ? ~0x100c0ULL : 0));
            ck_assert_uint_eq(at_spe_flags(&record),
                              flags_of(branches[i].letters) | flags_of(outcomes[j / 4].letters));
            ck_assert_str_eq(at_kind_name(at_spe_kind(&record)), branches[i].kind);

            at_rec_set_operation(&record, j & 1 ? AT_CLASS_MEMORY : AT_CLASS_OTHER, payload);
            EXPECT(!at_spe_flags(&record) && at_spe_kind(&record) == AT_KIND_NONE);
        }
    }
}

TEST(flags_are_spelled_as_perf_spells_them)
{
    static const char *const cases[][2] = {
        {"b", "jmp"},          {"bo", "jcc"},        {"bc", "call"},
        {"br", "return"},      {"bom", "jcc/miss/"}, {"bon", "jcc/not_taken/"},
        {"bx", "jmp (x)"},     {"bco", "bco"},       {"bomnx", "jcc/miss,not_taken/ (x)"},
        {"brom", "/miss/"},    {"bcs", "syscall"},   {"brs", "sysret"},
        {"bci", "int"},        {"bri", "iret"},      {"bcyi", "hw int"},
        {"bB", "tr strt jmp"},
    };
    char text[AT_FLAGS_TEXT];
    for (size_t i = 0; i < AT_COUNT(cases); i++)
        ck_assert_str_eq(at_flags_format(flags_of(cases[i][0]), text), cases[i][1]);
}

TEST(an_opcode_fills_in_the_kind_and_never_contradicts_the_trace)
{
    static const struct {
        enum at_kind traced;
        uint32_t opcode;
        enum at_kind expected;
    } cases[] = {
        {AT_KIND_DIRECT, 0x14000001, AT_KIND_JUMP},
        {AT_KIND_DIRECT, 0x94000001, AT_KIND_CALL},
        {AT_KIND_DIRECT, 0xd65f03c0, AT_KIND_DIRECT},
        {AT_KIND_DIRECT, 0xd503201f, AT_KIND_DIRECT},
        {AT_KIND_INDIRECT, 0xd61f0200, AT_KIND_INDIRECT_JUMP},
        {AT_KIND_INDIRECT, 0xd63f0200, AT_KIND_INDIRECT_CALL},
        {AT_KIND_INDIRECT, 0xd65f03c0, AT_KIND_RETURN},
        {AT_KIND_INDIRECT, 0xd69f03e0, AT_KIND_EXCEPTION_RETURN},
        {AT_KIND_INDIRECT, 0x94000001, AT_KIND_INDIRECT},
        {AT_KIND_RETURN, 0xd61f0200, AT_KIND_RETURN},
        {AT_KIND_NONE, 0x14000001, AT_KIND_NONE},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++) {
        enum at_kind opcode = at_kind_of_a64(at_a64_classify(cases[i].opcode).type);
        ck_assert_int_eq(at_kind_refine(cases[i].traced, opcode), cases[i].expected);
    }
}
