#include "etm/synthesis.h"

#include "record/record.h"
#include "support/aarch32.h"

enum {
    BATCH_SAMPLES = 2048,
    BATCH_ENTRIES = 1 << 15,
};

static const struct at_record no_record;

bool at_batch_is_full(const struct at_batch *batch)
{
    return batch->samples.count >= BATCH_SAMPLES || batch->failed ||
           batch->callers.count + batch->branches.count >= BATCH_ENTRIES;
}

void at_batch_deinit(struct at_batch *batch)
{
    at_vector_deinit(&batch->samples);
    at_vector_deinit(&batch->callers);
    at_vector_deinit(&batch->branches);
}

struct thread {
    struct thread_key {
        const struct at_lane_cursor *source; /* unless the thread can be followed across CPUs */
        int64_t tid;
    } key;
    at_branch_stack branches;
};

struct at_error *at_synthesis_init(struct at_synthesis *synthesis, struct at_pass *pass,
                                   const struct at_stream_request *request)
{
    *synthesis = (struct at_synthesis){pass, request,
                                       .threads = AT_MAP_INIT(struct thread_key, struct thread)};
    synthesis->skipped = calloc(pass->account.binaries.count + 1, sizeof(*synthesis->skipped));
    AT_TRY_ALLOC(synthesis->skipped);
    if (!request->itrace.call_chain)
        return NULL;
    AT_TRY(at_call_survey_create(pass->session, &synthesis->survey));
    at_call_tracker_init(&synthesis->calls, synthesis->survey, (struct at_call_listener){0});
    return NULL;
}

void at_synthesis_deinit(struct at_synthesis *synthesis)
{
    at_map_for_each (struct thread, thread, &synthesis->threads)
        at_vector_deinit(&thread->branches);
    at_map_deinit(&synthesis->threads);
    free(synthesis->skipped);
    at_call_tracker_deinit(&synthesis->calls);
    at_call_survey_destroy(synthesis->survey);
}

void at_lane_cursor_deinit(struct at_lane_cursor *cursor)
{
    at_vector_deinit(&cursor->chain.callers);
    at_vector_deinit(&cursor->last_chain.callers);
}

/* NULL if none is wanted. Every CPU has an idle thread 0 of its own. */
static at_branch_stack *branches_of(const struct at_lane_cursor *cursor,
                                    struct at_synthesis *synthesis, int32_t tid)
{
    if (!synthesis->request->itrace.branch_stack)
        return NULL;
    bool roams = tid > 0 && at_unit_has_timestamps(&cursor->state.extent->unit->config);
    struct thread_key key = {roams ? NULL : cursor, tid};
    struct thread *thread = at_map_get(&synthesis->threads, &key);
    synthesis->batch->failed |= !thread;
    return thread ? &thread->branches : NULL;
}

static void attach_branches(struct at_batch *batch, const at_branch_stack *branches, size_t most,
                            struct at_sample *sample)
{
    sample->branch_stack_size = AT_MIN(branches->count, most);
    for (size_t i = 1; i <= sample->branch_stack_size; i++)
        batch->failed |= !at_vector_push(&batch->branches, branches->items[branches->count - i]);
}

static void attach_callers(struct at_batch *batch, const struct at_call_chain *chain,
                           struct at_sample *sample)
{
    sample->caller_count = chain->callers.count;
    sample->has_call_chain = true;
    sample->has_more_callers = chain->is_cut;
    at_vector_for_each (caller, &chain->callers)
        batch->failed |= !at_vector_push(&batch->callers, *caller);
}

/* The stack model fails only for lack of memory. */
static bool succeeds(struct at_synthesis *synthesis, struct at_error *error)
{
    synthesis->batch->failed |= error != NULL;
    at_error_destroy(error);
    return !error;
}

/* Has the stack model take an event, and notes the call chain of its samples. */
static void follow_calls(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                         const struct at_etm_event *event)
{
    /* A range that fills a batch with samples of instructions comes again. */
    if (!synthesis->survey || cursor->stepped)
        return;
    struct at_call_lane *lane = &cursor->calls;
    struct at_error *error = event->type == AT_ETM_RANGE
                                 ? at_call_lane_take_range(lane, &event->range)
                                 : at_call_lane_take_event(lane, event);
    if (succeeds(synthesis, error))
        succeeds(synthesis,
                 at_call_lane_chain(lane, synthesis->request->itrace.call_chain, &cursor->chain));
}

