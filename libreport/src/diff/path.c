/*
 * Recording the path of one thread. A first pass keeps a digest of every thread's. A second keeps
 * the steps of the first section in which the digests of the two sides differ. A third finds
 * the calls that are open where the paths part.
 */
#include "report/divergence.h"
#include "sample/walk.h"
#include "support/text.h"

enum {
    SECTION_STEPS = 1 << 18,
    LONGEST_INSTRUCTION = 4, /* bytes */
};

struct thread {
    struct at_path_thread key;
    const char *comm;
    struct at_path_digest digest;
    uint64_t resume; /* of the interrupt that it is in */
    uint64_t depth;
    bool jumped;      /* its last step was an indirect jump */
    uint64_t landing; /* where that led; 0 until it is known */

    /* Whether its ranges follow one another. */
    const struct at_unit *unit; /* of its last range; NULL before the first */
    uint64_t next;              /* where that range led; 0 if unknown */
    uint64_t handler;           /* of the exception that it has taken since, if that is traced */
    bool took_exception, was_unseen; /* since that range */
    bool is_broken;                  /* since its last step */
    bool is_unordered;
    uint64_t first_piece; /* plus one; 0 while it is in that piece */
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
    bool wants_calls;     /* in place of the excerpt */
    bool is_done;         /* so the pass was stopped */
};

static struct at_error *name_branch(struct recorder *recorder, struct at_place place,
                                    enum at_kind kind, struct at_site *ret_site,
                                    struct at_key *ret_names)
{
    AT_TRY(at_session_site(recorder->session, place, AT_DETAIL_LINE, ret_site));
    *ret_names = AT_UNKNOWN_KEY;
    at_site_fill_key(ret_site, ret_names);
    AT_TRY_ALLOC(at_key_intern(ret_names, &recorder->divergence->strings, &recorder->copies));
    ret_names->kind = kind;
    return NULL;
}

