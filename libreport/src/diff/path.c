/*
 * Recording the path of one thread. A first pass keeps a digest of every thread's. A second keeps
 * the steps of the first section in which the digests of the two sides differ.
 */
#include "report/divergence.h"
#include "sample/walk.h"
#include "support/text.h"

enum {
    SECTION_STEPS = 1 << 18
};

struct thread {
    struct at_path_thread key;
    const char *comm;
    struct at_path_digest digest;
    uint64_t resume; /* of the interrupt that it is in */
    uint64_t depth;
    bool jumped;      /* its last step was an indirect jump */
    uint64_t landing; /* where that led; 0 until it is known */
};

struct known_site {
    uint64_t offset, binary, run_up;
    uint64_t index; /* plus one */
};

struct recorder {
    struct at_divergence *divergence;
    struct at_session *session;
    struct at_map threads, known, copies;
    struct at_path *path; /* whose excerpt is wanted; NULL in the first pass */
    bool has_excerpt;     /* so the pass was stopped */
};

static struct at_error *add_site(struct recorder *recorder, const struct at_step *step,
                                 struct at_place last, uint64_t run_up, uint64_t *ret)
{
    struct at_divergence *divergence = recorder->divergence;
    struct at_site site;
    AT_TRY(at_session_site(recorder->session, last, AT_DETAIL_LINE, &site));
    struct at_key names = AT_UNKNOWN_KEY;
    at_site_fill_key(&site, &names);
    AT_TRY_ALLOC(at_key_intern(&names, &divergence->strings, &recorder->copies));
    names.kind = step->kind;
    /* Without a build id, the address and the kind of every branch have to vouch for the binary. */
    struct at_path_site_key key = {names.build_id ?: at_kind_name(step->kind), site.address,
                                   run_up};
    struct at_path_site *entry = at_map_get(&divergence->sites, &key);
    AT_TRY_ALLOC(entry);
    if (!recorder->path)
        entry->names = names;
    *ret = at_map_index(&divergence->sites, entry) + 1;
    return NULL;
}

/* Handlers at another level go to another entry. One at the same level is skipped until it returns.
 */
static bool is_interrupted(struct thread *thread, const struct at_step *step)
{
    if (step->is_range ? step->ip == thread->resume : step->flags & AT_FLAG_TRACE_BEGIN) {
        thread->depth = 0;
    } else if (!step->is_range && step->kind == AT_KIND_EXCEPTION) {
        thread->resume = thread->depth ? thread->resume : step->ip;
        thread->depth += thread->depth || step->flags & AT_FLAG_ASYNC;
    } else if (!step->is_range && step->kind == AT_KIND_EXCEPTION_RETURN) {
        thread->depth -= thread->depth > 0;
    }
    return thread->depth;
}

/* For each step this is a one-to-one function of the hash, so no difference is ever forgotten. */
static struct at_error *add_to_digest(struct at_path_digest *digest, uint32_t step)
{
    const uint64_t odd_factor = 0x9e3779b97f4a7c15;
    digest->hash = (digest->hash + step + 1) * odd_factor;
    digest->hash ^= digest->hash >> 32;
    if (++digest->length % SECTION_STEPS == 0)
        AT_TRY_ALLOC(at_vector_push(&digest->sections, digest->hash));
    return NULL;
}

/* An excerpt is a section, with the step before it and the one after. */
static struct at_error *add_to_excerpt(struct recorder *recorder, uint64_t index, uint32_t step)
{
    struct at_path *path = recorder->path;
    if (index < recorder->divergence->first_step)
        return at_divergence_follow_calls(recorder->divergence, step, &path->calls);
    AT_TRY_ALLOC(at_vector_push(&path->excerpt, step));
    recorder->has_excerpt = path->excerpt.count == SECTION_STEPS + 2;
    return recorder->has_excerpt ? at_error_create("the excerpt is complete") : NULL;
}

static struct at_error *follow(void *context, const struct at_step *step)
{
    struct recorder *recorder = context;
    struct at_path_thread key = {step->who.tid, step->who.el,
                                 step->who.tid > 0 ? AT_NONE : step->who.cpu};
    if (recorder->path && memcmp(&key, &recorder->path->thread, sizeof(key)) != 0)
        return NULL;
    struct thread *thread = at_map_get(&recorder->threads, &key);
    AT_TRY_ALLOC(thread);
    thread->comm = step->who.comm;
    if (is_interrupted(thread, step) || !step->is_range)
        return NULL;
    thread->landing = thread->landing ?: step->ip;
    if (!step->kind)
        return NULL;
    /* Two cases of a switch may fall through to the same branch. */
    uint64_t run_up = thread->jumped ? at_range_last(&step->range) - thread->landing : 0;
    thread->jumped = step->kind == AT_KIND_INDIRECT_JUMP;
    thread->landing = 0;
    struct at_place last = {at_range_last(&step->range) - step->range.bias, step->range.image};
    uint64_t place[3] = {last.offset, last.binary, run_up};
    struct known_site *known = at_map_get(&recorder->known, &place);
    AT_TRY_ALLOC(known);
    if (!known->index)
        AT_TRY(add_site(recorder, step, last, run_up, &known->index));
    uint32_t number = (uint32_t)(2 * (known->index - 1)) + step->range.taken;
    if (recorder->path)
        return add_to_excerpt(recorder, thread->digest.length++, number);
    return add_to_digest(&thread->digest, number);
}

