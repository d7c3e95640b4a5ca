#include "etm/segments.h"

#include "support/parallel.h"

enum {
    SEGMENT_SIZE = AT_SEGMENT_MARKS * AT_MARK_SPACING,
    LEAST_SEGMENTS = 3, /* fewer take less time than threads take to start */
    RUN_UP = 4096,      /* a formatter repeats the current id much more often than this */
};

struct surveyor {
    struct at_frame_segments *segments;
    struct at_deframer frames;
};

static struct at_error *survey_segment(void *context, unsigned worker, size_t index)
{
    (void)worker;
    const struct surveyor *surveyor = context;
    struct at_frame_segment *segment = &surveyor->segments->items[index];
    struct at_deframer frames = surveyor->frames;
    size_t start = index * SEGMENT_SIZE;
    frames.at = start - AT_MIN(start, RUN_UP);
    while (frames.at < start)
        at_deframer_survey(&frames, start - frames.at, &(struct at_survey){0});
    for (size_t i = 0; i < AT_SEGMENT_MARKS && !segment->has_break; i++) {
        segment->marks[i] = frames;
        segment->has_break = at_deframer_survey(&frames, AT_MARK_SPACING, &segment->survey);
    }
    segment->end = frames;
    return NULL;
}

struct at_error *at_frame_segments_init(struct at_frame_segments *segments,
                                        struct at_deframer frames, unsigned threads)
{
    *segments = (struct at_frame_segments){0};
    size_t count = frames.end / SEGMENT_SIZE;
    /* Only in memory do frames start at known offsets. */
    if (threads == 1 || count < LEAST_SEGMENTS || frames.framing != AT_FRAMING_MEMORY)
        return NULL;
    AT_TRY_ALLOC(segments->items = calloc(count, sizeof(*segments->items)));
    segments->count = count;
    return at_parallel_for(threads, count, survey_segment, &(struct surveyor){segments, frames});
}

void at_frame_segments_deinit(struct at_frame_segments *segments)
{
    free(segments->items);
}

const struct at_frame_segment *at_frame_segments_take(const struct at_frame_segments *segments,
                                                      struct at_deframer *frames,
                                                      struct at_survey *survey)
{
    if (frames->at % SEGMENT_SIZE || frames->at / SEGMENT_SIZE >= segments->count)
        return NULL;
    const struct at_frame_segment *segment = &segments->items[frames->at / SEGMENT_SIZE];
    if (segment->has_break || segment->marks->id != frames->id)
        return NULL;
    /* Its frames are whole, so it has no damage to add. */
    for (size_t id = 0; id < AT_TRACE_IDS; id++)
        survey->source_bytes[id] += segment->survey.source_bytes[id];
    survey->padding_bytes += segment->survey.padding_bytes;
    survey->lead_in_bytes += segment->survey.lead_in_bytes;
    *frames = segment->end;
    return segment;
}
