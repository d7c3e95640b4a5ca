#include "etm/plan.h"

#include "etm/lister.h"
#include "etm/segments.h"

enum {
    LEAST_MARKS = 16
};

struct place {
    uint32_t stream;
    const struct at_block *block;
    struct at_frame_segments segments;
};

struct planner {
    struct at_session *session;
    struct at_pass *pass;
    struct at_plan *plan; /* guarded by the session's lock */
    bool packets;
    AT_VECTOR(struct place) blocks;
};

static const char *refusal(const struct planner *planner, const struct at_unit *unit)
{
    if (!unit)
        return "the capture does not describe it";
    return planner->packets && at_lister_knows(unit->config.protocol)
               ? NULL
               : at_opencsd_refusal(&unit->config);
}

static bool note_undecoded(struct at_pass *pass, const struct at_extent *extent, const char *reason)
{
    at_vector_for_each (source, &pass->account.undecoded) {
        if (source->unit == extent->unit && source->id == extent->id) {
            source->bytes += extent->bytes;
            return true;
        }
    }
    return at_vector_push(&pass->account.undecoded,
                          (struct at_undecoded){extent->unit, extent->id, extent->bytes, reason});
}

static struct at_error *add_extent(struct planner *planner, const struct at_extent *extent,
                                   struct at_account *account)
{
    struct at_session *session = planner->session;
    if (!at_filter_keeps_id(session->options.filter, AT_DIM_TRACE_ID,
                            extent->unit ? extent->unit->trace_id : extent->id)) {
        account->unwanted_bytes += extent->bytes;
        return NULL;
    }
    const char *reason = refusal(planner, extent->unit);
    account->undecoded_bytes += reason ? extent->bytes : 0;
    pthread_mutex_lock(&session->lock);
    bool added = reason ? note_undecoded(planner->pass, extent, reason)
                        : at_vector_push(&planner->plan->extents, *extent);
    pthread_mutex_unlock(&session->lock);
    return added ? NULL : at_error_no_memory();
}

typedef AT_VECTOR(struct at_deframer) mark_list;

/* Surveys a segment, or else up to the next mark. */
static struct at_error *survey_step(const struct place *place, struct at_deframer *frames,
                                    struct at_survey *survey, mark_list *marks, bool *ret_is_break)
{
    const struct at_frame_segment *segment =
        at_frame_segments_take(&place->segments, frames, survey);
    for (size_t i = 0; segment && i < AT_SEGMENT_MARKS; i++)
        AT_TRY_ALLOC(at_vector_push(marks, segment->marks[i]));
    if (segment)
        return NULL;
    AT_TRY_ALLOC(at_vector_push(marks, *frames));
    size_t size = AT_MARK_SPACING - frames->at % AT_MARK_SPACING;
    *ret_is_break = at_deframer_survey(frames, size, survey);
    return NULL;
}

/* Up to the next break. */
static struct at_error *survey_extent(struct planner *planner, const struct place *place,
                                      struct at_deframer *frames, struct at_survey *survey,
                                      struct at_extent *extent)
{
    AT_AUTO(at_vector_deinit) mark_list marks = {0};
    for (bool is_break = false; !is_break && frames->at < frames->end;)
        AT_TRY(survey_step(place, frames, survey, &marks, &is_break));
    extent->frames.end = frames->at;
    if (marks.count < LEAST_MARKS)
        return NULL;
    size_t size = marks.count * sizeof(*marks.items);
    pthread_mutex_lock(&planner->session->lock);
    void *copy = at_arena_alloc(&planner->plan->marks, size);
    pthread_mutex_unlock(&planner->session->lock);
    AT_TRY_ALLOC(copy);
    extent->marks = memcpy(copy, marks.items, size);
    extent->mark_count = marks.count;
    return NULL;
}

