/* The sharing view's way from single accesses to the cache lines that threads share. */
#pragma once

#include "views/accesses.h"

enum {
    AT_LINE_BYTES = 64,
    /* Address spaces other than a process's, which go by its id. */
    AT_SPACE_PHYSICAL = -2,
    AT_SPACE_KERNEL = -3,
};

struct at_line_id {
    int64_t space;
    uint64_t address;
};

struct at_traffic {
    uint64_t loads, stores;
    uint64_t timed, latency; /* the samples that have a latency, and its sum */
    double load_weight, store_weight, weighted_latency;
};

static inline void at_traffic_add(struct at_traffic *sum, const struct at_traffic *part)
{
    sum->loads += part->loads;
    sum->stores += part->stores;
    sum->timed += part->timed;
    sum->latency += part->latency;
    sum->load_weight += part->load_weight;
    sum->store_weight += part->store_weight;
    sum->weighted_latency += part->weighted_latency;
}

/* The accesses of one instruction to one address, by one thread on one CPU. */
struct at_line_access {
    struct at_line_access_key {
        struct at_key origin;
        struct at_line_id line;
        uint64_t offset;
        uint64_t width;        /* in bytes, or 0 when unknown */
        uint64_t virtual_line; /* or AT_NO_ADDRESS */
    } key;
    struct at_traffic traffic;
    struct at_field_query field; /* it lasts only as long as its capture's session */
    bool writes;                 /* an atomic load does too */
};

/* The idle thread has one id, and is another thread on each CPU. */
static inline int64_t at_thread_of(int32_t tid, int32_t cpu)
{
    return tid > 0 ? tid : -1 - (int64_t)cpu;
}

/* Accesses that differ only in their CPU. */
struct at_line_side {
    struct at_line_access access;
    AT_VECTOR(int32_t) cpus; /* in rising order */
};

/* The view's counters. Only the traffic is added up, so a sum of lines has nothing else. */
struct at_line_counters {
    struct at_sampling sampling;
    struct at_traffic traffic;
    const char *verdict; /* "false", "true" or "mixed" */
    bool widths_known;   /* else the verdict takes some access to be of one byte */
    const char *capture;
    size_t capture_number;
    struct at_line_id id;
    uint64_t threads, cpus, side_count;
    AT_VECTOR(int32_t) offsets;
    AT_VECTOR(struct at_line_side) sides; /* the costliest, in that order */
};

struct at_shared_line {
    struct at_key key; /* of its costliest side */
    struct at_line_counters counters;
};

/* The view's own part of a report, whose totals are those of the shared lines. */
struct at_sharing {
    struct at_rollup lines; /* of struct at_shared_line */
    uint64_t accesses;
    double weighted_latency; /* of them all */
    uint64_t unplaced;       /* accesses that could not be compared with others */
};

/* Orders the costlier first. */
int at_traffic_compare(const struct at_traffic *a, const struct at_traffic *b);

void at_shared_line_destroy(void *row);

/*
 * Adds the shared lines among some accesses, which it reorders. They hold all accesses to each of
 * their lines, and the report already keeps their strings.
 */
AT_MUST_USE struct at_error *at_sharing_add_lines(struct at_stats *stats, const char *capture,
                                                  struct at_line_access *accesses, size_t count);

/* Decodes a capture twice, and adds its lines. Captures share no line. */
AT_MUST_USE struct at_error *at_sharing_search(struct at_stats *stats, struct at_session *session,
                                               struct at_pass_account *ret);
