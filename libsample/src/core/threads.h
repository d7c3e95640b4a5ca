/* One worker's way from what the trace says of a sample to its thread. It keeps the last answer. */
#pragma once

#include "sample/session.h"

#define AT_NO_CONTEXT INT64_MIN

struct at_thread_cache {
    struct at_who who;
    enum at_attribution source;
    bool selected;        /* by the filters on CPU, process, thread and command */
    unsigned matched_ids; /* as in struct at_account */

    /* The question, and for how long the answer holds. */
    const struct at_stream *stream;
    int64_t context;
    struct at_window times;
};

void at_thread_cache_find(struct at_thread_cache *cache, const struct at_session *session,
                          const struct at_stream *stream, int64_t context, uint64_t time);

/* `cache` starts zeroed. Returns whether the answer may have changed. */
AT_INLINE bool at_thread_cache_update(struct at_thread_cache *cache,
                                      const struct at_session *session,
                                      const struct at_stream *stream, int64_t context,
                                      uint64_t time)
{
    if (AT_LIKELY(cache->stream == stream && cache->context == context &&
                  at_window_holds(cache->times, time)))
        return false;
    at_thread_cache_find(cache, session, stream, context, time);
    return true;
}

/* Applies the filters on exception level and time. */
bool at_session_keeps(const struct at_session *session, int32_t el, struct at_instant moment);
