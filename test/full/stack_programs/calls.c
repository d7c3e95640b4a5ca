/* Tail calls, direct and mutual recursion, jump tables, callbacks, and a signal handler. */
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common.h"

enum {
    HAS_RESTORER = 0x04000000
};

STEP static int odd(int n);

STEP static int even(int n)
{
    return n ? odd(n - 1) : 1;
}

STEP static int odd(int n)
{
    return n ? even(n - 1) : 0;
}

STEP static int fibonacci(int n)
{
    spin(n);
    sink = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    return sink;
}

STEP static void pong(int n);

STEP static void ping(int n)
{
    pong(n);
    spin(3);
}

STEP static void pong(int n)
{
    if (n)
        ping(n - 1);
    sink = n;
}

/* Its jumps lead to the middle of a function that is on the stack many times. */
STEP static void interpret(int step)
{
    static const void *const actions[] = {&&descend, &&rest};
    goto *actions[step % 7 == 6];
descend:
    interpret(step + 1);
rest:
    sink = step;
}

STEP static int pass_on(int (*function)(int), int n)
{
    return function(n + 1);
}

STEP static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

STEP static void handle(int number)
{
    spin(number);
    sink = 1;
}

/* qemu's own code for this lies outside the program, where the simulator cannot read it. */
void restore(void);
__asm__(".type restore, %function\nrestore: mov x8, 139\nsvc 0\n.size restore, 8");

STEP static void interrupt(void)
{
    struct {
        void (*handler)(int);
        unsigned long flags;
        void (*restorer)(void);
        unsigned long mask;
    } action = {handle, HAS_RESTORER, restore, 0};
    syscall(SYS_rt_sigaction, SIGUSR1, &action, NULL, sizeof(action.mask));
    for (int i = 0; i < 3; i++)
        kill(getpid(), SIGUSR1);
}

int main(void)
{
    int numbers[30];
    for (int i = 0; i < 30; i++)
        numbers[i] = pass_on(i % 3 ? even : fibonacci, i % 7) + i * 17 % 11;
    qsort(numbers, 30, sizeof(*numbers), compare);
    for (int i = 0; i < 70; i++)
        interpret(i);
    ping(40);
    interrupt();
    return 0;
}
