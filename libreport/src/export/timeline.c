/* CoreSight's calls as slices, on a track for each thread. */
#include <stdio.h>

#include "export/events.h"
#include "sample/calls.h"

enum {
    FIRST_SPARE_ID = 1 << 23, /* above every id that Linux gives */
};

static const char gap_name[] = "[gap]";

struct lane {
    struct at_track track;
    bool is_shown;
    uint64_t clock; /* of its last event */

    /* An exception that has just been entered. It is a gap unless its handler comes next. */
    const struct at_callee *exception;
    uint64_t exception_time;
};

struct timeline {
    struct at_events events;
    AT_VECTOR(struct lane) lanes;
    bool has_clock; /* the trace's timestamps give nanoseconds */
    bool counted;   /* some lane's clock is its instructions */
};

static struct at_error *name_lane(struct timeline *timeline, struct lane *lane,
                                  const struct at_call_thread *thread)
{
    const struct at_who *who = &thread->who;
    lane->track.tid = who->tid > 0 ? who->tid : FIRST_SPARE_ID + (int64_t)thread->index;
    lane->track.pid = who->pid > 0 ? who->pid : lane->track.tid;
    lane->is_shown = true;
    char source[32] = "";
    if (who->cpu >= 0)
        snprintf(source, sizeof(source), "CPU %d", who->cpu);
    const char *name =
        at_exporter_name(timeline->events.exporter, who->tid > 0 && who->comm ? who->comm : source);
    AT_TRY_ALLOC(name);
    if (lane->track.pid == lane->track.tid)
        AT_TRY(at_events_name(&timeline->events, "process_name", lane->track, name));
    return at_events_name(&timeline->events, "thread_name", lane->track, name);
}

static struct at_error *write_edge(struct timeline *timeline, struct lane *lane, char phase,
                                   const char *name, uint64_t time)
{
    lane->clock = AT_MAX(lane->clock, time);
    at_events_open(&timeline->events, phase, name, lane->track, lane->clock);
    return at_events_close(&timeline->events);
}

/* `exception` is what the gap began with, or NULL. */
static struct at_error *write_gap(struct timeline *timeline, struct lane *lane,
                                  const struct at_callee *exception, struct at_window times)
{
    struct at_events *events = &timeline->events;
    char text[AT_EXCEPTION_TEXT];
    const char *name = exception ? at_exception_name(exception->exception, text) : NULL;
    /* speedscope pairs the two ends of a slice by their arguments too. */
    for (const char *phase = "BE"; *phase; phase++) {
        lane->clock = AT_MAX(lane->clock, *phase == 'B' ? times.start : times.end);
        at_events_open(events, *phase, gap_name, lane->track, lane->clock);
        if (name)
            at_buffer_printf(&events->exporter->out, ",\"args\":{\"exception\":\"%s\"}", name);
        AT_TRY(at_events_close(events));
    }
    return NULL;
}

static struct at_error *write_event(struct timeline *timeline, struct lane *lane,
                                    const struct at_call_event *event, uint64_t time)
{
    const struct at_callee *exception = AT_TAKE(lane->exception);
    if (exception && event->type == AT_CALL_LEAVE)
        return write_gap(timeline, lane, exception, (struct at_window){lane->exception_time, time});
    if (exception)
        AT_TRY(write_edge(timeline, lane, 'B', exception->label, lane->exception_time));
    if (!event->function)
        return write_gap(timeline, lane, NULL, (struct at_window){lane->clock, time});
    if (event->type == AT_CALL_LEAVE)
        return write_edge(timeline, lane, 'E', event->function->label, time);
    if (!event->function->is_exception)
        return write_edge(timeline, lane, 'B', event->function->label, time);
    lane->exception = event->function;
    lane->exception_time = time;
    return NULL;
}

static struct at_error *listen(void *context, const struct at_call_event *event)
{
    struct timeline *timeline = context;
    struct at_exporter *exporter = timeline->events.exporter;
    const struct at_call_thread *thread = event->thread;
    exporter->saw_code = true;
    while (timeline->lanes.count <= thread->index)
        AT_TRY_ALLOC(at_vector_push(&timeline->lanes, (struct lane){0}));
    struct lane *lane = &timeline->lanes.items[thread->index];
    bool is_kept = event->function
                       ? at_filter_keeps_function(exporter->request->code, event->function)
                       : lane->is_shown;
    if (!is_kept)
        return NULL;
    if (!lane->is_shown)
        AT_TRY(name_lane(timeline, lane, thread));
    bool is_timed = timeline->has_clock && thread->time;
    timeline->counted |= !is_timed;
    return write_event(timeline, lane, event, is_timed ? thread->time : thread->instructions);
}

static void timeline_deinit(struct timeline *timeline)
{
    at_vector_deinit(&timeline->lanes);
}

struct at_error *at_export_timeline(struct at_exporter *exporter)
{
    if (exporter->request->interval)
        return at_error_with_hint(
            at_error_create("%s: --interval applies only to SPE, and this is a %s",
                            exporter->session->capture->name, exporter->session->source->title),
            "leave it out; to export a part of the trace, use --time");
    AT_AUTO(at_call_survey_destroyp) struct at_call_survey *survey = NULL;
    AT_TRY(at_call_survey_create(exporter->session, &survey));
    AT_AUTO(timeline_deinit)
    struct timeline timeline = {.events.exporter = exporter,
                                .has_clock = !at_session_times_in_ticks(exporter->session)};
    struct at_call_totals totals;
    AT_TRY(at_calls_follow(survey, (struct at_call_listener){listen, &timeline}, &totals,
                           exporter->account));
    if (!timeline.events.started)
        return at_exporter_empty(exporter, "nothing ran in the selected code");
    if (timeline.counted)
        at_warn(exporter->notes, "instruction-clock",
                "for real times, record with `perf record -e cs_etm/timestamp/u`",
                "the trace has no usable timestamps, so each thread's timeline counts "
                "instructions, and shows each as 1 ns");
    at_events_finish(&timeline.events, timeline.counted ? "instructions" : "time");
    return NULL;
}
