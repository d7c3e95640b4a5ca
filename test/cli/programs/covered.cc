// Templates, a lambda, inlining and code that never runs, for the coverage tests.
volatile int sink;

template <typename T, int limit> T clamp(T value)
{
    if (value > limit)
        return limit;
    return value;
}

static inline __attribute__((always_inline)) void note(int value)
{
    sink = value;
}

int never_called(int value)
{
    if (value & 1)
        sink = 1;
    return value;
}

int classify(int value)
{
    switch (value % 4) {
    case 0:
        return 10;
    case 1:
        note(value);
        return 20;
    case 7:
        return 30;
    }
    return 0;
}

struct Stack {
    struct {
        long value, tag;
    } *slots;
    int top;
};

static void overflow(Stack *stack)
{
    stack->slots[stack->top].tag = 7;
    stack->top++;
    __builtin_trap();
}

// Both paths need the slot's address, so GCC computes it first, and gives it a line of overflow.
__attribute__((noipa)) void push(Stack *stack, long value)
{
    if (stack->top + 1 >= 99)
        overflow(stack);
    stack->slots[stack->top].value = value;
    stack->top += 1;
}

int main(int argc, char **)
{
    auto twice = [](int value) { return 2 * value; };
    int total = 0;
    static __typeof__(*Stack::slots) slots[100];
    Stack stack = {slots, 0};
    for (int i = 0; i < 20; i++) {
        total += classify(i);
        push(&stack, i);
        total += clamp<int, 15>(i);
        total += clamp<long, 99>(twice(i));
        if (i % 5 == 0)
            note(total);
    }
    if (argc > 5)
        total = never_called(total);
    sink = total;
    return 0;
}
