/* The layout of each record of the data section. */
#include <sys/mman.h>

#include "writer.h"

enum {
    SPE_METADATA_VERSION = 2,
    SPE_HEADER_WORDS = 4,
    SPE_CPU_PARAMETERS = 3, /* without the event filter */
    SPE_MIN_INTERVAL = 256,
    MMAP2_IDENTITY_SIZE = 24,
};

static const uint64_t spe_cpu_magic = 0x1010101010101010;

static size_t event_of(const struct at_sim_perf *perf, uint32_t type, uint32_t chosen)
{
    if (chosen)
        return chosen - 1;
    bool is_trace = type == RECORD_AUX || type == RECORD_ITRACE_START || type == RECORD_HARDWARE_ID;
    return is_trace ? 0 : perf->options.event_count - 1;
}

static void put_trailer(struct fields *body, struct at_sim_stamp stamp, uint64_t sample_type,
                        uint64_t id)
{
    if (sample_type & AT_SIM_SAMPLE_TID) {
        put_u32(body, stamp.pid);
        put_u32(body, stamp.tid);
    }
    if (sample_type & AT_SIM_SAMPLE_TIME)
        put_u64(body, stamp.time);
    if (sample_type & AT_SIM_SAMPLE_ID)
        put_u64(body, id);
    if (sample_type & AT_SIM_SAMPLE_STREAM_ID)
        put_u64(body, id);
    if (sample_type & AT_SIM_SAMPLE_CPU) {
        put_u32(body, stamp.cpu);
        put_u32(body, 0);
    }
    if (sample_type & AT_SIM_SAMPLE_IDENTIFIER)
        put_u64(body, id);
}

static void end_kernel_record(struct at_sim_perf *perf, uint32_t type, uint16_t misc,
                              struct at_sim_stamp stamp)
{
    size_t index = event_of(perf, type, stamp.event);
    if (index >= perf->options.event_count) {
        at_sim_fail(perf, at_error_create("%s: a record names a missing event", perf->path));
        return;
    }
    const struct at_sim_event *event = &perf->options.events[index];
    struct fields *body = &perf->body;
    at_buffer_fill(&body->bytes, 0, padding(body->bytes.size, RECORD_ALIGNMENT));
    if (event->flags & AT_SIM_SAMPLE_ID_ALL)
        put_trailer(body, stamp, event->sample_type, at_sim_event_id(index, stamp.cpu));
    at_sim_end_record(perf, type, misc);
}

static struct fields *begin_with_thread(struct at_sim_perf *perf, int32_t pid, int32_t tid)
{
    struct fields *body = at_sim_begin_record(perf);
    put_u32(body, pid);
    put_u32(body, tid);
    return body;
}

void at_sim_record(struct at_sim_perf *perf, uint32_t type, uint16_t misc, struct at_span body,
                   const struct at_sim_stamp *stamp)
{
    at_buffer_append(&at_sim_begin_record(perf)->bytes, body.data, body.size);
    if (stamp)
        end_kernel_record(perf, type, misc, *stamp);
    else
        at_sim_end_record(perf, type, misc);
}

void at_sim_time_conv(struct at_sim_perf *perf, const struct at_sim_clock *clock)
{
    struct fields *body = at_sim_begin_record(perf);
    put_u64(body, clock->shift);
    put_u64(body, clock->mult);
    put_u64(body, clock->zero);
    if (!clock->old_form) {
        put_u64(body, clock->cycles);
        put_u64(body, clock->mask);
        const uint8_t capabilities[8] = {true, clock->short_counter};
        at_buffer_append(&body->bytes, capabilities, sizeof(capabilities));
    }
    at_sim_end_record(perf, RECORD_TIME_CONV, 0);
}

static struct fields *begin_auxtrace_info(struct at_sim_perf *perf, uint32_t type)
{
    struct fields *body = at_sim_begin_record(perf);
    put_u32(body, type);
    put_u32(body, 0);
    return body;
}

void at_sim_auxtrace_info(struct at_sim_perf *perf, uint32_t type, const uint64_t *words,
                          size_t count)
{
    struct fields *body = begin_auxtrace_info(perf, type);
    for (size_t i = 0; i < count; i++)
        put_u64(body, words[i]);
    at_sim_end_record(perf, RECORD_AUXTRACE_INFO, 0);
}

