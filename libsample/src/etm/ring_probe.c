#include "etm/ring_probe.h"

#include "etm/convert.h"

enum {
    OPENING_BYTES = 80, /* hold a sync, and the timestamp and the address that follow it */
    MOST_OPEN_CALLS = 64,
    LAST_A64_EXCEPTION = 0x1f,
    VECTOR_ALIGNMENT = 0x80, /* of the entries to AArch64's exception handlers */
};

/* What is known of the place where the path goes on. */
enum expectation {
    EXPECT_NOTHING, /* the path is lost */
    EXPECT_PATH,    /* which the engine checks against the code */
    EXPECT_VECTOR,
    EXPECT_RESUMPTION, /* at the return address, unless the untraced handler chose another */
};

struct follower {
    struct at_etm_reader *reader;
    struct at_probe *probe;
    size_t offset, step; /* of the frame or the byte that is being fed */
    enum expectation expectation;
    uint64_t return_address; /* of the last exception */
    uint64_t ticks;
    bool is_a64;
    size_t next_sync;
    bool has_run_on; /* from that sync */

    /* The return addresses of the calls that are certainly open, and how the last range ended. */
    uint64_t calls[MOST_OPEN_CALLS];
    size_t call_count;
    enum at_ending ending;
    struct at_point last;

    size_t flush; /* where the latest ended, if the path has run on since; or 0 */
    size_t bytes_since_flush;

    bool is_in_first_dead_end;
    uint64_t way_out; /* the return address of the call or the exception that led there, or 0 */

    size_t exception_end; /* 0 unless an exception is the last thing that ran */
    bool is_exception_dated;
    bool ends_step;           /* the byte that is being fed is the last of its frame */
    bool exception_ends_step; /* or else padding would follow it, had tracing stopped there */
};

/*
 * Old trace that begins where tracing comes back on agrees with the code, and only its timestamps
 * give it away. So the last exception may itself be old, once the path has jumped
 * or if it resumes.
 */
static void note_break(struct follower *follower, bool is_in_time)
{
    struct at_probe *probe = follower->probe;
    size_t *first = is_in_time ? &probe->setback : &probe->fault;
    *first = *first ?: follower->offset;
    if (probe->is_broken)
        return;
    probe->is_broken = true;
    probe->end = follower->offset;
    bool may_be_old =
        is_in_time && (probe->last_jump || follower->expectation == EXPECT_RESUMPTION);
    if (follower->exception_ends_step && follower->exception_end <= follower->offset && !may_be_old)
        probe->last_exception = follower->exception_end;
}

static void note_jump(struct follower *follower)
{
    struct at_probe *probe = follower->probe;
    probe->jumps++;
    probe->last_jump = follower->offset;
    probe->jump_exception = follower->exception_ends_step ? follower->exception_end : 0;
}

static void arrive(struct follower *follower, uint64_t address)
{
    if (follower->expectation == EXPECT_VECTOR && address % VECTOR_ALIGNMENT)
        note_break(follower, false);
    if (follower->expectation == EXPECT_RESUMPTION && address != follower->return_address)
        note_jump(follower);
    follower->exception_end = 0;
}

static void forget_calls(struct follower *follower)
{
    follower->call_count = 0;
    follower->ending = AT_ENDING_OTHER;
}

/* Old trace that follows an indirect branch agrees with the code, but not with the open calls. */
static void check_return(struct follower *follower, uint64_t address)
{
    if (follower->ending != AT_ENDING_RETURN || !follower->call_count ||
        follower->calls[--follower->call_count] == address)
        return;
    if (!follower->probe->odd_return) {
        follower->probe->odd_return = follower->offset;
        follower->probe->returner = follower->last;
    }
    forget_calls(follower);
}

static void follow_calls(struct follower *follower, const struct at_range *range)
{
    check_return(follower, range->start);
    follower->ending = range->taken ? range->ending : AT_ENDING_OTHER;
    uint64_t last = at_range_last(range);
    follower->last = (struct at_point){last, .place = at_range_place(range, last)};
    /* Such a jump may be longjmp's. */
    if (follower->ending == AT_ENDING_INDIRECT_JUMP || follower->call_count == MOST_OPEN_CALLS)
        follower->call_count = 0;
    if (at_ending_links(follower->ending))
        follower->calls[follower->call_count++] = range->start + range->size;
}

static void follow_range(struct follower *follower, const struct at_range *range)
{
    follow_calls(follower, range);
    if (follower->is_in_first_dead_end)
        follower->probe->strays = range->start != follower->way_out;
    follower->is_in_first_dead_end = false;
    follower->has_run_on |= follower->offset > follower->next_sync;
    arrive(follower, range->start);
    follower->probe->has_path = true;
    follower->is_a64 = range->isa == AT_ISA_A64;
    follower->expectation = EXPECT_PATH;
}

