/* Work that the first thread to need it does, while the others wait. A zeroed one is not done. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "support/base.h"

struct at_once {
    atomic_bool done;
    pthread_mutex_t lock;
};

/* True for one caller, which must do the work and then call at_once_end. */
static inline bool at_once_begin(struct at_once *once)
{
    if (AT_LIKELY(atomic_load_explicit(&once->done, memory_order_acquire)))
        return false;
    pthread_mutex_lock(&once->lock);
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
