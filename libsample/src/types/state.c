#include "types/state.h"

void at_state_init(struct at_state *state)
{
    *state = (struct at_state){0};
    for (unsigned i = 0; i < AT_REGISTERS; i++)
        state->registers[i] = AT_ANY_TERM;
}

void at_state_start_block(struct at_state *state)
{
    state->unknowns = 0;
    for (unsigned i = 0; i < AT_REGISTERS; i++)
        state->registers[i].unknown = ++state->unknowns;
}

static bool join_term(struct at_term *term, struct at_term other, bool closes_loop)
{
    if (at_term_equals(*term, other))
        return false;
    struct at_term before = *term;
    *term = at_term_join(before, other, closes_loop);
    return !at_term_equals(*term, before);
}

bool at_state_join(struct at_state *state, const struct at_state *other, bool closes_loop)
{
    bool changed = false;
    for (unsigned i = 0; i < AT_REGISTERS; i++)
        changed |= join_term(&state->registers[i], other->registers[i], closes_loop);
    for (unsigned i = 0; i < state->spill_count; i++) {
        struct at_spill *spill = &state->spills[i];
        changed |= join_term(&spill->term, at_state_reload(other, spill->offset), closes_loop);
    }
    return changed;
}

struct at_term at_state_read(const struct at_state *state, unsigned number)
{
    return number == AT_NO_REGISTER ? at_term_constant(0) : state->registers[number];
}

void at_state_write(struct at_state *state, unsigned number, struct at_term term)
{
    if (!term.unknown)
        term.unknown = ++state->unknowns;
    if (number != AT_NO_REGISTER)
        state->registers[number] = term;
}

void at_state_forget(struct at_state *state, uint32_t mask)
{
    for (; mask; mask &= mask - 1)
        at_state_write(state, (unsigned)__builtin_ctz(mask), AT_ANY_TERM);
}

void at_state_forget_spills(struct at_state *state, int64_t start, int64_t end)
{
    unsigned kept = 0;
    for (unsigned i = 0; i < state->spill_count; i++) {
        struct at_spill spill = state->spills[i];
        bool overlaps = spill.offset < end && spill.offset + AT_POINTER_BYTES > start;
        if (!overlaps && !at_term_is_unknown(spill.term))
            state->spills[kept++] = spill;
    }
    state->spill_count = kept;
}

void at_state_spill(struct at_state *state, int64_t offset, struct at_term term)
{
    term.unknown = 0;
    if (state->spill_count < AT_MOST_SPILLS)
        state->spills[state->spill_count++] = (struct at_spill){offset, term};
}

struct at_term at_state_reload(const struct at_state *state, int64_t offset)
{
    for (unsigned i = 0; i < state->spill_count; i++) {
        if (state->spills[i].offset == offset)
            return state->spills[i].term;
    }
    return AT_ANY_TERM;
}
