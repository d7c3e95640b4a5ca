/*
 * The fast engine against OpenCSD and against itself, on random code and trace.
 * ARMTRACE_SEEDS=FIRST,END runs other seeds.
 */
#include <inttypes.h>
#include <stdio.h>

#include "fast/state.h"
#include "harness.h"
#include "random_trace.h"

/* How to decode. */
struct method {
    enum at_engine_type type;
    enum at_engine_output output;
    size_t largest_piece; /* 0 feeds it whole */
    bool pauses;          /* after each piece, to go on in the other of two engines */
};

/* What is compared. */
enum view {
    VIEW_ALL,       /* every event, and the totals */
    VIEW_PATH,      /* ranges and exceptions */
    VIEW_COUNTS,    /* sums for each range in each context, and the totals */
    VIEW_RUNS,      /* as VIEW_ALL, with all ranges joined that a run could join */
    VIEW_LONG_RUNS, /* the same, for runs that go through calls */
    VIEW_OTHERS,    /* as VIEW_ALL, without the ranges */
};

/* An event in a form that compares as bytes. */
struct line {
    uint64_t type, context, where, what, times, taken;
};

struct outcome {
    enum view view;
    AT_VECTOR(struct line) lines;
    uint64_t context;
    struct at_etm_totals totals;
    bool refused;
    uint64_t zone; /* in which the last line could go on as a run, or 0 */
};

static bool same_totals(const struct at_etm_totals *a, const struct at_etm_totals *b)
{
    return a->decoded_bytes == b->decoded_bytes && a->lead_in_bytes == b->lead_in_bytes &&
           a->damaged_bytes == b->damaged_bytes && a->gaps == b->gaps &&
           a->first_gap_reason == b->first_gap_reason && a->overflows == b->overflows &&
           a->atoms == b->atoms && a->doubts == b->doubts &&
           a->mismatches.count == b->mismatches.count;
}

static struct line line_of(const struct outcome *outcome, const struct at_etm_event *event)
{
    struct line line = {event->type, outcome->context, .times = 1};
    const struct at_range *range = &event->range;
    if (event->type == AT_ETM_RANGE) {
        line.where = range->start - (outcome->view == VIEW_COUNTS ? range->bias : 0);
        line.what = (uint64_t)range->image << 56 | (uint64_t)range->ending << 52 |
                    (uint64_t)range->conditional << 48 | (uint64_t)range->instructions << 32 |
                    range->size;
        line.times = range->times;
        line.taken = range->taken;
    } else if (event->type == AT_ETM_EXCEPTION) {
        line.where = event->exception.address;
        line.what = event->exception.number;
    } else if (event->type == AT_ETM_GAP) {
        line.what = event->gap.kind;
    } else if (event->type != AT_ETM_CONTEXT) {
        line.where = event->value;
    }
    return line;
}

/* The zone that holds all of a run, or 0. */
static uint64_t zone_of(const struct at_etm_event *run)
{
    const struct at_range *range = &run->range;
    uint64_t first = random_zone_at(NULL, range->image, at_run_start(run) - range->bias);
    uint64_t last = random_zone_at(NULL, range->image, at_range_last(range) - range->bias);
    return first && first == last ? first + ((uint64_t)range->image << 48) : 0;
}

/* Such a line has its instructions in `context`, where it starts, and how its last range ends. */
static void add_run(struct outcome *outcome, const struct at_etm_event *run)
{
    const struct at_range *range = &run->range;
    uint64_t zone = zone_of(run);
    if (!zone || zone != outcome->zone)
        EXPECT(at_vector_push(&outcome->lines, (struct line){.where = at_run_start(run)}));
    struct line *line = at_vector_last(&outcome->lines);
    line->context += run->lead.instructions + range->instructions;
    line->what = line_of(outcome, run).what ^ range->start;
    line->times += run->lead.ranges + range->times;
    line->taken += run->lead.taken + range->taken;
    bool may_go_on = outcome->view == VIEW_RUNS ? range->ending == AT_ENDING_JUMP
                                                : range->ending != AT_ENDING_OTHER;
    outcome->zone = may_go_on ? zone : 0;
}

