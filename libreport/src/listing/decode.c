/*
 * `decode`: one line for each sample. Workers format most listings side by side. With --last or
 * --insn-trace they only hold the samples, and a printer formats those that are shown.
 */
#include "listing/ending.h"
#include "listing/fit.h"
#include "listing/tail.h"
#include "listing/usual.h"
#include "report/numbers.h"

/* How much of each source's trace --last decodes in full at first, and how that grows. */
enum {
    LEAST_TAIL_BYTES = 2048,
    TAIL_BYTES_PER_ROW = 8,
    TAIL_GROWTH = 32,
};

struct decoder {
    const struct at_decode_request *request;
    bool is_usual_text; /* people read it, and did not list its fields themselves */
    struct at_code_texts texts;
    struct at_line_layout layout;
    struct at_printer printer;
    struct at_instruction_rows instructions;
    struct at_tail tail;
};

static void decoder_deinit(struct decoder *decoder)
{
    at_tail_deinit(&decoder->tail);
    at_instruction_rows_deinit(&decoder->instructions);
    at_printer_deinit(&decoder->printer);
    at_lines_deinit(&decoder->layout.lines);
    at_code_texts_deinit(&decoder->texts);
}

static struct at_error *note_site(void *context, unsigned worker, const struct at_sample *sample,
                                  const void **ret)
{
    const struct decoder *decoder = context;
    return at_layout_note_site(&decoder->layout, &decoder->layout.lines.workers[worker], sample,
                               ret);
}

static struct at_error *format_sample(void *context, unsigned worker,
                                      const struct at_sample *sample)
{
    const struct decoder *decoder = context;
    at_layout_append(&decoder->layout, &decoder->layout.lines.workers[worker], sample);
    return NULL;
}

static struct at_error *write_lines(void *context, unsigned worker)
{
    struct decoder *decoder = context;
    return at_lines_flush(&decoder->layout.lines, worker);
}

static struct at_error *hold_sample(void *context, unsigned worker, const struct at_sample *sample)
{
    const struct decoder *decoder = context;
    if (!decoder->request->instructions || at_instruction_rows_need(sample))
        at_held_append(&decoder->layout.lines.workers[worker].held, sample);
    return NULL;
}

static struct at_error *show(struct decoder *decoder, struct at_sample *sample, uint64_t skipped)
{
    if (decoder->request->instructions)
        return at_instruction_rows_show(&decoder->instructions, sample, skipped);
    return at_printer_row(&decoder->printer, sample);
}

static struct at_error *take_held(void *context, unsigned worker)
{
    struct decoder *decoder = context;
    struct at_buffer *list = &decoder->layout.lines.workers[worker].held;
    AT_TRY(at_buffer_check(list));
    struct at_held *held;
    for (size_t offset = 0; (held = at_held_next(list, &offset));) {
        bool is_shown = true;
        if (decoder->request->instructions)
            AT_TRY(at_instruction_rows_admit(&decoder->instructions, held, &is_shown));
        if (held->sample.is_skip)
            AT_TRY(at_tail_skip(&decoder->tail, &held->sample));
        else if (is_shown && decoder->tail.length)
            AT_TRY(at_tail_add(&decoder->tail, held));
        else if (is_shown)
            AT_TRY(show(decoder, &held->sample, 0));
    }
    list->size = 0;
    return at_lines_flush(&decoder->layout.lines, 0);
}

/* `lengths` are as at_fields_fit takes them. */
static struct at_error *begin_lines(struct decoder *decoder, const size_t *lengths)
{
    struct at_line_layout *layout = &decoder->layout;
    const struct at_output *output = layout->lines.output;
    if (decoder->is_usual_text && !lengths)
        at_fields_estimate(&layout->fields, layout->session);
    if (decoder->is_usual_text)
        at_fields_fit(&layout->fields, lengths, output->width);
    if (decoder->is_usual_text && !output->width && at_fields_are_bounded(&layout->fields))
        layout->limit = AT_PIPED_WIDTH;
    at_layout_plan(layout);
    /* Fields that were picked for a pipe are for another program, which titles would hinder. */
    bool has_titles =
        decoder->is_usual_text || output->width || at_output_serves(output, AT_FOR_SCRIPTS);
    return has_titles ? at_lines_write_header(&layout->lines) : NULL;
}

