#include "sample/branch.h"

enum {
    JUMP = AT_FLAG_BRANCH,
    CALL = AT_FLAG_BRANCH | AT_FLAG_CALL,
    RETURN = AT_FLAG_BRANCH | AT_FLAG_RETURN,
    EDGES = AT_FLAG_TRACE_BEGIN | AT_FLAG_TRACE_END,
    OUTCOMES = AT_FLAG_MISS | AT_FLAG_NOT_TAKEN,
};

static const char *type_name(uint32_t type)
{
    switch (type) {
    case JUMP:
        return "jmp";
    case JUMP | AT_FLAG_CONDITIONAL:
        return "jcc";
    case JUMP | AT_FLAG_ASYNC:
        return "async";
    case CALL:
        return "call";
    case CALL | AT_FLAG_SYSCALL:
        return "syscall";
    case CALL | AT_FLAG_INTERRUPT:
        return "int";
    case CALL | AT_FLAG_INTERRUPT | AT_FLAG_ASYNC:
        return "hw int";
    case RETURN:
        return "return";
    case RETURN | AT_FLAG_SYSCALL:
        return "sysret";
    case RETURN | AT_FLAG_INTERRUPT:
        return "iret";
    default:
        return NULL;
    }
}

static char *put_letters(char *out, uint32_t flags)
{
    for (const char *letter = "bcrosyi"; *letter; letter++, flags >>= 1) {
        if (flags & 1)
            *out++ = *letter;
    }
    *out = '\0';
    return out;
}

char *at_flags_format(uint32_t flags, char text[AT_FLAGS_TEXT])
{
    char *out = text;
    if (flags & EDGES)
        out = stpcpy(out, flags & AT_FLAG_TRACE_BEGIN ? "tr strt " : "tr end  ");
    uint32_t type = flags & ~(uint32_t)(EDGES | OUTCOMES | AT_FLAG_IN_TRANSACTION);
    const char *name = type_name(type);
    *out = '\0';
    if (name)
        out = stpcpy(out, name);
    else if (flags == type)
        out = put_letters(out, type);
    if ((flags & OUTCOMES) == OUTCOMES)
        out = stpcpy(out, "/miss,not_taken/");
    else if (flags & OUTCOMES)
        out = stpcpy(out, flags & AT_FLAG_MISS ? "/miss/" : "/not_taken/");
    while (out > text && out[-1] == ' ')
        *--out = '\0';
    if (flags & AT_FLAG_IN_TRANSACTION)
        stpcpy(out, out > text ? " (x)" : "(x)");
    return text;
}

const char *at_kind_name(enum at_kind kind)
{
    static const char *const names[AT_KIND_COUNT] = {
        [AT_KIND_CONDITIONAL] = "conditional",
        [AT_KIND_JUMP] = "jump",
        [AT_KIND_CALL] = "call",
        [AT_KIND_INDIRECT_JUMP] = "indirect-jump",
        [AT_KIND_INDIRECT_CALL] = "indirect-call",
        [AT_KIND_RETURN] = "return",
        [AT_KIND_EXCEPTION] = "exception",
        [AT_KIND_EXCEPTION_RETURN] = "exception-return",
        [AT_KIND_INDIRECT] = "indirect",
        [AT_KIND_DIRECT] = "direct",
    };
    return names[kind];
}

enum at_kind at_kind_of_a64(enum at_a64_class type)
{
    static const enum at_kind kinds[] = {
        [AT_A64_CONDITIONAL] = AT_KIND_CONDITIONAL,
        [AT_A64_JUMP] = AT_KIND_JUMP,
        [AT_A64_CALL] = AT_KIND_CALL,
        [AT_A64_INDIRECT_JUMP] = AT_KIND_INDIRECT_JUMP,
        [AT_A64_INDIRECT_CALL] = AT_KIND_INDIRECT_CALL,
        [AT_A64_RETURN] = AT_KIND_RETURN,
        [AT_A64_EXCEPTION_RETURN] = AT_KIND_EXCEPTION_RETURN,
    };
    return type < AT_COUNT(kinds) ? kinds[type] : AT_KIND_NONE;
}

enum at_kind at_kind_refine(enum at_kind traced, enum at_kind opcode)
{
    switch (opcode) {
    case AT_KIND_JUMP:
    case AT_KIND_CALL:
        return traced == AT_KIND_DIRECT ? opcode : traced;
    case AT_KIND_INDIRECT_JUMP:
    case AT_KIND_INDIRECT_CALL:
    case AT_KIND_RETURN:
        return traced == AT_KIND_INDIRECT ? opcode : traced;
    case AT_KIND_EXCEPTION_RETURN:
        /* SPE has no code for it: to a record, ERET is neither a call nor a return. */
        return traced == AT_KIND_INDIRECT || traced == AT_KIND_INDIRECT_JUMP ? opcode : traced;
    default:
        return traced;
    }
}