/* It takes the time at which it is complete, so that samples stay in order. */
static void add_sample(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                       const struct at_sample *draft, enum at_event event)
{
    struct at_batch *batch = synthesis->batch;
    if (!at_vector_push(&batch->samples, *draft)) {
        batch->failed = true;
        return;
    }
    struct at_sample *sample = at_vector_last(&batch->samples);
    sample->event = synthesis->request->itrace.events ? event : AT_EVENT_NONE;
    sample->ticks = cursor->state.ticks;
    sample->has_ticks = cursor->state.ticks != 0;
    sample->time = cursor->state.time;
    const at_branch_stack *branches = branches_of(cursor, synthesis, sample->who.tid);
    if (branches)
        attach_branches(batch, branches, synthesis->request->itrace.branch_stack, sample);
    if (synthesis->survey)
        attach_callers(batch, cursor->pending ? &cursor->last_chain : &cursor->chain, sample);
}

static struct at_sample sample_at(const struct at_cpu_state *state, uint64_t ip,
                                  struct at_place place)
{
    return (struct at_sample){
        .ip = ip,
        .has_ip = true,
        .place = place,
        .who = state->thread.who,

        .stream = &state->session->capture->streams.items[state->extent->stream],
        .unit = state->extent->unit,
        .record = &no_record,
    };
}

struct target {
    uint64_t address;
    struct at_place place;
};

/* Completes the latest range or exception. `edge` is AT_FLAG_TRACE_END if the path stops there. */
static void settle(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                   const struct target *target, uint32_t edge)
{
    if (!cursor->pending)
        return;
    const struct at_stream_request *request = synthesis->request;
    struct at_sample *last = &cursor->last;
    bool taken = last->flags;
    last->has_target = taken && target;
    last->target = last->has_target ? target->address : 0;
    last->target_place = target ? target->place : last->place;
    if (last->kind == AT_KIND_EXCEPTION_RETURN && target &&
        at_follows_system_call(&cursor->state, last->range.isa, target->address))
        last->flags = AT_FLAG_BRANCH | AT_FLAG_RETURN | AT_FLAG_SYSCALL;
    if (request->ranges && cursor->selected && last->range.times) {
        struct at_sample row = *last;
        row.ip = last->range.start;
        row.place = at_range_place(&last->range, row.ip);
        at_row_cycles_give(&cursor->cycles, &row);
        add_sample(cursor, synthesis, &row, AT_EVENT_NONE);
    }
    /* The branch stack includes the branch itself, and the call chain is that of its function. */
    at_branch_stack *branches =
        taken && target ? branches_of(cursor, synthesis, last->who.tid) : NULL;
    synthesis->batch->failed |= branches && !at_branch_stack_add(branches, last);
    last->flags |= edge;
    /* As in perf, --itrace also marks an end of the path at which no branch was taken. */
    if (cursor->selected && (taken || (edge && request->itrace.events)) &&
        at_request_wants_branch(request, last->flags)) {
        at_row_cycles_give(&cursor->cycles, last);
        add_sample(cursor, synthesis, last, AT_EVENT_BRANCH);
    }
    cursor->pending = false;
}

static void leave_path(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                       const struct target *target)
{
    settle(cursor, synthesis, target, AT_FLAG_TRACE_END);
    cursor->on_path = false;
    at_branch_stack *branches = branches_of(cursor, synthesis, cursor->state.thread.who.tid);
    if (branches)
        branches->count = 0;
}

static void join_path(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                      struct target target)
{
    if (cursor->on_path) {
        settle(cursor, synthesis, &target, 0);
        return;
    }
    /* The thread may have done anything since it was last seen. */
    leave_path(cursor, synthesis, NULL);
    cursor->on_path = true;
    struct at_sample mark = sample_at(&cursor->state, 0, (struct at_place){0, AT_NO_BINARY});
    mark.has_ip = false;
    mark.has_target = true;
    mark.target = target.address;
    mark.target_place = target.place;
    mark.flags = AT_FLAG_BRANCH | AT_FLAG_TRACE_BEGIN;
    if (cursor->state.selected && synthesis->request->itrace.events &&
        at_request_wants_branch(synthesis->request, mark.flags))
        add_sample(cursor, synthesis, &mark, AT_EVENT_BRANCH);
}

