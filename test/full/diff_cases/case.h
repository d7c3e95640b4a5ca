/* What the cases share. It is both C and C++. */
#pragma once

#include <stdint.h>

#define APART __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

/* An effect that the compiler can neither drop nor turn into a select. */
#define ACT() __asm__ volatile("nop")

/* Hides a value from the optimiser. */
INLINE unsigned opaque(unsigned value)
{
    __asm__ volatile("" : "+r"(value));
    return value;
}

/* Every bit of the result is a fair coin. */
INLINE unsigned draw(void)
{
    static uint64_t seed = 1;
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(seed >> 32);
}
