/* The fields that `decode` can show of a sample. */
#pragma once

#include "report/listing.h"

/* All that a field's value depends on. */
enum at_dependence {
    AT_ON_SAMPLE,
    AT_ON_SITE,
    AT_ON_THREAD, /* with its CPU and exception level */
    AT_ON_PLACES, /* the sites of its address and of its target */
    AT_ON_BITS,   /* the operation, events and flags */
};

struct at_field {
    struct at_column column;
    enum at_detail detail;
    enum at_dependence dependence;
    int width;       /* in text; negative to align left */
    bool reads_code; /* its context is a struct at_code_texts, and not the session */
    bool is_named;   /* by the user */
    enum at_cut cut;
    unsigned overrun; /* as in struct at_line_field */
};

struct at_fields {
    struct at_field items[AT_MOST_COLUMNS];
    size_t count;
};

static inline bool at_fields_start_as_usual(const char *list)
{
    return !list || *list == '+' || *list == '-';
}

/* NULL if it is not among them. */
const struct at_field *at_fields_find(const struct at_fields *list, const char *name);
void at_fields_remove(struct at_fields *list, const struct at_field *field);

/* Starts from the list `usual` if `list` is NULL or starts with + or -. */
AT_MUST_USE struct at_error *at_fields_parse(const char *list, const char *usual,
                                             struct at_fields *ret);
