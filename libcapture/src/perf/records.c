/* What each record adds to the capture. A record too short for its fields adds nothing. */
#include "perf/reader.h"

enum {
    RECORD_MMAP = 1,
    RECORD_LOST = 2,
    RECORD_COMM = 3,
    RECORD_EXIT = 4,
    RECORD_FORK = 7,
    RECORD_MMAP2 = 10,
    RECORD_AUX = 11,
    RECORD_TRACE_START = 12,
    RECORD_SWITCH = 14,
    RECORD_SWITCH_CPU_WIDE = 15,
    RECORD_HARDWARE_ID = 21,
    RECORD_ATTR = 64,
    RECORD_BUILD_ID = 67,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
    SIMPLEPERF_EVENT_IDS = 32774,

    MISC_MODE = 7,
    MISC_KERNEL = 1,
    MISC_GUEST_KERNEL = 4,
    MISC_VARIANT = 1 << 13, /* by record: data, exec, synthesized, or switching out */
    MISC_BUILD_ID = 1 << 14,
    PROTECTION_EXECUTE = 4,
};

static struct at_task read_task(struct at_cursor *body)
{
    struct at_task task = {.pid = (int32_t)at_cursor_u32(body)};
    task.tid = (int32_t)at_cursor_u32(body);
    return task;
}

static struct at_error *read_mmap(struct at_history_builder *history, struct at_perf_record *record)
{
    struct at_cursor *body = &record->body;
    struct at_mmap mmap = {
        .task = read_task(body),
        .kernel = (record->misc & MISC_MODE) == MISC_KERNEL,
        .data = record->misc & MISC_VARIANT,
    };
    mmap.start = at_cursor_u64(body);
    mmap.length = at_cursor_u64(body);
    mmap.offset = at_cursor_u64(body);
    if (record->type == RECORD_MMAP2) {
        const uint8_t *identity = at_cursor_take(body, 4 + AT_BUILD_ID_MAX);
        if (identity && record->misc & MISC_BUILD_ID)
            mmap.build_id = at_build_id_from(identity + 4, identity[0]);
        uint32_t protection = at_cursor_u32(body);
        mmap.data |= protection && !(protection & PROTECTION_EXECUTE) && !mmap.kernel;
        at_cursor_u32(body);
    }
    mmap.path = at_perf_string(body);
    if (body->overrun || (record->misc & MISC_MODE) >= MISC_GUEST_KERNEL)
        return NULL;
    return at_history_add_mmap(history, record->trailer.time, &mmap);
}

static struct at_error *read_comm(struct at_history_builder *history, struct at_perf_record *record)
{
    struct at_task task = read_task(&record->body);
    const char *name = at_perf_string(&record->body);
    return record->body.overrun ? NULL
                                : at_history_add_comm(history, record->trailer.time, task, name,
                                                      record->misc & MISC_VARIANT);
}

static struct at_error *read_fork_or_exit(struct at_history_builder *history,
                                          struct at_perf_record *record)
{
    struct at_task pids = read_task(&record->body), tids = read_task(&record->body);
    struct at_task task = {pids.pid, tids.pid}, parent = {pids.tid, tids.tid};
    if (record->body.overrun)
        return NULL;
    /* The body has a time too, but only the trailer's orders it among the other records. */
    uint64_t time = record->trailer.time;
    return record->type == RECORD_EXIT
               ? at_history_add_exit(history, time, task)
               : at_history_add_fork(history, time, task, parent, record->misc & MISC_VARIANT);
}

static struct at_error *read_switch(struct at_history_builder *history,
                                    struct at_perf_record *record)
{
    const struct at_perf_trailer *trailer = &record->trailer;
    struct at_task other = {AT_NONE, AT_NONE};
    if (record->type != RECORD_SWITCH)
        other = read_task(&record->body);
    if (record->body.overrun)
        return NULL;
    if (record->type == RECORD_TRACE_START)
        return at_history_add_trace_start(history, trailer->time, trailer->cpu, other);
    return at_history_add_switch(history, trailer->time, trailer->cpu, trailer->task,
                                 record->misc & MISC_VARIANT, other);
}

static struct at_error *read_aux(struct at_perf_reader *reader, struct at_perf_record *record)
{
    struct at_perf_aux aux = {.trailer = record->trailer, .offset = at_cursor_u64(&record->body)};
    aux.size = at_cursor_u64(&record->body);
    aux.flags = at_cursor_u64(&record->body);
    AT_TRY_ALLOC(record->body.overrun || at_vector_push(&reader->reports, aux));
    return NULL;
}

