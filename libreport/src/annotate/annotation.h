/* The instructions and source of a function or a range, put together from a report by branch. */
#pragma once

#include "sample/disassembler.h"
#include "sample/source_lines.h"
#include "views/branches.h"
#include "views/latency.h"

struct at_target {
    const char *dso, *symbol;
    uint64_t address, count;
    double weight;
};

struct at_instruction {
    struct at_key key;
    uint32_t size;
    enum at_isa isa;
    bool is_data; /* among the code, such as a literal pool */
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
    struct at_key names; /* dso, build id and, for a function, symbol */
    const char *title;
    struct at_binary binary;          /* its image, or else its memory dump */
    const struct at_symbol *function; /* NULL for a range of addresses */
    struct at_window addresses;
    struct at_branch_counters counters;
    AT_VECTOR(struct at_instruction) code;
    uint64_t left_out;                       /* instructions */
    AT_VECTOR(struct at_source_line) source; /* by file, then line */
};

/* A zeroed one is empty. */
struct at_annotations {
    AT_VECTOR(struct at_annotation) list; /* the worst first */
    struct at_disassembler *disassembler;
    struct at_source_lines lines;
    struct at_arena arena;
};

struct at_annotation_request {
    size_t functions;
    bool brief; /* for a page of many: long functions keep only what is near a count */
    const struct at_map *only;  /* of the names' hashes, or NULL for any function */
    struct at_session *session; /* or NULL; ranges of addresses need it, and stripped 32-bit code */
};

/* `stats` is by branch, and outlives them. */
AT_MUST_USE struct at_error *at_annotations_init(struct at_annotations *annotations,
                                                 struct at_stats *stats,
                                                 const struct at_annotation_request *request);
void at_annotations_deinit(struct at_annotations *annotations);

static inline bool at_annotation_is_of(const struct at_annotation *annotation,
                                       const struct at_binary *binary)
{
    return binary->image == annotation->binary.image &&
           (binary->image || binary->dump.data == annotation->binary.dump.data);
}

static inline struct at_code_point at_annotation_code(const struct at_annotation *annotation,
                                                      uint64_t address)
{
    uint64_t offset = address;
    if (annotation->binary.image && !at_image_offset(annotation->binary.image, address, &offset))
        return (struct at_code_point){.address = address};
    return at_binary_code(&annotation->binary, offset);
}

/* NULL for an address that was left out. */
struct at_instruction *at_annotation_find(const struct at_annotation *annotation, uint64_t address);

/* Adds the latencies of loads and the targets of indirect branches. */
AT_MUST_USE struct at_error *at_annotations_add_details(struct at_annotations *annotations,
                                                        struct at_session *session);
