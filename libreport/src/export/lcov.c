/* Coverage as an lcov tracefile, which genhtml and most coverage services read. */
#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

#include "export/coverage.h"
#include "report/health.h"
#include "support/text.h"

/* The entries of a map, sorted by file, from which each file takes its own in turn. */
struct entries {
    const struct at_map *map;
    size_t next;
};

struct tracefile {
    struct at_exporter *exporter;
    struct entries lines, functions, branches;
    const char *test_name;
    bool is_optimised; /* some of the code that has been written */
};

/* Every kind of entry starts with its place. */
static int compare_places(const void *left, const void *right)
{
    const struct at_line_key *a = left, *b = right;
    return a->file != b->file ? strcmp(a->file, b->file) : AT_COMPARE(a->line, b->line);
}

static int compare_functions(const void *left, const void *right)
{
    const struct at_covered_function_key *a = left, *b = right;
    return compare_places(a, b) ?: strcmp(a->name, b->name);
}

static int compare_branches(const void *left, const void *right)
{
    const struct at_branch_key *a = left, *b = right;
    return compare_places(a, b) ?: AT_COMPARE(a->index, b->index);
}

/* Nothing can be looked up in the map afterwards. */
static struct entries sort_entries(struct at_map *map, int (*compare)(const void *, const void *))
{
    if (map->count)
        qsort(map->entries, map->count, map->entry_size, compare);
    return (struct entries){map, 0};
}

/* NULL after the file's last. */
static const void *take_entry(struct entries *entries, const char *file)
{
    for (; entries->next < entries->map->count; entries->next++) {
        const struct at_line_key *place = at_map_at(entries->map, entries->next);
        if (place->file == file)
            return at_map_at(entries->map, entries->next++);
        if (strcmp(place->file, file) > 0)
            break;
    }
    return NULL;
}

/* The format has no escapes, so a character that would end the text is replaced. */
static void append_name(struct at_buffer *out, const char *name, bool is_function)
{
    for (; *name; name++) {
        if (iscntrl((unsigned char)*name))
            at_buffer_char(out, '?');
        else
            at_buffer_char(out, is_function && *name == ',' ? ';' : *name);
    }
}

/* A name stands for one function in a file, but those of inlined lambdas, for one, are all alike.
 */
static struct at_error *name_function(struct at_exporter *exporter, struct at_map *taken,
                                      const struct at_covered_function *function, const char **ret)
{
    AT_AUTO(at_buffer_deinit) struct at_buffer name = {0};
    bool is_mangled = at_starts_with(function->key.name, "_Z");
    append_name(&name, is_mangled || !function->symbol ? function->key.name : function->symbol,
                true);
    for (;;) {
        *ret = at_exporter_name(exporter, at_buffer_string(&name));
        AT_TRY_ALLOC(*ret && !name.failed);
        if (!at_map_find(taken, ret))
            break;
        at_buffer_printf(&name, ".%" PRIu64, function->key.place.line);
    }
    AT_TRY_ALLOC(at_map_add(taken, ret));
    return NULL;
}

static struct at_error *write_functions(struct tracefile *tracefile, const char *file)
{
    struct at_buffer *out = &tracefile->exporter->out;
    AT_AUTO(at_map_deinit) struct at_map taken = AT_MAP_INIT(const char *, const char *);
    AT_AUTO(at_buffer_deinit) struct at_buffer counts = {0};
    size_t hit = 0;
    for (const struct at_covered_function *function;
         (function = take_entry(&tracefile->functions, file));) {
        if (!function->has_run && !at_runs_are_known(function->calls))
            continue;
        const char *name;
        AT_TRY(name_function(tracefile->exporter, &taken, function, &name));
        at_buffer_printf(out, "FN:%" PRIu64 ",%s\n", function->key.place.line, name);
        at_buffer_printf(&counts, "FNDA:%" PRIu64 ",%s\n",
                         AT_MAX(function->calls.count, function->has_run), name);
        hit += function->has_run;
    }
    at_buffer_printf(out, "%sFNF:%zu\nFNH:%zu\n", at_buffer_string(&counts), taken.count, hit);
    return at_buffer_check(&counts);
}

static void write_branches(struct tracefile *tracefile, const char *file)
{
    struct at_buffer *out = &tracefile->exporter->out;
    size_t found = 0, hit = 0;
    for (const struct at_covered_branch *branch;
         (branch = take_entry(&tracefile->branches, file));) {
        /* lcov takes a branch without its line for damage. */
        if (!branch->has_known_line)
            continue;
        const uint64_t outcomes[] = {branch->count - branch->taken, branch->taken};
        for (size_t i = 0; i < AT_COUNT(outcomes); i++) {
            at_buffer_printf(out, "BRDA:%" PRIu64 ",%" PRIu64 ",%zu,", branch->key.place.line,
                             branch->key.index, i);
            if (branch->count)
                at_buffer_printf(out, "%" PRIu64 "\n", outcomes[i]);
            else
                at_buffer_text(out, "-\n");
            found++;
            hit += outcomes[i] > 0;
        }
    }
    at_buffer_printf(out, "BRF:%zu\nBRH:%zu\n", found, hit);
}

