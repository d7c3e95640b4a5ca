#include "etm/call_tracker.h"

#include "etm/convert.h"
#include "etm/stack_switch.h"
#include "etm/unwind.h"

struct at_tracked_thread {
    struct at_stack_owner owner;
    struct at_call_lane *lane; /* that it is on, or NULL */
    bool was_unseen;           /* it may have run since its open branch */
    bool is_lost;              /* and its stack is unknown */
    uint64_t losses;           /* the tracker's, when it left its last lane */
};

struct thread_entry {
    struct thread_key {
        const struct at_call_lane *lane; /* unless the thread has an id of its own */
        int32_t pid, tid;
    } key;
    struct at_tracked_thread *thread;
};

void at_call_tracker_init(struct at_call_tracker *tracker, struct at_call_survey *survey,
                          struct at_call_listener listener)
{
    *tracker = (struct at_call_tracker){
        .model = {&survey->functions, &survey->hindsight, .listener = listener},
        .threads = AT_MAP_INIT(struct thread_key, struct thread_entry),
        .entry_stops = &survey->entry_stops,
        .resumed_stops = AT_MAP_INIT(struct at_entry_key, struct at_entry_stops),
    };
}

void at_call_tracker_deinit(struct at_call_tracker *tracker)
{
    at_map_for_each (struct thread_entry, entry, &tracker->threads) {
        if (entry->thread)
            at_stack_owner_deinit(&entry->thread->owner);
        free(entry->thread);
    }
    at_map_deinit(&tracker->threads);
    at_map_deinit(&tracker->resumed_stops);
    at_vector_deinit(&tracker->model.revealed);
}

struct at_error *at_call_tracker_finish(struct at_call_tracker *tracker)
{
    at_map_for_each (struct thread_entry, entry, &tracker->threads)
        AT_TRY(at_stack_show(&entry->thread->owner, false));
    return NULL;
}

/* Brings the thread's readings up to the lane's, and returns what that adds to them. */
AT_INLINE struct at_cost read_gauges(struct at_call_lane *lane, struct at_call_thread *thread)
{
    uint64_t count = lane->instructions;
    struct at_cost cost = {.instructions = count - lane->charged.instructions};
    cost.untimed = lane->time.is_bounded ? 0 : cost.instructions;
    lane->charged.instructions = count;
    thread->instructions += cost.instructions;
    thread->measures = AT_HAS_INSTRUCTIONS;
    if (lane->time.is_read) {
        uint64_t time = AT_MAX(at_gauge_estimate(&lane->time, count), thread->time);
        cost.time = thread->time ? time - thread->time : 0;
        thread->time = time;
        thread->timestamp = lane->time.value;
        thread->next_timestamp = lane->time.value + lane->time.span;
        thread->measures |= at_gauge_holds(&lane->time, count) ? AT_HAS_TIME : 0;
    }
    if (lane->cycles.is_read) {
        uint64_t cycles = at_gauge_estimate(&lane->cycles, count);
        cost.cycles = cycles - lane->charged.cycles;
        lane->charged.cycles = cycles;
        thread->measures |= at_gauge_holds(&lane->cycles, count) ? AT_HAS_CYCLES : 0;
    }
    return cost;
}

void at_call_lane_charge(struct at_call_lane *lane)
{
    if (!lane->thread || !lane->tracker->model.listener.listen)
        return;
    struct at_stack_owner *thread = &lane->thread->owner;
    struct at_cost cost = read_gauges(lane, &thread->public);
    at_cost_add(&thread->stack.spent, cost);
    if (!thread->is_shown || !thread->stack.frames.count)
        return;
    at_cost_add(&at_top_frame(thread)->self, cost);
    struct at_call_totals *totals = &lane->tracker->totals;
    totals->instructions += cost.instructions;
    totals->cut_instructions += at_stack_is_cut(&thread->stack) ? cost.instructions : 0;
}

/* The function's entry at which an exception has just stopped the thread, or else 0. */
static uint64_t stopped_entry(const struct at_stack_owner *thread)
{
    if (thread->stack.frames.count < 2)
        return 0;
    const struct at_call_frame *top = at_top_frame(thread);
    bool is_at_entry = at_frame_is_exception(top) && top->back.address == top[-1].address;
    return is_at_entry ? top->back.address : 0;
}

