/* The directives that each write one record of the data section. */
#include "compiler.h"

static const struct named_value aux_flags[] = {
    {"truncated", AT_SIM_AUX_TRUNCATED},
    {"overwrite", AT_SIM_AUX_OVERWRITE},
    {"partial", AT_SIM_AUX_PARTIAL},
    {"collision", AT_SIM_AUX_COLLISION},
    {"raw", AT_SIM_AUX_RAW},
};

static struct at_sim_stamp read_stamp(struct line *line)
{
    int32_t pid = line_i32(line, "pid", -1);
    return (struct at_sim_stamp){
        .pid = pid,
        .tid = line_i32(line, "tid", pid),
        .cpu = line_i32(line, "cpu", 0),
        .time = line_u64(line, "time", 0),
        .event = line_has(line, "event") ? line_u32(line, "event", 0) + 1 : 0,
    };
}

static uint64_t read_aux_flags(struct line *line)
{
    return line_named(line, "flags", AT_CHOICES("flag", aux_flags), 0);
}

void do_comm(struct compiler *compiler, struct line *line)
{
    at_sim_comm(compiler->perf, read_stamp(line), line_required(line, "name"),
                line_flag(line, "exec"));
}

static void write_task(struct compiler *compiler, struct line *line, __typeof__(at_sim_fork) *put)
{
    struct at_sim_stamp stamp = read_stamp(line);
    int32_t ppid = line_i32(line, "ppid", stamp.pid);
    put(compiler->perf, stamp, ppid, line_i32(line, "ptid", ppid));
}

void do_fork(struct compiler *compiler, struct line *line)
{
    write_task(compiler, line, at_sim_fork);
}

void do_exit(struct compiler *compiler, struct line *line)
{
    write_task(compiler, line, at_sim_exit);
}

void do_mmap(struct compiler *compiler, struct line *line)
{
    struct at_sim_mapping mapping = {
        .start = line_u64(line, "start", 0),
        .size = line_u64(line, "size", 0x1000),
        .offset = line_u64(line, "offset", 0),
        .path = line_required(line, "path"),
        .build_id = read_build_id(line, "build-id"),
        .inode = {line_u32(line, "major", 0), line_u32(line, "minor", 0),
                  line_u64(line, "inode", 0), line_u64(line, "generation", 0)},
        .kernel = line_flag(line, "kernel"),
        .data = line_flag(line, "data"),
        .old_form = line_flag(line, "old"),
    };
    at_sim_mmap(compiler->perf, read_stamp(line), &mapping);
}

void do_switch(struct compiler *compiler, struct line *line)
{
    struct at_sim_stamp stamp = read_stamp(line);
    bool out = line_flag(line, "out");
    if (!line_has(line, "other-pid")) {
        at_sim_switch(compiler->perf, stamp, out);
        return;
    }
    int32_t pid = line_i32(line, "other-pid", 0);
    at_sim_switch_cpu_wide(compiler->perf, stamp, out, pid, line_i32(line, "other-tid", pid));
}

void do_itrace_start(struct compiler *compiler, struct line *line)
{
    at_sim_itrace_start(compiler->perf, read_stamp(line));
}

void do_hardware_id(struct compiler *compiler, struct line *line)
{
    at_sim_hardware_id(compiler->perf, read_stamp(line), line_u64(line, "word", 0));
}

void do_lost(struct compiler *compiler, struct line *line)
{
    at_sim_lost(compiler->perf, read_stamp(line), line_u64(line, "count", 1));
}

void do_round(struct compiler *compiler, struct line *line)
{
    (void)line;
    at_sim_finish_round(compiler->perf);
}

void do_record(struct compiler *compiler, struct line *line)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer body = {0};
    line_bytes(line, &body);
    struct at_sim_stamp stamp = read_stamp(line);
    at_sim_record(compiler->perf, line_u32(line, "type", 0),
                  (uint16_t)line_number(line, "misc", 16, 0), buffer_span(&body),
                  line_flag(line, "trailer") ? &stamp : NULL);
}

void do_junk(struct compiler *compiler, struct line *line)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer bytes = {0};
    line_bytes(line, &bytes);
    at_sim_bytes(compiler->perf, buffer_span(&bytes));
}

void do_aux(struct compiler *compiler, struct line *line)
{
    at_sim_aux(compiler->perf, read_stamp(line), line_u64(line, "offset", 0),
               line_u64(line, "size", compiler->payload.size), read_aux_flags(line));
}

/* Notes where the AUXTRACE record just written starts, and empties the payload unless `keep`. */
static void end_payload(struct compiler *compiler, struct line *line, bool unpadded)
{
    size_t size = compiler->payload.size, stored = unpadded ? size : (size + 7) & ~(size_t)7;
    uint64_t start = at_sim_position(compiler->perf) - stored - AUXTRACE_RECORD_SIZE;
    if (!at_vector_push(&compiler->auxtrace_positions, start))
        line_fail(line, at_error_no_memory());
    if (!line_flag(line, "keep"))
        compiler->payload.size = 0;
}

void do_auxtrace(struct compiler *compiler, struct line *line)
{
    int32_t cpu = line_i32(line, "cpu", 0);
    struct at_sim_auxtrace header = {
        .offset = line_u64(line, "offset", 0),
        .reference = line_u64(line, "reference", 0),
        .index = line_i32(line, "index", AT_MAX(cpu, 0)),
        .tid = line_i32(line, "tid", -1),
        .cpu = cpu,
        .unpadded = line_flag(line, "unpadded"),
    };
    at_sim_auxtrace(compiler->perf, &header, buffer_span(&compiler->payload));
    end_payload(compiler, line, header.unpadded);
}

void do_trace(struct compiler *compiler, struct line *line)
{
    at_sim_trace(compiler->perf, read_stamp(line), buffer_span(&compiler->payload),
                 read_aux_flags(line));
    end_payload(compiler, line, false);
}