static void recorder_init(struct recorder *recorder, struct at_divergence *divergence,
                          struct at_session *session)
{
    *recorder = (struct recorder){
        .divergence = divergence,
        .session = session,
        .threads = AT_MAP_INIT(struct at_path_thread, struct thread),
        .known = AT_MAP_INIT(uint64_t[3], struct known_site),
        .copies = AT_COPIES_INIT,
    };
}

static void recorder_deinit(struct recorder *recorder)
{
    at_map_deinit(&recorder->copies);
    at_map_for_each (struct thread, thread, &recorder->threads)
        at_vector_deinit(&thread->digest.sections);
    at_map_deinit(&recorder->threads);
    at_map_deinit(&recorder->known);
}

/* A kernel never takes the same path twice, so the level below it is the one to compare. */
static struct thread *choose_thread(const struct at_map *threads)
{
    struct thread *best = NULL;
    at_map_for_each (struct thread, thread, threads) {
        uint32_t el = (uint32_t)thread->key.el;
        if (thread->digest.length &&
            (!best || el < (uint32_t)best->key.el ||
             (el == (uint32_t)best->key.el && thread->digest.length > best->digest.length)))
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
            at_error_create("%s: %s samples single operations, so it has no path to compare", name,
                            session->source->title),
            "record with `perf record -e cs_etm//u`");
    AT_AUTO(recorder_deinit) struct recorder recorder;
    recorder_init(&recorder, divergence, session);
    AT_AUTO(at_pass_account_deinit) struct at_pass_account account = {0};
    AT_TRY(at_session_walk(session, follow, &recorder, &account));
    struct at_path *path = &divergence->paths[side];
    AT_TRY(at_health_add(&path->health, session, &account, AT_CONCERN_SAMPLES, false));
    struct thread *thread = choose_thread(&recorder.threads);
    if (!thread)
        return at_error_with_hint(at_error_create("%s: no path could be followed", name),
                                  "run `armtrace info` to see which code or trace is missing");
    path->capture = at_strings_intern(&divergence->strings, name, strlen(name));
    path->comm = thread->comm
                     ? at_strings_intern(&divergence->strings, thread->comm, strlen(thread->comm))
                     : NULL;
    AT_TRY_ALLOC(path->capture && (path->comm || !thread->comm));
    path->thread = thread->key;
    path->digest = thread->digest;
    thread->digest = (struct at_path_digest){0};
    return NULL;
}

bool at_divergence_is_absent(const struct at_divergence *divergence)
{
    const struct at_path_digest *old = &divergence->paths[AT_OLD].digest;
    const struct at_path_digest *new = &divergence->paths[AT_NEW].digest;
    return old->length == new->length && old->hash == new->hash;
}

static uint64_t count_equal_sections(const struct at_divergence *divergence)
{
    const struct at_path_digest *old = &divergence->paths[AT_OLD].digest;
    const struct at_path_digest *new = &divergence->paths[AT_NEW].digest;
    size_t shorter = AT_MIN(old->sections.count, new->sections.count), count = 0;
    while (count < shorter && old->sections.items[count] == new->sections.items[count])
        count++;
    return count;
}

struct at_error *at_divergence_locate(struct at_divergence *divergence, enum at_side side,
                                      struct at_session *session)
{
    if (at_divergence_is_absent(divergence))
        return NULL;
    uint64_t equal = count_equal_sections(divergence);
    divergence->first_step = equal ? equal * SECTION_STEPS - 1 : 0;
    AT_AUTO(recorder_deinit) struct recorder recorder;
    recorder_init(&recorder, divergence, session);
    recorder.path = &divergence->paths[side];
    struct at_error *error = at_session_walk(session, follow, &recorder, NULL);
    if (!recorder.has_excerpt)
        return error;
    at_error_destroy(error);
    return NULL;
}

struct at_error *at_divergence_follow_calls(const struct at_divergence *divergence, uint32_t step,
                                            at_path_steps *calls)
{
    enum at_kind kind = step & 1 ? at_divergence_names(divergence, step)->kind : AT_KIND_NONE;
    if (kind == AT_KIND_CALL || kind == AT_KIND_INDIRECT_CALL)
        AT_TRY_ALLOC(at_vector_push(calls, step));
    else if (kind == AT_KIND_RETURN && calls->count)
        calls->count--;
    return NULL;
}

void at_divergence_init(struct at_divergence *divergence)
{
    *divergence =
        (struct at_divergence){.sites = AT_MAP_INIT(struct at_path_site_key, struct at_path_site)};
}

void at_divergence_deinit(struct at_divergence *divergence)
{
    for (enum at_side side = 0; side < AT_SIDES; side++) {
        at_vector_deinit(&divergence->paths[side].digest.sections);
        at_vector_deinit(&divergence->paths[side].excerpt);
        at_vector_deinit(&divergence->paths[side].calls);
        at_health_deinit(&divergence->paths[side].health);
    }
    at_map_deinit(&divergence->sites);
    at_strings_deinit(&divergence->strings);
}