static struct at_entry_key entry_key(const struct at_call_lane *lane, uint64_t address)
{
    const struct at_who *who = &lane->thread->owner.public.who;
    return (struct at_entry_key){who->pid, who->tid, address};
}

/* Without timestamps, a thread's pieces on several CPUs can come in any order. */
static struct at_error *survey_stop(struct at_call_lane *lane, uint64_t entry, int change)
{
    const struct at_unit *unit = lane->thread->owner.public.unit;
    if (!entry || !lane->tracker->model.is_survey || at_unit_has_timestamps(&unit->config) ||
        lane->state->session->capture->units.count < 2)
        return NULL;
    struct at_entry_key key = entry_key(lane, entry);
    struct at_entry_stops *stops = at_map_get(lane->tracker->entry_stops, &key);
    AT_TRY_ALLOC(stops);
    stops->count += change;
    return NULL;
}

/* Whether a piece that begins at an entry is the sequel of one that stopped there, out of turn. */
static struct at_error *claim_stop(struct at_call_lane *lane, uint64_t entry, bool *ret)
{
    struct at_entry_key key = entry_key(lane, entry);
    const struct at_entry_stops *stops = at_map_find(lane->tracker->entry_stops, &key);
    *ret = false;
    if (!stops || lane->tracker->model.is_survey)
        return NULL;
    struct at_entry_stops *resumed = at_map_get(&lane->tracker->resumed_stops, &key);
    AT_TRY_ALLOC(resumed);
    *ret = resumed->count++ < stops->count;
    return NULL;
}

/* The lane's thread is seen no more, and may go on anywhere. */
static struct at_error *release(struct at_call_lane *lane)
{
    struct at_tracked_thread *thread = lane->thread;
    if (!thread)
        return NULL;
    at_call_lane_charge(lane);
    AT_TRY(survey_stop(lane, stopped_entry(&thread->owner), 1));
    lane->thread = NULL;
    lane->is_steady = false;
    thread->lane = NULL;
    thread->was_unseen = true;
    thread->losses = lane->tracker->losses;
    return at_unwind_pause(&thread->owner);
}

/* Any thread that was on no other lane may have run in the trace that was lost. */
static struct at_error *lose_trace(struct at_call_lane *lane)
{
    AT_TRY(release(lane));
    lane->tracker->losses++;
    lane->has_lost = true;
    return NULL;
}

/* NULL without memory. */
static struct at_tracked_thread *find_thread(struct at_call_lane *lane)
{
    struct at_call_tracker *tracker = lane->tracker;
    const struct at_who *who = &lane->state->thread.who;
    /* Every CPU has an idle thread 0, and unknown threads can only be told apart by their CPU. */
    struct thread_key key = {who->tid > 0 ? NULL : lane, who->pid, who->tid};
    struct thread_entry *entry = at_map_get(&tracker->threads, &key);
    if (!entry || entry->thread)
        return entry ? entry->thread : NULL;
    struct at_tracked_thread *thread = entry->thread = calloc(1, sizeof(*thread));
    if (!thread)
        return NULL;
    thread->owner.model = &tracker->model;
    thread->owner.public.index = at_map_index(&tracker->threads, entry);
    thread->was_unseen = true;
    return thread;
}

/* The kernel changes the thread's id on its way through code, so the old one has come here too. */
static struct at_error *hand_over(struct at_call_lane *lane, const struct at_point *to)
{
    struct at_tracked_thread *old = lane->thread;
    if (old && !old->was_unseen && old->owner.branch.kind != AT_KIND_EXCEPTION_RETURN) {
        at_call_lane_charge(lane);
        AT_TRY(at_unwind_branch(&old->owner, to));
        old->owner.branch = (struct at_open_branch){AT_KIND_NONE, {to->address, to->place}};
    }
    return release(lane);
}