static void pull(struct at_engine *engine, struct outcome *outcome)
{
    static const unsigned types[] = {
        [VIEW_ALL] = ~0U,
        [VIEW_RUNS] = ~0U,
        [VIEW_LONG_RUNS] = ~0U,
        [VIEW_OTHERS] = ~(1U << AT_ETM_RANGE),
        [VIEW_PATH] = 1 << AT_ETM_RANGE | 1 << AT_ETM_EXCEPTION,
        [VIEW_COUNTS] = 1 << AT_ETM_RANGE | 1 << AT_ETM_NO_CODE,
    };
    const struct at_etm_event *events;
    for (size_t count = 1; count;) {
        EXPECT_OK(at_engine_next(engine, &events, &count));
        for (size_t i = 0; i < count; i++) {
            const struct at_etm_context *context = &events[i].context;
            if (events[i].type == AT_ETM_CONTEXT)
                outcome->context =
                    ((uint64_t)context->vmid << 36 ^ (uint64_t)context->context_id << 4) |
                    (context->el & 15U);
            bool joins = outcome->view == VIEW_RUNS || outcome->view == VIEW_LONG_RUNS;
            if (joins && events[i].type == AT_ETM_RANGE) {
                add_run(outcome, &events[i]);
                continue;
            }
            outcome->zone = 0;
            if (types[outcome->view] >> events[i].type & 1)
                EXPECT(at_vector_push(&outcome->lines, line_of(outcome, &events[i])));
        }
    }
    outcome->refused |= at_engine_refusal(engine) != NULL;
}

static int compare_keys(const void *a, const void *b)
{
    return memcmp(a, b, offsetof(struct line, times));
}

static void sum_lines(struct outcome *outcome)
{
    at_vector_sort(&outcome->lines, compare_keys);
    size_t kept = 0;
    struct line *lines = outcome->lines.items;
    for (size_t i = 0; i < outcome->lines.count; i++) {
        if (kept && !compare_keys(&lines[kept - 1], &lines[i])) {
            lines[kept - 1].times += lines[i].times;
            lines[kept - 1].taken += lines[i].taken;
        } else {
            lines[kept++] = lines[i];
        }
    }
    outcome->lines.count = kept;
}

static void hand_on(struct at_engine **engines, const struct at_unit_config *config,
                    struct outcome *outcome)
{
    struct at_checkpoint checkpoint;
    struct at_engine *paused = engines[0];
    at_engine_pause(paused, &checkpoint);
    pull(paused, outcome);
    at_etm_totals_add(&outcome->totals, at_engine_totals(paused));
    engines[0] = engines[1];
    engines[1] = paused;
    EXPECT_OK(at_engine_start(engines[0], config));
    at_engine_resume(engines[0], &checkpoint);
}

static struct outcome decode(struct random_trace *trace, struct at_span bytes, struct method method,
                             enum view view)
{
    struct outcome outcome = {.view = view, .context = 15};
    struct at_engine *engines[2] = {0};
    struct at_code_source code = random_trace_code(trace);
    code.joins_calls = view == VIEW_LONG_RUNS;
    for (size_t i = 0; i <= method.pauses; i++)
        EXPECT_OK(at_engine_create(method.type, code, method.output, &engines[i]));
    EXPECT_OK(at_engine_start(engines[0], &trace->config));
    uint64_t random = trace->random;
    for (size_t at = 0, size; at < bytes.size && !outcome.refused; at += size) {
        size = method.largest_piece ? 1 + at_random_below(&random, method.largest_piece) : SIZE_MAX;
        size = AT_MIN(size, bytes.size - at);
        /* A copy, so that a sanitizer sees any use beyond the piece or after it. */
        uint8_t *piece = malloc(size);
        EXPECT(piece);
        at_engine_feed(engines[0], (struct at_span){memcpy(piece, bytes.data + at, size), size});
        pull(engines[0], &outcome);
        free(piece);
        if (method.pauses && !outcome.refused)
            hand_on(engines, &trace->config, &outcome);
    }
    at_engine_finish(engines[0]);
    pull(engines[0], &outcome);
    at_etm_totals_add(&outcome.totals, at_engine_totals(engines[0]));
    at_engine_destroy(engines[0]);
    at_engine_destroy(engines[1]);
    if (view == VIEW_COUNTS)
        sum_lines(&outcome);
    return outcome;
}

