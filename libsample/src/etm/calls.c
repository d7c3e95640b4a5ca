/* The passes that follow calls without making samples. */
#include "etm/call_tracker.h"
#include "etm/convert.h"
#include "etm/merge.h"

struct lane {
    struct at_cpu_state state;
    struct at_account account;
    struct at_call_lane calls;
    bool is_on_path; /* a range or an exception has come since the last gap or missing code */
    bool is_lost;    /* something ran since the last of those that cannot be followed */
    bool is_calling; /* the last range ended in a call that the filters keep, whose target is to
                        come */
};

struct call_pass {
    struct at_pass pass;
    struct at_merge merge;
    struct at_call_tracker tracker;
    struct lane *lanes;
    bool in_ticks;
};

bool at_session_times_in_ticks(const struct at_session *session)
{
    bool converts = session->capture->clock.known;
    at_vector_for_each (unit, &session->capture->units)
        converts &= unit->ticks_convert;
    return !converts;
}

static uint64_t time_of(const struct call_pass *self, uint64_t ticks)
{
    return self->in_ticks ? ticks : at_clock_time(&self->pass.session->capture->clock, ticks);
}

/* After a gap, the time is only that of a timestamp still to come, so no rate is known. */
static struct at_error *read_time(struct call_pass *self, struct at_call_lane *lane,
                                  struct at_etm_reader *reader, uint64_t ticks, bool after_gap)
{
    at_gauge_set(&lane->time, time_of(self, ticks), lane->instructions);
    self->tracker.totals.has_time = true;
    struct at_next_reading next = {0};
    if (!after_gap)
        AT_TRY(at_gauge_look_ahead(reader, AT_ETM_TIMESTAMP, &next));
    if (next.is_found && time_of(self, next.value) >= lane->time.value)
        at_gauge_bound(&lane->time, time_of(self, next.value) - lane->time.value,
                       next.instructions);
    return NULL;
}

static struct at_error *read_cycles(struct call_pass *self, struct at_call_lane *lane,
                                    struct at_etm_reader *reader, uint64_t count)
{
    struct at_next_reading next;
    AT_TRY(at_gauge_look_ahead(reader, AT_ETM_CYCLES, &next));
    if (!count && !next.is_found && !lane->cycles.is_read)
        return NULL;
    self->tracker.totals.has_cycles = true;
    at_gauge_set(&lane->cycles, lane->cycles.value + count, lane->instructions);
    if (next.is_found)
        at_gauge_bound(&lane->cycles, next.value, next.instructions);
    return NULL;
}

static struct at_error *read_gauges(struct call_pass *self, struct at_call_lane *lane,
                                    struct at_etm_reader *reader, const struct at_etm_event *event)
{
    at_call_lane_charge(lane);
    if (event->type == AT_ETM_TIMESTAMP && event->value) {
        AT_TRY(read_time(self, lane, reader, event->value, false));
    } else if (event->type == AT_ETM_CYCLES) {
        AT_TRY(read_cycles(self, lane, reader, event->value));
    } else if (event->type == AT_ETM_NO_CODE) {
        AT_TRY(read_cycles(self, lane, reader, 0));
    } else if (event->type == AT_ETM_GAP) {
        lane->time = (struct at_gauge){0};
        if (event->gap.ticks)
            AT_TRY(read_time(self, lane, reader, event->gap.ticks, true));
        AT_TRY(read_cycles(self, lane, reader, 0));
    }
    at_call_lane_charge(lane);
    return NULL;
}

/* The stack model knows a call only by its target. */
static void count_broken_call(struct call_pass *self, struct lane *lane)
{
    self->tracker.totals.broken_calls += lane->is_calling;
    lane->is_calling = false;
}

/* The event is a copy, since looking ahead moves the queue. */
static struct at_error *take_event(struct call_pass *self, struct lane *lane,
                                   struct at_etm_reader *reader, struct at_etm_event event)
{
    if (event.type == AT_ETM_NO_CODE) {
        uint32_t binary = at_cpu_state_place(&lane->state, event.value).binary;
        lane->account.dead_ends++;
        if (binary != AT_NO_BINARY)
            self->pass.account.binaries.items[binary].dead_ends++;
    }
    bool is_exception = event.type == AT_ETM_EXCEPTION;
    if (event.type == AT_ETM_NO_CODE || (is_exception && event.exception.has_address))
        lane->is_calling = false;
    else if (is_exception || event.type == AT_ETM_GAP || event.type == AT_ETM_NO_PATH)
        count_broken_call(self, lane);
    AT_TRY(at_call_lane_take_event(&lane->calls, &event));
    if (event.type == AT_ETM_EXCEPTION || event.type == AT_ETM_GAP || event.type == AT_ETM_NO_CODE)
        lane->is_on_path = event.type == AT_ETM_EXCEPTION;
    if (event.type == AT_ETM_EXCEPTION)
        lane->is_lost = false;
    else if (event.type == AT_ETM_NO_PATH ||
             (event.type == AT_ETM_GAP && event.gap.kind == AT_GAP_LOSS))
        lane->is_lost = true;
    /* As in decode's rows, cycles that follow no instruction are left out. */
    if (event.type == AT_ETM_CYCLES && !lane->is_on_path)
        event.value = 0;
    if (self->tracker.model.listener.listen)
        AT_TRY(read_gauges(self, &lane->calls, reader, &event));
    at_cpu_state_follow(&lane->state, &event);
    return NULL;
}

