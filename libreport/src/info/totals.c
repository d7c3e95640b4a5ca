#include "info/totals.h"

#include "sample/profile.h"

static struct at_error *count_samples(struct at_info_totals *totals, struct at_session *session,
                                      struct at_map *processes)
{
    struct at_profile_request request = {.splits = AT_DIM(PID), .all_records = true};
    AT_AUTO(at_profile_deinit) struct at_profile profile = {0};
    AT_TRY(at_profile_init(&profile, session, &request, &totals->account));
    bool sampled = !at_session_gives(session, AT_GIVES_EXACT_COUNTS);
    at_vector_for_each (cell, &profile.cells) {
        struct at_site site;
        AT_TRY(at_session_site(session, cell->place, AT_DETAIL_FUNCTION, &site));
        int64_t pid = profile.groups.items[cell->group].who.pid;
        struct at_process *process = at_map_get(processes, &pid);
        AT_TRY_ALLOC(process);
        uint64_t samples = sampled ? at_counts_records(&cell->counts) : cell->counts.ranges;
        process->samples += samples;
        totals->samples += samples;
        totals->symbolised += site.function ? samples : 0;
    }
    return NULL;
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
