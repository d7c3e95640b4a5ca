#include "annotate/listing.h"

#include <inttypes.h>
#include <math.h>

#include "report/numbers.h"
#include "support/text.h"

enum {
    INDENT = 2,
    DEEPEST_INDENT = 6, /* levels of inlining */
    LISTED_TARGET_LINES = 12,
};

/* A heading has no counts. */
struct row {
    struct at_instruction instruction;
    const char *place, *code;
    enum at_style style;
};

struct lister {
    struct at_writer *writer;
    const struct at_annotation *annotation;
    AT_VECTOR(struct row) rows;
    AT_VECTOR(struct at_source_line) headings; /* that the next row is under, outermost first */
};

static void lister_deinit(struct lister *lister)
{
    at_vector_deinit(&lister->rows);
    at_vector_deinit(&lister->headings);
}

static struct at_error *add_row(struct lister *lister, struct row row, size_t depth)
{
    int indent = INDENT * (int)AT_MIN(depth, DEEPEST_INDENT);
    if (row.code)
        row.code = at_writer_printf(lister->writer, "%*s%s", indent, "", row.code);
    AT_TRY_ALLOC(at_vector_push(&lister->rows, row));
    return NULL;
}

static const char *name_line(struct lister *lister, const char *prefix, struct at_source_line line)
{
    return at_writer_printf(lister->writer, "%s%s:%" PRIu32, prefix, at_basename(line.file),
                            line.line);
}

static const char *trim(const char *text)
{
    return text ? text + strspn(text, " ") : NULL;
}

/* Writes the heading at a depth, unless the rows are under it already. */
static struct at_error *enter(struct lister *lister, size_t depth, struct at_source_line line)
{
    if (depth < lister->headings.count &&
        at_source_line_equals(lister->headings.items[depth], line))
        return NULL;
    lister->headings.count = depth;
    AT_TRY_ALLOC(at_vector_push(&lister->headings, line));
    struct row row = {.place = name_line(lister, "", line), trim(line.text), AT_STYLE_BOLD};
    /* Without its text, only this word would show that a line is inlined. */
    if (depth && !row.code)
        row.code = "(inlined)";
    return add_row(lister, row, depth);
}

static struct at_error *add_headings(struct lister *lister,
                                     const struct at_instruction *instruction)
{
    if (instruction->near.file) {
        lister->headings.count = 0;
        struct row row = {.place = name_line(lister, "near ", instruction->near),
                          trim(instruction->near.text),
                          AT_STYLE_BOLD};
        return add_row(lister, row, 0);
    }
    if (!instruction->key.file)
        return NULL;
    size_t depth = 0;
    for (size_t i = 0; i < instruction->caller_count; i++)
        AT_TRY(enter(lister, depth++, instruction->callers[i]));
    /* A line's heading is repeated where its own code resumes after what it inlined. */
    if (lister->headings.count > depth + 1)
        lister->headings.count = depth;
    return enter(lister, depth, at_instruction_line(instruction));
}

static struct at_error *add_target_lines(struct lister *lister, const struct at_instruction *jump,
                                         size_t depth)
{
    double rest = 1;
    uint64_t unlisted = 0;
    at_vector_for_each (target, &jump->targets)
        unlisted += target->count;
    for (size_t i = 0; i < AT_MIN(jump->target_lines.count, LISTED_TARGET_LINES); i++) {
        const struct at_target_line *target = &jump->target_lines.items[i];
        const char *text = trim(target->place.text);
        const char *code =
            at_writer_printf(lister->writer, "-> %5s %s%s%s", at_format_percent(target->share).text,
                             name_line(lister, "", target->place), text ? "  " : "", text ?: "");
        AT_TRY(add_row(lister, (struct row){.code = code}, depth));
        rest -= target->share;
        unlisted -= target->count;
    }
    if (!unlisted)
        return NULL;
    const char *code =
        at_writer_printf(lister->writer, "-> %5s elsewhere", at_format_percent(rest).text);
    return add_row(lister, (struct row){.code = code}, depth);
}

static struct at_error *add_instruction(struct lister *lister,
                                        const struct at_instruction *instruction)
{
    struct row row = {*instruction,
                      at_writer_printf(lister->writer, "0x%" PRIx64, instruction->key.address),
                      .code = instruction->text ?: "(no code)"};
    size_t depth = AT_MAX(lister->headings.count, 1);
    if (instruction->target_lines.count)
        return add_row(lister, row, depth) ?: add_target_lines(lister, instruction, depth);
    if (instruction->targets_text)
        row.code =
            at_writer_printf(lister->writer, "%s  -> %s", row.code, instruction->targets_text);
    return add_row(lister, row, depth);
}

