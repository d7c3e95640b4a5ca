#include "signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "invocation.h"
#include "support/file.h"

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

/* Several threads can fail at once; one of them speaks and ends the process. */
_Noreturn static void fail(const char *message)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&reported))
        pause();
    remove_draft();
    say(message);
    _exit(EXIT_ERROR);
}

void signals_exit_without_memory(void)
{
    fail("armtrace: error: out of memory\n"
         "  hint: raise the limit (`ulimit -v`), or use fewer threads with -j\n");
}

static void on_bus_error(int number)
{
    (void)number;
    fail("armtrace: error: an input file shrank or became unreadable while in use\n"
         "  hint: wait until it is fully written, or work on a copy\n");
}

/* A stack that cannot grow for lack of memory shows as a fault, like any other crash. */
static void on_crash(int number)
{
    if (!at_can_map(1 << 20))
        signals_exit_without_memory();
    remove_draft();
    signal(number, SIG_DFL);
    raise(number);
}

static void handle(int number, void (*handler)(int))
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK}, old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

/* A sanitizer's own handler says more, so it stays. */
static void handle_crash(int number)
{
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && old.sa_handler == SIG_DFL)
        handle(number, on_crash);
}

void signals_install(void)
{
    static char spare_stack[64 << 10];
    stack_t stack;
    if (sigaltstack(NULL, &stack) == 0 && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof(spare_stack)}, NULL);
    handle_crash(SIGSEGV);
    handle_crash(SIGABRT);
    handle(SIGQUIT, on_interrupt);
    handle(SIGXCPU, on_interrupt);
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
