#include "etm/cycles.h"

#include "etm/convert.h"

/* How many events ahead the next row is sought. */
enum {
    REACH = 1 << 18,
    LEAST_STEP = 1 << 10,
};

void at_row_cycles_add(struct at_row_cycles *cycles, uint64_t count)
{
    if (cycles->has_rest)
        return;
    cycles->unlisted += count;
    cycles->has_unlisted = true;
}

void at_row_cycles_give(struct at_row_cycles *cycles, struct at_sample *row)
{
    row->cycles = cycles->unlisted;
    row->has_cycles = cycles->has_unlisted;
    cycles->unlisted = 0;
    cycles->has_unlisted = false;
}

static bool is_row(const struct at_etm_event *event, const struct at_stream_request *request)
{
    if (event->type == AT_ETM_EXCEPTION)
        return at_request_wants_branch(request, AT_FLAG_BRANCH | AT_FLAG_CALL);
    if (event->type != AT_ETM_RANGE)
        return false;
    enum at_kind kind = at_range_kind(&event->range);
    return request->ranges ||
           (event->lead.taken && at_request_wants_branch(request, AT_FLAG_BRANCH)) ||
           (kind && event->range.taken && at_request_wants_branch(request, at_kind_flags(kind)));
}

static bool is_on_path_after(const struct at_etm_event *event, bool was_on_path)
{
    switch (event->type) {
    case AT_ETM_RANGE:
    case AT_ETM_EXCEPTION:
        return true;
    case AT_ETM_NO_CODE:
    case AT_ETM_NO_PATH:
    case AT_ETM_GAP:
    case AT_ETM_END:
        return false;
    default:
        return was_on_path;
    }
}

struct at_error *at_row_cycles_follow(struct at_row_cycles *cycles, struct at_etm_reader *reader,
                                      const struct at_stream_request *request)
{
    if (!is_row(&reader->queue.items[reader->next - 1], request))
        return NULL;
    struct at_row_cycles with_rest = *cycles;
    bool on_path = true;
    size_t joined = 0; /* ranges in the leads of runs, which count towards the reach too */
    for (size_t ahead = 0; ahead + joined < REACH; ahead++) {
        if (reader->next + ahead == reader->queue.count)
            AT_TRY(at_etm_reader_fill(reader, 2 * ahead + LEAST_STEP));
        if (reader->next + ahead == reader->queue.count) {
            *cycles = with_rest;
            cycles->has_rest = true;
            break;
        }
        const struct at_etm_event *event = &reader->queue.items[reader->next + ahead];
        if (is_row(event, request))
            break;
        joined += event->lead.ranges;
        on_path = is_on_path_after(event, on_path);
        if (event->type == AT_ETM_CYCLES && on_path)
            at_row_cycles_add(&with_rest, event->value);
    }
    return NULL;
}
