#include "etm/skip.h"

struct skipper {
    struct at_lane_cursor *cursor;
    struct at_synthesis *synthesis;
    struct at_locator *locator;
    bool has_samples;  /* they would have been given, and symbolised */
    bool has_branches; /* among them */
    bool is_target;    /* the next range is that of a branch, and its site would be looked up */
    uint64_t instructions;
};

/* The session learns from each site whether a stripped binary lacks names, and warns of that.
 */
AT_INLINE struct at_error *visit(const struct skipper *skipper, struct at_place place)
{
    struct at_skipped_code *code = &skipper->synthesis->skipped[place.binary];
    if (code->is_judged)
        return NULL;
    const struct at_site *site;
    AT_TRY(at_locator_site(skipper->locator, place, AT_DETAIL_FUNCTION, &site));
    code->is_judged = !site->function || !at_image_is_stripped(site->image);
    return NULL;
}

/* Accounts for ranges that all have names or all lack them, or for a single range. */
AT_INLINE struct at_error *pass_over(struct skipper *skipper, struct at_place first,
                                     struct at_place branch, uint32_t ranges, uint32_t taken)
{
    const struct at_stream_request *request = skipper->synthesis->request;
    at_account_ranges(&skipper->cursor->account, &skipper->cursor->state, ranges);
    if (!skipper->has_samples || first.binary == AT_NO_BINARY)
        return NULL;
    uint32_t branches = skipper->has_branches ? taken : 0;
    skipper->synthesis->skipped[first.binary].samples += branches + (request->ranges ? ranges : 0);
    if (request->ranges || skipper->is_target)
        AT_TRY(visit(skipper, first));
    return branches ? visit(skipper, branch) : NULL;
}

AT_INLINE struct at_error *skip_run(struct skipper *skipper, const struct at_etm_event *run,
                                    bool keeps_range)
{
    const struct at_range *range = &run->range;
    const struct at_lead *lead = &run->lead;
    skipper->instructions += lead->instructions + (keeps_range ? 0 : range->instructions);
    uint32_t ranges = lead->ranges + !keeps_range;
    bool branches = !keeps_range && range->taken && range->ending != AT_ENDING_OTHER;
    struct at_place first = at_range_place(range, at_run_start(run));
    struct at_place branch = lead->ranges ? first : at_range_place(range, at_range_last(range));
    AT_TRY(pass_over(skipper, first, branch, ranges, lead->taken + branches));
    skipper->is_target = branches && skipper->synthesis->request->target_sites &&
                         (skipper->has_branches || skipper->synthesis->request->ranges);
    return NULL;
}

struct at_error *at_lane_cursor_skip(struct at_lane_cursor *cursor, struct at_synthesis *synthesis,
                                     struct at_locator *locator, const struct at_etm_event *runs,
                                     size_t count)
{
    if (count == 1 && !runs->lead.ranges)
        return NULL;
    struct skipper skipper = {
        cursor,
        synthesis,
        locator,
        .has_samples = cursor->state.selected && synthesis->request->detail,
        .has_branches = at_request_wants_branch(synthesis->request, AT_FLAG_BRANCH),
    };
    at_lane_cursor_arrive(cursor, synthesis, &runs->range, at_run_start(runs));
    if (synthesis->survey) {
        AT_TRY(at_call_lane_take_runs(&cursor->calls, runs, count - 1));
        AT_TRY(at_call_lane_take_lead(&cursor->calls, &runs[count - 1]));
    }
    for (size_t i = 0; i + 1 < count; i++)
        AT_TRY(skip_run(&skipper, &runs[i], false));
    AT_TRY(skip_run(&skipper, &runs[count - 1], true));
    at_lane_cursor_mark_skip(cursor, synthesis, skipper.instructions);
    return NULL;
}
