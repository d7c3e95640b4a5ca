/* `annotate`, in each of its formats. */
#include "report/annotate.h"

#include <inttypes.h>
#include <math.h>

#include "annotate/annotation.h"
#include "report/escape.h"
#include "stats/page.h"
#include "support/text.h"

enum {
    TEXT_COLUMNS = 7,
};

struct listing {
    struct at_stats stats;
    struct at_annotations annotations;
    const struct at_output *output;
    struct at_buffer out;
};

static void append_counts(struct at_buffer *out, const struct at_measure *measure)
{
    struct at_estimate rate = at_measure_rate(measure);
    uint64_t branches = measure->counts.branches, misses = measure->counts.misses;
    at_buffer_printf(out, ": %s branch%s", at_format_count(branches).text,
                     branches == 1 ? "" : "es");
    if (measure->basis != AT_BASIS_SAMPLED)
        at_buffer_printf(out, " in %s instructions",
                         at_format_count(measure->counts.instructions).text);
    if (measure->basis != AT_BASIS_TRACED)
        at_buffer_printf(out, ", %s %smiss%s", at_format_count(misses).text,
                         measure->basis == AT_BASIS_MODELLED ? "modelled " : "",
                         misses == 1 ? "" : "es");
    if (!isnan(rate.value))
        at_buffer_printf(out, " (%s)", at_format_percent(rate.value).text);
}

static void append_summary(struct at_buffer *out, const struct at_annotation *annotation)
{
    at_buffer_printf(out, "%s in %s", annotation->names.symbol, at_basename(annotation->names.dso));
    append_counts(out, &annotation->measure);
}

/* NULL where a basis has no such column. */
static const char *const titles[][TEXT_COLUMNS] = {
    [AT_BASIS_SAMPLED] = {NULL, "branches", "taken", "miss rate", "95% interval", "loads",
                          "latency"},
    [AT_BASIS_TRACED] = {"executed", NULL, "taken"},
    [AT_BASIS_MODELLED] = {"executed", NULL, "taken", "modelled rate"},
};

static void add_counts(struct at_table *table, enum at_basis basis,
                       const struct at_instruction *instruction)
{
    const struct at_counts *counts = &instruction->measure.counts;
    struct at_estimate rate = at_measure_rate(&instruction->measure);
    struct at_short_text cells[TEXT_COLUMNS] = {0};
    if (counts->instructions)
        cells[0] = at_format_count(counts->instructions);
    if (counts->branches) {
        cells[1] = at_format_count(counts->branches);
        cells[2] = at_format_percent((double)counts->taken / (double)counts->branches);
        cells[3] = at_format_percent(rate.value);
        cells[4] = at_format_interval(rate.low, rate.high);
    }
    struct at_percentile median = at_latencies_percentile(&instruction->latencies, 50);
    if (median.known) {
        cells[5] = at_format_count(instruction->latencies.count);
        stpcpy(stpcpy(cells[6].text, median.at_least ? ">=" : ""),
               at_format_count(median.cycles).text);
    }
    for (size_t i = 0; i < TEXT_COLUMNS; i++) {
        if (titles[basis][i])
            at_table_cell(table,
                          i == 3 && rate.low >= AT_ALARMING_RATE ? AT_STYLE_BAD
                          : i == 4                               ? AT_STYLE_DIM
                                                                 : AT_STYLE_PLAIN,
                          cells[i].text);
    }
}

static void add_code(struct at_table *table, const struct at_annotation *annotation)
{
    static const struct at_instruction nothing;
    enum at_basis basis = annotation->measure.basis;
    const struct at_instruction *before = &nothing;
    at_vector_for_each (instruction, &annotation->code) {
        if (instruction->file && (instruction->line != before->line ||
                                  at_compare_strings(instruction->file, before->file))) {
            const char *text =
                at_annotation_line(annotation, instruction->file, instruction->line) ?: "";
            add_counts(table, basis, &nothing);
            at_table_printf(table, AT_STYLE_DIM, "%s:%" PRIu32, at_basename(instruction->file),
                            instruction->line);
            at_table_cell(table, AT_STYLE_BOLD, text + strspn(text, " "));
        }
        add_counts(table, basis, instruction);
        at_table_printf(table, AT_STYLE_DIM, "0x%" PRIx64, instruction->address);
        at_table_printf(table, AT_STYLE_PLAIN, "  %s%s%s", instruction->text ?: "(no code)",
                        instruction->targets_text ? "  -> " : "", instruction->targets_text ?: "");
        before = instruction;
    }
}

