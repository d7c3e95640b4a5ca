/* The cells of all runs, each under the names that its code has on the new side. */
#pragma once

#include "report/diff.h"

/* One binary of one run. */
struct at_member {
    struct at_stats *stats;
    struct at_build *build;
    enum at_side side;
    size_t group;           /* the index of a member that stands for all builds of the binary */
    unsigned __int128 runs; /* of a group: a bit for each run that it has a member in */
    unsigned sides;         /* of a group: likewise for each side */
    bool one_build;         /* of a group */
    bool lacks_binary;      /* of a group: some member's file was not found */
    size_t newest;          /* of a group: a member of the new side, if it has one */
};

typedef AT_VECTOR(struct at_member) at_members;

/* Finds which members are builds of one binary. `runs` must have the bit of each one's own run. */
AT_MUST_USE struct at_error *at_group_builds(at_members *members);

struct at_item {
    const struct at_stats_row *cell;
    uint64_t samples;
    size_t member, run;
    enum at_side side;
    enum at_naming naming;
    uint64_t namesake; /* which of the functions of its name it is in; 0 if that is unknown */
    struct at_identity identity; /* only where builds differ */
    enum at_pairing pairing;
    enum at_absence absence;
    size_t pair;          /* the index of its entry in the map of pairs */
    bool several;         /* its pair stands for more than one instruction in some build */
    bool selected;        /* some cell of its pair passes the filter on symbols */
    struct at_key branch; /* for rows by branch */
    struct at_key coarse; /* for any other rows */
};

struct at_matching {
    bool any_saved; /* so names are compared as a saved report holds them */
    at_members members;
    AT_VECTOR(struct at_item) items;
    size_t pair_count;
    struct at_strings strings;
    struct at_map copies; /* from the runs' strings, by address, to the interned ones */
};

AT_MUST_USE struct at_error *at_matching_create(const struct at_diff *diff,
                                                struct at_matching **ret);
void at_matching_destroy(struct at_matching *matching);

/* Adds to the comparison's warnings. */
void at_matching_check(struct at_diff *diff);
