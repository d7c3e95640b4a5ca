#include "diff/path.h"

#include "sample/stream.h"
#include "support/text.h"

/* What a sample says, kept until its batch's turn comes. */
struct note {
    uint64_t address; /* where a range starts, or an exception returns to */
    uint32_t flags;
    struct at_who who;
    int32_t el;
    enum at_kind kind;
    bool is_range, taken;
    struct at_place last;
    uint64_t last_address;
};

struct thread {
    struct thread_key {
        int32_t tid, el;
        int64_t cpu; /* where threads are unknown */
    } key;
    const char *comm;
    AT_VECTOR(uint32_t) steps;
    uint64_t resume; /* of the interrupt that it is in */
    uint64_t depth;
    bool jumped;      /* its last step was an indirect jump */
    uint64_t landing; /* where that led; 0 until it is known */
};

struct known_site {
    uint64_t offset, binary, run_up;
    uint64_t index; /* plus one */
};

typedef AT_VECTOR(struct note) note_list;

struct recorder {
    struct at_divergence *divergence;
    struct at_session *session;
    note_list *notes; /* one for each worker */
    struct at_map threads, known;
};

static struct at_error *add(void *context, unsigned worker, const struct at_sample *sample)
{
    struct recorder *recorder = context;
    struct note note = {
        .address = sample->ip,
        .flags = sample->flags,
        .who = sample->who,
        .el = sample->who.el,
        .kind = sample->kind,
        .is_range = sample->event == AT_EVENT_NONE,
        .taken = sample->range.taken,
        .last = {at_range_last(&sample->range) - sample->range.bias, sample->range.image},
        .last_address = at_range_last(&sample->range),
    };
    AT_TRY_ALLOC(at_vector_push(&recorder->notes[worker], note));
    return NULL;
}

static const char *copy(struct at_divergence *divergence, const char *text, bool *failed)
{
    const char *interned =
        text ? at_strings_intern(&divergence->strings, text, strlen(text)) : NULL;
    *failed |= text && !interned;
    return interned;
}

static struct at_error *add_site(struct recorder *recorder, const struct note *note,
                                 uint64_t run_up, uint64_t *ret)
{
    struct at_divergence *divergence = recorder->divergence;
    struct at_site site;
    AT_TRY(at_session_site(recorder->session, note->last, AT_DETAIL_LINE, &site));
    bool failed = false;
    struct at_key names = AT_UNKNOWN_KEY;
    names.dso = copy(divergence, site.dso, &failed);
    names.build_id = copy(divergence, site.build_id, &failed);
    names.symbol = copy(divergence, site.function ? site.function->name : NULL, &failed);
    names.file = copy(divergence, site.file, &failed);
    names.address = site.address;
    names.line = site.line;
    names.kind = note->kind;
    /* Without a build id, the address and the kind of every branch have to vouch for the binary. */
    struct at_path_site_key key = {names.build_id ?: at_kind_name(note->kind), site.address,
                                   run_up};
    struct at_path_site *entry = at_map_get(&divergence->sites, &key);
    AT_TRY_ALLOC(entry && !failed);
    entry->names = names;
    *ret = at_map_index(&divergence->sites, entry) + 1;
    return NULL;
}

/* Handlers at another level go to another entry. One at the same level is skipped until it returns.
 */
static bool is_interrupted(struct thread *thread, const struct note *note)
{
    if (note->is_range ? note->address == thread->resume : note->flags & AT_FLAG_TRACE_BEGIN) {
        thread->depth = 0;
    } else if (!note->is_range && note->kind == AT_KIND_EXCEPTION) {
        thread->resume = thread->depth ? thread->resume : note->address;
        thread->depth += thread->depth || note->flags & AT_FLAG_ASYNC;
    } else if (!note->is_range && note->kind == AT_KIND_EXCEPTION_RETURN) {
        thread->depth -= thread->depth > 0;
    }
    return thread->depth;
}

