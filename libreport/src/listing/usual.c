#include "listing/usual.h"

static void append_for_scripts(struct at_buffer *list, const struct at_session *session,
                               const struct at_decode_request *request)
{
    const struct at_itrace *itrace = &request->itrace;
    at_buffer_text(list, "time,ticks,cpu,pid,tid,comm,el");
    if (itrace->events || request->instructions)
        at_buffer_text(list, ",event");
    if (at_session_gives(session, AT_GIVES_PATH))
        at_buffer_text(list, ",buffer,trace_id,ip,dso,address,symbol,offset,file,line,op,retired,"
                             "target,target_symbol,flags,kind,cycles");
    else
        at_buffer_text(list, ",ip,dso,address,symbol,offset,file,line,op,retired,target,"
                             "previous_target,flags,kind,events,latency,issue_latency,"
                             "translation_latency,data_address,physical_address,source");
    if (request->instructions)
        at_buffer_text(list, ",exception,instruction,source_text");
    if (itrace->call_chain || (request->instructions && request->last))
        at_buffer_text(list, ",callchain,callers");
    if (itrace->branch_stack)
        at_buffer_text(list, ",branch_stack");
}

/* What the capture can say of when and where a row ran. */
struct context {
    bool has_time, has_ticks, has_cpu, has_names, has_thread;
};

static struct context context_of(const struct at_capture *capture)
{
    const int32_t *tids;
    bool has_names = at_history_thread_ids(capture->history, &tids);
    bool has_units = capture->units.count;
    struct context context = {capture->clock.known, !has_units, false, has_names,
                              has_names || !has_units};
    at_vector_for_each (stream, &capture->streams)
        context.has_cpu |= stream->cpu != AT_NONE;
    at_vector_for_each (unit, &capture->units) {
        context.has_time &= unit->ticks_convert;
        context.has_ticks |= at_unit_has_timestamps(&unit->config);
        context.has_cpu |= unit->cpu != AT_NONE;
        context.has_thread |= at_unit_thread_field(&unit->config) != AT_THREAD_NOWHERE;
    }
    return context;
}

static void append_context(struct at_buffer *list, const struct at_capture *capture)
{
    struct context context = context_of(capture);
    if (context.has_ticks)
        at_buffer_text(list, context.has_time ? "time," : "ticks,");
    if (context.has_cpu)
        at_buffer_text(list, "cpu,");
    else if (capture->units.count > 1)
        at_buffer_text(list, "trace_id,");
    if (context.has_names)
        at_buffer_text(list, "comm,");
    if (context.has_thread)
        at_buffer_text(list, "tid,");
}

/* In a memory dump, the location is the address. */
static bool has_any_file(const struct at_session *session)
{
    at_vector_for_each (binary, &session->binaries) {
        if (binary->image)
            return true;
    }
    return false;
}

static void append_for_people(struct at_buffer *list, const struct at_session *session,
                              const struct at_decode_request *request)
{
    const struct at_itrace *itrace = &request->itrace;
    append_context(list, session->capture);
    if (request->instructions) {
        at_buffer_text(list, has_any_file(session) ? "address," : "");
        at_buffer_text(list, "location,instruction");
        return;
    }
    bool has_path = at_session_gives(session, AT_GIVES_PATH);
    if (__builtin_popcount(itrace->events) > 1)
        at_buffer_text(list, "event,");
    at_buffer_text(list, has_path ? "action,location" : "op,location");
    if (request->last)
        at_buffer_text(list, ",source_line");
    at_buffer_text(list, has_path ? ",target_location" : ",latency,outcome");
    if (itrace->call_chain)
        at_buffer_text(list, ",callers");
    if (itrace->branch_stack)
        at_buffer_text(list, ",branch_stack");
}

void at_append_usual_fields(struct at_buffer *list, const struct at_session *session,
                            const struct at_decode_request *request, bool for_people)
{
    if (request->ranges)
        at_buffer_text(list, "buffer,trace_id,start,end,instructions,taken");
    else if (for_people)
        append_for_people(list, session, request);
    else
        append_for_scripts(list, session, request);
}
