/* Annotated functions as sections, and the `annotate` command's report. */
#include "report/annotate.h"

#include <inttypes.h>
#include <math.h>

#include "annotate/listing.h"
#include "annotate/page.h"
#include "report/names.h"
#include "report/numbers.h"
#include "stats/labels.h"
#include "support/text.h"

enum {
    TEXT_INSTRUCTIONS = 200 /* of a long function */
};

static bool is_branch(const void *row)
{
    return ((const struct at_instruction *)row)->key.kind;
}

static bool has_branches(const void *row)
{
    return ((const struct at_instruction *)row)->counters.counts.branches;
}

static bool was_executed(const void *row)
{
    return ((const struct at_instruction *)row)->counters.counts.instructions;
}

static struct at_value get_loads(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_latencies *)cell->item)->count);
}

static struct at_value get_line(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_key *)cell->row)->line);
}

static struct at_value get_kind(const struct at_cell_ref *cell)
{
    return at_text(at_kind_name(((const struct at_key *)cell->row)->kind));
}

static struct at_value get_operations(const struct at_cell_ref *cell)
{
    return at_count(
        at_counts_operations(&((const struct at_instruction *)cell->row)->counters.counts));
}

static bool has_operations(const void *row)
{
    return at_counts_operations(&((const struct at_instruction *)row)->counters.counts);
}

static struct at_value get_near_line(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_instruction *)cell->row)->near.line);
}

static struct at_value get_outer_file(const struct at_cell_ref *cell)
{
    return at_text(at_instruction_outer_line(cell->row).file);
}

static struct at_value get_outer_line(const struct at_cell_ref *cell)
{
    return at_nonzero(at_instruction_outer_line(cell->row).line);
}

static bool has_target_lines(const void *row)
{
    return ((const struct at_instruction *)row)->target_lines.count;
}

#define MEMBER(type, member) AT_MEMBER(type, struct at_instruction, member)
#define LATENCIES .offset = offsetof(struct at_instruction, latencies), .argument = 50
#define ALL_LATENCIES .offset = offsetof(struct at_instruction, all_latencies), .argument = 50

static const struct at_column code_columns[] = {
    {"address", MEMBER(ADDRESS, key.address), .only = AT_FOR_SCRIPTS | AT_FOR_PAGES},
    {"instruction", MEMBER(TEXT, text), .only = AT_FOR_SCRIPTS | AT_FOR_PAGES},
    {"file", MEMBER(TEXT, key.file), .only = AT_FOR_SCRIPTS | AT_FOR_PAGES},
    {"line", .get = get_line, .only = AT_FOR_SCRIPTS | AT_FOR_PAGES},
    {"source", MEMBER(TEXT, source)},
    {"kind", .get = get_kind},
    {0},
};

static const struct at_column target_columns[] = {
    {"dso", AT_MEMBER(TEXT, struct at_target, dso)},
    {"symbol", AT_MEMBER(TEXT, struct at_target, symbol)},
    {"address", AT_MEMBER(ADDRESS, struct at_target, address)},
    {"count", AT_MEMBER(COUNT, struct at_target, count)},
    {0},
};

static const struct at_column target_line_columns[] = {
    {"file", AT_MEMBER(TEXT, struct at_target_line, place.file)},
    {"line", AT_MEMBER(COUNT, struct at_target_line, place.line)},
    {"count", AT_MEMBER(COUNT, struct at_target_line, count)},
    {"share", AT_MEMBER(REAL, struct at_target_line, share)},
    {0},
};

static const struct at_column load_columns[] = {
    {"loads", .get = get_loads, LATENCIES},
    {"latency_p50", .get = at_get_percentile, LATENCIES},
    {"latency_total", .get = at_get_total_latency, LATENCIES},
    {"latency_saturated", .get = at_get_percentile_is_bound, LATENCIES},
    {0},
};

static const struct at_column latency_columns[] = {
    {"operation_latency_p50", "latency", AT_LOOK_COUNT, at_get_percentile, ALL_LATENCIES,
     .rank = 10, .partner = "operation_latency_saturated"},
    {"operation_latency_total", .get = at_get_total_latency, ALL_LATENCIES},
    {"operation_latency_saturated", .get = at_get_percentile_is_bound, ALL_LATENCIES},
    {0},
};

