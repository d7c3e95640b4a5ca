/* armtrace-compile: turns a text script into a simulated capture. */
#include <stdio.h>

#include "compiler.h"
#include "support/file.h"

enum {
    MIDR_N1_R4P1 = 0x414fd0c1
}; /* it has no erratum to warn of */

enum stage {
    HEADER,  /* ahead of the first record */
    PENDING, /* collects data for a later record */
    RECORD,
};

static const struct {
    const char *word;
    enum stage stage;
    directive *run;
} directives[] = {
    {"capture", HEADER, do_capture},
    {"event", HEADER, do_event},
    {"pmu", HEADER, do_pmu},
    {"spe-cpu", PENDING, do_spe_cpu},
    {"words", PENDING, do_words},
    {"spe", PENDING, do_spe},
    {"bytes", PENDING, do_bytes},
    {"cut", PENDING, do_cut},
    {"compress", PENDING, do_compress},
    {"time-conv", RECORD, do_time_conv},
    {"spe-info", RECORD, do_spe_info},
    {"auxtrace-info", RECORD, do_auxtrace_info},
    {"build-id", RECORD, do_build_id},
    {"feature", RECORD, do_feature},
    {"comm", RECORD, do_comm},
    {"fork", RECORD, do_fork},
    {"exit", RECORD, do_exit},
    {"mmap", RECORD, do_mmap},
    {"switch", RECORD, do_switch},
    {"itrace-start", RECORD, do_itrace_start},
    {"hardware-id", RECORD, do_hardware_id},
    {"lost", RECORD, do_lost},
    {"round", RECORD, do_round},
    {"record", RECORD, do_record},
    {"junk", RECORD, do_junk},
    {"aux", RECORD, do_aux},
    {"auxtrace", RECORD, do_auxtrace},
    {"trace", RECORD, do_trace},
    {"part", RECORD, do_part},
};

static struct at_error *compile_line(struct compiler *compiler, char *text)
{
    AT_AUTO(line_deinit) struct line line;
    line_init(&line, text);
    if (!line.word)
        return NULL;
    size_t index;
    AT_TRY(at_choose(AT_CHOICES("directive", directives), line.word, strlen(line.word), &index));
    if (directives[index].stage == HEADER && compiler->main)
        return at_error_create("'%s' must come before the first record", line.word);
    if (directives[index].stage == RECORD && !compiler->main)
        AT_TRY(output_begin(compiler));

    for (uint64_t turns = line_u32(&line, "repeat", 1); line.turn < turns; line.turn++) {
        directives[index].run(compiler, &line);
        AT_TRY(line_check(&line));
    }
    return AT_TAKE(line.error);
}

static struct at_error *compile(const char *script, const char *output)
{
    AT_AUTO(at_file_deinit) struct at_file file = {0};
    AT_TRY(strcmp(script, "-") == 0 ? at_file_init_pipe(&file, fileno(stdin), "standard input")
                                    : at_file_init(&file, script));
    AT_AUTO_FREE char *text =
        strndup(file.bytes.size ? (const char *)file.bytes.data : "", file.bytes.size);
    AT_TRY_ALLOC(text);

    AT_AUTO(compiler_deinit)
    struct compiler compiler = {.path = output, .options = at_sim_spe_options(1)};
    compiler.options.midr = MIDR_N1_R4P1;
    char *rest = text;
    for (size_t number = 1; rest; number++) {
        struct at_error *error = compile_line(&compiler, strsep(&rest, "\n"));
        if (error)
            return at_error_with_place(error, "%s:%zu", script, number);
    }
    return output_finish(&compiler);
}

int main(int argc, char **argv)
{
    if (argc != 4 || strcmp(argv[2], "-o") != 0) {
        fputs("usage: armtrace-compile SCRIPT -o FILE\n", stderr);
        return 2;
    }
    struct at_error *error = compile(argv[1], argv[3]);
    if (!error)
        return 0;
    fprintf(stderr, "armtrace-compile: %s\n", at_error_message(error));
    if (at_error_hint(error))
        fprintf(stderr, "hint: %s\n", at_error_hint(error));
    at_error_destroy(error);
    return 2;
}
