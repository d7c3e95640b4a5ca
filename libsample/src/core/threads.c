#include "core/threads.h"

static void adopt(struct at_whose *whose, struct at_thread thread, enum at_attribution source)
{
    whose->who.pid = thread.pid;
    whose->who.tid = thread.tid;
    whose->who.comm = thread.comm;
    whose->source = source;
    whose->times = at_window_intersect(whose->times, thread.times);
}

/* Each source is tried while the process is unknown, since mappings go by process. */
static void attribute(struct at_whose *whose, const struct at_session *session, uint64_t time)
{
    const struct at_history *history = session->capture->history;
    const struct at_stream *stream = whose->stream;
    bool named = whose->context >= 0 && whose->context <= INT32_MAX && !session->foreign_contexts;
    if (named)
        adopt(whose, at_history_thread(history, (int32_t)whose->context, time), AT_FROM_CONTEXT);
    /* Only Linux's records show that Linux was traced, and so that thread 0 is its idle one. */
    const int32_t *tids;
    if (!session->capture->recording.event_names.count && !at_history_thread_ids(history, &tids))
        whose->who = (struct at_who){NULL, whose->who.cpu, AT_NONE, whose->who.tid, AT_NONE};
    if (whose->who.pid != AT_NONE)
        return;

    /* Without a time, switches cannot tell which of their threads it was. */
    if (stream->cpu != AT_NONE && time != AT_TIME_UNKNOWN) {
        struct at_thread running = at_history_running(history, stream->cpu, time);
        whose->times = at_window_intersect(whose->times, running.times);
        if (running.tid != AT_NONE && (!named || running.tid == whose->who.tid))
            adopt(whose, running, AT_FROM_SWITCH);
    }
    if (whose->source == AT_FROM_NOTHING && stream->tid != AT_NONE)
        adopt(whose, at_history_thread(history, stream->tid, time), AT_FROM_STREAM);
}

void at_whose_find(struct at_whose *whose, const struct at_session *session,
                   const struct at_stream *stream, int64_t context, uint64_t time)
{
    *whose = (struct at_whose){
        .who = {NULL, stream->cpu, AT_NONE, AT_NONE, AT_NONE},
        .source = AT_FROM_NOTHING,
        .stream = stream,
        .context = context,
        .times = time == AT_TIME_UNKNOWN ? (struct at_window){time, time + 1}
                                         : (struct at_window){0, AT_TIME_UNKNOWN},
    };
    attribute(whose, session, time);
    const struct at_filter *filter = session->options.filter;
    whose->selected = at_filter_keeps_id(filter, AT_DIM_CPU, whose->who.cpu) &&
                      at_filter_keeps_id(filter, AT_DIM_PID, whose->who.pid) &&
                      at_filter_keeps_id(filter, AT_DIM_TID, whose->who.tid) &&
                      at_filter_keeps_name(filter, AT_DIM_COMM, whose->who.comm, NULL);
}

bool at_session_keeps(const struct at_session *session, int32_t el, uint64_t time)
{
    const struct at_filter *filter = session->options.filter;
    return at_filter_keeps_id(filter, AT_DIM_EL, el) &&
           at_filter_keeps_time(filter, session->capture->recording.times, time);
}
