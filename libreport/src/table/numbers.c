#include "report/numbers.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "support/digits.h"

struct at_short_text at_format_short(const char *format, ...)
{
    struct at_short_text result;
    va_list list;
    va_start(list, format);
    vsnprintf(result.text, sizeof(result.text), format, list);
    va_end(list);
    return result;
}

/* How many decimals give about three significant digits. */
static int decimals(double value)
{
    return value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
}

struct at_short_text at_format_count(uint64_t count)
{
    char digits[AT_DIGITS_ROOM];
    size_t length = (size_t)(at_put_decimal(digits, count) - digits);
    struct at_short_text result = {0};
    char *out = result.text;
    for (size_t i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return result;
}

struct at_short_text at_format_percent(double fraction)
{
    if (isnan(fraction))
        return at_format_short("-");
    return at_format_short("%.*f%%", decimals(fabs(100 * fraction)), 100 * fraction);
}

struct at_short_text at_format_growth(double fraction)
{
    return at_format_short("%s%s", fraction > 0 ? "+" : "", at_format_percent(fraction).text);
}

struct at_short_text at_format_share(uint64_t part, uint64_t whole)
{
    return at_format_percent(whole ? (double)part / (double)whole : NAN);
}

struct at_short_text at_format_change(double change)
{
    uint64_t size = (uint64_t)rint(fabs(change));
    const char *sign = change < 0 ? "-" : "+";
    return at_format_short("%s%s", size ? sign : "", at_format_count(size).text);
}

struct at_short_text at_format_interval(double low, double high)
{
    if (isnan(low) || isnan(high))
        return at_format_short("-");
    int places = AT_MAX(decimals(100 * high), 1);
    return at_format_short("%.*f-%.*f%%", places, 100 * low, places, 100 * high);
}

static struct at_short_text scaled(uint64_t count, double step, const char *const *units,
                                   size_t unit_count)
{
    double value = (double)count;
    size_t unit = 0;
    for (; value >= step && unit + 1 < unit_count; unit++)
        value /= step;
    return at_format_short("%.*f %s", unit ? decimals(value) : 0, value, units[unit]);
}

struct at_short_text at_format_bytes(uint64_t bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    return bytes == 1 ? at_format_short("1 byte") : scaled(bytes, 1024, units, AT_COUNT(units));
}

struct at_short_text at_format_duration(uint64_t nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(nanoseconds, 1000, units, AT_COUNT(units));
}
