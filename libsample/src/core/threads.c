#include "core/threads.h"

static void adopt(struct at_thread_cache *cache, struct at_thread thread,
                  enum at_attribution source)
{
    cache->who.pid = thread.pid;
    cache->who.tid = thread.tid;
    cache->who.comm = thread.comm;
    cache->source = source;
    cache->times = at_window_intersect(cache->times, thread.times);
}

/* Each source is tried while the process is unknown, since mappings go by process. */
static void attribute(struct at_thread_cache *cache, const struct at_session *session,
                      uint64_t time)
{
    const struct at_history *history = session->capture->history;
    const struct at_stream *stream = cache->stream;
    bool named = cache->context >= 0 && cache->context <= INT32_MAX && !session->foreign_contexts;
    if (named)
        adopt(cache, at_history_thread(history, (int32_t)cache->context, time), AT_FROM_CONTEXT);
    /* Only Linux's records show that Linux was traced, and so that thread 0 is its idle one. */
    const int32_t *tids;
    if (!session->capture->recording.event_names.count && !at_history_thread_ids(history, &tids))
        cache->who = (struct at_who){NULL, cache->who.cpu, AT_NONE, cache->who.tid, AT_NONE};
    if (cache->who.pid != AT_NONE)
        return;

    /* Without a time, switches cannot tell which of their threads it was. */
    if (stream->cpu != AT_NONE && time != AT_TIME_UNKNOWN) {
        struct at_thread running = at_history_running(history, stream->cpu, time);
        cache->times = at_window_intersect(cache->times, running.times);
        if (running.tid != AT_NONE && (!named || running.tid == cache->who.tid))
            adopt(cache, running, AT_FROM_SWITCH);
    }
    if (cache->source == AT_FROM_NOTHING && stream->tid != AT_NONE)
        adopt(cache, at_history_thread(history, stream->tid, time), AT_FROM_STREAM);
}

void at_thread_cache_find(struct at_thread_cache *cache, const struct at_session *session,
                          const struct at_stream *stream, int64_t context, uint64_t time)
{
    *cache = (struct at_thread_cache){
        .who = {NULL, stream->cpu, AT_NONE, AT_NONE, AT_NONE},
        .source = AT_FROM_NOTHING,
        .stream = stream,
        .context = context,
        .times = time == AT_TIME_UNKNOWN ? (struct at_window){time, time + 1}
                                         : (struct at_window){0, AT_TIME_UNKNOWN},
    };
    attribute(cache, session, time);
    const struct at_filter *filter = session->options.filter;
    cache->matched_ids = at_filter_match_ids(filter, cache->who.pid, cache->who.tid);
    cache->selected = cache->matched_ids == (AT_DIM(PID) | AT_DIM(TID)) &&
                      at_filter_keeps_id(filter, AT_DIM_CPU, cache->who.cpu) &&
                      at_filter_keeps_name(filter, AT_DIM_COMM, cache->who.comm, NULL);
}

bool at_session_keeps(const struct at_session *session, int32_t el, struct at_instant moment)
{
    const struct at_filter *filter = session->options.filter;
    return at_filter_keeps_id(filter, AT_DIM_EL, el) &&
           at_filter_keeps_time(filter, &session->duration, moment);
}
