/* The fields that `decode` can show of a sample. */
#pragma once

#include "report/listing.h"

/* All that a field's value depends on. */
enum at_dependence {
    AT_ON_SAMPLE,
    AT_ON_SITE,
    AT_ON_THREAD, /* with its CPU and exception level */
    AT_ON_BITS,   /* the operation, events and flags */
};

struct at_field {
    struct at_column column;
    enum at_detail detail;
    enum at_dependence dependence;
    int width; /* in text; negative to align left */
};

struct at_fields {
    const struct at_field *items[AT_MOST_COLUMNS];
    size_t count;
};

/* Starts from the list `usual` if `list` is NULL or starts with + or -. */
AT_MUST_USE struct at_error *at_fields_parse(const char *list, const char *usual,
                                             struct at_fields *ret);
