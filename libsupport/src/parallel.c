#include "support/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BYTES_PER_TASK = 1 << 20
};

typedef void worker_fn(void *shared, unsigned worker);

struct thread {
    pthread_t handle;
    worker_fn *run;
    void *shared;
    unsigned worker;
};

unsigned at_cpu_count(void)
{
    cpu_set_t set;
    long count = sched_getaffinity(0, sizeof(set), &set) == 0 ? CPU_COUNT(&set)
                                                              : sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (unsigned)count : 1;
}

static void *thread_main(void *argument)
{
    const struct thread *thread = argument;
    thread->run(thread->shared, thread->worker);
    return NULL;
}

static void run_workers(unsigned count, worker_fn *run, void *shared)
{
    struct thread *threads = count > 1 ? calloc(count, sizeof(*threads)) : NULL;
    unsigned started = 1;
    for (; threads && started < count; started++) {
        threads[started] = (struct thread){.run = run, .shared = shared, .worker = started};
        if (pthread_create(&threads[started].handle, NULL, thread_main, &threads[started]) != 0)
            break;
    }
    run(shared, 0);
    while (--started)
        pthread_join(threads[started].handle, NULL);
    free(threads);
}

struct loop {
    at_task_fn *task;
    void *context;
    size_t count;
    pthread_mutex_t lock; /* guards the rest */
    size_t next, failed_index;
    struct at_error *error;
};

static void run_loop(void *shared, unsigned worker)
{
    struct loop *loop = shared;
    pthread_mutex_lock(&loop->lock);
    while (!loop->error && loop->next < loop->count) {
        size_t index = loop->next++;
        pthread_mutex_unlock(&loop->lock);
        struct at_error *error = loop->task(loop->context, worker, index);
        pthread_mutex_lock(&loop->lock);
        if (error && (!loop->error || index < loop->failed_index)) {
            at_error_destroy(loop->error);
            loop->error = error;
            loop->failed_index = index;
        } else {
            at_error_destroy(error);
        }
    }
    pthread_mutex_unlock(&loop->lock);
}

struct at_error *at_parallel_for(unsigned threads, size_t count, at_task_fn *task, void *context)
{
    struct loop loop = {.task = task, .context = context, .count = count};
    pthread_mutex_init(&loop.lock, NULL);
    run_workers((unsigned)AT_MIN(threads, count), run_loop, &loop);
    pthread_mutex_destroy(&loop.lock);
    return loop.error;
}

/* This is only advice: before Linux 5.14 it fails, and the pages come when they are first used. */
static struct at_error *fault_in(void *context, unsigned worker, size_t task)
{
    (void)worker;
#ifdef MADV_POPULATE_WRITE
    char *start = (char *)context + task * BYTES_PER_TASK;
    size_t skipped = -(uintptr_t)start % (size_t)sysconf(_SC_PAGESIZE);
    madvise(start + skipped, BYTES_PER_TASK - skipped, MADV_POPULATE_WRITE);
#else
    (void)context;
    (void)task;
#endif
    return NULL;
}

void at_fault_in(void *memory, size_t size, unsigned threads)
{
    at_error_destroy(at_parallel_for(threads, size / BYTES_PER_TASK, fault_in, memory));
}

struct line {
    const struct at_pipeline *stages;

    pthread_mutex_t take_lock;
    size_t taken;
    bool closed;

    pthread_mutex_t emit_lock;
    pthread_cond_t turn;
    size_t emitted;
    struct at_error *error;
};

/* Gives the worker the next item and its number. A failed `take` is an item too: the last. */
static bool take_item(struct line *line, unsigned worker, size_t *ret_number,
                      struct at_error **ret_error)
{
    pthread_mutex_lock(&line->take_lock);
    bool done = line->closed;
    *ret_error = done ? NULL : line->stages->take(line->stages->context, worker, &done);
    line->closed = done || *ret_error;
    bool taken = !done || *ret_error;
    if (taken)
        *ret_number = line->taken++;
    pthread_mutex_unlock(&line->take_lock);
    return taken;
}

/* Waits for the item's turn, then emits it or records its error. False once the line has failed. */
static bool emit_item(struct line *line, unsigned worker, size_t number, struct at_error *error)
{
    pthread_mutex_lock(&line->emit_lock);
    while (line->emitted != number)
        pthread_cond_wait(&line->turn, &line->emit_lock);
    if (line->error)
        at_error_destroy(error);
    else
        line->error = error ? error : line->stages->emit(line->stages->context, worker);
    bool running = !line->error;
    line->emitted++;
    pthread_cond_broadcast(&line->turn);
    pthread_mutex_unlock(&line->emit_lock);
    return running;
}

static void run_line(void *shared, unsigned worker)
{
    struct line *line = shared;
    size_t number = 0;
    struct at_error *error;
    while (take_item(line, worker, &number, &error)) {
        if (!error)
            error = line->stages->work(line->stages->context, worker);
        if (!emit_item(line, worker, number, error))
            break;
    }
}

struct at_error *at_pipeline_run(unsigned threads, const struct at_pipeline *pipeline)
{
    struct line line = {.stages = pipeline};
    pthread_mutex_init(&line.take_lock, NULL);
    pthread_mutex_init(&line.emit_lock, NULL);
    pthread_cond_init(&line.turn, NULL);
    run_workers(threads, run_line, &line);
    pthread_cond_destroy(&line.turn);
    pthread_mutex_destroy(&line.emit_lock);
    pthread_mutex_destroy(&line.take_lock);
    return line.error;
}
