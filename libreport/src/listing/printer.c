#include "listing/printer.h"

struct known_place {
    struct place_key {
        uint64_t offset, binary;
    } key;
    struct at_site *site;
    const void *note;
};

void at_printer_init(struct at_printer *printer, struct at_session *session,
                     const struct at_line_layout *layout, enum at_detail detail)
{
    *printer = (struct at_printer){session, layout, detail,
                                   AT_MAP_INIT(struct place_key, struct known_place),
                                   .lines = &layout->lines.workers[0]};
}

void at_printer_deinit(struct at_printer *printer)
{
    at_map_deinit(&printer->places);
}

static struct at_error *find_place(struct at_printer *printer, struct at_place place,
                                   struct known_place **ret)
{
    struct place_key key = {place.offset, place.binary};
    struct known_place *known = *ret = at_map_get(&printer->places, &key);
    AT_TRY_ALLOC(known);
    if (known->site)
        return NULL;
    AT_TRY_ALLOC(known->site = at_arena_alloc(&printer->lines->notes, sizeof(*known->site)));
    return at_session_site(printer->session, place, printer->detail, known->site);
}

struct at_error *at_printer_site(struct at_printer *printer, struct at_place place,
                                 const struct at_site **ret)
{
    struct known_place *known;
    AT_TRY(find_place(printer, place, &known));
    *ret = known->site;
    return NULL;
}

static struct at_value value_of(const struct at_printer *printer, size_t index,
                                const struct at_sample *sample, const struct at_remark *remark)
{
    const struct at_column *column = &printer->layout->columns.items[index];
    if (remark->location && strcmp(column->name, "location") == 0)
        return at_text(remark->location);
    if (remark->instruction && strcmp(column->name, "instruction") == 0)
        return at_text(remark->instruction);
    if (!sample)
        return at_text("");
    bool is_of_site = printer->layout->fields.items[index].dependence == AT_ON_SITE;
    const void *row = is_of_site ? (const void *)sample->site : sample;
    return row ? at_column_value(column, row, &printer->lines->scratch) : AT_UNKNOWN;
}

static void measure(struct at_printer *printer, const struct at_sample *sample,
                    const struct at_remark *remark)
{
    const struct at_line_field bare = {.first = true, .last = true};
    const struct at_lines *lines = &printer->layout->lines;
    struct at_buffer *out = &printer->lines->text;
    for (size_t i = 0, start = 0, size = out->size; i < lines->field_count; i++) {
        struct at_value value = value_of(printer, i, sample, remark);
        if (value.type == AT_TYPE_UNKNOWN)
            continue;
        lines->output->format->field(out, &bare, value, &start);
        printer->lengths[i] = AT_MAX(printer->lengths[i], out->size - size);
        out->size = size;
    }
}

void at_printer_remark(struct at_printer *printer, const struct at_sample *sample,
                       struct at_remark remark)
{
    if (printer->lengths) {
        measure(printer, sample, &remark);
        return;
    }
    const struct at_lines *lines = &printer->layout->lines;
    struct at_buffer *out = &printer->lines->text;
    at_style_append(out, lines->output, remark.style);
    size_t line_start = out->size;
    for (size_t i = 0, start = 0; i < lines->field_count; i++)
        lines->output->format->field(out, &lines->fields[i], value_of(printer, i, sample, &remark),
                                     &start);
    while (out->size && out->data[out->size - 1] == ' ')
        out->size--;
    at_layout_clip(printer->layout, out, line_start);
    at_style_append(out, lines->output, AT_STYLE_PLAIN);
    at_buffer_text(out, lines->output->format->line_end);
}

struct at_error *at_printer_row(struct at_printer *printer, struct at_sample *sample)
{
    struct known_place *known = &(struct known_place){0};
    if (printer->detail)
        AT_TRY(find_place(printer, sample->place, &known));
    sample->site = known->site;
    if (printer->lengths) {
        measure(printer, sample, &(struct at_remark){0});
        return NULL;
    }
    if (known->site && !known->note)
        AT_TRY(at_layout_note_site(printer->layout, printer->lines, sample, &known->note));
    sample->note = known->note;
    at_layout_append(printer->layout, printer->lines, sample);
    return at_output_drain(printer->layout->lines.output, &printer->lines->text);
}
