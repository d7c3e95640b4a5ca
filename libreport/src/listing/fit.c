#include "listing/fit.h"

#include "write/digits.h"

/* Fields whose text can be cut. */
static const struct flexible {
    const char *name;
    size_t least, most;
    enum at_cut cut;
    bool grows; /* into the room that a terminal has, while its values are not known */
} flexible_fields[] = {
    {"comm", 8, 15, AT_CUT_END, false},
    {"action", 16, 21, AT_CUT_MIDDLE, true},
    {"location", 18, 48, AT_CUT_FUNCTION, true},
    {"target_location", 18, 48, AT_CUT_FUNCTION, true},
    {"source_line", 14, 32, AT_CUT_MIDDLE, true},
    {"outcome", 20, 32, AT_CUT_END, true},
    {"instruction", 30, 48, AT_CUT_END, true},
};

/* In the order in which they give way. */
static const char *const spare_fields[] = {"comm", "tid",   "address",
                                           "time", "ticks", "source_line"};

static const struct flexible *flexibility_of(const struct at_field *field)
{
    for (size_t i = 0; i < AT_COUNT(flexible_fields); i++) {
        if (strcmp(flexible_fields[i].name, field->column.name) == 0)
            return &flexible_fields[i];
    }
    return NULL;
}

static size_t width_of(const struct at_field *field)
{
    return (size_t)abs(field->width);
}

/* A field without a width is as long as each value, and stays so. */
static void set_width(struct at_field *field, size_t width)
{
    int wide_enough = (int)AT_MAX(width, strlen(field->column.name));
    if (field->width)
        field->width = field->width < 0 ? -wide_enough : wide_enough;
}

static size_t least_width(const struct at_field *field)
{
    const struct flexible *flexible = flexibility_of(field);
    return flexible ? AT_MIN(flexible->least, width_of(field)) : width_of(field);
}

static size_t total_of(const struct at_fields *fields, size_t (*width)(const struct at_field *))
{
    size_t total = 0;
    for (size_t i = 0; i < fields->count; i++)
        total += (i > 0) + width(&fields->items[i]);
    return total;
}

static bool is_spare(const struct at_field *field)
{
    for (size_t i = 0; i < AT_COUNT(spare_fields); i++) {
        if (strcmp(spare_fields[i], field->column.name) == 0)
            return !field->is_named;
    }
    return false;
}

static void take_lengths(struct at_fields *fields, const size_t *lengths)
{
    size_t kept = 0;
    for (size_t i = 0; i < fields->count; i++) {
        struct at_field field = fields->items[i];
        const struct flexible *flexible = flexibility_of(&field);
        set_width(&field, flexible ? AT_MIN(lengths[i], flexible->most) : lengths[i]);
        bool is_only_one = !kept && i + 1 == fields->count;
        if (lengths[i] || !is_spare(&field) || is_only_one)
            fields->items[kept++] = field;
    }
    fields->count = kept;
}

static void drop_spare_fields(struct at_fields *fields, size_t limit)
{
    for (size_t i = 0; i < AT_COUNT(spare_fields); i++) {
        const struct at_field *field = at_fields_find(fields, spare_fields[i]);
        if (field && is_spare(field) && fields->count > 1 && total_of(fields, least_width) > limit)
            at_fields_remove(fields, field);
    }
}

/* Takes from whichever has the most to give, until the fields fit or none has any. */
static void shrink(struct at_fields *fields, size_t limit)
{
    for (size_t total = total_of(fields, width_of); total > limit; total--) {
        struct at_field *loosest = NULL;
        size_t most_slack = 0;
        for (struct at_field *field = fields->items; field < fields->items + fields->count;
             field++) {
            size_t slack = width_of(field) - least_width(field);
            loosest = slack > most_slack ? field : loosest;
            most_slack = AT_MAX(most_slack, slack);
        }
        if (!loosest)
            return;
        set_width(loosest, width_of(loosest) - 1);
    }
}

static void fit_terminal(struct at_fields *fields, bool are_measured, size_t limit)
{
    for (struct at_field *field = fields->items; field < fields->items + fields->count; field++) {
        const struct flexible *flexible = flexibility_of(field);
        field->cut = flexible ? flexible->cut : AT_CUT_NOTHING;
        if (flexible && flexible->grows && !are_measured)
            set_width(field, flexible->most);
    }
    drop_spare_fields(fields, limit);
    shrink(fields, limit);
    struct at_field *last = &fields->items[fields->count - 1];
    size_t total = total_of(fields, width_of);
    if (last->cut && total < limit)
        set_width(last, width_of(last) + limit - total);
}

