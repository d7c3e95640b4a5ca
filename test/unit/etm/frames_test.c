/* The deframer: each framing, barriers and broken frames, with every byte accounted for. */
#include "etm/frames.h"
#include "harness.h"

enum {
    FRAME = 16,
    ROOM = 4096,
    A = 0x10,
    B = 0x12,
};

#define ID(id) ((id) << 1 | 1)
#define SYNC 0xff, 0xff, 0xff, 0x7f
#define HALF_SYNC 0xff, 0x7f
#define BARRIER SYNC, SYNC, SYNC, SYNC
/* Frames of "abcdefghijklmn" for an id, and of "ABCDEFGHIJKLMNO" for the id before. */
#define NAMED_HEAD(id) ID(id), 'a', 'b', 'c', 'd', 'e'
#define NAMED_TAIL 'f', 'g', 'h', 'i', 'j', 'k', 'l', 'm', 'n', 0
#define NAMED(id) NAMED_HEAD(id), NAMED_TAIL
#define PLAIN '@', 'B', 'B', 'D', 'D', 'F', 'F', 'H', 'H', 'J', 'J', 'L', 'L', 'N', 'N', 0xff
#define BYTES(...)                                                                                 \
    ((struct at_span){(const uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

struct result {
    struct at_survey survey;
    size_t breaks, size;
    char data[2 * ROOM]; /* of one source, with a bar for each break */
};

static void read_extent(struct at_deframer extent, uint8_t id, size_t room_size,
                        struct result *result)
{
    uint8_t *room = malloc(room_size);
    while (extent.at < extent.end) {
        struct at_span bytes = at_deframer_read(&extent, id, room, room_size);
        memcpy(result->data + result->size, bytes.data, bytes.size);
        result->size += bytes.size;
    }
    free(room);
}

/* Surveys up to each break and then reads that stretch, as a decoder's caller does. */
static struct result take_apart(enum at_framing framing, struct at_span bytes, uint8_t id,
                                size_t piece)
{
    struct result result = {0};
    for (struct at_deframer frames = at_deframer_start(framing, bytes); frames.at < frames.end;) {
        struct at_deframer extent = frames;
        bool is_break = at_deframer_survey(&frames, piece, &result.survey);
        extent.end = frames.at;
        read_extent(extent, id, piece, &result);
        result.breaks += is_break;
        if (is_break)
            result.data[result.size++] = '|';
    }
    const struct at_survey *survey = &result.survey;
    uint64_t sum = survey->padding_bytes + survey->lead_in_bytes + survey->damaged_bytes;
    for (size_t i = 0; i < AT_TRACE_IDS; i++)
        sum += survey->source_bytes[i];
    EXPECT(sum == bytes.size);
    EXPECT(!id || result.size - result.breaks == survey->source_bytes[id]);
    return result;
}

static struct at_survey expect_data(enum at_framing framing, struct at_span bytes, uint8_t id,
                                    const char *expected)
{
    struct result small = take_apart(framing, bytes, id, AT_DEFRAME_ROOM);
    struct result large = take_apart(framing, bytes, id, ROOM);
    ck_assert_str_eq(small.data, expected);
    ck_assert_str_eq(large.data, expected);
    return large.survey;
}

TEST(an_id_lasts_across_frames_and_flags_restore_low_bits)
{
    struct at_span bytes = BYTES(NAMED(A), PLAIN, NAMED(B));
    expect_data(AT_FRAMING_MEMORY, bytes, A, "abcdefghijklmnABCDEFGHIJKLMNO");
    ck_assert_uint_eq(expect_data(AT_FRAMING_MEMORY, bytes, B, "abcdefghijklmn").padding_bytes, 5);
}

TEST(a_flag_delays_an_id_by_one_byte)
{
    struct at_span bytes = BYTES(ID(A), '1', ID(B), '2', '2', '4', ID(A), '5', ID(0), '6', 0, 0, 0,
                                 0, ID(B), 1 << 1 | 1 << 2 | 1 << 4, PLAIN);
    expect_data(AT_FRAMING_MEMORY, bytes, A, "1256");
    expect_data(AT_FRAMING_MEMORY, bytes, B, "34ABCDEFGHIJKLMNO");
}

TEST(data_before_any_id_is_lead_in_unless_it_is_blank)
{
    ck_assert_uint_eq(expect_data(AT_FRAMING_MEMORY, BYTES(PLAIN), A, "").lead_in_bytes, 15);
    ck_assert_uint_eq(expect_data(AT_FRAMING_MEMORY, BYTES([15] = 0), A, "").padding_bytes, 16);
}

TEST(null_and_reserved_ids_are_padding)
{
    struct at_span bytes = BYTES(NAMED(0), NAMED(0x70), NAMED(0x7d));
    ck_assert_uint_eq(expect_data(AT_FRAMING_MEMORY, bytes, A, "").padding_bytes, bytes.size);
}

TEST(a_barrier_is_a_break_that_forgets_the_id)
{
    struct at_survey survey =
        expect_data(AT_FRAMING_MEMORY, BYTES(NAMED(A), BARRIER, PLAIN, NAMED(A)), A,
                    "abcdefghijklmn|abcdefghijklmn");
    ck_assert_uint_eq(survey.lead_in_bytes, 15);
    ck_assert_uint_eq(survey.gaps, 0);
}

TEST(a_part_of_a_frame_costs_only_itself)
{
    struct at_survey survey =
        expect_data(AT_FRAMING_MEMORY, BYTES(NAMED(A), NAMED_HEAD(A)), A, "abcdefghijklmn");
    ck_assert_uint_eq(survey.damaged_bytes, 6);
    ck_assert_uint_eq(survey.gaps, 1);
    ck_assert_uint_eq(survey.first_gap_offset, FRAME);
}

TEST(a_port_starts_at_a_sync_and_syncs_are_padding)
{
    struct at_survey survey = expect_data(
        AT_FRAMING_PORT, BYTES(1, 2, 3, SYNC, NAMED_HEAD(A), HALF_SYNC, NAMED_TAIL, BARRIER, PLAIN),
        A, "abcdefghijklmnABCDEFGHIJKLMNO");
    ck_assert_uint_eq(survey.lead_in_bytes, 3);
    ck_assert_uint_eq(survey.gaps, 0);
}

TEST(a_sync_inside_a_frame_breaks_it)
{
    struct at_survey survey =
        expect_data(AT_FRAMING_PORT, BYTES(SYNC, NAMED(A), NAMED_HEAD(A), SYNC, PLAIN, NAMED(A)), A,
                    "abcdefghijklmn|abcdefghijklmn");
    ck_assert_uint_eq(survey.damaged_bytes, 6);
    ck_assert_uint_eq(survey.gaps, 1);
}

TEST(a_port_that_slips_by_a_byte_goes_on_at_a_sync)
{
    struct at_survey survey =
        expect_data(AT_FRAMING_PORT, BYTES(SYNC, NAMED(A), 2, SYNC, SYNC, NAMED(A)), A,
                    "abcdefghijklmn|abcdefghijklmn");
    ck_assert_uint_eq(survey.gaps, 1);
}

TEST(a_probes_trailer_is_dropped_even_inside_a_frame)
{
    static const uint8_t head[] = {SYNC, NAMED_HEAD(A)}, tail[] = {NAMED_TAIL};
    uint8_t bytes[512 + sizeof(tail)] = {0};
    memcpy(bytes + 504 - sizeof(head), head, sizeof(head));
    memset(bytes + 504, 0xff, 8);
    memcpy(bytes + 512, tail, sizeof(tail));
    expect_data(AT_FRAMING_DSTREAM, (struct at_span){bytes, sizeof(bytes)}, A, "abcdefghijklmn");
}

TEST(raw_trace_is_all_source_zero)
{
    const char *text = "\xff\xff\xff\x7f and more than one frame of text";
    struct at_span bytes = {(const uint8_t *)text, strlen(text)};
    ck_assert_uint_eq(expect_data(AT_FRAMING_RAW, bytes, 0, text).source_bytes[0], bytes.size);
}

TEST(any_bytes_add_up_and_read_alike_in_any_pieces)
{
    static const uint8_t words[][4] = {{SYNC}, {HALF_SYNC, ID(A)}, {ID(A), 1, 2, 3}, {4, 5, 6, 7}};
    unsigned seed = 1;
    for (int round = 0; round < 1500; round++) {
        size_t size = 1 + (size_t)rand_r(&seed) % 1200;
        uint8_t *bytes = malloc(size);
        for (size_t at = 0, step; at < size; at += step) {
            step = rand_r(&seed) % 20 ? 4 : 1;
            memcpy(bytes + at, words[rand_r(&seed) % 8 ? 2 + rand_r(&seed) % 2 : rand_r(&seed) % 2],
                   AT_MIN(step, size - at));
        }
        enum at_framing framing = (enum at_framing)(round % AT_FRAMING_RAW);
        struct at_span span = {bytes, size};
        struct result small = take_apart(framing, span, A, AT_DEFRAME_ROOM);
        struct result large = take_apart(framing, span, A, ROOM);
        EXPECT(small.size == large.size && !memcmp(small.data, large.data, large.size));
        free(bytes);
    }
}
