#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "invocation.h"

/* The program's only global state: a signal handler has no other way to it. */
static _Atomic(const char *) draft;

static void say(const char *message)
{
    ssize_t written = write(STDERR_FILENO, message, strlen(message));
    (void)written;
}

static bool remove_draft(void)
{
    const char *path = atomic_exchange(&draft, NULL);
    return path && unlink(path) == 0;
}

static void on_interrupt(int number)
{
    if (remove_draft())
        say("armtrace: interrupted; the output file is unchanged\n");
    signal(number, SIG_DFL);
    raise(number);
}

static void on_bus_error(int number)
{
    /* Several threads can fault at once; one of them speaks and ends the process. */
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    (void)number;
    while (atomic_flag_test_and_set(&reported))
        pause();
    remove_draft();
    say("armtrace: error: an input file shrank or became unreadable while in use\n"
        "  hint: wait until it is fully written, or work on a copy\n");
    _exit(EXIT_ERROR);
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler}, old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

void signals_install(void)
{
    handle(SIGINT, on_interrupt);
    handle(SIGTERM, on_interrupt);
    handle(SIGHUP, on_interrupt);
    handle(SIGBUS, on_bus_error);
    /* As errors from write, these two take the usual way out. */
    handle(SIGPIPE, SIG_IGN);
    handle(SIGXFSZ, SIG_IGN);
}

void signals_set_draft(const char *path)
{
    atomic_store(&draft, path);
}