/* Puts the thread that the lane's state names on the lane. */
static struct at_error *adopt(struct at_call_lane *lane, const struct at_point *to)
{
    struct at_tracked_thread *thread = find_thread(lane);
    AT_TRY_ALLOC(thread);
    if (thread != lane->thread) {
        thread->owner.has_taken_over |= lane->last_thread && lane->last_thread != thread;
        lane->last_thread = thread;
        AT_TRY(hand_over(lane, to));
        if (thread->lane)
            AT_TRY(release(thread->lane));
        lane->tracker->losses += lane->has_lost;
        lane->has_lost = false;
        thread->is_lost |= thread->losses != lane->tracker->losses;
        thread->lane = lane;
        lane->thread = thread;
    }
    struct at_call_thread *public = &thread->owner.public;
    const struct at_cpu_state *state = lane->state;
    public->who = state->thread.who;
    public->unit = state->extent->unit;
    public->stream = &state->session->capture->streams.items[state->extent->stream];
    return NULL;
}

static bool is_shown(const struct at_call_lane *lane)
{
    return lane->state->selected && lane->tracker->model.listener.listen;
}

/* What the thread spent while it was not seen belongs to the frame that it was in. */
static struct at_error *keep_stack(struct at_call_lane *lane)
{
    struct at_stack_owner *thread = &lane->thread->owner;
    if (!is_shown(lane))
        AT_TRY(at_stack_show(thread, false));
    at_call_lane_charge(lane);
    return at_stack_show(thread, is_shown(lane));
}

static struct at_error *restart(struct at_call_lane *lane, const struct at_point *to)
{
    struct at_stack_owner *thread = &lane->thread->owner;
    bool was_seen = thread->public.instructions;
    AT_TRY(at_stack_pop_to(thread, 0, false));
    /* Cycles that have been counted since go to the new stack, but the time between to none. */
    uint64_t cycles = lane->charged.cycles;
    at_call_lane_charge(lane);
    lane->charged.cycles = cycles;
    thread->is_shown = is_shown(lane);
    const struct at_call_listener *listener = &thread->model->listener;
    if (was_seen && thread->is_shown)
        AT_TRY(listener->listen(listener->context,
                                &(struct at_call_event){AT_CALL_GAP, .thread = &thread->public}));
    AT_TRY(at_stack_restart(thread, to));
    thread->has_unseen_stacks |= was_seen || !thread->stack.is_whole || !at_point_is_entry(to);
    at_call_lane_charge(lane);
    return NULL;
}

static struct at_error *rejoin(struct at_call_lane *lane, const struct at_point *to)
{
    struct at_tracked_thread *thread = lane->thread;
    struct at_way_on way = {0};
    if (!thread->is_lost)
        AT_TRY(at_unwind_find_way_on(&thread->owner, to, &way));
    thread->was_unseen = thread->is_lost = false;
    /* A call that was stopped at its entry has been counted, so to go on there is no new call. */
    struct at_point start = *to;
    start.is_resumed = to->address && stopped_entry(&thread->owner) == to->address;
    if (start.is_resumed || (way.depth && !way.is_call))
        AT_TRY(survey_stop(lane, at_point_is_entry(to) ? to->address : 0, -1));
    else if (at_point_is_entry(to))
        AT_TRY(claim_stop(lane, to->address, &start.is_resumed));
    if (!way.depth || (way.is_call && start.is_resumed))
        return restart(lane, &start);
    AT_TRY(keep_stack(lane));
    return at_unwind_go_on(&thread->owner, to, way);
}

/* Since the lane's last range, its thread may have changed, or gone unseen. */
static struct at_error *arrive_after_event(struct at_call_lane *lane, const struct at_point *to)
{
    AT_TRY(adopt(lane, to));
    if (lane->thread->was_unseen)
        return rejoin(lane, to);
    AT_TRY(keep_stack(lane));
    return at_unwind_branch(&lane->thread->owner, to);
}

/* The path has reached a point, which settles the branch before. This fills in its function. */
AT_INLINE struct at_error *arrive(struct at_call_lane *lane, struct at_point *to)
{
    AT_TRY(at_function_table_find(lane->tracker->model.functions, to));
    if (AT_UNLIKELY(!lane->is_steady || !lane->thread))
        return arrive_after_event(lane, to);
    if (lane->tracker->model.listener.listen)
        at_call_lane_charge(lane);
    return at_unwind_branch(&lane->thread->owner, to);
}

