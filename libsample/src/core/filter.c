#include "sample/filter.h"

#include <ctype.h>
#include <inttypes.h>

#include "image/symbols.h"
#include "support/short_names.h"
#include "support/text.h"

enum {
    SECOND = 1000000000,
    WHOLE = 1000000, /* a capture's duration, in the units of a relative window */
};

void at_filter_deinit(struct at_filter *filter)
{
    for (size_t dimension = 0; dimension < AT_DIMENSIONS; dimension++)
        at_vector_deinit(&filter->terms[dimension]);
    at_arena_deinit(&filter->arena);
}

static bool skip(const char **text, const char *wanted)
{
    size_t length = strlen(wanted);
    bool found = strncmp(*text, wanted, length) == 0;
    *text += found ? length : 0;
    return found;
}

static bool read_integer(const char **text, uint64_t limit, uint64_t *ret)
{
    const char *start = *text;
    for (*ret = 0; isdigit((unsigned char)**text); ++*text) {
        if (*ret > UINT64_MAX / 16)
            return false;
        *ret = *ret * 10 + (uint64_t)(**text - '0');
    }
    return *text > start && *ret <= limit;
}

/* A decimal such as 1.25, times `unit`, a power of ten. Exact, which a double would not be. */
static bool read_decimal(const char **text, uint64_t unit, uint64_t *ret)
{
    if (!read_integer(text, UINT64_MAX / unit - 1, ret))
        return false;
    *ret *= unit;
    if (skip(text, ".")) {
        for (; isdigit((unsigned char)**text); ++*text) {
            unit /= 10;
            *ret += unit * (uint64_t)(**text - '0');
        }
    }
    return true;
}

/* Trace ids are usually written in hex. */
static bool read_id(const char **text, uint64_t limit, uint64_t *ret)
{
    if (strncasecmp(*text, "0x", 2) != 0 || !isxdigit((unsigned char)(*text)[2]))
        return read_integer(text, limit, ret);
    *ret = strtoull(*text, (char **)text, 16);
    return *ret <= limit;
}

static bool read_ids(const char **text, uint64_t limit, struct at_filter_term *ret)
{
    uint64_t first, last;
    if (!read_id(text, limit, &first))
        return false;
    last = first;
    if (skip(text, "-") && (!read_id(text, limit, &last) || last < first))
        return false;
    ret->window = (struct at_window){first, last + 1};
    return true;
}

static bool read_percent(const char **text, uint64_t *ret)
{
    return read_decimal(text, WHOLE / 100, ret) && skip(text, "%") && *ret <= WHOLE;
}

/* "10%/2" is the second tenth, "10%" the first, and "10%-30%" what it says. */
static bool read_share(const char **text, struct at_filter_term *ret)
{
    uint64_t share, slice = 1;
    if (!read_percent(text, &share))
        return false;
    ret->relative = true;
    if (skip(text, "-")) {
        ret->window.start = share;
        return read_percent(text, &ret->window.end) && share < ret->window.end;
    }
    if (skip(text, "/") && (!read_integer(text, WHOLE, &slice) || !slice))
        return false;
    ret->window = (struct at_window){share * (slice - 1), AT_MIN(share * slice, WHOLE)};
    return share && ret->window.start < WHOLE;
}

/* Ticks are whole, and end in t. They can take all 64 bits, apart from the two highest values. */
static bool read_moment(const char **text, bool in_ticks, uint64_t *ret)
{
    if (!in_ticks)
        return read_decimal(text, SECOND, ret);
    if (!isdigit((unsigned char)**text))
        return false;
    *ret = strtoull(*text, (char **)text, 10);
    return *ret < AT_TIME_UNKNOWN && skip(text, "t");
}

/* "START,STOP", both included; either may be left out. */
static bool read_span(const char **text, struct at_filter_term *ret)
{
    uint64_t start = 0, stop = AT_TIME_UNKNOWN - 1;
    ret->in_ticks = memchr(*text, 't', strcspn(*text, " "));
    if (**text != ',' && !read_moment(text, ret->in_ticks, &start))
        return false;
    if (skip(text, ",") && **text && **text != ' ' && !read_moment(text, ret->in_ticks, &stop))
        return false;
    ret->window = (struct at_window){start, stop + 1};
    return start <= stop;
}

/* "START,END", "START-END" or "START+SIZE". */
static bool read_addresses(const char **text, struct at_filter_term *ret)
{
    const uint64_t highest = UINT64_MAX - 1;
    struct at_window *window = &ret->window;
    if (!read_id(text, highest, &window->start))
        return false;
    bool has_size = skip(text, "+");
    if (!(has_size || skip(text, ",") || skip(text, "-")) || !read_id(text, highest, &window->end))
        return false;
    window->end += has_size ? window->start : 0;
    return window->start < window->end;
}