/* Gives the sample of the last row. */
static struct at_error *show_source(struct decoder *decoder, const struct at_tail_source *source,
                                    const struct at_sample **ret_last)
{
    uint64_t skipped = source->rows - AT_MIN(source->rows, decoder->tail.length);
    decoder->instructions.line_site = NULL;
    struct at_held *held;
    for (size_t offset = 0; (held = at_held_next(&source->samples, &offset)); skipped = 0) {
        AT_TRY(show(decoder, &held->sample, skipped));
        if (held->rows)
            *ret_last = &held->sample;
    }
    return NULL;
}

static struct at_error *measure_tail(struct decoder *decoder, size_t *lengths)
{
    at_layout_plan(&decoder->layout);
    decoder->printer.lengths = lengths;
    const struct at_sample *last;
    at_map_for_each (const struct at_tail_source, source, &decoder->tail.sources)
        AT_TRY(show_source(decoder, source, &last));
    decoder->printer.lengths = NULL;
    return NULL;
}

static struct at_error *write_tail(struct decoder *decoder)
{
    at_tail_finish(&decoder->tail);
    size_t lengths[AT_MOST_COLUMNS] = {0};
    if (decoder->is_usual_text)
        AT_TRY(measure_tail(decoder, lengths));
    AT_TRY(begin_lines(decoder, lengths));
    at_map_for_each (const struct at_tail_source, source, &decoder->tail.sources) {
        if (decoder->instructions.has_remarks && source != decoder->tail.sources.entries)
            at_buffer_char(&decoder->printer.lines->text, '\n');
        const struct at_sample *last = NULL;
        AT_TRY(show_source(decoder, source, &last));
        if (decoder->instructions.has_remarks && last)
            AT_TRY(at_ending_append(&decoder->instructions, last));
    }
    return at_lines_flush(&decoder->layout.lines, 0);
}

struct at_error *at_decode_check_fields(const char *fields)
{
    struct at_fields parsed;
    return at_fields_parse(fields, "ip,time", &parsed);
}

static struct at_error *check_request(const struct at_session *session,
                                      const struct at_decode_request *request)
{
    if (at_session_gives(session, AT_GIVES_PATH) || !(request->ranges || request->instructions))
        return NULL;
    struct at_error *error =
        at_error_create("%s: %s samples single operations, so it has no %s", session->capture->name,
                        session->source->title, request->ranges ? "ranges" : "path to follow");
    return at_error_with_hint(error, "%s, or record with `perf record -e cs_etm//u`",
                              request->ranges ? "leave out --ranges"
                                              : "use -F +instruction in place of --insn-trace");
}

static struct at_error *choose_fields(struct decoder *decoder, const struct at_output *output)
{
    const struct at_decode_request *request = decoder->request;
    struct at_fields *fields = &decoder->layout.fields;
    bool for_people = at_output_serves(output, AT_FOR_PEOPLE);
    decoder->is_usual_text = for_people && at_fields_start_as_usual(request->fields);
    AT_AUTO(at_buffer_deinit) struct at_buffer usual = {0};
    at_append_usual_fields(&usual, decoder->layout.session, request, for_people);
    AT_TRY(at_buffer_check(&usual));
    AT_TRY(at_fields_parse(request->fields, at_buffer_string(&usual), fields));
    if (!fields->count)
        return at_error_with_hint(at_error_create("no field is left to show"), "name one with -F");
    return NULL;
}

static struct at_stream_request request_for_fields(const struct decoder *decoder)
{
    const struct at_fields *fields = &decoder->layout.fields;
    struct at_stream_request wanted = {.itrace = decoder->request->itrace,
                                       .ranges = decoder->request->ranges};
    for (size_t i = 0; i < fields->count; i++)
        wanted.detail = AT_MAX(wanted.detail, fields->items[i].detail);
    wanted.target_sites =
        at_fields_find(fields, "target_symbol") || at_fields_find(fields, "target_location");
    return wanted;
}