static const struct at_column detail_columns[] = {
    {"targets", MEMBER(TEXT, targets_text), .only = AT_FOR_SCRIPTS | AT_FOR_PAGES},
    {"target_counts", .get = at_get_vector, .offset = offsetof(struct at_instruction, targets),
     .members = target_columns, .stride = sizeof(struct at_target)},
    {"outer_file", .get = get_outer_file},
    {"outer_line", .get = get_outer_line},
    {"near_file", MEMBER(TEXT, near.file), .only = AT_FOR_SCRIPTS | AT_FOR_PAGES},
    {"near_line", .get = get_near_line, .only = AT_FOR_SCRIPTS | AT_FOR_PAGES},
    {0},
};

static const struct at_column source_columns[] = {
    {"file", AT_MEMBER(TEXT, struct at_source_line, file)},
    {"line", AT_MEMBER(COUNT, struct at_source_line, line)},
    {"text", AT_MEMBER(TEXT, struct at_source_line, text)},
    {0},
};

/* Scripts get a zero for each branch that never ran, and people an empty cell. */
static void add_columns(struct at_columns *list, const struct at_stats *stats, bool for_people)
{
    struct at_column executed = {"executed", "executed", AT_LOOK_COUNT,
                                 MEMBER(COUNT, counters.counts.instructions),
                                 .applies = for_people ? was_executed : NULL};
    if (stats->totals->basis == AT_BASIS_SAMPLED || !stats->request.each_instruction)
        executed = AT_DATUM("executed", AT_UNKNOWN);
    at_columns_bind(list, code_columns, (struct at_binding){0});
    at_columns_add(list, executed);
    at_columns_bind(list, at_branch_columns,
                    (struct at_binding){offsetof(struct at_instruction, counters), stats,
                                        at_sampling_traits(stats->totals),
                                        for_people ? has_branches : is_branch});
    at_columns_bind(list, load_columns, (struct at_binding){0});
    at_columns_bind(list, detail_columns, (struct at_binding){0});
    at_columns_add(list, (struct at_column){"target_lines", .get = at_get_vector,
                                            .offset = offsetof(struct at_instruction, target_lines),
                                            .members = target_line_columns,
                                            .stride = sizeof(struct at_target_line),
                                            .applies = for_people ? has_target_lines : NULL,
                                            .only = AT_FOR_SCRIPTS | AT_FOR_PAGES});
    struct at_column operations = {"operations",  "samples",
                                   AT_LOOK_COUNT, get_operations,
                                   .rank = 9,     .applies = for_people ? has_operations : NULL};
    if (stats->totals->basis != AT_BASIS_SAMPLED || !stats->request.each_instruction)
        operations = AT_DATUM("operations", AT_UNKNOWN);
    at_columns_add(list, operations);
    at_columns_bind(list, latency_columns, (struct at_binding){0});
}

static bool is_of_lines(const struct at_column *column)
{
    static const char *const names[] = {"file",
                                        "line",
                                        "executed",
                                        "operations",
                                        "branches",
                                        "taken",
                                        "taken_share",
                                        "misses",
                                        "share",
                                        "miss_rate",
                                        "miss_rate_low",
                                        "miss_rate_high",
                                        "modelled_misses",
                                        "modelled_miss_rate",
                                        "operation_latency_p50",
                                        "operation_latency_saturated"};
    for (size_t i = 0; i < AT_COUNT(names); i++) {
        if (strcmp(column->name, names[i]) == 0)
            return column->only != AT_FOR_TEXT;
    }
    return false;
}

static bool has_values(const struct at_column *column, const at_instructions *lines)
{
    at_vector_for_each (line, lines) {
        if (at_column_value(column, line, NULL).type != AT_TYPE_UNKNOWN)
            return true;
    }
    return false;
}

/* A line's sums are written under the names that its instructions' counts have on a page. */
static void add_line_columns(struct at_columns *list, const struct at_column *columns,
                             const struct at_annotation *annotation)
{
    at_columns_for_each (column, columns) {
        if (is_of_lines(column) && has_values(column, &annotation->lines))
            at_columns_add(list, *column)->only = 0;
    }
}

static struct at_column list_of_lines(const char *name, const at_instructions *lines,
                                      const struct at_column *columns)
{
    return (struct at_column){name, .value = at_list(lines->items, lines->count),
                              .members = columns, .stride = sizeof(*lines->items)};
}

