/* Which cells people see, and how their values are spelled. */
#include "write/cells.h"

#include <math.h>

#include "report/numbers.h"
#include "support/text.h"
#include "write/digits.h"

void at_append_plain(struct at_buffer *out, struct at_value value)
{
    /* Most rates are 0, which is not worth the cost of printf. */
    if (value.type == AT_TYPE_REAL && !value.number) {
        at_buffer_char(out, '0');
    } else if (value.type == AT_TYPE_REAL) {
        /* Far more digits than sampling can tell, and few enough to be the same with every libm. */
        at_buffer_printf(out, "%.10g", value.real);
    } else if (value.type == AT_TYPE_BOOL) {
        at_buffer_text(out, value.number ? "true" : "false");
    } else {
        char *at = at_buffer_reserve(out, AT_NUMBER_ROOM);
        if (at)
            at_buffer_commit(out, at_put_number(at, value));
    }
}

static bool is_known(struct at_writer *writer, const struct at_column *column, const void *row)
{
    return at_column_value(column, row, &writer->scratch).type != AT_TYPE_UNKNOWN;
}

static bool has_values(struct at_writer *writer, const struct at_section *section,
                       const struct at_column *column)
{
    const struct at_column *stand_in = at_columns_find(section->columns, column->stand_in);
    for (size_t i = 0; i < section->count; i++) {
        const void *row = at_section_row(section, i);
        if (is_known(writer, column, row) || is_known(writer, stand_in, row))
            return true;
    }
    const void *rest = column->is_key || !section->folded ? NULL : section->rest;
    return rest && is_known(writer, column, rest);
}

void at_choose_columns(struct at_writer *writer, const struct at_section *section,
                       struct at_columns *ret)
{
    enum at_audience audience = writer->output->format->audience;
    *ret = (struct at_columns){0};
    at_columns_for_each (column, section->columns) {
        bool optional = column->optional || audience == AT_FOR_PAGES;
        if (!at_column_is_for(column, audience) ||
            (optional && !has_values(writer, section, column)))
            continue;
        /* Columns of equal rank keep their order. */
        struct at_column *place = at_columns_add(ret, *column);
        for (; place > ret->items && place[-1].rank > column->rank; place--)
            place[0] = place[-1];
        *place = *column;
    }
}

static struct at_short_text format_number(enum at_look look, struct at_value value,
                                          struct at_value partner)
{
    double real = at_value_as_real(value), other = at_value_as_real(partner);
    switch (look) {
    case AT_LOOK_COUNT:
    case AT_LOOK_WEIGHT:
        return at_format_short("%s%s", other > 0 ? ">=" : "", at_format_count(value.number).text);
    case AT_LOOK_SIGNED:
        return at_format_change(real);
    case AT_LOOK_BYTES:
        return at_format_bytes(value.number);
    case AT_LOOK_DURATION:
        return at_format_duration(value.number);
    case AT_LOOK_PART:
        return at_format_percent(other > 0 ? real / other : NAN);
    case AT_LOOK_RATE_INTERVAL:
        return at_format_interval(real, other);
    case AT_LOOK_POINTS:
        return at_format_short("%+.1f", 100 * real);
    case AT_LOOK_POINT_INTERVAL:
        return at_format_short("%+.1f to %+.1f", 100 * real, 100 * other);
    case AT_LOOK_MEAN:
        return at_format_short("%.1f", real);
    case AT_LOOK_GROWTH:
        return at_format_growth(real);
    case AT_LOOK_GROWTH_INTERVAL:
        return at_format_short("%+.0f to %+.0f%%", 100 * real, 100 * other);
    case AT_LOOK_PROBABILITY:
        return at_format_short("%.3f", real);
    default:
        return at_format_percent(real);
    }
}

static void append_suffix(struct at_buffer *out, struct at_value partner)
{
    if (partner.type == AT_TYPE_COUNT)
        at_buffer_printf(out, ":%u", (unsigned)partner.number);
    else if (partner.type == AT_TYPE_TEXT)
        at_buffer_text(out, partner.text);
}

bool at_append_look(struct at_buffer *out, struct at_writer *writer,
                    const struct at_section *section, const struct at_column *column,
                    const void *row)
{
    const struct at_column *other = at_columns_find(section->columns, column->partner);
    struct at_value value = at_column_value(column, row, &writer->scratch);
    if (value.type == AT_TYPE_UNKNOWN) {
        const struct at_column *stand_in = at_columns_find(section->columns, column->stand_in);
        return stand_in && at_append_look(out, writer, section, stand_in, row);
    }
    if (value.type == AT_TYPE_TEXT || value.type == AT_TYPE_WORDS) {
        bool brief = column->look == AT_LOOK_FILE_NAME;
        at_buffer_text(out, brief ? at_basename(value.text) : value.text);
        append_suffix(out, at_column_value(other, row, &writer->scratch));
    } else if (value.type == AT_TYPE_BOOL) {
        at_buffer_text(out, value.number ? "yes" : "no");
    } else if (value.type == AT_TYPE_TIME) {
        char text[AT_NUMBER_ROOM];
        at_buffer_append(out, text, (size_t)(at_put_seconds(text, value.number) - text));
    } else if (column->look <= AT_LOOK_HEX) {
        at_append_plain(out, column->look == AT_LOOK_HEX ? at_address(value.number) : value);
    } else {
        struct at_value partner = at_column_value(other, row, &writer->scratch);
        at_buffer_text(out, format_number(column->look, value, partner).text);
    }
    return true;
}

void at_write_for_reading(struct at_writer *writer, const struct at_section *section,
                          at_table_writer *write_table, at_facts_writer *write_facts)
{
    if (section->shape <= AT_SHAPE_LISTING)
        write_table(writer, section);
    else if (section->shape != AT_SHAPE_RECORD)
        for (size_t i = 0; i < section->count; i++)
            write_facts(writer, section, at_section_row(section, i));
}
