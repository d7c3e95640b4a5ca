#include "harness.h"
#include "pkt/text.h"

static struct at_packet random_packet(uint64_t *seed)
{
    static const struct {
        enum at_pkt_type type;
        unsigned indices, bits;
    } kinds[] = {
        {AT_PKT_PADDING, 1, 0},   {AT_PKT_END, 1, 0},       {AT_PKT_TIMESTAMP, 1, 64},
        {AT_PKT_EVENTS, 1, 64},   {AT_PKT_SOURCE, 1, 64},   {AT_PKT_CONTEXT, 4, 32},
        {AT_PKT_OPERATION, 4, 8}, {AT_PKT_ADDRESS, 32, 64}, {AT_PKT_COUNTER, 32, 16},
    };
    size_t kind = at_random_below(seed, AT_COUNT(kinds));
    unsigned bits = (unsigned)at_random_below(seed, kinds[kind].bits + 1);
    return (struct at_packet){
        .type = kinds[kind].type,
        .index = (uint8_t)at_random_below(seed, kinds[kind].indices),
        .header_size = kinds[kind].indices == 32 && at_random(seed) & 1 ? 2 : 0,
        .payload = at_random(seed) & at_low_bits(bits),
    };
}

TEST(encoded_packets_decode_and_cut_ones_need_more)
{
    uint64_t seed = 1;
    for (int i = 0; i < 50000; i++) {
        struct at_packet packet = random_packet(&seed), read;
        uint8_t bytes[AT_PKT_LONGEST];
        size_t length = at_pkt_encode(&packet, 0, bytes, sizeof(bytes));
        EXPECT(length > 0);
        EXPECT(at_pkt_encode(&packet, 0, bytes, length - 1) == 0);
        for (size_t size = 1; size <= length; size++) {
            /* An exact allocation lets the sanitizer see a read past the end. */
            AT_AUTO_FREE uint8_t *copy = memcpy(malloc(size), bytes, size);
            size_t taken = at_pkt_decode((struct at_span){copy, size}, 0, &read);
            EXPECT(taken == (size == length ? length : 0));
        }
        EXPECT(read.type == packet.type && read.index == packet.index);
        EXPECT(read.payload == packet.payload);
    }
}

TEST(an_extended_header_counts_its_second_byte)
{
    const uint8_t address[] = {0x21, 0xb2, 1, 2, 3, 4, 5, 6, 7, 8, 9};
    const uint8_t counter[] = {0x20, 0x99, 0x34, 0x12, 0xff};
    struct at_packet packet;
    ck_assert_uint_eq(at_pkt_decode((struct at_span){address, sizeof(address)}, 0, &packet), 10);
    EXPECT(packet.index == 10 && packet.payload == 0x0807060504030201);
    ck_assert_uint_eq(at_pkt_decode((struct at_span){counter, sizeof(counter)}, 0, &packet), 4);
    EXPECT(packet.type == AT_PKT_COUNTER && packet.index == 1 && packet.payload == 0x1234);
}

TEST(alignment_runs_to_its_boundary)
{
    uint8_t bytes[16];
    struct at_packet packet = {.type = AT_PKT_ALIGNMENT, .index = 3}, read;
    ck_assert_uint_eq(at_pkt_encode(&packet, 0x25, bytes, sizeof(bytes)), 11);
    ck_assert_uint_eq(at_pkt_decode((struct at_span){bytes, 11}, 0x25, &read), 11);
    EXPECT(read.type == AT_PKT_ALIGNMENT && read.index == 3);
    ck_assert_uint_eq(at_pkt_decode((struct at_span){bytes, 10}, 0x25, &read), 0);
}

