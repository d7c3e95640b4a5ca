/* Cells of text, aligned in columns that fit the terminal. */
#pragma once

#include "report/format.h"

/* A zeroed one is empty. Set the columns, then add the cells row by row, the titles first. */
struct at_grid {
    const struct at_columns *columns;
    size_t widths[AT_MOST_COLUMNS];
    bool is_left_out[AT_MOST_COLUMNS];
    AT_VECTOR(struct at_grid_cell) cells;
    struct at_buffer text;
};

void at_grid_deinit(struct at_grid *grid);

/* Copies the text, made safe for a terminal. */
void at_grid_add(struct at_grid *grid, enum at_style style, const char *text);

/* A line whose cells are all empty is left out. */
void at_grid_append(struct at_buffer *out, const struct at_output *output, struct at_grid *grid);