/* Packets that OpenCSD 1.3 misreads, by the state ahead of their header. */
static bool will_mislead(const struct at_fast_engine *self, uint8_t header)
{
    const struct at_fast_state *state = &self->state;
    if (state->carry_size || state->sync != AT_FAST_DECODING)
        return false;
    /* It can crash on an exception without an address, and runs to one from any stale position. */
    if (state->exception)
        return header < 0x90 || header > 0x9e || state->needs_context ||
               (!self->block && !state->position);
    /* Off the path it walks on, and so empties its return stack. */
    bool is_element = header >= AT_V4_FIRST_ATOM || header == 0x06;
    if (self->rules & AT_RULE_RETURN_STACK && is_element && !self->block && state->needs_address &&
        !state->awaits_target)
        return true;
    /* A source address makes it neither pop the return stack nor wait for a context. */
    return header >= 0xb0 && header <= 0xb9 && (state->awaits_target || state->needs_context);
}

/* The same, by what a byte does. */
static bool misleads(struct at_fast_engine *self, const uint8_t *byte)
{
    bool awaits_address = self->state.exception, holds_context = false;
    bool has_position = !self->state.needs_address;
    size_t held = self->held.count;
    uint64_t position = self->block ? self->window.start : self->state.position;
    at_vector_for_each (event, &self->held)
        holds_context |= event->type == AT_ETM_CONTEXT;
    struct outcome outcome = {.view = VIEW_ALL};
    at_engine_feed(&self->engine, (struct at_span){byte, 1});
    pull(&self->engine, &outcome);
    /* Probation would hold back the events of this byte. */
    self->engine.probation = 0;
    pull(&self->engine, &outcome);
    bool found = false, in_sync = self->state.sync == AT_FAST_DECODING;
    for (size_t i = 0; i < outcome.lines.count; i++) {
        const struct line *line = &outcome.lines.items[i];
        bool lost = line->type == AT_ETM_GAP && line->what == AT_GAP_LOSS;
        /* It waits for an address after ETE's reset, which has none. */
        found |= line->type == AT_ETM_EXCEPTION && !awaits_address;
        /* At a loss it forgets the ids of a context that no atom has followed. */
        found |= lost && !in_sync && (holds_context || awaits_address);
        /* Off the path it pops stale addresses, and uses freed memory if there are none. */
        found |= in_sync && self->rules & AT_RULE_RETURN_STACK &&
                 (line->type == AT_ETM_NO_CODE || (lost && i >= held));
        /* Out of alignment there are branches that it lacks, and it splits a source address. */
        found |= line->type == AT_ETM_RANGE && (line->where | line->what) & 3;
        /* It runs to a source address from any distance. */
        found |= line->type == AT_ETM_RANGE && has_position && line->where > position &&
                 line->where - position > INT32_MAX &&
                 line->where == self->state.history.addresses[0];
    }
    found |= self->rules & AT_RULE_RETURN_STACK && self->engine.totals.mismatches.count;
    at_vector_deinit(&outcome.lines);
    return found;
}

/* The packets for which OpenCSD is a reference. It takes a cut one for damage. */
static struct at_span safe_for_opencsd(struct random_trace *trace, struct at_span bytes)
{
    AT_AUTO(at_engine_destroyp) struct at_engine *engine = NULL;
    EXPECT_OK(
        at_engine_create(AT_ENGINE_FAST, random_trace_code(trace), AT_WANT_EVERY_BRANCH, &engine));
    EXPECT_OK(at_engine_start(engine, &trace->config));
    struct at_fast_engine *self = (struct at_fast_engine *)engine;
    size_t size = 0;
    for (const uint8_t *at = bytes.data; at < bytes.data + bytes.size; at++) {
        if (will_mislead(self, *at) || misleads(self, at))
            break;
        size = self->state.carry_size ? size : (size_t)(at + 1 - bytes.data);
    }
    return (struct at_span){bytes.data, engine->refusal ? bytes.size : size};
}

