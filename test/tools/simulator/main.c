/* armtrace-simulate: makes simulated captures for the demo, the tests and the benchmark. */
#include <inttypes.h>
#include <stdio.h>

#include "commands.h"
#include "support/choice.h"
#include "support/text.h"

enum {
    SPE = 1 << 0,
    BULK = 1 << 1,
    ETM = 1 << 2,
};

static const struct command {
    const char *name;
    unsigned bit;
    size_t most_runs; /* pairs of PROGRAM and LOG, ahead of OUTPUT */
    struct at_error *(*run)(const struct at_sim_settings *settings);
    const char *help;
} commands[] = {
    {"spe", SPE, 1, at_sim_run_spe,
     "Samples a run of a static AArch64 program, with a simulated branch predictor.\n"
     "  LOG is from `qemu-aarch64 -singlestep -d exec,nochain -D LOG PROGRAM`."},
    {"etm", ETM, AT_SIM_MOST_RUNS, at_sim_run_etm,
     "Traces such runs with ETMv4 or ETE. Each further PROGRAM and LOG is another process.\n"
     "  One instruction takes one nanosecond, one tick and one cycle. An interval of 0 is never."},
    {"bulk", BULK, 0, at_sim_run_bulk,
     "Writes an SPE capture of any size, of a program that does not exist."},
};

static const char *const forms[] = {"perf", "snapshot", "buffer"};
static const char *const framings[] = {"memory", "tpiu", "tpiu-half", "dstream", "raw"};

#define FIELD(name) .field = offsetof(struct at_sim_settings, name)
#define NUMBER(name, start, low, high)                                                             \
    FIELD(name), .initial = (start), .least = (low), .most = (high)
#define SWITCH(name) FIELD(name), .type = TYPE_SWITCH
#define WORD(name, list) FIELD(name), .type = TYPE_WORD, .words = (list), .most = AT_COUNT(list) - 1

static const struct option {
    const char *name;
    unsigned commands;
    const char *help;
    size_t field;
    enum {
        TYPE_NUMBER,
        TYPE_SWITCH,
        TYPE_WORD,
        TYPE_PATH
    } type;
    uint64_t initial, least, most;
    const char *const *words;
} options[] = {
    {"--seed", SPE | ETM | BULK, "the same seed gives the same bytes",
     NUMBER(seed, 1, 0, UINT64_MAX)},
    {"--interval", SPE, "mean instructions for each sample", NUMBER(interval, 1024, 1, UINT32_MAX)},
    {"--passes", SPE | ETM, "times to replay the run", NUMBER(passes, 1, 1, UINT32_MAX)},
    {"--bias", SPE | ETM, "load address of a position-independent program (qemu's)",
     NUMBER(bias, AT_SIM_NO_BIAS, 0, UINT64_C(1) << 48)},
    {"--counts", SPE, "write each branch's true runs and misses in one pass there, as TSV",
     FIELD(counts), .type = TYPE_PATH},
    {"--records", BULK, "records, of 64 bytes each",
     NUMBER(records, 1000000, 1, UINT64_C(1) << 40)},
    {"--cpus", ETM | BULK, "CPUs", NUMBER(cpus, 4, 1, 4096)},
    {"--processes", BULK, "processes", NUMBER(processes, 4, 1, 1000000)},
    {"--branches", BULK, "distinct branch addresses", NUMBER(branches, 10000, 1, 1 << 28)},
    {"--branch-percent", BULK, "records that are branches", NUMBER(branch_percent, 25, 0, 100)},
    {"--to", ETM, "what OUTPUT is", WORD(form, forms)},
    {"--framing", ETM, "how a sink holds trace", WORD(framing, framings)},
    {"--ranges", ETM, "write the true ranges, exceptions and gaps there, as TSV", FIELD(ranges),
     .type = TYPE_PATH},
    {"--ete", ETM, "ETE, not ETMv4", SWITCH(ete)},
    {"--return-stack", ETM, "leave out the targets of plain returns", SWITCH(return_stack)},
    {"--broadcast", ETM, "send the targets of direct branches too", SWITCH(broadcast)},
    {"--source-addresses", ETM, "send these in place of untaken atoms", SWITCH(source_addresses)},
    {"--vary", ETM, "choose at random among equivalent packets", SWITCH(vary)},
    {"--per-thread", ETM, "a buffer for each thread, not each CPU", SWITCH(per_thread)},
    {"--sync", ETM, "bytes between syncs", NUMBER(sync, 4096, 0, UINT32_MAX)},
    {"--timestamps", ETM, "instructions between timestamps",
     NUMBER(timestamps, 1000, 0, UINT32_MAX)},
    {"--cycles", ETM, "cycles between cycle counts", NUMBER(cycles, 0, 0, 4095)},
    {"--interrupts", ETM, "mean instructions between interrupts",
     NUMBER(interrupts, 0, 0, UINT32_MAX)},
    {"--overflows", ETM, "mean ranges between overflows", NUMBER(overflows, 0, 0, UINT32_MAX)},
    {"--threads", ETM, "threads of each process, which all run its path",
     NUMBER(threads, 1, 1, 4096)},
    {"--quantum", ETM, "instructions until the next thread runs, on the next CPU",
     NUMBER(quantum, 1000000, 1, UINT64_C(1) << 40)},
    {"--sinks", ETM, "sinks for the CPUs to share; raw trace has one each",
     NUMBER(sinks, 1, 1, 4096)},
    {"--block", ETM, "bytes at which perf empties a sink", NUMBER(block, 1 << 20, 16, UINT32_MAX)},
    {"--wrap", ETM, "keep only this many bytes at the end of each block",
     NUMBER(wrap, 0, 0, UINT32_MAX)},
};