/* Whether the open branch leaves the stack as it is, as most do. */
AT_INLINE bool stays_in_frame(const struct at_stack_owner *thread, uint64_t address, uint32_t image)
{
    const unsigned direct = 1U << AT_KIND_NONE | 1U << AT_KIND_CONDITIONAL | 1U << AT_KIND_JUMP;
    unsigned kind = 1U << thread->branch.kind;
    const struct at_call_frame *top = at_top_frame(thread);
    if (address - top->address < top->size)
        return kind & (direct | 1U << AT_KIND_INDIRECT_JUMP);
    return kind & direct && top->function->fills_binary && top->function->start.binary == image;
}

/* The path has reached the start of a range, or of its lead. */
AT_INLINE struct at_error *reach(struct at_call_lane *lane, const struct at_range *range,
                                 uint64_t address)
{
    lane->tracker->model.point++;
    if (lane->is_steady && stays_in_frame(&lane->thread->owner, address, range->image))
        return NULL;
    AT_TRY(arrive(lane, &(struct at_point){address, .place = at_range_place(range, address)}));
    lane->is_steady = true;
    return NULL;
}

/* The path has run through a range, whose last branch is open until the next is reached. */
AT_INLINE void leave(struct at_call_lane *lane, const struct at_range *range)
{
    lane->instructions += range->instructions;
    lane->isa = range->isa;
    lane->thread->owner.branch = (struct at_open_branch){
        range->taken ? at_range_kind(range) : AT_KIND_NONE,
        {range->start + range->size, at_range_place(range, at_range_last(range))}};
}

struct at_error *at_call_lane_take_range(struct at_call_lane *lane, const struct at_range *range)
{
    AT_TRY(reach(lane, range, range->start));
    leave(lane, range);
    return NULL;
}

struct at_error *at_call_lane_take_lead(struct at_call_lane *lane, const struct at_etm_event *run)
{
    if (!run->lead.ranges)
        return NULL;
    AT_TRY(reach(lane, &run->range, at_run_start(run)));
    lane->tracker->model.point += run->lead.ranges - 1U;
    lane->instructions += run->lead.instructions;
    lane->thread->owner.branch.kind = AT_KIND_JUMP;
    return NULL;
}

/* A run stays in one function, so only the way into it can change the stack. */
struct at_error *at_call_lane_take_runs(struct at_call_lane *lane, const struct at_etm_event *runs,
                                        size_t count)
{
    for (const struct at_etm_event *run = runs; run < runs + count; run++) {
        AT_TRY(reach(lane, &run->range, at_run_start(run)));
        lane->tracker->model.point += run->lead.ranges;
        lane->instructions += run->lead.instructions;
        leave(lane, &run->range);
    }
    return NULL;
}

static struct at_error *arrive_at(struct at_call_lane *lane, uint64_t address, bool lacks_code)
{
    struct at_point to = {address, at_cpu_state_place(lane->state, address),
                          .lacks_code = lacks_code};
    AT_TRY(arrive(lane, &to));
    lane->thread->owner.branch = (struct at_open_branch){AT_KIND_NONE, {address, to.place}};
    lane->thread->was_unseen = lacks_code;
    lane->is_steady = false;
    return NULL;
}

/* Brings the thread to where an exception stopped it. Some protocols leave that out. */
static struct at_error *find_way_back(struct at_call_lane *lane, const struct at_etm_event *event,
                                      struct at_way_back *ret)
{
    /* An M-profile core that goes from one handler to the next gives such a value. */
    const uint64_t exc_return = 0xffffff00;
    uint64_t address = event->exception.address;
    bool is_chained = address >= exc_return && address <= UINT32_MAX;
    /* The address after a function's last instruction is no way into the next function. */
    const struct at_tracked_thread *last = lane->thread;
    bool is_there = last && !last->was_unseen && last->owner.branch.kind == AT_KIND_NONE &&
                    last->owner.branch.next.address == address;
    if (event->exception.has_address && !is_chained && !is_there)
        AT_TRY(arrive_at(lane, address, !at_cpu_state_code(lane->state, address).size));
    *ret = (struct at_way_back){0};
    if (!lane->thread)
        return NULL;
    struct at_stack_owner *thread = &lane->thread->owner;
    at_call_lane_charge(lane);
    AT_TRY(at_unwind_pause(thread));
    if (thread->branch.kind == AT_KIND_NONE)
        *ret = thread->branch.next;
    return NULL;
}