void at_lane_cursor_arrive(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                           const struct at_range *range, uint64_t address)
{
    join_path(cursor, synthesis, (struct target){address, at_range_place(range, address)});
}

void at_lane_cursor_mark_skip(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                              uint64_t instructions)
{
    if (!cursor->state.selected || !synthesis->request->tail_bytes)
        return;
    struct at_sample mark = sample_at(&cursor->state, 0, (struct at_place){0, AT_NO_BINARY});
    mark.has_ip = false;
    mark.is_skip = true;
    mark.skipped_instructions = instructions;
    synthesis->batch->failed |= !at_vector_push(&synthesis->batch->samples, mark);
}

static void step_over(struct at_lane_cursor *cursor, const struct at_range *range, uint32_t count)
{
    cursor->stepped += count;
    if (range->isa != AT_ISA_T32) {
        cursor->stepped_bytes += 4 * count;
        return;
    }
    struct at_span code = at_cpu_state_code(&cursor->state, range->start);
    for (; count && cursor->stepped_bytes + 2U <= code.size; count--)
        cursor->stepped_bytes += at_t32_size(code.data + cursor->stepped_bytes);
}

static bool sample_instructions(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                                const struct at_range *range)
{
    uint64_t period = at_request_period(synthesis->request);
    while (range->instructions - cursor->stepped >= period - cursor->unsampled) {
        step_over(cursor, range, (uint32_t)(period - cursor->unsampled - 1));
        uint64_t ip = range->start + cursor->stepped_bytes;
        struct at_sample sample = sample_at(&cursor->state, ip, at_range_place(range, ip));
        sample.range.isa = range->isa;
        step_over(cursor, range, 1);
        cursor->unsampled = 0;
        if (!cursor->state.selected)
            continue;
        if (range->instructions - cursor->stepped < period)
            at_row_cycles_give_last(&cursor->cycles, &sample);
        else
            at_row_cycles_give(&cursor->cycles, &sample);
        add_sample(cursor, synthesis, &sample, AT_EVENT_INSTRUCTIONS);
        if (at_batch_is_full(synthesis->batch))
            return false;
    }
    cursor->unsampled += range->instructions - cursor->stepped;
    cursor->stepped = cursor->stepped_bytes = 0;
    return true;
}

static void hold(struct at_lane_cursor *cursor, enum at_kind kind, uint32_t flags, uint64_t resume)
{
    cursor->last.kind = kind;
    cursor->last.flags = flags;
    cursor->resume = resume;
    cursor->selected = cursor->state.selected;
    cursor->pending = true;
    cursor->is_lost = false;
    struct at_call_chain spare = cursor->last_chain;
    cursor->last_chain = cursor->chain;
    cursor->chain = spare;
}

static bool take_range(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                       const struct at_range *range)
{
    at_lane_cursor_arrive(cursor, synthesis, range, range->start);
    if (synthesis->request->itrace.events & 1U << AT_EVENT_INSTRUCTIONS &&
        !sample_instructions(cursor, synthesis, range))
        return false;
    at_account_range(&cursor->account, &cursor->state, range);
    uint64_t ip = at_range_last(range);
    cursor->last = sample_at(&cursor->state, ip, at_range_place(range, ip));
    cursor->last.range = *range;
    enum at_kind kind = at_range_kind(range);
    hold(cursor, kind, kind && range->taken ? at_kind_flags(kind) : 0, range->start + range->size);
    return true;
}

