#include "harness.h"
#include "record/decoder.h"
#include "record/encode.h"
#include "support/buffer.h"
#include "support/vector.h"

struct trace {
    AT_VECTOR(struct at_record) records;
    AT_VECTOR(size_t) ends;
    struct at_buffer bytes;
    struct at_rec_totals totals;
};

static void trace_deinit(struct trace *trace)
{
    at_vector_deinit(&trace->records);
    at_vector_deinit(&trace->ends);
    at_buffer_deinit(&trace->bytes);
}

static struct at_record random_record(uint64_t *seed, uint32_t fields)
{
    struct at_record record = {0};
    for (enum at_field_id field = 0; field < AT_REC_FIELDS; field++) {
        unsigned bits = field >= AT_REC_SOURCE || field == AT_REC_EVENTS ? 16 : 64;
        bits = field == AT_REC_CONTEXT_EL1 || field == AT_REC_CONTEXT_EL2 ? 32 : bits;
        if (fields >> field & 1 || field == AT_REC_EVENTS)
            at_rec_set(&record, field, (at_random(seed) | 0x100) & at_low_bits(bits));
    }
    at_rec_set(&record, AT_REC_PC, at_rec_code_payload(at_random(seed) << 2, 0));
    at_rec_set_operation(&record, fields % 3, (uint8_t)at_random(seed));
    return record;
}

/* Records of `kinds` layouts, with padding here and there. */
static struct trace make_trace(uint64_t seed, size_t count, uint64_t kinds)
{
    struct trace trace = {0};
    for (uint64_t base = at_random(&seed); trace.records.count < count;) {
        uint64_t kind = base + at_random_below(&seed, kinds), shape = at_random(&kind);
        struct at_record record = random_record(&seed, (uint32_t)shape);
        struct at_rec_style style = {shape >> 40 & 1, (shape >> 41 & 1) * 64, shape};
        uint8_t bytes[AT_REC_ENCODED_ROOM];
        at_buffer_append(&trace.bytes, bytes, at_rec_encode(&record, &style, bytes));
        EXPECT(at_vector_push(&trace.records, record));
        EXPECT(at_vector_push(&trace.ends, trace.bytes.size));
        at_buffer_fill(&trace.bytes, 0, at_random_below(&seed, 50) ? shape >> 42 & 3 : 100);
    }
    return trace;
}

static void pull(struct at_rec_decoder *decoder, struct trace *trace)
{
    struct at_record records[7];
    for (size_t count; (count = at_rec_next(decoder, records, AT_COUNT(records)));) {
        for (size_t i = 0; i < count; i++)
            EXPECT(at_vector_push(&trace->records, records[i]));
    }
}

struct reading {
    struct at_rec_options options;
    size_t longest_piece; /* 0 for one piece */
    bool wrapped;
};

static struct trace decode(const void *data, size_t size, struct reading reading)
{
    struct trace trace = {0};
    AT_AUTO(at_rec_decoder_destroyp) struct at_rec_decoder *decoder = NULL;
    EXPECT_OK(at_rec_decoder_create(&reading.options, &decoder));
    at_rec_start(decoder, 0, reading.wrapped);
    uint64_t seed = size;
    for (size_t at = 0, piece; at < size; at += piece) {
        piece = reading.longest_piece ? 1 + at_random_below(&seed, reading.longest_piece) : size;
        piece = AT_MIN(piece, size - at);
        AT_AUTO_FREE uint8_t *copy = memcpy(malloc(piece), (const char *)data + at, piece);
        at_rec_feed(decoder, (struct at_span){copy, piece});
        pull(decoder, &trace);
    }
    at_rec_finish(decoder, reading.wrapped);
    pull(decoder, &trace);
    trace.totals = *at_rec_totals(decoder);
    const struct at_rec_totals *sum = &trace.totals;
    EXPECT(sum->decoded_bytes + sum->padding_bytes + sum->edge_bytes + sum->damaged_bytes == size);
    return trace;
}

static bool same_record(const struct at_record *a, const struct at_record *b)
{
    return a->present == b->present && memcmp(a->values, b->values, sizeof(a->values)) == 0;
}