static void *field_of(struct at_sim_settings *settings, const struct option *option)
{
    return (char *)settings + option->field;
}

static void describe(const struct command *command)
{
    printf("armtrace-simulate %s %sOUTPUT [OPTION]...\n  %s\n", command->name,
           command->most_runs ? "PROGRAM LOG " : "", command->help);
    for (const struct option *option = options; option < options + AT_COUNT(options); option++) {
        if (!(option->commands & command->bit))
            continue;
        static const char *const values[] = {"N", "", "WORD", "FILE"};
        printf("  %s %-*s%s", option->name, 20 - (int)strlen(option->name), values[option->type],
               option->help);
        for (size_t i = 0; option->words && i <= option->most; i++)
            printf("%s %s", i ? "," : ":", option->words[i]);
        if (option->type == TYPE_NUMBER && option->initial <= option->most)
            printf(" (%" PRIu64 ")", option->initial);
        putchar('\n');
    }
}

static struct at_error *parse_value(const struct option *option, const char *value, uint64_t *ret)
{
    if (option->type == TYPE_NUMBER) {
        if (!at_parse_u64(value, ret) || *ret < option->least || *ret > option->most)
            return at_error_create("%s takes a number from %" PRIu64 " to %" PRIu64, option->name,
                                   option->least, option->most);
        return NULL;
    }
    for (*ret = 0; *ret <= option->most; ++*ret)
        if (strcmp(option->words[*ret], value) == 0)
            return NULL;
    return at_error_with_hint(at_error_create("%s does not take '%s'", option->name, value),
                              "see armtrace-simulate --help");
}

/* Leaves `words` at the last word that the option used. */
static struct at_error *set_option(struct at_sim_settings *settings, const struct command *command,
                                   char ***words)
{
    const char *name = **words;
    size_t index;
    AT_TRY(at_choose(AT_CHOICES("option", options), name, strlen(name), &index));
    const struct option *option = &options[index];
    if (!(option->commands & command->bit))
        return at_error_create("%s does not take %s", command->name, name);
    void *field = field_of(settings, option);
    if (option->type == TYPE_SWITCH)
        *(uint64_t *)field = true;
    else if (!*++*words)
        return at_error_create("%s needs a value", name);
    else if (option->type == TYPE_PATH)
        *(const char **)field = **words;
    else
        return parse_value(option, **words, field);
    return NULL;
}

/* `words` starts with the command's name, and ends with NULL. */
static struct at_error *run(char **words)
{
    size_t index;
    AT_TRY(at_choose(AT_CHOICES("command", commands), *words, strlen(*words), &index));
    const struct command *command = &commands[index];
    struct at_sim_settings settings = {0};
    for (size_t i = 0; i < AT_COUNT(options); i++)
        if (options[i].type == TYPE_NUMBER)
            *(uint64_t *)field_of(&settings, &options[i]) = options[i].initial;

    const char *files[2 * AT_SIM_MOST_RUNS + 1] = {0};
    size_t count = 0;
    while (*++words) {
        if (at_starts_with(*words, "--"))
            AT_TRY(set_option(&settings, command, &words));
        else if (count <= 2 * command->most_runs)
            files[count++] = *words;
        else
            return at_error_create("unexpected argument '%s'", *words);
    }
    if (count % 2 == 0 || (command->most_runs && count == 1))
        return at_error_with_hint(at_error_create("%s needs more files", command->name),
                                  "see armtrace-simulate --help");
    settings.output = files[count - 1];
    settings.run_count = count / 2;
    for (size_t i = 0; i < settings.run_count; i++) {
        settings.runs[i].elf = files[2 * i];
        settings.runs[i].log = files[2 * i + 1];
    }
    return command->run(&settings);
}

int main(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[argc - 1], "--help") == 0) {
        for (size_t i = 0; i < AT_COUNT(commands); i++)
            describe(&commands[i]);
        return argc < 2 ? 2 : 0;
    }
    struct at_error *error = run(argv + 1);
    if (!error)
        return 0;
    fprintf(stderr, "armtrace-simulate: %s\n", at_error_message(error));
    if (at_error_hint(error))
        fprintf(stderr, "  %s\n", at_error_hint(error));
    at_error_destroy(error);
    return 2;
}
