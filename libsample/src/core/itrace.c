/* perf's --itrace letters, and its names for the events that they give. */
#include <ctype.h>
#include <errno.h>

#include "sample/stream.h"

enum {
    DEFAULT_STACK = 64,
    DEFAULT_CHAIN = 16,
};

const char *at_event_name(enum at_event event, const struct at_trace_source *source)
{
    static const char *const names[AT_EVENT_NONE + 1] = {
        [AT_EVENT_L1D_MISS] = "l1d-miss",           [AT_EVENT_L1D_ACCESS] = "l1d-access",
        [AT_EVENT_LLC_MISS] = "llc-miss",           [AT_EVENT_LLC_ACCESS] = "llc-access",
        [AT_EVENT_TLB_MISS] = "tlb-miss",           [AT_EVENT_TLB_ACCESS] = "tlb-access",
        [AT_EVENT_REMOTE_ACCESS] = "remote-access", [AT_EVENT_MEMORY] = "memory",
        [AT_EVENT_INSTRUCTIONS] = "instructions",
    };
    return event == AT_EVENT_BRANCH ? source->branch_event : names[event];
}

static unsigned events_of_letter(char letter)
{
    switch (letter) {
    case 'b':
    case 'c':
    case 'r':
        return 1U << AT_EVENT_BRANCH;
    case 'i':
        return 1U << AT_EVENT_INSTRUCTIONS;
    case 'f':
        return 1U << AT_EVENT_L1D_MISS | 1U << AT_EVENT_L1D_ACCESS;
    case 'm':
        return 1U << AT_EVENT_LLC_MISS | 1U << AT_EVENT_LLC_ACCESS;
    case 't':
        return 1U << AT_EVENT_TLB_MISS | 1U << AT_EVENT_TLB_ACCESS;
    case 'a':
        return 1U << AT_EVENT_REMOTE_ACCESS;
    case 'M':
        return 1U << AT_EVENT_MEMORY;
    default:
        return 0;
    }
}

/* Leaves `*ret` alone when no number follows. */
static struct at_error *read_count(const char **text, uint64_t limit, uint64_t *ret)
{
    if (!isdigit((unsigned char)**text))
        return NULL;
    char letter = (*text)[-1], *end;
    errno = 0;
    *ret = strtoull(*text, &end, 10);
    *text = end;
    if (errno || *ret > limit)
        return at_error_create("the number after '%c' is over %llu", letter,
                               (unsigned long long)limit);
    return NULL;
}

static struct at_error *read_period(const char **text, struct at_itrace *itrace)
{
    if (!isdigit((unsigned char)**text))
        return NULL;
    AT_TRY(read_count(text, INT64_MAX, &itrace->period));
    itrace->period = AT_MAX(itrace->period, 1);
    const char *unit = *text;
    if (unit[0] == 't' || (unit[0] && strchr("num", unit[0]) && unit[1] == 's'))
        return at_error_with_hint(at_error_create("a period in time is not supported"),
                                  "give a count of instructions, such as i1000i");
    *text += unit[0] == 'i';
    return NULL;
}

static struct at_error *read_stack_size(const char **text, uint64_t size, unsigned *ret)
{
    AT_TRY(read_count(text, AT_LARGEST_STACK, &size));
    *ret = (unsigned)size;
    return NULL;
}

struct at_error *at_itrace_parse(const char *text, struct at_itrace *ret)
{
    *ret = (struct at_itrace){0};
    while (*text) {
        char letter = *text++;
        unsigned events = events_of_letter(letter);
        ret->events |= events;
        ret->calls |= letter == 'c';
        ret->returns |= letter == 'r';
        if (letter == 'i')
            AT_TRY(read_period(&text, ret));
        else if (letter == 'l')
            AT_TRY(read_stack_size(&text, DEFAULT_STACK, &ret->branch_stack));
        else if (letter == 'g')
            AT_TRY(read_stack_size(&text, DEFAULT_CHAIN, &ret->call_chain));
        else if (!events && letter != ',' && letter != ' ')
            return at_error_with_hint(at_error_create("unknown letter '%c'", letter),
                                      "the letters are b, c, r, iN, g, l, f, m, t, a and M");
    }
    return NULL;
}
