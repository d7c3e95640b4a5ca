/*
 * A row says what its call cost, which is known only when the call ends. Rows therefore wait a
 * while before they are written, and a pass beforehand notes the few calls that outlast that wait.
 */
#include "report/call_trace.h"

#include "listing/call_rows.h"

enum {
    WAIT = 1 << 12 /* rows */
};

struct long_call {
    uint64_t number; /* of its row */
    struct at_call_outcome outcome;
};

struct unit_rows {
    const struct at_unit *unit;
    uint64_t left; /* how many are still to come */
};

struct call_trace {
    const struct at_filter *filter;
    uint64_t last;
    uint64_t count; /* of the rows so far, in the pass in hand */
    struct at_map long_calls, units;
    AT_VECTOR(struct at_call_row) waiting; /* in the order of their numbers */
    struct at_call_extremes extremes;
    struct at_call_rows rows;
};

static void call_trace_deinit(struct call_trace *trace)
{
    at_map_deinit(&trace->long_calls);
    at_map_deinit(&trace->units);
    at_vector_deinit(&trace->waiting);
    at_call_rows_deinit(&trace->rows);
}

static bool is_kept(const struct call_trace *trace, const struct at_call_event *event)
{
    return !event->function || at_filter_keeps_function(trace->filter, event->function);
}

/* Numbers the row of an event that has one. A frame's mark is the number of its first row. */
static struct at_call_row begin_row(struct call_trace *trace, const struct at_call_event *event)
{
    struct at_call_row row = {++trace->count, *event->thread, event->function,
                              event->depth,   event->address, .is_cut = event->is_cut};
    if (event->type == AT_CALL_GAP)
        row.entry = AT_ENTRY_GAP;
    else if (*event->mark)
        row.entry = AT_ENTRY_CONTINUED;
    else
        row.entry = event->is_call ? AT_ENTRY_CALL : AT_ENTRY_OPEN;
    if (event->mark && !*event->mark)
        *event->mark = row.number;
    return row;
}

static struct at_call_outcome outcome_of(const struct at_call_event *event)
{
    return (struct at_call_outcome){event->whole, event->measures, true};
}

static struct at_error *foresee(void *context, const struct at_call_event *event)
{
    struct call_trace *trace = context;
    if (!is_kept(trace, event))
        return NULL;
    at_call_extremes_add(&trace->extremes, event);
    if (event->type != AT_CALL_LEAVE) {
        struct unit_rows *unit = at_map_get(&trace->units, &event->thread->unit);
        AT_TRY_ALLOC(unit);
        unit->left++;
        begin_row(trace, event);
    } else if (event->has_ended && !trace->last && trace->count - *event->mark >= WAIT) {
        struct long_call *call = at_map_get(&trace->long_calls, event->mark);
        AT_TRY_ALLOC(call);
        call->outcome = outcome_of(event);
    }
    return NULL;
}

/* Writes the oldest of the rows that wait. */
static struct at_error *release(struct call_trace *trace, size_t count)
{
    struct at_call_row *rows = trace->waiting.items;
    for (size_t i = 0; i < count; i++) {
        const struct long_call *call = at_map_find(&trace->long_calls, &rows[i].number);
        if (call)
            rows[i].outcome = call->outcome;
        AT_TRY(at_call_rows_write(&trace->rows, &rows[i]));
    }
    trace->waiting.count -= count;
    if (trace->waiting.count)
        memmove(rows, rows + count, trace->waiting.count * sizeof(*rows));
    return NULL;
}

static int compare_numbers(const void *left, const void *right)
{
    return AT_COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static void end_row(struct call_trace *trace, const struct at_call_event *event)
{
    if (!event->has_ended || !trace->waiting.count)
        return;
    struct at_call_row *row = bsearch(event->mark, trace->waiting.items, trace->waiting.count,
                                      sizeof(*row), compare_numbers);
    if (row)
        row->outcome = outcome_of(event);
}

static struct at_error *list(void *context, const struct at_call_event *event)
{
    struct call_trace *trace = context;
    if (!is_kept(trace, event))
        return NULL;
    if (event->type == AT_CALL_LEAVE) {
        end_row(trace, event);
        return NULL;
    }
    struct at_call_row row = begin_row(trace, event);
    struct unit_rows *unit = at_map_get(&trace->units, &event->thread->unit);
    AT_TRY_ALLOC(unit);
    if (trace->last && unit->left-- > trace->last)
        return NULL;
    AT_TRY_ALLOC(at_vector_push(&trace->waiting, row));
    return trace->last || trace->waiting.count < 2 * (size_t)WAIT ? NULL : release(trace, WAIT);
}

static int compare_by_cpu(const void *left, const void *right)
{
    const struct at_call_row *a = left, *b = right;
    return AT_COMPARE(a->thread.who.cpu, b->thread.who.cpu)
               ?: AT_COMPARE(a->thread.unit, b->thread.unit)
                      ?: AT_COMPARE(a->number, b->number);
}

struct at_error *at_call_trace_write(struct at_session *session, const char *fields, uint64_t last,
                                     const struct at_output *output,
                                     struct at_pass_account *ret_account)
{
    AT_AUTO(at_call_survey_destroyp) struct at_call_survey *survey = NULL;
    AT_TRY(at_call_survey_create(session, &survey));
    AT_AUTO(call_trace_deinit)
    struct call_trace trace = {session->options.filter, last,
                               .long_calls = AT_MAP_INIT(uint64_t, struct long_call),
                               .units = AT_MAP_INIT(const struct at_unit *, struct unit_rows)};
    struct at_call_totals totals;
    AT_TRY(at_calls_follow(survey, (struct at_call_listener){foresee, &trace}, &totals, NULL));
    AT_TRY(at_call_rows_init(&trace.rows, output, fields, &totals, &trace.extremes,
                             at_session_times_in_ticks(session)));
    trace.count = 0;
    AT_TRY(at_calls_follow(survey, (struct at_call_listener){list, &trace}, &totals, ret_account));
    if (last)
        at_vector_sort(&trace.waiting, compare_by_cpu);
    AT_TRY(release(&trace, trace.waiting.count));
    return at_call_rows_finish(&trace.rows);
}
