/*
 * The outlines of an old and a new build in one set of arrays, which the steps of matching work on.
 *
 * Code belongs to two functions. Its *source function* is the one that it was written in, with all
 * instances of a template as one. Its *compiled function* is the symbol that holds it, together
 * with that symbol's clones and its cold and split parts.
 */
#pragma once

#include "match/buckets.h"
#include "match/sequence.h"
#include "match/sets.h"

#define AT_NO_INDEX UINT32_MAX

/* A source function or a compiled one. */
struct at_model_function {
    enum at_side side;
    const char *text;  /* its name, for people */
    const char *path;  /* or NULL */
    uint64_t name;     /* as in an origin, or for a compiled function as in an outline */
    uint64_t file;     /* equal for the same file in both builds; 0 if unknown */
    uint64_t instance; /* the lowest of its origins' */
    uint32_t line;
    uint32_t source; /* of a compiled function: the source function of its body, or AT_NO_INDEX */
    bool has_namesakes;
    bool is_in_other_build; /* by name, whether it was sampled there or not */
    bool is_split;          /* a source function with a .part */
    bool has_code, has_lines;
    bool is_paired;
    bool is_ambiguous; /* it cannot be told from others of its name */
};

struct at_model_functions {
    AT_VECTOR(struct at_model_function) list; /* the old ones first */
    struct at_sets same;
};

/* A line of a source function that has an instruction or an inlined call. */
struct at_model_line {
    struct at_model_line_key {
        uint32_t source, number;
    } key;
    bool is_paired;
    bool is_ambiguous;
};

struct at_model_symbol {
    const struct at_outline *outline;
    const struct at_outlines *owner;
    enum at_side side;
    uint32_t compiled;
    uint32_t first_node; /* its instructions are the nodes from here on */
};

struct at_model_scope {
    const struct at_origin *origin;
    enum at_side side;
    uint32_t source;
    uint32_t caller;    /* a scope, or AT_NO_INDEX */
    uint32_t call_line; /* a source line, or AT_NO_INDEX */
    uint32_t call_column;
    uint32_t depth; /* the number of its callers */
};

/* An instruction. */
struct at_model_node {
    const struct at_outline_instruction *instruction;
    enum at_side side;
    uint32_t symbol;
    uint32_t scope, line; /* each AT_NO_INDEX if unknown */
    enum at_pairing pairing;
    bool is_paired; /* its set has nodes of both sides */
};

/* What the runs of one build know of it. */
struct at_model_build {
    enum at_naming naming;
    AT_VECTOR(const struct at_outlines *) outlines;
};

/* The caller sets `builds` and zeroes the rest. */
struct at_model {
    const struct at_model_build *builds[AT_SIDES];
    AT_VECTOR(struct at_model_symbol) symbols; /* by side, and then by address */
    AT_VECTOR(struct at_model_scope) scopes;
    AT_VECTOR(struct at_model_node) nodes;
    struct at_model_functions sources, compiled;
    struct at_map lines; /* of struct at_model_line */
    struct at_sets same_lines, same_nodes;
};

AT_MUST_USE struct at_error *at_model_init(struct at_model *model);
void at_model_deinit(struct at_model *model);

/* Whether a build has a symbol of this name; or that, or an inlined copy near sampled code. */
bool at_model_has_symbol(const struct at_model *model, enum at_side side, uint64_t name);
bool at_model_has_function(const struct at_model *model, enum at_side side, uint64_t name);

/* Puts nodes into one set, and makes their pairing no finer than `pairing`. */
void at_model_join(struct at_model *model, uint32_t first, uint32_t second,
                   enum at_pairing pairing);
void at_model_join_all(struct at_model *model, const struct at_bucket *nodes,
                       enum at_pairing pairing);

static inline struct at_model_line *at_model_line(const struct at_model *model, size_t index)
{
    return at_map_at(&model->lines, index);
}

static inline struct at_model_function *at_compiled_function_of(const struct at_model *model,
                                                                const struct at_model_node *node)
{
    return &model->compiled.list.items[model->symbols.items[node->symbol].compiled];
}

/* A number that is equal for the nodes of a compiled function and of its partner. */
static inline uint32_t at_compiled_set_of(const struct at_model *model,
                                          const struct at_model_node *node)
{
    return at_sets_find(&model->compiled.same, model->symbols.items[node->symbol].compiled);
}