static void follow_exception(struct follower *follower, const struct at_etm_event *event)
{
    /* Unless a range came first, nothing ran between the last exception and this address. */
    if (event->exception.has_address)
        arrive(follower, event->exception.address);
    if (follower->is_a64 && event->exception.number > LAST_A64_EXCEPTION)
        note_break(follower, false);
    bool was_followed = follower->expectation != EXPECT_NOTHING;
    follower->expectation = was_followed && follower->is_a64 ? EXPECT_VECTOR : EXPECT_NOTHING;
    follower->return_address = event->exception.address;
    follower->exception_end = was_followed ? follower->offset + follower->step : 0;
    follower->exception_ends_step = follower->ends_step;
    follower->is_exception_dated = false;
}

static void follow_timestamp(struct follower *follower, uint64_t ticks)
{
    bool dates_exception =
        follower->exception_end && !follower->is_exception_dated && follower->probe->has_ticks;
    /* An exception whose own time is in the past is old too, although the path led to it. */
    if (ticks < follower->ticks && dates_exception)
        follower->exception_end = 0;
    if (ticks < follower->ticks)
        note_break(follower, true);
    follower->ticks = ticks;
    if (!follower->probe->has_ticks)
        follower->probe->ticks = ticks;
    follower->probe->has_ticks = true;
    if (follower->exception_end && dates_exception) {
        follower->exception_end = follower->offset + follower->step;
        follower->exception_ends_step = follower->ends_step;
    }
    follower->is_exception_dated = true;
}

static void follow_gap(struct follower *follower, enum at_gap kind)
{
    bool is_trace_on = kind == AT_GAP_TRACE_ON;
    follower->probe->starts_tracing |= is_trace_on && !follower->probe->has_path;
    follower->probe->restarts |=
        is_trace_on && follower->offset >= follower->next_sync && !follower->has_run_on;
    if (is_trace_on && follower->offset <= follower->next_sync)
        follower->probe->last_trace_on = follower->offset;
    follower->is_exception_dated = true;
    if (is_trace_on && follower->expectation == EXPECT_VECTOR) {
        follower->expectation = EXPECT_RESUMPTION;
        return;
    }
    if (follower->probe->has_path)
        note_jump(follower);
    follower->expectation = EXPECT_NOTHING;
}

static void note_dead_end(struct follower *follower, uint64_t address)
{
    struct at_probe *probe = follower->probe;
    if (!probe->dead_end) {
        probe->dead_end = follower->offset;
        follower->is_in_first_dead_end = probe->has_path;
        if (follower->expectation == EXPECT_VECTOR)
            follower->way_out = follower->return_address;
        else if (follower->call_count && follower->ending != AT_ENDING_RETURN)
            follower->way_out = follower->calls[follower->call_count - 1];
    }
    check_return(follower, address);
}

static void follow(struct follower *follower, const struct at_etm_event *event)
{
    if (event->type == AT_ETM_NO_CODE)
        note_dead_end(follower, event->value);
    if (event->type != AT_ETM_RANGE && event->type != AT_ETM_TIMESTAMP &&
        event->type != AT_ETM_CYCLES)
        forget_calls(follower);
    if (event->type == AT_ETM_RANGE) {
        follow_range(follower, &event->range);
    } else if (event->type == AT_ETM_EXCEPTION) {
        follow_exception(follower, event);
    } else if (event->type == AT_ETM_TIMESTAMP) {
        follow_timestamp(follower, event->value);
    } else if (event->type == AT_ETM_GAP) {
        follow_gap(follower, event->gap.kind);
    } else if (event->type == AT_ETM_NO_CODE || event->type == AT_ETM_NO_PATH) {
        if (follower->expectation == EXPECT_VECTOR && event->type == AT_ETM_NO_CODE)
            arrive(follower, event->value);
        follower->expectation = EXPECT_NOTHING;
        follower->exception_end = 0;
    }
}

/* One byte at a time, so that each event is known to end at that byte. */
static struct at_error *feed(struct follower *follower, const uint8_t *byte)
{
    struct at_engine *engine = follower->reader->engine;
    const struct at_etm_totals *totals = at_engine_totals(engine);
    uint64_t atoms = totals->atoms;

    at_engine_feed(engine, (struct at_span){byte, 1});
    for (size_t count = 1; count;) {
        const struct at_etm_event *events;
        AT_TRY(at_engine_next(engine, &events, &count));
        if (totals->gaps)
            follower->probe->is_bad_packet = follower->probe->is_malformed = true;
        if (totals->gaps || totals->mismatches.count)
            note_break(follower, false);
        for (size_t i = 0; i < count; i++)
            follow(follower, &events[i]);
    }
    /* Branches came where a handler's address was due. OpenCSD holds ranges back, so it cannot
     * tell. */
    if (follower->expectation == EXPECT_VECTOR && follower->reader->type == AT_ENGINE_FAST &&
        totals->atoms > atoms) {
        follower->probe->is_malformed = true;
        note_break(follower, false);
    }
    return NULL;
}

