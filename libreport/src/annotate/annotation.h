/* The instructions and source of a function or a range, put together from a report by branch. */
#pragma once

#include "report/writer.h"
#include "sample/disassembler.h"
#include "sample/source_lines.h"
#include "support/text.h"
#include "views/branches.h"
#include "views/latency.h"

/* Without a file, it is unknown. The text is NULL if it was not found. */
struct at_source_line {
    const char *file, *text;
    uint32_t line;
};

static inline int at_source_line_compare(const void *left, const void *right)
{
    const struct at_source_line *a = left, *b = right;
    return at_compare_strings(a->file, b->file) ?: AT_COMPARE(a->line, b->line);
}

static inline bool at_source_line_equals(struct at_source_line a, struct at_source_line b)
{
    return at_source_line_compare(&a, &b) == 0;
}

struct at_target {
    const char *dso, *symbol;
    uint64_t address, count;
    double weight, share;
};

/* The targets of a jump that lie on one line of its own function. */
struct at_target_line {
    struct at_source_line place;
    uint64_t count;
    double share; /* of all its targets */
};

struct at_instruction {
    struct at_key key;
    uint32_t size;
    enum at_isa isa;
    bool is_data; /* among the code, such as a literal pool */
    const char *text;
    const char *source; /* its line's text; NULL if that was not found */
    struct at_branch_counters counters;
    uint64_t skipped;               /* instructions that are left out directly before it */
    struct at_source_line near;     /* for a branch that has no line */
    struct at_source_line *callers; /* the calls that it was inlined through, the outermost first */
    uint32_t caller_count;
    bool has_callers; /* they were looked up */
    bool is_linked;   /* a page's row leads to it, so it is never left out */
    double interest;  /* from 0 to 1, by its rank in a view other than that of branches */

    /* From a second look at the trace. */
    struct at_latencies latencies;       /* of its loads */
    AT_VECTOR(struct at_target) targets; /* the commonest first */
    const char *targets_text;
    struct at_latencies all_latencies;             /* of its operations of any type */
    AT_VECTOR(struct at_target_line) target_lines; /* the commonest first */
};

typedef AT_VECTOR(struct at_instruction) at_instructions;

void at_instruction_deinit(struct at_instruction *instruction);

/* The innermost line. */
static inline struct at_source_line at_instruction_line(const struct at_instruction *instruction)
{
    return (struct at_source_line){instruction->key.file, instruction->source,
                                   instruction->key.line};
}

/* The line of the function itself, once the callers are known. */
static inline struct at_source_line at_instruction_outer_line(
    const struct at_instruction *instruction)
{
    return instruction->caller_count ? instruction->callers[0] : at_instruction_line(instruction);
}

struct at_annotation {
    struct at_key names; /* dso, build id and, for a function, symbol */
    const char *title;
    struct at_binary binary;          /* its image, or else its memory dump */
    const struct at_symbol *function; /* NULL for a range of addresses */
    struct at_window addresses;
    struct at_branch_counters counters;
    at_instructions code;
    uint64_t left_out;                       /* instructions */
    AT_VECTOR(struct at_source_line) source; /* by file, then line */
    struct at_branch_counters left_out_counters;

    /* Sums over all of the function, in the same order. Each key has only a file and a line. */
    at_instructions lines;         /* of each line's own instructions */
    at_instructions calling_lines; /* of the code that was inlined at a line of the function */
};

/* A zeroed one is empty. */
struct at_annotations {
    AT_VECTOR(struct at_annotation) list; /* the worst first */
    bool has_more;                        /* functions than the request allowed */
    struct at_disassembler *disassembler;
    struct at_source_lines lines;
    struct at_arena arena;
};

struct at_annotation_request {
    size_t functions;
    size_t most_instructions; /* of a long function, whose hot regions are kept; 0 for all */
    bool with_details;        /* latencies and targets, from a second pass over the session */
    size_t fuller_functions, later_instructions; /* unless 0, the limit for all but the first few */
    const struct at_map
        *links; /* a writer's, which choose the functions and their order; or NULL */
    struct at_session *session; /* or NULL; ranges of addresses need it, and stripped 32-bit code */
};

/* `stats` is by instruction, and outlives them. */
AT_MUST_USE struct at_error *at_annotations_init(struct at_annotations *annotations,
                                                 struct at_stats *stats,
                                                 const struct at_annotation_request *request);
void at_annotations_deinit(struct at_annotations *annotations);

static inline struct at_code_address at_code_address_in(const struct at_key *key, uint64_t address)
{
    return at_code_address_of(key->dso, key->build_id, address);
}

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

/* Adds the latencies of operations and the targets of indirect branches. */
AT_MUST_USE struct at_error *at_annotations_add_details(struct at_annotations *annotations,
                                                        struct at_session *session);
