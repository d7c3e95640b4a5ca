/*
 * A column is described once, and that description serves grouping, sorting and every format. A
 * row is any struct of the caller's. A list of columns ends with a zeroed one.
 */
#pragma once

#include "report/value.h"
#include "support/buffer.h"

/* Who reads a format. A column or a section can be meant for only some of them. */
enum at_audience {
    AT_FOR_SCRIPTS = 1 << 0,
    AT_FOR_TEXT = 1 << 1,
    AT_FOR_PAGES = 1 << 2,
    AT_FOR_PEOPLE = AT_FOR_TEXT | AT_FOR_PAGES,
};

/* How people are shown a value. Some looks also show the value of the column's partner. */
enum at_look {
    AT_LOOK_WORD,
    AT_LOOK_NAME,      /* may be shortened; the partner is a line number, or text to follow it */
    AT_LOOK_FUNCTION,  /* the same, shortened as C++ and Rust names are */
    AT_LOOK_FILE_NAME, /* the same, without its folders */
    AT_LOOK_COMMAND,   /* never wrapped, so that it can be copied */
    /* The rest are numbers, and are aligned to the right. */
    AT_LOOK_ID,
    AT_LOOK_HEX,
    AT_LOOK_COUNT,  /* the partner, if any, says that it is only a lower bound */
    AT_LOOK_WEIGHT, /* a count that ranks the rows, which a page draws as a bar */
    AT_LOOK_SIGNED, /* a change in a count */
    AT_LOOK_BYTES,
    AT_LOOK_DURATION,
    AT_LOOK_SHARE,
    AT_LOOK_PORTION,        /* a share that ranks the rows, which a page draws as a bar */
    AT_LOOK_PART,           /* a count, as a share of the partner */
    AT_LOOK_RATE,           /* a share that a page draws with the interval that follows it */
    AT_LOOK_RATE_INTERVAL,  /* the low end; the partner is the high end */
    AT_LOOK_POINTS,         /* a change in a rate */
    AT_LOOK_POINT_INTERVAL, /* likewise, its interval */
    AT_LOOK_GROWTH,         /* a share with its sign */
    AT_LOOK_GROWTH_INTERVAL,
    AT_LOOK_PROBABILITY,
    AT_LOOK_MEAN, /* of counts, to one decimal place */
    AT_LOOKS,
};

enum at_style {
    AT_STYLE_PLAIN,
    AT_STYLE_BOLD,
    AT_STYLE_DIM,
    AT_STYLE_BAD,
    AT_STYLE_GOOD,
};

/* What a column's functions are given. */
struct at_cell_ref {
    const struct at_column *column;
    const void *row;
    const void *item;          /* what lies at the column's offset in the row */
    struct at_buffer *scratch; /* empty, and holds a value's text until the next is read */
};

typedef struct at_value at_getter(const struct at_cell_ref *cell);

struct at_column {
    const char *name;  /* a literal that needs no escaping */
    const char *title; /* NULL if people are not shown it */
    enum at_look look;

    /* The value is what `get` returns; else the member that has `type`; else `value`. */
    at_getter *get;
    enum at_type type;
    size_t offset, size;
    struct at_value value;
    const void *context; /* these two are for `get` */
    unsigned argument;
    bool (*applies)(const void *row); /* if it is false, the value is unknown */

    /* Objects and lists. A list whose one member is named "" is a list of plain values. */
    const struct at_column *members;
    size_t stride;
    at_getter *flatten; /* a list as text, for a format without lists; else that leaves it out */

    bool is_key;        /* it says what a row is, and is no measure of it */
    bool sorts;         /* --sort takes its name */
    at_getter *sort_by; /* where the order is not by the value itself */
    unsigned needs;     /* traits without which a binding leaves it out */

    unsigned only;          /* enum at_audience; 0 for all */
    int rank;               /* people see the columns in rising order of this */
    const char *long_title; /* where there is room, if it differs */
    const char *partner;    /* the name of a column that the look needs */
    const char *stand_in;   /* the name of a column that is shown where this one is unknown */
    bool optional;          /* text leaves it out if all of its values are unknown */
    unsigned spare;         /* unless 0, a narrow terminal leaves it out, the highest first */
    enum at_style style;
    enum at_style (*style_of)(const struct at_cell_ref *cell);
};