struct comparison {
    struct method a, b;
    enum view view;
    enum trace_quality quality;
    size_t lines; /* that agreed so far */
};

static void describe(struct at_buffer *out, const struct outcome *outcome, size_t index)
{
    const struct at_etm_totals *totals = &outcome->totals;
    at_buffer_printf(
        out, "\n  bytes %" PRIu64 "+%" PRIu64 "+%" PRIu64 ", gaps %" PRIu64 ", atoms %" PRIu64 ";",
        totals->lead_in_bytes, totals->decoded_bytes, totals->damaged_bytes, totals->gaps,
        totals->atoms);
    for (size_t i = index; i < AT_MIN(index + 3, outcome->lines.count); i++) {
        const struct line *line = &outcome->lines.items[i];
        at_buffer_printf(out, " %c(%" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIu64 "/%" PRIu64 ")",
                         "RCXYTKNPGE"[line->type], line -> context, line -> where, line -> what,
                         line -> taken, line -> times);
    }
}

/* `report` may be NULL. A trace that is refused goes to OpenCSD whole, so there it cannot differ.
 */
static bool differ(struct comparison *how, struct random_trace *trace, struct at_span bytes,
                   struct at_buffer *report)
{
    if (how->b.type == AT_ENGINE_OPENCSD)
        bytes = safe_for_opencsd(trace, bytes);
    struct outcome a = decode(trace, bytes, how->a, how->view), b = {0};
    bool handed_over = a.refused && how->b.type == AT_ENGINE_OPENCSD;
    if (!handed_over)
        b = decode(trace, bytes, how->b, how->view);
    size_t same = 0;
    while (same < AT_MIN(a.lines.count, b.lines.count) &&
           !memcmp(&a.lines.items[same], &b.lines.items[same], sizeof(struct line)))
        same++;
    /* Counts and runs are void after a mismatch, but they must have noticed as many as the events.
     */
    bool is_void = how->a.output != how->b.output && a.totals.mismatches.count;
    bool differs = (same < AT_MAX(a.lines.count, b.lines.count) && !is_void) ||
                   (how->quality == TRACE_VALID && a.totals.mismatches.count) ||
                   (how->view != VIEW_PATH && !same_totals(&a.totals, &b.totals));
    if (a.refused || b.refused)
        differs = how->quality == TRACE_VALID || (!handed_over && a.refused != b.refused);
    how->lines += same + a.totals.mismatches.count;
    if (report) {
        describe(report, &a, same);
        describe(report, &b, same);
    }
    at_vector_deinit(&a.lines);
    at_vector_deinit(&b.lines);
    return differs;
}

/* Drops bytes for as long as the difference stays, and reports the rest. */
static void shrink_and_fail(struct comparison how, struct random_trace *trace, uint64_t seed)
{
    struct at_span whole = random_trace_bytes(trace);
    uint8_t bytes[whole.size], shorter[whole.size];
    size_t size = whole.size;
    memcpy(bytes, whole.data, size);
    bool keeps_valid = how.quality == TRACE_VALID;
    how.quality = TRACE_DAMAGED;
    for (size_t cut = 256; cut; cut = cut > 16 ? cut / 2 : cut - 1) {
        for (size_t end = size; end >= cut && (!keeps_valid || end == size); end--) {
            memcpy(shorter, bytes, end - cut);
            memcpy(shorter + end - cut, bytes + end, size - end);
            if (differ(&how, trace, (struct at_span){shorter, size - cut}, NULL)) {
                memcpy(bytes, shorter, size -= cut);
                end -= cut - 1;
            }
        }
    }
    struct at_buffer report = {0};
    for (size_t i = size - AT_MIN(size, 100); i < size; i++)
        at_buffer_printf(&report, " %02x", bytes[i]);
    differ(&how, trace, (struct at_span){bytes, size}, &report);
    ck_abort_msg("seed %" PRIu64 ", %s, TRCCONFIGR %" PRIx32 ", ending in%s", seed,
                 at_protocol_title(trace->config.protocol), trace->config.registers[AT_TRCCONFIGR],
                 at_buffer_string(&report));
}

