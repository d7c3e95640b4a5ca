#include "listing/instructions.h"

#include "listing/code_fields.h"
#include "support/text.h"

void at_instruction_rows_init(struct at_instruction_rows *rows, struct at_printer *printer,
                              bool has_remarks)
{
    *rows = (struct at_instruction_rows){
        printer, has_remarks, .paths = AT_MAP_INIT(struct at_row_origin, struct at_path_state)};
}

void at_instruction_rows_deinit(struct at_instruction_rows *rows)
{
    at_map_deinit(&rows->paths);
    at_buffer_deinit(&rows->scratch);
}

/* A range can run on into another function, so the filters are applied to each instruction. */
void at_instruction_rows_request(struct at_stream_request *request)
{
    request->ranges = true;
    request->keeps_all_code = true;
    request->itrace.events = 1U << AT_EVENT_BRANCH;
}

static bool is_range(const struct at_sample *sample)
{
    return sample->event == AT_EVENT_NONE;
}

/* Whether the trace gives an address for which there is no code. */
static bool is_dead_end(const struct at_sample *sample)
{
    bool is_bare_mark = !sample->kind && !sample->range.times && sample->has_ip;
    return sample->flags & AT_FLAG_TRACE_END && (sample->has_target || is_bare_mark);
}

static bool leads_to_gap(const struct at_sample *sample)
{
    return sample->flags & AT_FLAG_TRACE_END && !is_dead_end(sample);
}

bool at_instruction_rows_need(const struct at_sample *sample)
{
    return is_range(sample) || sample->exception || sample->is_skip ||
           sample->flags & (AT_FLAG_TRACE_BEGIN | AT_FLAG_TRACE_END);
}

/* The row of one instruction of a range. Only the last has the range's branch and cycles. */
struct cursor {
    const struct at_session *session;
    const struct at_sample *range;
    struct at_code_point code; /* only for T32, whose instructions differ in size */
    uint32_t index;
    struct at_sample row;
};

static void describe_row(struct cursor *cursor)
{
    const struct at_sample *range = cursor->range;
    struct at_sample *row = &cursor->row;
    bool is_last = cursor->index + 1 == range->range.instructions;
    row->kind = is_last ? range->kind : AT_KIND_NONE;
    row->flags = is_last ? range->flags & ~(uint32_t)AT_FLAG_TRACE_BEGIN : 0;
    row->flags |= cursor->index ? 0 : range->flags & AT_FLAG_TRACE_BEGIN;
    row->has_target = is_last && range->has_target;
    row->target_site = is_last ? range->target_site : NULL;
    row->has_cycles = is_last && range->has_cycles;
    row->range.times = is_last && range->kind;
}

static void start_cursor(struct cursor *cursor, const struct at_session *session,
                         const struct at_sample *range)
{
    *cursor = (struct cursor){session, range, .row = *range};
    cursor->row.event = AT_EVENT_INSTRUCTIONS;
    describe_row(cursor);
}

static bool has_row(const struct cursor *cursor)
{
    return cursor->index < cursor->range->range.instructions;
}

static void advance(struct cursor *cursor)
{
    enum at_isa isa = cursor->range->range.isa;
    if (isa == AT_ISA_T32 && !cursor->code.after)
        cursor->code = at_session_code(cursor->session, cursor->row.place, cursor->row.ip);
    cursor->code.isa = isa;
    uint32_t size = at_code_size(&cursor->code);
    if (size <= cursor->code.after)
        cursor->code = at_code_move(cursor->code, size);
    else
        cursor->code.after = 0;
    cursor->row.ip += size;
    cursor->row.place.offset += size;
    cursor->index++;
    describe_row(cursor);
}

static struct at_error *count_rows(struct at_printer *printer, const struct at_sample *range,
                                   uint64_t *ret)
{
    *ret = range->range.instructions;
    if (!at_filter_has_code(printer->session->options.filter))
        return NULL;
    struct cursor cursor;
    for (start_cursor(&cursor, printer->session, range); has_row(&cursor); advance(&cursor)) {
        const struct at_site *site;
        AT_TRY(at_printer_site(printer, cursor.row.place, &site));
        *ret -= !site->selected;
    }
    return NULL;
}

static void follow_fault(struct at_path_state *path, const struct at_sample *sample)
{
    if (is_range(sample)) {
        path->since_fault += sample->range.instructions;
    } else if (at_exception_is_fault(sample->exception) ||
               sample->exception == AT_EXCEPTION_SERROR) {
        path->fault = *sample;
        path->since_fault = 0;
    }
}

