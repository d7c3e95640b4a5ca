/* A function's instructions and source, put together from a report by branch. */
#pragma once

#include "views/branches.h"
#include "views/latency.h"

struct at_target {
    const char *dso, *symbol;
    uint64_t address, count;
};

struct at_instruction {
    struct at_key key;
    const char *text;
    const char *source; /* its line's text; NULL if that was not found */
    struct at_branch_counters counters;

    /* From a second look at the trace. */
    struct at_latencies latencies;       /* of its loads */
    AT_VECTOR(struct at_target) targets; /* the commonest first */
    const char *targets_text;
};

struct at_source_line {
    const char *file, *text;
    uint32_t line;
};

struct at_annotation {
    struct at_key names; /* dso, build id and symbol */
    struct at_image *image;
    const struct at_symbol *function;
    struct at_branch_counters counters;
    AT_VECTOR(struct at_instruction) code;
    uint64_t left_out;                       /* instructions */
    AT_VECTOR(struct at_source_line) source; /* by file, then line */
};

/* A zeroed one is empty. */
struct at_annotations {
    AT_VECTOR(struct at_annotation) list; /* the worst first */
    bool disassembled;
    struct at_arena arena;
};

struct at_annotation_request {
    size_t functions;
    bool brief; /* for a page of many: long functions keep only what is near a count */
    const struct at_map *only; /* of the names' hashes, or NULL for any function */
};

/* `stats` is by branch, and outlives them. */
AT_MUST_USE struct at_error *at_annotations_init(struct at_annotations *annotations,
                                                 struct at_stats *stats,
                                                 const struct at_annotation_request *request);
void at_annotations_deinit(struct at_annotations *annotations);

/* NULL for an address that was left out. */
struct at_instruction *at_annotation_find(const struct at_annotation *annotation, uint64_t address);

/* Adds the latencies of loads and the targets of indirect branches. */
AT_MUST_USE struct at_error *at_annotations_add_details(struct at_annotations *annotations,
                                                        struct at_session *session);
