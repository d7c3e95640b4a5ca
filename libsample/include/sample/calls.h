/*
 * The calls of each thread, as a path shows them. Call chains, folded stacks, timelines and the
 * reports on calls all come from this one model, whose rules are in libsample/src/etm/unwind.h.
 *
 * Time is wall-clock time. While a thread is not traced, its time goes to the frame that it stopped
 * in. Time passes for a coroutine's calls only while it runs. Time in missing code goes to the code
 * around it, unless a timestamp falls within it. After the last timestamp before a gap, time is
 * unknown.
 */
#pragma once

#include "sample/exception.h"
#include "sample/session.h"

/* Time and cycles between two of the trace's own readings are shared out by instructions. */
struct at_cost {
    uint64_t instructions;
    uint64_t time; /* in nanoseconds, or in ticks if at_session_times_in_ticks says so */
    uint64_t cycles;
    uint64_t untimed; /* of the instructions, those that do not lie between two timestamps */
};

static inline void at_cost_add(struct at_cost *sum, struct at_cost part)
{
    sum->instructions += part.instructions;
    sum->time += part.time;
    sum->cycles += part.cycles;
    sum->untimed += part.untimed;
}

/* Whether some timestamps cannot be converted to nanoseconds. */
bool at_session_times_in_ticks(const struct at_session *session);

/* What a frame runs: a function, code without a name, or an exception. */
struct at_callee {
    const char *label;   /* its name, or one in brackets such as "[libc.so.6]" or "[irq]" */
    struct at_site site; /* of its start; an exception has none */
    bool is_exception;
    enum at_exception exception; /* AT_EXCEPTION_NONE if it was taken before the trace began */
    /* In hex, if a call tree knows code without a name by where it was entered. */
    const char *entry;
};

/* Applies the filters on dso and symbol. An exception goes by its label. */
bool at_filter_keeps_function(const struct at_filter *filter, const struct at_callee *function);

/* Which figures are known. */
enum at_measure {
    AT_HAS_INSTRUCTIONS = 1 << 0,
    AT_HAS_TIME = 1 << 1,
    AT_HAS_CYCLES = 1 << 2,
};

/* A thread as it is at an event. Where the trace names no thread, a trace unit stands for one. */
struct at_call_thread {
    size_t index; /* in order of appearance */
    struct at_who who;
    const struct at_stream *stream;
    const struct at_unit *unit;
    uint64_t instructions;   /* that it has run */
    uint64_t time;           /* an estimate; 0 while it has had no timestamp */
    uint64_t timestamp;      /* the last one, which is what --time goes by */
    uint64_t next_timestamp; /* the last one again, if none follows before a gap */
    unsigned measures;       /* enum at_measure: which of the readings hold for this very point */
};

enum at_call_event_type {
    AT_CALL_ENTER,
    AT_CALL_LEAVE,
    AT_CALL_GAP, /* the path was lost: all frames were left, and the thread has its new time */
};

/*
 * Frames are entered and left in nested order. That also happens where no call starts or ends: at
 * the edges of the trace and of the filters, and when a coroutine is suspended and resumed.
 */
struct at_call_event {
    enum at_call_event_type type;
    const struct at_call_thread *thread;
    const struct at_callee *function; /* NULL for a gap */
    size_t depth;                     /* the number of frames beneath */
    bool is_cut;                      /* the outermost frame has callers that are unknown */
    uint64_t *mark;       /* the listener's own: 0 for a new frame, and kept until the call ends */
    uint64_t caller_mark; /* that of the frame beneath, if there is one */

    /* On entering. */
    bool is_call;     /* the call was made at this point */
    uint64_t address; /* at which the frame was first seen in its function; 0 for an exception */

    /* On leaving. */
    bool has_ended;       /* the call is over, and not only out of sight */
    struct at_cost self;  /* since the frame was entered, apart from its callees */
    struct at_cost whole; /* of the call, with its callees */
    unsigned measures;    /* which of `whole` are known; none unless both ends were seen */
    uint64_t start;       /* the last timestamp before the call */
};

struct at_call_listener {
    struct at_error *(*listen)(void *context, const struct at_call_event *event);
    void *context;
};

/*
 * What only the later trace tells of a stack, such as the callers that were open when it began. To
 * create one is a pass over the trace. It owns the functions that events point to.
 */
struct at_call_survey;

AT_MUST_USE struct at_error *at_call_survey_create(struct at_session *session,
                                                   struct at_call_survey **ret);
void at_call_survey_destroy(struct at_call_survey *survey);
AT_DEFINE_AUTO(struct at_call_survey, at_call_survey_destroy)

/* What a pass found in the part of the trace that the filters keep. */
struct at_call_totals {
    uint64_t instructions;
    uint64_t cut_instructions; /* of those, under callers that are unknown */
    uint64_t broken_calls;     /* after which the trace stops without saying where they led */
    bool has_time, has_cycles;
};

/*
 * Tells the listener of the calls in time order, on one thread. Filters on code are the listener's
 * to apply. This is a pass over the trace; `ret_account` is described in account.h.
 */
AT_MUST_USE struct at_error *at_calls_follow(struct at_call_survey *survey,
                                             struct at_call_listener listener,
                                             struct at_call_totals *ret_totals,
                                             struct at_pass_account *ret_account);
