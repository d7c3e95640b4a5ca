/* longjmp: out of a few calls, and to each kind of frame in a recursion. */
#include <setjmp.h>

#include "common.h"

enum {
    DEPTH = 6
};

static jmp_buf points[DEPTH + 1];

STEP static void fail(int level)
{
    longjmp(points[level], 1);
}

/* Only one frame of the recursion saves a point, and it goes on to make more calls. */
STEP static void one_saves(int level)
{
    if (level == DEPTH)
        fail(2);
    for (volatile int i = 0; i < 3; i++) {
        if (level == 2 && setjmp(points[2]))
            spin(5);
        else
            one_saves(level + 1);
    }
    if (level == 2)
        fail(0);
}

/* Every frame saves a point, so only the returns that follow tell which one was jumped to. */
STEP static void all_save(int level, int target)
{
    if (setjmp(points[level]))
        spin(level + 2);
    else if (level == DEPTH)
        fail(target);
    else
        all_save(level + 1, target);
    sink = level;
}

/* As an interpreter's nested protected calls, where each error goes to the innermost. */
STEP static void protect(int level)
{
    if (setjmp(points[level]))
        spin(2);
    else if (level == 2)
        fail(level);
    else
        for (volatile int i = 0; i < 3; i++)
            protect(level + 1);
    sink = level;
}

int main(void)
{
    for (volatile int i = 0; i < 4; i++) {
        if (setjmp(points[0]))
            spin(7);
        else
            one_saves(0);
    }
    for (int target = 0; target <= DEPTH; target++)
        all_save(0, target);
    protect(0);
    return 0;
}
