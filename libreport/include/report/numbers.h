/* Numbers as people read them. */
#pragma once

#include "support/base.h"

/* Returned by value, so that `at_format_count(n).text` can be an argument of printf. */
struct at_short_text {
    char text[64];
};

AT_PRINTF(1, 2) struct at_short_text at_format_short(const char *format, ...);

/* 1,234,567 */
struct at_short_text at_format_count(uint64_t count);

/* +1,234 or -5, rounded; 0 has no sign. */
struct at_short_text at_format_change(double change);

/* A fraction as 3.28% or 45.6%; "-" for NaN. */
struct at_short_text at_format_percent(double fraction);

/* The same, of a part in a whole; "-" if there is no whole. */
struct at_short_text at_format_share(uint64_t part, uint64_t whole);

/* The same with its sign: +3.28% or -45.6%. */
struct at_short_text at_format_growth(double fraction);

/* 3.12-3.45%; "-" for NaN. */
struct at_short_text at_format_interval(double low, double high);

/* 704 bytes, 12.2 MiB */
struct at_short_text at_format_bytes(uint64_t bytes);

/* 250 ms, 1.50 s */
struct at_short_text at_format_duration(uint64_t nanoseconds);

static inline const char *at_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}
