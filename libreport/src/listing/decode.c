/* `decode`: one line for each sample. */
#include "listing/layout.h"
#include "listing/tail.h"

struct decoder {
    struct at_line_layout layout;
    struct at_tail tail;
};

static struct at_error *note_site(void *context, unsigned worker, const struct at_sample *sample,
                                  const void **ret)
{
    const struct decoder *decoder = context;
    return at_layout_note_site(&decoder->layout, &decoder->layout.lines.workers[worker], sample,
                               ret);
}

static struct at_error *add_sample(void *context, unsigned worker, const struct at_sample *sample)
{
    const struct decoder *decoder = context;
    at_layout_append(&decoder->layout, &decoder->layout.lines.workers[worker], sample);
    if (decoder->tail.length)
        at_tail_mark(&decoder->layout.lines.workers[worker], sample);
    return NULL;
}

static struct at_error *flush(void *context, unsigned worker)
{
    struct decoder *decoder = context;
    return decoder->tail.length
               ? at_tail_take(&decoder->tail, &decoder->layout.lines.workers[worker])
               : at_lines_flush(&decoder->layout.lines, worker);
}

static const char *usual_details(const struct at_session *session, bool text)
{
    if (at_session_gives(session, AT_GIVES_PATH))
        return text ? ",flags,ip,symbol,offset,target,target_symbol,dso"
                    : ",buffer,trace_id,ip,dso,address,symbol,offset,file,line,op,retired,target,"
                      "target_symbol,flags,kind,cycles";
    return text ? ",op,flags,ip,symbol,offset,target,latency,dso,events"
                : ",ip,dso,address,symbol,offset,file,line,op,retired,target,previous_target,flags,"
                  "kind,events,latency,issue_latency,translation_latency,data_address,"
                  "physical_address,source";
}

static void append_usual_fields(struct at_buffer *list, const struct at_session *session,
                                const struct at_decode_request *request, bool text)
{
    const struct at_capture *capture = session->capture;
    const struct at_itrace *itrace = &request->itrace;
    if (request->ranges) {
        at_buffer_text(list, "buffer,trace_id,start,end,instructions,taken");
        return;
    }
    bool timed = capture->clock.known;
    at_vector_for_each (unit, &capture->units)
        timed &= unit->ticks_convert;
    if (text)
        at_buffer_text(list, timed ? "time,cpu,comm,tid" : "ticks,cpu,comm,tid");
    else
        at_buffer_text(list, "time,ticks,cpu,pid,tid,comm,el");
    if (itrace->events)
        at_buffer_text(list, ",event");
    at_buffer_text(list, usual_details(session, text));
    if (text && request->last)
        at_buffer_text(list, ",file,line");
    if (itrace->call_chain)
        at_buffer_text(list, text ? ",callers" : ",callchain,callers");
    if (itrace->branch_stack)
        at_buffer_text(list, ",branch_stack");
}

struct at_error *at_decode_check_fields(const char *fields)
{
    struct at_fields parsed;
    return at_fields_parse(fields, "ip,time", &parsed);
}

static void decoder_deinit(struct decoder *decoder)
{
    at_lines_deinit(&decoder->layout.lines);
    at_tail_deinit(&decoder->tail);
}

struct at_error *at_decode_write(struct at_session *session,
                                 const struct at_decode_request *request,
                                 const struct at_output *output,
                                 struct at_pass_account *ret_account)
{
    const struct at_capture *capture = session->capture;
    if (request->ranges && !at_session_gives(session, AT_GIVES_PATH))
        return at_error_with_hint(
            at_error_create("%s: %s samples single operations, so it has no ranges", capture->name,
                            session->source->title),
            "leave out --ranges, or record with `perf record -e cs_etm//u`");
    AT_AUTO(decoder_deinit)
    struct decoder decoder = {.layout = {.session = session}};
    at_tail_init(&decoder.tail, request->last);
    AT_AUTO(at_buffer_deinit) struct at_buffer usual = {0};
    append_usual_fields(&usual, session, request, at_output_serves(output, AT_FOR_PEOPLE));
    AT_TRY(at_buffer_check(&usual));
    AT_TRY(at_fields_parse(request->fields, at_buffer_string(&usual), &decoder.layout.fields));
    if (!decoder.layout.fields.count)
        return at_error_with_hint(at_error_create("no field is left to show"), "name one with -F");

    struct at_stream_request wanted = {.itrace = request->itrace, .ranges = request->ranges};
    for (size_t i = 0; i < decoder.layout.fields.count; i++) {
        wanted.detail = AT_MAX(wanted.detail, decoder.layout.fields.items[i]->detail);
        wanted.target_sites |=
            strcmp(decoder.layout.fields.items[i]->column.name, "target_symbol") == 0;
    }
    AT_TRY(at_lines_init(&decoder.layout.lines, output, session->options.threads));
    at_layout_plan(&decoder.layout);
    AT_TRY(at_lines_write_header(&decoder.layout.lines));
    AT_TRY(at_session_stream(session, &wanted,
                             &(struct at_sample_sink){add_sample, flush, &decoder, note_site},
                             ret_account));
    return at_tail_write(&decoder.tail, output);
}
