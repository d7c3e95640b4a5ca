#include "core/fold.h"

#include "support/aarch32.h"

/* The instructions of a range before its last. */
struct body {
    struct at_image *image; /* or NULL */
    struct at_place place;
    uint64_t end, instructions, times;
    bool thumb;
};

static struct at_error *add_instructions(struct at_tally *tally, const struct body *body,
                                         uint64_t count)
{
    struct at_counts *counts = at_tally_counts(tally, body->place, AT_KIND_NONE);
    AT_TRY_ALLOC(counts);
    counts->instructions += count * body->times;
    return NULL;
}

static const struct at_symbol *function_at(struct at_image *image, uint64_t offset)
{
    uint64_t address;
    return at_image_address(image, offset, &address) ? at_image_function(image, address) : NULL;
}

/* Nearly every range lies in one function, and then its instructions can stay with its last. */
static bool needs_steps(const struct at_tally *tally, const struct body *body)
{
    if (!body->image || !body->instructions)
        return false;
    return tally->request->each_instruction ||
           function_at(body->image, body->place.offset) != function_at(body->image, body->end);
}

static struct at_error *step_through(struct at_tally *tally, struct body *body)
{
    for (; body->instructions && body->place.offset < body->end; body->instructions--) {
        AT_TRY(add_instructions(tally, body, 1));
        struct at_span code = at_image_code(body->image, body->place.offset);
        body->place.offset += body->thumb && code.size >= 2 ? at_t32_size(code.data) : 4;
    }
    return NULL;
}

struct at_error *at_tally_fold_ranges(struct at_tally *tally, const struct at_session *session)
{
    at_map_for_each (const struct at_tally_range, range, &tally->ranges) {
        struct at_place last = at_tally_key_place(&range->key.last);
        enum at_kind kind = at_tally_key_kind(&range->key.last);
        tally->group_index = at_tally_key_group(&range->key.last);
        struct body body = {
            .image = at_session_image(session, last.binary),
            .place = {last.offset - range->key.lead, last.binary},
            .end = last.offset,
            .instructions = range->key.instructions - (range->key.instructions > 0),
            .times = range->times,
        };
        body.thumb = range->key.lead != 4 * body.instructions;
        uint64_t stepped = body.instructions;
        if (needs_steps(tally, &body))
            AT_TRY(step_through(tally, &body));
        stepped -= body.instructions;

        struct at_counts *counts = at_tally_counts(tally, last, kind);
        AT_TRY_ALLOC(counts);
        counts->ranges += range->times - range->parts;
        counts->instructions += (range->key.instructions - stepped) * range->times;
        counts->branches += kind ? range->times : 0;
        counts->taken += kind ? range->taken : 0;
        counts->misses += range->misses;
    }
    return NULL;
}
