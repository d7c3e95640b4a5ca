/* Tasks as a small kernel has them: all wait in one scheduler, whose switch ends in a return. */
#include "common.h"

enum {
    COUNT = 3,
    STACK = 1 << 16,
};

struct task {
    void *stack_pointer;
    void (*resume)(void);
    long saved[6];
};

static struct task tasks[COUNT];
static _Alignas(STACK) char stacks[COUNT][STACK];
static int current;

void hand_over(struct task *from, struct task *to);

__asm__(".type hand_over, %function\n"
        "hand_over: mov x9, sp\n"
        "stp x9, x30, [x0]\n"
        "stp x19, x20, [x0, 16]\n"
        "stp x21, x22, [x0, 32]\n"
        "stp x23, x29, [x0, 48]\n"
        "ldp x9, x30, [x1]\n"
        "ldp x19, x20, [x1, 16]\n"
        "ldp x21, x22, [x1, 32]\n"
        "ldp x23, x29, [x1, 48]\n"
        "mov sp, x9\n"
        "ret\n"
        ".size hand_over, . - hand_over");

STEP static void schedule(void)
{
    int last = current;
    current = (current + 1) % COUNT;
    hand_over(&tasks[last], &tasks[current]);
    sink = 1;
}

STEP static void wait_then_work(int amount)
{
    schedule();
    spin(amount);
    sink = 2;
}

STEP static void network_task(void)
{
    for (;;)
        wait_then_work(40);
}

STEP static void disk_task(void)
{
    for (;;)
        wait_then_work(3);
}

int main(void)
{
    tasks[1] = (struct task){stacks[1] + STACK - 16, .resume = network_task};
    tasks[2] = (struct task){stacks[2] + STACK - 16, .resume = disk_task};
    for (int i = 0; i < 10; i++)
        wait_then_work(10);
    return 0;
}
