#include "annotate/excerpt.h"

#include "support/text.h"

static bool find_function(struct at_stats *stats, const struct at_key *key,
                          struct at_annotation *ret)
{
    const struct at_build *build = key->symbol ? at_builds_find(&stats->builds, key) : NULL;
    ret->binary.image = build ? build->image : NULL;
    ret->function = ret->binary.image ? at_image_function(ret->binary.image, key->address) : NULL;
    if (!ret->function)
        return false;
    ret->addresses =
        (struct at_window){ret->function->address, ret->function->address + ret->function->size};
    at_key_project(&ret->names, AT_BY_FUNCTION);
    return true;
}

/* A report knows a memory dump only by its name, and several dumps can come from one file. */
static struct at_code_point find_code(struct at_stats *stats, const struct at_session *session,
                                      const struct at_key *key, struct at_annotation *ret)
{
    ret->binary.image = at_builds_find(&stats->builds, key)->image;
    at_vector_for_each (binary, &session->binaries) {
        if (ret->binary.image || at_annotation_code(ret, key->address).bytes)
            break;
        if (!binary->image && at_compare_strings(binary->path, key->dso) == 0)
            ret->binary = *binary;
    }
    return at_annotation_code(ret, key->address);
}

/* Ranges that overlap are shown as one. */
static struct at_window range_around(const struct at_filter *filter, uint64_t address)
{
    struct at_window range = {address, address + 1};
    for (uint64_t size = 0; size != range.end - range.start;) {
        size = range.end - range.start;
        at_vector_for_each (term, &filter->terms[AT_DIM_ADDRESS]) {
            if (term->window.start >= range.end || term->window.end <= range.start)
                continue;
            range.start = AT_MIN(range.start, term->window.start);
            range.end = AT_MAX(range.end, term->window.end);
        }
    }
    return range;
}

static bool find_range(struct at_stats *stats, const struct at_session *session,
                       const struct at_key *key, struct at_annotation *ret)
{
    struct at_code_point point = find_code(stats, session, key, ret);
    struct at_window bytes = {point.address - point.before, point.address + point.after};
    struct at_window range = range_around(session->options.filter, key->address);
    ret->addresses = at_window_intersect(range, bytes);
    at_key_project(&ret->names, AT_BY_DSO);
    return point.bytes;
}

bool at_excerpt_find(struct at_stats *stats, const struct at_session *session,
                     const struct at_key *key, struct at_annotation *ret)
{
    *ret = (struct at_annotation){.names = *key};
    if (session && at_filter_has(session->options.filter, AT_DIM_ADDRESS))
        return find_range(stats, session, key, ret);
    return find_function(stats, key, ret);
}
