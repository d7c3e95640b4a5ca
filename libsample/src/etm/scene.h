/*
 * Who runs, and when, at one point of a run. An engine needs that to find code, and whoever takes
 * its events needs it later, for samples. Each keeps a scene of its own.
 */
#pragma once

#include "core/threads.h"
#include "etm/plan.h"

struct at_scene {
    const struct at_session *session;
    const struct at_run *run;
    struct at_stream view; /* the run's stream, with the unit's CPU */
    struct at_etm_context context;
    uint64_t ticks; /* 0 when unknown */
    uint64_t time;  /* or AT_TIME_UNKNOWN */
    struct at_whose whose;
    bool selected; /* by all the filters but those on code */
};

/* The scene must not move afterwards. */
void at_scene_start(struct at_scene *scene, const struct at_session *session,
                    const struct at_run *run);
void at_scene_set(struct at_scene *scene, const struct at_etm_context *context, uint64_t ticks);

/* Follows contexts and timestamps. Returns whether the event was one of them. */
bool at_scene_follow(struct at_scene *scene, const struct at_etm_event *event);

void at_scene_find_code(const struct at_scene *scene, uint64_t address, struct at_code *ret);

/* From an address to the end of its code; empty if there is none. */
struct at_span at_scene_code(const struct at_scene *scene, uint64_t address);

struct at_place at_scene_place(const struct at_scene *scene, uint64_t address);
