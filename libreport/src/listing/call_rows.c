#include "listing/call_rows.h"

#include <inttypes.h>
#include <stdio.h>

#include "report/call_trace.h"
#include "report/numbers.h"
#include "sample/stream.h"
#include "support/choice.h"
#include "support/short_names.h"
#include "write/digits.h"

enum {
    INDENT = 2,
    LONGEST_CALL = 64, /* in a pipe, with its indent but without its remark */
    SHORTEST_CALL = 24,
    AFTER_INDENT = 32,   /* for a depth, a short name and a remark */
    READABLE_CALL = 44,  /* a terminal leaves out other fields until calls have this much */
    ROOMY_CALL = 64,     /* with less, a level is indented by one space */
    DEEPEST_INDENT = 32, /* levels; deeper calls show their depth as a number */
};

/* What a field needs the trace to have, if people are to be shown it. */
enum need {
    NANOSECONDS = 1 << 0,
    TICKS = 1 << 1,
    CYCLES = 1 << 2,
};

static const struct at_call_row *row_of(const struct at_cell_ref *cell)
{
    return cell->row;
}

static bool is_in_unit(const struct at_cell_ref *cell)
{
    const struct at_call_rows *rows = cell->column->context;
    return cell->column->needs & (rows->in_ticks ? TICKS : NANOSECONDS);
}

static struct at_value get_timestamp(const struct at_cell_ref *cell)
{
    uint64_t timestamp = row_of(cell)->thread.timestamp;
    enum at_type type = cell->column->needs == TICKS ? AT_TYPE_COUNT : AT_TYPE_TIME;
    return at_number_if(timestamp && is_in_unit(cell), type, timestamp);
}

static struct at_value get_duration(const struct at_cell_ref *cell)
{
    const struct at_call_outcome *outcome = &row_of(cell)->outcome;
    return at_count_if(outcome->measures & AT_HAS_TIME && is_in_unit(cell), outcome->cost.time);
}

/* The tilde says that it is an estimate. */
static struct at_value get_duration_text(const struct at_cell_ref *cell)
{
    struct at_value duration = get_duration(cell);
    if (duration.type == AT_TYPE_UNKNOWN)
        return duration;
    at_buffer_printf(cell->scratch, "~%s",
                     cell->column->needs == TICKS ? at_format_count(duration.number).text
                                                  : at_format_duration(duration.number).text);
    return at_text(at_buffer_string(cell->scratch));
}

static struct at_value get_instructions(const struct at_cell_ref *cell)
{
    const struct at_call_outcome *outcome = &row_of(cell)->outcome;
    return at_count_if(outcome->measures & AT_HAS_INSTRUCTIONS, outcome->cost.instructions);
}

static struct at_value get_cycles(const struct at_cell_ref *cell)
{
    const struct at_call_outcome *outcome = &row_of(cell)->outcome;
    return at_count_if(outcome->measures & AT_HAS_CYCLES, outcome->cost.cycles);
}

static struct at_value get_trace_id(const struct at_cell_ref *cell)
{
    return at_count(row_of(cell)->thread.unit->trace_id);
}

static struct at_value get_entry(const struct at_cell_ref *cell)
{
    static const char *const names[] = {[AT_ENTRY_CALL] = "call",
                                        [AT_ENTRY_OPEN] = "open",
                                        [AT_ENTRY_CONTINUED] = "continued",
                                        [AT_ENTRY_GAP] = "gap"};
    return at_text(names[row_of(cell)->entry]);
}

static struct at_value get_symbol(const struct at_cell_ref *cell)
{
    const struct at_symbol *symbol = row_of(cell)->function->site.function;
    return at_text(symbol ? symbol->name : NULL);
}

static struct at_value get_ip(const struct at_cell_ref *cell)
{
    return at_number_if(row_of(cell)->address, AT_TYPE_ADDRESS, row_of(cell)->address);
}

static struct at_value get_dso(const struct at_cell_ref *cell)
{
    return at_text(row_of(cell)->function->site.dso);
}

static struct at_value get_exception(const struct at_cell_ref *cell)
{
    const struct at_callee *function = row_of(cell)->function;
    char *text = at_buffer_reserve(cell->scratch, AT_EXCEPTION_TEXT);
    if (!function->is_exception || !text)
        return AT_UNKNOWN;
    return at_text(at_exception_name(function->exception ?: AT_EXCEPTION_OTHER, text));
}