static void expect_alike(struct method a, struct method b, enum view view,
                         enum trace_quality quality)
{
    uint64_t first = 0, end = 1000;
    char *seeds = getenv("ARMTRACE_SEEDS");
    if (seeds) {
        first = strtoull(seeds, &seeds, 0);
        end = *seeds ? strtoull(seeds + 1, NULL, 0) : first + 1;
    }
    struct comparison how = {a, b, view, quality, 0};
    for (uint64_t seed = first; seed < end; seed++) {
        struct random_trace trace;
        random_trace_init(&trace, seed, quality);
        if (differ(&how, &trace, random_trace_bytes(&trace), NULL))
            shrink_and_fail(how, &trace, seed);
        random_trace_deinit(&trace);
    }
    ck_assert(seeds || how.lines > 5 * end);
}

static struct method fast(enum at_engine_output output, size_t largest_piece, bool pauses)
{
    return (struct method){AT_ENGINE_FAST, output, largest_piece, pauses};
}

static void expect_as_opencsd(enum view view, enum trace_quality quality)
{
    for (enum at_engine_output output = AT_WANT_EVENTS; output < AT_WANT_COUNTS; output++) {
        struct method opencsd = {AT_ENGINE_OPENCSD, output, 0, false};
        expect_alike(fast(output, 0, false), opencsd, view, quality);
        opencsd.largest_piece = 20;
        expect_alike(fast(output, 30, false), opencsd, view, quality);
    }
}

TEST(valid_trace_gives_the_events_and_totals_of_opencsd)
{
    expect_as_opencsd(VIEW_ALL, TRACE_VALID);
}

TEST(packets_that_fit_no_path_give_the_path_of_opencsd)
{
    expect_as_opencsd(VIEW_PATH, TRACE_WILD);
}

TEST(damaged_trace_gives_the_path_of_opencsd)
{
    expect_as_opencsd(VIEW_PATH, TRACE_DAMAGED);
}

static void expect_always_alike(struct method a, struct method b, enum view view)
{
    for (enum trace_quality quality = TRACE_VALID; quality <= TRACE_DAMAGED; quality++)
        expect_alike(a, b, view, quality);
}

TEST(pieces_change_nothing)
{
    expect_always_alike(fast(AT_WANT_EVENTS, 0, false), fast(AT_WANT_EVENTS, 1, false), VIEW_ALL);
    expect_always_alike(fast(AT_WANT_EVENTS, 0, false), fast(AT_WANT_EVENTS, 60, false), VIEW_ALL);
}

TEST(counts_are_the_sum_of_the_events)
{
    struct method events = fast(AT_WANT_EVERY_BRANCH, 0, false);
    expect_always_alike(events, fast(AT_WANT_COUNTS, 0, false), VIEW_COUNTS);
    expect_always_alike(events, fast(AT_WANT_COUNTS, 60, false), VIEW_COUNTS);
}

TEST(a_pause_at_any_byte_changes_nothing)
{
    struct method unbroken = fast(AT_WANT_COUNTS, 0, false);
    expect_always_alike(unbroken, fast(AT_WANT_COUNTS, 1, true), VIEW_COUNTS);
    expect_always_alike(unbroken, fast(AT_WANT_COUNTS, 100, true), VIEW_COUNTS);
}

TEST(runs_are_the_ranges_joined)
{
    struct method events = fast(AT_WANT_EVENTS, 0, false);
    expect_always_alike(events, fast(AT_WANT_RUNS, 0, false), VIEW_RUNS);
    expect_always_alike(events, fast(AT_WANT_RUNS, 60, false), VIEW_RUNS);
    expect_always_alike(events, fast(AT_WANT_RUNS, 0, false), VIEW_LONG_RUNS);
}

TEST(a_trial_has_the_totals_of_the_events)
{
    expect_always_alike(fast(AT_WANT_EVENTS, 0, false), fast(AT_WANT_TOTALS, 60, false),
                        VIEW_OTHERS);
}