static void prepare_instructions(struct decoder *decoder, struct at_stream_request *wanted)
{
    const struct at_fields *fields = &decoder->layout.fields;
    bool has_remarks = decoder->is_usual_text && at_fields_find(fields, "instruction");
    at_instruction_rows_init(&decoder->instructions, &decoder->printer, has_remarks);
    at_instruction_rows_request(wanted);
    wanted->detail = AT_MAX(wanted->detail, has_remarks ? AT_DETAIL_LINE : AT_DETAIL_FUNCTION);
    if ((has_remarks && decoder->request->last) || at_fields_find(fields, "callers") ||
        at_fields_find(fields, "callchain"))
        wanted->itrace.call_chain = AT_ENDING_CALLERS;
}

/* The product, or 0, which asks for the whole trace, if that is too large. */
static uint64_t multiply_tail(uint64_t bytes, uint64_t factor)
{
    uint64_t product;
    return __builtin_mul_overflow(bytes, factor, &product) ? 0 : product;
}

/* Filters and gaps can put the last rows anywhere, so this looks further back until it has them. */
static struct at_error *find_tail(struct decoder *decoder, struct at_session *session,
                                  struct at_stream_request *wanted,
                                  const struct at_sample_sink *sink,
                                  struct at_pass_account *ret_account)
{
    uint64_t bytes = multiply_tail(decoder->request->last, TAIL_BYTES_PER_ROW);
    wanted->tail_bytes = bytes ? AT_MAX(bytes, LEAST_TAIL_BYTES) : 0;
    for (;;) {
        AT_TRY(at_session_stream(session, wanted, sink, ret_account));
        if (at_tail_is_whole(&decoder->tail))
            return NULL;
        wanted->tail_bytes = multiply_tail(wanted->tail_bytes, TAIL_GROWTH);
        at_tail_deinit(&decoder->tail);
        at_map_deinit(&decoder->instructions.paths);
        at_pass_account_deinit(ret_account);
    }
}

void at_decode_check_end(const struct at_session *session, const struct at_pass_account *account,
                         struct at_warnings *warnings)
{
    const char *hint = "the other warnings give the cause of the gap, and how to avoid it";
    if (account->lost_ends)
        at_warn(
            warnings, "lost-end", hint,
            "the trace of %zu source%s ends in a gap, so the last rows are not the last that ran",
            account->lost_ends, at_plural(account->lost_ends));
    else if (session->capture->recording.incomplete)
        at_warn(warnings, "lost-end", hint,
                "the capture is incomplete, so the last rows may not be the last that ran");
}

static struct at_error *list_samples(struct decoder *decoder, struct at_session *session,
                                     struct at_pass_account *ret_account)
{
    const struct at_decode_request *request = decoder->request;
    struct at_stream_request wanted = request_for_fields(decoder);
    struct at_sample_sink sink = {format_sample, write_lines, decoder, note_site};
    if (request->instructions)
        prepare_instructions(decoder, &wanted);
    if (request->instructions || request->last) {
        at_printer_init(&decoder->printer, session, &decoder->layout, wanted.detail);
        wanted.detail = AT_MIN(wanted.detail, AT_DETAIL_FUNCTION);
        sink = (struct at_sample_sink){hold_sample, take_held, decoder, NULL};
    }
    if (!request->last) {
        AT_TRY(begin_lines(decoder, NULL));
        return at_session_stream(session, &wanted, &sink, ret_account);
    }
    AT_TRY(find_tail(decoder, session, &wanted, &sink, ret_account));
    at_decode_check_end(session, ret_account, request->warnings);
    return write_tail(decoder);
}

struct at_error *at_decode_write(struct at_session *session,
                                 const struct at_decode_request *request,
                                 const struct at_output *output,
                                 struct at_pass_account *ret_account)
{
    AT_TRY(check_request(session, request));
    AT_AUTO(decoder_deinit)
    struct decoder decoder = {request, .layout = {session, .texts = &decoder.texts}};
    at_code_texts_init(&decoder.texts, session);
    at_tail_init(&decoder.tail, request->last);
    AT_TRY(choose_fields(&decoder, output));
    AT_TRY(at_lines_init(&decoder.layout.lines, output, session->options.threads));
    AT_TRY(list_samples(&decoder, session, ret_account));
    return at_code_texts_finish(&decoder.texts, request->warnings);
}