static struct at_error *read_hardware_id(struct at_perf_reader *reader,
                                         struct at_perf_record *record)
{
    struct at_perf_hardware_id id = {at_cursor_u64(&record->body), record->trailer.cpu};
    AT_TRY_ALLOC(record->body.overrun || at_vector_push(&reader->hardware_ids, id));
    return NULL;
}

static void note_time(struct at_window *times, uint64_t time)
{
    if (time)
        *times = (struct at_window){times->end ? AT_MIN(times->start, time) : time,
                                    AT_MAX(times->end, time + 1)};
}

static struct at_error *read_kernel_record(struct at_perf_reader *reader,
                                           struct at_perf_record *record)
{
    struct at_history_builder *history = reader->capture->storage->history;
    at_perf_split_trailer(reader, record);
    note_time(&reader->capture->recording.times, record->trailer.time);
    switch (record->type) {
    case RECORD_MMAP:
    case RECORD_MMAP2:
        return read_mmap(history, record);
    case RECORD_COMM:
        return read_comm(history, record);
    case RECORD_FORK:
    case RECORD_EXIT:
        return read_fork_or_exit(history, record);
    case RECORD_AUX:
        return read_aux(reader, record);
    case RECORD_HARDWARE_ID:
        return read_hardware_id(reader, record);
    case RECORD_LOST:
        at_cursor_u64(&record->body);
        reader->capture->recording.lost_records += at_cursor_u64(&record->body);
        return NULL;
    default:
        return read_switch(history, record);
    }
}

static void read_clock(struct at_clock *clock, struct at_cursor *body)
{
    uint64_t shift = at_cursor_u64(body);
    *clock = (struct at_clock){.shift = shift & 63, .multiplier = at_cursor_u64(body)};
    clock->zero = at_cursor_u64(body);
    clock->known = !body->overrun && clock->multiplier && shift < 64;
    /* The old form ends here. */
    clock->cycles = at_cursor_u64(body);
    clock->mask = at_cursor_u64(body);
    at_cursor_u8(body);
    clock->is_short = at_cursor_u8(body);
}

static struct at_error *read_attr(struct at_perf_reader *reader, struct at_cursor *body)
{
    at_cursor_seek(body, sizeof(uint32_t));
    uint32_t size = at_cursor_u32(body);
    at_cursor_seek(body, 0);
    struct at_cursor attr = at_cursor_slice(body, size ? size : 64);
    return attr.overrun ? NULL : at_perf_add_attr(reader, attr, *body);
}

static void read_trace_info(struct at_perf_reader *reader, struct at_cursor *body)
{
    reader->trace_type = at_cursor_u32(body);
    at_cursor_u32(body);
    reader->metadata = at_cursor_slice(body, at_cursor_left(body));
}

static struct at_error *read_event_ids(struct at_perf_reader *reader, struct at_cursor *body)
{
    for (at_cursor_u64(body); at_cursor_left(body) >= 2 * sizeof(uint64_t);) {
        uint64_t attr = at_cursor_u64(body);
        AT_TRY(at_perf_add_id(reader, at_cursor_u64(body), attr));
    }
    return NULL;
}

struct at_error *at_perf_read_record(struct at_perf_reader *reader, struct at_perf_record *record)
{
    struct at_cursor *body = &record->body;
    switch (record->type) {
    case RECORD_MMAP ... RECORD_EXIT:
    case RECORD_FORK:
    case RECORD_MMAP2 ... RECORD_TRACE_START:
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
    case RECORD_HARDWARE_ID:
        return read_kernel_record(reader, record);
    case RECORD_ATTR:
        return read_attr(reader, body);
    case RECORD_BUILD_ID:
        return at_perf_read_build_id(reader, record);
    case RECORD_AUXTRACE_INFO:
        read_trace_info(reader, body);
        return NULL;
    case RECORD_TIME_CONV:
        read_clock(&reader->capture->clock, body);
        return NULL;
    case RECORD_FEATURE: {
        uint64_t bit = at_cursor_u64(body);
        return at_perf_read_feature(reader, bit, at_cursor_slice(body, at_cursor_left(body)));
    }
    case SIMPLEPERF_EVENT_IDS:
        return read_event_ids(reader, body);
    default:
        return NULL;
    }
}
