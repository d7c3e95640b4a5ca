#include "etm/replay.h"

#include "etm/convert.h"

enum {
    /* A predictor takes about 100 KB. Beyond these, the one that has waited longest is dropped. */
    MOST_THREADS = 512
};

struct at_replayed_thread {
    int32_t tid;
    const struct at_unit *unit; /* tells apart threads that have no id of their own; else NULL */
    uint64_t stamp;             /* the replay's clock when it last came to a CPU */
    struct at_predictor *predictor;

    /* The last branch, which the predictor judges once its target is known. */
    struct at_outcome outcome;
    size_t cell;
    bool pending;
    uint64_t resume; /* where the path goes on, unless that is the target of that branch */
};

void at_replay_deinit(struct at_replay *replay)
{
    at_vector_for_each (thread, &replay->threads)
        at_predictor_destroy(thread->predictor);
    at_vector_deinit(&replay->threads);
}

/* The target is 0 if it is unknown. */
static void judge(struct at_replay *replay, struct at_replayed_thread *thread, uint64_t target)
{
    if (!thread->pending)
        return;
    thread->pending = false;
    thread->outcome.target = thread->outcome.taken ? target : 0;
    if (at_predictor_step(thread->predictor, &thread->outcome) && thread->cell != SIZE_MAX)
        ((struct at_tally_range *)at_map_at(&replay->tally->ranges, thread->cell))->misses++;
}

static void lose_path(struct at_replay *replay, struct at_replayed_thread *thread)
{
    judge(replay, thread, 0);
    at_predictor_gap(thread->predictor);
    thread->resume = 0;
}

/*
 * Whether a thread that was not traced for a while goes on where it stopped, as after a move to
 * another CPU. One that branched out of the traced code instead comes back at a return address.
 */
static bool continues_at(const struct at_replayed_thread *thread, uint64_t address)
{
    const struct at_outcome *last = &thread->outcome;
    if (!thread->pending || !last->taken)
        return address == thread->resume;
    if (last->kind == AT_KIND_CALL || last->kind == AT_KIND_INDIRECT_CALL)
        return address != last->next;
    bool is_return_address = address == at_predictor_return_address(thread->predictor);
    return is_return_address == (last->kind == AT_KIND_RETURN);
}

/* The index of a thread that is empty, and has no predictor. */
static struct at_error *make_room(struct at_replay *replay, size_t *ret_index)
{
    if (replay->threads.count < MOST_THREADS) {
        *ret_index = replay->threads.count;
        AT_TRY_ALLOC(at_vector_push(&replay->threads, (struct at_replayed_thread){0}));
        return NULL;
    }
    struct at_replayed_thread *oldest = replay->threads.items;
    at_vector_for_each (thread, &replay->threads)
        oldest = thread->stamp < oldest->stamp ? thread : oldest;
    judge(replay, oldest, 0);
    at_predictor_destroy(oldest->predictor);
    *oldest = (struct at_replayed_thread){0};
    *ret_index = (size_t)(oldest - replay->threads.items);
    return NULL;
}

static struct at_error *find_thread(struct at_replay *replay, int32_t tid,
                                    const struct at_unit *unit, size_t *ret_index)
{
    for (*ret_index = 0; *ret_index < replay->threads.count; ++*ret_index) {
        const struct at_replayed_thread *thread = &replay->threads.items[*ret_index];
        if (thread->tid == tid && thread->unit == unit)
            return NULL;
    }
    AT_TRY(make_room(replay, ret_index));
    struct at_replayed_thread *thread = &replay->threads.items[*ret_index];
    thread->tid = tid;
    thread->unit = unit;
    return at_predictor_create(replay->tally->request->predictor, &thread->predictor);
}

/* The thread that last ran on the lane, or NULL if it has run elsewhere since. */
static struct at_replayed_thread *thread_on(const struct at_replay *replay,
                                            const struct at_replay_lane *lane)
{
    struct at_replayed_thread *thread = lane->stamp ? &replay->threads.items[lane->thread] : NULL;
    return thread && thread->stamp == lane->stamp ? thread : NULL;
}

static struct at_error *switch_thread(struct at_replay *replay, struct at_replay_lane *lane,
                                      const struct at_cpu_state *state)
{
    int32_t tid = state->thread.who.tid;
    /* Every CPU has an idle thread 0, and unknown threads can only be told apart by their CPU. */
    AT_TRY(find_thread(replay, tid, tid > 0 ? NULL : state->extent->unit, &lane->thread));
    lane->stamp = ++replay->clock;
    lane->continuity = AT_MAX(lane->continuity, AT_PATH_PAUSED);
    replay->threads.items[lane->thread].stamp = lane->stamp;
    return NULL;
}

/* The path has reached an address, which settles the branch before. */
AT_INLINE struct at_error *arrive(struct at_replay *replay, struct at_replay_lane *lane,
                                  const struct at_cpu_state *state, uint64_t address)
{
    struct at_replayed_thread *thread = thread_on(replay, lane);
    if (AT_UNLIKELY(!thread || thread->tid != state->thread.who.tid))
        AT_TRY(switch_thread(replay, lane, state));
    thread = &replay->threads.items[lane->thread];
    if (lane->continuity == AT_PATH_LOST ||
        (lane->continuity == AT_PATH_PAUSED && !continues_at(thread, address)))
        lose_path(replay, thread);
    lane->continuity = AT_PATH_WHOLE;
    judge(replay, thread, address);
    thread->resume = address;
    return NULL;
}

struct at_error *at_replay_range(struct at_replay *replay, struct at_replay_lane *lane,
                                 const struct at_cpu_state *state, const struct at_range *range,
                                 size_t cell)
{
    AT_TRY(arrive(replay, lane, state, range->start));
    struct at_replayed_thread *thread = &replay->threads.items[lane->thread];
    enum at_kind kind = at_range_kind(range);
    thread->resume = range->start + range->size;
    thread->outcome = (struct at_outcome){at_range_last(range), thread->resume, 0, kind,
                                          range->conditional,   range->taken};
    thread->cell = cell;
    thread->pending = kind != AT_KIND_NONE;
    return NULL;
}

static void lose_lane(struct at_replay *replay, struct at_replay_lane *lane)
{
    struct at_replayed_thread *thread = thread_on(replay, lane);
    if (thread)
        lose_path(replay, thread);
    lane->continuity = AT_PATH_LOST;
}

struct at_error *at_replay_event(struct at_replay *replay, struct at_replay_lane *lane,
                                 const struct at_cpu_state *state, const struct at_etm_event *event)
{
    switch (event->type) {
    case AT_ETM_EXCEPTION:
        return arrive(replay, lane, state, event->exception.address);
    case AT_ETM_NO_CODE:
        AT_TRY(arrive(replay, lane, state, event->value));
        lose_lane(replay, lane);
        return NULL;
    case AT_ETM_NO_PATH:
        lose_lane(replay, lane);
        return NULL;
    case AT_ETM_GAP:
        if (event->gap.kind == AT_GAP_LOSS)
            lose_lane(replay, lane);
        lane->continuity = AT_MAX(lane->continuity, AT_PATH_PAUSED);
        return NULL;
    default:
        return NULL;
    }
}

void at_replay_finish(struct at_replay *replay)
{
    at_vector_for_each (thread, &replay->threads)
        judge(replay, thread, 0);
}
