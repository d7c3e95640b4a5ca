#include "parse.h"

/* A second one of these means that the end of one record, or more, was lost. */
static const uint32_t unique_fields = 1 << AT_REC_PC | 1 << AT_REC_OPERATION | 1 << AT_REC_EVENTS;

/* Packets that no field keeps go to that of the last packet, which then overwrites them. */
static const enum at_field_id spare_field = AT_REC_TICKS;

void at_parser_init(struct at_parser *parser)
{
    for (unsigned header = 0; header < AT_COUNT(parser->steps); header++) {
        struct at_packet packet = at_pkt_describe((uint8_t)header);
        enum at_field_id field = at_rec_field_of(&packet);
        bool operation = field == AT_REC_OPERATION, kept = field < AT_REC_FIELDS;
        bool plain = !at_parse_fault_of(&packet) && !at_parse_is_last(packet.type);
        parser->steps[header] = (struct at_parse_step){
            .mask = operation ? AT_PARSE_OPERATION_MASK : at_low_bits(8U * packet.payload_size),
            .bit = kept ? 1U << field : 0,
            .length = plain ? packet.header_size + packet.payload_size : 0,
            .field = (uint8_t)(kept ? field : spare_field),
            .skip = !operation,
            .padding = packet.type == AT_PKT_PADDING,
        };
    }
}

struct draft {
    uint64_t *values;
    uint32_t present, padding;
    size_t at;
};

/* Takes ordinary packets that start before `limit`, and stops at any other. */
AT_INLINE void take_plain_packets(const struct at_parser *parser, const uint8_t *data, size_t limit,
                                  struct draft *draft)
{
    while (draft->at < limit) {
        const struct at_parse_step *step = &parser->steps[data[draft->at]];
        size_t at = draft->at;
        if (AT_UNLIKELY(!step->length)) {
            /* An extended header that adds nothing to the index says what its second byte does. */
            step = &parser->steps[data[++at]];
            if (data[draft->at] != AT_PKT_EXTENDED ||
                !at_pkt_can_extend(at_pkt_headers[data[at]].type))
                break;
        }
        if (AT_UNLIKELY(draft->present & step->bit & unique_fields))
            break;
        draft->values[step->field] = at_load64(data + at + step->skip) & step->mask;
        draft->present |= step->bit;
        draft->padding += step->padding;
        draft->at = at + step->length;
    }
}

AT_INLINE const char *take_packet(struct draft *draft, const struct at_packet *packet,
                                  size_t length)
{
    if (at_parse_fault_of(packet))
        return at_parse_fault_of(packet);
    enum at_field_id field =
        packet->type == AT_PKT_TIMESTAMP ? AT_REC_TICKS : at_rec_field_of(packet);
    uint32_t bit = field < AT_REC_FIELDS ? 1U << field : 0;
    if (draft->present & bit & unique_fields)
        return "a record has no end";
    draft->present |= bit;
    draft->values[bit ? field : spare_field] =
        field == AT_REC_OPERATION ? packet->payload << 8 | packet->index : packet->payload;
    if (packet->type == AT_PKT_PADDING || packet->type == AT_PKT_ALIGNMENT)
        draft->padding += (uint32_t)length;
    draft->at += length;
    return NULL;
}

static struct at_parse damaged(size_t at, const char *reason)
{
    return (struct at_parse){AT_PARSE_DAMAGED, (uint32_t)at, 0, reason};
}

struct at_parse at_parse_record(const struct at_parser *parser, struct at_span bytes,
                                uint64_t offset, struct at_record *ret)
{
    struct draft draft = {.values = ret->values};
#pragma GCC unroll 16
    for (size_t i = 0; i < AT_REC_FIELDS; i++)
        ret->values[i] = 0;
    size_t safe = bytes.size > AT_PKT_LONGEST ? bytes.size - AT_PKT_LONGEST : 0;
    struct at_packet packet;
    do {
        if (parser)
            take_plain_packets(parser, bytes.data, AT_MIN(safe, AT_REC_LONGEST), &draft);
        if (draft.at >= AT_REC_LONGEST)
            return damaged(0, "a record has no end");
        struct at_span rest = {bytes.data + draft.at, bytes.size - draft.at};
        size_t length = at_pkt_decode(rest, offset + draft.at, &packet);
        if (!length)
            return (struct at_parse){.status = AT_PARSE_NEEDS_MORE};
        const char *fault = take_packet(&draft, &packet, length);
        if (fault)
            return damaged(draft.at, fault);
    } while (!at_parse_is_last(packet.type));

    if (!(draft.present & 1 << AT_REC_PC))
        return damaged(0, "a record has no instruction address");
    ret->present = draft.present;
    return (struct at_parse){AT_PARSE_WHOLE, (uint32_t)draft.at, draft.padding, NULL};
}

size_t at_count_zeros(struct at_span bytes)
{
    size_t count = 0;
    for (; bytes.size - count >= sizeof(uint64_t); count += sizeof(uint64_t)) {
        uint64_t word = at_load64(bytes.data + count);
        if (word)
            return count + (size_t)__builtin_ctzll(word) / 8;
    }
    while (count < bytes.size && !bytes.data[count])
        count++;
    return count;
}