static void expect_same_records(const struct trace *a, const struct trace *b)
{
    EXPECT(a->records.count == b->records.count);
    for (size_t i = 0; i < a->records.count; i++)
        EXPECT(same_record(&a->records.items[i], &b->records.items[i]));
}

TEST(encoded_records_decode_and_repeated_layouts_take_the_fast_path)
{
    uint64_t matched = 0;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        uint64_t kinds = seed % 2 ? 4 : 1000;
        AT_AUTO(trace_deinit) struct trace made = make_trace(seed, 2000, kinds);
        AT_AUTO(trace_deinit)
        struct trace read = decode(made.bytes.data, made.bytes.size, (struct reading){0});
        expect_same_records(&made, &read);
        EXPECT(read.totals.gaps == 0 && read.totals.records == 2000);
        EXPECT(read.totals.matched + read.totals.in_lanes > 1400);
        matched += read.totals.matched;
        EXPECT(kinds <= 4 || read.totals.in_lanes > 1800);
    }
    /* Some layouts are too long to learn. */
    EXPECT(matched > 20000);
}

static void damage(struct trace *trace, uint64_t seed, int count)
{
    while (count--)
        trace->bytes.data[at_random_below(&seed, trace->bytes.size)] = (char)at_random(&seed);
}

/* Returns how many records took the lanes. */
static uint64_t expect_what_the_parser_gives(const struct at_buffer *bytes, struct reading reading)
{
    AT_AUTO(trace_deinit) struct trace fast = decode(bytes->data, bytes->size, reading);
    reading.options.matcher = AT_MATCH_NEVER;
    reading.longest_piece = 0;
    AT_AUTO(trace_deinit) struct trace slow = decode(bytes->data, bytes->size, reading);
    EXPECT(slow.totals.matched == 0 && slow.totals.in_lanes == 0);
    expect_same_records(&slow, &fast);
    uint64_t in_lanes = fast.totals.in_lanes;
    fast.totals.matched = 0;
    fast.totals.in_lanes = 0;
    EXPECT(memcmp(&slow.totals, &fast.totals, sizeof(slow.totals)) == 0);
    return in_lanes;
}

TEST(every_matcher_and_every_cut_gives_what_the_parser_gives)
{
    for (uint64_t seed = 1; seed <= 60; seed++) {
        AT_AUTO(trace_deinit) struct trace made = make_trace(seed, 600, 1 + seed % 20);
        damage(&made, seed, (int)(seed % 3 * 40));
        struct reading reading = {.wrapped = seed & 1};
        for (size_t way = 0; way < 8; way++) {
            reading.options.matcher = way & 1 ? AT_MATCH_PORTABLE : AT_MATCH_BEST;
            reading.longest_piece = (size_t[]){0, 1, 100, 9000}[way / 2];
            expect_what_the_parser_gives(&made.bytes, reading);
        }
    }
}

/* Each has a loop of its own: one length or several, and within 64 bytes or over. */
TEST(every_set_of_lengths_gives_what_the_parser_gives)
{
    const uint32_t few = 1 << AT_REC_TICKS | 1 << AT_REC_LATENCY, all = (1 << AT_REC_FIELDS) - 1;
    const uint32_t extras[] = {0, 1 << AT_REC_DATA_ADDRESS | 1 << AT_REC_SOURCE,
                               1 << AT_REC_TARGET};
    for (uint64_t way = 0; way < 16; way++) {
        AT_AUTO(trace_deinit) struct trace made = {0};
        uint32_t common = way & 1 ? few : all & ~extras[1] & ~extras[2];
        struct at_rec_style style = {.multiple = way & 2 ? 64 : 0};
        for (uint64_t seed = way, i = 0; i < 3000; i++) {
            enum at_pkt_class class = (enum at_pkt_class)at_random_below(&seed, 3);
            uint32_t context = way & 4 && at_random(&seed) & 1 ? 1 << AT_REC_CONTEXT_EL1 : 0;
            struct at_record record = random_record(&seed, (common | extras[class]) ^ context);
            at_rec_set_operation(&record, class, 0);
            uint8_t bytes[AT_REC_ENCODED_ROOM];
            at_buffer_append(&made.bytes, bytes, at_rec_encode(&record, &style, bytes));
        }
        damage(&made, way, way & 8 ? 40 : 0);
        expect_what_the_parser_gives(&made.bytes, (struct reading){0});
        AT_AUTO(trace_deinit)
        struct trace read = decode(made.bytes.data, made.bytes.size, (struct reading){0});
        EXPECT(read.totals.matched > 2700);
    }
}

