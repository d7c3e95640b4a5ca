/* An interpreter with threaded dispatch, and enough cold code to be a long function. */
static volatile unsigned total = 1;

static inline void stir(unsigned value)
{
    total = total * 31 + value; /* inlined */
}

#define FOUR(code) code code code code

void _start(void); /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

void _start(void)
{
    static const void *const handlers[] = {&&add, &&shift, &&cold};
add:
    stir(7); /* add */
    goto *handlers[total & 3];
shift:
    total = total >> 1; /* shift */
    goto *handlers[total & 1];
cold:
    FOUR(FOUR(FOUR(FOUR(if (total & 4) total = 9;)))) /* cold */
    goto *handlers[total & 2];
}
