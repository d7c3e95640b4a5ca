#include "listing/call_rows.h"

#include <inttypes.h>

#include "report/call_trace.h"
#include "report/numbers.h"
#include "sample/stream.h"
#include "support/choice.h"
#include "support/short_names.h"

enum {
    INDENT = 2,
    LONGEST_CALL = 64, /* with its indent, which leaves room for a remark and the other fields */
    SHORTEST_CALL = 24,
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

static struct at_value get_call(const struct at_cell_ref *cell)
{
    const struct at_call_row *row = row_of(cell);
    if (!row->function)
        return at_text("[gap]");
    struct at_buffer *text = cell->scratch;
    at_buffer_fill(text, ' ', INDENT * AT_MIN(row->depth, DEEPEST_INDENT));
    if (row->depth > DEEPEST_INDENT)
        at_buffer_printf(text, "%zu: ", row->depth);
    size_t room = LONGEST_CALL - AT_MIN(text->size, LONGEST_CALL - SHORTEST_CALL);
    at_append_short_name(text, row->function->label, room);
    if (!row->function->site.function && row->address)
        at_buffer_printf(text, " 0x%" PRIx64, row->address);
    at_buffer_text(text, remark_on(row));
    if (row->is_cut && !row->depth)
        at_buffer_text(text, "  < " AT_CUT_LABEL);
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

static void add_field(struct at_call_rows *rows, const struct field *field)
{
    if (at_columns_find(rows->columns.items, field->column.name))
        return;
    at_columns_add(&rows->columns, field->column)->context = rows;
    at_lines_add_field(&rows->lines, field->column.name)->width = field->width;
}

static bool is_for_reader(const struct at_call_rows *rows, const struct field *field)
{
    return !field->column.only || at_output_serves(rows->lines.output, field->column.only);
}

static void add_usual_fields(struct at_call_rows *rows, const struct at_call_totals *totals)
{
    unsigned has = totals->has_cycles ? CYCLES : 0;
    if (totals->has_time)
        has |= rows->in_ticks ? TICKS : NANOSECONDS;
    bool for_scripts = at_output_serves(rows->lines.output, AT_FOR_SCRIPTS);
    for (const struct field *field = fields; field < fields + AT_COUNT(fields); field++) {
        if (is_for_reader(rows, field) && (for_scripts || !(field->column.needs & ~has)))
            add_field(rows, field);
    }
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
        if (rows)
            add_field(rows, &fields[index + (has_twin && !is_for_reader(rows, &fields[index]))]);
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
                                   bool in_ticks)
{
    AT_TRY(at_lines_init(&rows->lines, output, 1));
    rows->in_ticks = in_ticks;
    if (list)
        AT_TRY(add_listed_fields(rows, list));
    else
        add_usual_fields(rows, totals);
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
