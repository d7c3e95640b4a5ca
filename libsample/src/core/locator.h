/*
 * One worker's way from a run-time address to a place and its site. It keeps the history's answers
 * for as long as they hold, so that the usual sample costs no search and no lock.
 */
#pragma once

#include "core/mapping.h"
#include "core/pass.h"
#include "sample/stream.h"

enum {
    AT_REGION_SHIFT = 16,
    AT_REGION_SLOTS = 2048,
};

struct at_region {
    struct at_mapping mapping;
    int32_t pid;
};

struct at_locator {
    struct at_session *session;
    struct at_pass *pass;
    struct at_map sites;
    struct at_region regions[AT_REGION_SLOTS];
};

void at_locator_init(struct at_locator *locator, struct at_pass *pass);

/* Adds what was seen of each binary to the pass's account. */
void at_locator_deinit(struct at_locator *locator);

AT_INLINE const struct at_mapping *at_locator_mapping(struct at_locator *locator, int32_t pid,
                                                      uint64_t address, uint64_t time)
{
    size_t slot = at_hash_mix((uint64_t)pid << 32, address >> AT_REGION_SHIFT) % AT_REGION_SLOTS;
    struct at_region *region = &locator->regions[slot];
    if (AT_UNLIKELY(region->pid != pid || !at_window_holds(region->mapping.addresses, address) ||
                    !at_window_holds(region->mapping.times, time)))
        *region = (struct at_region){at_session_mapping(locator->session, pid, address, time), pid};
    return &region->mapping;
}

AT_INLINE struct at_place at_locator_place(struct at_locator *locator, int32_t pid,
                                           uint64_t address, uint64_t time)
{
    const struct at_mapping *mapping = at_locator_mapping(locator, pid, address, time);
    return (struct at_place){address - mapping->bias, mapping->module};
}

/* Each place is symbolised once, whichever worker meets it first. */
AT_MUST_USE struct at_error *at_locator_site(struct at_locator *locator, struct at_place place,
                                             enum at_detail detail, const struct at_site **ret);

/*
 * Gives a sample the sites that were asked for, its true kind and its note, and counts it in its
 * binary. It leaves `site` NULL if the filters on code drop the sample.
 */
AT_MUST_USE struct at_error *at_locator_symbolise(struct at_locator *locator,
                                                  const struct at_stream_request *request,
                                                  const struct at_sample_sink *sink,
                                                  unsigned worker, struct at_sample *sample);

/* An entry of the session's table of sites, or of a locator's. */
struct at_site_entry {
    struct at_site_key {
        uint64_t offset;
        uint64_t binary_and_detail;
    } key;
    const struct at_site *site;
    uint64_t samples;
    /* Copies, so that the usual sample touches nothing else. */
    const void *note;
    enum at_kind opcode;
    bool selected;
};

AT_INLINE struct at_site_key at_site_key_of(struct at_place place, enum at_detail detail)
{
    return (struct at_site_key){place.offset, (uint64_t)place.binary << 32 | detail};
}

/* Brings the entries of some samples' sites into the cache. */
AT_INLINE void at_locator_fetch(const struct at_locator *locator, const struct at_sample *samples,
                                size_t count, enum at_detail detail)
{
    for (size_t i = 0; i < count; i++) {
        struct at_site_key key = at_site_key_of(samples[i].place, detail);
        at_map_fetch_slot(&locator->sites, at_map_hash(&key));
    }
    for (size_t i = 0; i < count; i++) {
        struct at_site_key key = at_site_key_of(samples[i].place, detail);
        at_map_fetch_entry(&locator->sites, at_map_hash(&key));
    }
}
