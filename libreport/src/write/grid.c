#include "write/grid.h"

#include "report/escape.h"
#include "support/short_names.h"

enum {
    MARGIN = 2, /* ahead of each column */
    NARROWEST_NAME = 14,
    READABLE_FUNCTION = 24, /* a function has this much before any spare column stays */
};

struct at_grid_cell {
    size_t start;  /* in the grid's text */
    size_t length; /* in characters */
    enum at_style style;
};

void at_style_append(struct at_buffer *out, const struct at_output *output, enum at_style style)
{
    static const char *const codes[] = {
        [AT_STYLE_PLAIN] = "\033[0m", [AT_STYLE_BOLD] = "\033[1m",  [AT_STYLE_DIM] = "\033[2m",
        [AT_STYLE_BAD] = "\033[31m",  [AT_STYLE_GOOD] = "\033[32m",
    };
    if (output->colour)
        at_buffer_text(out, codes[style]);
}

static bool continues_character(char c)
{
    return (c & 0xc0) == 0x80;
}

static const char *skip_characters(const char *text, size_t count)
{
    while (count--) {
        do
            text++;
        while (continues_character(*text));
    }
    return text;
}

void at_grid_deinit(struct at_grid *grid)
{
    at_vector_deinit(&grid->cells);
    at_buffer_deinit(&grid->text);
}

/* Makes a cell of the text that was appended since `start`. */
static struct at_grid_cell end_cell(struct at_grid *grid, enum at_style style, size_t start)
{
    struct at_grid_cell cell = {.start = start, .style = style};
    for (size_t i = cell.start; i < grid->text.size; i++)
        cell.length += !continues_character(grid->text.data[i]);
    at_buffer_char(&grid->text, '\0');
    return cell;
}

void at_grid_add(struct at_grid *grid, enum at_style style, const char *text)
{
    size_t start = grid->text.size;
    at_escape_terminal(&grid->text, text, strlen(text));
    struct at_grid_cell cell = end_cell(grid, style, start);
    size_t *width = &grid->widths[grid->cells.count % grid->columns->count];
    *width = AT_MAX(*width, cell.length);
    grid->text.failed |= !at_vector_push(&grid->cells, cell);
}

static bool is_name(enum at_look look)
{
    return look == AT_LOOK_NAME || look == AT_LOOK_FUNCTION || look == AT_LOOK_FILE_NAME;
}

/* Takes from the widest name until the grid fits, or every name is down to its floor. */
static void shrink(struct at_grid *grid, const size_t *floors, size_t limit)
{
    size_t total = 0;
    for (size_t i = 0; i < grid->columns->count; i++)
        total += grid->is_left_out[i] ? 0 : MARGIN + grid->widths[i];
    for (; total > limit; total--) {
        size_t *widest = NULL;
        for (size_t i = 0; i < grid->columns->count; i++) {
            bool can_give = grid->widths[i] > AT_MAX(floors[i], NARROWEST_NAME);
            if (is_name(grid->columns->items[i].look) && can_give &&
                (!widest || grid->widths[i] > *widest))
                widest = &grid->widths[i];
        }
        if (!widest)
            return;
        --*widest;
    }
}

static bool holds_function(const struct at_grid *grid, size_t index)
{
    return grid->columns->items[index % grid->columns->count].look == AT_LOOK_FUNCTION;
}

static size_t least_total(const struct at_grid *grid)
{
    size_t total = 0;
    for (size_t i = 0; i < grid->columns->count; i++) {
        size_t width = grid->widths[i];
        if (is_name(grid->columns->items[i].look))
            width = AT_MIN(width, holds_function(grid, i) ? READABLE_FUNCTION : NARROWEST_NAME);
        total += grid->is_left_out[i] ? 0 : MARGIN + width;
    }
    return total;
}

static void leave_out_spare_columns(struct at_grid *grid, size_t limit)
{
    while (least_total(grid) > limit) {
        size_t sparest = 0;
        unsigned most = 0;
        for (size_t i = 0; i < grid->columns->count; i++) {
            if (!grid->is_left_out[i] && grid->columns->items[i].spare > most) {
                most = grid->columns->items[i].spare;
                sparest = i;
            }
        }
        if (!most)
            return;
        grid->is_left_out[sparest] = true;
    }
}

