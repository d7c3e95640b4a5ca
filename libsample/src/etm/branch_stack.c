#include "etm/branch_stack.h"

/* Drops the older half once there are twice as many as anyone may ask for. */
static void trim(at_branch_stack *stack)
{
    if (stack->count < 2 * (size_t)AT_LARGEST_STACK)
        return;
    stack->count = AT_LARGEST_STACK;
    memcpy(stack->items, stack->items + AT_LARGEST_STACK, AT_LARGEST_STACK * sizeof(*stack->items));
}

static const char *type_of(enum at_kind kind, uint32_t flags)
{
    static const char *const types[AT_KIND_COUNT] = {
        [AT_KIND_CONDITIONAL] = "COND",
        [AT_KIND_JUMP] = "UNCOND",
        [AT_KIND_CALL] = "CALL",
        [AT_KIND_INDIRECT_JUMP] = "IND",
        [AT_KIND_INDIRECT_CALL] = "IND_CALL",
        [AT_KIND_RETURN] = "RET",
        [AT_KIND_EXCEPTION] = "IRQ",
        [AT_KIND_EXCEPTION_RETURN] = "ERET",
    };
    if (flags & AT_FLAG_SYSCALL)
        return flags & AT_FLAG_CALL ? "SYSCALL" : "SYSRET";
    return types[kind];
}

bool at_branch_stack_add(at_branch_stack *stack, const struct at_sample *branch)
{
    trim(stack);
    return at_vector_push(stack, (struct at_branch_entry){
                                     .from = branch->ip,
                                     .to = branch->target,
                                     .flags = branch->flags,
                                     .cycles = (uint32_t)branch->cycles,
                                     .type = type_of(branch->kind, branch->flags),
                                 });
}
