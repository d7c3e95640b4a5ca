/* Coroutines that all give way through one function, and are resumed in an uneven order. */
#include <ucontext.h>

#include "common.h"

enum {
    COUNT = 3,
    STACK = 1 << 16,
};

static ucontext_t scheduler, contexts[COUNT];
static _Alignas(STACK) char stacks[COUNT][STACK];
static int current, has_ended[COUNT];

STEP static void give_way(void)
{
    swapcontext(&contexts[current], &scheduler);
    sink = 1;
}

STEP static void produce(void)
{
    for (int i = 0; i < 6; i++) {
        spin(10);
        give_way();
    }
    has_ended[current] = 1;
}

STEP static void walk(int level)
{
    if (level)
        walk(level - 1);
    give_way();
    sink = level;
}

STEP static void traverse(void)
{
    walk(4);
    has_ended[current] = 1;
}

STEP static void consume(void)
{
    for (int i = 0; i < 4; i++) {
        give_way();
        spin(3);
    }
    has_ended[current] = 1;
}

STEP static void resume(int index)
{
    current = index;
    swapcontext(&scheduler, &contexts[index]);
    sink = 2;
}

int main(void)
{
    void (*const bodies[COUNT])(void) = {produce, traverse, consume};
    for (int i = 0; i < COUNT; i++) {
        getcontext(&contexts[i]);
        contexts[i].uc_stack = (stack_t){.ss_sp = stacks[i], .ss_size = STACK - 16};
        contexts[i].uc_link = &scheduler;
        makecontext(&contexts[i], bodies[i], 0);
    }
    for (unsigned turn = 0; turn < 60; turn++) {
        int index = (int)((turn * 2654435761U >> 13) % COUNT);
        if (!has_ended[index])
            resume(index);
    }
    return 0;
}
