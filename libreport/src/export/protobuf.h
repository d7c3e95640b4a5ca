/* The two kinds of field that a pprof profile needs of the protocol buffer format. */
#pragma once

#include "support/buffer.h"

enum {
    AT_PROTOBUF_NUMBER = 0,
    AT_PROTOBUF_BYTES = 2,
    AT_PROTOBUF_TYPE_BITS = 3,
};

/* Seven bits in each byte, the lowest first. The top bit says that more follow. */
static inline void at_protobuf_varint(struct at_buffer *out, uint64_t value)
{
    for (; value > 0x7f; value >>= 7)
        at_buffer_char(out, (char)(value | 0x80));
    at_buffer_char(out, (char)value);
}

static inline void at_protobuf_number(struct at_buffer *out, unsigned field, uint64_t value)
{
    at_protobuf_varint(out, field << AT_PROTOBUF_TYPE_BITS | AT_PROTOBUF_NUMBER);
    at_protobuf_varint(out, value);
}

/* Appends a string, a message or a packed list, and empties the buffer that held it. */
static inline void at_protobuf_move(struct at_buffer *out, unsigned field, struct at_buffer *bytes)
{
    at_protobuf_varint(out, field << AT_PROTOBUF_TYPE_BITS | AT_PROTOBUF_BYTES);
    at_protobuf_varint(out, bytes->size);
    at_buffer_append(out, bytes->data, bytes->size);
    out->failed |= bytes->failed;
    bytes->size = 0;
}
