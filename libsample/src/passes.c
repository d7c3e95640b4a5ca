/* The passes over a session's trace, each handed to its source. */
#include "core/fold.h"
#include "core/source.h"

struct at_error *at_session_check(struct at_session *session, struct at_pass_account *ret_account)
{
    if (!session->source->ops->check) {
        AT_AUTO(at_profile_deinit) struct at_profile profile;
        return at_profile_init(&profile, session, &(struct at_profile_request){0}, ret_account);
    }
    AT_AUTO(at_pass_deinit) struct at_pass pass;
    AT_TRY(at_pass_init(&pass, session, ret_account));
    return session->source->ops->check(&pass);
}

struct at_error *at_session_stream(struct at_session *session,
                                   const struct at_stream_request *request,
                                   const struct at_sample_sink *sink,
                                   struct at_pass_account *ret_account)
{
    const struct at_filter *filter = session->options.filter;
    struct at_stream_request wanted = *request;
    if (at_filter_has_code(filter))
        wanted.detail = AT_MAX(wanted.detail, AT_DETAIL_FUNCTION);
    AT_AUTO(at_pass_deinit) struct at_pass pass;
    AT_TRY(at_pass_init(&pass, session, ret_account));
    return session->source->ops->stream(&pass, &wanted, sink);
}

static struct at_error *visit_accesses(struct at_session *session, enum at_detail detail,
                                       bool all_code, at_access_fn *add, void *context,
                                       struct at_pass_account *ret_account)
{
    if (!at_session_gives(session, AT_GIVES_MEMORY))
        return at_error_with_hint(at_error_create("%s: %s has no loads or stores",
                                                  session->capture->name, session->source->title),
                                  "record SPE, with `perf record -d -e arm_spe/jitter=1/ -c 4096`");
    AT_AUTO(at_pass_deinit) struct at_pass pass;
    AT_TRY(at_pass_init(&pass, session, ret_account));
    return session->source->ops->accesses(&pass, detail, all_code, add, context);
}

struct at_error *at_session_accesses(struct at_session *session, enum at_detail detail,
                                     at_access_fn *add, void *context,
                                     struct at_pass_account *ret_account)
{
    return visit_accesses(session, detail, false, add, context, ret_account);
}

struct at_error *at_session_accesses_of_all_code(struct at_session *session, enum at_detail detail,
                                                 at_access_fn *add, void *context,
                                                 struct at_pass_account *ret_account)
{
    return visit_accesses(session, detail, true, add, context, ret_account);
}

struct at_error *at_session_list_packets(struct at_session *session,
                                         const struct at_packet_sink *sink,
                                         struct at_pass_account *ret_account)
{
    AT_AUTO(at_pass_deinit) struct at_pass pass;
    AT_TRY(at_pass_init(&pass, session, ret_account));
    return session->source->ops->list_packets(&pass, sink);
}

struct at_error *at_session_verify(struct at_session *session, struct at_verification *ret)
{
    *ret = (struct at_verification){0};
    AT_AUTO(at_pass_deinit) struct at_pass pass;
    AT_TRY(at_pass_init(&pass, session, NULL));
    return session->source->ops->verify(&pass, ret);
}

static void account_binaries(struct at_pass *pass, const struct at_tally *tally,
                             const struct at_profile *profile)
{
    struct at_binary_account *binaries = pass->account.binaries.items;
    at_map_for_each (const struct at_tally_dead_ends, entry, &tally->dead_ends) {
        if (entry->binary != AT_NO_BINARY)
            binaries[entry->binary].dead_ends += entry->count;
    }
    at_vector_for_each (cell, &profile->cells) {
        if (cell->place.binary != AT_NO_BINARY)
            binaries[cell->place.binary].samples +=
                cell->counts.ranges ?: at_counts_records(&cell->counts);
    }
    at_vector_for_each (cell, &profile->operations) {
        if (cell->place.binary != AT_NO_BINARY)
            binaries[cell->place.binary].samples += cell->measures->of[AT_OPERATIONS];
    }
    at_vector_for_each (cell, &profile->accesses) {
        if (cell->place.binary != AT_NO_BINARY)
            binaries[cell->place.binary].samples += cell->counts->loads + cell->counts->stores;
    }
}

static struct at_error *fill_profile(struct at_profile *profile, struct at_pass *pass,
                                     struct at_tally *tallies)
{
    const struct at_session *session = pass->session;
    AT_TRY(session->source->ops->profile(pass, tallies));
    for (unsigned i = 1; i < session->options.threads; i++) {
        AT_TRY(at_tally_merge(&tallies[0], &tallies[i]));
        at_tally_deinit(&tallies[i]);
    }
    AT_TRY(at_tally_fold_ranges(&tallies[0], session));
    AT_TRY(at_tally_export(&tallies[0], profile));
    account_binaries(pass, &tallies[0], profile);
    return NULL;
}

struct at_error *at_profile_init(struct at_profile *profile, struct at_session *session,
                                 const struct at_profile_request *request,
                                 struct at_pass_account *ret_account)
{
    *profile = (struct at_profile){0};
    AT_AUTO(at_pass_deinit) struct at_pass pass;
    AT_TRY(at_pass_init(&pass, session, ret_account));
    struct at_profile_request wanted = *request;
    wanted.splits = at_dimensions_of_scope(request->splits, AT_OF_CONTEXT);
    if (at_filter_has(session->options.filter, AT_DIM_ADDRESS))
        wanted.by_function = false;
    unsigned threads = session->options.threads;
    AT_AUTO_FREE struct at_tally *tallies =
        aligned_alloc(_Alignof(struct at_tally), threads * sizeof(*tallies));
    AT_TRY_ALLOC(tallies);
    for (unsigned i = 0; i < threads; i++)
        at_tally_init(&tallies[i], &wanted);
    struct at_error *error = fill_profile(profile, &pass, tallies);
    for (unsigned i = 0; i < threads; i++)
        at_tally_deinit(&tallies[i]);
    return error;
}

void at_profile_deinit(struct at_profile *profile)
{
    at_vector_deinit(&profile->cells);
    at_vector_deinit(&profile->operations);
    at_vector_deinit(&profile->accesses);
    at_vector_deinit(&profile->groups);
    at_map_deinit(&profile->measures);
    at_map_deinit(&profile->access_counts);
    free(AT_TAKE(profile->latencies));
}
