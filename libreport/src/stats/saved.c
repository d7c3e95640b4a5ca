/* Reading back what `stats --format json` wrote. */
#include "stats/saved.h"

#include <iconv.h>
#include <jansson.h>

#include "report/escape.h"
#include "report/stats.h"
#include "stats/identities.h"
#include "support/text.h"

enum {
    MOST_WARNINGS = 1000
};

struct loader {
    struct at_stats *stats;
    struct at_filter filter; /* with its names as JSON holds them */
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

uint64_t at_saved_count(const json_t *object, const char *name, uint64_t otherwise)
{
    const json_t *value = json_object_get(object, name);
    if (json_is_boolean(value))
        return json_is_true(value);
    bool is_count = json_is_integer(value) && json_integer_value(value) >= 0;
    return is_count ? (uint64_t)json_integer_value(value) : otherwise;
}

static struct at_error *read_text(struct at_stats *stats, const json_t *object, const char *name,
                                  const char **ret)
{
    const json_t *value = json_object_get(object, name);
    *ret = NULL;
    if (!value || json_is_null(value))
        return NULL;
    if (!json_is_string(value))
        return at_error_create("'%s' is not a string", name);
    *ret = at_strings_intern(&stats->strings, json_string_value(value), json_string_length(value));
    return *ret ? NULL : at_error_no_memory();
}

static struct at_error *read_dimension(struct at_stats *stats, const json_t *row,
                                       const struct at_dimension_info *info, void *ret)
{
    const char *text = json_string_value(json_object_get(row, info->name));
    uint64_t number =
        at_saved_count(row, info->name, info->type == AT_DIM_IS_LINE ? 0 : UINT64_MAX);
    if (info->type == AT_DIM_IS_NAME)
        return read_text(stats, row, info->name, ret);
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
        if (stats->cell_keys & 1U << dimension && !json_object_get(row, info->name))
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
                at_error_create("the rows lack what a filter tests"),
                "give the filter to `stats` on each side, and compare the two reports");
    }
    return NULL;
}

static struct at_error *read_row(struct loader *loader, const json_t *row)
{
    struct at_stats *stats = loader->stats;
    const struct at_view *view = stats->request.view;
    AT_TRY(view->load(row, false, loader->counters));
    AT_TRY(check_filters(&loader->filter, row));
    struct at_key key = AT_UNKNOWN_KEY;
    uint64_t folded = at_saved_count(row, "folded", 0);
    loader->folded += folded;
    if (!folded)
        AT_TRY(read_key(stats, row, &key));
    if (!at_filter_keeps_key(&loader->filter, &key))
        return NULL;
    at_key_project(&key, stats->cell_keys);
    if (folded)
        AT_TRY_ALLOC(view->counters.merge(stats->totals, loader->counters));
    else
        AT_TRY(at_stats_count(stats, &key, loader->counters)
                   ?: at_identities_read_row(stats, row, &key));
    if (view->counters.samples(stats->totals) > AT_LARGEST_SAVED_COUNT)
        return at_error_create("the counts are impossibly large");
    return NULL;
}

static struct at_error *read_totals(struct loader *loader, const json_t *totals)
{
    struct at_stats *stats = loader->stats;
    AT_TRY(stats->request.view->load(totals, true, loader->counters));
    at_sampling_add(stats->totals, loader->counters);
    if (at_filter_is_empty(&loader->filter))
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

static struct at_error *read_health(struct at_stats *stats, const json_t *object)
{
    struct at_health *health = &stats->health;
    health->bytes = at_saved_count(object, "bytes", 0);
    health->decoded_bytes = at_saved_count(object, "decoded_bytes", 0);
    health->padding_bytes = at_saved_count(object, "padding_bytes", 0);
    health->skipped_bytes = at_saved_count(object, "skipped_bytes", 0);
    health->lossy = at_saved_count(object, "lossy", false);
    const json_t *warnings = json_object_get(object, "warnings");
    for (size_t i = 0; i < AT_MIN(json_array_size(warnings), MOST_WARNINGS); i++) {
        struct at_warning warning;
        AT_TRY(read_text(stats, json_array_get(warnings, i), "code", &warning.code));
        AT_TRY(read_text(stats, json_array_get(warnings, i), "message", &warning.message));
        AT_TRY(read_text(stats, json_array_get(warnings, i), "hint", &warning.hint));
        if (warning.code && warning.message)
            at_warn(&health->warnings, warning.code, warning.hint, "%s", warning.message);
    }
    return NULL;
}

static struct at_error *read_report(struct loader *loader, struct at_span bytes)
{
    struct at_stats *stats = loader->stats;
    json_auto_t *report = NULL;
    AT_TRY(parse(bytes, &report));
    const json_t *totals = json_object_get(report, "totals"),
                 *rows = json_object_get(report, "rows");
    if (at_saved_count(report, "schema", 0) != AT_SCHEMA || !json_is_object(totals))
        return at_error_create("not a report with 'schema' %d and 'totals'", AT_SCHEMA);
    AT_TRY(read_totals(loader, totals));
    AT_TRY(at_identities_read(stats, report));
    for (size_t i = 0; i < json_array_size(rows); i++) {
        struct at_error *error = read_row(loader, json_array_get(rows, i));
        if (error)
            return at_error_with_place(error, "row %zu", i + 1);
    }
    const json_t *recording = json_object_get(report, "recording");
    AT_TRY(read_text(stats, recording, "cpu_models", &stats->models));
    AT_TRY(read_text(stats, recording, "filters", &stats->filters));
    return read_health(stats, json_object_get(report, "health"));
}

static struct at_error *copy_filter(struct loader *loader, const struct at_filter *filter)
{
    for (enum at_dimension dimension = 0; dimension < AT_DIMENSIONS; dimension++) {
        at_vector_for_each (term, &filter->terms[dimension]) {
            struct at_filter_term copy = *term;
            AT_TRY_ALLOC(at_intern_as_saved(&loader->stats->strings, &copy.name));
            AT_TRY_ALLOC(at_vector_push(&loader->filter.terms[dimension], copy));
        }
    }
    return NULL;
}

struct at_error *at_stats_load(struct at_stats *stats, const char *name, struct at_span bytes,
                               const struct at_filter *filter)
{
    AT_AUTO_FREE void *counters = calloc(1, stats->request.view->counters.size);
    AT_TRY_ALLOC(counters);
    struct loader loader = {.stats = stats, .counters = counters};
    struct at_error *error = copy_filter(&loader, filter) ?: read_report(&loader, bytes);
    at_filter_deinit(&loader.filter);
    if (error && !at_error_hint(error))
        error =
            at_error_with_hint(error, "save one with `armtrace stats --by branch --format json`, "
                                      "adding to --by any other key that you compare by");
    if (error)
        return at_error_with_place(error, "%s", name);
    if (loader.folded)
        at_warn(&stats->health.warnings, "folded-rows", "save it without --top and --min-samples",
                "%llu rows were folded away when the report was saved, and cannot be compared",
                (unsigned long long)loader.folded);
    stats->saved = true;
    const char *line = at_arena_printf(&stats->strings.arena, "%s: a saved report", name);
    AT_TRY_ALLOC(line && at_vector_push(&stats->captures, line) && !stats->health.warnings.failed);
    return NULL;
}