struct at_error *at_instruction_rows_admit(struct at_instruction_rows *rows, struct at_held *held,
                                           bool *ret_shown)
{
    struct at_sample *sample = &held->sample;
    struct at_row_origin origin = at_row_origin_of(sample);
    struct at_path_state *path = at_map_get(&rows->paths, &origin);
    AT_TRY_ALLOC(path);
    if (sample->is_skip) {
        path->since_fault += sample->skipped_instructions;
        return NULL;
    }
    follow_fault(path, sample);
    path->is_cut_short = leads_to_gap(sample);
    if (!is_range(sample) && !sample->exception) {
        *ret_shown = false;
        if (path->is_cut_short)
            return NULL;
        /* Missing code can hold many addresses in a row, and the first stands for them all. */
        *ret_shown = rows->has_remarks && is_dead_end(sample) && path->is_shown;
        held->rows = 0;
        path->is_shown = false;
        path->resumes = true;
        return NULL;
    }
    held->rows = sample->site->selected;
    if (is_range(sample))
        AT_TRY(count_rows(rows->printer, sample, &held->rows));
    if (path->resumes && path->has_rows)
        sample->flags |= AT_FLAG_TRACE_BEGIN;
    *ret_shown = held->rows;
    path->has_rows |= *ret_shown;
    path->is_shown = *ret_shown && !is_dead_end(sample);
    path->resumes = false;
    return NULL;
}

static struct at_buffer *empty_scratch(struct at_instruction_rows *rows)
{
    rows->scratch.size = 0;
    return &rows->scratch;
}

static void remark_on_line(struct at_instruction_rows *rows, const struct at_site *site)
{
    const struct at_site *before = rows->line_site;
    rows->line_site = site;
    if (!site->file || !site->line ||
        (before && before->line == site->line && at_compare_strings(before->file, site->file) == 0))
        return;
    struct at_buffer *line = empty_scratch(rows);
    at_append_source_line(line, site->file, site->line);
    const char *text =
        at_code_texts_line(rows->printer->layout->texts, site->image, site->file, site->line);
    at_printer_remark(rows->printer, NULL,
                      (struct at_remark){at_buffer_string(line), text ?: "", AT_STYLE_BOLD});
}

static void remark_on_exception(struct at_instruction_rows *rows, const struct at_sample *row)
{
    char name[AT_EXCEPTION_TEXT];
    const char *instruction = at_code_texts_instruction(rows->printer->layout->texts, row);
    struct at_buffer *text = empty_scratch(rows);
    at_buffer_printf(text, "[%s]%s%s", at_exception_name(row->exception, name),
                     instruction ? " " : "", instruction ?: "");
    enum at_style style = at_exception_is_fault(row->exception) ? AT_STYLE_BAD : AT_STYLE_DIM;
    at_printer_remark(rows->printer, row, (struct at_remark){NULL, at_buffer_string(text), style});
}

static struct at_error *remark_on_dead_end(struct at_instruction_rows *rows,
                                           const struct at_sample *sample)
{
    const struct at_site *site;
    AT_TRY(at_printer_site(rows->printer, sample->has_target ? sample->target_place : sample->place,
                           &site));
    struct at_buffer *location = empty_scratch(rows);
    at_append_location(location, site);
    at_printer_remark(rows->printer, NULL,
                      (struct at_remark){at_buffer_string(location),
                                         "(the path enters code that is not available)",
                                         AT_STYLE_DIM});
    return NULL;
}

static struct at_error *show_row(struct at_instruction_rows *rows, struct at_sample *row)
{
    if (!rows->has_remarks)
        return at_printer_row(rows->printer, row);
    if (row->flags & AT_FLAG_TRACE_BEGIN)
        at_printer_remark(rows->printer, NULL,
                          (struct at_remark){"...", "(a gap in the path)", AT_STYLE_DIM});
    if (!row->exception || at_exception_is_fault(row->exception))
        remark_on_line(rows, row->site);
    if (!row->exception)
        return at_printer_row(rows->printer, row);
    remark_on_exception(rows, row);
    return NULL;
}

static struct at_error *show_range(struct at_instruction_rows *rows, const struct at_sample *range,
                                   uint64_t skipped)
{
    struct cursor cursor;
    for (start_cursor(&cursor, rows->printer->session, range); has_row(&cursor); advance(&cursor)) {
        AT_TRY(at_printer_site(rows->printer, cursor.row.place, &cursor.row.site));
        if (cursor.row.site->selected && skipped)
            skipped--;
        else if (cursor.row.site->selected)
            AT_TRY(show_row(rows, &cursor.row));
    }
    return NULL;
}

struct at_error *at_instruction_rows_show(struct at_instruction_rows *rows,
                                          const struct at_sample *sample, uint64_t skipped)
{
    if (is_range(sample))
        AT_TRY(show_range(rows, sample, skipped));
    if (sample->exception) {
        struct at_sample row = *sample;
        AT_TRY(at_printer_site(rows->printer, row.place, &row.site));
        AT_TRY(show_row(rows, &row));
    }
    if (rows->has_remarks && is_dead_end(sample))
        AT_TRY(remark_on_dead_end(rows, sample));
    return at_buffer_check(&rows->scratch);
}