void at_sim_spe_info_v1(struct at_sim_perf *perf, uint32_t pmu_type, bool per_cpu)
{
    const uint64_t words[] = {pmu_type, per_cpu};
    at_sim_auxtrace_info(perf, AT_SIM_AUXTRACE_SPE, words, AT_COUNT(words));
}

static void put_spe_cpu(struct fields *body, const struct at_sim_spe_cpu *cpu)
{
    put_u64(body, spe_cpu_magic);
    put_u64(body, cpu->cpu);
    put_u64(body, SPE_CPU_PARAMETERS + (cpu->event_filter ? 1 : 0));
    put_u64(body, cpu->midr);
    put_u64(body, cpu->pmu_type);
    put_u64(body, cpu->min_interval);
    if (cpu->event_filter)
        put_u64(body, cpu->event_filter);
}

void at_sim_spe_info_v2(struct at_sim_perf *perf, const struct at_sim_spe_cpu *cpus, size_t count)
{
    struct at_sim_spe_cpu usual = {.midr = perf->options.midr,
                                   .pmu_type = perf->options.events[0].type,
                                   .min_interval = SPE_MIN_INTERVAL};
    if (!cpus)
        count = perf->options.cpus;
    struct fields *body = begin_auxtrace_info(perf, AT_SIM_AUXTRACE_SPE);
    put_u64(body, SPE_METADATA_VERSION);
    put_u64(body, SPE_HEADER_WORDS);
    put_u64(body, usual.pmu_type);
    put_u64(body, count);
    for (; usual.cpu < count; usual.cpu++)
        put_spe_cpu(body, cpus ? &cpus[usual.cpu] : &usual);
    at_sim_end_record(perf, RECORD_AUXTRACE_INFO, 0);
}

void at_sim_comm(struct at_sim_perf *perf, struct at_sim_stamp stamp, const char *name, bool exec)
{
    put_text(begin_with_thread(perf, stamp.pid, stamp.tid), name, RECORD_ALIGNMENT);
    end_kernel_record(perf, RECORD_COMM, exec ? MISC_COMM_EXEC : 0, stamp);
}

static void put_task(struct at_sim_perf *perf, struct at_sim_stamp stamp, int32_t ppid,
                     int32_t ptid)
{
    struct fields *body = at_sim_begin_record(perf);
    put_u32(body, stamp.pid);
    put_u32(body, ppid);
    put_u32(body, stamp.tid);
    put_u32(body, ptid);
    put_u64(body, stamp.time);
}

void at_sim_fork(struct at_sim_perf *perf, struct at_sim_stamp stamp, int32_t ppid, int32_t ptid)
{
    put_task(perf, stamp, ppid, ptid);
    /* It is the parent that runs when the kernel writes this. */
    stamp.pid = ppid;
    stamp.tid = ptid;
    end_kernel_record(perf, RECORD_FORK, 0, stamp);
}

void at_sim_exit(struct at_sim_perf *perf, struct at_sim_stamp stamp, int32_t ppid, int32_t ptid)
{
    put_task(perf, stamp, ppid, ptid);
    end_kernel_record(perf, RECORD_EXIT, 0, stamp);
}

static void put_identity(struct fields *body, const struct at_sim_mapping *mapping)
{
    if (mapping->build_id.size) {
        uint8_t identity[MMAP2_IDENTITY_SIZE] = {(uint8_t)mapping->build_id.size};
        memcpy(identity + sizeof(uint32_t), mapping->build_id.bytes, AT_BUILD_ID_MAX);
        at_buffer_append(&body->bytes, identity, sizeof(identity));
        return;
    }
    put_u32(body, mapping->inode.major);
    put_u32(body, mapping->inode.minor);
    put_u64(body, mapping->inode.number);
    put_u64(body, mapping->inode.generation);
}

void at_sim_mmap(struct at_sim_perf *perf, struct at_sim_stamp stamp,
                 const struct at_sim_mapping *mapping)
{
    uint16_t misc = mapping->kernel ? MISC_KERNEL : MISC_USER;
    if (mapping->data)
        misc |= MISC_MMAP_DATA;
    struct fields *body = begin_with_thread(perf, stamp.pid, stamp.tid);
    put_u64(body, mapping->start);
    put_u64(body, mapping->size);
    put_u64(body, mapping->offset);
    if (!mapping->old_form) {
        if (mapping->build_id.size)
            misc |= MISC_MMAP_BUILD_ID;
        put_identity(body, mapping);
        put_u32(body, PROT_READ | (mapping->data ? PROT_WRITE : PROT_EXEC));
        put_u32(body, MAP_PRIVATE);
    }
    put_text(body, mapping->path, RECORD_ALIGNMENT);
    end_kernel_record(perf, mapping->old_form ? RECORD_MMAP : RECORD_MMAP2, misc, stamp);
}

