#include "recorder.h"

#include <inttypes.h>
#include <stdio.h>

#include "record/encode.h"
#include "support/random.h"

enum {
    RECORD_BYTES = 64,
    MIDR_N1_R4P1 = 0x414fd0c1, /* earlier revisions have a sampling bias that is not simulated */
    CONFIG_JITTER = 1 << 16,
    L1_HIT = AT_EV_L1D_ACCESS | AT_EV_TLB_ACCESS,
    L1_MISS = L1_HIT | AT_EV_L1D_REFILL,
};

static const uint64_t heap_start = 0xffff80000000;

/* Where accesses are served, with the N1's data-source codes. The shares add up to 256. */
static const struct level {
    uint64_t share, source, events, cycles;
    uint64_t span; /* of the data addresses: the nearer the cache, the fewer */
} levels[] = {
    {232, 0x0, L1_HIT, 4, 1 << 15},
    {16, 0x8, L1_MISS, 12, 1 << 20},
    {5, 0xb, L1_MISS | AT_EV_LLC_ACCESS, 80, 1 << 25},
    {3, 0xe, L1_MISS | AT_EV_LLC_ACCESS | AT_EV_LLC_MISS, 280, 1 << 30},
};

struct at_error *at_sim_recorder_init(struct at_sim_recorder *recorder,
                                      const struct at_sim_recording *recording)
{
    *recorder = (struct at_sim_recorder){.path = recording->path, .random = recording->seed};
    struct at_sim_options options = at_sim_spe_options(recording->cpus);
    options.pipe = strcmp(recording->path, "-") == 0;
    options.midr = MIDR_N1_R4P1;
    options.events[0].config |= CONFIG_JITTER;
    options.hostname = "simulated";
    options.command = recording->command;
    options.events[0].period = recording->interval;
    AT_TRY(at_sim_perf_create(recording->path, &options, &recorder->perf));
    at_sim_time_conv(recorder->perf, &(struct at_sim_clock){.mult = 1});
    at_sim_spe_info_v2(recorder->perf, NULL, 0);
    return NULL;
}

void at_sim_recorder_deinit(struct at_sim_recorder *recorder)
{
    at_sim_perf_destroyp(&recorder->perf);
    at_buffer_deinit(&recorder->trace);
}

/* As an N1 does, this leaves the call/return field unreported. */
static void describe_branch(struct at_sim_recorder *recorder,
                            const struct at_sim_operation *operation, struct at_record *record)
{
    bool conditional = operation->type == AT_A64_CONDITIONAL;
    bool taken = !conditional || operation->next != operation->address + 4;
    uint8_t payload = conditional ? AT_BRANCH_CONDITIONAL : 0;
    if (!at_a64_is_direct(operation->type))
        payload = AT_BRANCH_INDIRECT;
    at_rec_set_operation(record, AT_CLASS_BRANCH, payload);
    at_rec_set(record, AT_REC_TARGET, at_rec_code_payload(operation->next, 0));
    record->values[AT_REC_EVENTS] |=
        (taken ? 0U : AT_EV_NOT_TAKEN) | (operation->missed ? AT_EV_MISPREDICTED : 0U);
    recorder->branches++;
    recorder->misses += operation->missed;
    recorder->taken += taken;
}

static void describe_access(uint64_t *random, bool store, struct at_record *record)
{
    const struct level *level = levels;
    for (uint64_t dice = at_random_below(random, 256); dice >= level->share; level++)
        dice -= level->share;
    at_rec_set_operation(record, AT_CLASS_MEMORY, store ? AT_OP_STORE : 0);
    at_rec_set(record, AT_REC_DATA_ADDRESS,
               heap_start + 8 * at_random_below(random, level->span / 8));
    at_rec_set(record, AT_REC_TRANSLATION_LATENCY, 1);
    record->values[AT_REC_EVENTS] |= level->events;
    /* A store does not wait for its line, and has no source. */
    if (!store) {
        at_rec_set(record, AT_REC_SOURCE, level->source);
        record->values[AT_REC_LATENCY] +=
            level->cycles + at_random_below(random, level->cycles / 2);
    }
}

void at_sim_recorder_add(struct at_sim_recorder *recorder, struct at_sim_stamp stamp,
                         const struct at_sim_operation *operation)
{
    uint64_t issue = 1 + at_random_below(&recorder->random, 8);
    struct at_record record = {0};
    at_rec_set(&record, AT_REC_PC, at_rec_code_payload(operation->address, 0));
    at_rec_set(&record, AT_REC_CONTEXT_EL2, (uint32_t)stamp.tid);
    at_rec_set(&record, AT_REC_TICKS, stamp.time);
    at_rec_set(&record, AT_REC_EVENTS, AT_EV_RETIRED);
    at_rec_set(&record, AT_REC_ISSUE_LATENCY, issue);
    at_rec_set(&record, AT_REC_LATENCY, issue + 1);
    if (at_a64_is_branch(operation->type))
        describe_branch(recorder, operation, &record);
    else if (operation->access != AT_SIM_NO_ACCESS)
        describe_access(&recorder->random, operation->access == AT_SIM_STORE, &record);
    else
        at_rec_set_operation(&record, AT_CLASS_OTHER, 0);

    static const struct at_rec_style style = {.multiple = RECORD_BYTES};
    char *out = at_buffer_reserve(&recorder->trace, AT_REC_ENCODED_ROOM);
    if (out)
        at_buffer_commit(&recorder->trace, out + at_rec_encode(&record, &style, (uint8_t *)out));
    recorder->records++;
}

void at_sim_recorder_flush(struct at_sim_recorder *recorder, struct at_sim_stamp stamp)
{
    struct at_buffer *trace = &recorder->trace;
    if (trace->size)
        at_sim_trace(recorder->perf, stamp, (struct at_span){(uint8_t *)trace->data, trace->size},
                     0);
    trace->size = 0;
}

struct at_error *at_sim_recorder_finish(struct at_sim_recorder *recorder)
{
    AT_TRY(at_buffer_check(&recorder->trace));
    AT_TRY(at_sim_perf_finish(recorder->perf));
    fprintf(stderr,
            "%s: simulated %" PRIu64 " records, with %" PRIu64 " branches, %" PRIu64
            " misses and %" PRIu64 " taken\n",
            recorder->path, recorder->records, recorder->branches, recorder->misses,
            recorder->taken);
    return NULL;
}
