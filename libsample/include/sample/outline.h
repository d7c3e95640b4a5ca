/*
 * An outline is what matching needs to know of one function's code: its branches, and perhaps its
 * loads and stores, with where each was written and a fingerprint of the instructions around it.
 * Saved reports hold outlines, so a change to any hash here needs a new AT_OUTLINE_VERSION.
 */
#pragma once

#include "sample/image.h"
#include "sample/names.h"
#include "support/strings.h"
#include "support/vector.h"

enum {
    AT_OUTLINE_VERSION = 1,
    AT_DEEPEST_INLINING = 64,
};

/* Only instructions of one class are ever paired. */
enum at_opcode_class {
    AT_OPCODE_OTHER, /* is in no outline */
    AT_OPCODE_CONDITIONAL,
    AT_OPCODE_JUMP,
    AT_OPCODE_CALL,
    AT_OPCODE_INDIRECT_JUMP,
    AT_OPCODE_INDIRECT_CALL,
    AT_OPCODE_RETURN,
    AT_OPCODE_EXCEPTION,
    AT_OPCODE_LOAD,
    AT_OPCODE_STORE,
    AT_OPCODE_CLASSES,
};

/* Hashes that depend on neither registers, addresses nor the sense of a condition. 0 is unknown. */
struct at_fingerprint {
    uint32_t action;        /* the comparison and its constant, the callee, or the field accessed */
    uint32_t operands;      /* how the values that it uses were computed */
    uint16_t successors[2]; /* the blocks that may run next, the lower hash first */
};

/* Whether an action has a constant or a name in it, so that unrelated code seldom shares it. */
static inline bool at_action_is_distinctive(uint32_t action)
{
    return action & 1;
}

/* The action of a call to the function with this at_base_name_hash. */
static inline uint32_t at_action_of_call(uint64_t name)
{
    return (uint32_t)(name >> 32) | 1;
}

/* The function that some code was written in. */
struct at_origin {
    const char *function; /* for people */
    const char *file;     /* of that code, or NULL */
    uint64_t name;        /* a hash of its name, without scope, parameters or template arguments */
    uint64_t instance;    /* of its linkage name; 0 if that holds the number of a lambda */
    uint64_t line;        /* of its declaration */
};

/* The body of the outlined function, or one inlined copy of another. */
struct at_outline_scope {
    uint32_t origin; /* an index into the build's origins */
    uint32_t caller; /* index + 1 of the earlier scope that it was inlined into, or 0 */
    uint32_t call_line, call_column;
};

struct at_outline_instruction {
    uint64_t address;
    enum at_opcode_class opcode;
    uint32_t scope;        /* index + 1, or 0 without debug information */
    uint32_t line, column; /* 0 when unknown */
    struct at_fingerprint fingerprint;
};

struct at_outline {
    uint64_t address, size;
    const char *function;        /* for people, without a compiler's suffix */
    uint64_t name;               /* the at_base_name_hash of its linkage name */
    bool has_namesakes;          /* unrelated functions of the binary have that name */
    bool is_part;                /* it is the rest of a function whose start was inlined */
    AT_VECTOR(uint64_t) aliases; /* hashed as `name` is */
    AT_VECTOR(struct at_outline_scope) scopes;
    AT_VECTOR(struct at_outline_instruction) instructions; /* in rising order of address */
};

/* A sorted set of the high halves of at_base_name_hash. */
typedef AT_VECTOR(uint32_t) at_name_set;

bool at_name_set_has(const at_name_set *set, uint64_t name);

/* The outlines of one build's sampled functions with all their parts, and the names of its other
 * functions. */
struct at_outlines {
    struct at_map functions; /* of struct at_outline, by address */
    struct at_map origins;   /* of struct at_origin, each its own key */
    at_name_set symbols;     /* all of the binary's, with aliases */
    at_name_set inlined;     /* in the compilation units of the sampled functions */
    struct at_strings strings;
};

void at_outlines_init(struct at_outlines *outlines);
void at_outlines_deinit(struct at_outlines *outlines);

/* Outlines the functions at these addresses, which are in rising order. Call it once. */
AT_MUST_USE struct at_error *at_outlines_make(struct at_outlines *outlines, struct at_image *image,
                                              const uint64_t *addresses, size_t count,
                                              bool with_accesses);
