/* Random records, against a model that replays them all for each question and copies on fork. */
#include <stdio.h>

#include "harness.h"
#include "history/builder.h"
#include "history/spaces.h"

enum {
    ROUNDS = 400,
    RECORDS = 60,
    IDS = 6,
    CPUS = 2,
    PAGES = 12,
    PAGE = 0x1000,
    TICK = 2000, /* so that the skew spans some records and not others */
    TICKS = 30,
    QUESTIONS = 60,
};

enum kind {
    COMM,
    EXEC,
    FORK,
    OLD_FORK,
    EXIT,
    MMAP,
    KERNEL_MMAP,
    IN,
    OUT,
    START
};

struct record {
    enum kind kind;
    uint64_t time;
    struct at_task task, other;
    int cpu, page, pages;
    char name[8];
};

struct script {
    struct record records[RECORDS]; /* in time order */
    int count;
};

static struct at_task random_task(uint64_t *seed)
{
    int pid = 1 + (int)at_random_below(seed, IDS - 2);
    return (struct at_task){pid,
                            at_random_below(seed, 4) ? pid : 1 + (int)at_random_below(seed, IDS)};
}

static struct record random_record(uint64_t *seed, int number)
{
    static const enum kind kinds[] = {COMM, EXEC, FORK, FORK, FORK,  OLD_FORK,
                                      EXIT, MMAP, MMAP, MMAP, MMAP,  MMAP,
                                      MMAP, MMAP, IN,   OUT,  START, KERNEL_MMAP};
    struct record r = {.kind = kinds[at_random_below(seed, AT_COUNT(kinds))]};
    r.time = at_random_below(seed, TICKS) * TICK;
    r.task = random_task(seed);
    r.other = random_task(seed);
    if ((r.kind == IN || r.kind == OUT) && at_random_below(seed, 2))
        r.other = (struct at_task){AT_NONE, AT_NONE};
    r.cpu = (int)at_random_below(seed, CPUS);
    r.page = 1 + (int)at_random_below(seed, PAGES - 1);
    r.pages = 1 + (int)at_random_below(seed, r.kind == MMAP ? PAGES - r.page : 1);
    snprintf(r.name, sizeof(r.name), "/%u", (unsigned)number % 1000);
    return r;
}

static struct at_error *add(struct at_history_builder *b, const struct record *r)
{
    struct at_mmap mmap = {.task = r->task,
                           .kernel = r->kind == KERNEL_MMAP,
                           .start = r->page * PAGE,
                           .length = r->pages * PAGE,
                           .path = r->name};
    switch (r->kind) {
    case COMM:
    case EXEC:
        return at_history_add_comm(b, r->time, r->task, r->name, r->kind == EXEC);
    case FORK:
    case OLD_FORK:
        return at_history_add_fork(b, r->time, r->task, r->other, r->kind == OLD_FORK);
    case EXIT:
        return at_history_add_exit(b, r->time, r->task);
    case IN:
    case OUT:
        return at_history_add_switch(b, r->time, r->cpu, r->task, r->kind == OUT, r->other);
    case START:
        return at_history_add_trace_start(b, r->time, r->cpu, r->task);
    default:
        return at_history_add_mmap(b, r->time, &mmap);
    }
}

static struct at_history *make_script(uint64_t *seed, struct script *script)
{
    AT_AUTO(at_history_builder_destroyp) struct at_history_builder *builder = NULL;
    EXPECT_OK(at_history_builder_create(&builder));
    script->count = (int)at_random_below(seed, RECORDS + 1);
    for (int i = 0; i < script->count; i++) {
        struct record record = random_record(seed, i);
        EXPECT_OK(add(builder, &record));
        int place = i;
        for (; place > 0 && script->records[place - 1].time > record.time; place--)
            script->records[place] = script->records[place - 1];
        script->records[place] = record;
    }
    struct at_history *history;
    EXPECT_OK(at_history_freeze(builder, &history));
    return history;
}

static bool makes_process(const struct record *r)
{
    return r->kind == FORK && r->task.pid == r->task.tid && r->task.pid != r->other.pid;
}

/* Process 0 stands for the kernel. */
static int owner(const struct record *r)
{
    return r->kind == KERNEL_MMAP ? 0 : r->task.pid;
}

static bool covers(const struct record *r, uint64_t page)
{
    return (r->kind == MMAP || r->kind == KERNEL_MMAP) && page - r->page < (uint64_t)r->pages;
}

static const struct record *model_space(const struct script *s, int pid, uint64_t page,
                                        uint64_t time)
{
    const struct record *now[IDS + 1] = {0}, *ever[IDS + 1] = {0};
    bool exists = pid == 0;
    for (const struct record *r = s->records; r < s->records + s->count; r++) {
        bool own = owner(r) == pid, restarts = r->kind == EXEC || makes_process(r);
        if (own && r->time > time && (exists || !restarts)) {
            if (restarts || now[pid])
                break;
            if (covers(r, page))
                return r->time - time <= AT_CLOCK_SKEW_NS ? r : NULL;
        }
        if (covers(r, page))
            now[owner(r)] = ever[owner(r)] = r;
        else if (r->kind == EXEC)
            now[r->task.pid] = NULL;
        else if (makes_process(r))
            now[r->task.pid] = ever[r->task.pid] = now[r->other.pid];
        exists |= own && (restarts || r->kind == MMAP);
    }
    return time == AT_TIME_UNKNOWN ? ever[pid] : now[pid];
}

struct named {
    int pid;
    const char *comm;
};

struct names {
    struct named now[IDS + 1], answer;
    bool switched[IDS + 1][IDS + 1], answered;
    int tid;
    uint64_t time;
};

