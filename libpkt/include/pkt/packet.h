/* SPE bytes to packets, and back. Nothing here allocates, or reads past the bytes it is given. */
#pragma once

#include "support/base.h"

enum at_pkt_type {
    AT_PKT_BAD, /* one byte that starts no known packet */
    AT_PKT_PADDING,
    AT_PKT_ALIGNMENT, /* filler up to a multiple of 2 << index */
    AT_PKT_END,
    AT_PKT_TIMESTAMP,
    AT_PKT_EVENTS,
    AT_PKT_SOURCE,
    AT_PKT_CONTEXT,
    AT_PKT_OPERATION,
    AT_PKT_ADDRESS,
    AT_PKT_COUNTER,
};

enum at_pkt_address {
    AT_ADDRESS_PC,
    AT_ADDRESS_TARGET,
    AT_ADDRESS_DATA,
    AT_ADDRESS_PHYSICAL,
    AT_ADDRESS_PREVIOUS_TARGET,
};

enum at_pkt_counter {
    AT_COUNTER_TOTAL,
    AT_COUNTER_ISSUE,
    AT_COUNTER_TRANSLATION,
    AT_COUNTER_ALTERNATE_ISSUE = 4, /* in the clock of an SME unit */
};

/* An operation packet's index. */
enum at_pkt_class {
    AT_CLASS_OTHER,
    AT_CLASS_MEMORY,
    AT_CLASS_BRANCH,
    AT_CLASS_UNASSIGNED,
};

/* Bits of a branch operation's payload. */
enum {
    AT_BRANCH_CONDITIONAL = 1 << 0,
    AT_BRANCH_INDIRECT = 1 << 1,
    AT_BRANCH_GCS = 1 << 2,
    AT_BRANCH_LINKAGE_SHIFT = 3,
};

/* The call/return field. Its two bits are one number, not two flags. */
enum at_linkage {
    AT_LINKAGE_UNREPORTED,
    AT_LINKAGE_CALL,
    AT_LINKAGE_RETURN,
    AT_LINKAGE_NEITHER,
};

static inline enum at_linkage at_pkt_linkage(uint64_t branch_payload)
{
    return (enum at_linkage)(branch_payload >> AT_BRANCH_LINKAGE_SHIFT & 3);
}

/* Bits of an events packet. */
enum {
    AT_EV_EXCEPTION = 1 << 0,
    AT_EV_RETIRED = 1 << 1,
    AT_EV_L1D_ACCESS = 1 << 2,
    AT_EV_L1D_REFILL = 1 << 3,
    AT_EV_TLB_ACCESS = 1 << 4,
    AT_EV_TLB_WALK = 1 << 5,
    AT_EV_NOT_TAKEN = 1 << 6,
    AT_EV_MISPREDICTED = 1 << 7,
    AT_EV_LLC_ACCESS = 1 << 8,
    AT_EV_LLC_MISS = 1 << 9,
    AT_EV_REMOTE_ACCESS = 1 << 10,
    AT_EV_IN_TRANSACTION = 1 << 16,
    AT_EV_PARTIAL_PREDICATE = 1 << 17,
    AT_EV_EMPTY_PREDICATE = 1 << 18,
    AT_EV_MODIFIED = 1 << 21,
};

enum {
    AT_PKT_LONGEST = 10, /* apart from alignment */
    AT_PKT_ADDRESS_BITS = 56,
    AT_PKT_EXTENDED = 0x20, /* the first byte of a header of two, with two bits of index */
};

struct at_packet {
    enum at_pkt_type type;
    uint8_t index;
    uint8_t header_size; /* 2 when extended */
    uint8_t payload_size;
    uint64_t payload;
};

/* What each one-byte header starts. An extended header's first byte is AT_PKT_BAD. */
extern const struct at_pkt_header {
    uint8_t type, index, payload_size, unused;
} at_pkt_headers[256];

/* All but the payload. */
AT_INLINE struct at_packet at_pkt_describe(uint8_t header)
{
    const struct at_pkt_header *entry = &at_pkt_headers[header];
    return (struct at_packet){entry->type, entry->index, 1, entry->payload_size, 0};
}

AT_INLINE bool at_pkt_can_extend(enum at_pkt_type type)
{
    return type == AT_PKT_ADDRESS || type == AT_PKT_COUNTER;
}

/* The one place that knows how long a packet is. */
AT_INLINE size_t at_pkt_length(const struct at_packet *packet, uint64_t offset)
{
    if (AT_LIKELY(packet->type != AT_PKT_ALIGNMENT))
        return (size_t)packet->header_size + packet->payload_size;
    uint64_t boundary = 2U << packet->index;
    return boundary - (offset & (boundary - 1));
}

/*
 * Reads the packet at the start of `bytes`, and returns its length, or 0 if it needs more bytes.
 * `offset` is the packet's place in its buffer, which alignment packets count from.
 */
AT_INLINE size_t at_pkt_decode(struct at_span bytes, uint64_t offset, struct at_packet *ret)
{
    bool extended = bytes.size && (bytes.data[0] & ~3) == AT_PKT_EXTENDED;
    *ret = (struct at_packet){0};
    if (bytes.size <= extended)
        return 0;
    /* The size field is in the header's last byte. */
    *ret = at_pkt_describe(bytes.data[extended]);
    if (extended && ret->type == AT_PKT_PADDING)
        *ret = (struct at_packet){AT_PKT_ALIGNMENT, bytes.data[0] & 3, 2, 0, 0};
    else if (extended && at_pkt_can_extend(ret->type))
        *ret = (struct at_packet){ret->type, (uint8_t)((bytes.data[0] & 3) << 3 | ret->index), 2,
                                  ret->payload_size, 0};
    else if (extended)
        *ret = at_pkt_describe(bytes.data[0]);
    size_t length = at_pkt_length(ret, offset);
    if (AT_LIKELY(bytes.size >= AT_PKT_LONGEST))
        ret->payload = at_load64(bytes.data + ret->header_size) &
                       ~(UINT64_MAX << 4 * ret->payload_size << 4 * ret->payload_size);
    for (size_t i = 0; bytes.size < AT_PKT_LONGEST && length <= bytes.size && i < ret->payload_size;
         i++)
        ret->payload |= (uint64_t)bytes.data[ret->header_size + i] << 8 * i;
    return length <= bytes.size ? length : 0;
}

/*
 * Writes a packet, and returns its length; 0 if it does not fit, or if no header can express it.
 * Sizes that are left 0 become the smallest that serve.
 */
size_t at_pkt_encode(const struct at_packet *packet, uint64_t offset, uint8_t *out, size_t room);
