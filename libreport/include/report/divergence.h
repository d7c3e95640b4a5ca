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

/* One thread's branches, apart from where it was loaded and when it was interrupted. Each step is a
 * site's index times two, plus one if the branch was taken. */
struct at_path {
    AT_VECTOR(uint32_t) steps;
    const char *capture, *comm;
    int32_t tid;
    struct at_health health;
};

struct at_divergence {
    struct at_path paths[AT_SIDES];
    struct at_map sites; /* of both */
    struct at_strings strings;
};

void at_divergence_init(struct at_divergence *divergence);
void at_divergence_deinit(struct at_divergence *divergence);

/* Takes the path of the session's busiest thread, at the lowest exception level that it ran in. */
AT_MUST_USE struct at_error *at_divergence_add(struct at_divergence *divergence, enum at_side side,
                                               struct at_session *session);

AT_MUST_USE struct at_error *at_divergence_write(const struct at_divergence *divergence,
                                                 struct at_writer *writer);
