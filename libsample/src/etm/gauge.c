#include "etm/gauge.h"

/* How many events ahead a reading is sought. A unit counts cycles at least every 4,095. */
enum {
    TIMESTAMP_REACH = 1 << 20,
    CYCLES_REACH = 1 << 13,
    LEAST_STEP = 1 << 10,
};

struct at_error *at_gauge_look_ahead(struct at_etm_reader *reader, enum at_etm_event_type type,
                                     struct at_next_reading *ret)
{
    *ret = (struct at_next_reading){0};
    size_t reach = type == AT_ETM_TIMESTAMP ? TIMESTAMP_REACH : CYCLES_REACH;
    uint64_t instructions = 0;
    size_t joined = 0; /* ranges in the leads of runs, which count towards the reach too */
    for (size_t ahead = 0; ahead + joined < reach; ahead++) {
        if (reader->next + ahead == reader->queue.count) {
            AT_TRY(at_etm_reader_fill(reader, 2 * ahead + LEAST_STEP));
            if (reader->next + ahead == reader->queue.count)
                break;
        }
        const struct at_etm_event *event = &reader->queue.items[reader->next + ahead];
        if (event->type == AT_ETM_RANGE) {
            instructions += (uint64_t)event->lead.instructions + event->range.instructions;
            joined += event->lead.ranges;
        } else if (event->type == type) {
            *ret = (struct at_next_reading){true, event->value, instructions};
            break;
        } else if (event->type == AT_ETM_GAP ||
                   (type == AT_ETM_CYCLES && event->type == AT_ETM_NO_CODE)) {
            break;
        }
    }
    return NULL;
}

void at_gauge_bound(struct at_gauge *gauge, uint64_t span, uint64_t instructions)
{
    gauge->span = span;
    gauge->rate = instructions ? (double)span / (double)instructions : 0;
    gauge->is_bounded = true;
}
