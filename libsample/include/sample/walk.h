/* What retired, one step at a time and in order, for reports that follow a thread. */
#pragma once

#include "sample/stream.h"

/* A retired SPE record; or an executed range, or what broke or resumed the path between two. */
struct at_step {
    uint64_t time, ip, target;
    struct at_place place, target_place;
    struct at_range range;
    struct at_who who;
    const struct at_stream *stream;
    const struct at_unit *unit;
    const struct at_caller *callers; /* the innermost first; they last only for the call */
    size_t caller_count;
    bool has_more_callers; /* which are unknown, or more than were asked for */
    uint32_t flags;
    enum at_kind kind;
    enum at_exception exception; /* with AT_KIND_EXCEPTION */
    bool is_range, has_ip, has_target;
};

typedef struct at_error *at_step_fn(void *context, const struct at_step *step);

/*
 * Decodes on all threads, and calls `take` on one at a time. This is a pass over the trace;
 * `ret_account` is described in account.h.
 */
AT_MUST_USE struct at_error *at_session_walk(struct at_session *session, at_step_fn *take,
                                             void *context, struct at_pass_account *ret_account);

/* The same for a path, with up to so many callers at each step. */
AT_MUST_USE struct at_error *at_session_walk_calls(struct at_session *session, unsigned callers,
                                                   at_step_fn *take, void *context,
                                                   struct at_pass_account *ret_account);