static bool is_frame(const void *row)
{
    return ((const struct at_call_row *)row)->function;
}

static bool is_first_row(const void *row)
{
    return ((const struct at_call_row *)row)->entry <= AT_ENTRY_OPEN;
}

static const char *remark_on(const struct at_call_row *row)
{
    if (row->entry == AT_ENTRY_CONTINUED)
        return "  (continued)";
    if (row->entry == AT_ENTRY_OPEN)
        return "  (already open)";
    return row->outcome.has_ended ? "" : "  (no return seen)";
}

static void append_indent(struct at_buffer *text, size_t depth, size_t room)
{
    size_t indent = room < ROOMY_CALL ? 1 : INDENT;
    size_t deepest = AT_MIN(DEEPEST_INDENT, (room - AT_MIN(room, AFTER_INDENT)) / indent);
    at_buffer_fill(text, ' ', indent * AT_MIN(depth, deepest));
    if (depth > deepest)
        at_buffer_printf(text, "%zu: ", depth);
}

/* The name gives way to what follows it. */
static struct at_value get_call(const struct at_cell_ref *cell)
{
    const size_t shortest_name = 8;
    const struct at_call_rows *rows = cell->column->context;
    const struct at_call_row *row = row_of(cell);
    if (!row->function)
        return at_text("[gap]");
    char address[sizeof(" 0x") + 2 * sizeof(uint64_t)] = "";
    if (!row->function->site.function && row->address)
        snprintf(address, sizeof(address), " 0x%" PRIx64, row->address);
    const char *remark = remark_on(row),
               *cut = row->is_cut && !row->depth ? "  < " AT_CUT_LABEL : "";
    size_t tail = strlen(address) + strlen(remark) + strlen(cut);

    struct at_buffer *text = cell->scratch;
    append_indent(text, row->depth, rows->call_room);
    size_t end =
        AT_MAX(rows->call_room - AT_MIN(tail, rows->call_room), text->size + shortest_name);
    size_t room = end - text->size;
    if (!rows->lines.output->width || rows->call_room == SIZE_MAX)
        room = AT_MIN(room, LONGEST_CALL - AT_MIN(text->size, LONGEST_CALL - SHORTEST_CALL));
    at_append_short_name(text, row->function->label, room);
    at_buffer_clip(text, end);
    at_buffer_text(text, address);
    at_buffer_text(text, remark);
    at_buffer_text(text, cut);
    return at_text(at_buffer_string(text));
}

#define MEMBER(kind, member) AT_MEMBER(kind, struct at_call_row, member)

static const struct field {
    struct at_column column;
    int width;
} fields[] = {
    {{"time", .get = get_timestamp, .needs = NANOSECONDS}, 16},
    {{"ticks", .get = get_timestamp, .needs = TICKS}, 16},
    {{"cpu", MEMBER(COUNT, thread.who.cpu)}, 3},
    {{"trace_id", .get = get_trace_id, .only = AT_FOR_SCRIPTS}, 0},
    {{"pid", MEMBER(COUNT, thread.who.pid), .only = AT_FOR_SCRIPTS}, 0},
    {{"tid", MEMBER(COUNT, thread.who.tid)}, 7},
    {{"comm", MEMBER(TEXT, thread.who.comm), .only = AT_FOR_SCRIPTS}, 0},
    {{"depth", MEMBER(COUNT, depth), .applies = is_frame, .only = AT_FOR_SCRIPTS}, 0},
    {{"ip", .get = get_ip, .only = AT_FOR_SCRIPTS}, 0},
    {{"symbol", .get = get_symbol, .applies = is_frame, .only = AT_FOR_SCRIPTS}, 0},
    {{"dso", .get = get_dso, .applies = is_frame, .only = AT_FOR_SCRIPTS}, 0},
    {{"exception", .get = get_exception, .applies = is_frame, .only = AT_FOR_SCRIPTS}, 0},
    {{"entry", .get = get_entry, .only = AT_FOR_SCRIPTS}, 0},
    {{"ended", MEMBER(BOOL, outcome.has_ended), .applies = is_first_row, .only = AT_FOR_SCRIPTS},
     0},
    {{"callchain_cut", MEMBER(BOOL, is_cut), .applies = is_frame, .only = AT_FOR_SCRIPTS}, 0},
    {{"duration", .get = get_duration, .needs = NANOSECONDS, .only = AT_FOR_SCRIPTS}, 0},
    {{"duration", .get = get_duration_text, .needs = NANOSECONDS, .only = AT_FOR_PEOPLE}, 9},
    {{"duration_ticks", .get = get_duration, .needs = TICKS, .only = AT_FOR_SCRIPTS}, 0},
    {{"duration_ticks", .get = get_duration_text, .needs = TICKS, .only = AT_FOR_PEOPLE}, 14},
    {{"cycles", .get = get_cycles, .needs = CYCLES}, 10},
    {{"instructions", .get = get_instructions}, 12},
    {{"call", .get = get_call, .only = AT_FOR_PEOPLE}, 0},
};

