#include "listing/layout.h"

#include "record/record.h"

enum {
    MEMOS = 1024,
    USUAL_LINE = 256,
    CHUNK = 32, /* text is copied in whole chunks, so it has that much slack after it */
};

struct at_memo {
    uint64_t key[3];
    uint16_t stretch, length; /* `stretch` counts from 1 */
    char text[132];
};

static char joint_between(const struct at_field *first, const struct at_field *second)
{
    static const struct {
        const char *first, *second;
        char joint;
    } pairs[] = {{"symbol", "offset", '+'}, {"file", "line", ':'}};
    for (size_t i = 0; i < AT_COUNT(pairs); i++) {
        if (strcmp(first->column.name, pairs[i].first) == 0 &&
            strcmp(second->column.name, pairs[i].second) == 0)
            return pairs[i].joint;
    }
    return 0;
}

static struct at_column bind(const struct at_line_layout *layout, const struct at_field *field)
{
    struct at_column column = field->column;
    column.context = field->reads_code ? (const void *)layout->texts : layout->session;
    if (column.flatten && !layout->lines.output->format->has_list_fields)
        column.get = column.flatten;
    return column;
}

void at_layout_plan(struct at_line_layout *layout)
{
    const struct at_field *fields = layout->fields.items;
    layout->lines.field_count = layout->columns.count = layout->stretch_count = 0;
    for (size_t i = 0; i < layout->fields.count; i++) {
        struct at_line_field *column = at_lines_add_field(&layout->lines, fields[i].column.name);
        column->column = at_columns_add(&layout->columns, bind(layout, &fields[i]));
        column->width = fields[i].width;
        column->cut = fields[i].cut;
        column->overrun = fields[i].overrun;
        if (i)
            column->joint = joint_between(&fields[i - 1], &fields[i]);
        if (column->joint) {
            column->width = -abs(column[-1].width) - abs(column->width);
            column[-1].width = 0;
        }
        enum at_dependence dependence = fields[i].dependence;
        if (!i || dependence == AT_ON_SAMPLE || dependence != fields[i - 1].dependence)
            layout->stretches[layout->stretch_count++] = (struct at_stretch){i, i, dependence};
        layout->stretches[layout->stretch_count - 1].end++;
    }
}

/* `row` is the sample, or its site. */
AT_INLINE void append_field(const struct at_line_layout *layout, struct at_worker_lines *lines,
                            size_t index, const void *row, size_t *start)
{
    struct at_value value = at_column_value(&layout->columns.items[index], row, &lines->scratch);
    layout->lines.output->format->field(&lines->text, &layout->lines.fields[index], value, start);
}

static void append_stretch(const struct at_line_layout *layout, struct at_worker_lines *lines,
                           const struct at_stretch *stretch, const void *row)
{
    for (size_t i = stretch->first, start = 0; i < stretch->end; i++)
        append_field(layout, lines, i, row, &start);
}

/* A note is a length and its text, for each stretch in turn. */
struct at_error *at_layout_note_site(const struct at_line_layout *layout,
                                     struct at_worker_lines *lines, const struct at_sample *sample,
                                     const void **ret)
{
    struct at_buffer *out = &lines->text;
    size_t start = out->size;
    for (const struct at_stretch *stretch = layout->stretches;
         stretch < layout->stretches + layout->stretch_count; stretch++) {
        if (stretch->dependence != AT_ON_SITE)
            continue;
        size_t at = out->size;
        at_buffer_fill(out, 0, sizeof(uint32_t));
        append_stretch(layout, lines, stretch, sample->site);
        AT_TRY(at_buffer_check(out));
        memcpy(out->data + at, &(uint32_t){(uint32_t)(out->size - at - sizeof(uint32_t))},
               sizeof(uint32_t));
    }
    void *note = at_arena_alloc(&lines->notes, out->size - start + CHUNK);
    AT_TRY_ALLOC(note);
    *ret = out->size > start ? memcpy(note, out->data + start, out->size - start) : note;
    out->size = start;
    return NULL;
}

AT_INLINE void append_chunks(struct at_buffer *out, const char *text, size_t length)
{
    char *at = at_buffer_reserve(out, length + CHUNK);
    if (AT_UNLIKELY(!at))
        return;
    for (size_t done = 0; done < length; done += CHUNK)
        memcpy(at + done, text + done, CHUNK);
    out->size += length;
}

