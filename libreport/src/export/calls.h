/* Each thread's stack of functions, followed along a CoreSight path. */
#pragma once

#include "export/exporter.h"

/* Where a call comes back to. An exception may also come back just after that instruction. */
struct at_way_back {
    uint64_t address;
    bool known, exception;
};

struct at_call {
    struct at_label label;
    struct at_way_back back;
    uint64_t mark; /* the listener's */
};

struct at_call_thread {
    struct at_thread_key key;
    size_t index; /* in order of appearance */
    AT_VECTOR(struct at_call) stack;
    uint64_t next;           /* the address at which its path goes on */
    struct at_way_back call; /* known between a call and its first instruction */
    enum {
        AT_PATH_NEW,
        AT_PATH_FOLLOWED,
        AT_PATH_AWAY, /* it went into code that is not traced, and may return */
        AT_PATH_LOST,
    } path;
};

enum at_call_event {
    AT_CALL_STEP,  /* ahead of all else that a step brings, but for the start of a gap */
    AT_CALL_ENTER, /* the function at the top of the stack */
    AT_CALL_LEAVE, /* likewise */
    AT_CALL_RANGE, /* the step's range, in that function */
    AT_CALL_GAP,   /* the path was not seen until this step */
    AT_CALL_END,   /* of the capture, with an empty stack */
};

/* `step` is NULL once the capture has ended. */
typedef struct at_error *at_call_fn(void *context, enum at_call_event event,
                                    struct at_call_thread *thread, const struct at_step *step);

AT_MUST_USE struct at_error *at_calls_follow(struct at_exporter *exporter, at_call_fn *listen,
                                             void *context);