static void add_field(struct at_call_rows *rows, const struct field *field, int width)
{
    if (at_columns_find(rows->columns.items, field->column.name))
        return;
    at_columns_add(&rows->columns, field->column)->context = rows;
    at_lines_add_field(&rows->lines, field->column.name)->width = width;
}

static bool is_for_reader(const struct at_call_rows *rows, const struct field *field)
{
    return !field->column.only || at_output_serves(rows->lines.output, field->column.only);
}

void at_call_extremes_add(struct at_call_extremes *extremes, const struct at_call_event *event)
{
    const struct at_who *who = &event->thread->who;
    if (!extremes->has_rows)
        *extremes = (struct at_call_extremes){true, .cpu = who->cpu, .tid = who->tid};
    extremes->has_cpus |= who->cpu != extremes->cpu;
    extremes->has_threads |= who->tid != extremes->tid;
    extremes->tid = AT_MAX(extremes->tid, who->tid);
    extremes->timestamp = AT_MAX(extremes->timestamp, event->thread->timestamp);
    if (event->type != AT_CALL_LEAVE)
        return;
    extremes->counted += (event->measures & AT_HAS_INSTRUCTIONS) != 0;
    extremes->timed += (event->measures & AT_HAS_TIME) != 0;
    struct at_cost *most = &extremes->cost;
    most->instructions = AT_MAX(most->instructions, event->whole.instructions);
    most->time = AT_MAX(most->time, event->whole.time);
    most->cycles = AT_MAX(most->cycles, event->whole.cycles);
}

static bool is_named(const struct field *field, const char *name)
{
    return strcmp(field->column.name, name) == 0;
}

/* Just enough for its title and its longest value. */
static int tight_width(const struct field *field, const struct at_call_extremes *extremes)
{
    size_t length = (size_t)field->width;
    if (is_named(field, "time"))
        length = at_decimal_length(extremes->timestamp / AT_NANOSECONDS) + strlen(".123456789");
    else if (is_named(field, "ticks"))
        length = at_decimal_length(extremes->timestamp);
    else if (is_named(field, "tid"))
        length = at_decimal_length((uint64_t)AT_MAX(extremes->tid, 0));
    else if (is_named(field, "cycles"))
        length = at_decimal_length(extremes->cost.cycles);
    else if (is_named(field, "duration_ticks"))
        length = strlen("~") + strlen(at_format_count(extremes->cost.time).text);
    else if (is_named(field, "instructions"))
        length = at_decimal_length(extremes->cost.instructions);
    return field->width ? (int)AT_MAX(length, strlen(field->column.name)) : 0;
}

/* The usual fields, in the table's order. */
struct choice {
    bool is_chosen[AT_COUNT(fields)];
    int widths[AT_COUNT(fields)];
};

/* Leaves a field out, if calls would be too narrow beside it. */
static void spare_field(struct choice *choice, const char *name, size_t limit)
{
    size_t total = READABLE_CALL;
    for (size_t i = 0; i < AT_COUNT(fields); i++)
        total += choice->is_chosen[i] && choice->widths[i] ? (size_t)choice->widths[i] + 1 : 0;
    for (size_t i = 0; i < AT_COUNT(fields) && total > limit; i++)
        choice->is_chosen[i] &= !is_named(&fields[i], name);
}

/* A field that is the same in every row goes first. Instructions stay unless most calls have a
 * time. */
static void fit_terminal(struct choice *choice, const struct at_call_extremes *extremes,
                         size_t limit)
{
    for (size_t i = 0; i < AT_COUNT(fields); i++)
        choice->widths[i] = tight_width(&fields[i], extremes);
    if (!extremes->has_threads)
        spare_field(choice, "tid", limit);
    if (!extremes->has_cpus || extremes->has_threads)
        spare_field(choice, "cpu", limit);
    spare_field(choice, "cycles", limit);
    if (extremes->timed > extremes->counted / 2)
        spare_field(choice, "instructions", limit);
    spare_field(choice, "time", limit);
    spare_field(choice, "ticks", limit);
}