TEST(what_no_header_can_say_is_not_encoded)
{
    const struct at_packet packets[] = {
        {.type = AT_PKT_BAD},
        {.type = AT_PKT_CONTEXT, .index = 4},
        {.type = AT_PKT_ADDRESS, .index = 32},
        {.type = AT_PKT_COUNTER, .payload = 0x10000},
        {.type = AT_PKT_EVENTS, .payload_size = 1, .payload = 0x100},
        {.type = AT_PKT_ALIGNMENT, .index = 4},
    };
    uint8_t bytes[64];
    for (size_t i = 0; i < AT_COUNT(packets); i++)
        ck_assert_uint_eq(at_pkt_encode(&packets[i], 0, bytes, sizeof(bytes)), 0);
}

TEST(packets_have_perfs_words)
{
    static const char *const own[64] = {[12] = "LATE-PREFETCH"};
    static const struct {
        enum at_pkt_type type;
        uint8_t index;
        uint64_t payload;
        const char *text;
    } cases[] = {
        {AT_PKT_ADDRESS, 0, 0xc0ffb7ee29f38200, "PC 0xffb7ee29f38200 el2 ns=1"},
        {AT_PKT_ADDRESS, 3, 0xc500000000001000, "PA 0x1000 ns=1 ch=1 pat=5"},
        {AT_PKT_ADDRESS, 4, 0x40, "PBT 0x40 el0 ns=0"},
        {AT_PKT_ADDRESS, 17, 0xff, "ADDR 0xff (17)"},
        {AT_PKT_COUNTER, 6, 9, "LAT 9 "},
        {AT_PKT_SOURCE, 0, UINT64_MAX, "DATA-SOURCE -1"},
        {AT_PKT_EVENTS, 0, 0x1300000000 | 0x11082,
         "EV RETIRED MISPRED TXN LATE-PREFETCH IMPDEF:32,33,36"},
        {AT_PKT_OPERATION, 0, 0x3e, "SVE-OTHER EVLEN 256 FP PRED"},
        {AT_PKT_OPERATION, 0, 0x9c, "SME-OTHER ETS 1024"},
        {AT_PKT_OPERATION, 0, 0x07, "OTHER ASE FP COND-SELECT"},
        {AT_PKT_OPERATION, 1, 0x1f, "ST AT EXCL AR"},
        {AT_PKT_OPERATION, 1, 0xac, "LD SVE-SME-REG EVLEN 128 PRED SG"},
        {AT_PKT_OPERATION, 1, 0x45, "ST GCS COMM"},
        {AT_PKT_OPERATION, 2, 0x1f, "B COND IND GCS CR-NON-BL-RET"},
        {AT_PKT_OPERATION, 2, 0x12, "B IND CR-RET"},
        {AT_PKT_OPERATION, 3, 0x12, "OP-TYPE 0x12 (3)"},
    };
    for (size_t i = 0; i < AT_COUNT(cases); i++) {
        struct at_packet packet = {cases[i].type, cases[i].index, 0, 0, cases[i].payload};
        char text[AT_PKT_TEXT_ROOM];
        ck_assert_int_eq(at_pkt_format(&packet, own, text, sizeof(text)), strlen(cases[i].text));
        ck_assert_str_eq(text, cases[i].text);
    }
}

TEST(text_stays_within_a_buffer_of_any_size)
{
    uint64_t seed = 2;
    for (int i = 0; i < 3000; i++) {
        struct at_packet packet = random_packet(&seed);
        char whole[AT_PKT_TEXT_ROOM];
        ptrdiff_t length = at_pkt_format(&packet, NULL, whole, sizeof(whole));
        EXPECT(length > 0);
        EXPECT(at_pkt_format(&packet, NULL, NULL, 0) == -1);
        for (size_t room = 1; room < (size_t)length + 30; room++) {
            AT_AUTO_FREE char *text = malloc(room);
            EXPECT(at_pkt_format(&packet, NULL, text, room) ==
                   (room > (size_t)length ? length : -1));
            /* A prefix: no later, shorter word was written after the error. */
            EXPECT(strnlen(text, room) < room && strncmp(text, whole, strlen(text)) == 0);
        }
    }
}