/* Commas inside brackets belong to the name, as in pair<int, int>::swap. operator< opens none. */
static size_t name_length(const char *text)
{
    size_t length = 0;
    int depth = 0;
    while (text[length] && (text[length] != ',' || depth > 0)) {
        if (at_starts_with(text + length, "operator")) {
            length += strlen("operator");
            length += strspn(text + length, "<>-=");
            continue;
        }
        if (strchr("<(", text[length]))
            depth++;
        else if (strchr(">)", text[length]))
            depth--;
        length++;
    }
    return length;
}

static struct at_error *add_names(struct at_filter *filter, enum at_dimension dimension,
                                  const char *text)
{
    do {
        text += strspn(text, " ");
        size_t length = name_length(text);
        if (!length)
            return at_error_with_hint(at_error_create("a name is empty"),
                                      "give names with commas between them");
        struct at_filter_term term = {.name = at_arena_string(&filter->arena, text, length)};
        AT_TRY_ALLOC(term.name && at_vector_push(&filter->terms[dimension], term));
        text += length;
    } while (skip(&text, ","));
    return NULL;
}

static bool read_term(const char **text, enum at_dimension dimension, struct at_filter_term *ret)
{
    const struct at_dimension_info *info = &at_dimensions[dimension];
    if (info->type == AT_DIM_IS_ADDRESS)
        return read_addresses(text, ret);
    if (info->type != AT_DIM_IS_TIME)
        return read_ids(text, (uint64_t)(info->highest ?: INT32_MAX), ret);
    return strchr(*text, '%') ? read_share(text, ret) : read_span(text, ret);
}

static struct at_error *bad_list(enum at_dimension dimension, const char *text)
{
    const struct at_dimension_info *info = &at_dimensions[dimension];
    const char *hint = info->filter_hint ?: "give numbers and ranges, such as 0,2-5";
    if (info->type == AT_DIM_IS_TIME)
        hint = "give START,STOP in seconds, such as 10.5,12, or in ticks, such as 500t,900t, or "
               "percentages of the capture, such as 10%/2 or 0%-50%";
    return at_error_with_hint(at_error_create("cannot read '%s'", text), "%s", hint);
}

struct at_error *at_filter_add(struct at_filter *filter, enum at_dimension dimension,
                               const char *text)
{
    enum at_dimension_type type = at_dimensions[dimension].type;
    if (type == AT_DIM_IS_NAME)
        return add_names(filter, dimension, text);
    const char *at = text;
    for (;;) {
        struct at_filter_term term = {0};
        if (!read_term(&at, dimension, &term))
            return bad_list(dimension, text);
        AT_TRY_ALLOC(at_vector_push(&filter->terms[dimension], term));
        /* In a span of seconds or ticks, the comma is part of the term. */
        bool is_span = type == AT_DIM_IS_TIME && !term.relative;
        size_t separator = strspn(at, is_span ? " " : ", ");
        at += separator;
        if (!*at)
            return NULL;
        if (!separator)
            return bad_list(dimension, text);
    }
}

/* The reverse of read_decimal, without needless zeros. */
static void append_decimal(struct at_buffer *out, uint64_t value, uint64_t unit)
{
    at_buffer_printf(out, "%" PRIu64 "%s", value / unit, value % unit ? "." : "");
    for (value %= unit; value; value %= unit) {
        unit /= 10;
        at_buffer_char(out, (char)('0' + value / unit));
    }
}

static void append_moment(struct at_buffer *out, const struct at_filter_term *term, uint64_t value)
{
    if (term->in_ticks)
        at_buffer_printf(out, "%" PRIu64 "t", value);
    else
        append_decimal(out, value, SECOND);
}

static void append_span(struct at_buffer *out, const struct at_filter_term *term)
{
    if (term->relative) {
        append_decimal(out, term->window.start, WHOLE / 100);
        at_buffer_text(out, "%-");
        append_decimal(out, term->window.end, WHOLE / 100);
        at_buffer_char(out, '%');
        return;
    }
    append_moment(out, term, term->window.start);
    at_buffer_char(out, ',');
    if (term->window.end < AT_TIME_UNKNOWN)
        append_moment(out, term, term->window.end - 1);
}

void at_filter_append_term(struct at_buffer *out, enum at_dimension dimension,
                           const struct at_filter_term *term)
{
    uint64_t first = term->window.start, last = term->window.end - 1;
    if (term->name)
        at_buffer_text(out, term->name);
    else if (at_dimensions[dimension].type == AT_DIM_IS_TIME)
        append_span(out, term);
    else if (at_dimensions[dimension].type == AT_DIM_IS_ADDRESS)
        at_buffer_printf(out, "0x%" PRIx64 ",0x%" PRIx64, first, term->window.end);
    else if (first == last)
        at_buffer_printf(out, "%" PRIu64, first);
    else
        at_buffer_printf(out, "%" PRIu64 "-%" PRIu64, first, last);
}