static void add_usual_fields(struct at_call_rows *rows, const struct at_call_totals *totals,
                             const struct at_call_extremes *extremes)
{
    const struct at_output *output = rows->lines.output;
    unsigned has = totals->has_cycles ? CYCLES : 0;
    if (totals->has_time)
        has |= rows->in_ticks ? TICKS : NANOSECONDS;
    bool for_scripts = at_output_serves(output, AT_FOR_SCRIPTS);
    struct choice choice;
    for (size_t i = 0; i < AT_COUNT(fields); i++) {
        choice.is_chosen[i] =
            is_for_reader(rows, &fields[i]) && (for_scripts || !(fields[i].column.needs & ~has));
        choice.widths[i] = fields[i].width;
    }
    if (output->width && !for_scripts)
        fit_terminal(&choice, extremes, output->width);
    for (size_t i = 0; i < AT_COUNT(fields); i++) {
        if (choice.is_chosen[i])
            add_field(rows, &fields[i], choice.widths[i]);
    }
}

/* Calls, which are the last of the usual fields, have what the others leave of a line. */
static void make_room_for_calls(struct at_call_rows *rows)
{
    size_t limit = at_output_limit(rows->lines.output), taken = 0;
    for (size_t i = 0; i < rows->lines.field_count; i++)
        taken += rows->lines.fields[i].width ? (size_t)rows->lines.fields[i].width + 1 : 0;
    rows->call_room = AT_MAX(limit - AT_MIN(taken, limit), SHORTEST_CALL);
    struct at_line_field *call = &rows->lines.fields[rows->lines.field_count - 1];
    call->width = -(int)rows->call_room;
    call->cut = AT_CUT_END;
}

/* Of two fields with one name, the second is the one for people. `rows` may be NULL. */
static struct at_error *add_listed_fields(struct at_call_rows *rows, const char *list)
{
    const char *names[AT_COUNT(fields)] = {0};
    for (size_t i = 0; i < AT_COUNT(fields); i++) {
        if (!i || strcmp(fields[i].column.name, fields[i - 1].column.name) != 0)
            names[i] = fields[i].column.name;
    }
    do {
        size_t length = strcspn(list, ","), index;
        AT_TRY(at_choose(AT_CHOICES("field of --call-trace", names), list, length, &index));
        bool has_twin = index + 1 < AT_COUNT(fields) && !names[index + 1];
        if (rows) {
            index += has_twin && !is_for_reader(rows, &fields[index]);
            add_field(rows, &fields[index], fields[index].width);
        }
        list += length;
    } while (*list++);
    return NULL;
}

struct at_error *at_call_trace_check_fields(const char *list)
{
    return list ? add_listed_fields(NULL, list) : NULL;
}

struct at_error *at_call_rows_init(struct at_call_rows *rows, const struct at_output *output,
                                   const char *list, const struct at_call_totals *totals,
                                   const struct at_call_extremes *extremes, bool in_ticks)
{
    AT_TRY(at_lines_init(&rows->lines, output, 1));
    rows->in_ticks = in_ticks;
    rows->call_room = SIZE_MAX;
    if (list)
        AT_TRY(add_listed_fields(rows, list));
    else
        add_usual_fields(rows, totals, extremes);
    if (!list && !at_output_serves(output, AT_FOR_SCRIPTS))
        make_room_for_calls(rows);
    return at_lines_write_header(&rows->lines);
}

void at_call_rows_deinit(struct at_call_rows *rows)
{
    at_lines_deinit(&rows->lines);
}

struct at_error *at_call_rows_write(struct at_call_rows *rows, const struct at_call_row *row)
{
    const struct at_output *output = rows->lines.output;
    struct at_worker_lines *lines = rows->lines.workers;
    for (size_t i = 0, start = 0; i < rows->columns.count; i++) {
        struct at_value value = at_column_value(&rows->columns.items[i], row, &lines->scratch);
        output->format->field(&lines->text, &rows->lines.fields[i], value, &start);
    }
    at_buffer_text(&lines->text, output->format->line_end);
    return at_output_drain(output, &lines->text);
}

struct at_error *at_call_rows_finish(struct at_call_rows *rows)
{
    return at_lines_flush(&rows->lines, 0);
}