static struct at_error *follow(struct recorder *recorder, const struct note *note)
{
    struct thread_key key = {note->who.tid, note->el, note->who.tid > 0 ? AT_NONE : note->who.cpu};
    struct thread *thread = at_map_get(&recorder->threads, &key);
    AT_TRY_ALLOC(thread);
    thread->comm = note->who.comm;
    if (is_interrupted(thread, note) || !note->is_range)
        return NULL;
    thread->landing = thread->landing ?: note->address;
    if (!note->kind)
        return NULL;
    /* Two cases of a switch may fall through to the same branch. */
    uint64_t run_up = thread->jumped ? note->last_address - thread->landing : 0;
    thread->jumped = note->kind == AT_KIND_INDIRECT_JUMP;
    thread->landing = 0;
    uint64_t place[3] = {note->last.offset, note->last.binary, run_up};
    struct known_site *known = at_map_get(&recorder->known, &place);
    AT_TRY_ALLOC(known);
    if (!known->index)
        AT_TRY(add_site(recorder, note, run_up, &known->index));
    AT_TRY_ALLOC(at_vector_push(&thread->steps, (uint32_t)(2 * (known->index - 1)) + note->taken));
    return NULL;
}

static struct at_error *flush(void *context, unsigned worker)
{
    struct recorder *recorder = context;
    at_vector_for_each (note, &recorder->notes[worker])
        AT_TRY(follow(recorder, note));
    recorder->notes[worker].count = 0;
    return NULL;
}

static void recorder_deinit(struct recorder *recorder)
{
    for (unsigned i = 0; recorder->notes && i < recorder->session->options.threads; i++)
        at_vector_deinit(&recorder->notes[i]);
    free(recorder->notes);
    at_map_for_each (struct thread, thread, &recorder->threads)
        at_vector_deinit(&thread->steps);
    at_map_deinit(&recorder->threads);
    at_map_deinit(&recorder->known);
}

/* A kernel never takes the same path twice, so the level below it is the one to compare. */
static struct thread *choose_thread(const struct at_map *threads)
{
    struct thread *best = NULL;
    at_map_for_each (struct thread, thread, threads) {
        uint32_t el = (uint32_t)thread->key.el;
        if (thread->steps.count &&
            (!best || el < (uint32_t)best->key.el ||
             (el == (uint32_t)best->key.el && thread->steps.count > best->steps.count)))
            best = thread;
    }
    return best;
}

struct at_error *at_divergence_add(struct at_divergence *divergence, enum at_side side,
                                   struct at_session *session)
{
    const char *name = session->capture->name;
    if (!at_session_gives(session, AT_GIVES_PATH))
        return at_error_with_hint(
            at_error_create("%s: %s samples single operations, so it has no path", name,
                            session->source->title),
            "record with `perf record -e cs_etm//u`");
    AT_AUTO(recorder_deinit)
    struct recorder recorder = {
        divergence, session, calloc(session->options.threads, sizeof(note_list)),
        AT_MAP_INIT(struct thread_key, struct thread), AT_MAP_INIT(uint64_t[3], struct known_site)};
    AT_TRY_ALLOC(recorder.notes);
    struct at_stream_request request = {.itrace.events = 1U << AT_EVENT_BRANCH, .ranges = true};
    AT_AUTO(at_pass_account_deinit) struct at_pass_account account = {0};
    AT_TRY(at_session_stream(session, &request,
                             &(struct at_sample_sink){add, flush, &recorder, NULL}, &account));
    struct at_path *path = &divergence->paths[side];
    AT_TRY(at_health_add(&path->health, session, &account, AT_CONCERN_SAMPLES, false));
    struct thread *thread = choose_thread(&recorder.threads);
    if (!thread)
        return at_error_with_hint(at_error_create("%s: no path could be followed", name),
                                  "`armtrace info` says what is missing");
    bool failed = false;
    path->capture = copy(divergence, name, &failed);
    path->comm = copy(divergence, thread->comm, &failed);
    path->tid = thread->key.tid;
    memcpy(&path->steps, &thread->steps, sizeof(path->steps));
    thread->steps.items = NULL;
    return failed ? at_error_no_memory() : NULL;
}

struct at_error *at_divergence_create(struct at_divergence **ret)
{
    *ret = calloc(1, sizeof(**ret));
    AT_TRY_ALLOC(*ret);
    (*ret)->sites = AT_MAP_INIT(struct at_path_site_key, struct at_path_site);
    return NULL;
}

void at_divergence_destroy(struct at_divergence *divergence)
{
    if (!divergence)
        return;
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_deinit(&divergence->paths[side].steps);
        at_health_deinit(&divergence->paths[side].health);
    }
    at_map_deinit(&divergence->sites);
    at_strings_deinit(&divergence->strings);
    free(divergence);
}

const struct at_health *at_divergence_health(const struct at_divergence *divergence,
                                             enum at_side side)
{
    return &divergence->paths[side].health;
}