static void append_text(struct listing *listing, const struct at_annotation *annotation)
{
    struct at_buffer *out = &listing->out;
    AT_AUTO(at_buffer_deinit) struct at_buffer summary = {0};
    append_summary(&summary, annotation);
    at_buffer_text(out, annotation > listing->annotations.list.items ? "\n" : "");
    at_style_append(out, listing->output, AT_STYLE_BOLD);
    at_escape_terminal(out, summary.data, summary.size);
    at_style_append(out, listing->output, AT_STYLE_PLAIN);
    at_buffer_text(out, "\n\n");
    AT_AUTO(at_table_deinit) struct at_table table = {0};
    for (size_t i = 0; i < TEXT_COLUMNS; i++) {
        if (titles[annotation->measure.basis][i])
            at_table_column(&table, titles[annotation->measure.basis][i], AT_ALIGN_RIGHT);
    }
    at_table_column(&table, "address", AT_ALIGN_RIGHT);
    at_table_column(&table, "code", AT_ALIGN_NAME);
    add_code(&table, annotation);
    at_table_append(out, listing->output, &table);
}

static void append_targets(struct at_json *json, const struct at_instruction *instruction)
{
    at_json_open(json, "target_counts", '[');
    at_vector_for_each (target, &instruction->targets)
        at_json_row(json, NULL,
                    &(struct at_row){{"dso", "symbol", "address", "count"},
                                     {at_text(target->dso), at_text(target->symbol),
                                      at_address(target->address), at_count(target->count)},
                                     4});
    at_json_close(json, ']');
}

static void append_rows(struct listing *listing, struct at_json *json,
                        const struct at_annotation *annotation)
{
    struct at_keys keys = at_keys_of(AT_WORD_FUNCTION);
    at_vector_for_each (instruction, &annotation->code) {
        struct at_row row = {0};
        at_key_add_to_row(&row, &annotation->names, &keys);
        at_instruction_add_to_row(&row, annotation, instruction, false);
        if (listing->output->format == AT_FORMAT_JSON) {
            at_json_open_flat(json, NULL, '{');
            at_json_members(json, &row);
            append_targets(json, instruction);
            at_json_close(json, '}');
            continue;
        }
        if (!listing->out.size)
            at_row_append_header(&listing->out, &row);
        at_row_append(&listing->out, AT_FORMAT_CSV, &row);
    }
}

static struct at_measure sum_of(const struct listing *listing)
{
    struct at_measure sum = {0};
    at_vector_for_each (annotation, &listing->annotations.list)
        at_measure_add(&sum, &annotation->measure);
    return sum;
}

static void append_json(struct listing *listing)
{
    struct at_json json = {.out = &listing->out};
    struct at_measure sum = sum_of(listing);
    struct at_row totals = {0};
    at_measure_add_to_row(&totals, &sum);
    at_row_add(&totals, "instructions",
               at_number_if(sum.basis != AT_BASIS_SAMPLED, AT_TYPE_COUNT, sum.counts.instructions));
    at_json_open(&json, NULL, '{');
    at_json_value(&json, "schema", at_count(AT_SCHEMA));
    at_json_row(&json, "totals", &totals);
    at_json_open(&json, "rows", '[');
    at_vector_for_each (annotation, &listing->annotations.list)
        append_rows(listing, &json, annotation);
    at_json_close(&json, ']');
    at_health_append_json(&json, "health", &listing->stats.health);
    at_json_close(&json, '}');
}