TEST(the_lanes_give_what_the_parser_gives_on_damaged_trace)
{
    for (uint64_t seed = 1; seed <= 60; seed++) {
        AT_AUTO(trace_deinit) struct trace made = make_trace(seed, 3000, 1000);
        damage(&made, seed, (int)(seed % 4 * 30));
        struct reading reading = {.options.branches_only = seed % 3 == 0,
                                  .longest_piece = seed % 5 ? 0 : 9000};
        EXPECT(expect_what_the_parser_gives(&made.bytes, reading) > 300);
    }
}

/* Each is put between two packets of a record, or between two records. */
TEST(the_lanes_give_what_the_parser_gives_on_rare_packets)
{
    static const struct {
        uint8_t bytes[10];
        size_t size;
    } rarities[] = {
        {{0x21, 0x00}, 2},             /* alignment */
        {{0x22, 0x98, 0x01, 0x02}, 4}, /* a counter with an index of the implementer's */
        {{0x23, 0xb0, 0x71}, 10},      /* likewise an address, which is not the instruction's */
        {{0x98, 0x05, 0x00}, 3},       /* a latency, which may be the record's second */
        {{0x42, 0x02}, 2},             /* a second events packet */
        {{0xb0}, 9},                   /* a second instruction address */
        {{0x20, 0x43, 0x01}, 3},       /* an extended header on a packet that can have none */
        {{0x20, 0x20, 0x99}, 5},       /* two first bytes */
        {{0x4b, 0x00}, 2},             /* an unassigned class */
        {{0x01}, 1},                   /* an end */
        {{0x67}, 5},                   /* a context that no field keeps */
    };
    for (uint64_t seed = 0; seed < 8 * AT_COUNT(rarities); seed++) {
        AT_AUTO(trace_deinit) struct trace made = make_trace(seed, 2000, 1000);
        AT_AUTO(at_buffer_deinit) struct at_buffer bytes = {0};
        struct at_span rest = {(const uint8_t *)made.bytes.data, made.bytes.size};
        size_t rarity = seed % AT_COUNT(rarities);
        for (uint64_t random = seed; rest.size;) {
            struct at_packet packet;
            size_t length = at_pkt_decode(rest, 0, &packet);
            at_buffer_append(&bytes, rest.data, length);
            rest = (struct at_span){rest.data + length, rest.size - length};
            if (!at_random_below(&random, 1500))
                at_buffer_append(&bytes, rarities[rarity].bytes, rarities[rarity].size);
        }
        EXPECT(expect_what_the_parser_gives(&bytes, (struct reading){0}) > 300);
    }
}

TEST(the_lanes_stop_when_their_rows_are_full)
{
    static const uint8_t shortest[] = {0xb0, 4, 0, 0, 0, 0, 0, 0, 0x80, 0x01};
    AT_AUTO(trace_deinit) struct trace made = make_trace(3, 300, 1000);
    for (int i = 0; i < 2000; i++)
        at_buffer_append(&made.bytes, shortest, sizeof(shortest));
    at_buffer_fill(&made.bytes, 0x01, 9000);
    EXPECT(expect_what_the_parser_gives(&made.bytes, (struct reading){0}) > 2000);
}

TEST(branches_can_be_taken_alone_and_in_brief)
{
    AT_AUTO(trace_deinit) struct trace made = make_trace(5, 3000, 9);
    struct reading reading = {.options = {.branches_only = true, .brief = true}};
    AT_AUTO(trace_deinit) struct trace read = decode(made.bytes.data, made.bytes.size, reading);
    size_t next = 0;
    at_vector_for_each (record, &made.records) {
        if (at_rec_class(record) == AT_CLASS_BRANCH)
            EXPECT(memcmp(record->values, read.records.items[next++].values,
                          AT_REC_BRIEF_FIELDS * sizeof(uint64_t)) == 0);
    }
    EXPECT(next > 0 && next == read.records.count && read.totals.records == 3000);
}