static void take_exception(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                           const struct at_etm_event *event)
{
    const struct at_cpu_state *state = &cursor->state;
    uint64_t resume = event->exception.address, ip = cursor->last.ip;
    bool known = event->exception.has_address, had_path = cursor->on_path;
    uint8_t isa = cursor->last.range.isa;
    if (known)
        join_path(cursor, synthesis, (struct target){resume, at_cpu_state_place(state, resume)});
    else
        settle(cursor, synthesis, NULL, 0);
    /* A call returns to the next instruction, and anything else to the one that it stopped. */
    const struct at_unit_config *config = &state->extent->unit->config;
    enum at_exception exception = at_exception_of(config, event->exception.number);
    bool is_call = exception == AT_EXCEPTION_CALL;
    if (known && !(is_call && isa == AT_ISA_T32 && had_path))
        ip = resume - (is_call ? 4 : 0);
    cursor->last = sample_at(state, ip, at_cpu_state_place(state, ip));
    cursor->last.has_ip = known || had_path;
    cursor->last.range.isa = isa;
    cursor->last.exception = at_exception_taken(state, event->exception.number, isa, ip);
    cursor->on_path = true;
    hold(cursor, AT_KIND_EXCEPTION, at_exception_flags(state, event->exception.number, isa, ip),
         resume);
}

/* The trace still holds some addresses of code that is missing, and --itrace shows each. */
static void take_no_code(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                         uint64_t address)
{
    bool shown = cursor->pending && cursor->last.flags;
    struct at_place place = at_cpu_state_place(&cursor->state, address);
    cursor->account.dead_ends++;
    if (place.binary != AT_NO_BINARY)
        synthesis->pass->account.binaries.items[place.binary].dead_ends++;
    leave_path(cursor, synthesis, &(struct target){address, place});
    struct at_sample mark = sample_at(&cursor->state, address, place);
    mark.flags = AT_FLAG_TRACE_END;
    if (!shown && cursor->state.selected && synthesis->request->itrace.events &&
        at_request_wants_branch(synthesis->request, mark.flags))
        add_sample(cursor, synthesis, &mark, AT_EVENT_BRANCH);
}

bool at_lane_cursor_take(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                         const struct at_etm_event *event)
{
    follow_calls(cursor, synthesis, event);
    switch (event->type) {
    case AT_ETM_RANGE:
        return take_range(cursor, synthesis, &event->range);
    case AT_ETM_EXCEPTION:
        take_exception(cursor, synthesis, event);
        break;
    case AT_ETM_EXCEPTION_RETURN:
        if (cursor->pending && cursor->last.range.times) {
            cursor->last.kind = AT_KIND_EXCEPTION_RETURN;
            cursor->last.flags = at_kind_flags(AT_KIND_EXCEPTION_RETURN);
        }
        break;
    case AT_ETM_CYCLES:
        cursor->last.cycles += event->value;
        if (cursor->pending && cursor->selected)
            at_row_cycles_add(&cursor->cycles, event->value);
        break;
    case AT_ETM_NO_CODE:
        take_no_code(cursor, synthesis, event->value);
        break;
    case AT_ETM_NO_PATH:
    case AT_ETM_GAP:
        cursor->is_lost |= event->type == AT_ETM_NO_PATH || event->gap.kind == AT_GAP_LOSS;
        leave_path(cursor, synthesis, NULL);
        break;
    case AT_ETM_END:
        /* Nothing was lost, so the last sample is whole, but for its target. */
        settle(cursor, synthesis, NULL, 0);
        break;
    default:
        break;
    }
    at_cpu_state_follow(&cursor->state, event);
    return true;
}

void at_lane_cursor_start(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                          const struct at_extent *extent)
{
    at_cpu_state_start(&cursor->state, synthesis->pass->session, extent);
    cursor->account = (struct at_account){0};
    cursor->cycles.has_rest = false;
    cursor->calls.tracker = &synthesis->calls;
    cursor->calls.state = &cursor->state;
    at_call_lane_start(&cursor->calls, extent);
    cursor->on_path = false;
}

void at_lane_cursor_finish(struct at_lane_cursor *cursor, struct at_synthesis *synthesis)
{
    settle(cursor, synthesis, NULL, AT_FLAG_TRACE_END);
    if (synthesis->survey)
        succeeds(synthesis, at_call_lane_finish(&cursor->calls));
    at_pass_add(synthesis->pass, cursor->state.extent->stream, &cursor->account);
}