static struct at_error *take_exception(struct at_call_lane *lane, const struct at_etm_event *event)
{
    struct at_way_back back;
    AT_TRY(find_way_back(lane, event, &back));
    if (!lane->thread)
        return NULL;
    struct at_stack_owner *thread = &lane->thread->owner;
    uint64_t call = back.address - (lane->isa == AT_ISA_T32 ? 2 : 4);
    enum at_exception kind =
        at_exception_taken(lane->state, event->exception.number, lane->isa, call);
    /* The frame beneath a fault is at the instruction that faulted, and not the last that ran. */
    if (at_exception_is_fault(kind) && back.address && back.address == event->exception.address)
        back.call = at_cpu_state_place(lane->state, back.address);
    struct at_point exception = {0};
    AT_TRY(at_function_table_of_exception(thread->model->functions, kind, &exception.function));
    AT_TRY(at_stack_push(thread, &exception, back, true));
    at_top_frame(thread)->is_at_zero = event->exception.has_address && !event->exception.address;
    thread->branch.kind = AT_KIND_EXCEPTION;
    lane->thread->is_lost =
        kind == AT_EXCEPTION_RESET || thread->stack.frames.count > AT_DEEPEST_STACK;
    lane->thread->was_unseen = lane->thread->is_lost;
    lane->is_steady = false;
    return NULL;
}

struct at_error *at_call_lane_take_event(struct at_call_lane *lane,
                                         const struct at_etm_event *event)
{
    lane->tracker->model.point++;
    switch (event->type) {
    case AT_ETM_EXCEPTION:
        return take_exception(lane, event);
    case AT_ETM_EXCEPTION_RETURN:
        if (lane->thread && !lane->thread->was_unseen &&
            lane->thread->owner.branch.kind != AT_KIND_EXCEPTION)
            lane->thread->owner.branch.kind = AT_KIND_EXCEPTION_RETURN;
        return NULL;
    case AT_ETM_NO_CODE:
        return arrive_at(lane, event->value, true);
    case AT_ETM_NO_PATH:
        if (lane->thread)
            lane->thread->is_lost = true;
        return release(lane);
    case AT_ETM_GAP:
        return event->gap.kind <= AT_GAP_TRACE_ON ? release(lane) : lose_trace(lane);
    case AT_ETM_CONTEXT:
    case AT_ETM_TIMESTAMP:
        lane->is_steady = false;
        return NULL;
    default:
        return NULL;
    }
}

void at_call_lane_start(struct at_call_lane *lane, const struct at_extent *extent)
{
    bool follows_break = extent->block == lane->block;
    lane->has_lost |= follows_break || extent->block->flags & AT_BLOCK_WRAPPED;
    lane->block = extent->block;
}

struct at_error *at_call_lane_finish(struct at_call_lane *lane)
{
    return lane->block->flags & AT_BLOCK_CUT ? lose_trace(lane) : release(lane);
}

struct at_error *at_call_lane_chain(const struct at_call_lane *lane, size_t most,
                                    struct at_call_chain *chain)
{
    chain->callers.count = 0;
    chain->is_cut = true;
    if (!lane->thread || !lane->thread->owner.stack.frames.count)
        return NULL;
    const struct at_call_stack *stack = &lane->thread->owner.stack;
    const struct at_call_frame *frames = stack->frames.items;
    /* An exception's own sample belongs to the code that it stopped. */
    size_t depth = stack->frames.count - 1;
    depth -= depth > stack->hidden && at_frame_is_exception(&frames[depth]);
    bool has_hole = false;
    for (; depth > stack->hidden && chain->callers.count < most; depth--) {
        struct at_way_back back = frames[depth].back;
        struct at_caller caller = {back.address, back.call, NULL,
                                   frames[depth].function->public.exception};
        if (back.address || frames[depth].is_at_zero)
            AT_TRY_ALLOC(at_vector_push(&chain->callers, caller));
        else
            has_hole |= !at_frame_is_exception(&frames[depth - 1]);
    }
    chain->is_cut = depth || has_hole || !stack->is_whole;
    return NULL;
}
