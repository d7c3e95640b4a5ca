/* Reading back what `stats --format json` wrote. */
#include "report/baseline.h"

#include <iconv.h>
#include <jansson.h>

#include "report/escape.h"
#include "stats/identities.h"
#include "stats/saved.h"
#include "stats/saved_filter.h"
#include "stats/saved_health.h"
#include "stats/saved_weights.h"

/* Of a report that does not name one. */
static const char default_view[] = "branch";

struct loader {
    const struct at_baseline *baseline;
    size_t run; /* or AT_ALL_RUNS */
    struct at_stats *stats;
    /* What the rows have yet to pass, with its names as JSON holds them. */
    struct at_filter filter;
    struct at_filter symbols; /* kept apart, since a row that fails only this is still of use */
    void *counters;
    uint64_t folded;
};

bool at_stats_is_saved(struct at_span bytes)
{
    /* Past any byte-order mark, the zero halves of UTF-16, and white space, it opens with {". */
    static const char skipped[] = "\xef\xbb\xbf\xfe\xff \t\r\n";
    const char *wanted = "{\"";
    for (size_t i = 0; i < bytes.size && i < 256 && *wanted; i++) {
        if (bytes.data[i] == (uint8_t)*wanted)
            wanted++;
        else if (!memchr(skipped, bytes.data[i], sizeof(skipped)))
            return false;
    }
    return !*wanted;
}

/* PowerShell saves a redirected report as UTF-16, and some editors add a mark to UTF-8. */
static struct at_error *parse(struct at_span bytes, json_t **ret)
{
    AT_AUTO_FREE char *converted = NULL;
    if (bytes.size && bytes.data[0] >= 0xfe) {
        char *in = (char *)bytes.data, *out = converted = malloc(2 * bytes.size);
        size_t left = bytes.size, room = 2 * bytes.size;
        iconv_t converter = iconv_open("UTF-8", "UTF-16");
        AT_TRY_ALLOC(converted && converter != (iconv_t)-1);
        /* It stops at the first damage, which the parser then reports with its line. */
        iconv(converter, &in, &left, &out, &room);
        iconv_close(converter);
        bytes = (struct at_span){(const uint8_t *)converted, (size_t)(out - converted)};
    }
    size_t mark = bytes.size >= 3 && memcmp(bytes.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    json_error_t problem;
    *ret = json_loadb((const char *)bytes.data + mark, bytes.size - mark, 0, &problem);
    return *ret ? NULL
                : at_error_create("line %d: the JSON is damaged or cut off: %s", problem.line,
                                  problem.text);
}

static struct at_error *read_outline(struct at_baseline *baseline, struct at_span bytes)
{
    AT_TRY(parse(bytes, &baseline->report));
    const json_t *report = baseline->report;
    if (at_saved_count(report, "schema", 0) != AT_SCHEMA ||
        !json_is_object(json_object_get(report, "totals")))
        return at_error_create("not a saved armtrace report: expected 'schema' %d and 'totals'",
                               AT_SCHEMA);
    baseline->runs = json_array_size(json_object_get(report, "runs")) ?: 1;
    return at_saved_filter_read(baseline);
}

/* `view` is NULL while it is not known. */
static struct at_error *blame(const struct at_baseline *baseline, const struct at_view *view,
                              struct at_error *error)
{
    if (!error)
        return NULL;
    if (!at_error_hint(error))
        error =
            at_error_with_hint(error,
                               "save one with `armtrace stats --view %s --by %s --format json`, "
                               "adding to --by any other key that you compare by",
                               view ? view->name : default_view,
                               view ? at_keys_word(AT_DIM_ADDRESS, view->scopes) : "branch");
    return at_error_with_place(error, "%s", baseline->name);
}

struct at_error *at_baseline_init(struct at_baseline *baseline, const char *name,
                                  struct at_span bytes)
{
    baseline->name = name;
    return blame(baseline, NULL, read_outline(baseline, bytes));
}

void at_baseline_deinit(struct at_baseline *baseline)
{
    json_decref(baseline->report);
    at_filter_deinit(&baseline->filter);
}

static struct at_error *read_dimension(struct at_stats *stats, const json_t *row,
                                       const struct at_dimension_info *info, void *ret)
{
    const char *text = json_string_value(json_object_get(row, info->name));
    uint64_t number =
        at_saved_count(row, info->name, info->type == AT_DIM_IS_LINE ? 0 : UINT64_MAX);
    if (info->type == AT_DIM_IS_NAME)
        return at_saved_text(&stats->strings, row, info->name, ret);
    if (info->type == AT_DIM_IS_ADDRESS && text && !at_parse_u64(text, &number))
        return at_error_create("'%s' is not an address", info->name);
    if (info->type == AT_DIM_IS_TIME)
        number = AT_MIN(number, AT_TIME_UNKNOWN);
    if (info->type == AT_DIM_IS_KIND) {
        for (number = AT_KIND_COUNT - 1; number != AT_KIND_NONE; number--) {
            if (at_compare_strings(text, at_kind_name((enum at_kind)number)) == 0)
                break;
        }
    }
    /* The host is little-endian, so a narrower member takes the low bytes. */
    memcpy(ret, &number, info->size);
    return NULL;
}

static struct at_error *read_key(struct at_stats *stats, const json_t *row, struct at_key *key)
{
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        const struct at_dimension_info *info = &at_dimensions[dimension];
        /* The first release did not save where a function starts. */
        bool is_needed = stats->cell_keys & 1U << dimension && dimension != AT_DIM_FUNCTION_ADDRESS;
        if (is_needed && !json_object_get(row, info->name))
            return at_error_create("the rows have no '%s'", info->name);
        AT_TRY(read_dimension(stats, row, info, (char *)key + info->offset));
    }
    return key->address == AT_NO_ADDRESS ? at_error_create("a row has no address") : NULL;
}

