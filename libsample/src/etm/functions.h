/* The function at each place that a path reaches. Each place is looked up once. */
#pragma once

#include "image/unwind_table.h"
#include "sample/calls.h"

/* What a function does to the stack, where that is more than to call and return. */
enum at_function_role {
    AT_FUNCTION_PLAIN,
    AT_FUNCTION_PART,          /* is the cold part of another, so a jump to it is no call */
    AT_FUNCTION_STARTS,        /* is the program's entry point, and has no caller */
    AT_FUNCTION_SAVES,         /* returns again later, as setjmp does */
    AT_FUNCTION_JUMPS,         /* goes to such a point, as longjmp does */
    AT_FUNCTION_THROWS,        /* goes to an exception's landing pad */
    AT_FUNCTION_SWITCHES,      /* goes to another stack of the thread, as swapcontext does */
    AT_FUNCTION_SWITCHES_TASK, /* likewise, but the trace may name the tasks, as threads */
};

struct at_known_function {
    struct at_callee public;
    struct at_place start;
    uint64_t size;     /* 0 for all the code of a binary whose functions have no known bounds */
    bool fills_binary; /* no function of that binary has known bounds */
    enum at_function_role role;
};

/* A point that the path has reached. */
struct at_point {
    uint64_t address;
    struct at_place place;
    bool lacks_code;
    bool is_resumed; /* an exception had stopped the thread here, so no call leads here */
    const struct at_known_function *function;
};

static inline bool at_point_is_entry(const struct at_point *point)
{
    const struct at_known_function *function = point->function;
    return function->size && point->place.offset == function->start.offset &&
           function->role != AT_FUNCTION_PART;
}

struct at_function_entry {
    struct at_function_key {
        uint64_t offset, binary;
    } key;
    const struct at_known_function *function;
};

enum {
    AT_RECENT_PLACES = 4096
};

struct at_function_table {
    struct at_session *session;
    struct at_map by_place, by_start, by_exception; /* of struct at_function_entry */
    struct at_map tables;                           /* of each binary that has needed one */
    struct at_arena arena;
    /* In front of `by_place`, since a look-up there misses the cache twice. */
    struct at_function_entry recent[AT_RECENT_PLACES];
};

void at_function_table_init(struct at_function_table *functions, struct at_session *session);
void at_function_table_deinit(struct at_function_table *functions);

AT_MUST_USE struct at_error *at_function_table_look_up(struct at_function_table *functions,
                                                       struct at_point *point);

AT_INLINE struct at_function_entry *at_function_table_recent(struct at_function_table *functions,
                                                             struct at_place place)
{
    return &functions->recent[place.offset / 4 % AT_RECENT_PLACES];
}

/* Fills in the point's function. */
AT_INLINE struct at_error *at_function_table_find(struct at_function_table *functions,
                                                  struct at_point *point)
{
    const struct at_function_entry *entry = at_function_table_recent(functions, point->place);
    if (AT_UNLIKELY(entry->key.offset != point->place.offset ||
                    entry->key.binary != point->place.binary || !entry->function))
        return at_function_table_look_up(functions, point);
    point->function = entry->function;
    return NULL;
}

/*
 * A number that only the places in one function of a binary share, or in none of them; 0 if that
 * is unknown. It tells the session nothing, so a place need not have run.
 */
uint64_t at_function_table_identify(struct at_function_table *functions, struct at_place place);

/* What stands for a kind of exception on a stack. */
AT_MUST_USE struct at_error *at_function_table_of_exception(struct at_function_table *functions,
                                                            enum at_exception exception,
                                                            const struct at_known_function **ret);

/* The table that says where exceptions land in a binary. It lasts until the next look-up. */
AT_MUST_USE struct at_error *at_function_table_unwind_table(struct at_function_table *functions,
                                                            uint32_t binary,
                                                            const struct at_unwind_table **ret);