static const char *name_of(const struct names *n, struct at_task task)
{
    return n->now[task.tid].pid == task.pid ? n->now[task.tid].comm : NULL;
}

static void set_name(struct names *n, uint64_t time, struct at_task task, const char *comm)
{
    n->now[task.tid] = (struct named){task.pid, comm};
    if (task.tid == n->tid && (time <= n->time || !n->answered)) {
        n->answer = n->now[task.tid];
        n->answered = true;
    }
}

/* Only the first switch that names a task tells the thread table of it. */
static void switch_names(struct names *n, uint64_t time, struct at_task task)
{
    if (task.tid == AT_NONE || n->switched[task.pid][task.tid])
        return;
    n->switched[task.pid][task.tid] = true;
    set_name(n, time, task, name_of(n, task));
}

static struct at_task ran_before(const struct record *r)
{
    return r->kind == IN ? r->other : r->task;
}

static struct at_task runs_after(const struct record *r)
{
    return r->kind == OUT ? r->other : r->task;
}

static struct named model_thread(const struct script *s, int tid, uint64_t time)
{
    struct names n = {.answer.pid = AT_NONE, .tid = tid, .time = time};
    for (const struct record *r = s->records; r < s->records + s->count; r++) {
        if (r->kind == COMM || r->kind == EXEC) {
            set_name(&n, r->time, r->task, r->name);
        } else if (r->kind == FORK || r->kind == OLD_FORK) {
            set_name(&n, r->time, r->other, name_of(&n, r->other));
            bool keeps = r->kind == OLD_FORK && name_of(&n, r->task);
            set_name(&n, r->time, r->task, name_of(&n, keeps ? r->task : r->other));
        } else if (r->kind == EXIT || r->kind == MMAP) {
            set_name(&n, r->time, r->task, name_of(&n, r->task));
        } else if (r->kind >= IN) {
            switch_names(&n, r->time, ran_before(r));
            switch_names(&n, r->time, runs_after(r));
        }
    }
    return n.answer;
}

static struct at_task model_running(const struct script *s, int cpu, uint64_t time)
{
    struct at_task task = {AT_NONE, AT_NONE};
    bool first = true;
    for (const struct record *r = s->records; r < s->records + s->count; r++) {
        if (r->kind < IN || r->cpu != cpu)
            continue;
        if (r->time <= time)
            task = runs_after(r);
        else if (first)
            task = ran_before(r);
        first = false;
    }
    return task;
}

/* Values that a window claims: the question, both ends, and one between. */
static void probes(uint64_t *seed, struct at_window window, uint64_t asked, uint64_t limit,
                   uint64_t out[4])
{
    EXPECT(at_window_holds(window, asked));
    uint64_t end = AT_MIN(window.end, AT_MAX(limit, asked + 1));
    out[0] = asked;
    out[1] = window.start;
    out[2] = window.end - 1;
    out[3] = window.start + at_random_below(seed, end - window.start);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static void check_mapping(uint64_t *seed, const struct script *s, const struct at_history *history,
                          uint64_t time)
{
    int pid = 1 + (int)at_random_below(seed, IDS - 1);
    uint64_t address = at_random_below(seed, (PAGES + 1) * PAGE), addresses[4], times[4];
    struct at_mapping got = at_history_mapping(history, pid, address, time);
    const struct at_module *module = at_history_module(history, got.module);
    probes(seed, got.addresses, address, PAGES * PAGE, addresses);
    probes(seed, got.times, time, TICKS * TICK, times);
    for (int i = 0; i < 16; i++) {
        const struct record *want = model_space(s, pid, addresses[i / 4] / PAGE, times[i % 4]);
        want = want ? want : model_space(s, 0, addresses[i / 4] / PAGE, times[i % 4]);
        EXPECT(same_text(module ? module->path : NULL, want ? want->name : NULL));
        EXPECT(got.bias == (want ? (uint64_t)want->page * PAGE : 0));
    }
}

static void check_threads(uint64_t *seed, const struct script *s, const struct at_history *history,
                          uint64_t time)
{
    int tid = 1 + (int)at_random_below(seed, IDS), cpu = (int)at_random_below(seed, CPUS + 1);
    uint64_t times[4];
    struct at_thread got = at_history_thread(history, tid, time);
    probes(seed, got.times, time, TICKS * TICK, times);
    for (int i = 0; i < 4; i++) {
        struct named want = model_thread(s, tid, times[i]);
        EXPECT(got.tid == tid && got.pid == want.pid && same_text(got.comm, want.comm));
    }
    if (time == AT_TIME_UNKNOWN)
        return;
    got = at_history_running(history, cpu, time);
    probes(seed, got.times, time, TICKS * TICK, times);
    for (int i = 0; i < 4; i++) {
        struct at_task task = model_running(s, cpu, times[i]);
        struct named want = model_thread(s, task.tid, times[i]);
        EXPECT(got.tid == task.tid && got.pid == task.pid);
        EXPECT(same_text(got.comm, want.pid == task.pid ? want.comm : NULL));
    }
}

TEST(history_equals_a_naive_model)
{
    uint64_t seed = 2;
    for (int round = 0; round < ROUNDS; round++) {
        struct script script;
        AT_AUTO(at_history_destroyp) struct at_history *history = make_script(&seed, &script);
        for (int i = 0; i < QUESTIONS; i++) {
            uint64_t time = i % 8 ? at_random_below(&seed, 2 * TICKS) * TICK / 2 : AT_TIME_UNKNOWN;
            check_mapping(&seed, &script, history, time);
            check_threads(&seed, &script, history, time);
        }
    }
}