static struct at_error *check_filters(const struct at_filter *filter, const json_t *row)
{
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        /* A row's time is only the start of its interval. */
        bool known =
            dimension != AT_DIM_TIME && json_object_get(row, at_dimensions[dimension].name);
        if (at_filter_has(filter, dimension) && !known)
            return at_error_with_hint(
                at_error_create("a filter cannot be applied, because the saved rows lack the "
                                "column that it tests"),
                "give the filter to `stats` on each side, and compare the two reports");
    }
    return NULL;
}

static struct at_error *load_counters(struct loader *loader, const json_t *object)
{
    const struct at_view *view = loader->stats->request.view;
    AT_TRY(view->load(object, false, loader->counters));
    return at_saved_weights_read(view, object, loader->counters);
}

static struct at_error *read_counters(struct loader *loader, const json_t *row)
{
    const struct at_stats *stats = loader->stats;
    /* Only a load is served from somewhere, so such rows lack the stores that a capture has. */
    if (json_object_get(row, at_dimensions[AT_DIM_DATA_SOURCE].name) &&
        !(stats->cell_keys & AT_DIM(DATA_SOURCE)))
        return at_error_with_hint(
            at_error_create("the report was saved with --by source, so it has no stores"),
            "compare --by source, or save it without that key");
    if (loader->run == AT_ALL_RUNS)
        return load_counters(loader, row);
    const json_t *runs = json_object_get(row, "runs");
    if (json_array_size(runs) != loader->baseline->runs)
        return at_error_create("'runs' does not have the counts of %zu runs",
                               loader->baseline->runs);
    return load_counters(loader, json_array_get(runs, loader->run));
}