static struct at_value get_callers(const struct at_cell_ref *cell)
{
    const struct at_instruction *instruction = cell->row;
    return instruction->caller_count ? at_list(instruction->callers, instruction->caller_count)
                                     : AT_UNKNOWN;
}

static struct at_value get_skipped(const struct at_cell_ref *cell)
{
    return at_nonzero(((const struct at_instruction *)cell->row)->skipped);
}

static const struct at_column layout_columns[] = {
    {"callers", .get = get_callers, .members = source_columns,
     .stride = sizeof(struct at_source_line), .only = AT_FOR_PAGES},
    {"skipped", .get = get_skipped, .only = AT_FOR_PAGES},
    {0},
};

void at_annotation_write_page(struct at_writer *writer, const struct at_stats *stats,
                              const struct at_annotation *annotation)
{
    struct at_columns columns = {0}, of_lines = {0};
    add_columns(&columns, stats, true);
    add_line_columns(&of_lines, columns.items, annotation);
    at_columns_bind(&columns, layout_columns, (struct at_binding){0});
    const struct at_counts *left_out = &annotation->left_out_counters.counts;
    const struct at_column *about =
        AT_COLUMNS(AT_DATUM("dso", at_text(annotation->names.dso)),
                   AT_DATUM("symbol", at_text(annotation->title)),
                   AT_DATUM("build_id", at_text(annotation->names.build_id)),
                   AT_DATUM("function_address", at_address(annotation->addresses.start)),
                   AT_DATUM("left_out_branches", at_count(left_out->branches)),
                   AT_DATUM("left_out_misses", at_count(left_out->misses)),
                   list_of_lines("lines", &annotation->lines, of_lines.items),
                   list_of_lines("calling_lines", &annotation->calling_lines, of_lines.items),
                   {"source", .value = at_list(annotation->source.items, annotation->source.count),
                    .members = source_columns, .stride = sizeof(struct at_source_line)});
    at_write(writer, &(struct at_section){AT_SHAPE_CODE, .columns = columns.items,
                                          AT_ROWS(&annotation->code),
                                          .folded = annotation->left_out, .about = about});
}

/* "NAME: 1,570 branches, 777 misses (49.5%)" */
static void write_summary(struct at_writer *writer, enum at_role role, const char *name,
                          const struct at_branch_counters *counters)
{
    enum at_basis basis = counters->sampling.basis;
    uint64_t branches = counters->counts.branches, misses = counters->counts.misses;
    double rate = at_branches_rate(counters).value;
    AT_AUTO(at_buffer_deinit) struct at_buffer text = {0};
    at_buffer_printf(&text, "%s branch%s", at_format_count(branches).text,
                     branches == 1 ? "" : "es");
    if (basis != AT_BASIS_SAMPLED)
        at_buffer_printf(&text, " in %s instructions",
                         at_format_count(counters->counts.instructions).text);
    if (basis != AT_BASIS_TRACED)
        at_buffer_printf(&text, ", %s %smiss%s", at_format_count(misses).text,
                         basis == AT_BASIS_MODELLED ? "modelled " : "", misses == 1 ? "" : "es");
    if (!isnan(rate))
        at_buffer_printf(&text, " (%s)", at_format_percent(rate).text);
    writer->out.failed |= text.failed;
    at_write_prose(writer, role, "%s: %s", name, at_buffer_string(&text));
}

static struct at_error *write_rows(struct at_writer *writer, const struct at_stats *stats,
                                   const struct at_annotations *annotations,
                                   const struct at_branch_counters *sum)
{
    bool exact = sum->sampling.basis != AT_BASIS_SAMPLED;
    struct at_columns totals = {0}, columns = {0};
    at_columns_bind(&totals, at_branch_columns,
                    (struct at_binding){.traits = at_basis_traits(sum->sampling.basis)});
    at_columns_add(&totals, AT_DATUM("instructions", at_count_if(exact, sum->counts.instructions)));
    at_write_row(writer, AT_SHAPE_RECORD, "totals", totals.items, sum);
    AT_AUTO(at_vector_deinit) AT_VECTOR(const struct at_instruction *) rows = {0};
    at_vector_for_each (annotation, &annotations->list) {
        at_vector_for_each (instruction, &annotation->code)
            AT_TRY_ALLOC(at_vector_push(&rows, instruction));
    }
    at_keys_add_columns(&columns, at_keys_of(AT_BY_FUNCTION), 0);
    add_columns(&columns, stats, false);
    at_write(writer, &(struct at_section){.name = "rows",
                                          .only = AT_FOR_SCRIPTS,
                                          .columns = columns.items,
                                          .rows = rows.items,
                                          .count = rows.count});
    return NULL;
}

