/* The letters of --itrace, and the events and branch stack that a record gives. */
#include "harness.h"
#include "spe/convert.h"

#define EVENT(name) (1U << AT_EVENT_##name)

static struct at_itrace parse(const char *text)
{
    struct at_itrace itrace;
    EXPECT_OK(at_itrace_parse(text, &itrace));
    return itrace;
}

static struct at_record record_of(enum at_pkt_class class, uint8_t payload, uint64_t events)
{
    struct at_record record = {0};
    at_rec_set(&record, AT_REC_PC, at_rec_code_payload(0x1000, 0));
    at_rec_set_operation(&record, class, payload);
    at_rec_set(&record, AT_REC_EVENTS, events);
    return record;
}

/* Beside `instructions`, which every record gives. */
static unsigned events_of(enum at_pkt_class class, uint8_t payload, uint64_t events)
{
    struct at_record record = record_of(class, payload, events);
    return at_spe_events(&record) ^ EVENT(INSTRUCTIONS);
}

TEST(each_letter_asks_for_its_events)
{
    EXPECT(parse("").events == 0 && parse("b").events == EVENT(BRANCH));
    EXPECT(parse("f").events == (EVENT(L1D_MISS) | EVENT(L1D_ACCESS)));
    EXPECT(parse("m").events == (EVENT(LLC_MISS) | EVENT(LLC_ACCESS)));
    EXPECT(parse("t").events == (EVENT(TLB_MISS) | EVENT(TLB_ACCESS)));
    EXPECT(parse("aM").events == (EVENT(REMOTE_ACCESS) | EVENT(MEMORY)));
    EXPECT(parse("i100ib").events == (EVENT(INSTRUCTIONS) | EVENT(BRANCH)));
    EXPECT(parse("i100i").period == 100 && parse("i7").period == 7 && parse("i0").period == 1);
    EXPECT(parse("l").branch_stack == 64 && parse("bl1").branch_stack == 1);
}

TEST(calls_and_returns_narrow_the_branches)
{
    static const char *const letters[] = {"b", "c", "r", "cr"};
    static const bool kept[][3] = {{1, 1, 1}, {0, 1, 0}, {0, 0, 1}, {0, 1, 1}};
    static const uint32_t flags[] = {0, AT_FLAG_CALL, AT_FLAG_RETURN};
    for (size_t i = 0; i < AT_COUNT(letters); i++) {
        struct at_itrace itrace = parse(letters[i]);
        for (size_t j = 0; j < AT_COUNT(flags); j++)
            EXPECT(at_itrace_keeps_branch(&itrace, AT_FLAG_BRANCH | flags[j]) == kept[i][j]);
    }
}

TEST(what_cannot_be_done_is_refused)
{
    struct at_itrace itrace;
    EXPECT_ERROR(at_itrace_parse("bq", &itrace), "'q'");
    EXPECT_ERROR(at_itrace_parse("i100us", &itrace), "time");
    EXPECT_ERROR(at_itrace_parse("l5000", &itrace), "over");
    EXPECT_ERROR(at_itrace_parse("i99999999999999999999", &itrace), "over");
}

TEST(each_event_bit_gives_its_own_event)
{
    static const unsigned expected[64] = {
        [2] = EVENT(L1D_ACCESS),     [3] = EVENT(L1D_MISS),   [4] = EVENT(TLB_ACCESS),
        [5] = EVENT(TLB_MISS),       [8] = EVENT(LLC_ACCESS), [9] = EVENT(LLC_MISS),
        [10] = EVENT(REMOTE_ACCESS),
    };
    for (unsigned bit = 0; bit < 64; bit++)
        ck_assert_uint_eq(events_of(AT_CLASS_OTHER, 0, 1ULL << bit), expected[bit]);
}

TEST(the_class_decides_before_the_payload)
{
    for (unsigned payload = 0; payload < 256; payload++) {
        EXPECT(events_of(AT_CLASS_BRANCH, payload, 0) == EVENT(BRANCH));
        EXPECT(events_of(AT_CLASS_MEMORY, payload, 0) == EVENT(MEMORY));
        bool vector = (payload & 0x09) == 0x08 || (payload & 0xfc) == 0x04;
        EXPECT(events_of(AT_CLASS_OTHER, payload, 0) == (vector ? EVENT(MEMORY) : 0));
    }
}

TEST(the_stack_has_the_branch_and_then_the_previous_target)
{
    struct at_record record = record_of(AT_CLASS_BRANCH, 0x19, AT_EV_MISPREDICTED);
    at_rec_set(&record, AT_REC_TARGET, at_rec_code_payload(0xffff800000002000, 2));
    at_rec_set(&record, AT_REC_LATENCY, 12);
    struct at_branch_entry stack[AT_SPE_STACK];
    EXPECT(at_spe_branch_stack(&record, stack) == 1);
    EXPECT(stack[0].from == 0x1000 && stack[0].to == 0xffff800000002000);
    EXPECT(stack[0].cycles == 12 && !stack[0].predicted);
    ck_assert_str_eq(stack[0].type, "COND");

    at_rec_set(&record, AT_REC_PREVIOUS_TARGET, at_rec_code_payload(0xff0, 0));
    EXPECT(at_spe_branch_stack(&record, stack) == 2 && !stack[1].from && stack[1].to == 0xff0);
    at_rec_set_operation(&record, AT_CLASS_MEMORY, 0);
    EXPECT(at_spe_branch_stack(&record, stack) == 1 && stack[0].to == 0xff0);
}
