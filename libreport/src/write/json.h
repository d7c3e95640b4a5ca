/* Nested JSON, which a page also holds. Start with {.out = ...}. An array's items have no name. */
#pragma once

#include "report/column.h"
#include "write/text_pool.h"

struct at_json {
    struct at_buffer *out;
    unsigned depth;
    unsigned flat_from; /* the depth from which all stays on one line, or 0 */
    bool has_items;     /* in the innermost open container */
    /* Unless NULL, it gets each long text, and {"$": NUMBER} is written. */
    struct at_text_pool *pool;
    /* Unless NULL, `out` is this writer's, and is sent on while a long list or text is written. */
    struct at_writer *writer;
};

/* `bracket` is { or [. Unless it is `flat`, or within one that is, each item gets a line. */
void at_json_open(struct at_json *json, const char *name, char bracket, bool flat);

/* `bracket` is } or ]. */
void at_json_close(struct at_json *json, char bracket);

/* `value` is no object or list. */
void at_json_value(struct at_json *json, const char *name, struct at_value value);

/* What scripts get of a row, as members of the open object. */
void at_json_members(struct at_json *json, const struct at_column *columns, const void *row,
                     struct at_buffer *scratch);

/* The same as an object of its own. */
void at_json_object(struct at_json *json, const char *name, bool flat,
                    const struct at_column *columns, const void *row, struct at_buffer *scratch);
