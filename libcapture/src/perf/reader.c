/* The steps that all parts of the perf.data reader share. */
#include "perf/reader.h"

#include "support/buffer.h"

const char *at_perf_string(struct at_cursor *cursor)
{
    size_t left = at_cursor_left(cursor);
    const char *text = left ? (const char *)cursor->bytes.data + cursor->position : "";
    size_t length = strnlen(text, left);
    bool is_terminated = at_cursor_take(cursor, length + 1) != NULL;
    return is_terminated ? text : "";
}

void at_perf_warn_damage(struct at_perf_reader *reader, const char *format, ...)
{
    /* One piece of damage causes many later faults, so only the first is reported. */
    if (reader->capture->recording.incomplete)
        return;
    reader->capture->recording.incomplete = true;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    va_list list;
    va_start(list, format);
    at_buffer_vprintf(&text, format, list);
    va_end(list);
    at_warn(&reader->capture->warnings, "incomplete-file",
            "everything readable in the file was used; copy it again, or record again and let perf "
            "exit by itself or stop it with Ctrl-C",
            "%s", at_buffer_string(&text));
}
