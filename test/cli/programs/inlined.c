/* One function with two levels of inlined code. It is never run. */
volatile int sink;

static inline void inner(int value)
{
    sink = 3 * value;
}

static inline void outer(void)
{
    inner(sink);
    inner(sink + 1);
}

void _start(void); /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void _start(void)
{
    outer();
    sink = 0;
}