void at_sim_switch(struct at_sim_perf *perf, struct at_sim_stamp stamp, bool out)
{
    at_sim_begin_record(perf);
    end_kernel_record(perf, RECORD_SWITCH, out ? MISC_SWITCH_OUT : 0, stamp);
}

void at_sim_switch_cpu_wide(struct at_sim_perf *perf, struct at_sim_stamp stamp, bool out,
                            int32_t other_pid, int32_t other_tid)
{
    begin_with_thread(perf, other_pid, other_tid);
    end_kernel_record(perf, RECORD_SWITCH_CPU_WIDE, out ? MISC_SWITCH_OUT : 0, stamp);
}

void at_sim_itrace_start(struct at_sim_perf *perf, struct at_sim_stamp stamp)
{
    begin_with_thread(perf, stamp.pid, stamp.tid);
    end_kernel_record(perf, RECORD_ITRACE_START, 0, stamp);
}

void at_sim_hardware_id(struct at_sim_perf *perf, struct at_sim_stamp stamp, uint64_t word)
{
    put_u64(at_sim_begin_record(perf), word);
    end_kernel_record(perf, RECORD_HARDWARE_ID, 0, stamp);
}

void at_sim_lost(struct at_sim_perf *perf, struct at_sim_stamp stamp, uint64_t count)
{
    struct fields *body = at_sim_begin_record(perf);
    put_u64(body, at_sim_event_id(event_of(perf, RECORD_LOST, stamp.event), stamp.cpu));
    put_u64(body, count);
    end_kernel_record(perf, RECORD_LOST, 0, stamp);
}

void at_sim_aux(struct at_sim_perf *perf, struct at_sim_stamp stamp, uint64_t offset, uint64_t size,
                uint64_t flags)
{
    struct fields *body = at_sim_begin_record(perf);
    put_u64(body, offset);
    put_u64(body, size);
    put_u64(body, flags);
    end_kernel_record(perf, RECORD_AUX, 0, stamp);
}

void at_sim_finish_round(struct at_sim_perf *perf)
{
    at_sim_begin_record(perf);
    at_sim_end_record(perf, RECORD_FINISHED_ROUND, 0);
}

void at_sim_auxtrace(struct at_sim_perf *perf, const struct at_sim_auxtrace *header,
                     struct at_span payload)
{
    static const uint8_t zeros[RECORD_ALIGNMENT];
    size_t zero_count = header->unpadded ? 0 : padding(payload.size, RECORD_ALIGNMENT);
    at_sim_flush_compressed(perf);
    if (!at_vector_push(&perf->auxtrace_positions, perf->position))
        at_sim_fail(perf, at_error_no_memory());

    struct fields *body = at_sim_begin_record(perf);
    put_u64(body, payload.size + zero_count);
    put_u64(body, header->offset);
    put_u64(body, header->reference);
    put_u32(body, header->index);
    put_u32(body, header->tid);
    put_u32(body, header->cpu);
    put_u32(body, 0);
    at_sim_end_record(perf, RECORD_AUXTRACE, 0);
    at_sim_bytes(perf, payload);
    at_sim_bytes(perf, (struct at_span){zeros, zero_count});
}

void at_sim_trace(struct at_sim_perf *perf, struct at_sim_stamp stamp, struct at_span payload,
                  uint64_t flags)
{
    int64_t key = stamp.cpu;
    struct stream_head *head = at_map_get(&perf->heads, &key);
    if (!head) {
        at_sim_fail(perf, at_error_no_memory());
        return;
    }
    struct at_sim_auxtrace header = {.offset = head->offset,
                                     .reference = stamp.time,
                                     .index = AT_MAX(stamp.cpu, 0),
                                     .tid = stamp.cpu < 0 ? stamp.tid : -1,
                                     .cpu = stamp.cpu};
    at_sim_aux(perf, stamp, head->offset, payload.size, flags);
    at_sim_auxtrace(perf, &header, payload);
    head->offset += payload.size;
}