static struct at_error *keeps_symbol(const struct loader *loader, const json_t *row, bool *ret)
{
    const char *doubtful = NULL;
    *ret = at_filter_is_empty(&loader->symbols);
    at_vector_for_each (term, &loader->symbols.terms[AT_DIM_SYMBOL]) {
        enum at_saved_match match = at_saved_row_match(row, term->name);
        *ret |= match == AT_SAVED_MATCHES;
        if (match == AT_SAVED_CANNOT_TELL)
            doubtful = term->name;
    }
    if (*ret || !doubtful)
        return NULL;
    return at_error_with_hint(
        at_error_create("the report cannot tell '%s' from other functions of that name", doubtful),
        "give the name alone, or save the report again with this --symbol");
}

static struct at_error *read_folded_row(struct loader *loader, const json_t *row)
{
    struct at_stats *stats = loader->stats;
    loader->folded += at_saved_count(row, "folded", 0);
    if (at_filter_is_empty(&loader->filter) && at_filter_is_empty(&loader->symbols))
        AT_TRY_ALLOC(stats->request.view->counters.merge(stats->totals, loader->counters));
    return NULL;
}

static struct at_error *read_row(struct loader *loader, const json_t *row, bool is_reference)
{
    struct at_stats *stats = loader->stats;
    AT_TRY(read_counters(loader, row));
    AT_TRY(check_filters(&loader->filter, row));
    if (at_saved_count(row, "folded", 0))
        return read_folded_row(loader, row);
    struct at_key key = AT_UNKNOWN_KEY;
    AT_TRY(read_key(stats, row, &key));
    bool is_selected;
    AT_TRY(keeps_symbol(loader, row, &is_selected));
    is_reference |= !is_selected;
    if (!stats->request.view->counters.samples(loader->counters) ||
        !at_filter_keeps_key(&loader->filter, &key) ||
        (is_reference && !stats->request.with_reference))
        return NULL;
    at_key_project(&key, stats->cell_keys);
    if (is_reference)
        AT_TRY(at_stats_count_reference(stats, &key, loader->counters));
    else
        AT_TRY(at_stats_count(stats, &key, loader->counters));
    return at_identities_read_row(stats, row, &key);
}

static struct at_error *read_rows(struct loader *loader, const char *list, bool is_reference)
{
    const struct at_stats *stats = loader->stats;
    const json_t *rows = json_object_get(loader->baseline->report, list);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct at_error *error = read_row(loader, json_array_get(rows, i), is_reference);
        if (!error && stats->request.view->counters.samples(stats->totals) > AT_LARGEST_SAVED_COUNT)
            error = at_error_create("the counts are impossibly large");
        if (error)
            return at_error_with_place(error, "%srow %zu", is_reference ? "reference " : "", i + 1);
    }
    return NULL;
}

static struct at_error *read_totals(struct loader *loader, const json_t *totals, const json_t *run)
{
    struct at_stats *stats = loader->stats;
    const json_t *counts = run ? json_object_get(run, "totals") : totals;
    AT_TRY(stats->request.view->load(counts, true, loader->counters));
    const json_t *report = loader->baseline->report;
    struct at_sampling *sampling = loader->counters;
    at_saved_intervals_read(run ? counts : report, sampling);
    if (at_saved_warning(report, "unequal-intervals"))
        sampling->intervals = AT_INTERVALS_DOUBTFUL;
    at_sampling_add(stats->totals, sampling);
    if (at_filter_is_empty(&loader->filter) && at_filter_is_empty(&loader->symbols))
        AT_TRY_ALLOC(stats->request.view->counters.merge(stats->totals, loader->counters));
    stats->health.doubtful = !at_saved_count(totals, "exact", true);
    const char *name = json_string_value(json_object_get(totals, "predictor"));
    stats->request.predictor = AT_PREDICTOR_NONE;
    for (enum at_predictor_type type = 0; type < AT_PREDICTOR_TYPES; type++) {
        if (at_compare_strings(name, at_predictor_names[type]) == 0)
            stats->request.predictor = type;
    }
    return NULL;
}