static struct at_error *add_site(struct recorder *recorder, const struct at_step *step,
                                 struct at_place last, uint64_t run_up, uint64_t *ret)
{
    struct at_divergence *divergence = recorder->divergence;
    struct at_site site;
    struct at_key names;
    AT_TRY(name_branch(recorder, last, step->kind, &site, &names));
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

/* Notes what came between two of the thread's ranges. */
static void note_event(struct thread *thread, const struct at_step *step)
{
    bool is_exception = step->kind == AT_KIND_EXCEPTION;
    bool begins = step->flags & AT_FLAG_TRACE_BEGIN;
    if (!thread->unit || (!is_exception && !begins))
        return;
    thread->first_piece = thread->first_piece ?: thread->digest.length + 1;
    thread->was_unseen |= begins;
    thread->took_exception |= is_exception;
    if (is_exception)
        thread->handler = step->target;
}

/* The trace may only leave a thread at an exception, and must find it again where it stopped. */
static bool goes_on_at(const struct thread *thread, uint64_t address)
{
    if (thread->was_unseen && !thread->took_exception)
        return false;
    if (!thread->next)
        return !thread->was_unseen;
    /* A system call that was interrupted runs again. */
    if (thread->took_exception)
        return thread->next - address <= LONGEST_INSTRUCTION || address == thread->handler;
    return address == thread->next;
}

/* A thread's own buffer has its pieces in order, whichever CPU each came from. */
static bool has_order_across_cpus(const struct at_step *step)
{
    bool is_own_buffer = step->stream->cpu == AT_NONE && step->stream->tid != AT_NONE;
    return is_own_buffer || at_unit_has_timestamps(&step->unit->config);
}

static void note_range(struct thread *thread, const struct at_step *step)
{
    if (thread->unit) {
        thread->is_broken |= !goes_on_at(thread, step->ip);
        thread->is_unordered |= step->unit != thread->unit && !has_order_across_cpus(step);
    }
    thread->unit = step->unit;
    thread->next = step->kind && step->range.taken ? step->target : step->ip + step->range.size;
    thread->handler = 0;
    thread->took_exception = thread->was_unseen = false;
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
        return NULL;
    AT_TRY_ALLOC(at_vector_push(&path->excerpt, step));
    recorder->is_done = path->excerpt.count == SECTION_STEPS + 2;
    return recorder->is_done ? at_error_create("the excerpt is complete") : NULL;
}

/* AT_KIND_NONE for a call that was made before the trace began. */
static enum at_kind kind_of_call(const struct recorder *recorder, const struct at_caller *caller)
{
    if (caller->exception)
        return AT_KIND_EXCEPTION;
    at_map_for_each (const struct known_site, known, &recorder->known) {
        if (known->offset == caller->place.offset && known->binary == caller->place.binary)
            return at_divergence_names(recorder->divergence,
                                       (uint32_t)(known->index - 1) * AT_STEP_SITE)
                ->kind;
    }
    return AT_KIND_NONE;
}

static struct at_error *keep_calls(struct recorder *recorder, uint64_t index,
                                   const struct at_step *step)
{
    struct at_divergence *divergence = recorder->divergence;
    if (index < divergence->first_step + divergence->step)
        return NULL;
    for (size_t i = 0; i < step->caller_count; i++) {
        /* Of a call that only its return shows, the place is somewhere within the instruction. */
        struct at_place place = step->callers[i].place;
        if (step->range.isa == AT_ISA_A64)
            place.offset -= place.offset % LONGEST_INSTRUCTION;
        struct at_site site;
        struct at_key names;
        AT_TRY(
            name_branch(recorder, place, kind_of_call(recorder, &step->callers[i]), &site, &names));
        AT_TRY_ALLOC(at_vector_push(&divergence->calls, names));
    }
    divergence->has_more_calls = step->has_more_callers;
    recorder->is_done = true;
    return at_error_create("the calls are found");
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
    if (!step->is_range)
        note_event(thread, step);
    if (is_interrupted(thread, step) || !step->is_range)
        return NULL;
    note_range(thread, step);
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
    uint32_t number = (uint32_t)(known->index - 1) * AT_STEP_SITE;
    number |= step->range.taken ? AT_STEP_TAKEN : 0;
    number |= thread->is_broken ? AT_STEP_AFTER_BREAK : 0;
    thread->is_broken = false;
    if (recorder->wants_calls)
        return keep_calls(recorder, thread->digest.length++, step);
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
    path->is_unordered = thread->is_unordered;
    path->first_piece = thread->first_piece ? thread->first_piece - 1 : thread->digest.length;
    if (path->is_unordered)
        at_warn(&path->health.warnings, "unordered-thread",
                "record with `perf record -e cs_etm/timestamp/u` or `--per-thread`, or keep the "
                "program on one CPU",
                "thread %d ran on several CPUs and the trace has no timestamps, so the order of "
                "its path is unknown",
                thread->key.tid);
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

/* Follows the recorder's one path until it has what it wants. */
static struct at_error *revisit(struct recorder *recorder)
{
    unsigned callers = recorder->wants_calls ? AT_LARGEST_STACK : 0;
    struct at_error *error =
        at_session_walk_calls(recorder->session, callers, follow, recorder, NULL);
    if (!recorder->is_done)
        return error;
    at_error_destroy(error);
    return NULL;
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
    return revisit(&recorder);
}

/*
 * Pieces in a wrong order can still seem to join, as in a loop. So only a path's first piece
 * counts, and only if the other path shows that it is the first.
 */
static bool could_be_disorder(const struct at_divergence *divergence, uint64_t equal_steps)
{
    const struct at_path *paths = divergence->paths;
    if (paths[AT_OLD].is_unordered && paths[AT_NEW].is_unordered)
        return true;
    const struct at_path *path = &paths[paths[AT_OLD].is_unordered ? AT_OLD : AT_NEW];
    return path->is_unordered && (!equal_steps || equal_steps >= path->first_piece);
}

static void find_parting(struct at_divergence *divergence)
{
    const struct at_path *paths = divergence->paths;
    const uint32_t *old = paths[AT_OLD].excerpt.items, *new = paths[AT_NEW].excerpt.items;
    size_t shorter = AT_MIN(paths[AT_OLD].excerpt.count, paths[AT_NEW].excerpt.count), at = 0;
    while (at < shorter && old[at] == new[at])
        at++;
    divergence->step = at;
    /* A path that lost some trace may have lost its start. */
    bool is_lossy = paths[AT_OLD].health.lossy || paths[AT_NEW].health.lossy;
    if (could_be_disorder(divergence, divergence->first_step + at)) {
        divergence->parting = AT_PARTING_UNORDERED;
    } else if (at == shorter) {
        divergence->parting = AT_PARTING_ONE_ENDS;
        divergence->step -= at > 0;
    } else if ((old[at] ^ new[at]) == AT_STEP_TAKEN) {
        divergence->parting = AT_PARTING_AT_BRANCH;
    } else if ((old[at] | new[at]) & AT_STEP_AFTER_BREAK || (!at && is_lossy)) {
        divergence->parting = AT_PARTING_BROKEN;
    } else {
        /* The branch before led to two places. */
        divergence->parting = at ? AT_PARTING_AT_BRANCH : AT_PARTING_FROM_START;
        divergence->step -= at > 0;
    }
}

struct at_error *at_divergence_conclude(struct at_divergence *divergence, struct at_session *old)
{
    if (at_divergence_is_absent(divergence))
        return NULL;
    find_parting(divergence);
    if (divergence->parting != AT_PARTING_AT_BRANCH && divergence->parting != AT_PARTING_ONE_ENDS)
        return NULL;
    AT_AUTO(recorder_deinit) struct recorder recorder;
    recorder_init(&recorder, divergence, old);
    recorder.path = &divergence->paths[AT_OLD];
    recorder.wants_calls = true;
    return revisit(&recorder);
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
        at_health_deinit(&divergence->paths[side].health);
    }
    at_vector_deinit(&divergence->calls);
    at_map_deinit(&divergence->sites);
    at_strings_deinit(&divergence->strings);
}
