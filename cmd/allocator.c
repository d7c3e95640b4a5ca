/*
 * Ends the program with an error as soon as an allocation fails, in whichever library that is.
 *
 * armtrace's own code reports a lack of memory, but the libraries under it do not. libdw exits with
 * 1, which means a tripped gate, or asserts, or goes on as if a section were absent; OpenCSD
 * throws. A program's own malloc takes the place of the C library's for all of them.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include "signals.h"

#ifndef __has_feature
#define __has_feature(name)                                                                        \
    0 /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)                          \
       */
#endif

/* A sanitizer has an allocator of its own. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) &&                             \
    !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer) &&                       \
    !__has_feature(memory_sanitizer)

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

/* A size that no machine has comes from a damaged file, and the caller is left to refuse that. */
static void *checked(void *memory, uint64_t size)
{
    const uint64_t absurd = 1ULL << 40;
    if (!memory && size && size < absurd)
        signals_exit_without_memory();
    return memory;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved */
void *malloc(size_t size)
{
    return checked(__libc_malloc(size), size);
}

void *calloc(size_t count, size_t size)
{
    size_t total;
    bool overflows = __builtin_mul_overflow(count, size, &total);
    return checked(__libc_calloc(count, size), overflows ? UINT64_MAX : total);
}

void *realloc(void *old, size_t size)
{
    return checked(__libc_realloc(old, size), size);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

#endif
