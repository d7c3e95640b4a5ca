/* Prints where a program's objects are, and their layout, so that a test knows what it touches. */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

/* Keeps a function apart from its callers, as if it were in another file. */
#define APART __attribute__((noinline, weak))

#define MEMBER(type, member)                                                                       \
    printf("member\t%s\t%s\t%zu\t%zu\n", #type, #member, offsetof(type, member),                   \
           sizeof(((type *)0)->member))

#define OBJECTS(type, start, count) ((type *)announce(#type, start, sizeof(type), count))
#define NEW(type, count) OBJECTS(type, calloc(count, sizeof(type)), count)

APART void *announce(const char *type, void *start, size_t size, size_t count)
{
    printf("objects\t%s\t%zu\t%zu\t%zu\n", type, (size_t)start, size, count);
    return start;
}