/* To a page, a range is a function that has its title for a name. */
static void write_ranges(struct at_writer *writer, const struct at_stats *stats,
                         const struct at_annotations *annotations)
{
    static const struct at_column names[] = {
        {"symbol", "addresses", AT_LOOK_NAME, AT_MEMBER(TEXT, struct at_annotation, title)},
        {"dso", "binary", AT_LOOK_FILE_NAME, AT_MEMBER(TEXT, struct at_annotation, names.dso)},
        {"build_id", AT_MEMBER(TEXT, struct at_annotation, names.build_id)},
        {"function_address", AT_MEMBER(ADDRESS, struct at_annotation, addresses.start)},
        {0},
    };
    struct at_columns columns = {0};
    at_columns_bind(&columns, names, (struct at_binding){0});
    at_columns_bind(&columns, at_branch_columns,
                    (struct at_binding){offsetof(struct at_annotation, counters), stats,
                                        .traits = at_basis_traits(stats->totals->basis)});
    at_write(writer, &(struct at_section){.title = "Ranges",
                                          .only = AT_FOR_PAGES,
                                          .columns = columns.items,
                                          AT_ROWS(&annotations->list)});
}

/* What leads to each of several listings. */
static struct at_error *write_contents(struct at_writer *writer, struct at_stats *stats,
                                       const struct at_annotations *annotations,
                                       const struct at_branch_counters *sum)
{
    bool are_functions = annotations->list.items[0].function;
    const char *noun = are_functions ? "functions" : "ranges";
    write_summary(writer, AT_ROLE_TITLE,
                  at_format_short("%zu %s", annotations->list.count, noun).text, sum);
    if (are_functions)
        return at_stats_write_table(stats, writer,
                                    (struct at_section){.title = "Functions", .only = AT_FOR_PAGES},
                                    at_keys_of(AT_BY_FUNCTION), (struct at_selection){0});
    write_ranges(writer, stats, annotations);
    return NULL;
}

static void write_heading(struct at_writer *writer, struct at_labels *labels,
                          const struct at_annotation *annotation)
{
    struct at_key key = annotation->names;
    key.function_address = annotation->addresses.start;
    AT_AUTO(at_buffer_deinit) struct at_buffer name = {0};
    at_buffer_text(&name, annotation->title);
    at_labels_append_qualifier(&name, labels, &key);
    at_buffer_printf(&name, " in %s", at_basename(key.dso));
    writer->out.failed |= name.failed;
    write_summary(writer, AT_ROLE_VERDICT, at_buffer_string(&name), &annotation->counters);
}

static struct at_error *write_report(struct at_writer *writer, struct at_stats *stats,
                                     const struct at_annotations *annotations)
{
    struct at_branch_counters sum = {0};
    at_vector_for_each (annotation, &annotations->list)
        at_branches_merge(&sum, &annotation->counters);
    if (annotations->list.count > 1)
        AT_TRY(write_contents(writer, stats, annotations, &sum));
    at_branches_write_figures(writer, &sum);
    at_stats_write_filter(stats, writer);
    if (at_output_serves(writer->output, AT_FOR_PAGES))
        at_write_prose(writer, AT_ROLE_NOTE, "%s", stats->captures.items[0]);
    struct at_columns columns = {0};
    add_columns(&columns, stats, true);
    AT_AUTO(at_labels_destroyp) struct at_labels *labels = NULL;
    AT_TRY(at_labels_create(&labels));
    AT_TRY(at_labels_add_cells(labels, stats));
    at_vector_for_each (annotation, &annotations->list) {
        write_heading(writer, labels, annotation);
        AT_TRY(at_annotation_write_text(writer, annotation, columns.items));
        at_annotation_write_page(writer, stats, annotation);
    }
    AT_TRY(write_rows(writer, stats, annotations, &sum));
    at_health_write(writer, &stats->health);
    return NULL;
}