/*
 * For a column whose value is a member of the row. A count of four bytes is an id. The highest
 * address is unknown, and so are the two highest times.
 */
#define AT_MEMBER(kind, row_type, member)                                                          \
    .type = AT_TYPE_##kind, .offset = offsetof(row_type, member),                                  \
    .size = sizeof(((row_type *)NULL)->member)

/* A column with a fixed value, for a section of one row. */
#define AT_FACT(name_, title_, look_, value_)                                                      \
    ((struct at_column){                                                                           \
        .name = (name_), .title = (title_), .look = AT_LOOK_##look_, .value = (value_)})

/* The same, for a fact that people are not shown. */
#define AT_DATUM(name, value) AT_FACT(name, NULL, WORD, value)

#define AT_COLUMNS(...) ((const struct at_column[]){__VA_ARGS__, {0}})

/* Declares `column`, a pointer to each column of a list. */
#define at_columns_for_each(column, list)                                                          \
    for (const struct at_column *column = (list); column->name || column->title; column++)

enum {
    AT_MOST_COLUMNS = 64
};

/* A list that is put together at run time. A zeroed one is empty. */
struct at_columns {
    struct at_column items[AT_MOST_COLUMNS + 1];
    size_t count;
};

/* How a table of columns fits into a report's rows. */
struct at_binding {
    size_t offset; /* of the struct that the table describes */
    const void *context;
    unsigned traits;
    bool (*applies)(const void *row);
};

/* Returns the copy. */
struct at_column *at_columns_add(struct at_columns *list, struct at_column column);
struct at_column at_column_bind(const struct at_column *column, struct at_binding binding);
void at_columns_bind(struct at_columns *list, const struct at_column *table,
                     struct at_binding binding);

/* Adds a table, of which people see only the columns of these names, in that order. NULL ends them.
 */
void at_columns_pick(struct at_columns *list, const struct at_column *table,
                     const char *const *names);

/* NULL if no column has the name, which may be NULL too. */
const struct at_column *at_columns_find(const struct at_column *list, const char *name);

bool at_column_is_for(const struct at_column *column, enum at_audience audience);

AT_INLINE struct at_value at_column_member(const struct at_column *column, const void *member)
{
    if (!member)
        return column->value;
    switch (column->type) {
    case AT_TYPE_TEXT:
        return at_text(*(const char *const *)member);
    case AT_TYPE_COUNT:
        if (column->size == sizeof(int32_t))
            return at_id(*(const int32_t *)member);
        return at_count(at_load64(member));
    case AT_TYPE_ADDRESS:
        return at_number_if(at_load64(member) != UINT64_MAX, AT_TYPE_ADDRESS, at_load64(member));
    case AT_TYPE_TIME:
        return at_number_if(at_load64(member) < UINT64_MAX - 1, AT_TYPE_TIME, at_load64(member));
    case AT_TYPE_REAL:
        return at_real(*(const double *)member);
    case AT_TYPE_BOOL:
        return at_bool(*(const bool *)member);
    default:
        return column->value;
    }
}

AT_INLINE struct at_cell_ref at_column_cell(const struct at_column *column, const void *row)
{
    return (struct at_cell_ref){column, row, row ? (const char *)row + column->offset : NULL, NULL};
}

/* Unknown if the column is NULL. It is inline because a listing reads millions of cells. */
AT_INLINE struct at_value at_column_value(const struct at_column *column, const void *row,
                                          struct at_buffer *scratch)
{
    if (!column || (column->applies && !column->applies(row)))
        return AT_UNKNOWN;
    struct at_cell_ref cell = at_column_cell(column, row);
    if (!column->get)
        return at_column_member(column, cell.item);
    cell.scratch = scratch;
    if (scratch)
        scratch->size = 0;
    return column->get(&cell);
}

struct at_value at_column_sort_value(const struct at_column *column, const void *row);
enum at_style at_column_style(const struct at_column *column, const void *row);

/* Orders keys upwards and measures downwards, with unknown values last. */
int at_column_compare(const struct at_column *column, const void *a, const void *b);

/* Orders by each of the columns in turn. */
int at_columns_compare(const struct at_column *list, const void *a, const void *b);

/* The item, as an object. */
struct at_value at_get_object(const struct at_cell_ref *cell);

/* The item is an AT_VECTOR. */
struct at_value at_get_vector(const struct at_cell_ref *cell);
