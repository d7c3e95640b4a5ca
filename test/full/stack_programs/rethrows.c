/* Handlers in a recursion that clean up and throw again, so one error makes several longjmps. */
#include <setjmp.h>

#include "common.h"

static jmp_buf *handler;

STEP static void descend(int level, int catcher)
{
    jmp_buf own, *outer = handler;
    handler = &own;
    if (!setjmp(own)) {
        if (!level)
            longjmp(own, 1);
        descend(level - 1, catcher);
        handler = outer;
        return;
    }
    handler = outer;
    spin(3);
    if (level < catcher)
        longjmp(*handler, 1);
    spin(50);
}

int main(void)
{
    for (int catcher = 0; catcher <= 4; catcher++)
        descend(4, catcher);
    return 0;
}
