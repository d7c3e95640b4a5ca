/* Reading records across a stream's blocks, and accounting for every byte. */
#include "spe/reader.h"

#include "harness.h"
#include "record/encode.h"

enum {
    RECORD = 32,
    RECORDS = 4,
};

static uint8_t trace[RECORDS * RECORD + AT_REC_ENCODED_ROOM];

static struct at_block block_of(size_t start, size_t end, unsigned flags)
{
    return (struct at_block){{trace + start, end - start}, start, AT_TIME_UNKNOWN, flags};
}

static void make_trace(void)
{
    for (uint64_t i = 0; i < RECORDS; i++) {
        struct at_record record = {0};
        at_rec_set(&record, AT_REC_PC, at_rec_code_payload(0x1000 + 4 * i, 0));
        at_rec_set_operation(&record, AT_CLASS_BRANCH, 0);
        at_rec_set(&record, AT_REC_EVENTS, AT_EV_RETIRED);
        at_rec_set(&record, AT_REC_TICKS, 1000 + i);
        struct at_rec_style style = {.multiple = RECORD};
        EXPECT(at_rec_encode(&record, &style, trace + i * RECORD) == RECORD);
    }
}

static struct at_account read_blocks(struct at_block *blocks, size_t count, struct at_loss loss)
{
    make_trace();
    struct at_stream stream = {.blocks = {.items = blocks, .count = count}, .loss = loss};
    struct at_capture capture = {.streams = {.items = &stream, .count = 1}};
    struct at_session session = {.capture = &capture};
    AT_AUTO(at_spe_reader_deinit) struct at_spe_reader reader;
    EXPECT_OK(at_spe_reader_init(&reader, &session, &(struct at_rec_options){0}));
    at_spe_reader_seek(&reader, at_spe_whole_stream(&capture, 0));
    struct at_record record;
    while (at_spe_read(&reader, &record, 1))
        EXPECT(at_rec_address(&record, AT_REC_PC) ==
               0x1000 + 4 * (record.values[AT_REC_TICKS] - 1000));

    struct at_account account = reader.account;
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += blocks[i].bytes.size;
    ck_assert_uint_eq(bytes, account.decoded_bytes + account.padding_bytes + account.lead_in_bytes +
                                 account.damaged_bytes);
    return account;
}

TEST(a_record_spans_two_blocks_at_any_byte)
{
    for (size_t at = 1; at < RECORDS * RECORD; at++) {
        struct at_block blocks[] = {block_of(0, at, 0),
                                    block_of(at, RECORDS * RECORD, AT_BLOCK_CONTINUES)};
        struct at_account account = read_blocks(blocks, 2, (struct at_loss){0});
        EXPECT(account.records == RECORDS && !account.gaps && !account.lead_in_bytes);
    }
}

TEST(a_lead_in_is_no_gap)
{
    for (size_t at = 1; at < RECORD; at++) {
        struct at_block block = block_of(at, RECORDS * RECORD, AT_BLOCK_WRAPPED | AT_BLOCK_CUT);
        struct at_account account = read_blocks(&block, 1, (struct at_loss){0});
        EXPECT(account.records == RECORDS - 1 && !account.gaps);
    }
}

TEST(a_cut_record_is_a_gap_unless_the_kernel_reported_the_loss)
{
    for (size_t at = RECORD + 1; at < 2 * RECORD; at++) {
        struct at_block blocks[] = {block_of(0, at, AT_BLOCK_WRAPPED | AT_BLOCK_CUT),
                                    block_of(2 * RECORD, RECORDS * RECORD, 0)};
        struct at_account account = read_blocks(blocks, 2, (struct at_loss){0});
        EXPECT(account.records == RECORDS - 1 && account.gaps == 1);
        EXPECT(account.first_gap_offset == RECORD);
        account = read_blocks(blocks, 2, (struct at_loss){.partial = 1});
        EXPECT(account.records == RECORDS - 1 && !account.gaps);
    }
}
