#include "core/fold.h"

#include "sample/code.h"

/* The instructions of a range before its last. */
struct body {
    const struct at_binary *binary; /* or NULL */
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
    if (!body->binary || !body->instructions)
        return false;
    if (tally->request->each_instruction)
        return true;
    struct at_image *image = body->binary->image;
    return image && function_at(image, body->place.offset) != function_at(image, body->end);
}

static uint32_t size_of_next(const struct body *body)
{
    if (!body->thumb)
        return sizeof(uint32_t);
    struct at_code_point point = at_binary_code(body->binary, body->place.offset);
    point.isa = AT_ISA_T32;
    return at_code_size(&point);
}

static struct at_error *step_through(struct at_tally *tally, struct body *body)
{
    for (; body->instructions && body->place.offset < body->end; body->instructions--) {
        AT_TRY(add_instructions(tally, body, 1));
        body->place.offset += size_of_next(body);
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
            .binary = last.binary == AT_NO_BINARY ? NULL : &session->binaries.items[last.binary],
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
