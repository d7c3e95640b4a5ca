/*
 * The `bulk` subcommand: a capture of any size, in constant memory. Every process maps the same
 * imaginary program at its own address. Threads are tied to CPUs, and take turns there.
 */
#include <stdio.h>

#include "commands.h"
#include "recorder.h"
#include "support/random.h"

enum {
    FIRST_TID = 1000,
    START_NS = 1000000000,
    INTERVAL = 1024, /* instructions, and nanoseconds, between samples */
    LONGEST_SLICE = 512,
    SLICES_IN_BUFFER = 16,
    SITE_BYTES = 16, /* a load, a store, another instruction, then the branch */
    PAGE = 4096,
};

/* A prime above any count of sites, so that stepping by it visits each once before any repeats. */
static const uint64_t site_stride = 2654435761;

struct bulk {
    const struct at_sim_settings *settings;
    struct at_sim_recorder recorder;
    uint64_t threads; /* enough for every CPU and every process to have one */
    uint64_t slice;   /* records in a thread's turn */
    uint64_t site;    /* the last branch sampled */
};

static void bulk_deinit(struct bulk *bulk)
{
    at_sim_recorder_deinit(&bulk->recorder);
}

static struct at_sim_stamp stamp_of(const struct bulk *bulk, uint64_t thread, uint64_t time)
{
    return (struct at_sim_stamp){.pid = (int32_t)(FIRST_TID + thread % bulk->settings->processes),
                                 .tid = (int32_t)(FIRST_TID + thread),
                                 .cpu = (int32_t)(thread % bulk->settings->cpus),
                                 .time = time};
}

/* A page apart, so that the processes' mappings overlap and only the right one will do. */
static uint64_t load_address(int32_t pid)
{
    return UINT64_C(0xaaaa00000000) + (uint64_t)pid * PAGE;
}

static void start_thread(struct bulk *bulk, uint64_t thread)
{
    struct at_sim_perf *perf = bulk->recorder.perf;
    struct at_sim_stamp stamp = stamp_of(bulk, thread, 1 + thread);
    if (stamp.tid != stamp.pid) {
        at_sim_fork(perf, stamp, stamp.pid, stamp.pid);
        return;
    }
    char name[16];
    snprintf(name, sizeof(name), "bulk%d", stamp.pid - FIRST_TID);
    at_sim_comm(perf, stamp, name, true);
    uint64_t pages = bulk->settings->branches * SITE_BYTES / PAGE + 1;
    struct at_sim_mapping mapping = {
        .start = load_address(stamp.pid), .size = pages * PAGE, .path = "/simulated/bulk"};
    at_sim_mmap(perf, stamp, &mapping);
}

/* A site's habits depend on its number alone. Most are predictable, and a few are not. */
static struct at_sim_operation next_branch(struct bulk *bulk, uint64_t base)
{
    bulk->site = (bulk->site + site_stride) % bulk->settings->branches;
    uint64_t state = bulk->site, habits = at_random(&state);
    uint64_t dice = at_random(&bulk->recorder.random);
    uint64_t start = base + bulk->site * SITE_BYTES;
    bool taken = (uint8_t)dice < (uint8_t)habits;
    return (struct at_sim_operation){.address = start + SITE_BYTES - 4,
                                     .next = taken ? start : start + SITE_BYTES,
                                     .type = AT_A64_CONDITIONAL,
                                     .missed = (uint8_t)(dice >> 8) < 128 >> (habits >> 8 & 7)};
}

static struct at_sim_operation next_operation(struct bulk *bulk, uint64_t base)
{
    static const enum at_sim_access accesses[] = {AT_SIM_LOAD, AT_SIM_STORE, AT_SIM_NO_ACCESS};
    uint64_t *random = &bulk->recorder.random;
    if (at_random_below(random, 100) < bulk->settings->branch_percent)
        return next_branch(bulk, base);
    uint64_t slot = at_random_below(random, AT_COUNT(accesses));
    return (struct at_sim_operation){.address = base + bulk->site * SITE_BYTES + 4 * slot,
                                     .access = accesses[slot]};
}

/* Runs a CPU's slice number `turn`, and returns the stamp of its end. */
static struct at_sim_stamp run_slice(struct bulk *bulk, uint64_t cpu, uint64_t turn)
{
    uint64_t cpus = bulk->settings->cpus, residents = (bulk->threads - cpu + cpus - 1) / cpus;
    struct at_sim_stamp stamp = stamp_of(bulk, cpu + turn % residents * cpus,
                                         START_NS + turn * (bulk->slice + 2) * INTERVAL);
    at_sim_switch(bulk->recorder.perf, stamp, false);
    uint64_t count = AT_MIN(bulk->slice, bulk->settings->records - bulk->recorder.records);
    for (uint64_t i = 0; i < count; i++) {
        struct at_sim_operation operation = next_operation(bulk, load_address(stamp.pid));
        stamp.time += INTERVAL;
        at_sim_recorder_add(&bulk->recorder, stamp, &operation);
    }
    stamp.time += INTERVAL;
    at_sim_switch(bulk->recorder.perf, stamp, true);
    return stamp;
}

static bool is_done(const struct bulk *bulk)
{
    return bulk->recorder.records == bulk->settings->records || bulk->recorder.trace.failed;
}

/* Gives each CPU `slices` turns and one buffer. */
static void run_round(struct bulk *bulk, uint64_t first_turn, uint64_t slices)
{
    for (uint64_t cpu = 0; cpu < bulk->settings->cpus && !is_done(bulk); cpu++) {
        struct at_sim_stamp end = {0};
        for (uint64_t i = 0; i < slices && !is_done(bulk); i++)
            end = run_slice(bulk, cpu, first_turn + i);
        at_sim_recorder_flush(&bulk->recorder, end);
    }
    at_sim_finish_round(bulk->recorder.perf);
}

/* Slices and rounds shrink in a small capture, so that every thread still gets a turn. */
static void run_rounds(struct bulk *bulk)
{
    uint64_t records = bulk->settings->records, cpus = bulk->settings->cpus;
    uint64_t turns = (bulk->threads + cpus - 1) / cpus;
    bulk->slice = AT_MAX(AT_MIN(records / cpus / turns, LONGEST_SLICE), 1);
    for (uint64_t turn = 0; !is_done(bulk);) {
        uint64_t left = (records - bulk->recorder.records) / cpus / bulk->slice;
        uint64_t slices = AT_MAX(AT_MIN(left, SLICES_IN_BUFFER), 1);
        run_round(bulk, turn, slices);
        turn += slices;
    }
}

struct at_error *at_sim_run_bulk(const struct at_sim_settings *settings)
{
    struct at_sim_recording recording = {.path = settings->output,
                                         .command = "armtrace-simulate bulk",
                                         .cpus = (uint32_t)settings->cpus,
                                         .interval = INTERVAL,
                                         .seed = settings->seed};
    AT_AUTO(bulk_deinit) struct bulk bulk = {.settings = settings};
    AT_TRY(at_sim_recorder_init(&bulk.recorder, &recording));
    bulk.threads = AT_MAX(settings->cpus, settings->processes);
    for (uint64_t thread = 0; thread < bulk.threads; thread++)
        start_thread(&bulk, thread);
    run_rounds(&bulk);
    return at_sim_recorder_finish(&bulk.recorder);
}
