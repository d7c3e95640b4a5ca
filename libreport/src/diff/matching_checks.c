/* Warnings about code that could not be paired. */
#include "diff/matching.h"
#include "report/numbers.h"

static void check_pairing(struct at_diff *diff)
{
    uint64_t all = 0, coarse = 0;
    at_vector_for_each (item, &diff->matching->items) {
        all += item->samples;
        coarse += item->pairing >= AT_PAIRED_AS_FUNCTION ? item->samples : 0;
    }
    /* Nearly every program has a few branches of start-up code without a name. */
    if (coarse > all / 1000)
        at_warn(&diff->warnings, "coarse-match",
                "build with -g, and give each side its binaries with --old-symfs and --new-symfs",
                "%s of the branches are in code that may have been rebuilt and lacks lines or "
                "symbols, and are compared as a whole function or binary",
                at_format_share(coarse, all).text);
}

/* Much code on each side that the other never ran is likely to be one program under two names. */
static void check_binaries(struct at_diff *diff)
{
    const struct at_member *members = diff->matching->members.items;
    uint64_t all[AT_SIDES] = {0}, alone[AT_SIDES] = {0};
    at_vector_for_each (item, &diff->matching->items) {
        uint64_t branches = item->samples;
        all[item->side] += branches;
        if (members[members[item->member].group].sides == 1U << item->side)
            alone[item->side] += branches;
    }
    if (alone[AT_OLD] > all[AT_OLD] / 10 && alone[AT_NEW] > all[AT_NEW] / 10)
        at_warn(&diff->warnings, "unpaired-binaries",
                "give two builds of a program one file name, in different folders",
                "%s of the old branches and %s of the new are in binaries that the other side did "
                "not run, and count only in the total",
                at_format_share(alone[AT_OLD], all[AT_OLD]).text,
                at_format_share(alone[AT_NEW], all[AT_NEW]).text);
}

void at_matching_check(struct at_diff *diff)
{
    check_pairing(diff);
    check_binaries(diff);
}
