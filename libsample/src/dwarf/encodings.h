/* DWARF's ways to store numbers and strings, for a cursor. */
#pragma once

#include "support/cursor.h"

AT_INLINE const uint8_t *at_cursor_here(const struct at_cursor *cursor)
{
    return cursor->bytes.data ? cursor->bytes.data + cursor->position : NULL;
}

/* For bytes that make no sense, after which no more can be read. */
AT_INLINE void at_cursor_fail(struct at_cursor *cursor)
{
    cursor->position = cursor->bytes.size;
    cursor->overrun = true;
}

/* An unsigned number of any size, of which the low 8 bytes are kept. */
AT_INLINE uint64_t at_cursor_fixed(struct at_cursor *cursor, size_t size)
{
    if (AT_LIKELY(size == sizeof(uint32_t)))
        return at_cursor_u32(cursor);
    const uint8_t *bytes = at_cursor_take(cursor, size);
    uint64_t value = 0;
    for (size_t i = 0; bytes && i < size; i++)
        value = value << 8 | bytes[cursor->swapped ? i : size - 1 - i];
    return value;
}

AT_INLINE uint64_t at_cursor_leb128(struct at_cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = at_cursor_u8(cursor);
        if (shift < 64) {
            value |= (uint64_t)(byte & 0x7f) << shift;
            shift += 7;
        }
    } while (byte & 0x80);
    bool is_negative = is_signed && byte & 0x40;
    return is_negative ? value | ~at_low_bits(shift) : value;
}

AT_INLINE uint64_t at_cursor_uleb(struct at_cursor *cursor)
{
    return at_cursor_leb128(cursor, false);
}

/* In two's complement, so that adding it cannot overflow. */
AT_INLINE uint64_t at_cursor_sleb(struct at_cursor *cursor)
{
    return at_cursor_leb128(cursor, true);
}

/* NULL if it has no terminator. */
static inline const char *at_cursor_string(struct at_cursor *cursor)
{
    const char *text = (const char *)at_cursor_here(cursor);
    size_t length = text ? strnlen(text, at_cursor_left(cursor)) : 0;
    return (const char *)at_cursor_take(cursor, length + 1);
}

/* A slice for a unit, which starts with its length. That also tells the size of its offsets. */
static inline struct at_cursor at_cursor_unit(struct at_cursor *cursor, uint8_t *ret_offset_size)
{
    uint64_t length = at_cursor_u32(cursor);
    *ret_offset_size = sizeof(uint32_t);
    if (length == UINT32_MAX) {
        length = at_cursor_u64(cursor);
        *ret_offset_size = sizeof(uint64_t);
    }
    return at_cursor_slice(cursor, length);
}
