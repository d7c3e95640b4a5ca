#include "support/buffer.h"

#include <stdio.h>

#include "support/vector.h"

void at_buffer_deinit(struct at_buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct at_buffer){0};
}

bool at_buffer_grow(struct at_buffer *buffer, size_t room)
{
    bool grown = room < SIZE_MAX - buffer->size &&
                 at_vector_grow(&buffer->data, &buffer->capacity, buffer->size + room + 1, 1);
    buffer->failed |= !grown;
    return grown;
}

void at_buffer_fill(struct at_buffer *buffer, char c, size_t count)
{
    char *out = at_buffer_reserve(buffer, count);
    if (out) {
        memset(out, c, count);
        buffer->size += count;
    }
}

void at_buffer_vprintf(struct at_buffer *buffer, const char *format, va_list list)
{
    /* Most text fits the first guess, and is formatted once. */
    for (size_t room = 128; at_buffer_reserve(buffer, room);) {
        va_list copy;
        va_copy(copy, list);
        int length = vsnprintf(buffer->data + buffer->size, room + 1, format, copy);
        va_end(copy);
        if (length < 0) {
            buffer->failed = true;
            return;
        }
        if ((size_t)length <= room) {
            buffer->size += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void at_buffer_printf(struct at_buffer *buffer, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    at_buffer_vprintf(buffer, format, list);
    va_end(list);
}

const char *at_buffer_string(struct at_buffer *buffer)
{
    char *end = at_buffer_reserve(buffer, 0);
    if (!end)
        return "";
    *end = '\0';
    return buffer->data;
}

void at_buffer_clip(struct at_buffer *buffer, size_t size)
{
    if (buffer->size <= size || buffer->failed)
        return;
    buffer->size = size - strlen("..");
    /* A character of several bytes goes as a whole. */
    while (buffer->size && (buffer->data[buffer->size] & 0xc0) == 0x80)
        buffer->size--;
    at_buffer_text(buffer, "..");
}
