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

/* Each is a site's index times two, plus one if the branch was taken. */
typedef AT_VECTOR(uint32_t) at_path_steps;

/* One thread's branches, apart from where it was loaded and when it was interrupted. */
struct at_path {
    struct at_path_thread thread;
    struct at_path_digest digest;
    at_path_steps excerpt; /* the steps around the divergence, from the divergence's `first_step` */
    at_path_steps calls;   /* that are open before those, the outermost first */
    const char *capture, *comm;
    struct at_health health;
};

struct at_divergence {
    struct at_path paths[AT_SIDES];
    uint64_t first_step;
    struct at_map sites; /* of both */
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

/* Whether both sides, which have been added, took the same path. */
bool at_divergence_is_absent(const struct at_divergence *divergence);

static inline const struct at_key *at_divergence_names(const struct at_divergence *divergence,
                                                       uint32_t step)
{
    return &((const struct at_path_site *)at_map_at(&divergence->sites, step / 2))->names;
}

/* Brings a list of open calls past a step. */
AT_MUST_USE struct at_error *at_divergence_follow_calls(const struct at_divergence *divergence,
                                                        uint32_t step, at_path_steps *calls);

AT_MUST_USE struct at_error *at_divergence_write(const struct at_divergence *divergence,
                                                 struct at_writer *writer);
