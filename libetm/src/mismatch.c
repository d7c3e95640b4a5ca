#include "etm/mismatch.h"

static int compare_places(const struct at_mismatch_place *a, const struct at_mismatch_place *b)
{
    if (a->last != b->last)
        return AT_COMPARE(a->last, b->last);
    return a->image != b->image ? AT_COMPARE(a->image, b->image) : AT_COMPARE(a->bias, b->bias);
}

static void add_place(struct at_mismatches *sum, const struct at_mismatch_place *place)
{
    struct at_mismatch_place *places = sum->places;
    size_t at = 0;
    while (at < sum->place_count && compare_places(&places[at], place) < 0)
        at++;
    if (at == AT_MISMATCH_PLACES)
        return;
    if (at < sum->place_count && !compare_places(&places[at], place)) {
        places[at].first = AT_MIN(places[at].first, place->first);
        return;
    }
    sum->place_count = AT_MIN(sum->place_count + 1, AT_MISMATCH_PLACES);
    memmove(places + at + 1, places + at, (sum->place_count - at - 1) * sizeof(*places));
    places[at] = *place;
}

void at_mismatches_add(struct at_mismatches *sum, const struct at_mismatches *part)
{
    sum->count += part->count;
    for (size_t i = 0; i < part->place_count; i++)
        add_place(sum, &part->places[i]);
}
