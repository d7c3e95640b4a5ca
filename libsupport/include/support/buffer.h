/*
 * Growable bytes or text. A zeroed buffer is empty. It remembers running out of memory, so a writer
 * appends freely and checks once, at the end.
 */
#pragma once

#include <stdarg.h>

#include "support/error.h"

struct at_buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

void at_buffer_deinit(struct at_buffer *buffer);

bool at_buffer_grow(struct at_buffer *buffer, size_t room);

/* Room for more than `room` bytes at the end, or NULL. at_buffer_commit keeps what was written. */
AT_INLINE char *at_buffer_reserve(struct at_buffer *buffer, size_t room)
{
    if (AT_UNLIKELY(buffer->capacity - buffer->size <= room) && !at_buffer_grow(buffer, room))
        return NULL;
    return buffer->data + buffer->size;
}

AT_INLINE void at_buffer_commit(struct at_buffer *buffer, const char *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

AT_INLINE void at_buffer_append(struct at_buffer *buffer, const void *data, size_t size)
{
    char *out = at_buffer_reserve(buffer, size);
    if (AT_LIKELY(out && size)) {
        memcpy(out, data, size);
        buffer->size += size;
    }
}

AT_INLINE void at_buffer_text(struct at_buffer *buffer, const char *text)
{
    at_buffer_append(buffer, text, strlen(text));
}

AT_INLINE void at_buffer_char(struct at_buffer *buffer, char c)
{
    at_buffer_append(buffer, &c, 1);
}

void at_buffer_fill(struct at_buffer *buffer, char c, size_t count);
AT_PRINTF(2, 3) void at_buffer_printf(struct at_buffer *buffer, const char *format, ...);
AT_PRINTF(2, 0) void at_buffer_vprintf(struct at_buffer *buffer, const char *format, va_list list);

/* The contents with a terminator, until the next change. Never NULL. */
const char *at_buffer_string(struct at_buffer *buffer);

static inline AT_MUST_USE struct at_error *at_buffer_check(const struct at_buffer *buffer)
{
    return buffer->failed ? at_error_no_memory() : NULL;
}

/* Cuts longer text to that size, which must be at least 2, and ends it in "..". */
void at_buffer_clip(struct at_buffer *buffer, size_t size);