bool at_demangles_to(const char *name, const char *plain)
{
    AT_AUTO(at_arena_deinit) struct at_arena arena = {0};
    const char *demangled = at_demangle(&arena, name);
    return demangled && demangled != name && strcmp(demangled, plain) == 0;
}

bool at_filter_is_empty(const struct at_filter *filter)
{
    for (size_t dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        if (filter->terms[dimension].count)
            return false;
    }
    return true;
}

static bool keeps_number(const struct at_filter *filter, enum at_dimension dimension,
                         uint64_t number)
{
    at_vector_for_each (term, &filter->terms[dimension]) {
        if (at_window_holds(term->window, number))
            return true;
    }
    return !at_filter_has(filter, dimension);
}

bool at_filter_keeps_id(const struct at_filter *filter, enum at_dimension dimension, int32_t id)
{
    return keeps_number(filter, dimension, (uint32_t)id);
}

unsigned at_filter_match_ids(const struct at_filter *filter, int32_t pid, int32_t tid)
{
    return (at_filter_keeps_id(filter, AT_DIM_PID, pid) ? AT_DIM(PID) : 0) |
           (at_filter_keeps_id(filter, AT_DIM_TID, tid) ? AT_DIM(TID) : 0);
}

bool at_filter_keeps_address(const struct at_filter *filter, uint64_t address)
{
    return keeps_number(filter, AT_DIM_ADDRESS, address);
}

bool at_term_matches(enum at_dimension dimension, const char *term, const char *name)
{
    return dimension == AT_DIM_SYMBOL ? at_name_matches(term, name) : strcmp(term, name) == 0;
}

bool at_filter_keeps_name(const struct at_filter *filter, enum at_dimension dimension,
                          const char *name, const char *alias)
{
    at_vector_for_each (term, &filter->terms[dimension]) {
        if ((name && at_term_matches(dimension, term->name, name)) ||
            (alias && strcmp(term->name, alias) == 0))
            return true;
    }
    return !at_filter_has(filter, dimension);
}

static bool keeps_member(const struct at_filter *filter, enum at_dimension dimension,
                         const struct at_key *key)
{
    const struct at_dimension_info *info = &at_dimensions[dimension];
    const void *member = (const char *)key + info->offset;
    if (info->type == AT_DIM_IS_ID && info->size)
        return at_filter_keeps_id(filter, dimension, *(const int32_t *)member);
    if (info->type != AT_DIM_IS_NAME)
        return true;
    const char *name = *(const char *const *)member;
    const char *alias = name && dimension == AT_DIM_DSO ? at_basename(name) : NULL;
    return at_filter_keeps_name(filter, dimension, name, alias);
}

bool at_filter_keeps_key(const struct at_filter *filter, const struct at_key *key)
{
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        if (at_filter_has(filter, dimension) && !keeps_member(filter, dimension, key))
            return false;
    }
    return true;
}

/* The first and last shares are open-ended: trace can lie a little outside the records' times. */
static uint64_t absolute_time(struct at_window capture, uint64_t share)
{
    if (share == 0 || share >= WHOLE)
        return share ? AT_TIME_UNKNOWN : 0;
    return capture.start +
           (uint64_t)((unsigned __int128)(capture.end - capture.start) * share / WHOLE);
}

bool at_filter_keeps_time(const struct at_filter *filter, const struct at_duration *capture,
                          struct at_instant moment)
{
    at_vector_for_each (term, &filter->terms[AT_DIM_TIME]) {
        struct at_window window = term->window;
        if (term->relative) {
            window.start = absolute_time(capture->window, window.start);
            window.end = absolute_time(capture->window, window.end);
        }
        bool in_ticks = term->relative ? capture->in_ticks : term->in_ticks;
        if (at_window_holds(window, in_ticks ? moment.ticks ?: AT_TIME_UNKNOWN : moment.time))
            return true;
    }
    return !at_filter_has(filter, AT_DIM_TIME);
}

struct at_error *at_parse_duration(const char *text, uint64_t *ret_nanoseconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    uint64_t unit = 1;
    for (size_t i = 0; i < AT_COUNT(units); i++, unit *= 1000) {
        const char *at = text;
        if (read_decimal(&at, unit, ret_nanoseconds) && strcmp(at, units[i]) == 0 &&
            *ret_nanoseconds)
            return NULL;
    }
    return at_error_with_hint(at_error_create("cannot read '%s' as a length of time", text),
                              "give a number above 0 and a unit (ns, us, ms, s), such as 100ms");
}
