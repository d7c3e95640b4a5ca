/* What the programs with unusual stacks share. */
#define STEP __attribute__((noinline, noipa))

static volatile int sink;

STEP static void spin(int count)
{
    for (int i = 0; i < count; i++)
        sink = i;
}
