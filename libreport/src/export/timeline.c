/*
 * CoreSight's calls as slices. Timestamps are far rarer than calls, so a thread's events wait for
 * its next one, and are then spread over the time between by the instructions that ran.
 */
#include <stdio.h>

#include "export/calls.h"
#include "export/events.h"

enum {
    MOST_WAITING = 1 << 14,
    FIRST_SPARE_ID = 1 << 23, /* above every id that Linux gives */
};

static const char gap_name[] = "[gap]";

struct edge {
    const char *name;
    uint64_t instructions; /* since the lane's `clock` */
    char phase;
};

struct lane {
    struct at_track track;
    const char *name;
    bool names_process, shown;
    bool timed;
    uint64_t clock, instructions;
    AT_VECTOR(struct edge) waiting;
};

struct timeline {
    struct at_events events;
    AT_VECTOR(struct lane) lanes;
    bool counted; /* some lane's clock is its instructions */
};

static struct at_error *write_edge(struct timeline *timeline, struct lane *lane, char phase,
                                   const char *name, uint64_t time)
{
    struct at_events *events = &timeline->events;
    if (!lane->shown && lane->names_process)
        AT_TRY(at_events_name(events, "process_name", lane->track, lane->name));
    if (!lane->shown)
        AT_TRY(at_events_name(events, "thread_name", lane->track, lane->name));
    lane->shown = true;
    timeline->counted |= !lane->timed;
    at_events_open(events, phase, name, lane->track, time);
    return at_events_close(events);
}

/* Writes what waits, as having taken `span`. */
static struct at_error *release(struct timeline *timeline, struct lane *lane, uint64_t span)
{
    at_vector_for_each (edge, &lane->waiting) {
        uint64_t part = (uint64_t)((unsigned __int128)span * edge->instructions /
                                   AT_MAX(lane->instructions, 1));
        AT_TRY(write_edge(timeline, lane, edge->phase, edge->name, lane->clock + part));
    }
    lane->waiting.count = 0;
    lane->clock += span;
    lane->instructions = 0;
    return NULL;
}

/* Where only one end of a stretch has a time, an instruction takes a nanosecond at most. */
static struct at_error *advance(struct timeline *timeline, struct lane *lane, uint64_t time,
                                bool after_gap)
{
    bool known = time != AT_TIME_UNKNOWN;
    if (known && !lane->timed) {
        lane->timed = true;
        lane->clock = AT_MAX(lane->clock, time - AT_MIN(time, lane->instructions));
    }
    uint64_t span = known && time > lane->clock ? time - lane->clock : 0;
    if (!span)
        return NULL;
    return release(timeline, lane, after_gap ? AT_MIN(span, lane->instructions) : span);
}

static struct at_error *add_edge(struct timeline *timeline, struct lane *lane, char phase,
                                 const char *name)
{
    AT_TRY_ALLOC(at_vector_push(&lane->waiting, (struct edge){name, lane->instructions, phase}));
    return lane->waiting.count < MOST_WAITING ? NULL : release(timeline, lane, lane->instructions);
}

static struct at_error *add_gap(struct timeline *timeline, struct lane *lane, uint64_t time)
{
    bool shown = lane->shown || lane->waiting.count;
    if (shown)
        AT_TRY(add_edge(timeline, lane, 'B', gap_name));
    AT_TRY(advance(timeline, lane, time, true));
    if (time != AT_TIME_UNKNOWN)
        lane->clock = AT_MAX(lane->clock, time);
    return shown ? add_edge(timeline, lane, 'E', gap_name) : NULL;
}

static struct at_error *name_lane(struct timeline *timeline, struct lane *lane,
                                  const struct at_step *step)
{
    const struct at_who *who = &step->who;
    int64_t spare = FIRST_SPARE_ID + (lane - timeline->lanes.items);
    lane->track.tid = who->tid > 0 ? who->tid : spare;
    lane->track.pid = who->pid > 0 ? who->pid : lane->track.tid;
    lane->names_process = lane->track.pid == lane->track.tid;
    char source[32] = "";
    if (who->cpu >= 0)
        snprintf(source, sizeof(source), "CPU %d", who->cpu);
    lane->name =
        at_exporter_name(timeline->events.exporter, who->tid > 0 && who->comm ? who->comm : source);
    AT_TRY_ALLOC(lane->name);
    return NULL;
}

static struct at_error *listen(void *context, enum at_call_event event,
                               struct at_call_thread *thread, const struct at_step *step)
{
    struct timeline *timeline = context;
    while (timeline->lanes.count <= thread->index)
        AT_TRY_ALLOC(at_vector_push(&timeline->lanes, (struct lane){0}));
    struct lane *lane = &timeline->lanes.items[thread->index];
    switch (event) {
    case AT_CALL_STEP:
        if (!lane->name)
            AT_TRY(name_lane(timeline, lane, step));
        return advance(timeline, lane, step->time, false);
    case AT_CALL_ENTER:
    case AT_CALL_LEAVE: {
        const struct at_label *label = &at_vector_last(&thread->stack)->label;
        char phase = event == AT_CALL_ENTER ? 'B' : 'E';
        return label->selected ? add_edge(timeline, lane, phase, label->function) : NULL;
    }
    case AT_CALL_RANGE:
        lane->instructions += step->range.instructions;
        return NULL;
    case AT_CALL_GAP:
        return add_gap(timeline, lane, step->time);
    default:
        return release(timeline, lane, lane->instructions);
    }
}

static void timeline_deinit(struct timeline *timeline)
{
    at_vector_for_each (lane, &timeline->lanes)
        at_vector_deinit(&lane->waiting);
    at_vector_deinit(&timeline->lanes);
}

struct at_error *at_export_timeline(struct at_exporter *exporter)
{
    if (exporter->request->interval)
        return at_error_with_hint(
            at_error_create("%s: --interval is for SPE's counters, and this is a %s",
                            exporter->session->capture->name, exporter->session->source->title),
            "leave it out; --time picks a part of the trace");
    AT_AUTO(timeline_deinit) struct timeline timeline = {.events.exporter = exporter};
    AT_TRY(at_calls_follow(exporter, listen, &timeline));
    if (!timeline.events.started)
        return at_exporter_empty(exporter, "nothing ran in the selected code");
    if (timeline.counted)
        at_warn(exporter->notes, "instruction-clock",
                "for real times, record with `perf record -e cs_etm/timestamp/u`",
                "without times in the trace, a thread's clock is its count of instructions, each "
                "shown as 1 ns");
    at_events_finish(&timeline.events, timeline.counted ? "instructions" : "time");
    return NULL;
}
