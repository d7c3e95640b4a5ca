/*
 * Runs under qemu, without a C library: loops, recursion, tail calls, a jump table, calls through
 * pointers, barriers and system calls. -DSEED gives other code at the same addresses.
 */
#ifndef SEED
#define SEED 1
#endif
#define STEP __attribute__((noipa, noinline)) static

#ifdef __arm__
#define SYS_EXIT 1
#define SYS_GETPID 20
#define NUMBER_REGISTER "r7"
#define FIRST_REGISTER "r0"
#else
#define SYS_EXIT 93
#define SYS_GETPID 172
#define NUMBER_REGISTER "x8"
#define FIRST_REGISTER "x0"
#endif

static unsigned long long state = SEED;

STEP void call_kernel(long number)
{
    register long call __asm__(NUMBER_REGISTER) = number, first __asm__(FIRST_REGISTER) = 0;
    __asm__ volatile("svc 0" : "+r"(first) : "r"(call) : "memory");
}

STEP unsigned roll(unsigned sides)
{
    for (int i = 0; i < SEED; i++)
        state = state * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(state >> 40) % sides;
}

STEP void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    __asm__ volatile("nop"); /* keeps the call from becoming a loop */
}

STEP void spin(int count)
{
    while (count--)
        __asm__ volatile("nop");
}

STEP void synchronise(int unused)
{
    __asm__ volatile("dmb ish; isb" ::"r"(unused));
}

STEP void choose(unsigned number)
{
    static void *const ways[] = {&&deep, &&brief, &&again};
    goto *ways[number];
deep:
    descend((int)roll(20));
    return;
brief:
    if (!roll(8))
        call_kernel(SYS_GETPID);
    return;
again:
    spin(30);
}

void _start(void)
{
    static void (*const actions[])(int) = {descend, spin, synchronise};
    for (int i = 0; i < 80; i++) {
        choose(roll(3));
        actions[roll(3)](i % 5);
    }
    call_kernel(SYS_EXIT);
}
