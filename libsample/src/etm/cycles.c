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

void at_row_cycles_give_last(struct at_row_cycles *cycles, struct at_sample *row)
{
    if (cycles->is_holding) {
        cycles->unlisted += cycles->held;
        cycles->has_unlisted = true;
        cycles->is_holding = false;
    }
    at_row_cycles_give(cycles, row);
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

/* What follows a row. */
struct rest {
    bool is_last;                /* no other row does */
    struct at_row_cycles cycles; /* up to the end of the extent, if so */
};

/* Looks at the events from `ahead` past the reader's next. It may move the queue. */
static struct at_error *find_rest(struct at_etm_reader *reader, size_t ahead,
                                  const struct at_stream_request *request, uint64_t unsampled,
                                  struct rest *ret)
{
    *ret = (struct rest){0};
    uint64_t period = at_request_period(request);
    bool on_path = true;
    size_t joined = 0; /* ranges in the leads of runs, which count towards the reach too */
    for (; ahead + joined < REACH; ahead++) {
        if (reader->next + ahead == reader->queue.count)
            AT_TRY(at_etm_reader_fill(reader, 2 * ahead + LEAST_STEP));
        if (reader->next + ahead == reader->queue.count) {
            ret->is_last = true;
            break;
        }
        const struct at_etm_event *event = &reader->queue.items[reader->next + ahead];
        unsampled += event->type == AT_ETM_RANGE ? event->range.instructions : 0;
        if (is_row(event, request) || (period && unsampled >= period))
            break;
        joined += event->lead.ranges;
        on_path = is_on_path_after(event, on_path);
        if (event->type == AT_ETM_CYCLES && on_path)
            at_row_cycles_add(&ret->cycles, event->value);
    }
    return NULL;
}

struct at_error *at_row_cycles_foresee(struct at_row_cycles *cycles, struct at_etm_reader *reader,
                                       const struct at_stream_request *request, uint64_t unsampled)
{
    const struct at_etm_event *event = &reader->queue.items[reader->next];
    uint64_t period = at_request_period(request);
    if (!period || event->type != AT_ETM_RANGE || is_row(event, request))
        return NULL;
    unsampled += event->range.instructions;
    if (unsampled < period)
        return NULL;
    struct rest rest;
    AT_TRY(find_rest(reader, 1, request, unsampled % period, &rest));
    if (!rest.is_last)
        return NULL;
    cycles->held = rest.cycles.unlisted;
    cycles->is_holding = rest.cycles.has_unlisted;
    cycles->has_rest = true;
    return NULL;
}

struct at_error *at_row_cycles_follow(struct at_row_cycles *cycles, struct at_etm_reader *reader,
                                      const struct at_stream_request *request, uint64_t unsampled)
{
    if (!is_row(&reader->queue.items[reader->next - 1], request))
        return NULL;
    struct rest rest;
    AT_TRY(find_rest(reader, 0, request, unsampled, &rest));
    if (!rest.is_last)
        return NULL;
    if (rest.cycles.has_unlisted)
        at_row_cycles_add(cycles, rest.cycles.unlisted);
    cycles->has_rest = true;
    return NULL;
}