/* Takes the ranges up to the next other event. */
static struct at_error *take_ranges(struct call_pass *self, struct lane *lane,
                                    struct at_etm_reader *reader)
{
    const struct at_etm_event *first = reader->queue.items + reader->next, *end = first;
    while (end < reader->queue.items + reader->ready && end->type == AT_ETM_RANGE)
        end++;
    AT_TRY(at_call_lane_take_runs(&lane->calls, first, (size_t)(end - first)));
    reader->next += (size_t)(end - first);
    lane->is_on_path = true;
    lane->is_lost = false;
    enum at_kind last = end[-1].range.taken ? at_range_kind(&end[-1].range) : AT_KIND_NONE;
    lane->is_calling =
        lane->state.selected && (last == AT_KIND_CALL || last == AT_KIND_INDIRECT_CALL);
    for (; first < end && !self->tracker.model.is_survey; first++) {
        uint64_t ranges = 1U + first->lead.ranges;
        at_account_ranges(&lane->account, &lane->state, ranges);
        if (first->range.image != AT_NO_BINARY)
            self->pass.account.binaries.items[first->range.image].samples += ranges;
    }
    return NULL;
}

/* Takes events from the earliest lane, until its time moves on. */
static struct at_error *advance(struct call_pass *self)
{
    struct at_turn turn;
    AT_TRY(at_merge_begin_turn(&self->merge, &turn));
    struct lane *lane = &self->lanes[turn.lane];
    struct at_etm_reader *reader = turn.reader;
    if (turn.opens_extent) {
        at_cpu_state_start(&lane->state, self->pass.session, reader->extent);
        at_call_lane_start(&lane->calls, reader->extent);
        lane->account = (struct at_account){0};
    }
    uint64_t ticks = lane->state.ticks;
    while (reader->next < reader->ready && lane->state.ticks == ticks) {
        if (reader->queue.items[reader->next].type == AT_ETM_RANGE)
            AT_TRY(take_ranges(self, lane, reader));
        else
            AT_TRY(take_event(self, lane, reader, reader->queue.items[reader->next++]));
    }
    bool closes = reader->next == reader->ready && reader->ended && lane->state.ticks == ticks;
    if (closes) {
        count_broken_call(self, lane);
        AT_TRY(at_call_lane_finish(&lane->calls));
        at_pass_add(&self->pass, reader->extent->stream, &lane->account);
    }
    return at_merge_end_turn(&self->merge, lane->state.ticks, closes);
}

static void call_pass_deinit(struct call_pass *self)
{
    free(self->lanes);
    at_call_tracker_deinit(&self->tracker);
    at_merge_deinit(&self->merge);
    at_pass_deinit(&self->pass);
}

static struct at_error *take_turns(void *context)
{
    struct call_pass *self = context;
    while (!at_merge_has_ended(&self->merge))
        AT_TRY(advance(self));
    return NULL;
}

/* The tracker is set up already. */
static struct at_error *run(struct call_pass *self, const struct at_call_survey *survey,
                            struct at_pass_account *ret_account)
{
    struct at_session *session = survey->session;
    AT_TRY(at_pass_init(&self->pass, session, ret_account));
    AT_TRY(at_merge_init(&self->merge, &self->pass));
    size_t count = self->merge.plan.lanes.count;
    AT_TRY_ALLOC(self->lanes = calloc(count + 1, sizeof(*self->lanes)));
    for (struct lane *lane = self->lanes; lane < self->lanes + count; lane++)
        lane->calls = (struct at_call_lane){&self->tracker, .state = &lane->state};
    self->in_ticks = at_session_times_in_ticks(session);
    AT_TRY(at_merge_run(&self->merge, survey->skim, take_turns, self));
    for (size_t i = 0; i < count; i++)
        self->pass.account.lost_ends +=
            self->lanes[i].is_lost ||
            at_lane_is_truncated(&self->merge.plan.lanes.items[i], session->capture);
    return at_call_tracker_finish(&self->tracker);
}

struct at_error *at_call_survey_create(struct at_session *session, struct at_call_survey **ret)
{
    if (!at_session_gives(session, AT_GIVES_PATH))
        return at_error_with_hint(
            at_error_create("%s: %s samples single operations, so it has no calls to follow",
                            session->capture->name, session->source->title),
            "record a CoreSight trace, with `perf record -e cs_etm/timestamp/u`");
    AT_AUTO(at_call_survey_destroyp) struct at_call_survey *survey = calloc(1, sizeof(*survey));
    AT_TRY_ALLOC(survey);
    survey->session = session;
    at_function_table_init(&survey->functions, session);
    at_hindsight_init(&survey->hindsight);
    survey->entry_stops = AT_MAP_INIT(struct at_entry_key, struct at_entry_stops);
    AT_TRY(at_skim_create(session, (struct at_run_limits){0}, &survey->skim));

    AT_AUTO(call_pass_deinit) struct call_pass pass = {0};
    at_call_tracker_init(&pass.tracker, survey, (struct at_call_listener){0});
    pass.tracker.model.is_survey = true;
    AT_TRY(run(&pass, survey, NULL));
    *ret = AT_TAKE(survey);
    return NULL;
}

void at_call_survey_destroy(struct at_call_survey *survey)
{
    if (!survey)
        return;
    at_skim_destroy(survey->skim);
    at_map_deinit(&survey->entry_stops);
    at_hindsight_deinit(&survey->hindsight);
    at_function_table_deinit(&survey->functions);
    free(survey);
}

struct at_error *at_calls_follow(struct at_call_survey *survey, struct at_call_listener listener,
                                 struct at_call_totals *ret_totals,
                                 struct at_pass_account *ret_account)
{
    AT_AUTO(call_pass_deinit) struct call_pass pass = {0};
    at_call_tracker_init(&pass.tracker, survey, listener);
    AT_TRY(run(&pass, survey, ret_account));
    *ret_totals = pass.tracker.totals;
    return NULL;
}