static struct at_error *write_page(struct listing *listing)
{
    AT_AUTO(at_page_deinit) struct at_page page = {0};
    struct at_measure sum = sum_of(listing);
    if (listing->annotations.list.count > 1) {
        at_buffer_printf(&listing->out, "%zu functions", listing->annotations.list.count);
        append_counts(&listing->out, &sum);
    } else {
        append_summary(&listing->out, listing->annotations.list.items);
    }
    at_page_open(&page, "annotate", at_buffer_string(&listing->out), AT_TONE_PLAIN);
    at_page_add_totals(&page, &sum);
    at_page_note(&page, listing->stats.sources.items[0]);
    if (listing->annotations.list.count > 1)
        AT_TRY(at_page_add_table(&page, &listing->stats, AT_SECTION_TABLE, "Functions",
                                 &(struct at_selection){.keys = at_keys_of(AT_WORD_FUNCTION)}));
    at_vector_for_each (annotation, &listing->annotations.list)
        at_page_function(&page, annotation);
    at_page_health(&page, NULL, &listing->stats.health);
    return at_page_write(&page, listing->output);
}

static struct at_error *write_listing(struct listing *listing)
{
    enum at_format format = listing->output->format;
    if (format == AT_FORMAT_HTML)
        return write_page(listing);
    if (format == AT_FORMAT_JSON)
        append_json(listing);
    at_vector_for_each (annotation, &listing->annotations.list) {
        if (format == AT_FORMAT_TEXT)
            append_text(listing, annotation);
        else if (format == AT_FORMAT_CSV)
            append_rows(listing, NULL, annotation);
    }
    return at_output_write(listing->output, &listing->out);
}

static struct at_error *nothing_to_show(const struct at_session *session)
{
    const struct at_filter *filter = session->options.filter;
    const char *name = session->capture->name;
    if (!at_filter_has(filter, AT_DIM_SYMBOL))
        return at_error_with_hint(
            at_error_create("%s: nothing was recorded in any known function", name),
            "`armtrace info` says which binaries or symbols are missing");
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

/* The first file that lacks a line which the code comes from. It may be an inlined header. */
static const char *missing_source(const struct at_annotations *annotations)
{
    at_vector_for_each (annotation, &annotations->list) {
        at_vector_for_each (instruction, &annotation->code) {
            if (instruction->file &&
                !at_annotation_line(annotation, instruction->file, instruction->line))
                return instruction->file;
        }
    }
    return NULL;
}

static void warn_of_gaps(struct listing *listing)
{
    struct at_warnings *warnings = &listing->stats.health.warnings;
    if (!listing->annotations.disassembled)
        at_warn(warnings, "no-disassembler",
                "install Capstone (libcapstone-dev on Debian), and build armtrace with it",
                "Capstone is not at hand, so instructions are shown as words");
    const char *missing = missing_source(&listing->annotations);
    if (missing)
        at_warn(warnings, "missing-source", "say where it is with --source-dir DIR",
                "%s was not found, or is too short for this binary", missing);
}

static struct at_error *annotate(struct listing *listing, struct at_session *session)
{
    AT_TRY(at_stats_add(&listing->stats, session, false));
    /* One name can mean many functions: overloads, or statics of several files. */
    bool named = at_filter_has(session->options.filter, AT_DIM_SYMBOL);
    AT_TRY(at_annotations_init(&listing->annotations, &listing->stats,
                               &(struct at_annotation_request){.functions = named ? SIZE_MAX : 1}));
    if (!listing->annotations.list.count)
        return nothing_to_show(session);
    AT_TRY(at_annotations_add_details(&listing->annotations, session));
    warn_of_gaps(listing);
    return write_listing(listing);
}

struct at_error *at_annotate(struct at_session *session, enum at_predictor_type predictor,
                             const struct at_output *output, struct at_health *health)
{
    struct listing listing = {.output = output};
    struct at_keys keys = at_keys_of(AT_WORD_BRANCH);
    at_stats_init(&listing.stats, &keys, 0, predictor);
    listing.stats.each_instruction = true;
    struct at_error *error = annotate(&listing, session);
    *health = listing.stats.health;
    listing.stats.health = (struct at_health){0};
    at_buffer_deinit(&listing.out);
    at_annotations_deinit(&listing.annotations);
    at_stats_deinit(&listing.stats);
    return error;
}
