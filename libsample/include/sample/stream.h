/* A capture's samples in time order, handed over in batches on all threads. */
#pragma once

#include "sample/exception.h"
#include "sample/session.h"

/* The events that perf synthesises, in the order in which one record gives them. */
enum at_event {
    AT_EVENT_L1D_MISS,
    AT_EVENT_L1D_ACCESS,
    AT_EVENT_LLC_MISS,
    AT_EVENT_LLC_ACCESS,
    AT_EVENT_TLB_MISS,
    AT_EVENT_TLB_ACCESS,
    AT_EVENT_BRANCH,
    AT_EVENT_REMOTE_ACCESS,
    AT_EVENT_MEMORY,
    AT_EVENT_INSTRUCTIONS,
    AT_EVENT_NONE, /* a record as it is */
};

/* NULL for AT_EVENT_NONE. */
const char *at_event_name(enum at_event event, const struct at_trace_source *source);

enum {
    AT_LARGEST_STACK = 1024
};

/* What --itrace asks for. A zeroed one gives one sample for each record. */
struct at_itrace {
    unsigned events;                   /* 1 << enum at_event */
    uint64_t period;                   /* of `i`; 0 when it names none */
    bool calls, returns;               /* keep only these branches */
    unsigned branch_stack, call_chain; /* entries */
};

AT_MUST_USE struct at_error *at_itrace_parse(const char *text, struct at_itrace *ret);

/* Whether a branch with these flags passes `c` and `r`. */
static inline bool at_itrace_keeps_branch(const struct at_itrace *itrace, uint32_t flags)
{
    uint32_t wanted = (itrace->calls ? AT_FLAG_CALL : 0U) | (itrace->returns ? AT_FLAG_RETURN : 0U);
    return !wanted || flags & wanted;
}

/* One branch of a branch stack, with perf's names for its type. */
struct at_branch_entry {
    uint64_t from, to;
    uint32_t flags;
    uint32_t cycles;
    bool predicted;   /* known to be */
    const char *type; /* "COND", "RET", ..., or "" */
};

/* What reports show in place of the callers that a stack lacks. */
#define AT_CUT_LABEL "[cut]"

/* A call that has not returned. */
struct at_caller {
    uint64_t resume;       /* its return address */
    struct at_place place; /* of the call itself */
    const struct at_site *site;
    enum at_exception exception; /* if one was taken at `place`, and made the call */
};

struct at_sample {
    uint64_t ticks, time; /* `time` may be AT_TIME_UNKNOWN */
    uint64_t ip, target;
    bool has_ticks, has_ip, has_target, has_cycles;
    struct at_who who;
    struct at_place place, target_place;
    const struct at_site *site;        /* NULL with AT_DETAIL_NONE */
    const struct at_site *target_site; /* NULL unless known and asked for */
    const void *note;                  /* what the sink made of the site */
    enum at_event event;
    enum at_kind kind;
    uint32_t flags;
    enum at_exception exception; /* with AT_KIND_EXCEPTION */
    const struct at_stream *stream;
    const struct at_record *record;             /* empty for CoreSight */
    const struct at_branch_entry *branch_stack; /* the newest first */
    size_t branch_stack_size;

    /* CoreSight. */
    const struct at_unit *unit;
    struct at_range range; /* that the branch ends; `times` is 0 for any other sample */
    union {
        uint64_t cycles;
        uint64_t skipped_instructions; /* with `is_skip` */
    };
    const struct at_caller *callers; /* the innermost first */
    size_t caller_count;
    bool has_call_chain;
    bool has_more_callers; /* which are unknown, or more than were asked for */
    bool is_skip;          /* it has no site, and only says whose samples were left out here */
};

/*
 * Each batch is a series of calls to `add` on one worker, while other workers do other batches, and
 * then a call to `flush`. Flushes come one at a time, in the order of the samples.
 */
struct at_sample_sink {
    struct at_error *(*add)(void *context, unsigned worker, const struct at_sample *sample);
    struct at_error *(*flush)(void *context, unsigned worker);
    void *context;
    /* Unless NULL, called when a worker first meets a site. Its samples there then carry the note.
     */
    struct at_error *(*note_site)(void *context, unsigned worker, const struct at_sample *sample,
                                  const void **ret);
};

struct at_stream_request {
    struct at_itrace itrace;
    enum at_detail detail;
    bool target_sites;
    bool keeps_all_code; /* the sink applies the filters on code itself, through the sites */
    bool ranges; /* a sample at the start of each executed range; branches only if `itrace` asks */
    /*
     * Unless 0, a path's samples may be left out before the last so many bytes of each source. A
     * sample with `is_skip` stands in their place. The first row after it may lack some cycles.
     * The account is the same either way.
     */
    uint64_t tail_bytes;
    /*
     * Unless it is empty, samples that are not at these offsets of some binary may be left out
     * unmarked, and so may those of a path that are not of indirect branches. Cycles, and the
     * account's samples of each binary, are then not to be used.
     */
    struct at_window wanted_offsets;
};

/* This is a pass over the trace; `ret_account` is described in account.h. */
AT_MUST_USE struct at_error *at_session_stream(struct at_session *session,
                                               const struct at_stream_request *request,
                                               const struct at_sample_sink *sink,
                                               struct at_pass_account *ret_account);
