/* The `spe` subcommand: samples a real run of a program. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "execution.h"
#include "predictor.h"
#include "recorder.h"
#include "support/random.h"

enum {
    PID = 1000,
    START_NS = 1000000000, /* then one instruction runs in each nanosecond */
    BUFFER_BYTES = 1 << 19,
};

static enum at_sim_access access_of(uint32_t opcode)
{
    if ((opcode & 0x0a000000) != 0x08000000)
        return AT_SIM_NO_ACCESS;
    bool literal = (opcode & 0x3b000000) == 0x18000000;
    bool sign_extending = (opcode & 0x3c800000) == 0x38800000;
    return literal || sign_extending || opcode >> 22 & 1 ? AT_SIM_LOAD : AT_SIM_STORE;
}

/* The predictor sees the run once. Were it to see every pass, it would learn the run by heart. */
static void predict(const struct at_sim_execution *execution, bool *ret_missed)
{
    struct at_sim_predictor predictor = {0};
    for (size_t i = 0; i < execution->steps.count; i++) {
        const struct at_sim_step *step = &execution->steps.items[i];
        ret_missed[i] = at_sim_mispredicts(&predictor, at_a64_classify(step->opcode).type,
                                           step->address, at_sim_next_address(execution, i));
    }
}

struct tally {
    uint64_t branches, misses;
};

/* Lists the branches that ran, by their addresses in the file. */
static struct at_error *write_counts(const char *path, const struct at_sim_execution *execution,
                                     const bool *missed)
{
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    at_vector_for_each (step, &execution->steps) {
        low = AT_MIN(low, step->address);
        high = AT_MAX(high, step->address);
    }
    size_t slots = (high - low) / 4 + 1;
    AT_AUTO_FREE struct tally *tallies = calloc(slots, sizeof(*tallies));
    AT_TRY_ALLOC(tallies);
    for (size_t i = 0; i < execution->steps.count; i++) {
        const struct at_sim_step *step = &execution->steps.items[i];
        struct tally *tally = &tallies[(step->address - low) / 4];
        tally->branches += at_a64_is_branch(at_a64_classify(step->opcode).type);
        tally->misses += missed[i];
    }

    FILE *file = fopen(path, "we");
    if (!file)
        return at_error_from_errno(errno, "%s", path);
    fputs("address\tbranches\tmisses\n", file);
    for (size_t i = 0; i < slots; i++)
        if (tallies[i].branches)
            fprintf(file, "%#" PRIx64 "\t%" PRIu64 "\t%" PRIu64 "\n", low - execution->bias + 4 * i,
                    tallies[i].branches, tallies[i].misses);
    bool failed = ferror(file);
    return fclose(file) != 0 || failed ? at_error_from_errno(errno, "%s", path) : NULL;
}

/* Within half the interval either way, so that samples do not fall in step with a loop. */
static uint64_t jittered(uint64_t *random, uint64_t interval)
{
    return interval - interval / 2 + at_random_below(random, interval / 2 * 2 + 1);
}

static void sample(struct at_sim_recorder *recorder, const struct at_sim_settings *settings,
                   const struct at_sim_execution *execution, const bool *missed)
{
    struct at_sim_stamp stamp = {.pid = PID, .tid = PID, .time = START_NS};
    at_sim_start_process(recorder->perf, stamp, execution);
    uint64_t count = execution->steps.count;
    for (uint64_t at = jittered(&recorder->random, settings->interval) - 1;
         at / count < settings->passes; at += jittered(&recorder->random, settings->interval)) {
        size_t index = at % count;
        const struct at_sim_step *step = &execution->steps.items[index];
        struct at_sim_operation operation = {.address = step->address,
                                             .next = at_sim_next_address(execution, index),
                                             .type = at_a64_classify(step->opcode).type,
                                             .access = access_of(step->opcode),
                                             .missed = missed[index]};
        stamp.time = START_NS + 1 + at;
        at_sim_recorder_add(recorder, stamp, &operation);
        if (recorder->trace.size >= BUFFER_BYTES) {
            at_sim_recorder_flush(recorder, stamp);
            at_sim_finish_round(recorder->perf);
        }
    }
    stamp.time++;
    at_sim_recorder_flush(recorder, stamp);
    at_sim_exit(recorder->perf, stamp, 1, 1);
}

struct at_error *at_sim_run_spe(const struct at_sim_settings *settings)
{
    AT_AUTO(at_sim_execution_deinit) struct at_sim_execution execution = {0};
    AT_TRY(at_sim_execution_init(&execution, settings->runs->elf, settings->runs->log,
                                 settings->bias == AT_SIM_NO_BIAS ? NULL : &settings->bias));
    AT_AUTO_FREE bool *missed = calloc(execution.steps.count, sizeof(*missed));
    AT_TRY_ALLOC(missed);
    predict(&execution, missed);
    if (settings->counts)
        AT_TRY(write_counts(settings->counts, &execution, missed));

    struct at_sim_recording recording = {.path = settings->output,
                                         .command = "armtrace-simulate spe",
                                         .cpus = 1,
                                         .interval = settings->interval,
                                         .seed = settings->seed};
    AT_AUTO(at_sim_recorder_deinit) struct at_sim_recorder recorder = {0};
    AT_TRY(at_sim_recorder_init(&recorder, &recording));
    sample(&recorder, settings, &execution, missed);
    return at_sim_recorder_finish(&recorder);
}
