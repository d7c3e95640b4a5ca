#include "utf16.h"

#include <errno.h>
#include <iconv.h>

bool at_has_utf16_mark(struct at_span text)
{
    return text.size >= 2 && (at_load16(text.data) == 0xfeff || at_load16(text.data) == 0xfffe);
}

struct at_error *at_utf16_convert(struct at_arena *arena, const char *name, struct at_span *text)
{
    if (!at_has_utf16_mark(*text))
        return NULL;
    size_t left = text->size, room = 2 * left;
    char *in = (char *)(uintptr_t)text->data, *start = at_arena_alloc(arena, room), *out = start;
    AT_TRY_ALLOC(start);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return at_error_from_errno(errno, "%s: cannot convert UTF-16", name);
    iconv(converter, &in, &left, &out, &room);
    iconv_close(converter);
    if (left)
        return at_error_create("%s: offset %#zx: not valid UTF-16", name, text->size - left);
    *text = (struct at_span){(const uint8_t *)start, (size_t)(out - start)};
    return NULL;
}
