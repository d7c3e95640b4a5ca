/* What a format must do. Each has a file in src/write, and a row in the table of formats. */
#pragma once

#include "report/writer.h"

/* The kinds of output that a format can hold. */
enum at_holding {
    AT_HOLDS_TABLES = 1 << 0,
    AT_HOLDS_FACTS = 1 << 1,
    AT_HOLDS_LINES = 1 << 2,   /* a listing as long as the trace */
    AT_HOLDS_FOREIGN = 1 << 3, /* text in another tool's syntax */
    AT_HOLDS_SUMMARY = 1 << 4, /* a verdict and its first few rows */
};

/* Which part goes, of a text that is longer than its field. */
enum at_cut {
    AT_CUT_NOTHING,
    AT_CUT_MIDDLE,
    AT_CUT_END,
    AT_CUT_FUNCTION, /* its template arguments and scopes, and only then its middle */
    AT_CUT_CHAIN,    /* likewise for each function of "f < g", but no function goes */
};

/* One field of a listing's lines. */
struct at_line_field {
    const char *name;
    int width;  /* negative to align left; it covers the fields that are joined ahead of it */
    char joint; /* to the field before, such as the + of symbol+offset; else 0 */
    bool first, last;
    enum at_cut cut;
    unsigned overrun;               /* how far its text may pass its width before it is cut */
    const struct at_column *column; /* which describes a list */
};

struct at_format {
    const char *name; /* as --format takes it */
    enum at_audience audience;
    unsigned holds;
    uint64_t usual_rows; /* of a table, without --top; 0 for all */

    /* Reports. Any but `section` may be NULL. */
    size_t state_size;
    void (*begin)(struct at_writer *writer);
    void (*section)(struct at_writer *writer, const struct at_section *section);
    void (*prose)(struct at_writer *writer, enum at_role role, const char *text);
    void (*end)(struct at_writer *writer);
    void (*deinit)(void *state);

    /* Listings, on any thread. `*start` is the format's own, and lasts across joined fields. */
    void (*header)(struct at_buffer *out, const struct at_output *output,
                   const struct at_line_field *fields, size_t count);
    void (*field)(struct at_buffer *out, const struct at_line_field *field, struct at_value value,
                  size_t *start);
    const char *line_end;
    bool has_list_fields;
};

/* The first is the default. NULL ends them. */
extern const struct at_format *const at_formats[];

/* Turns a style on; AT_STYLE_PLAIN turns it off. Does nothing where there is no colour. */
void at_style_append(struct at_buffer *out, const struct at_output *output, enum at_style style);
