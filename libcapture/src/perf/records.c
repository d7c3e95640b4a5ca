/* What each record adds to the capture. A record too short for its fields adds nothing. */
#include <sys/mman.h>

#include "perf/reader.h"

/* The records that perf and simpleperf add, which the kernel's header does not have. */
enum {
    RECORD_ATTR = 64,
    RECORD_BUILD_ID = 67,
    RECORD_AUXTRACE_INFO = 70,
    RECORD_TIME_CONV = 79,
    RECORD_FEATURE = 80,
    SIMPLEPERF_EVENT_IDS = 32774,
};

static struct at_task read_task(struct at_cursor *body)
{
    struct at_task task = {.pid = (int32_t)at_cursor_u32(body)};
    task.tid = (int32_t)at_cursor_u32(body);
    return task;
}

static struct at_build_id read_build_id(struct at_cursor *body)
{
    const uint8_t *bytes = at_cursor_take(body, 4 + AT_BUILD_ID_MAX);
    return bytes ? at_build_id_from(bytes + 4, bytes[0]) : (struct at_build_id){0};
}

static struct at_inode read_inode(struct at_cursor *body)
{
    struct at_inode inode = {.major = at_cursor_u32(body)};
    inode.minor = at_cursor_u32(body);
    inode.number = at_cursor_u64(body);
    inode.generation = at_cursor_u64(body);
    return inode;
}

static struct at_error *read_mmap(struct at_history_builder *history, struct at_perf_record *record)
{
    struct at_cursor *body = &record->body;
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    struct at_mmap mmap = {
        .task = read_task(body),
        .kernel = mode == PERF_RECORD_MISC_KERNEL,
        .data = record->misc & PERF_RECORD_MISC_MMAP_DATA,
    };
    mmap.start = at_cursor_u64(body);
    mmap.length = at_cursor_u64(body);
    mmap.offset = at_cursor_u64(body);
    if (record->type == PERF_RECORD_MMAP2) {
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
            mmap.build_id = read_build_id(body);
        else
            mmap.inode = read_inode(body);
        uint32_t protection = at_cursor_u32(body);
        mmap.data |= protection && !(protection & PROT_EXEC) && !mmap.kernel;
        at_cursor_u32(body);
    }
    mmap.path = at_perf_string(body);
    if (body->overrun || mode >= PERF_RECORD_MISC_GUEST_KERNEL)
        return NULL;
    return at_history_add_mmap(history, record->trailer.time, &mmap);
}

static struct at_error *read_kernel_symbol(struct at_history_builder *history,
                                           struct at_perf_record *record)
{
    struct at_cursor *body = &record->body;
    struct at_window addresses = {.start = at_cursor_u64(body)};
    addresses.end = addresses.start + at_cursor_u32(body);
    at_cursor_u16(body); /* the type */
    bool freed = at_cursor_u16(body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    const char *name = at_perf_string(body);
    if (body->overrun)
        return NULL;
    return at_history_add_kernel_symbol(history, record->trailer.time, addresses,
                                        freed ? NULL : name);
}

static struct at_error *read_comm(struct at_history_builder *history, struct at_perf_record *record)
{
    struct at_task task = read_task(&record->body);
    const char *name = at_perf_string(&record->body);
    if (record->body.overrun)
        return NULL;
    bool exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    return at_history_add_comm(history, record->trailer.time, task, name, exec);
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
    if (record->type == PERF_RECORD_EXIT)
        return at_history_add_exit(history, time, task);
    /* perf sets this bit on the forks that it makes up for tasks that were already running. */
    bool synthesized = record->misc & PERF_RECORD_MISC_FORK_EXEC;
    return at_history_add_fork(history, time, task, parent, synthesized);
}

static struct at_error *read_switch(struct at_history_builder *history,
                                    struct at_perf_record *record)
{
    const struct at_perf_trailer *trailer = &record->trailer;
    struct at_task other = {AT_NONE, AT_NONE};
    if (record->type != PERF_RECORD_SWITCH)
        other = read_task(&record->body);
    if (record->body.overrun)
        return NULL;
    if (record->type == PERF_RECORD_ITRACE_START)
        return at_history_add_trace_start(history, trailer->time, trailer->cpu, other);
    bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    return at_history_add_switch(history, trailer->time, trailer->cpu, trailer->task, out, other);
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
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        return read_mmap(history, record);
    case PERF_RECORD_KSYMBOL:
        return read_kernel_symbol(history, record);
    case PERF_RECORD_COMM:
        return read_comm(history, record);
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        return read_fork_or_exit(history, record);
    case PERF_RECORD_AUX:
        return read_aux(reader, record);
    case PERF_RECORD_AUX_OUTPUT_HW_ID:
        return read_hardware_id(reader, record);
    case PERF_RECORD_LOST:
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
    struct at_cursor attr = at_cursor_slice(body, size ? size : PERF_ATTR_SIZE_VER0);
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
    case PERF_RECORD_MMAP:
    case PERF_RECORD_LOST:
    case PERF_RECORD_COMM:
    case PERF_RECORD_EXIT:
    case PERF_RECORD_FORK:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_AUX:
    case PERF_RECORD_ITRACE_START:
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
    case PERF_RECORD_KSYMBOL:
    case PERF_RECORD_AUX_OUTPUT_HW_ID:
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
