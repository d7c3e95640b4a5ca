/* The first branch at which one thread's paths through two CoreSight traces part. */
#pragma once

#include "report/diff.h"

struct at_path_site {
    struct at_path_site_key {
        const char *binary; /* its build id, or else the kind of branch */
        uint64_t address;
        uint64_t run_up; /* the bytes run since an indirect jump, if that was the last branch */
    } key;
    struct at_key names;
};

/* What is kept of a whole path: its length, and a hash of it up to the end of each section. */
struct at_path_digest {
    uint64_t length;
    uint64_t hash; /* of all its steps */
    AT_VECTOR(uint64_t) sections;
};

struct at_path_thread {
    int32_t tid, el;
    int64_t cpu; /* where threads are unknown */
};

/* A step is a site's index times AT_STEP_SITE, plus these flags. */
enum {
    AT_STEP_TAKEN = 1 << 0,
    AT_STEP_AFTER_BREAK = 1 << 1, /* the trace does not show how the path came to this branch */
    AT_STEP_SITE = 1 << 2,
};

typedef AT_VECTOR(uint32_t) at_path_steps;

/* One thread's branches, apart from where it was loaded and when it was interrupted. */
struct at_path {
    struct at_path_thread thread;
    struct at_path_digest digest;
    at_path_steps excerpt; /* the steps around the divergence, from the divergence's `first_step` */
    bool is_unordered;     /* it ran on several CPUs, and nothing tells the order of its pieces */
    uint64_t first_piece;  /* the steps before it could first have moved to another CPU */
    const char *capture, *comm;
    struct at_health health;
};

enum at_parting {
    AT_PARTING_NONE,
    AT_PARTING_ONE_ENDS,
    AT_PARTING_FROM_START,
    AT_PARTING_AT_BRANCH,
    AT_PARTING_UNORDERED, /* unknown, since a path's pieces may be out of order */
    AT_PARTING_BROKEN,    /* unknown, since a path does not go on where its last branch led */
};

struct at_divergence {
    struct at_path paths[AT_SIDES];
    uint64_t first_step;
    enum at_parting parting;
    size_t step; /* in the excerpts: the branch at which they part, or else the first unknown one */
    AT_VECTOR(struct at_key) calls; /* that are open at that branch, the innermost first */
    bool has_more_calls;            /* which are unknown, or too many */
    struct at_map sites;            /* of both */
    struct at_strings strings;
};

void at_divergence_init(struct at_divergence *divergence);
void at_divergence_deinit(struct at_divergence *divergence);

/* Takes the path of the session's busiest thread, at the lowest exception level that it ran in. */
AT_MUST_USE struct at_error *at_divergence_add(struct at_divergence *divergence, enum at_side side,
                                               struct at_session *session);

/*
 * Once both sides are added, give each side's session again. Paths are too long to keep, so this
 * decodes up to where their digests differ.
 */
AT_MUST_USE struct at_error *at_divergence_locate(struct at_divergence *divergence,
                                                  enum at_side side, struct at_session *session);

/* Once both sides are located, this finds how they part. The old session gives the open calls. */
AT_MUST_USE struct at_error *at_divergence_conclude(struct at_divergence *divergence,
                                                    struct at_session *old);

/* Whether both sides, which have been added, took the same path. */
bool at_divergence_is_absent(const struct at_divergence *divergence);

static inline const struct at_key *at_divergence_names(const struct at_divergence *divergence,
                                                       uint32_t step)
{
    return &((const struct at_path_site *)at_map_at(&divergence->sites, step / AT_STEP_SITE))
                ->names;
}

AT_MUST_USE struct at_error *at_divergence_write(const struct at_divergence *divergence,
                                                 struct at_writer *writer);
