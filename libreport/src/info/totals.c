#include "info/totals.h"

#include "sample/profile.h"

enum {
    MOST_THREADS_IN_ONE_PASS = 256
};

static uint64_t samples_of(const struct at_session *session, const struct at_cell *cell)
{
    bool exact = at_session_gives(session, AT_GIVES_EXACT_COUNTS);
    return exact ? cell->counts.ranges : at_counts_records(&cell->counts);
}

static struct at_error *add_places(struct at_info_totals *totals, struct at_session *session,
                                   const struct at_profile *profile)
{
    at_vector_for_each (cell, &profile->cells) {
        struct at_site site;
        AT_TRY(at_session_site(session, cell->place, AT_DETAIL_FUNCTION, &site));
        totals->samples += samples_of(session, cell);
        totals->symbolised += site.function ? samples_of(session, cell) : 0;
    }
    return NULL;
}

static struct at_error *add_processes(struct at_map *processes, const struct at_session *session,
                                      const struct at_profile *profile)
{
    at_vector_for_each (cell, &profile->cells) {
        int64_t pid = profile->groups.items[cell->group].who.pid;
        struct at_process *process = at_map_get(processes, &pid);
        AT_TRY_ALLOC(process);
        process->samples += samples_of(session, cell);
    }
    return NULL;
}

/*
 * Counting by process and by function at once can take a cell for each pair of them. With many
 * threads the processes therefore get a pass of their own, unless it would have to follow a path.
 */
static struct at_error *count_samples(struct at_info_totals *totals, struct at_session *session,
                                      struct at_map *processes)
{
    const int32_t *tids;
    size_t threads = at_history_thread_ids(session->capture->history, &tids);
    bool apart = threads > MOST_THREADS_IN_ONE_PASS && !at_session_gives(session, AT_GIVES_PATH);
    struct at_profile_request request = {
        .splits = apart ? 0 : AT_DIM(PID), .all_records = true, .by_function = true};
    AT_AUTO(at_profile_deinit) struct at_profile profile = {0};
    AT_TRY(at_profile_init(&profile, session, &request, &totals->account));
    AT_TRY(add_places(totals, session, &profile));
    if (apart) {
        at_profile_deinit(&profile);
        request = (struct at_profile_request){
            .splits = AT_DIM(PID), .all_records = true, .placeless = true};
        AT_TRY(at_profile_init(&profile, session, &request, NULL));
    }
    return add_processes(processes, session, &profile);
}

static struct at_error *count_threads(const struct at_history *history, struct at_map *processes)
{
    const int32_t *tids;
    for (size_t i = 0, count = at_history_thread_ids(history, &tids); i < count; i++) {
        int64_t pid = at_history_thread(history, tids[i], AT_TIME_UNKNOWN).pid;
        struct at_process *process = at_map_get(processes, &pid);
        AT_TRY_ALLOC(process);
        process->threads++;
    }
    return NULL;
}

static int compare_processes(const void *left, const void *right)
{
    const struct at_process *a = left, *b = right;
    return AT_COMPARE(b->samples, a->samples) ?: AT_COMPARE(a->pid, b->pid);
}

struct at_error *at_info_totals_init(struct at_info_totals *totals, struct at_session *session,
                                     struct at_health *health)
{
    *totals = (struct at_info_totals){0};
    AT_AUTO(at_map_deinit) struct at_map processes = AT_MAP_INIT(int64_t, struct at_process);
    AT_TRY(count_samples(totals, session, &processes));
    AT_TRY(count_threads(session->capture->history, &processes));
    at_map_for_each (const struct at_process, process, &processes)
        AT_TRY_ALLOC(at_vector_push(&totals->processes, *process));
    at_vector_sort(&totals->processes, compare_processes);
    return at_health_add(health, session, &totals->account, AT_CONCERN_RATES, false);
}

void at_info_totals_deinit(struct at_info_totals *totals)
{
    at_vector_deinit(&totals->processes);
    at_pass_account_deinit(&totals->account);
}
