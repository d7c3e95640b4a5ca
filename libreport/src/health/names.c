#include "report/names.h"

#include "sample/qualifiers.h"
#include "support/short_names.h"

void at_names_deinit(struct at_names *names)
{
    at_vector_deinit(&names->list);
    at_arena_deinit(&names->arena);
}

struct at_error *at_names_want(struct at_names *names, const struct at_filter *filter)
{
    names->list.count = 0;
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        at_vector_for_each (term, &filter->terms[dimension]) {
            struct at_sought_name sought = {dimension, .nearest.word = term->name};
            AT_TRY_ALLOC(!term->name || at_vector_push(&names->list, sought));
        }
    }
    return NULL;
}

static bool is_lacking(const struct at_names *names, enum at_dimension dimension)
{
    at_vector_for_each (sought, &names->list) {
        if (sought->dimension == dimension && !sought->found)
            return true;
    }
    return false;
}

static void offer_exactly(struct at_names *names, enum at_dimension dimension, const char *name)
{
    at_vector_for_each (sought, &names->list) {
        if (sought->dimension == dimension && strcmp(sought->nearest.word, name) == 0)
            sought->found = true;
    }
}

/* Whether a word would select a function, were it not for its qualifier or the scopes it lacks. */
static bool is_all_but_named(const char *word, const char *name)
{
    size_t own = strcspn(word, "<( ");
    if (!memmem(name, strlen(name), word, own))
        return false;
    AT_AUTO(at_buffer_deinit) struct at_buffer scoped = {0};
    at_buffer_printf(&scoped, "*::%s", word);
    return at_name_qualifier(word, name) || at_name_qualifier(at_buffer_string(&scoped), name);
}

/* Such a function is nearer than any misspelling, and of several, the shortest is nearest. */
static void offer_function(struct at_nearest *nearest, const char *name)
{
    bool is_better = !nearest->best || nearest->distance || strlen(name) < strlen(nearest->best);
    if (is_better && is_all_but_named(nearest->word, name)) {
        nearest->best = name;
        nearest->distance = 0;
    }
}

void at_names_offer(struct at_names *names, enum at_dimension dimension, const char *name)
{
    if (!name)
        return;
    if (dimension == AT_DIM_DSO && at_basename(name) != name)
        at_names_offer(names, dimension, at_basename(name));
    at_vector_for_each (sought, &names->list) {
        if (sought->dimension != dimension || sought->found)
            continue;
        sought->found = at_term_matches(dimension, sought->nearest.word, name);
        const char *before = sought->nearest.best;
        at_nearest_offer(&sought->nearest, name);
        if (dimension == AT_DIM_SYMBOL)
            offer_function(&sought->nearest, name);
        /* The suggestion outlives the capture. Without memory for it, there is none. */
        if (sought->nearest.best != before)
            sought->nearest.best = at_arena_string(&names->arena, name, strlen(name));
    }
}

/* A thread has a new name after each exec, and whenever it asks for one. */
static void search_thread(struct at_names *names, const struct at_history *history, int32_t tid)
{
    for (uint64_t time = 0; time < AT_TIME_UNKNOWN;) {
        struct at_thread thread = at_history_thread(history, tid, time);
        at_names_offer(names, AT_DIM_COMM, thread.comm);
        time = AT_MAX(thread.times.end, time + 1);
    }
}

static void search_threads(struct at_names *names, const struct at_history *history)
{
    const int32_t idle = 0, *tids;
    size_t count = at_history_thread_ids(history, &tids);
    search_thread(names, history, idle);
    for (size_t i = 0; i < count && is_lacking(names, AT_DIM_COMM); i++)
        search_thread(names, history, tids[i]);
}

static void search_function(struct at_names *names, struct at_image *image,
                            const struct at_symbol *function)
{
    at_vector_for_each (sought, &names->list) {
        if (sought->dimension == AT_DIM_SYMBOL && !sought->found)
            sought->found = at_function_is_named(image, function, sought->nearest.word);
    }
    at_names_offer(names, AT_DIM_SYMBOL, function->name);
}

/* Demangling is slow, so it is left until the names in the file have been tried. */
static void search_image(struct at_names *names, struct at_image *image)
{
    size_t count = at_image_function_count(image);
    for (size_t i = 0; i < count; i++)
        offer_exactly(names, AT_DIM_SYMBOL, at_image_linkage_name_at(image, i));
    for (size_t i = 0; i < count && is_lacking(names, AT_DIM_SYMBOL); i++)
        search_function(names, image, at_image_function_at(image, i));
}

static void search_images(struct at_names *names, const struct at_session *session, bool consulted)
{
    at_vector_for_each (binary, &session->binaries) {
        if (binary->image && binary->consulted == consulted && is_lacking(names, AT_DIM_SYMBOL))
            search_image(names, binary->image);
    }
}

void at_names_search(struct at_names *names, const struct at_session *session)
{
    names->searched = true;
    search_threads(names, session->capture->history);
    at_vector_for_each (binary, &session->binaries)
        at_names_offer(names, AT_DIM_DSO, binary->path);
    /* A binary without samples is opened only if no other has the name. */
    search_images(names, session, true);
    search_images(names, session, false);
}

static void warn_of(const struct at_sought_name *sought, struct at_warnings *warnings)
{
    static const char *const subjects[AT_DIMENSIONS] = {
        [AT_DIM_DSO] = "binary", [AT_DIM_SYMBOL] = "known function", [AT_DIM_COMM] = "thread"};
    const struct at_dimension_info *info = &at_dimensions[sought->dimension];
    AT_AUTO(at_buffer_deinit) struct at_buffer hint = {0};
    if (sought->nearest.best)
        at_buffer_printf(&hint, "did you mean '%s'?", sought->nearest.best);
    else
        at_buffer_printf(&hint, "`armtrace stats --by %s` lists the names in the capture",
                         info->word);
    at_warn(warnings, "unknown-name", at_buffer_string(&hint), "--%s: no %s is named '%s'",
            info->filter, subjects[sought->dimension], sought->nearest.word);
    warnings->failed |= hint.failed;
}

const char *at_names_warn(const struct at_names *names, struct at_warnings *warnings)
{
    const char *first = NULL;
    at_vector_for_each (sought, &names->list) {
        if (sought->found || !names->searched)
            continue;
        warn_of(sought, warnings);
        first = first ?: sought->nearest.word;
    }
    return first;
}