/* A sink can be flushed while tracing goes on. `count` bytes of the source have just been fed. */
static void follow_flushes(struct follower *follower, const struct at_ring *ring, size_t count)
{
    struct at_probe *probe = follower->probe;
    bool runs_on = follower->is_a64 && follower->expectation != EXPECT_NOTHING &&
                   !probe->is_broken && probe->last_jump < follower->flush &&
                   probe->odd_return < follower->flush;
    if (!runs_on)
        follower->flush = 0;
    follower->bytes_since_flush += count;
    /* Old trace that fits the code is given away by its times, but only once some have come. */
    size_t enough = probe->has_ticks ? 4 * AT_CHANCE_BYTES : AT_CHANCE_BYTES;
    if (follower->flush && follower->bytes_since_flush > enough)
        probe->passed_flush = (follower->flush - 1) % ring->bytes.size + 1;
    if (at_ring_stops_at(ring, follower->offset % ring->bytes.size + follower->step)) {
        follower->flush = follower->offset + follower->step;
        follower->bytes_since_flush = 0;
    }
}

static struct at_error *feed_step(struct follower *follower, const struct at_ring *ring,
                                  const struct at_frame_data *data, uint8_t id, size_t *ret_count)
{
    *ret_count = 0;
    for (size_t i = 0; i < data->count; i++) {
        if (data->ids[i] != id)
            continue;
        follower->ends_step = i + 1 == data->count;
        AT_TRY(feed(follower, &data->bytes[i]));
        ++*ret_count;
    }
    const struct at_etm_totals *totals = at_engine_totals(follower->reader->engine);
    if (follower->offset < ring->bytes.size)
        follower->probe->is_refuted = follower->probe->is_malformed || totals->mismatches.count;
    if (follower->offset + follower->step == ring->bytes.size)
        follower->probe->stops_at_end = follower->exception_end == ring->bytes.size;
    if (follower->offset >= ring->bytes.size && follower->probe->last_jump < ring->bytes.size &&
        follower->is_a64 && follower->expectation != EXPECT_NOTHING && !follower->probe->is_broken)
        follower->probe->checked_bytes += *ret_count;
    return NULL;
}

/* Feeds the source's bytes from a sync up to `last_sync`, and then those that open that. */
static struct at_error *feed_period(struct follower *follower, const struct at_prober *prober,
                                    uint8_t id, struct at_ring_sync first, size_t last_sync)
{
    struct at_probe *probe = follower->probe;
    const struct at_ring *ring = prober->ring;
    uint8_t current = first.id;
    size_t opening = 0;
    follower->next_sync = last_sync;
    for (follower->offset = first.offset;
         opening < OPENING_BYTES && follower->offset < last_sync + ring->bytes.size &&
         !probe->is_bad_packet && !at_engine_refusal(follower->reader->engine);
         follower->offset += follower->step) {
        struct at_frame_data data;
        size_t count;
        if (!at_ring_read(ring, follower->offset, &current, &data))
            break;
        AT_TRY(feed_step(follower, ring, &data, id, &count));
        if (ring->stop_count)
            follow_flushes(follower, ring, count);
        if (follower->offset >= last_sync)
            opening += count;
        else
            probe->size += count;
        if (!probe->overdue && probe->size > prober->period_limits[id])
            probe->overdue = follower->offset;
    }
    if (!probe->is_broken)
        probe->end = follower->offset;
    probe->restarts |= at_engine_totals(follower->reader->engine)->overflows > 0;
    if (probe->is_malformed || at_engine_totals(follower->reader->engine)->mismatches.count)
        probe->jump_exception = 0;
    return NULL;
}

struct at_error *at_probe_run(struct at_prober *prober, uint8_t id, size_t sync,
                              enum at_probe_goal goal, struct at_probe *ret)
{
    const struct at_ring *ring = prober->ring;
    const struct at_ring_source *source = &ring->sources[id];
    const struct at_ring_sync *syncs = source->syncs.items;
    size_t next = sync + 1 < source->syncs.count ? syncs[sync + 1].offset
                                                 : syncs[0].offset + ring->bytes.size;
    struct at_etm_reader *reader = prober->reader;
    struct at_extent extent = {.id = id,
                               .block = reader->session->capture->streams.items->blocks.items,
                               .unit = source->unit};
    for (;; prober->needs_opencsd[id] = true) {
        enum at_engine_type type = prober->needs_opencsd[id] ? AT_ENGINE_OPENCSD : AT_ENGINE_FAST;
        AT_TRY(at_etm_reader_start(reader, &extent, type, AT_WANT_EVERY_BRANCH));
        at_engine_hurry(reader->engine);
        *ret = (struct at_probe){0};
        struct follower follower = {.reader = reader, .probe = ret, .step = at_ring_step(ring)};
        AT_TRY(feed_period(&follower, prober, id, syncs[sync],
                           goal == AT_PROBE_PERIOD ? next : syncs[sync].offset));
        if (!at_engine_refusal(reader->engine))
            return NULL;
    }
}
