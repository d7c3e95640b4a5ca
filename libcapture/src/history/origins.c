/*
 * Finds text that a program has moved onto anonymous memory.
 *
 * The kernel does not record unmapping, so a JIT that reuses the addresses of an unloaded library
 * looks much the same. Anonymous code is therefore taken for a file's only on further evidence.
 */
#include "history/state.h"

enum {
    MOST_LAYERS = 8 /* of anonymous memory between a copy and its file */
};

static const struct at_version *version_at(const struct at_history *history, uint32_t index)
{
    return &history->spaces.versions.items[index];
}

static bool is_of_type(const struct at_history *history, uint32_t index, enum at_module_type type)
{
    const struct at_module *module = at_history_module(history, version_at(history, index)->module);
    return module && module->type == type;
}

/* The mapping of a file that lay at an address before a version, or 0. */
static uint32_t file_beneath(const struct at_history *history, const struct at_space *space,
                             uint32_t index, uint64_t address)
{
    const struct at_cover *cover = &history->spaces.covers.items[space->cover];
    for (int layer = 0; layer < MOST_LAYERS; layer++) {
        index = at_cover_find(cover, index - 1, address).current;
        if (index == AT_NO_VERSION)
            return 0;
        if (is_of_type(history, index, AT_MODULE_FILE))
            return index;
        if (!is_of_type(history, index, AT_MODULE_DATA))
            return version_at(history, index)->origin;
    }
    return 0;
}

static bool are_one_load(const struct at_version *a, const struct at_version *b)
{
    return a->module == b->module && a->bias == b->bias;
}

/* A program is never unloaded, so whatever replaces its text is a copy of it. */
static uint32_t origin_beneath(const struct at_history *history, const struct at_space *space,
                               uint32_t index, uint32_t program)
{
    const struct at_version *copy = version_at(history, index);
    uint32_t first = file_beneath(history, space, index, copy->addresses.start);
    uint32_t last = first ? file_beneath(history, space, index, copy->addresses.end - 1) : 0;
    if (!last || !are_one_load(version_at(history, first), version_at(history, last)))
        return 0;
    return copy->relocated || version_at(history, first)->module == program ? first : 0;
}

/* Text that was moved before the recording began shows as a gap in its file's mappings. */
static uint32_t origin_around(const struct at_history *history, const struct at_space *space,
                              uint32_t index)
{
    if (index == space->last || !is_of_type(history, index - 1, AT_MODULE_FILE))
        return 0;
    const struct at_version *copy = version_at(history, index);
    const struct at_version *below = copy - 1;
    const struct at_version *above = copy + 1;
    bool fills_gap = below->addresses.end == copy->addresses.start &&
                     above->addresses.start == copy->addresses.end;
    return fills_gap && are_one_load(below, above) ? index - 1 : 0;
}

/* The first file that a new address space maps is its program. */
static uint32_t find_program(const struct at_history *history, const struct at_space *space)
{
    for (uint32_t i = space->first + 1; i <= space->last; i++) {
        if (is_of_type(history, i, AT_MODULE_FILE))
            return version_at(history, i)->module;
    }
    return AT_NO_MODULE;
}

struct at_error *at_history_find_origins(struct at_history *history)
{
    AT_AUTO(at_vector_deinit) AT_VECTOR(uint32_t) programs = {0}; /* one for each cover */
    /* A space comes after the one that it inherits from, and a cover's first space made it. */
    at_vector_for_each (space, &history->spaces.spaces) {
        while (programs.count <= space->cover)
            AT_TRY_ALLOC(at_vector_push(&programs, find_program(history, space)));
        for (uint32_t i = space->first + 1; i <= space->last; i++) {
            if (!is_of_type(history, i, AT_MODULE_JIT))
                continue;
            uint32_t origin = origin_beneath(history, space, i, programs.items[space->cover]);
            history->spaces.versions.items[i].origin = origin ?: origin_around(history, space, i);
        }
    }
    return NULL;
}
