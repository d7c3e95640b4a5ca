/* A label such as "parse at 0x4a10" names a function in one build, and nothing in another. */
#include "report/diff.h"
#include "support/short_names.h"
#include "support/text.h"

static bool has_build(const struct at_stats *run, const char *build_id)
{
    at_map_for_each (const struct at_build, build, &run->builds.list) {
        if (at_compare_strings(build->name.build_id, build_id) == 0)
            return true;
    }
    return false;
}

static bool is_in_all_runs(const struct at_diff *diff, const char *build_id)
{
    for (size_t side = 0; side < AT_SIDES; side++) {
        at_vector_for_each (run, &diff->runs[side]) {
            if (!has_build(*run, build_id))
                return false;
        }
    }
    return true;
}

static struct at_error *refuse(struct at_stats *run, const struct at_key *key, const char *word)
{
    struct at_error *error = at_error_create("--symbol: '%s' names a function by its address in "
                                             "one build of %s, but not every run used that build",
                                             word, at_basename(key->dso));
    struct at_image *image = at_builds_find(&run->builds, key)->image;
    const struct at_symbol *function = image ? at_image_function(image, key->address) : NULL;
    if (function && strcmp(function->linkage_name, function->name) != 0)
        return at_error_with_hint(error, "give its mangled name, %s", function->linkage_name);
    return at_error_with_hint(error, "give its mangled name, or the name without the address");
}

static struct at_error *check_run(const struct at_diff *diff, struct at_stats *run,
                                  const char *word)
{
    const char *qualifier = strstr(word, " at 0x");
    uint64_t start;
    if (!qualifier || !at_qualifier_address(qualifier, &start))
        return NULL;
    at_stats_for_each (cell, run) {
        const struct at_key *key = &cell->key;
        if (key->dso && key->function_address == start && !is_in_all_runs(diff, key->build_id))
            return refuse(run, key, word);
    }
    return NULL;
}

struct at_error *at_diff_check_addresses(const struct at_diff *diff, const struct at_filter *filter)
{
    at_vector_for_each (term, &filter->terms[AT_DIM_SYMBOL]) {
        /* A comparison shows the addresses of the new build. */
        at_vector_for_each (run, &diff->runs[AT_NEW])
            AT_TRY(check_run(diff, *run, term->name));
        at_vector_for_each (run, &diff->runs[AT_OLD])
            AT_TRY(check_run(diff, *run, term->name));
    }
    return NULL;
}
