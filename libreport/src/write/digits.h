/* Counts, addresses and times, for the loops that write millions of them. */
#pragma once

#include "report/value.h"
#include "support/digits.h"

enum {
    AT_NANOSECONDS = 1000000000,
    AT_NUMBER_ROOM = 2 * AT_DIGITS_ROOM, /* that each of these needs */
};

/* An address in hex with its 0x, and any other whole number in decimal. */
AT_INLINE char *at_put_number(char *out, struct at_value value)
{
    if (value.type == AT_TYPE_ADDRESS)
        return at_put_hex(mempcpy(out, "0x", 2), value.number);
    return at_put_decimal(out, value.number);
}

AT_INLINE char *at_put_seconds(char *out, uint64_t nanoseconds)
{
    uint32_t fraction = (uint32_t)(nanoseconds % AT_NANOSECONDS);
    out = at_put_decimal(out, nanoseconds / AT_NANOSECONDS);
    *out++ = '.';
    *out++ = (char)('0' + fraction / (AT_NANOSECONDS / 10));
    return at_put_decimal8(out, fraction % (AT_NANOSECONDS / 10));
}

AT_INLINE size_t at_decimal_length(uint64_t number)
{
    size_t length = 1;
    for (; number >= 10000; number /= 10000)
        length += 4;
    return length + (number >= 10) + (number >= 100) + (number >= 1000);
}
