/*
 * The thread, exception level and time of the traced CPU at one point of an extent. An engine needs
 * them to find code, and the consumer of its events needs them later, for samples. Each keeps a
 * copy of its own.
 */
#pragma once

#include "core/threads.h"
#include "etm/plan.h"

struct at_cpu_state {
    const struct at_session *session;
    const struct at_extent *extent;
    struct at_stream view; /* the extent's stream, with the unit's CPU */
    struct at_etm_context context;
    uint64_t ticks; /* 0 when unknown */
    uint64_t time;  /* or AT_TIME_UNKNOWN */
    struct at_thread_cache thread;
    bool selected; /* by all the filters but those on code */
};

/* The state must not move afterwards. */
void at_cpu_state_start(struct at_cpu_state *state, const struct at_session *session,
                        const struct at_extent *extent);
void at_cpu_state_set(struct at_cpu_state *state, const struct at_etm_context *context,
                      uint64_t ticks);

/* Follows contexts and timestamps. Returns whether the event was one of them. */
bool at_cpu_state_follow(struct at_cpu_state *state, const struct at_etm_event *event);

void at_cpu_state_find_code(const struct at_cpu_state *state, uint64_t address,
                            struct at_code *ret);

/* From an address to the end of its code; empty if there is none. */
struct at_span at_cpu_state_code(const struct at_cpu_state *state, uint64_t address);

struct at_place at_cpu_state_place(const struct at_cpu_state *state, uint64_t address);
