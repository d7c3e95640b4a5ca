/* Typed values: all that a writer knows of what is in a report's cells. */
#pragma once

#include "support/base.h"

enum at_type {
    AT_TYPE_UNKNOWN, /* empty in CSV, null in JSON */
    AT_TYPE_TEXT,
    AT_TYPE_WORDS, /* text with spaces between items; a list in JSON */
    AT_TYPE_COUNT,
    AT_TYPE_ADDRESS,
    AT_TYPE_TIME, /* nanoseconds; seconds in text */
    AT_TYPE_REAL,
    AT_TYPE_BOOL,
    AT_TYPE_OBJECT, /* a row of its own, which the column's members describe */
    AT_TYPE_LIST,   /* an array of such rows */
};

struct at_value {
    enum at_type type;
    uint32_t length; /* of a list */
    union {
        uint64_t number;
        double real;
        const char *text;
        const void *rows;
    };
};

#define AT_UNKNOWN ((struct at_value){.type = AT_TYPE_UNKNOWN})

/* NULL is unknown. */
static inline struct at_value at_text(const char *text)
{
    return (struct at_value){text ? AT_TYPE_TEXT : AT_TYPE_UNKNOWN, .text = text};
}

static inline struct at_value at_number_if(bool known, enum at_type type, uint64_t number)
{
    return (struct at_value){known ? type : AT_TYPE_UNKNOWN, .number = number};
}

static inline struct at_value at_count(uint64_t count)
{
    return at_number_if(true, AT_TYPE_COUNT, count);
}

static inline struct at_value at_count_if(bool known, uint64_t count)
{
    return at_number_if(known, AT_TYPE_COUNT, count);
}

/* For a value that is unknown when it is 0, such as a line. */
static inline struct at_value at_nonzero(uint64_t count)
{
    return at_count_if(count != 0, count);
}

/* A CPU, process, thread or exception level; a negative one is unknown. */
static inline struct at_value at_id(int32_t id)
{
    return at_count_if(id >= 0, (uint32_t)id);
}

static inline struct at_value at_address(uint64_t address)
{
    return at_number_if(true, AT_TYPE_ADDRESS, address);
}

static inline struct at_value at_bool(bool truth)
{
    return at_number_if(true, AT_TYPE_BOOL, truth);
}

/* NaN and infinity are unknown. */
static inline struct at_value at_real(double real)
{
    return (struct at_value){__builtin_isfinite(real) ? AT_TYPE_REAL : AT_TYPE_UNKNOWN,
                             .real = real};
}

/* Unknown if there is no whole. */
static inline struct at_value at_share(uint64_t part, uint64_t whole)
{
    return whole ? at_real((double)part / (double)whole) : AT_UNKNOWN;
}

/* NULL is unknown. */
static inline struct at_value at_object(const void *row)
{
    return (struct at_value){row ? AT_TYPE_OBJECT : AT_TYPE_UNKNOWN, .rows = row};
}

static inline struct at_value at_list(const void *rows, size_t count)
{
    return (struct at_value){AT_TYPE_LIST, (uint32_t)count, .rows = rows};
}

/* A count or a real as a real; NaN if it is unknown. */
static inline double at_value_as_real(struct at_value value)
{
    if (value.type == AT_TYPE_UNKNOWN)
        return __builtin_nan("");
    return value.type == AT_TYPE_REAL ? value.real : (double)value.number;
}
