/* The general parser: one record, packet by packet. */
#pragma once

#include "record/record.h"

enum {
    AT_REC_LONGEST = 2048, /* the architecture's limit */
    /* An operation's field has the class from its header, and the payload. */
    AT_PARSE_OPERATION_MASK = 0xff03,
};

enum at_parse_status {
    AT_PARSE_WHOLE,
    AT_PARSE_NEEDS_MORE,
    AT_PARSE_DAMAGED,
};

struct at_parse {
    enum at_parse_status status;
    uint32_t length;    /* whole: with the last packet. Damaged: up to the fault */
    uint32_t padding;   /* within that length */
    const char *reason; /* of the damage */
};

static inline bool at_parse_is_last(enum at_pkt_type type)
{
    return type == AT_PKT_END || type == AT_PKT_TIMESTAMP;
}

/* NULL unless the packet makes its record damaged. */
static inline const char *at_parse_fault_of(const struct at_packet *packet)
{
    if (packet->type == AT_PKT_BAD)
        return "unknown packet header";
    if (packet->type == AT_PKT_OPERATION && packet->index == AT_CLASS_UNASSIGNED)
        return "unknown operation class";
    return NULL;
}

/* What each one-byte header does, worked out from libpkt so that the usual packet needs no test. */
struct at_parser {
    struct at_parse_step {
        uint64_t mask;
        uint32_t bit;
        uint8_t length; /* 0 for a header that needs more care */
        uint8_t field, skip, padding;
    } steps[256];
};

void at_parser_init(struct at_parser *parser);

/* `parser` may be NULL, which is slower. The record is unspecified unless it is whole. */
struct at_parse at_parse_record(const struct at_parser *parser, struct at_span bytes,
                                uint64_t offset, struct at_record *ret);

/* How many bytes at the start are zero. */
size_t at_count_zeros(struct at_span bytes);
