#include "etm/synthesis.h"

#include "record/record.h"

enum {
    BATCH_SAMPLES = 2048,
    BATCH_ENTRIES = 1 << 15,
    DEFAULT_PERIOD = 100000, /* as perf's */
    V4_CALL = 2,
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
        const struct at_follower *source; /* unless the thread can be followed across CPUs */
        int64_t tid;
    } key;
    struct at_stacks stacks;
};

void at_synthesis_init(struct at_synthesis *synthesis, struct at_pass *pass,
                       const struct at_stream_request *request)
{
    *synthesis =
        (struct at_synthesis){pass, request, AT_MAP_INIT(struct thread_key, struct thread), NULL};
}

void at_synthesis_deinit(struct at_synthesis *synthesis)
{
    at_map_for_each (struct thread, thread, &synthesis->threads)
        at_stacks_deinit(&thread->stacks);
    at_map_deinit(&synthesis->threads);
}

/* NULL if none are wanted. Every CPU has an idle thread 0 of its own. */
static struct at_stacks *stacks_of(const struct at_follower *follower,
                                   struct at_synthesis *synthesis, int32_t tid)
{
    const struct at_itrace *itrace = &synthesis->request->itrace;
    if (!itrace->branch_stack && !itrace->call_chain)
        return NULL;
    bool roams = tid > 0 && at_unit_has_timestamps(&follower->scene.run->unit->config);
    struct thread_key key = {roams ? NULL : follower, tid};
    struct thread *thread = at_map_get(&synthesis->threads, &key);
    synthesis->batch->failed |= !thread;
    return thread ? &thread->stacks : NULL;
}

static void attach_stacks(struct at_batch *batch, const struct at_itrace *itrace,
                          const struct at_stacks *stacks, struct at_sample *sample)
{
    sample->caller_count = AT_MIN(stacks->calls.count, itrace->call_chain);
    sample->branch_stack_size = AT_MIN(stacks->branches.count, itrace->branch_stack);
    for (size_t i = 1; i <= sample->caller_count; i++)
        batch->failed |=
            !at_vector_push(&batch->callers, stacks->calls.items[stacks->calls.count - i]);
    for (size_t i = 1; i <= sample->branch_stack_size; i++)
        batch->failed |=
            !at_vector_push(&batch->branches, stacks->branches.items[stacks->branches.count - i]);
}

/* It takes the time at which it is complete, so that samples stay in order. */
static void add_sample(struct at_follower *follower, struct at_synthesis *synthesis,
                       const struct at_sample *draft, enum at_event event)
{
    struct at_batch *batch = synthesis->batch;
    if (!at_vector_push(&batch->samples, *draft)) {
        batch->failed = true;
        return;
    }
    struct at_sample *sample = at_vector_last(&batch->samples);
    sample->event = synthesis->request->itrace.events ? event : AT_EVENT_NONE;
    sample->ticks = follower->scene.ticks;
    sample->has_ticks = follower->scene.ticks != 0;
    sample->time = follower->scene.time;
    const struct at_stacks *stacks = stacks_of(follower, synthesis, sample->who.tid);
    if (stacks)
        attach_stacks(batch, &synthesis->request->itrace, stacks, sample);
}

static struct at_sample sample_at(const struct at_scene *scene, uint64_t ip, struct at_place place)
{
    return (struct at_sample){
        .ip = ip,
        .has_ip = true,
        .place = place,
        .who = scene->whose.who,

        .stream = &scene->session->capture->streams.items[scene->run->stream],
        .unit = scene->run->unit,
        .record = &no_record,
    };
}

static bool wants_branch(const struct at_stream_request *request, uint32_t flags)
{
    const struct at_itrace *itrace = &request->itrace;
    return (itrace->events ? itrace->events & 1U << AT_EVENT_BRANCH : !request->ranges) &&
           at_itrace_keeps_branch(itrace, flags);
}

struct target {
    uint64_t address;
    struct at_place place;
};

