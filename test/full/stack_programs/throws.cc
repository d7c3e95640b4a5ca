// C++ exceptions: through destructors, thrown again, and caught part way up a recursion.
#include "common.h"

struct Guard {
    ~Guard()
    {
        spin(2);
    }
};

STEP static void fail()
{
    throw 1;
}

// The frame that catches is not the innermost, and it throws several times before it returns.
STEP static void descend(int level)
{
    if (level == 4)
        fail();
    if (level != 1) {
        descend(level + 1);
        sink = level;
        return;
    }
    for (int i = 0; i < 2; i++) {
        try {
            descend(level + 1);
        } catch (int) {
            spin(9);
        }
    }
}

STEP static void guarded(int level)
{
    Guard guard;
    if (level == 2)
        fail();
    guarded(level + 1);
}

STEP static void throw_again()
{
    try {
        guarded(0);
    } catch (...) {
        spin(4);
        throw;
    }
}

int main()
{
    descend(0);
    try {
        throw_again();
    } catch (int) {
        spin(6);
    }
}
