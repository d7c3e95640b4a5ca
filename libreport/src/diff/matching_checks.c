/* Warnings about code that could not be paired. */
#include "diff/matching.h"
#include "report/numbers.h"
#include "support/short_names.h"
#include "support/text.h"

enum {
    LISTED_NAMES = 3
};

/* A function, or a binary's code without symbols, that was compared as a whole. */
struct coarse_code {
    const char *name;
    uint64_t samples;
};

static int compare_by_samples(const void *left, const void *right)
{
    const struct coarse_code *a = left, *b = right;
    return AT_COMPARE(b->samples, a->samples) ?: strcmp(a->name, b->name);
}

/* The map cannot be searched afterwards. */
static void list_largest(struct at_map *names, struct at_buffer *text)
{
    qsort(names->entries, names->count, names->entry_size, compare_by_samples);
    for (size_t i = 0; i < AT_MIN(names->count, LISTED_NAMES); i++) {
        const struct coarse_code *code = at_map_at(names, i);
        at_buffer_text(text, i ? ", " : "");
        at_append_short_name(text, code->name, AT_NAME_IN_PROSE);
    }
    if (names->count > LISTED_NAMES)
        at_buffer_printf(text, " and %zu more", names->count - LISTED_NAMES);
}

static void check_pairing(struct at_diff *diff)
{
    AT_AUTO(at_map_deinit) struct at_map names = AT_MAP_INIT(const char *, struct coarse_code);
    uint64_t all = 0, coarse = 0;
    at_vector_for_each (item, &diff->matching->items) {
        all += item->selected ? item->samples : 0;
        if (!item->selected || item->pairing < AT_PAIRED_AS_FUNCTION)
            continue;
        const char *name = item->coarse.symbol ?: at_basename(item->coarse.dso ?: "unknown code");
        struct coarse_code *code = at_map_get(&names, &name);
        if (!code) {
            diff->warnings.failed = true;
            return;
        }
        code->samples += item->samples;
        coarse += item->samples;
    }
    /* Nearly every program has a few branches of start-up code without a name. */
    if (coarse <= all / 1000)
        return;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    list_largest(&names, &text);
    at_warn(&diff->warnings, "coarse-match",
            "build with -g, and give each side its binaries with --old-symfs and --new-symfs",
            "%s of the samples are in code that may have been rebuilt and lacks line information "
            "or symbols, so they are compared by function or binary instead of one by one: %s",
            at_format_share(coarse, all).text, at_buffer_string(&text));
    diff->warnings.failed |= text.failed;
}

/* Much code on each side that the other never ran is likely to be one program under two names. */
static void check_binaries(struct at_diff *diff)
{
    uint64_t all[AT_SIDES] = {0}, alone[AT_SIDES] = {0};
    at_vector_for_each (item, &diff->matching->items) {
        uint64_t branches = item->samples;
        all[item->side] += branches;
        if (at_binary_of(diff->matching, item)->sides == 1U << item->side)
            alone[item->side] += branches;
    }
    if (alone[AT_OLD] > all[AT_OLD] / 10 && alone[AT_NEW] > all[AT_NEW] / 10)
        at_warn(&diff->warnings, "unpaired-binaries",
                "if these are two builds of one program, give them the same file name, in "
                "different folders",
                "%s of the old branches and %s of the new are in binaries that the other side did "
                "not run, so they count only in the total",
                at_format_share(alone[AT_OLD], all[AT_OLD]).text,
                at_format_share(alone[AT_NEW], all[AT_NEW]).text);
}

void at_matching_check(struct at_diff *diff)
{
    check_pairing(diff);
    check_binaries(diff);
}