/* Completes the latest range or exception. `edge` is AT_FLAG_TRACE_END if the path stops there. */
static void settle(struct at_follower *follower, struct at_synthesis *synthesis,
                   const struct target *target, uint32_t edge)
{
    if (!follower->pending)
        return;
    follower->pending = false;
    const struct at_stream_request *request = synthesis->request;
    struct at_sample *last = &follower->last;
    bool taken = last->flags;
    last->has_target = taken && target;
    last->target = last->has_target ? target->address : 0;
    last->target_place = target ? target->place : last->place;
    if (last->kind == AT_KIND_EXCEPTION_RETURN && target &&
        at_follows_system_call(&follower->scene, last->range.isa, target->address))
        last->flags = AT_FLAG_BRANCH | AT_FLAG_RETURN | AT_FLAG_SYSCALL;
    if (request->ranges && follower->selected && last->range.times) {
        struct at_sample row = *last;
        row.ip = last->range.start;
        row.place = at_range_place(&last->range, row.ip);
        add_sample(follower, synthesis, &row, AT_EVENT_NONE);
    }
    /* The branch stack includes the branch itself, and the call chain is that of its function. */
    struct at_stacks *stacks =
        taken && target ? stacks_of(follower, synthesis, last->who.tid) : NULL;
    synthesis->batch->failed |= stacks && !at_stacks_add_branch(stacks, last);
    last->flags |= edge;
    /* As in perf, --itrace also marks an end of the path at which no branch was taken. */
    if (follower->selected && (taken || (edge && request->itrace.events)) &&
        wants_branch(request, last->flags))
        add_sample(follower, synthesis, last, AT_EVENT_BRANCH);
    synthesis->batch->failed |= stacks && !at_stacks_follow(stacks, last, follower->resume);
}

static void leave_path(struct at_follower *follower, struct at_synthesis *synthesis,
                       const struct target *target)
{
    settle(follower, synthesis, target, AT_FLAG_TRACE_END);
    follower->on_path = false;
    struct at_stacks *stacks = stacks_of(follower, synthesis, follower->scene.whose.who.tid);
    if (stacks)
        at_stacks_flush(stacks);
}

static void join_path(struct at_follower *follower, struct at_synthesis *synthesis,
                      struct target target)
{
    if (follower->on_path) {
        settle(follower, synthesis, &target, 0);
        return;
    }
    /* The thread may have done anything since it was last seen. */
    leave_path(follower, synthesis, NULL);
    follower->on_path = true;
    struct at_sample mark = sample_at(&follower->scene, 0, (struct at_place){0, AT_NO_BINARY});
    mark.has_ip = false;
    mark.has_target = true;
    mark.target = target.address;
    mark.target_place = target.place;
    mark.flags = AT_FLAG_BRANCH | AT_FLAG_TRACE_BEGIN;
    if (follower->scene.selected && synthesis->request->itrace.events &&
        wants_branch(synthesis->request, mark.flags))
        add_sample(follower, synthesis, &mark, AT_EVENT_BRANCH);
}

static void step_over(struct at_follower *follower, const struct at_range *range, uint32_t count)
{
    follower->stepped += count;
    if (range->isa != AT_ISA_T32) {
        follower->stepped_bytes += 4 * count;
        return;
    }
    struct at_span code = at_scene_code(&follower->scene, range->start);
    for (; count && follower->stepped_bytes + 2U <= code.size; count--)
        follower->stepped_bytes += at_t32_size(code.data + follower->stepped_bytes);
}

static bool sample_instructions(struct at_follower *follower, struct at_synthesis *synthesis,
                                const struct at_range *range)
{
    uint64_t period = synthesis->request->itrace.period ?: DEFAULT_PERIOD;
    while (range->instructions - follower->stepped >= period - follower->unsampled) {
        step_over(follower, range, (uint32_t)(period - follower->unsampled - 1));
        uint64_t ip = range->start + follower->stepped_bytes;
        struct at_sample sample = sample_at(&follower->scene, ip, at_range_place(range, ip));
        if (follower->scene.selected)
            add_sample(follower, synthesis, &sample, AT_EVENT_INSTRUCTIONS);
        step_over(follower, range, 1);
        follower->unsampled = 0;
        if (at_batch_is_full(synthesis->batch))
            return false;
    }
    follower->unsampled += range->instructions - follower->stepped;
    follower->stepped = follower->stepped_bytes = 0;
    return true;
}

static void hold(struct at_follower *follower, enum at_kind kind, uint32_t flags, uint64_t resume)
{
    follower->last.kind = kind;
    follower->last.flags = flags;
    follower->resume = resume;
    follower->selected = follower->scene.selected;
    follower->pending = true;
}