/* Replaces each function that is too long for its column, and measures the columns again. */
static void shorten_functions(struct at_grid *grid)
{
    size_t widths[AT_MOST_COLUMNS] = {0};
    AT_AUTO(at_buffer_deinit) struct at_buffer name = {0};
    for (size_t i = 0; i < grid->cells.count && !grid->text.failed; i++) {
        struct at_grid_cell *cell = &grid->cells.items[i];
        size_t column = i % grid->columns->count, width = grid->widths[column];
        if (holds_function(grid, i) && cell->length > width) {
            name.size = 0;
            at_append_short_name(&name, grid->text.data + cell->start, width);
            size_t start = grid->text.size;
            at_buffer_text(&grid->text, at_buffer_string(&name));
            *cell = end_cell(grid, cell->style, start);
        }
        widths[column] = AT_MAX(widths[column], AT_MIN(cell->length, width));
    }
    memcpy(grid->widths, widths, sizeof(widths));
    grid->text.failed |= name.failed;
}

/* A function's own name is the last thing to be cut. */
static void fit(struct at_grid *grid, size_t limit)
{
    size_t floors[AT_MOST_COLUMNS] = {0};
    for (size_t i = 0; i < grid->cells.count && !grid->text.failed; i++) {
        const struct at_grid_cell *cell = &grid->cells.items[i];
        size_t *floor = &floors[i % grid->columns->count];
        if (holds_function(grid, i) && cell->length > *floor)
            *floor = AT_MAX(*floor, at_shortest_name_length(grid->text.data + cell->start));
    }
    shrink(grid, floors, limit);
    memset(floors, 0, sizeof(floors));
    shrink(grid, floors, limit);
    shorten_functions(grid);
}

/* The end of a name or path says more than its start, so it keeps more. */
static void append_shortened(struct at_buffer *out, const char *text, size_t length, size_t width)
{
    size_t head = (width - 2) / 3, tail = width - 2 - head;
    at_buffer_append(out, text, (size_t)(skip_characters(text, head) - text));
    at_buffer_text(out, "..");
    at_buffer_text(out, skip_characters(text, length - tail));
}

/* Spaces are owed until text follows them, so that no line ends in one. */
static void append_cell(struct at_buffer *out, const struct at_output *output,
                        const struct at_grid *grid, size_t index, size_t *owed)
{
    struct at_grid_cell cell = grid->cells.items[index];
    size_t column = index % grid->columns->count, width = grid->widths[column];
    if (grid->is_left_out[column])
        return;
    size_t slack = width - AT_MIN(cell.length, width);
    bool right = grid->columns->items[column].look >= AT_LOOK_ID;
    *owed += MARGIN + (right ? slack : 0);
    if (cell.length) {
        at_buffer_fill(out, ' ', *owed);
        *owed = 0;
        if (cell.style != AT_STYLE_PLAIN)
            at_style_append(out, output, cell.style);
        if (cell.length > width)
            append_shortened(out, grid->text.data + cell.start, cell.length, width);
        else
            at_buffer_text(out, grid->text.data + cell.start);
        if (cell.style != AT_STYLE_PLAIN)
            at_style_append(out, output, AT_STYLE_PLAIN);
    }
    *owed += right ? 0 : slack;
}

void at_grid_append(struct at_buffer *out, const struct at_output *output, struct at_grid *grid)
{
    if (output->width)
        leave_out_spare_columns(grid, output->width);
    fit(grid, at_output_limit(output));
    out->failed |= grid->text.failed;
    for (size_t first = 0; first < grid->cells.count && !out->failed;) {
        size_t owed = 0, start = out->size;
        for (size_t end = first + grid->columns->count; first < end; first++)
            append_cell(out, output, grid, first, &owed);
        if (out->size > start)
            at_buffer_char(out, '\n');
    }
}
