#include "listing/code_fields.h"

#include <inttypes.h>

#include "support/digits.h"
#include "support/text.h"

enum {
    USUAL_FRAMES = 16
};

static void append_hex(struct at_buffer *out, uint64_t number)
{
    char *at = at_buffer_reserve(out, sizeof("0x") + AT_DIGITS_ROOM);
    if (at)
        at_buffer_commit(out, at_put_hex(stpcpy(at, "0x"), number));
}

void at_append_location(struct at_buffer *out, const struct at_site *site)
{
    if (site->function) {
        at_buffer_text(out, site->function->name);
        at_buffer_char(out, '+');
    } else if (site->image) {
        at_buffer_text(out, at_basename(site->dso));
        at_buffer_char(out, ':');
    }
    append_hex(out, site->address - (site->function ? site->function->address : 0));
}

void at_append_source_line(struct at_buffer *out, const char *file, uint32_t line)
{
    at_buffer_printf(out, "%s:%" PRIu32, at_basename(file), line);
}

static struct at_value location_of(struct at_buffer *scratch, const struct at_site *site)
{
    if (!site)
        return AT_UNKNOWN;
    at_append_location(scratch, site);
    return at_text(at_buffer_string(scratch));
}

struct at_value at_read_location(const struct at_cell_ref *cell)
{
    const struct at_sample *sample = cell->row;
    return location_of(cell->scratch, sample->has_ip ? sample->site : NULL);
}

struct at_value at_read_target_location(const struct at_cell_ref *cell)
{
    return location_of(cell->scratch, ((const struct at_sample *)cell->row)->target_site);
}

struct at_value at_read_source_line(const struct at_cell_ref *cell)
{
    const struct at_site *site = cell->row;
    if (!site->file || !site->line)
        return AT_UNKNOWN;
    at_append_source_line(cell->scratch, site->file, site->line);
    return at_text(at_buffer_string(cell->scratch));
}

static struct at_code_texts *texts_of(const struct at_cell_ref *cell)
{
    return (struct at_code_texts *)cell->column->context;
}

struct at_value at_read_instruction(const struct at_cell_ref *cell)
{
    return at_text(at_code_texts_instruction(texts_of(cell), cell->row));
}

struct at_value at_read_source_text(const struct at_cell_ref *cell)
{
    const struct at_site *site = cell->row;
    return at_text(at_code_texts_line(texts_of(cell), site->image, site->file, site->line));
}

size_t at_site_frames(const struct at_site *site, struct at_buffer *storage,
                      const struct at_frame **ret)
{
    for (size_t room = USUAL_FRAMES; site->image; room *= 2) {
        struct at_frame *frames = (void *)at_buffer_reserve(storage, room * sizeof(**ret));
        size_t count = frames ? at_image_frames(site->image, site->address, frames, room) : 0;
        *ret = frames;
        if (count == room)
            continue;
        /* GCC's debug information has no full name for a function that is local to its file. */
        if (count && site->function)
            frames[count - 1].function = site->function->name;
        return count;
    }
    return 0;
}

static struct at_value read_frame_line(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_frame *)cell->row)->line);
}

const struct at_column at_frame_columns[] = {
    {"function", AT_MEMBER(TEXT, struct at_frame, function)},
    {"file", AT_MEMBER(TEXT, struct at_frame, file)},
    {"line", .get = read_frame_line},
    {0},
};

struct at_value at_read_inline_stack(const struct at_cell_ref *cell)
{
    const struct at_frame *frames;
    size_t count = at_site_frames(cell->row, cell->scratch, &frames);
    return count ? at_list(frames, count) : AT_UNKNOWN;
}

struct at_value at_flatten_inline_stack(const struct at_cell_ref *cell)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer storage = {0};
    const struct at_frame *frames;
    size_t count = at_site_frames(cell->row, &storage, &frames);
    cell->scratch->failed |= storage.failed;
    for (size_t i = 0; i < count; i++) {
        at_buffer_printf(cell->scratch, "%s%s", i ? " < " : "", frames[i].function ?: "?");
        if (frames[i].file)
            at_buffer_printf(cell->scratch, " at %s", frames[i].file);
        if (frames[i].file && frames[i].line)
            at_buffer_printf(cell->scratch, ":%" PRIu32, frames[i].line);
    }
    return at_text(count ? at_buffer_string(cell->scratch) : NULL);
}
