/*
 * One capture together with its binaries. A pass over its trace (profile.h, stream.h, memory.h,
 * packets.h) uses all its threads, and returns an account of what became of the trace. Passes may
 * be repeated, one at a time.
 */
#pragma once

#include <pthread.h>

#include "capture/capture.h"
#include "etm/engine.h"
#include "sample/account.h"
#include "sample/branch.h"
#include "sample/filter.h"
#include "sample/image.h"
#include "sample/source.h"
#include "support/map.h"
#include "support/parallel.h"

#define AT_NO_BINARY UINT32_MAX

/* An address that does not depend on where its binary was loaded. */
struct at_place {
    uint64_t offset; /* in the binary's image; without a binary, the run-time address */
    uint32_t binary; /* an index into the session's, or AT_NO_BINARY */
};

/*
 * Who ran a sample's code, and where. Each may be unknown: AT_NONE or NULL. It has no padding, so
 * that it can be part of a map's key.
 */
struct at_who {
    const char *comm;
    int32_t cpu, pid, tid, el;
};

/* What the binaries say of a place. An unknown string is NULL. */
struct at_site {
    const char *dso, *build_id;
    uint64_t address;       /* in the file; its offset if the file is missing */
    struct at_image *image; /* NULL for a memory dump, and for code that has no file */
    const struct at_symbol *function;
    const char *file;
    const char *inlined;    /* the innermost function, where that is not `function` itself */
    const char *outer_file; /* with its line, the place in `function` that inlined code came from */
    const char *own_file;   /* likewise, the innermost place that is not in a system header */
    uint32_t line, outer_line, own_line;
    uint32_t a64_word; /* the instruction, or 0 when it is unknown or not A64 */
    enum at_kind opcode;
    bool selected; /* by the filters on code */
};

/* Sets the dimensions of the code, apart from the kind of branch, and leaves the others alone. */
void at_site_fill_key(const struct at_site *site, struct at_key *key);

/* Applies the filters on dso, symbol and address. */
bool at_filter_keeps_site(const struct at_filter *filter, const struct at_site *site);

/* A module of the capture's history, at the same index; a file named with --elf; a memory dump. */
struct at_binary {
    const char *path;
    struct at_image *image; /* NULL for data that has no file */
    struct at_span dump;    /* whose offsets are addresses */
    uint64_t dump_address;
    uint64_t zip_start;   /* where it starts in the zip file that was mapped, or 0 */
    bool yields_to_dumps; /* the kernel patches this code, so a memory dump of it is truer */
    bool consulted;       /* a report depends on what it says */
    bool lacks_names;     /* a place in it was found to be in no known function */
    const char *build_id; /* in hex, once consulted */
};

/* How the end of the newest trace in a sink's dump is known. */
enum at_seam_basis {
    AT_SEAM_NONE,  /* the capture is in order as it stands */
    AT_SEAM_BLANK, /* likewise, up to memory that is all zeros */
    AT_SEAM_GIVEN,
    AT_SEAM_FOUND,
    AT_SEAM_UNKNOWN, /* so the path may have old trace in it, or be out of order */
};

/* Why the last row may not be the last that ran. */
enum at_seam_doubt {
    AT_SEAM_UNDOUBTED,
    AT_SEAM_UNPLACED, /* the seam is somewhere from `earliest` to `offset` */
    AT_SEAM_UNMARKED, /* it is at or near the buffer's end, but nothing shows a stop there */
    AT_SEAM_SPLICED,  /* an older trace may start at `oddity`, or some way before */
    AT_SEAM_FULL,     /* the path is whole and in order, but it runs into the end of the sink */
};

/* Where the newest trace ends in a ring buffer, and the oldest or old memory begins. */
struct at_seam {
    enum at_seam_basis basis;
    enum at_seam_doubt doubt;
    size_t oddity;
    bool has_periods;      /* from one sync to the next, which show how well the code fits */
    size_t offset;         /* in the dump. If it is unknown, where reading stops */
    size_t earliest;       /* if it is unknown; equal to `offset` when it could be anywhere */
    size_t old_bytes;      /* from the offset on, which are left out; 0 if the ring has wrapped */
    struct at_block block; /* the trace from oldest to newest, in place of the capture's block */
};

struct at_session_options {
    unsigned threads;
    struct at_image_set *images;
    const struct at_image_search *search; /* that the set was made with */
    const struct at_filter *filter;
    struct at_progress progress;
    enum at_engine_type engine;
};

struct at_session {
    const struct at_capture *capture;
    struct at_session_options options;
    AT_VECTOR(struct at_binary) binaries;
    const struct at_trace_source *source;
    bool foreign_contexts; /* the trace's thread ids are of another PID namespace */
    struct at_seam seam;
    /* In ticks only under a filter on time, if the trace has no other. */
    struct at_duration duration;

    /* The rest is private. */
    AT_VECTOR(struct at_placement) placements;
    pthread_mutex_t lock; /* guards what workers add to the session, or to a pass */
    char *archive;        /* the capture's folder in a build-id cache, or NULL */
    struct at_map sites;
    struct at_map fields; /* the types that were read, for each image */
    struct at_arena arena;
    struct at_arena *worker_arenas; /* one for each thread, so that they need no lock */
};

/*
 * The capture, and all that the options point to, outlive the session. Only this call changes the
 * capture: with the code at hand, it corrects the configuration of any guessed trace units.
 */
AT_MUST_USE struct at_error *at_session_create(struct at_capture *capture,
                                               const struct at_session_options *options,
                                               struct at_session **ret);
void at_session_destroy(struct at_session *session);
AT_DEFINE_AUTO(struct at_session, at_session_destroy)

static inline bool at_session_gives(const struct at_session *session, enum at_capability capability)
{
    return session->source->capabilities & capability;
}

/* NULL for AT_NO_BINARY, and for a binary that has no file. */
static inline struct at_image *at_session_image(const struct at_session *session, uint32_t binary)
{
    return binary == AT_NO_BINARY ? NULL : session->binaries.items[binary].image;
}

/* Symbolises a place, from any thread. The strings live as long as the session. */
AT_MUST_USE struct at_error *at_session_site(struct at_session *session, struct at_place place,
                                             enum at_detail detail, struct at_site *ret);

/* A pass that decodes the trace for its account alone. */
AT_MUST_USE struct at_error *at_session_check(struct at_session *session,
                                              struct at_pass_account *ret_account);