static struct at_error *check_view(const json_t *report, const struct at_view *wanted)
{
    const char *name = json_string_value(json_object_get(report, "view")) ?: default_view;
    if (strcmp(name, wanted->name) == 0)
        return NULL;
    return at_error_with_hint(
        at_error_create("it is a report of the %s view, and not of the %s view", name,
                        wanted->name),
        "give `stats` and `diff` the same --view");
}

static struct at_error *read_report(struct loader *loader)
{
    struct at_stats *stats = loader->stats;
    const json_t *report = loader->baseline->report;
    const json_t *run = json_array_get(json_object_get(report, "runs"), loader->run);
    AT_TRY(check_view(report, stats->request.view));
    AT_TRY(read_totals(loader, json_object_get(report, "totals"), run));
    AT_TRY(at_identities_read(stats, report));
    AT_TRY(read_rows(loader, "rows", false));
    AT_TRY(read_rows(loader, "reference", true));
    const json_t *recording = run ?: json_object_get(report, "recording");
    AT_TRY(at_saved_text(&stats->strings, recording, "cpu_models", &stats->models));
    AT_TRY(at_saved_text(&stats->strings, recording, "filters", &stats->filters));
    at_saved_loss_read(stats, report, run);
    /* A comparison adds up the health of its runs, so the first alone has that of the report. */
    return run && loader->run > 0 ? NULL : at_saved_health_read(stats, report);
}

static struct at_error *set_filter(struct loader *loader, const struct at_filter *filter)
{
    AT_TRY(at_saved_filter_remainder(loader->baseline, filter, &loader->filter));
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        at_vector_for_each (term, &loader->filter.terms[dimension])
            AT_TRY_ALLOC(at_intern_as_saved(&loader->stats->strings, &term->name));
    }
    loader->symbols.terms[AT_DIM_SYMBOL] = loader->filter.terms[AT_DIM_SYMBOL];
    memset(&loader->filter.terms[AT_DIM_SYMBOL], 0, sizeof(loader->filter.terms[AT_DIM_SYMBOL]));
    return NULL;
}

static void loader_deinit(struct loader *loader)
{
    at_filter_deinit(&loader->filter);
    at_filter_deinit(&loader->symbols);
    free(loader->counters);
}

struct at_error *at_baseline_load(const struct at_baseline *baseline, size_t run,
                                  const struct at_filter *filter, struct at_stats *stats)
{
    const struct at_view *view = stats->request.view;
    AT_AUTO(loader_deinit)
    struct loader loader = {baseline, baseline->runs > 1 ? run : AT_ALL_RUNS, .stats = stats};
    AT_TRY_ALLOC(loader.counters = calloc(1, view->counters.size));
    AT_TRY(set_filter(&loader, filter));
    AT_TRY(blame(baseline, view, read_report(&loader)));
    if (loader.folded)
        at_warn(&stats->health.warnings, "folded-rows",
                "save the baseline again without --top and --min-samples",
                "%llu rows were folded away when the report was saved, and cannot be compared",
                (unsigned long long)loader.folded);
    stats->saved = true;
    stats->lacks_rows = loader.folded;
    stats->filtered = !at_filter_is_empty(filter) || !at_filter_is_empty(&baseline->filter);
    struct at_arena *arena = &stats->strings.arena;
    const char *line =
        loader.run == AT_ALL_RUNS
            ? at_arena_printf(arena, "%s: a saved report", baseline->name)
            : at_arena_printf(arena, "%s: run %zu of a saved report", baseline->name, run + 1);
    AT_TRY_ALLOC(line && at_vector_push(&stats->captures, line) && !stats->health.warnings.failed);
    return NULL;
}

struct at_error *at_stats_load(struct at_stats *stats, const char *name, struct at_span bytes,
                               const struct at_filter *filter)
{
    AT_AUTO(at_baseline_deinit) struct at_baseline baseline = {0};
    AT_TRY(at_baseline_init(&baseline, name, bytes));
    return at_baseline_load(&baseline, AT_ALL_RUNS, filter, stats);
}
