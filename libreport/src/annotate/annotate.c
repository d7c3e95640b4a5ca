/* Annotated functions as sections, and the `annotate` command's report. */
#include "report/annotate.h"

#include <inttypes.h>
#include <math.h>

#include "annotate/annotation.h"
#include "report/names.h"
#include "report/numbers.h"
#include "support/text.h"

enum {
    PAGE_FUNCTIONS = 30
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

/* In text, a row without an address stands for the function or the line that the next rows are of.
 */
static bool is_source(const struct at_instruction *instruction)
{
    return instruction->key.address == AT_NO_ADDRESS;
}

static struct at_value get_place(const struct at_cell_ref *cell)
{
    const struct at_key *key = cell->row;
    if (!is_source(cell->row))
        return at_address(key->address);
    if (!key->file)
        return AT_UNKNOWN;
    at_buffer_printf(cell->scratch, "%s:%" PRIu32, at_basename(key->file), key->line);
    return at_text(at_buffer_string(cell->scratch));
}

static struct at_value get_code(const struct at_cell_ref *cell)
{
    const struct at_instruction *row = cell->row;
    if (is_source(row) && !row->key.file) {
        at_buffer_printf(cell->scratch, "%s:", row->key.symbol);
        return at_text(at_buffer_string(cell->scratch));
    }
    if (is_source(row))
        return at_text(row->source ? row->source + strspn(row->source, " ") : NULL);
    at_buffer_printf(cell->scratch, "  %s%s%s", row->text ?: "(no code)",
                     row->targets_text ? "  -> " : "", row->targets_text ?: "");
    return at_text(at_buffer_string(cell->scratch));
}

static enum at_style style_of_code(const struct at_cell_ref *cell)
{
    return is_source(cell->row) ? AT_STYLE_BOLD : AT_STYLE_PLAIN;
}

#define MEMBER(type, member) AT_MEMBER(type, struct at_instruction, member)
#define LATENCIES .offset = offsetof(struct at_instruction, latencies), .argument = 50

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

static const struct at_column detail_columns[] = {
    {"loads", "loads", AT_LOOK_COUNT, get_loads, LATENCIES, .rank = 10},
    {"latency_p50", "latency", AT_LOOK_COUNT, at_get_percentile, LATENCIES, .rank = 10,
     .partner = "latency_saturated"},
    {"latency_total", .get = at_get_total_latency, LATENCIES},
    {"latency_saturated", .get = at_get_percentile_is_bound, LATENCIES},
    {"targets", MEMBER(TEXT, targets_text), .only = AT_FOR_SCRIPTS | AT_FOR_PAGES},
    {"target_counts", .get = at_get_vector, .offset = offsetof(struct at_instruction, targets),
     .members = target_columns, .stride = sizeof(struct at_target)},
    {"place", "address", AT_LOOK_ID, get_place, .only = AT_FOR_TEXT, .style = AT_STYLE_DIM},
    {"code", "code", AT_LOOK_NAME, get_code, .only = AT_FOR_TEXT, .style_of = style_of_code},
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
    at_columns_bind(list, detail_columns, (struct at_binding){0});
}

static void write_for_page(struct at_writer *writer, const struct at_stats *stats,
                           const struct at_annotation *annotation)
{
    struct at_columns columns = {0};
    add_columns(&columns, stats, true);
    const struct at_column *about = AT_COLUMNS(
        AT_DATUM("dso", at_text(annotation->names.dso)),
        AT_DATUM("symbol", at_text(annotation->title)),
        AT_DATUM("start", at_address(annotation->addresses.start)),
        AT_DATUM("size", at_count(annotation->addresses.end - annotation->addresses.start)),
        {"source", .value = at_list(annotation->source.items, annotation->source.count),
         .members = source_columns, .stride = sizeof(struct at_source_line)});
    at_write(writer, &(struct at_section){AT_SHAPE_CODE, .columns = columns.items,
                                          AT_ROWS(&annotation->code),
                                          .folded = annotation->left_out, .about = about});
}

struct at_error *at_annotate_for_page(struct at_stats *stats, const struct at_map *only,
                                      struct at_writer *writer)
{
    if (!at_output_serves(writer->output, AT_FOR_PAGES) || stats->request.view != &at_branch_view ||
        !(stats->cell_keys & AT_DIM(ADDRESS)))
        return NULL;
    /* A function that no row leads to would put its source in the page unseen. */
    struct at_annotation_request request = {PAGE_FUNCTIONS, true, only ?: &writer->symbols, NULL};
    AT_AUTO(at_annotations_deinit) struct at_annotations annotations = {0};
    AT_TRY(at_annotations_init(&annotations, stats, &request));
    at_vector_for_each (annotation, &annotations.list)
        write_for_page(writer, stats, annotation);
    return NULL;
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

typedef AT_VECTOR(struct at_instruction) listing_rows;

/* `before` is the key of the instruction above. */
static struct at_error *add_headings(listing_rows *rows, const struct at_annotation *annotation,
                                     const struct at_instruction *instruction,
                                     const struct at_key *before)
{
    const struct at_key *key = &instruction->key;
    struct at_instruction heading = {.key = {.symbol = key->symbol, .address = AT_NO_ADDRESS}};
    if (!annotation->function && key->symbol && key->symbol != before->symbol)
        AT_TRY_ALLOC(at_vector_push(rows, heading));
    heading.key.file = key->file;
    heading.key.line = key->line;
    heading.source = instruction->source;
    if (key->file && (key->line != before->line || at_compare_strings(key->file, before->file)))
        AT_TRY_ALLOC(at_vector_push(rows, heading));
    return NULL;
}

static struct at_error *write_listing(struct at_writer *writer, const struct at_stats *stats,
                                      const struct at_annotation *annotation)
{
    static const char *const sampled[] = {"branches",      "taken", "taken_share", "miss_rate",
                                          "miss_rate_low", "loads", "latency_p50", "place",
                                          "code",          NULL};
    static const char *const exact[] = {"executed", "taken", "modelled_miss_rate",
                                        "place",    "code",  NULL};
    struct at_columns all = {0}, shown = {0};
    add_columns(&all, stats, true);
    at_columns_pick(&shown, all.items, stats->totals->basis == AT_BASIS_SAMPLED ? sampled : exact);
    for (struct at_column *column = shown.items; column->name; column++)
        column->title = column->long_title ?: column->title;
    AT_AUTO(at_vector_deinit) listing_rows rows = {0};
    const struct at_key *before = &(struct at_key){0};
    at_vector_for_each (instruction, &annotation->code) {
        AT_TRY(add_headings(&rows, annotation, instruction, before));
        AT_TRY_ALLOC(at_vector_push(&rows, *instruction));
        before = &instruction->key;
    }
    at_write(writer, &(struct at_section){AT_SHAPE_LISTING, .only = AT_FOR_TEXT,
                                          .columns = shown.items, AT_ROWS(&rows)});
    return NULL;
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

/* A page finds the code for a row by its `symbol`, so that is where a range has its title. */
static void write_ranges(struct at_writer *writer, const struct at_stats *stats,
                         const struct at_annotations *annotations)
{
    static const struct at_column names[] = {
        {"symbol", "addresses", AT_LOOK_NAME, AT_MEMBER(TEXT, struct at_annotation, title)},
        {"dso", "binary", AT_LOOK_FILE_NAME, AT_MEMBER(TEXT, struct at_annotation, names.dso)},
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

static struct at_error *write_report(struct at_writer *writer, struct at_stats *stats,
                                     const struct at_annotations *annotations)
{
    struct at_branch_counters sum = {0};
    at_vector_for_each (annotation, &annotations->list)
        at_branches_merge(&sum, &annotation->counters);
    if (annotations->list.count > 1)
        AT_TRY(write_contents(writer, stats, annotations, &sum));
    at_branches_write_figures(writer, &sum);
    if (at_output_serves(writer->output, AT_FOR_PAGES))
        at_write_prose(writer, AT_ROLE_NOTE, "%s", stats->captures.items[0]);
    at_vector_for_each (annotation, &annotations->list) {
        write_summary(writer, AT_ROLE_VERDICT,
                      at_writer_printf(writer, "%s in %s", annotation->title,
                                       at_basename(annotation->names.dso)),
                      &annotation->counters);
        AT_TRY(write_listing(writer, stats, annotation));
        write_for_page(writer, stats, annotation);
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
            "`armtrace stats --by branch` lists addresses that ran, as their ELF file has them");
    if (!at_filter_has(filter, AT_DIM_SYMBOL))
        return at_error_with_hint(
            at_error_create("%s: nothing was recorded in any known function", name),
            "`armtrace info` says which binaries or symbols are missing; code without symbols "
            "needs --addr-range");
    struct at_nearest nearest = {.word = filter->terms[AT_DIM_SYMBOL].items[0].name};
    at_vector_for_each (binary, &session->binaries) {
        for (size_t i = 0; binary->consulted && i < at_image_function_count(binary->image); i++)
            at_nearest_offer(&nearest, at_image_function_at(binary->image, i)->name);
    }
    struct at_error *error = at_error_create(
        "%s: nothing was recorded in any known function named '%s'", name, nearest.word);
    if (nearest.best && strcmp(nearest.best, nearest.word) != 0)
        return at_error_with_hint(error, "did you mean '%s'?", nearest.best);
    return at_error_with_hint(error, "`armtrace stats --by function` lists those that ran");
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

static struct at_error *annotate(struct at_stats *stats, struct at_session *session,
                                 struct at_writer *writer)
{
    AT_TRY(at_stats_add(stats, session, false));
    /* One name can mean many functions: overloads, or statics of several files. */
    const struct at_filter *filter = session->options.filter;
    bool named = at_filter_has(filter, AT_DIM_SYMBOL) || at_filter_has(filter, AT_DIM_ADDRESS);
    struct at_annotation_request request = {.functions = named ? SIZE_MAX : 1, .session = session};
    AT_AUTO(at_annotations_deinit) struct at_annotations annotations = {0};
    AT_TRY(at_annotations_init(&annotations, stats, &request));
    if (!annotations.list.count)
        return nothing_to_show(session);
    AT_TRY(at_annotations_add_details(&annotations, session));
    AT_TRY(warn_of_names(&stats->health.warnings, session));
    warn_of_gaps(&stats->health.warnings, &annotations, !session->options.search->no_source);
    return write_report(writer, stats, &annotations);
}

struct at_error *at_annotate(struct at_session *session, enum at_predictor_type predictor,
                             struct at_writer *writer, struct at_health *health)
{
    struct at_stats_request request = {&at_branch_view, at_keys_of(AT_BY_BRANCH),
                                       .predictor = predictor, .each_instruction = true};
    AT_AUTO(at_stats_destroyp) struct at_stats *stats = NULL;
    AT_TRY(at_stats_create(&request, &stats));
    struct at_error *error = annotate(stats, session, writer);
    *health = stats->health;
    stats->health = (struct at_health){0};
    return error;
}
