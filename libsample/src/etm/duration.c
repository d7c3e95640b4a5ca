/* The span of a trace's timestamps. Where they cannot be converted, nothing else says how long it
 * is. */
#include "etm/etm.h"
#include "etm/reader.h"
#include "sample/calls.h"

enum {
    STEP = 1 << 12 /* events */
};

struct worker {
    struct at_etm_reader *reader;
    struct at_window ticks;
};

struct scan {
    struct at_session *session;
    struct at_pass pass;
    struct at_plan plan;
    struct worker *workers;
};

static void scan_deinit(struct scan *scan)
{
    for (unsigned i = 0; scan->workers && i < scan->session->options.threads; i++)
        at_etm_reader_destroy(scan->workers[i].reader);
    free(scan->workers);
    at_plan_deinit(&scan->plan);
    at_pass_deinit(&scan->pass);
}

/* A timestamp of 0 is none, so a window that starts there is empty. */
static void widen(struct at_window *window, struct at_window part)
{
    if (!part.start || part.start >= AT_TIME_UNKNOWN)
        return;
    window->start = window->start ? AT_MIN(window->start, part.start) : part.start;
    window->end = AT_MAX(window->end, part.end);
}

static struct at_error *scan_extent(void *context, unsigned number, size_t index)
{
    struct scan *scan = context;
    struct worker *worker = &scan->workers[number];
    if (!worker->reader)
        AT_TRY(at_etm_reader_create(scan->session, &worker->reader));
    struct at_etm_reader *reader = worker->reader;
    at_etm_reader_open(reader, &scan->plan.extents.items[index], AT_WANT_EVERY_BRANCH);
    while (!reader->ended) {
        AT_TRY(at_etm_reader_fill(reader, STEP));
        for (; reader->next < reader->ready; reader->next++) {
            const struct at_etm_event *event = &reader->queue.items[reader->next];
            if (event->type == AT_ETM_TIMESTAMP)
                widen(&worker->ticks, (struct at_window){event->value, event->value + 1});
        }
    }
    return NULL;
}

static struct at_error *scan_trace(struct at_session *session, struct at_window *ret)
{
    unsigned threads = session->options.threads;
    AT_AUTO(scan_deinit)
    struct scan scan = {session, .workers = calloc(threads, sizeof(struct worker))};
    AT_TRY_ALLOC(scan.workers);
    AT_TRY(at_pass_init(&scan.pass, session, NULL));
    AT_TRY(at_plan_init(&scan.plan, &scan.pass, false));
    AT_TRY(at_parallel_for(threads, scan.plan.extents.count, scan_extent, &scan));
    for (unsigned i = 0; i < threads; i++)
        widen(ret, scan.workers[i].ticks);
    return NULL;
}

struct at_error *at_etm_measure_duration(struct at_session *session)
{
    const struct at_filter *filter = session->options.filter;
    if (!at_filter_has(filter, AT_DIM_TIME) || !at_session_times_in_ticks(session))
        return NULL;
    /* A percentage is of the whole capture, whichever CPUs are selected. */
    static const struct at_filter everything;
    struct at_window ticks = {0};
    session->options.filter = &everything;
    struct at_error *error = scan_trace(session, &ticks);
    session->options.filter = filter;
    session->duration = (struct at_duration){ticks, true};
    return error;
}