static bool holds_function(const struct at_field *field)
{
    const struct flexible *flexible = flexibility_of(field);
    return flexible && flexible->cut == AT_CUT_FUNCTION;
}

/*
 * In a pipe, columns stay narrow, and a long function pushes the rest of its line along. Functions
 * share the room that the usual fields leave.
 */
static void fit_pipe(struct at_fields *fields)
{
    size_t taken = 0, functions = 0;
    for (const struct at_field *field = fields->items; field < fields->items + fields->count;
         field++) {
        const struct flexible *flexible = flexibility_of(field);
        functions += holds_function(field);
        if (!field->is_named)
            taken += 1 + (flexible && flexible->grows && !holds_function(field) ? flexible->most
                                                                                : width_of(field));
    }
    size_t spare = AT_PIPED_WIDTH - AT_MIN(taken, AT_PIPED_WIDTH);
    for (struct at_field *field = fields->items; field < fields->items + fields->count; field++) {
        if (!functions || !holds_function(field))
            continue;
        field->cut = AT_CUT_FUNCTION;
        field->overrun = (unsigned)(spare / functions);
    }
}

bool at_fields_are_bounded(const struct at_fields *fields)
{
    for (size_t i = 0; i < fields->count; i++) {
        if (fields->items[i].is_named || !fields->items[i].width)
            return false;
    }
    return true;
}

/* A thread has a new name after each exec, and whenever it asks for one. */
static size_t longest_name(const struct at_history *history, int32_t tid)
{
    size_t longest = 0;
    for (uint64_t time = 0; time < AT_TIME_UNKNOWN;) {
        struct at_thread thread = at_history_thread(history, tid, time);
        longest = AT_MAX(longest, strlen(thread.comm ?: ""));
        time = AT_MAX(thread.times.end, time + 1);
    }
    return longest;
}

/* The binaries of the history are not opened for this, since most of them never run. */
static bool has_long_addresses(const struct at_session *session)
{
    size_t modules = at_history_module_count(session->capture->history);
    for (size_t i = 0; i < session->binaries.count; i++) {
        const struct at_binary *binary = &session->binaries.items[i];
        const struct at_segment *segments;
        bool is_given = i >= modules && binary->image;
        if (binary->yields_to_dumps || binary->dump_address > UINT32_MAX)
            return true;
        if (is_given && at_image_segments(binary->image, &segments) &&
            segments->address > UINT32_MAX)
            return true;
    }
    return false;
}

void at_fields_estimate(struct at_fields *fields, const struct at_session *session)
{
    const struct at_capture *capture = session->capture;
    const int32_t idle = 0, *tids;
    size_t count = at_history_thread_ids(capture->history, &tids);
    size_t name_width = longest_name(capture->history, idle), tid_width = 0;
    for (size_t i = 0; i < count; i++) {
        name_width = AT_MAX(name_width, longest_name(capture->history, tids[i]));
        tid_width = AT_MAX(tid_width, at_decimal_length((uint32_t)tids[i]));
    }
    uint64_t end = capture->recording.times.end;
    for (struct at_field *field = fields->items; field < fields->items + fields->count; field++) {
        const char *name = field->column.name;
        if (count && strcmp(name, "comm") == 0)
            set_width(field, AT_MIN(name_width, width_of(field)));
        else if (count && strcmp(name, "tid") == 0)
            set_width(field, tid_width);
        else if (end && strcmp(name, "time") == 0)
            set_width(field, at_decimal_length(end / AT_NANOSECONDS) + strlen(".123456789"));
        else if (strcmp(name, "address") == 0 && has_long_addresses(session))
            set_width(field, strlen("0xffff800008000000"));
    }
}

void at_fields_fit(struct at_fields *fields, const size_t *lengths, unsigned limit)
{
    for (size_t i = 0; i < fields->count; i++)
        set_width(&fields->items[i], width_of(&fields->items[i]));
    if (lengths)
        take_lengths(fields, lengths);
    if (limit)
        fit_terminal(fields, lengths, limit);
    else
        fit_pipe(fields);
    for (struct at_field *field = fields->items; field < fields->items + fields->count; field++) {
        const char *name = field->column.name;
        if (strcmp(name, "callers") == 0 || strcmp(name, "inline_stack") == 0)
            field->cut = AT_CUT_CHAIN;
    }
}