static bool take_range(struct at_follower *follower, struct at_synthesis *synthesis,
                       const struct at_range *range)
{
    join_path(follower, synthesis,
              (struct target){range->start, at_range_place(range, range->start)});
    if (synthesis->request->itrace.events & 1U << AT_EVENT_INSTRUCTIONS &&
        !sample_instructions(follower, synthesis, range))
        return false;
    at_account_range(&follower->account, &follower->scene, range);
    uint64_t ip = at_range_last(range);
    follower->last = sample_at(&follower->scene, ip, at_range_place(range, ip));
    follower->last.range = *range;
    enum at_kind kind = at_range_kind(range);
    hold(follower, kind, kind && range->taken ? at_kind_flags(kind) : 0,
         range->start + range->size);
    return true;
}

static void take_exception(struct at_follower *follower, struct at_synthesis *synthesis,
                           const struct at_etm_event *event)
{
    const struct at_scene *scene = &follower->scene;
    uint64_t resume = event->exception.address, ip = follower->last.ip;
    bool known = event->exception.has_address, had_path = follower->on_path;
    uint8_t isa = follower->last.range.isa;
    if (known)
        join_path(follower, synthesis, (struct target){resume, at_scene_place(scene, resume)});
    else
        settle(follower, synthesis, NULL, 0);
    /* A call returns to the next instruction, and anything else to the one that it stopped. */
    bool is_call =
        at_protocol_is_v4(scene->run->unit->config.protocol) && event->exception.number == V4_CALL;
    if (known && !(is_call && isa == AT_ISA_T32 && had_path))
        ip = resume - (is_call ? 4 : 0);
    follower->last = sample_at(scene, ip, at_scene_place(scene, ip));
    follower->last.has_ip = known || had_path;
    follower->last.range.isa = isa;
    follower->on_path = true;
    hold(follower, AT_KIND_EXCEPTION, at_exception_flags(scene, event->exception.number, isa, ip),
         resume);
}

/* The trace still holds some addresses of code that is missing, and --itrace shows each. */
static void take_no_code(struct at_follower *follower, struct at_synthesis *synthesis,
                         uint64_t address)
{
    bool shown = follower->pending && follower->last.flags;
    struct at_place place = at_scene_place(&follower->scene, address);
    follower->account.dead_ends++;
    if (place.binary != AT_NO_BINARY)
        synthesis->pass->account.binaries.items[place.binary].dead_ends++;
    leave_path(follower, synthesis, &(struct target){address, place});
    struct at_sample mark = sample_at(&follower->scene, address, place);
    mark.flags = AT_FLAG_TRACE_END;
    if (!shown && follower->scene.selected && synthesis->request->itrace.events &&
        wants_branch(synthesis->request, mark.flags))
        add_sample(follower, synthesis, &mark, AT_EVENT_BRANCH);
}

bool at_follower_take(struct at_follower *follower, struct at_synthesis *synthesis,
                      const struct at_etm_event *event)
{
    switch (event->type) {
    case AT_ETM_RANGE:
        return take_range(follower, synthesis, &event->range);
    case AT_ETM_EXCEPTION:
        take_exception(follower, synthesis, event);
        break;
    case AT_ETM_EXCEPTION_RETURN:
        if (follower->pending && follower->last.range.times) {
            follower->last.kind = AT_KIND_EXCEPTION_RETURN;
            follower->last.flags = at_kind_flags(AT_KIND_EXCEPTION_RETURN);
        }
        break;
    case AT_ETM_CYCLES:
        follower->last.cycles += event->value;
        follower->last.has_cycles = true;
        break;
    case AT_ETM_NO_CODE:
        take_no_code(follower, synthesis, event->value);
        break;
    case AT_ETM_NO_PATH:
    case AT_ETM_GAP:
        leave_path(follower, synthesis, NULL);
        break;
    case AT_ETM_END:
        /* Nothing was lost, so the last sample is whole, but for its target. */
        settle(follower, synthesis, NULL, 0);
        break;
    default:
        break;
    }
    at_scene_follow(&follower->scene, event);
    return true;
}

void at_follower_start(struct at_follower *follower, struct at_synthesis *synthesis,
                       const struct at_run *run)
{
    at_scene_start(&follower->scene, synthesis->pass->session, run);
    follower->account = (struct at_account){0};
    follower->on_path = false;
}

void at_follower_finish(struct at_follower *follower, struct at_synthesis *synthesis)
{
    settle(follower, synthesis, NULL, AT_FLAG_TRACE_END);
    at_pass_add(synthesis->pass, follower->scene.run->stream, &follower->account);
}
