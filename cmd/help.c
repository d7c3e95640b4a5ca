#include "help.h"

#include "destination.h"

enum {
    WIDTH = 80,
    HELP_COLUMN = 26,
};

const char help_first_steps[] = "perf record -e arm_spe/jitter=1/ -c 4096 -- ./app\n"
                                "armtrace stats\n";
const char help_exit_status[] =
    "The exit status is 0 on success, even with warnings. It is 1 when the check of --strict, "
    "--fail-on-regression or --verify fails, and 2 on an error.";

static void append_examples(struct at_buffer *out, const char *lines)
{
    for (; *lines; lines = strchr(lines, '\n') + 1)
        at_buffer_printf(out, "  %.*s\n", (int)strcspn(lines, "\n"), lines);
}

/* The line so far is `indent` wide. */
static void append_wrapped(struct at_buffer *out, const char *text, size_t indent)
{
    for (size_t column = indent; *text; text += strspn(text, " ")) {
        size_t length = strcspn(text, " ");
        if (column > indent && column + 1 + length > WIDTH) {
            at_buffer_char(out, '\n');
            at_buffer_fill(out, ' ', indent);
            column = indent;
        } else if (column > indent) {
            at_buffer_char(out, ' ');
            column++;
        }
        at_buffer_append(out, text, length);
        column += length;
        text += length;
    }
    at_buffer_char(out, '\n');
}

void help_append_overview(struct at_buffer *out)
{
    at_buffer_text(out,
                   "Usage: armtrace COMMAND [OPTION...] [CAPTURE...]\n\n" ARMTRACE_SUMMARY ".\n\n"
                   "Commands:\n");
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        at_buffer_printf(out, "  %-10s%s\n", commands[i].name, commands[i].summary);
    at_buffer_text(out, "\nTo start, on an Arm machine with SPE:\n");
    append_examples(out, help_first_steps);
    at_buffer_text(out, "\n`armtrace COMMAND --help` lists a command's options.\n");
    append_wrapped(out, help_exit_status, 0);
}

void help_append_meaning(struct at_buffer *out, enum option_id id, const struct command *command)
{
    bool is_for_diff = command == &commands[COMMAND_DIFF] && option_help_for_diff[id];
    at_buffer_text(out, is_for_diff ? option_help_for_diff[id] : option_table[id].help);
    if (id == OPTION_FORMAT) {
        at_buffer_char(out, ' ');
        format_names_append(out, command->writes);
    }
}

static void append_option(struct at_buffer *out, enum option_id id, const struct command *command)
{
    const struct option_spec *spec = &option_table[id];
    size_t start = out->size;
    at_buffer_text(out, "  ");
    if (spec->letter)
        at_buffer_printf(out, "-%c, ", spec->letter);
    at_buffer_printf(out, "--%s %s", spec->name, spec->argument ? spec->argument : "");
    size_t used = out->size - start;
    at_buffer_fill(out, ' ', used < HELP_COLUMN ? HELP_COLUMN - used : 1);

    AT_AUTO(at_buffer_deinit) struct at_buffer help = {0};
    help_append_meaning(&help, id, command);
    append_wrapped(out, at_buffer_string(&help), HELP_COLUMN);
}

void help_append_command(struct at_buffer *out, enum command_id id)
{
    const struct command *command = &commands[id];
    at_buffer_printf(out, "Usage: armtrace %s [OPTION...] %s\n\n", command->name,
                     command->operands);
    append_wrapped(out, command->description, 0);
    const char *section = NULL;
    for (enum option_id option = 0; option < OPTION_COUNT; option++) {
        const struct option_spec *spec = &option_table[option];
        if (!(spec->commands >> id & 1))
            continue;
        if (spec->section != section)
            at_buffer_printf(out, "\n%s:\n", spec->section);
        section = spec->section;
        append_option(out, option, command);
    }
    at_buffer_text(out, "\nExamples:\n");
    append_examples(out, command->examples);
}