static struct at_error *add_gap(struct lister *lister, uint64_t skipped)
{
    if (!skipped)
        return NULL;
    lister->headings.count = 0;
    const char *code = at_writer_printf(lister->writer, "(%s instruction%s left out)",
                                        at_format_count(skipped).text, at_plural(skipped));
    return add_row(lister, (struct row){.place = "...", code, AT_STYLE_DIM}, 0);
}

static struct at_error *add_rows(struct lister *lister)
{
    const struct at_annotation *annotation = lister->annotation;
    const char *function = NULL;
    uint64_t trailing = annotation->left_out;
    at_vector_for_each (instruction, &annotation->code) {
        const char *symbol = instruction->key.symbol;
        AT_TRY(add_gap(lister, instruction->skipped));
        trailing -= instruction->skipped;
        if (!annotation->function && symbol && symbol != function) {
            const char *label = at_writer_printf(lister->writer, "%s:", symbol);
            AT_TRY(add_row(lister, (struct row){.code = label, AT_STYLE_BOLD}, 0));
        }
        function = symbol;
        AT_TRY(add_headings(lister, instruction));
        AT_TRY(add_instruction(lister, instruction));
    }
    return add_gap(lister, trailing);
}

/* NULL if nothing was left out. */
static const char *describe_cut(struct at_writer *writer, const struct at_annotation *annotation)
{
    if (!annotation->left_out)
        return NULL;
    const struct at_counts *all = &annotation->counters.counts;
    const struct at_counts *cut = &annotation->left_out_counters.counts;
    bool is_sampled = annotation->counters.sampling.basis == AT_BASIS_SAMPLED;
    uint64_t runs = is_sampled ? at_counts_operations(all) : all->instructions;
    uint64_t cut_runs = is_sampled ? at_counts_operations(cut) : cut->instructions;
    const char *misses = "";
    if (all->misses)
        misses = at_writer_printf(writer, " and %s of its misses",
                                  at_format_share(all->misses - cut->misses, all->misses).text);
    return at_writer_printf(
        writer, "These hot regions have %s of the function's %s%s; --all shows all of it",
        at_format_share(runs - cut_runs, runs).text,
        is_sampled ? "samples" : "executed instructions", misses);
}

static enum at_style style_of_code(const struct at_cell_ref *cell)
{
    return ((const struct row *)cell->row)->style;
}

static const struct at_column text_columns[] = {
    {"place", "address", AT_LOOK_ID, AT_MEMBER(TEXT, struct row, place), .style = AT_STYLE_DIM},
    {"code", "code", AT_LOOK_NAME, AT_MEMBER(TEXT, struct row, code), .style_of = style_of_code},
    {0},
};

struct at_error *at_annotation_write_text(struct at_writer *writer,
                                          const struct at_annotation *annotation,
                                          const struct at_column *counts)
{
    static const char *const sampled[] = {
        "operations", "operation_latency_p50", "taken", "taken_share",
        "miss_rate",  "miss_rate_low",         "place", "code",
        NULL};
    static const char *const exact[] = {"executed", "taken", "modelled_miss_rate",
                                        "place",    "code",  NULL};
    if (!at_output_serves(writer->output, AT_FOR_TEXT))
        return NULL;
    struct at_columns all = {0}, shown = {0};
    at_columns_for_each (column, counts)
        at_columns_add(&all, *column);
    at_columns_bind(&all, text_columns, (struct at_binding){0});
    bool is_sampled = annotation->counters.sampling.basis == AT_BASIS_SAMPLED;
    at_columns_pick(&shown, all.items, is_sampled ? sampled : exact);
    for (struct at_column *column = shown.items; column->name; column++)
        column->title = column->long_title ?: column->title;
    AT_AUTO(lister_deinit) struct lister lister = {writer, .annotation = annotation};
    AT_TRY(add_rows(&lister));
    at_write(writer, &(struct at_section){AT_SHAPE_LISTING, .only = AT_FOR_TEXT,
                                          .columns = shown.items, AT_ROWS(&lister.rows),
                                          .footer = describe_cut(writer, annotation)});
    return NULL;
}