static void write_lines(struct tracefile *tracefile, const char *file)
{
    struct at_buffer *out = &tracefile->exporter->out;
    size_t found = 0, hit = 0;
    for (const struct at_covered_line *line; (line = take_entry(&tracefile->lines, file));) {
        tracefile->is_optimised |= line->is_optimised;
        if (!at_runs_are_known(line->runs))
            continue;
        at_buffer_printf(out, "DA:%" PRIu64 ",%" PRIu64 "\n", line->key.line, line->runs.count);
        found++;
        hit += line->runs.count > 0;
    }
    at_buffer_printf(out, "LF:%zu\nLH:%zu\n", found, hit);
}

static struct at_error *write_file(struct tracefile *tracefile, const char *file)
{
    struct at_buffer *out = &tracefile->exporter->out;
    at_buffer_printf(out, "TN:%s\nSF:", tracefile->test_name);
    append_name(out, file, false);
    at_buffer_char(out, '\n');
    AT_TRY(write_functions(tracefile, file));
    write_branches(tracefile, file);
    write_lines(tracefile, file);
    at_buffer_text(out, "end_of_record\n");
    return at_buffer_check(out);
}

typedef AT_VECTOR(const char *) file_list;

/*
 * genhtml stops at a file that it cannot open, such as one of a static library. So those are left
 * out, unless this machine has none of the source but the system's headers.
 */
static bool has_source(const file_list *files)
{
    at_vector_for_each (file, files) {
        bool is_system = at_starts_with(*file, "/usr/") && strstr(*file, "/include/");
        if (!is_system && access(*file, F_OK) == 0)
            return true;
    }
    return false;
}

static struct at_error *write_files(struct tracefile *tracefile)
{
    AT_AUTO(at_vector_deinit) file_list files = {0};
    at_map_for_each (const struct at_covered_line, line, tracefile->lines.map) {
        bool is_new = !files.count || *at_vector_last(&files) != line->key.file;
        if (is_new && at_runs_are_known(line->runs))
            AT_TRY_ALLOC(at_vector_push(&files, line->key.file));
    }
    bool needs_source = has_source(&files);
    size_t absent = 0;
    const char *first_absent = NULL;
    at_vector_for_each (file, &files) {
        if (!needs_source || access(*file, F_OK) == 0)
            AT_TRY(write_file(tracefile, *file));
        else if (!absent++)
            first_absent = *file;
    }
    if (absent)
        at_warn(tracefile->exporter->notes, "missing-source",
                "to include them, put them at the paths that they were compiled from",
                "left out %zu source file%s that genhtml could not open, the first being %s",
                absent, absent == 1 ? "" : "s", first_absent);
    return NULL;
}

/* Why code may have run unseen, or NULL. */
static const char *find_loss(const struct at_exporter *exporter)
{
    const struct at_capture *capture = exporter->session->capture;
    const struct at_account *account = &exporter->account->total;
    bool is_partial = false;
    at_vector_for_each (stream, &capture->streams)
        is_partial |= stream->loss.partial > 0;
    if (is_partial || account->gaps || account->overflows || capture->recording.incomplete ||
        at_lost_share(capture, account) > 0)
        return "trace was lost";
    if (account->mismatches.count)
        return "the trace and the code disagree in places";
    if (account->lead_in_bytes || capture->recording.snapshot_mode)
        return "the capture holds only a part of the run";
    return account->dead_ends ? "the trace reaches code that is missing" : NULL;
}

struct at_error *at_export_lcov(struct at_exporter *exporter)
{
    const struct at_session *session = exporter->session;
    if (!at_session_gives(session, AT_GIVES_PATH))
        return at_error_with_hint(
            at_error_create("%s: %s samples single operations, so it cannot tell what never ran",
                            session->capture->name, session->source->title),
            "for coverage, record with `perf record -e cs_etm//u`");
    AT_AUTO(at_coverage_deinit) struct at_coverage coverage;
    AT_TRY(at_coverage_init(&coverage, exporter));
    if (!coverage.lines.count)
        return at_exporter_empty(exporter,
                                 "the selected code has no line information; compile with -g");
    const char *loss = find_loss(exporter);
    if (loss)
        at_warn(exporter->notes, "partial-coverage",
                "counts are lower bounds; `armtrace info` says what is missing",
                "%s, so a line with a count of 0 may have run", loss);
    struct tracefile tracefile = {
        .exporter = exporter,
        .lines = sort_entries(&coverage.lines, compare_places),
        .functions = sort_entries(&coverage.functions, compare_functions),
        .branches = sort_entries(&coverage.branches, compare_branches),
        .test_name = loss ? "partial_trace" : "",
    };
    AT_TRY(write_files(&tracefile));
    if (tracefile.is_optimised)
        at_warn(exporter->notes, "optimised-code", "for exact lines, compile with -O0",
                "the code is optimised, so some lines have no count, and where the compiler "
                "merged or copied code, a line can have another's count or a false 0");
    return NULL;
}
