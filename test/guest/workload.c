/* Spends SECONDS in each of: a thread, the vDSO, libc, the kernel, a child, and a new program. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double seconds;
static volatile long sink;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

__attribute__((noinline)) static void add_numbers(void)
{
    for (int i = 0; i < 20000; i++)
        sink += i;
}

static void *compute(void *unused)
{
    for (double end = now() + seconds; now() < end;)
        add_numbers();
    return unused;
}

static void *read_clock(void *unused)
{
    pthread_setname_np(pthread_self(), "ticker");
    /* Most of what clock_gettime runs in the vDSO has no symbol, but clock_getres is all in one. */
    struct timespec resolution;
    for (double end = now() + seconds; now() < end;) {
        for (int i = 0; i < 20; i++)
            clock_getres(CLOCK_MONOTONIC, &resolution);
    }
    return unused;
}

static void *call_kernel(void *unused)
{
    pthread_setname_np(pthread_self(), "caller");
    for (double end = now() + seconds; now() < end;) {
        sink += strtol("1234567890123", NULL, 10);
        sink += syscall(SYS_getppid);
    }
    return unused;
}

/* With no argument it ends at once. With a second one, it only computes. */
int main(int count, char **arguments)
{
    if (count == 1)
        return 0;
    seconds = strtod(arguments[1], NULL);
    if (count > 2 || fork() == 0) {
        compute(NULL);
        if (count == 2)
            execl(arguments[0], arguments[0], arguments[1], "alone", NULL);
        return 0;
    }
    pthread_t threads[2];
    pthread_create(&threads[0], NULL, read_clock, NULL);
    pthread_create(&threads[1], NULL, call_kernel, NULL);
    compute(NULL);
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    wait(NULL);
    return 0;
}