static struct at_error *survey_block(void *context, unsigned worker, size_t index)
{
    (void)worker;
    struct planner *planner = context;
    struct place place = planner->blocks.items[index];
    const struct at_stream *stream = &planner->session->capture->streams.items[place.stream];
    for (struct at_deframer frames = at_deframer_start(stream->framing, place.block->bytes);
         frames.at < frames.end;) {
        struct at_extent extent = {.frames = frames, .stream = place.stream, .block = place.block};
        struct at_survey survey = {0};
        AT_TRY(survey_extent(planner, &place, &frames, &survey, &extent));
        struct at_account account = {
            .padding_bytes = survey.padding_bytes,
            .lead_in_bytes = survey.lead_in_bytes,
            .damaged_bytes = survey.damaged_bytes,
            .gaps = survey.gaps,
            .first_gap_offset = place.block->stream_offset + survey.first_gap_offset,
            .first_gap_reason = "a frame is incomplete",
        };
        for (; extent.id < AT_TRACE_IDS; extent.id++) {
            extent.bytes = survey.source_bytes[extent.id];
            extent.unit = stream->routing->units[extent.id];
            if (extent.bytes)
                AT_TRY(add_extent(planner, &extent, &account));
        }
        at_pass_add(planner->pass, place.stream, &account);
    }
    return NULL;
}

/* CPUs that share a sink turn up in each other's buffers. Threads do not. */
static int compare_lanes(const struct at_extent *a, const struct at_extent *b,
                         const struct at_capture *capture)
{
    bool by_stream = capture->streams.items[a->stream].cpu == AT_NONE ||
                     capture->streams.items[b->stream].cpu == AT_NONE;
    if (by_stream && a->stream != b->stream)
        return AT_COMPARE(a->stream, b->stream);
    return AT_COMPARE(a->unit, b->unit);
}

static int compare_extents(const void *left, const void *right, void *capture)
{
    const struct at_extent *a = left, *b = right;
    int order = compare_lanes(a, b, capture);
    if (!order)
        order = AT_COMPARE(a->block->time, b->block->time);
    if (!order)
        order = AT_COMPARE(a->stream, b->stream);
    if (!order)
        order = AT_COMPARE(a->block, b->block);
    return order ? order : AT_COMPARE(a->frames.at, b->frames.at);
}

static int compare_undecoded(const void *left, const void *right)
{
    const struct at_undecoded *a = left, *b = right;
    return a->id != b->id ? AT_COMPARE(a->id, b->id) : AT_COMPARE(a->unit, b->unit);
}

static struct at_error *make_lanes(struct at_plan *plan, const struct at_capture *capture)
{
    if (plan->extents.count)
        qsort_r(plan->extents.items, plan->extents.count, sizeof(struct at_extent), compare_extents,
                (void *)capture);
    at_vector_for_each (extent, &plan->extents) {
        if (!plan->lanes.count || compare_lanes(extent - 1, extent, capture))
            AT_TRY_ALLOC(at_vector_push(&plan->lanes, (struct at_lane){extent, 0}));
        at_vector_last(&plan->lanes)->count++;
        extent->lane = plan->lanes.count - 1;
    }
    return NULL;
}

static void planner_deinit(struct planner *planner)
{
    at_vector_for_each (place, &planner->blocks)
        at_frame_segments_deinit(&place->segments);
    at_vector_deinit(&planner->blocks);
}

static size_t count_cpus(const struct at_plan *plan)
{
    size_t count = 0;
    at_vector_for_each (lane, &plan->lanes) {
        int32_t cpu = lane->extents->unit->cpu;
        const struct at_lane *first = plan->lanes.items;
        while (first->extents->unit->cpu != cpu)
            first++;
        count += first == lane && cpu != AT_NONE;
    }
    return count;
}

/* A sink's dump is one block, which gives way to the same trace in its true order. */
static struct at_error *list_ring(struct planner *planner)
{
    const struct at_session *session = planner->session;
    const struct at_block *block = &session->seam.block;
    size_t left_out = session->capture->streams.items->blocks.items->bytes.size - block->bytes.size;
    size_t old = AT_MIN(left_out, session->seam.old_bytes);
    at_pass_add(planner->pass, 0,
                &(struct at_account){.unwanted_bytes = old, .padding_bytes = left_out - old});
    AT_TRY_ALLOC(at_vector_push(&planner->blocks, (struct place){.block = block}));
    return NULL;
}

