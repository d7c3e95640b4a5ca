/* Which binary a profile is for. */
#include <inttypes.h>

#include "export/flow.h"
#include "support/text.h"

enum {
    DOMINANT_PERCENT = 80,
    MOST_LISTED = 8,
};

struct candidate {
    struct at_image *image;
    uint32_t binary;
    uint64_t branches;
};

typedef AT_VECTOR(struct candidate) candidate_list;

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return AT_COMPARE(b->branches, a->branches) ?: AT_COMPARE(a->binary, b->binary);
}

/* The busiest first. */
static struct at_error *find_candidates(const struct at_session *session,
                                        const struct at_map *links, candidate_list *ret)
{
    AT_AUTO(at_map_deinit) struct at_map images = AT_MAP_INIT(struct at_image *, struct candidate);
    at_map_for_each (struct at_link, link, links) {
        uint32_t binary = link->key.from_binary;
        uint64_t key = (uintptr_t)at_session_image(session, binary);
        if (link->key.type > AT_LINK_NOT_TAKEN || !key)
            continue;
        struct candidate *candidate = at_map_get(&images, &key);
        AT_TRY_ALLOC(candidate);
        candidate->binary = binary;
        candidate->branches += link->count;
    }
    at_map_for_each (struct candidate, candidate, &images)
        AT_TRY_ALLOC(at_vector_push(ret, *candidate));
    at_vector_sort(ret, compare_candidates);
    return NULL;
}

static struct at_error *ask_which(const struct at_session *session, const char *problem,
                                  const candidate_list *candidates)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer list = {0};
    for (size_t i = 0; i < AT_MIN(candidates->count, MOST_LISTED); i++) {
        const struct candidate *candidate = &candidates->items[i];
        at_buffer_printf(&list, "%s%s (%" PRIu64 ")", i ? ", " : "",
                         session->binaries.items[candidate->binary].path, candidate->branches);
    }
    if (candidates->count > MOST_LISTED)
        at_buffer_printf(&list, ", and %zu more", candidates->count - MOST_LISTED);
    return at_error_with_hint(at_error_create("%s: %s", session->capture->name, problem),
                              "name one with --dso. These have branches: %s",
                              at_buffer_string(&list));
}

static struct at_error *choose_named(const struct at_exporter *exporter,
                                     const candidate_list *candidates, uint32_t *ret)
{
    const struct at_session *session = exporter->session;
    const char *found = NULL;
    at_vector_for_each (candidate, candidates) {
        const char *path = session->binaries.items[candidate->binary].path;
        if (!at_filter_keeps_name(exporter->request->code, AT_DIM_DSO, path, at_basename(path)))
            continue;
        if (found && strcmp(found, path) == 0)
            return at_error_with_hint(
                at_error_create("%s: several builds of %s ran", session->capture->name, path),
                "select one build with --pid or --time");
        if (found)
            return ask_which(session, "a profile is for one binary, and --dso matches several",
                             candidates);
        found = path;
        *ret = candidate->binary;
    }
    return found ? NULL
                 : ask_which(session, "the export would be empty: no branch is in that binary",
                             candidates);
}

static struct at_error *choose_dominant(const struct at_exporter *exporter,
                                        const candidate_list *candidates, uint32_t *ret)
{
    uint64_t total = 0;
    at_vector_for_each (candidate, candidates)
        total += candidate->branches;
    uint64_t percent = candidates->items[0].branches * 100 / AT_MAX(total, 1);
    if (percent < DOMINANT_PERCENT)
        return ask_which(exporter->session,
                         "a profile is for one binary, and no single binary has enough of the "
                         "branches to be the default",
                         candidates);
    *ret = candidates->items[0].binary;
    at_warn(exporter->notes, "chosen-binary", "to choose a binary yourself, give --dso",
            "the profile is for %s, which has %" PRIu64 "%% of the branches in known binaries",
            exporter->session->binaries.items[*ret].path, percent);
    return NULL;
}

struct at_error *at_flow_choose_binary(struct at_exporter *exporter, const struct at_map *links,
                                       uint32_t *ret)
{
    AT_AUTO(at_vector_deinit) candidate_list candidates = {0};
    AT_TRY(find_candidates(exporter->session, links, &candidates));
    if (!candidates.count)
        return at_exporter_empty(exporter,
                                 "no branch is in a known binary; give the binary with --elf");
    return at_filter_has(exporter->request->code, AT_DIM_DSO)
               ? choose_named(exporter, &candidates, ret)
               : choose_dominant(exporter, &candidates, ret);
}
