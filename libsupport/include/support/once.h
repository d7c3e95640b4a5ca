/* Work that the first thread to need it does, while the others wait. A zeroed one is not done. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "support/base.h"

struct at_once {
    atomic_bool done;
    pthread_mutex_t lock;
};

static inline bool at_once_is_done(struct at_once *once)
{
    return atomic_load_explicit(&once->done, memory_order_acquire);
}

/* True for one caller, which must do the work and then call at_once_end. */
static inline bool at_once_begin(struct at_once *once)
{
    if (AT_LIKELY(at_once_is_done(once)))
        return false;
    pthread_mutex_lock(&once->lock);
    if (!once->done)
        return true;
    pthread_mutex_unlock(&once->lock);
    return false;
}

/* The same, but false at once if another thread is doing the work. */
static inline bool at_once_try_begin(struct at_once *once)
{
    if (at_once_is_done(once) || pthread_mutex_trylock(&once->lock) != 0)
        return false;
    if (!once->done)
        return true;
    pthread_mutex_unlock(&once->lock);
    return false;
}

static inline void at_once_end(struct at_once *once)
{
    once->done = true;
    pthread_mutex_unlock(&once->lock);
}
