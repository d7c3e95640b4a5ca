/*
 * A report is sections of rows and lines of prose. It is described once, and its format writes
 * those parts that are meant for its audience. Errors show when the writer is finished.
 */
#pragma once

#include "report/output.h"
#include "report/rollup.h"
#include "support/strings.h"

enum {
    AT_SCHEMA = 1 /* of every JSON report */
};

enum at_shape {
    AT_SHAPE_TABLE,
    AT_SHAPE_LISTING, /* a table that leaves its unknown cells blank */
    AT_SHAPE_ITEMS,   /* rows that are too long for a table, so each is shown as facts */
    /* These have one row. Without a name, its values are members of the report itself. */
    AT_SHAPE_FACTS,  /* one value on each line */
    AT_SHAPE_RECORD, /* the same on one line, for scripts */
    /* These are for pages. */
    AT_SHAPE_FIGURE, /* one row: a headline's `label`, `value` and `detail` */
    AT_SHAPE_CURVE,  /* rows by time */
    AT_SHAPE_BARS,   /* rows by CPU */
    AT_SHAPE_SCATTER,
    AT_SHAPE_FLAME,   /* stacks: each row has an `id`, and names an earlier one as its `caller` */
    AT_SHAPE_CODE,    /* a function's instructions, to which its rows link */
    AT_SHAPE_DETAILS, /* rows that are shown only with the code of their functions */
};

struct at_section {
    enum at_shape shape;
    const char *name;  /* in JSON; rows without one are only for people */
    const char *title; /* may be NULL */
    unsigned only;     /* enum at_audience; 0 for all */
    const struct at_column *columns;
    const void *rows;
    size_t count;
    size_t stride;    /* between rows; 0 if `rows` is an array of pointers to them */
    const void *rest; /* the sum of the rows that were folded, or NULL */
    uint64_t folded;
    const char *footer;            /* a line under a table of text, or NULL */
    const struct at_column *about; /* facts that a page needs to draw it, or NULL */
};

/* For a section of all the items of an AT_VECTOR. */
#define AT_ROWS(vector)                                                                            \
    .rows = (vector)->items, .count = (vector)->count, .stride = sizeof(*(vector)->items)

/* For a section of a finished rollup. */
#define AT_ROLLUP_ROWS(rollup)                                                                     \
    .rows = (rollup)->rows.items, .count = (rollup)->rows.count, .rest = (rollup)->rest,           \
    .folded = (rollup)->folded

static inline const void *at_section_row(const struct at_section *section, size_t index)
{
    if (!section->stride)
        return ((const void *const *)section->rows)[index];
    return (const char *)section->rows + index * section->stride;
}

enum at_role {
    AT_ROLE_VERDICT, /* one sentence that says it all */
    AT_ROLE_TITLE,   /* stands for the verdict on a page, if it comes first */
    AT_ROLE_DETAIL,  /* figures under the verdict in text, which a page shows in its own way */
    AT_ROLE_CAVEAT,  /* a limit on those figures */
    AT_ROLE_NOTE,    /* what was read, and what the verdict rests on */
    AT_ROLE_WARNING, /* for a format whose reader does not see standard error */
};

enum at_tone {
    AT_TONE_PLAIN,
    AT_TONE_GOOD,
    AT_TONE_BAD,
    AT_TONE_UNSURE,
};

/* An instruction, or the start of a function. */
struct at_code_address {
    uint64_t binary; /* a hash of its path and its build id */
    uint64_t address;
};

static inline struct at_code_address at_code_address_of(const char *dso, const char *build_id,
                                                        uint64_t address)
{
    uint64_t path = dso ? at_hash_bytes(dso, strlen(dso)) : 0;
    uint64_t build = build_id ? at_hash_bytes(build_id, strlen(build_id)) : 0;
    return (struct at_code_address){at_hash_mix(path, build), address};
}

/* Code that a page's rows lead to. */
struct at_page_link {
    struct at_code_address target;
    size_t first_row; /* the highest place in any table of a row that leads there */
};

struct at_writer {
    const struct at_output *output;
    const char *command;
    enum at_tone tone; /* of the verdict; set it before writing that */
    struct at_buffer out, scratch;
    struct at_arena arena;
    struct at_map links; /* of struct at_page_link */
    struct at_error *error;
    void *state; /* the format's own */
};

void at_writer_init(struct at_writer *writer, const struct at_output *output, const char *command);
void at_writer_deinit(struct at_writer *writer);

/* Whether the format is for one of these audiences, which spares making what it would skip. */
bool at_output_serves(const struct at_output *output, unsigned audiences);

void at_write(struct at_writer *writer, const struct at_section *section);

/* A section of one row. */
void at_write_row(struct at_writer *writer, enum at_shape shape, const char *name,
                  const struct at_column *columns, const void *row);

AT_PRINTF(3, 4)
void at_write_prose(struct at_writer *writer, enum at_role role, const char *format, ...);

/* A headline figure of a page. `detail` may be NULL. */
void at_write_figure(struct at_writer *writer, const char *label, const char *value,
                     const char *detail);

/* Text that lasts as long as the writer. Never NULL. */
AT_PRINTF(2, 3) const char *at_writer_printf(struct at_writer *writer, const char *format, ...);

/* A function's name, short enough for a sentence. It lasts as long as the writer. */
const char *at_writer_short_name(struct at_writer *writer, const char *name);

AT_MUST_USE struct at_error *at_writer_finish(struct at_writer *writer);
