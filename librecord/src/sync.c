#include "sync.h"

#include "record/decoder.h"

enum {
    SPLIT_SEARCH = 64 << 10
};

static const struct at_parse no = {.status = AT_PARSE_DAMAGED};
static const struct at_parse needs_more = {.status = AT_PARSE_NEEDS_MORE};

static struct at_span after(struct at_span bytes, size_t count)
{
    return (struct at_span){bytes.data + count, bytes.size - count};
}

/* A payload byte can look like an address header, but what follows it is seldom an instruction's.
 */
bool at_sync_is_credible(const struct at_record *record)
{
    const uint64_t unused_bits = 15ULL << AT_PKT_ADDRESS_BITS;
    return !(record->values[AT_REC_PC] & (unused_bits | 3));
}

/* With no record's end before it, the record must vouch for itself. */
static struct at_parse try_at_pc(const struct at_parser *parser, struct at_span bytes,
                                 uint64_t offset)
{
    struct at_record record;
    struct at_parse parse = at_parse_record(parser, bytes, offset, &record);
    if (parse.status != AT_PARSE_WHOLE)
        return parse;
    bool non_secure = record.values[AT_REC_PC] >> 63;
    bool sound = non_secure && at_sync_is_credible(&record) &&
                 at_rec_has(&record, AT_REC_OPERATION) && at_rec_has(&record, AT_REC_EVENTS);
    return sound ? (struct at_parse){.status = AT_PARSE_WHOLE} : no;
}

static struct at_parse try_after_end(const struct at_parser *parser, struct at_span bytes,
                                     uint64_t offset, size_t length)
{
    struct at_span rest = after(bytes, length);
    size_t zeros = at_count_zeros((struct at_span){rest.data, AT_MIN(rest.size, AT_SYNC_PADDING)});
    if (zeros < AT_SYNC_PADDING) {
        struct at_record record;
        struct at_parse parse =
            at_parse_record(parser, after(rest, zeros), offset + length + zeros, &record);
        if (parse.status != AT_PARSE_WHOLE)
            return parse;
        if (!at_sync_is_credible(&record))
            return no;
    }
    return (struct at_parse){.status = AT_PARSE_WHOLE, .length = (uint32_t)length};
}

struct at_parse at_sync_try(const struct at_parser *parser, struct at_span bytes, uint64_t offset,
                            bool pc_first)
{
    struct at_packet packet;
    size_t length = at_pkt_decode(bytes, offset, &packet);
    if (!length)
        return needs_more;
    if (at_parse_is_last(packet.type))
        return try_after_end(parser, bytes, offset, length);
    return pc_first && at_sync_opens_with_pc(bytes) ? try_at_pc(parser, bytes, offset) : no;
}

/*
 * A packet starts within any AT_PKT_LONGEST bytes. Following every such start, a point at which all
 * have met is certainly the start of a packet. `starts` has a bit for each from `at` on.
 */
static size_t converge(struct at_span bytes, uint64_t offset)
{
    size_t at = 0;
    for (uint64_t starts = at_low_bits(AT_PKT_LONGEST); starts != 1;) {
        struct at_packet packet;
        size_t length = at_pkt_decode(after(bytes, at), offset + at, &packet);
        if (!length)
            return bytes.size;
        starts = (starts & ~1ULL) | 1ULL << length;
        at += (size_t)__builtin_ctzll(starts);
        starts >>= __builtin_ctzll(starts);
    }
    return at;
}

size_t at_rec_split(struct at_span bytes, uint64_t offset)
{
    bytes.size = AT_MIN(bytes.size, SPLIT_SEARCH);
    /* The split follows a whole record, so that it never falls inside a gap. */
    for (size_t at = converge(bytes, offset), length;; at += length) {
        struct at_packet packet;
        length = at_pkt_decode(after(bytes, at), offset + at, &packet);
        if (!length)
            return 0;
        if (!at_parse_is_last(packet.type))
            continue;
        size_t start = at + length + at_count_zeros(after(bytes, at + length));
        struct at_record record;
        struct at_parse parse = at_parse_record(NULL, after(bytes, start), offset + start, &record);
        if (parse.status == AT_PARSE_WHOLE && at_sync_is_credible(&record))
            return start + parse.length;
    }
}
