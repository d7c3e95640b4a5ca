/* The end of a block: the order of calls to OpenCSD, and what a real one gives for them. */
#include "harness.h"
#include "opencsd/elements.h"
#include "opencsd/lister.h"

/* Answers come from a script: Continue, Wait or Fatal. Calls are logged by their initials. */
struct fake {
    const char *answers;
    char calls[64];
};

static ocsd_datapath_resp_t answer(dcd_tree_handle_t tree, ocsd_datapath_op_t operation,
                                   ocsd_trc_index_t index, uint32_t size, const uint8_t *data,
                                   uint32_t *ret_used)
{
    (void)index, (void)data;
    struct fake *fake = tree;
    ck_assert_uint_lt(strlen(fake->calls), sizeof(fake->calls) - 1);
    fake->calls[strlen(fake->calls)] = "DEFR"[operation];
    if (operation == OCSD_OP_RESET || !*fake->answers) {
        if (ret_used)
            *ret_used = size;
        return OCSD_RESP_CONT;
    }
    char letter = *fake->answers++;
    if (ret_used)
        *ret_used = letter == 'F' ? 1 : size;
    return letter == 'C'   ? OCSD_RESP_CONT
           : letter == 'W' ? OCSD_RESP_WAIT
                           : OCSD_RESP_FATAL_SYS_ERR;
}

static void expect_calls(const char *answers, int blocks, const char *calls)
{
    struct fake fake = {.answers = answers};
    struct at_driver driver = {.send = answer, .tree = &fake};
    while (blocks--) {
        at_driver_reset(&driver);
        driver.input = (struct at_span){(const uint8_t *)"abcd", 4};
        driver.finishing = true;
        while (at_driver_step(&driver) != AT_DRIVER_IDLE)
            continue;
        ck_assert_int_eq(at_driver_step(&driver), AT_DRIVER_IDLE);
    }
    ck_assert_str_eq(fake.calls, calls);
}

TEST(end_of_trace_is_sent_once_even_if_it_waits)
{
    expect_calls("C", 1, "RDE");
    expect_calls("CWWC", 1, "RDEFF");
}

TEST(a_pending_wait_is_flushed_before_end_of_trace)
{
    expect_calls("WWCC", 1, "RDFFE");
}

TEST(a_reset_lets_end_of_trace_be_sent_again)
{
    expect_calls("", 2, "RDERDE");
}

TEST(a_fatal_answer_costs_a_reset_and_not_the_block)
{
    expect_calls("F", 1, "RDRDE");
    expect_calls("CF", 1, "RDER");
}

#define SYNC 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80, 0x01, 0x00, 0x04
#define AT_0X1000 0x85, 0x00, 0x08, 0, 0, 0, 0, 0, 0, 0x30

static void find_loop(void *context, const struct at_code_query *query, struct at_code *ret)
{
    (void)context;
    static const uint32_t code[] = {0xd503201f, 0x17ffffff}; /* NOP, and a branch back to it */
    *ret = (struct at_code){.start = query->address, .size = 1};
    if (query->address - 0x1000 < sizeof(code))
        *ret = (struct at_code){0x1000, sizeof(code), (const uint8_t *)code, 0, 0, UINT64_MAX};
}

static void pull(struct at_engine *engine, char *letters)
{
    const struct at_etm_event *events;
    for (size_t count = 1; count;) {
        EXPECT_OK(at_engine_next(engine, &events, &count));
        for (size_t i = 0; i < count; i++)
            letters[strlen(letters)] = "RCXYTKNPGE"[events[i].type];
    }
}

/* Events by letter: Range, Context, Timestamp, Gap, End. A full queue makes OpenCSD wait. */
static void expect_events(uint32_t options, struct at_span trace, const char *expected)
{
    for (size_t limit = 1; limit <= 512; limit *= 512) {
        AT_AUTO(at_engine_destroyp) struct at_engine *engine = NULL;
        EXPECT_OK(at_engine_create(AT_ENGINE_OPENCSD, (struct at_code_source){.find = find_loop},
                                   AT_WANT_EVENTS, &engine));
        engine->queue_limit = limit;
        struct at_unit_config config = at_unit_common(AT_PROTOCOL_ETMV4);
        config.registers[AT_TRCCONFIGR] = options;
        for (int block = 0; block < 2; block++) {
            char letters[64] = "";
            EXPECT_OK(at_engine_start(engine, &config));
            at_engine_feed(engine, trace);
            pull(engine, letters);
            at_engine_finish(engine);
            pull(engine, letters);
            ck_assert_str_eq(letters, expected);
        }
    }
}

TEST(timeless_decoding_is_drained)
{
    static const uint8_t trace[] = {SYNC, AT_0X1000, 0xff};
    expect_events(0x001, (struct at_span){trace, sizeof(trace)}, "GGCRRRE");
}

TEST(timestamped_decoding_gives_the_timestamp_that_was_held_back)
{
    static const uint8_t trace[] = {SYNC, AT_0X1000, 0xff, 0x02, 0x2a};
    expect_events(0x801, (struct at_span){trace, sizeof(trace)}, "GGCRRRTE");
}

TEST(dumping_gives_the_packet_that_the_end_cut)
{
    static const uint8_t trace[] = {SYNC, 0xff, 0x9d, 0x00};
    struct at_unit_config config = at_unit_common(AT_PROTOCOL_ETE);
    AT_AUTO(at_lister_destroyp) struct at_lister *lister = NULL;
    EXPECT_OK(at_lister_create(&lister));
    lister->queue_limit = 1;
    EXPECT_OK(at_lister_start(lister, &config));
    at_lister_feed(lister, (struct at_span){trace, sizeof(trace)});
    at_lister_finish(lister);
    const char *names[] = {"I_ASYNC", "I_TRACE_INFO", "I_TRACE_ON", "I_ATOM_F3",
                           "I_INCOMPLETE_EOT"};
    const struct at_etm_packet *packets;
    size_t count;
    for (size_t i = 0; i < AT_COUNT(names); i++) {
        EXPECT_OK(at_lister_next(lister, &packets, &count));
        ck_assert_uint_eq(count, 1);
        ck_assert_str_eq(packets->name, names[i]);
    }
    EXPECT_OK(at_lister_next(lister, &packets, &count));
    ck_assert_uint_eq(count, 0);
}

TEST(only_an_end_that_reports_loss_is_a_gap)
{
    struct at_opencsd_engine self = {.audit.engine = &self.engine};
    ocsd_generic_trace_elem end = {.elem_type = OCSD_GEN_TRC_ELEM_EO_TRACE};
    const unsync_info_t reasons[] = {UNSYNC_EOT, UNSYNC_OVERFLOW, UNSYNC_BAD_PACKET};
    for (size_t i = 0; i < AT_COUNT(reasons); i++) {
        end.unsync_eot_info = reasons[i];
        at_opencsd_translate(&self, 0, &end);
        ck_assert_int_eq(self.engine.queue.items[i].type, i ? AT_ETM_GAP : AT_ETM_END);
    }
    at_vector_deinit(&self.engine.queue);
}