TEST(accesses_can_be_taken_alone_and_with_their_latencies)
{
    static const enum at_field_id fields[] = {AT_REC_PC, AT_REC_EVENTS, AT_REC_LATENCY,
                                              AT_REC_ISSUE_LATENCY, AT_REC_TRANSLATION_LATENCY};
    for (uint64_t kinds = 9; kinds < 1000; kinds *= 100) {
        AT_AUTO(trace_deinit) struct trace made = make_trace(5, 3000, kinds);
        struct reading reading = {
            .options = {.accesses_only = true, .brief = true, .with_latencies = true}};
        AT_AUTO(trace_deinit) struct trace read = decode(made.bytes.data, made.bytes.size, reading);
        size_t next = 0;
        at_vector_for_each (record, &made.records) {
            if (at_rec_class(record) != AT_CLASS_MEMORY)
                continue;
            EXPECT(next < read.records.count);
            for (size_t i = 0; i < AT_COUNT(fields); i++)
                EXPECT(record->values[fields[i]] == read.records.items[next].values[fields[i]]);
            next++;
        }
        EXPECT(next > 0 && next == read.records.count && read.totals.records == 3000);
    }
}

TEST(a_bad_header_costs_one_record_and_makes_one_gap)
{
    for (uint64_t seed = 1; seed <= 300; seed++) {
        AT_AUTO(trace_deinit) struct trace made = make_trace(seed, 9, 3);
        size_t at = made.ends.items[3];
        while (!made.bytes.data[at])
            at++;
        at += made.bytes.data[at] == 0x20 ? 10 : 9;
        made.bytes.data[at] = (char)0xff;
        AT_AUTO(trace_deinit)
        struct trace read = decode(made.bytes.data, made.bytes.size, (struct reading){0});
        memmove(&made.records.items[4], &made.records.items[5], 4 * sizeof(struct at_record));
        made.records.count--;
        expect_same_records(&made, &read);
        EXPECT(read.totals.gaps == 1 && read.totals.first_gap_offset == at);
    }
}

TEST(a_wrapped_buffer_loses_only_its_fragments)
{
    AT_AUTO(trace_deinit) struct trace made = make_trace(7, 6, 3);
    for (size_t cut = 2; cut < made.ends.items[0]; cut++) {
        AT_AUTO(trace_deinit)
        struct trace read = decode(made.bytes.data + cut, made.ends.items[5] - cut - 1,
                                   (struct reading){.wrapped = true});
        EXPECT(read.records.count == 4 && read.totals.gaps == 0 && read.totals.edge_bytes > 0);
        EXPECT(same_record(&read.records.items[0], &made.records.items[1]));
    }
}

TEST(an_unexpected_end_inside_a_record_is_a_gap)
{
    AT_AUTO(trace_deinit) struct trace made = make_trace(8, 3, 3);
    AT_AUTO(trace_deinit)
    struct trace read = decode(made.bytes.data, made.ends.items[2] - 1, (struct reading){0});
    EXPECT(read.records.count == 2 && read.totals.gaps == 1);
}

TEST(a_split_is_always_the_end_of_a_record)
{
    AT_AUTO(trace_deinit) struct trace made = make_trace(9, 400, 1000);
    for (size_t at = 0; at < made.ends.items[380]; at++) {
        struct at_span rest = {(const uint8_t *)made.bytes.data + at, made.bytes.size - at};
        size_t split = at_rec_split(rest, at), i = 0;
        while (made.ends.items[i] < at + split)
            i++;
        EXPECT(split > 0 && made.ends.items[i] == at + split);
    }
    static const uint8_t zeros[256];
    EXPECT(at_rec_split((struct at_span){zeros, sizeof(zeros)}, 0) == 0);
}
