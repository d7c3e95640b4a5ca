/*
 * Work on several threads. The caller's thread is worker 0, and no thread outlives the call. If
 * threads cannot be started, fewer do the work.
 */
#pragma once

#include "support/error.h"

enum {
    AT_CACHE_LINE = 128 /* of the widest common CPU, so that no two workers write to one */
};

/* The number of CPUs that this process may use. */
unsigned at_cpu_count(void);

/* `worker` is below the thread count, and no two concurrent calls share one. */
typedef struct at_error *at_task_fn(void *context, unsigned worker, size_t index);

/* Runs tasks 0 to count - 1. After a failure no more start; the lowest index's error is returned.
 */
AT_MUST_USE struct at_error *at_parallel_for(unsigned threads, size_t count, at_task_fn *task,
                                             void *context);

/* Has all threads take the page faults of fresh memory that one of them is about to fill. */
void at_fault_in(void *memory, size_t size, unsigned threads);

/*
 * An ordered pipeline. Each item passes through the three stages on one worker, so the worker's own
 * state can hold it, and memory is bounded by one item for each worker.
 */
struct at_pipeline {
    /* Takes the next item, or sets *ret_done. One call at a time. */
    struct at_error *(*take)(void *context, unsigned worker, bool *ret_done);
    /* Calls run concurrently. */
    struct at_error *(*work)(void *context, unsigned worker);
    /* One call at a time, in the order of taking. None follows a failed item. */
    struct at_error *(*emit)(void *context, unsigned worker);
    void *context;
};

AT_MUST_USE struct at_error *at_pipeline_run(unsigned threads, const struct at_pipeline *pipeline);

/* Told of each piece of finished work, from any thread. `advance` may be NULL. */
struct at_progress {
    void (*advance)(void *context, uint64_t bytes);
    void *context;
};

static inline void at_progress_advance(const struct at_progress *progress, uint64_t bytes)
{
    if (progress->advance)
        progress->advance(progress->context, bytes);
}
