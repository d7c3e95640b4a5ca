/* Picks the command from the program's name or the first argument, and sets the exit status. */
#include <errno.h>
#include <malloc.h>
#include <unistd.h>

#include "etm/engine.h"
#include "help.h"
#include "invocation.h"
#include "signals.h"
#include "support/choice.h"
#include "support/text.h"
#include "terminal.h"

static const char link_prefix[] = "armtrace-";

static struct at_error *print(struct at_buffer *text, int fd)
{
    struct at_output output = {.fd = fd, .name = "standard output"};
    struct at_error *error = at_output_write(&output, text);
    at_buffer_deinit(text);
    return error;
}

static struct at_error *print_command_help(enum command_id command)
{
    struct at_buffer text = {0};
    help_append_command(&text, command);
    return print(&text, STDOUT_FILENO);
}

static struct at_error *print_overview(int fd)
{
    struct at_buffer text = {0};
    help_append_overview(&text);
    return print(&text, fd);
}

static struct at_error *print_version(void)
{
    struct at_buffer text = {0};
    at_buffer_printf(&text, "armtrace " ARMTRACE_VERSION "\nOpenCSD %s\n", at_opencsd_version());
    return print(&text, STDOUT_FILENO);
}

static struct at_error *find_command(const char *name, enum command_id *ret)
{
    size_t index;
    AT_TRY(at_choose(AT_CHOICES("command", commands), name, strlen(name), &index));
    *ret = (enum command_id)index;
    return NULL;
}

static struct at_error *run_command(const char *name, char **arguments, int *ret_status)
{
    enum command_id command;
    AT_TRY(find_command(name, &command));
    AT_AUTO(options_deinit) struct options options = {0};
    AT_TRY(options_init(&options, command, arguments));
    if (option_value(&options, OPTION_HELP))
        return print_command_help(command);

    struct invocation invocation;
    struct at_error *error = invocation_init(&invocation, &options);
    if (!error)
        error = commands[command].main(&invocation);
    if (!error)
        error = invocation_finish(&invocation);
    *ret_status = invocation.status;
    invocation_deinit(&invocation);
    return error;
}

static struct at_error *dispatch(char **arguments, int *ret_status)
{
    const char *program = at_basename(arguments[0]);
    const char *first = arguments[1];
    if (first && strcmp(first, "--version") == 0)
        return print_version();
    enum command_id command;
    if (at_starts_with(program, link_prefix)) {
        /* A copy named armtrace-1.0 or armtrace-old is plain armtrace. */
        struct at_error *unknown = find_command(program + strlen(link_prefix), &command);
        if (!unknown)
            return run_command(commands[command].name, arguments + 1, ret_status);
        at_error_destroy(unknown);
    }
    if (!first) {
        *ret_status = EXIT_ERROR;
        return print_overview(STDERR_FILENO);
    }
    if (strcmp(first, "--help") != 0 && strcmp(first, "-h") != 0 && strcmp(first, "help") != 0)
        return run_command(first, arguments + 2, ret_status);
    if (!arguments[2])
        return print_overview(STDOUT_FILENO);
    AT_TRY(find_command(arguments[2], &command));
    return print_command_help(command);
}

int main(int count, char **arguments)
{
    if (count < 1)
        return EXIT_ERROR;
    signals_install();
    /* Tables grow and go in turn. Reusing their memory is cheaper than faulting in new pages. */
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    int status = EXIT_SUCCESS;
    struct at_error *error = dispatch(arguments, &status);
    /* A reader that has seen enough, such as head, is no error. */
    if (error && at_error_errno(error) != EPIPE) {
        terminal_print_error(error);
        status = EXIT_ERROR;
    }
    at_error_destroy(error);
    return status;
}