static struct at_error *list_blocks(struct planner *planner)
{
    const struct at_capture *capture = planner->session->capture;
    if (planner->session->seam.block.bytes.data)
        return list_ring(planner);
    for (uint32_t i = 0; i < capture->streams.count; i++) {
        at_vector_for_each (block, &capture->streams.items[i].blocks)
            AT_TRY_ALLOC(at_vector_push(&planner->blocks, (struct place){i, .block = block}));
    }
    return NULL;
}

struct at_error *at_plan_init(struct at_plan *plan, struct at_pass *pass, bool packets)
{
    struct at_session *session = pass->session;

    *plan = (struct at_plan){0};
    const struct at_capture *capture = session->capture;
    AT_AUTO(planner_deinit) struct planner planner = {session, pass, plan, packets, {0}};
    AT_TRY(list_blocks(&planner));
    at_vector_for_each (place, &planner.blocks) {
        enum at_framing framing = capture->streams.items[place->stream].framing;
        struct at_deframer frames = at_deframer_start(framing, place->block->bytes);
        AT_TRY(at_frame_segments_init(&place->segments, frames, session->options.threads));
    }
    AT_TRY(at_parallel_for(session->options.threads, planner.blocks.count, survey_block, &planner));
    at_vector_sort(&pass->account.undecoded, compare_undecoded);
    AT_TRY(make_lanes(plan, capture));
    pass->account.traced_cpus = count_cpus(plan);
    return NULL;
}

void at_plan_deinit(struct at_plan *plan)
{
    at_vector_deinit(&plan->extents);
    at_vector_deinit(&plan->lanes);
    at_arena_deinit(&plan->marks);
}

/* Snapshots and raw buffers are cut wherever they were taken, which loses nothing. */
bool at_lane_is_truncated(const struct at_lane *lane, const struct at_capture *capture)
{
    const struct at_extent *last = &lane->extents[lane->count - 1];
    return last->block->flags & AT_BLOCK_CUT && !capture->recording.snapshot_mode &&
           capture->streams.items[last->stream].loss.truncated;
}

void at_plan_set_tails(struct at_plan *plan, uint64_t bytes)
{
    at_vector_for_each (lane, &plan->lanes) {
        struct at_extent *extents = plan->extents.items + (lane->extents - plan->extents.items);
        uint64_t left = bytes;
        for (size_t i = lane->count; i--;) {
            extents[i].tail_bytes = AT_MIN(left, extents[i].bytes);
            left -= extents[i].tail_bytes;
        }
    }
}

struct at_account at_extent_account(const struct at_extent *extent,
                                    const struct at_etm_totals *totals)
{
    return (struct at_account){
        .decoded_bytes = totals->decoded_bytes,
        .lead_in_bytes = totals->lead_in_bytes,
        .damaged_bytes = totals->damaged_bytes,
        .gaps = totals->gaps,
        .first_gap_offset = extent->block->stream_offset + extent->frames.at,
        .first_gap_reason = totals->first_gap_reason,
        .first_gap_is_later = true,
        .overflows = totals->overflows,
        .atoms = totals->atoms,
        .doubts = totals->doubts,
    };
}

uint64_t at_extent_order(const struct at_extent *extent, const struct at_capture *capture)
{
    if (extent->block->time != AT_TIME_UNKNOWN)
        return extent->block->time;
    const struct at_stream *stream = &capture->streams.items[extent->stream];
    /* The one block of a ring that was put in order is not among its stream's. */
    uint64_t index =
        stream->blocks.count > 1 ? (uint64_t)(extent->block - stream->blocks.items) : 0;
    return 1ULL << 63 | (uint64_t)extent->stream << 32 | index;
}