static struct at_error *nothing_to_show(const struct at_session *session)
{
    const struct at_filter *filter = session->options.filter;
    const char *name = session->capture->name;
    if (at_filter_has(filter, AT_DIM_ADDRESS))
        return at_error_with_hint(
            at_error_create("%s: nothing was recorded in any known code at those addresses", name),
            "`armtrace stats --by branch` lists the addresses that ran; give addresses in the ELF "
            "file, not run-time addresses");
    if (!at_filter_has(filter, AT_DIM_SYMBOL))
        return at_error_with_hint(
            at_error_create("%s: nothing was recorded in any known function", name),
            "`armtrace info` says which binaries or symbols are missing; code without symbols "
            "needs --addr-range");
    AT_AUTO(at_names_deinit) struct at_names names = {0};
    AT_TRY(at_names_want(&names, filter));
    at_names_search(&names, session);
    const struct at_sought_name *sought = names.list.items;
    while (sought->dimension != AT_DIM_SYMBOL)
        sought++;
    struct at_error *error = at_error_create(
        "%s: nothing was recorded in any known function named '%s'", name, sought->nearest.word);
    if (!sought->found && sought->nearest.best)
        return at_error_with_hint(error, "did you mean '%s'?", sought->nearest.best);
    return at_error_with_hint(error, "`armtrace stats --by function` lists the functions that ran");
}

static void warn_of_gaps(struct at_warnings *warnings, const struct at_annotations *annotations,
                         bool wants_source)
{
    at_disassembler_warn(annotations->disassembler, warnings);
    at_vector_for_each (annotation, &annotations->list) {
        at_vector_for_each (instruction, &annotation->code) {
            if (wants_source && instruction->key.file && !instruction->source)
                at_warn_of_source(warnings, annotation->binary.image, instruction->key.file);
        }
    }
}

static struct at_error *warn_of_names(struct at_warnings *warnings,
                                      const struct at_session *session)
{
    AT_AUTO(at_names_deinit) struct at_names names = {0};
    AT_TRY(at_names_want(&names, session->options.filter));
    at_names_search(&names, session);
    at_names_warn(&names, warnings);
    return NULL;
}

/* Scripts get every instruction. */
static size_t choose_length(const struct at_output *output, bool whole)
{
    if (whole || !at_output_serves(output, AT_FOR_PEOPLE))
        return 0;
    return at_output_serves(output, AT_FOR_PAGES) ? AT_PAGE_INSTRUCTIONS : TEXT_INSTRUCTIONS;
}

static struct at_error *annotate(struct at_stats *stats, struct at_session *session, bool whole,
                                 struct at_writer *writer)
{
    AT_TRY(at_stats_add(stats, session, false));
    /* One name can mean many functions: overloads, or statics of several files. */
    const struct at_filter *filter = session->options.filter;
    bool named = at_filter_has(filter, AT_DIM_SYMBOL) || at_filter_has(filter, AT_DIM_ADDRESS);
    struct at_annotation_request request = {.functions = named ? SIZE_MAX : 1,
                                            .most_instructions =
                                                choose_length(writer->output, whole),
                                            .with_details = true,
                                            .session = session};
    AT_AUTO(at_annotations_deinit) struct at_annotations annotations = {0};
    AT_TRY(at_annotations_init(&annotations, stats, &request));
    if (!annotations.list.count)
        return nothing_to_show(session);
    AT_TRY(warn_of_names(&stats->health.warnings, session));
    warn_of_gaps(&stats->health.warnings, &annotations, !session->options.search->no_source);
    return write_report(writer, stats, &annotations);
}

struct at_error *at_annotate(struct at_session *session, enum at_predictor_type predictor,
                             bool whole, struct at_writer *writer, struct at_health *health)
{
    struct at_stats_request request = {&at_branch_view, at_keys_of(AT_BY_BRANCH),
                                       .predictor = predictor, .each_instruction = true};
    AT_AUTO(at_stats_destroyp) struct at_stats *stats = NULL;
    AT_TRY(at_stats_create(&request, &stats));
    struct at_error *error = annotate(stats, session, whole, writer);
    *health = stats->health;
    stats->health = (struct at_health){0};
    return error;
}
