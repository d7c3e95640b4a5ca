/* A decoder's copy of the stack from which a trace unit predicts returns, to save their addresses.
 */
#pragma once

#include "support/base.h"

enum {
    AT_RETURN_STACK = 16
};

/* It has no padding, and what is not in use is zero, so that equal stacks are equal as bytes. */
struct at_return_stack {
    uint64_t addresses[AT_RETURN_STACK]; /* the oldest first */
    uint32_t count;
    uint32_t is_partial; /* the unit's may hold calls that were not seen */
};

/* For where the unit empties its own. */
static inline void at_return_stack_clear(struct at_return_stack *stack)
{
    *stack = (struct at_return_stack){0};
}

/* For where the path is lost. The code that runs meanwhile calls and returns too. */
static inline void at_return_stack_forget(struct at_return_stack *stack)
{
    *stack = (struct at_return_stack){.is_partial = true};
}

static inline void at_return_stack_push(struct at_return_stack *stack, uint64_t address)
{
    if (stack->count == AT_RETURN_STACK)
        memmove(stack->addresses, stack->addresses + 1, --stack->count * sizeof(address));
    stack->addresses[stack->count++] = address;
}

/* It must not be empty. */
static inline uint64_t at_return_stack_pop(struct at_return_stack *stack)
{
    uint64_t address = stack->addresses[--stack->count];
    stack->addresses[stack->count] = 0;
    return address;
}