AT_INLINE void key_of(const struct at_sample *sample, enum at_dependence dependence,
                      uint64_t key[3])
{
    const struct at_record *record = sample->record;
    if (dependence == AT_ON_THREAD) {
        key[0] = (uint64_t)(uint32_t)sample->who.cpu << 32 | (uint32_t)sample->who.tid;
        key[1] = (uint64_t)(uint32_t)sample->who.el << 32 | (uint32_t)sample->who.pid;
        key[2] = (uintptr_t)sample->who.comm;
        return;
    }
    if (dependence == AT_ON_PLACES) {
        /* A site is aligned, which leaves its lowest bit for a flag. */
        key[0] = (uintptr_t)sample->site | sample->has_ip;
        key[1] = (uintptr_t)sample->target_site;
        key[2] = 0;
        return;
    }
    /* Only SPE has events, and only CoreSight exceptions. */
    key[0] = record->values[AT_REC_EVENTS] | sample->exception;
    key[1] = (uint64_t)record->present << 48 | record->values[AT_REC_OPERATION] << 32 |
             sample->event << 28 | sample->kind << 24 | sample->flags;
    /* A trace unit gives the trace id, and a CPU's model names the events. No sample uses both. */
    key[2] = (uintptr_t)sample->unit ?: (uintptr_t)sample->stream->model;
}

static void append_remembered(const struct at_line_layout *layout, struct at_worker_lines *lines,
                              size_t index, const struct at_sample *sample)
{
    uint64_t key[3];
    key_of(sample, layout->stretches[index].dependence, key);
    size_t slot = at_hash_mix(key[0] + index, key[1] * 31 + key[2]) % MEMOS;
    struct at_memo *memo = &lines->memos[slot];
    struct at_buffer *out = &lines->text;
    if (AT_LIKELY(memo->stretch == index + 1 && memo->key[0] == key[0] && memo->key[1] == key[1] &&
                  memo->key[2] == key[2])) {
        append_chunks(out, memo->text, memo->length);
        return;
    }
    size_t start = out->size;
    append_stretch(layout, lines, &layout->stretches[index], sample);
    size_t length = out->size - start;
    if (length && length <= sizeof(memo->text) / CHUNK * CHUNK && !out->failed) {
        *memo =
            (struct at_memo){{key[0], key[1], key[2]}, (uint16_t)(index + 1), (uint16_t)length, ""};
        memcpy(memo->text, out->data + start, length);
    }
}

void at_layout_clip(const struct at_line_layout *layout, struct at_buffer *out, size_t start)
{
    if (AT_UNLIKELY(layout->limit && out->size - start > layout->limit))
        at_buffer_clip(out, start + layout->limit);
}

void at_layout_append(const struct at_line_layout *layout, struct at_worker_lines *lines,
                      const struct at_sample *sample)
{
    struct at_buffer *out = &lines->text;
    lines->memos = lines->memos ?: calloc(MEMOS, sizeof(*lines->memos));
    out->failed |= !lines->memos;
    const char *note = sample->note;
    size_t line_start = out->size;
    /* Neither a site's text nor the room for the next lines is likely to be in the cache. */
    for (uintptr_t ahead = 0; ahead < USUAL_LINE; ahead += 2 * CHUNK) {
        __builtin_prefetch((const void *)((uintptr_t)note + ahead));
        __builtin_prefetch(
            (const void *)((uintptr_t)out->data + out->size + 2 * USUAL_LINE + ahead), 1);
    }
    for (size_t i = 0; i < layout->stretch_count && lines->memos; i++) {
        const struct at_stretch *stretch = &layout->stretches[i];
        if (stretch->dependence == AT_ON_SAMPLE) {
            size_t start = 0;
            append_field(layout, lines, stretch->first, sample, &start);
        } else if (stretch->dependence == AT_ON_SITE) {
            append_chunks(out, note + sizeof(uint32_t), at_load32(note));
            note += sizeof(uint32_t) + at_load32(note);
        } else {
            append_remembered(layout, lines, i, sample);
        }
    }
    at_layout_clip(layout, out, line_start);
    for (const char *end = layout->lines.output->format->line_end; *end; end++)
        at_buffer_char(out, *end);
}
