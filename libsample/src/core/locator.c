#include "core/locator.h"

void at_locator_init(struct at_locator *locator, struct at_pass *pass)
{
    locator->session = pass->session;
    locator->pass = pass;
    locator->sites = AT_MAP_INIT(struct at_site_key, struct at_site_entry);
    memset(locator->regions, 0, sizeof(locator->regions));
}

void at_locator_deinit(struct at_locator *locator)
{
    struct at_session *session = locator->session;
    pthread_mutex_lock(&session->lock);
    at_map_for_each (struct at_site_entry, entry, &locator->sites) {
        uint64_t binary = entry->key.binary_and_detail >> 32;
        if (binary != AT_NO_BINARY)
            locator->pass->account.binaries.items[binary].samples += entry->samples;
    }
    pthread_mutex_unlock(&session->lock);
    at_map_deinit(&locator->sites);
}

/* Unless another worker got there first. NULL without memory. */
static const struct at_site *share_site(struct at_session *session, const struct at_site_key *key,
                                        const struct at_site *site)
{
    struct at_site_entry *entry = at_map_get(&session->sites, key);
    if (entry && !entry->site) {
        struct at_site *copy = at_arena_alloc(&session->arena, sizeof(*copy));
        entry->site = copy ? memcpy(copy, site, sizeof(*copy)) : NULL;
    }
    return entry ? entry->site : NULL;
}

static struct at_error *find_shared_site(struct at_session *session, const struct at_site_key *key,
                                         const struct at_site **ret)
{
    pthread_mutex_lock(&session->lock);
    const struct at_site_entry *entry = at_map_find(&session->sites, key);
    *ret = entry ? entry->site : NULL;
    pthread_mutex_unlock(&session->lock);
    if (*ret)
        return NULL;

    struct at_site site;
    struct at_place place = {key->offset, (uint32_t)(key->binary_and_detail >> 32)};
    AT_TRY(
        at_session_site(session, place, (enum at_detail)(uint32_t)key->binary_and_detail, &site));
    pthread_mutex_lock(&session->lock);
    *ret = share_site(session, key, &site);
    pthread_mutex_unlock(&session->lock);
    return *ret ? NULL : at_error_no_memory();
}

AT_INLINE struct at_error *find_entry(struct at_locator *locator, struct at_place place,
                                      enum at_detail detail, struct at_site_entry **ret)
{
    struct at_site_key key = at_site_key_of(place, detail);
    struct at_site_entry *entry = *ret = at_map_get(&locator->sites, &key);
    AT_TRY_ALLOC(entry);
    if (AT_UNLIKELY(!entry->site)) {
        AT_TRY(find_shared_site(locator->session, &key, &entry->site));
        entry->opcode = entry->site->opcode;
        entry->selected = entry->site->selected;
    }
    return NULL;
}

struct at_error *at_locator_site(struct at_locator *locator, struct at_place place,
                                 enum at_detail detail, const struct at_site **ret)
{
    struct at_site_entry *entry;
    AT_TRY(find_entry(locator, place, detail, &entry));
    *ret = entry->site;
    return NULL;
}

struct at_error *at_locator_symbolise(struct at_locator *locator,
                                      const struct at_stream_request *request,
                                      const struct at_sample_sink *sink, unsigned worker,
                                      struct at_sample *sample)
{
    if (request->target_sites && sample->has_target)
        AT_TRY(at_locator_site(locator, sample->target_place, AT_DETAIL_FUNCTION,
                               &sample->target_site));
    struct at_site_entry *entry;
    AT_TRY(find_entry(locator, sample->place, request->detail, &entry));
    entry->samples++;
    sample->site = entry->selected || request->keeps_all_code ? entry->site : NULL;
    if (sample->kind >= AT_KIND_INDIRECT_JUMP && !sample->unit)
        sample->kind = at_kind_refine(sample->kind, entry->opcode);
    if (AT_UNLIKELY(!entry->note) && sink->note_site && sample->site)
        AT_TRY(sink->note_site(sink->context, worker, sample, &entry->note));
    sample->note = entry->note;
    __builtin_prefetch(entry->note);
    __builtin_prefetch(entry->note ? (const char *)entry->note + 64 : NULL);
    return NULL;
}
